package remote

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
)

const (
	defaultMaxSessions = 1000
	defaultIdleTimeout = 30 * time.Minute
)

// sessionKey says whose state a session holds. The abilities are part of it
// because a server learns them once, at the handshake.
type sessionKey struct {
	caller, callerUID, owner, credentials string
	abilities                             protocol.Abilities
}

type session struct {
	link once[link]
	key  sessionKey
	// stale is the stored form of the link that the server last turned away.
	stale atomic.Value

	// The pool's mutex guards the rest.
	users    int
	lastUsed time.Time
	single   bool // an anonymous call's, which ends with it
}

// sessionPool keeps callers' state apart on a server that has sessions.
type sessionPool struct {
	shared      bool
	limit       int
	idleTimeout time.Duration
	end         func(*link)

	// own is the gateway's session, which all who use the server's own credentials use if sessions are shared.
	own *session

	mu       sync.Mutex
	sessions map[sessionKey]*session
	singles  int
	reaper   *time.Timer
	ending   sync.WaitGroup
}

func newSessionPool(settings v1alpha1.Sessions, end func(*link)) *sessionPool {
	return &sessionPool{
		shared:      settings.Mode == v1alpha1.SessionsShared,
		limit:       cmp.Or(int(settings.MaxSessions), defaultMaxSessions),
		idleTimeout: settings.IdleTimeout.Or(defaultIdleTimeout),
		end:         end,
		own:         &session{link: newOnce[link]()},
		sessions:    map[sessionKey]*session{},
	}
}

// adopt keeps the session that negotiation opened as the gateway's own, unless it has one.
func (p *sessionPool) adopt(open *link) {
	if !p.own.link.value.CompareAndSwap(nil, open) {
		go p.end(open)
	}
}

// acquire returns the caller's session, which may not be open yet. It must be released.
func (p *sessionPool) acquire(call *backend.Call) (*session, error) {
	if call == nil || p.shared && call.Credentials.ID == "" {
		return p.own, nil
	}
	key := sessionKey{call.Caller, call.CallerUID, call.Owner, call.Credentials.ID, legacyAbilities(&call.Client)}

	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[key]
	if s == nil {
		// Strangers must not cost a known caller its state, nor take every place.
		full := len(p.sessions)+p.singles >= p.limit
		if call.Anonymous && (full || 2*p.singles >= p.limit) || full && !p.evict() {
			return nil, fault.Busy("All %d sessions with this tool's server are taken.", p.limit)
		}
		s = &session{link: newOnce[link](), key: key, single: call.Anonymous}
		if s.single {
			p.singles++
		} else {
			p.sessions[key] = s
		}
	}
	s.users++
	return s, nil
}

func (p *sessionPool) release(s *session) {
	if s == p.own {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
	if s.single {
		p.singles--
		p.retire(s)
	} else if p.reaper == nil {
		p.reaper = time.AfterFunc(p.idleTimeout, p.reap)
	}
}

// longestIdle returns nil if every session is in use.
func (p *sessionPool) longestIdle() *session {
	var oldest *session
	for _, s := range p.sessions {
		if s.users == 0 && (oldest == nil || s.lastUsed.Before(oldest.lastUsed)) {
			oldest = s
		}
	}
	return oldest
}

func (p *sessionPool) evict() bool {
	oldest := p.longestIdle()
	if oldest != nil {
		p.retire(oldest)
	}
	return oldest != nil
}

// reap ends the sessions that have been idle too long, and comes back for the rest.
func (p *sessionPool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		if s.users == 0 && time.Since(s.lastUsed) >= p.idleTimeout {
			p.retire(s)
		}
	}
	p.reaper = nil
	if next := p.longestIdle(); next != nil {
		p.reaper = time.AfterFunc(p.idleTimeout-time.Since(next.lastUsed), p.reap)
	}
}

func (p *sessionPool) retire(s *session) {
	delete(p.sessions, s.key)
	if open := s.link.value.Swap(nil); open != nil {
		p.ending.Go(func() { p.end(open) })
	}
}

func (p *sessionPool) close() {
	p.mu.Lock()
	for _, s := range p.sessions {
		p.retire(s)
	}
	p.retire(p.own)
	if p.reaper != nil {
		p.reaper.Stop()
	}
	p.mu.Unlock()
	p.ending.Wait()
}
