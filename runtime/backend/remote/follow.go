package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
)

// SessionStore is where replicas keep the sessions that they share.
type SessionStore interface {
	Session(ctx context.Context, holder, stale string) (string, error)
	KeepSession(holder, state, stale string, lasting time.Duration) (inForce string, err error)
	ReleaseSession(holder, state string) (unwanted bool, err error)
}

// storedSession is all that another replica needs to use a session.
type storedSession struct {
	ID       string          `json:"id"`
	Revision string          `json:"revision"`
	Offers   protocol.Offers `json:"offers"`
}

// ShareSessions has sessions follow their callers from replica to replica. It comes before any other use.
func (s *Server) ShareSessions(name string, store SessionStore) {
	s.sessionStore, s.sourceID = store, name+"\x00"+s.sourceID
}

// open returns a new link for a session: the one that another replica has opened, if there is one.
func (s *Server) open(ctx context.Context, spoken *dialect, session *session, call *backend.Call) (*link, error) {
	holder, abilities := &backend.Identity{}, everyAbility
	if session != s.sessions.own {
		holder, abilities = &call.Identity, session.key.abilities
	}
	// A stream that is the session can't move, and no other replica has a use for an anonymous call's or for the one that lists.
	if s.sessionStore == nil || spoken.overSSE || session.single || session == s.sessions.own && !s.sessions.shared {
		return s.initialize(ctx, spoken.overSSE, holder, abilities)
	}

	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %#v", s.sourceID, session.key)))
	stale, _ := session.stale.Load().(string)
	state, err := s.sessionStore.Session(ctx, name, stale)
	var own *link
	if err == nil && state == "" {
		if own, err = s.initialize(ctx, false, holder, abilities); err != nil {
			return nil, err
		}
		text, _ := json.Marshal(storedSession{own.session, own.revision, own.offers})
		own.state = string(text)
		if state, err = s.sessionStore.KeepSession(name, own.state, stale, s.sessions.idleTimeout); state == own.state && err == nil {
			own.name = name
			return own, nil
		}
		go s.endSession(own) // another replica was quicker
	}
	var stored storedSession
	if err == nil {
		err = json.Unmarshal([]byte(state), &stored)
	}
	if err != nil {
		return nil, fault.StoreDown(errors.Join(backend.ErrNotRun, err))
	}
	l := s.newLink(stored.Revision, holder)
	l.session, l.offers, l.name, l.state = stored.ID, stored.Offers, name, state
	l.greeted.Store(true)
	return l, nil
}

// renew tells the other replicas, now and then and without waiting, that a session is in use.
func (s *Server) renew(l *link) {
	if l.name == "" {
		return
	}
	idle, now := s.sessions.idleTimeout, time.Now().UnixNano()
	if last := l.renewedAt.Load(); now-last > int64(idle/4) && l.renewedAt.CompareAndSwap(last, now) {
		go func() { _, _ = s.sessionStore.KeepSession(l.name, l.state, "", idle) }() // if it fails, the session ends early
	}
}

// wantedElsewhere reports whether another replica, or the next one, may still use a session.
func (s *Server) wantedElsewhere(l *link) bool {
	if l.name == "" {
		return false
	}
	if s.lifetime.Err() != nil {
		return true
	}
	unwanted, _ := s.sessionStore.ReleaseSession(l.name, l.state)
	return !unwanted
}
