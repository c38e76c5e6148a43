package remote

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

type subscriber struct {
	call    backend.Call // only its identity is set
	uri     string
	updated func(string)
}

// hears reports whether a change is to the subscriber's resource, or to a part of it.
func (sub *subscriber) hears(uri string) bool {
	return uri == sub.uri || strings.HasPrefix(uri, strings.TrimSuffix(sub.uri, "/")+"/")
}

// Subscribe implements backend.Relay. If the server restarts, it subscribes again.
func (s *Server) Subscribe(ctx, lifetime context.Context, identity backend.Identity, uri string, updated func(string)) error {
	sub := &subscriber{call: backend.Call{Identity: identity}, uri: uri, updated: updated}
	lifetime, stop := context.WithCancel(lifetime)
	first := make(chan error, 1)
	report := func(err error) {
		select {
		case first <- err:
		default:
		}
	}
	go func() {
		defer context.AfterFunc(s.lifetime, stop)()
		defer stop()
		keepTrying(lifetime, func() bool {
			err := s.withLink(lifetime, &sub.call, func(l *link) error { return s.subscribeOnce(lifetime, l, sub, func() { report(nil) }) })
			report(errors.Join(errors.New("the subscription ended"), err))
			return true
		})
	}()

	err := errors.New("the server did not confirm the subscription")
	select {
	case err = <-first:
	case <-ctx.Done():
	}
	if err != nil {
		stop()
	}
	return err
}

// subscribeOnce returns when the subscription ends.
func (s *Server) subscribeOnce(ctx context.Context, l *link, sub *subscriber, accepted func()) error {
	if protocol.Modern(l.revision) {
		filter := rawjson.Marshal(map[string][]string{"resourceSubscriptions": {sub.uri}})
		return s.listenModern(ctx, l, &sub.call, filter, accepted, func(uri string) {
			if sub.hears(uri) {
				sub.updated(uri)
			}
		})
	}

	params := rawjson.Object{{Key: "uri", Value: rawjson.String(sub.uri)}}
	s.listen(ctx, l)
	l.setSubscribed(sub, true)
	defer func() {
		if others := l.setSubscribed(sub, false); !others {
			ctx, done := context.WithTimeout(l.lifetime, courtesyTimeout)
			defer done()
			_ = s.command(ctx, l, &request{method: "resources/unsubscribe", params: params, call: &sub.call})
		}
	}()
	if err := s.command(ctx, l, &request{method: protocol.MethodSubscribe, params: params, call: &sub.call}); err != nil {
		return err
	}
	accepted()
	select {
	case <-ctx.Done():
	case <-l.lifetime.Done():
	}
	return nil
}

// listenModern holds a subscriptions/listen request open.
func (s *Server) listenModern(ctx context.Context, l *link, call *backend.Call, filter jsontext.Value, accepted func(), updated func(string)) error {
	accepted = sync.OnceFunc(accepted)
	return s.command(ctx, l, &request{
		method: "subscriptions/listen", params: rawjson.Object{{Key: "notifications", Value: filter}}, call: call,
		notified: func(m *protocol.Message) {
			if m.Method == "notifications/subscriptions/acknowledged" {
				accepted()
			} else if m.Method == "notifications/resources/updated" && updated != nil {
				updated(m.Params.Text("uri"))
			}
		},
	})
}

// setSubscribed reports whether the link has other subscribers to the same URI.
func (l *link) setSubscribed(sub *subscriber, subscribed bool) (others bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.subscribers, sub)
	for other := range l.subscribers {
		others = others || other.uri == sub.uri
	}
	if subscribed {
		l.subscribers[sub] = true
	}
	return others
}

func (l *link) tellSubscribers(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for sub := range l.subscribers {
		if sub.hears(uri) {
			sub.updated(uri)
		}
	}
}
