package mcp

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/protocol"
)

const (
	maxEndedSessions = 10_000

	// maxListeners caps, for each caller, the clients that have a stream, a subscription or a log level here.
	maxListeners = 1024
	// listenerIdleTimeout is how long those last for a client that neither has a stream open nor calls.
	listenerIdleTimeout = 30 * time.Minute
)

// session is a legacy client's. Its id is sealed to the caller and holds the client's
// abilities, so any replica can read it. The zero value is a client that sent none.
type session struct {
	id        string
	abilities protocol.Abilities
}

func sessionBindings(x *frontend.Exchange) []string {
	return []string{"session", x.Caller.Name, x.Caller.UID}
}

func (e *Endpoint) issueSession(x *frontend.Exchange, m *message) {
	if x.State.Settings.Streaming {
		abilities := protocol.ParseAbilities(m.params.Object("capabilities"))
		x.Writer.Header().Set(protocol.HeaderSession, e.sealer.Seal([]byte{byte(abilities)}, sessionBindings(x)...))
	}
}

// sessionOf answers 404 for an id that is not this caller's, which has a client initialize again.
func (e *Endpoint) sessionOf(x *frontend.Exchange) (session, error) {
	id := x.Header(protocol.HeaderSession)
	if id == "" || !x.State.Settings.Streaming || protocol.Modern(x.Header(protocol.HeaderVersion)) {
		return session{}, nil
	}
	state, ok := e.sealer.Open(id, sessionBindings(x)...)
	if _, ended := e.ended.Get(id); !ok || ended {
		return session{}, fault.New(fault.NotFound, "The session has ended, or is another caller's. Initialize again.")
	}
	return session{id, protocol.Abilities(state[0])}, nil
}

// serveSession answers GET, which opens a session's stream, and DELETE, which ends it.
func (e *Endpoint) serveSession(x *frontend.Exchange) error {
	method := x.HTTP.Method
	if method != http.MethodGet && method != http.MethodDelete || x.Header(protocol.HeaderSession) == "" {
		return onlyPost(x)
	}
	if err := admitCaller(x); err != nil {
		return err
	}
	s, err := e.sessionOf(x)
	stream := x.NewStream()
	switch {
	case err != nil:
		return err
	case s.id != "" && method == http.MethodDelete:
		e.announce(note{Session: s.id, Kind: noteEnded})
		x.Writer.WriteHeader(http.StatusNoContent)
		return nil
	case s.id == "" || stream == nil:
		return onlyPost(x)
	default:
		return e.listenLegacy(x, s, stream)
	}
}

func onlyPost(x *frontend.Exchange) error {
	x.Writer.Header().Set("Allow", http.MethodPost)
	return fault.New(fault.MethodNotAllowed, "This is an MCP endpoint, which takes POST. %s/agents.json describes it.", x.State.Settings.URL)
}

// callKey names a running call. Only a session tells two clients of one caller apart.
type callKey struct{ session, id string }

// cancellable lets notifications/cancelled end a call.
func (e *Endpoint) cancellable(ctx context.Context, s session, m *message) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	key := callKey{s.id, string(m.id)}
	e.running.Store(key, cancel)
	return ctx, func() {
		e.running.Delete(key)
		cancel()
	}
}

// listeners is what this replica remembers of clients, by session or listen request.
type listeners struct {
	draining context.Context
	byID     sync.Map // to *listener; read on every call, so without the mutex

	mu       sync.Mutex
	byCaller map[string]int
}

// find returns nil for a client that has set nothing.
func (ls *listeners) find(id string) *listener {
	found, _ := ls.byID.Load(id)
	l, _ := found.(*listener)
	if l != nil {
		l.expiry.Reset(listenerIdleTimeout)
	}
	return l
}

func (ls *listeners) ensure(caller, id string) (*listener, error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.find(id); l != nil {
		return l, nil
	}
	if ls.byCaller[caller] >= maxListeners {
		return nil, fault.Busy("A caller may have %d clients with a stream, a subscription or a log level.", maxListeners)
	}
	l := newListener(ls.draining, caller)
	l.expiry = time.AfterFunc(listenerIdleTimeout, func() { ls.drop(id) })
	ls.byCaller[l.caller]++
	ls.byID.Store(id, l)
	return l, nil
}

func (ls *listeners) drop(id string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if found, ok := ls.byID.LoadAndDelete(id); ok {
		l := found.(*listener)
		l.expiry.Stop()
		l.end()
		ls.byCaller[l.caller]--
	}
}
