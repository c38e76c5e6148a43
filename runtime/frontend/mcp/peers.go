package mcp

import (
	"context"
	"encoding/json"
	"time"
)

const tellTimeout = 5 * time.Second

// note is what one replica tells the others of a session, since a client's
// stream, its calls and its settings may each be at a different one.
type note struct {
	Session string `json:"session"`
	Kind    string `json:"kind"`
	Value   string `json:"value,omitempty"`
	Caller  string `json:"caller,omitempty"`
}

const (
	noteCancel      = "cancel"      // the value is a request's id
	noteLevel       = "level"       // the value is a log level
	noteUpdated     = "updated"     // the value is a URI
	noteUnsubscribe = "unsubscribe" // the value is a URI
	noteAlive       = "alive"
	noteEnded       = "ended"
)

// announce acts on a note here, and has the other replicas do the same.
func (e *Endpoint) announce(n note) {
	e.apply(n)
	e.tell(n)
}

// tell is best effort: what it carries is a hint that a client can live without.
func (e *Endpoint) tell(n note) {
	if e.Broadcast == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), tellTimeout)
	defer cancel()
	text, _ := json.Marshal(n)
	_ = e.Broadcast(ctx, e.replica+string(text))
}

// Hear takes in a broadcast.
func (e *Endpoint) Hear(message string) {
	var n note
	if len(message) > len(e.replica) && message[:len(e.replica)] != e.replica && json.Unmarshal([]byte(message[len(e.replica):]), &n) == nil {
		e.apply(n)
	}
}

func (e *Endpoint) apply(n note) {
	l := e.listeners.find(n.Session) // which also keeps it from expiring
	switch {
	case n.Kind == noteCancel:
		if cancel, ok := e.running.Load(callKey{n.Session, n.Value}); ok {
			cancel.(context.CancelFunc)()
		}
	case n.Kind == noteEnded:
		e.listeners.drop(n.Session)
		e.ended.Add(n.Session, nil)
	case n.Kind == noteLevel:
		if l, err := e.listeners.ensure(n.Caller, n.Session); err == nil {
			l.setLevel(n.Value)
		}
	case n.Kind == noteUnsubscribe && l != nil:
		l.unsubscribe(n.Value)
	case n.Kind == noteUpdated && l != nil && l.hasStream():
		l.noteUpdate(n.Value)
	}
}

// passUpdatesOn hands a session's updates to the other replicas whenever its stream is not here.
func (e *Endpoint) passUpdatesOn(session string, l *listener) {
	for {
		select {
		case <-l.lifetime.Done():
			return
		case <-l.strayed:
			for _, uri := range l.takeUpdates() {
				e.tell(note{Session: session, Kind: noteUpdated, Value: uri})
			}
		}
	}
}

// vouchFor keeps a session's subscriptions at other replicas from lapsing, until the context of its stream ends.
func (e *Endpoint) vouchFor(ctx context.Context, session string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(listenerIdleTimeout / 2):
			e.tell(note{Session: session, Kind: noteAlive})
		}
	}
}
