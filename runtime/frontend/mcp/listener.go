package mcp

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/wake"
)

const (
	maxSubscriptions = 100
	maxUnsentUpdates = 1000
)

// listener is one client's wish to hear things outside its calls.
type listener struct {
	caller   string
	lifetime context.Context
	end      context.CancelFunc
	expiry   *time.Timer
	// An update signals wake, and strayed too if the stream is not here.
	wake, strayed chan struct{}
	passingOn     sync.Once

	mu            sync.Mutex
	logLevel      string
	subscriptions map[string]context.CancelFunc // by URI
	updated       map[string]bool               // URIs that have changed since the stream last said so
	endStream     context.CancelFunc            // nil while there is no stream
}

func newListener(draining context.Context, caller string) *listener {
	l := &listener{
		caller: caller, wake: make(chan struct{}, 1), strayed: make(chan struct{}, 1),
		subscriptions: map[string]context.CancelFunc{}, updated: map[string]bool{},
	}
	l.lifetime, l.end = context.WithCancel(draining)
	return l
}

// level is "" for a nil listener too.
func (l *listener) level() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.logLevel
}

func (l *listener) setLevel(level string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logLevel = level
}

// subscribe is a call like any other, with a permission, a limit and a record.
func (l *listener) subscribe(x *frontend.Exchange, uri string) error {
	target := policy.Target{Method: protocol.MethodSubscribe, URI: uri}
	lifetime, stop := context.WithCancel(l.lifetime)
	if !l.reserve(uri, stop) {
		x.Refuse(target, fault.RateLimited)
		return fault.Busy("A client may have %d subscriptions.", maxSubscriptions)
	}
	_, err := x.Call(x.HTTP.Context(), call.Call{Target: target, GrantID: x.GrantID(), Subscription: &call.Subscription{Lifetime: lifetime, Updated: l.noteUpdate}})
	if err != nil {
		l.unsubscribe(uri)
	}
	return err
}

// reserve takes the place of any earlier subscription to the URI. If there is no room, it calls stop.
func (l *listener) reserve(uri string, stop context.CancelFunc) bool {
	l.unsubscribe(uri)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.subscriptions) >= maxSubscriptions {
		stop()
		return false
	}
	l.subscriptions[uri] = stop
	return true
}

func (l *listener) unsubscribe(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stop := l.subscriptions[uri]; stop != nil {
		stop()
	}
	delete(l.subscriptions, uri)
	delete(l.updated, uri)
}

// noteUpdate merges repeats, so that a slow client holds up nobody and a flood takes no memory.
func (l *listener) noteUpdate(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.updated) < maxUnsentUpdates {
		l.updated[uri] = true
	}
	if wake.Up(l.wake); l.endStream == nil {
		wake.Up(l.strayed)
	}
}

func (l *listener) hasStream() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.endStream != nil
}

func (l *listener) takeUpdates() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.updated)
	return slices.Sorted(maps.Keys(l.updated))
}

// attachStream ends any earlier stream, which a client that reconnects has given up on.
// Once the new one is done, detach reports whether nothing is left to remember.
func (l *listener) attachStream() (ctx context.Context, detach func() (empty bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endStream != nil {
		l.endStream()
	}
	ctx, end := context.WithCancel(l.lifetime)
	l.endStream = end
	return ctx, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		defer end()
		if ctx.Err() != nil {
			return false // another has taken its place
		}
		l.endStream = nil
		return l.logLevel == "" && len(l.subscriptions) == 0
	}
}
