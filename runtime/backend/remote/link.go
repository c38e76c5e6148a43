package remote

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

const (
	// listenPatience is how long a call waits for the server's own stream to open.
	// Some servers send no headers before their first event.
	listenPatience = 250 * time.Millisecond

	firstReconnect   = time.Second
	slowestReconnect = 30 * time.Second
)

// link is the outcome of a handshake: a session, or what all callers share on a server that has none.
type link struct {
	revision, session string
	// target is where messages are posted.
	target string
	// overSSE marks the HTTP+SSE transport, where every reply comes on the server's own stream.
	overSSE bool
	offers  protocol.Offers
	// holder is whose session it is. It is zero if callers share it.
	holder backend.Identity
	// subject is the holder's newest JWT, under a token exchange.
	subject atomic.Pointer[policy.Secret]

	// name and state are its key and value in the session store, if it is there.
	name, state string
	renewedAt   atomic.Int64

	// lifetime ends the streams that belong to the link.
	lifetime context.Context
	end      context.CancelFunc

	// greeted is set once the handshake has filled the fields above.
	greeted   atomic.Bool
	listening atomic.Bool
	logLevel  atomic.Value // string

	mu          sync.Mutex
	calls       map[string]*pending // by id, while the link is listening
	subscribers map[*subscriber]bool
}

func (s *Server) newLink(revision string, holder *backend.Identity) *link {
	l := &link{revision: revision, target: s.target, holder: *holder, calls: map[string]*pending{}, subscribers: map[*subscriber]bool{}}
	l.lifetime, l.end = context.WithCancel(s.lifetime)
	return l
}

func (l *link) noteSubject(call *backend.Call) {
	if call != nil && call.Credentials.Subject != "" {
		l.subject.Store(new(call.Credentials.Subject))
	}
}

// asHolder is who sends what belongs to the link and to no call. A link outlasts the JWT that opened it.
func (l *link) asHolder() *backend.Identity {
	holder := l.holder
	if newest := l.subject.Load(); newest != nil {
		holder.Credentials.Subject = *newest
	}
	return &holder
}

func (l *link) track(p *pending) (untrack func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[string(p.id)] = p
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, string(p.id))
	}
}

func (l *link) call(id []byte) *pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[string(id)]
}

// likelyCall returns the call that a message on the server's own stream is taken to
// belong to. On a shared link there is none, since a guess could pick another caller's.
func (l *link) likelyCall() *pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	var newest *pending
	for _, p := range l.calls {
		if l.holder.Caller != "" && p.call != nil && (newest == nil || p.serial > newest.serial) {
			newest = p
		}
	}
	return newest
}

// listen opens the stream on which the server speaks unasked, and keeps it open for as long as the link lasts.
func (s *Server) listen(ctx context.Context, l *link) {
	if l.listening.Swap(true) {
		return
	}
	opened := make(chan struct{})
	markOpened := sync.OnceFunc(func() { close(opened) })
	go func() {
		defer markOpened()
		reconnecting := false
		keepTrying(l.lifetime, func() bool {
			return s.listenOnce(l, func() {
				if markOpened(); reconnecting {
					s.changed() // a change may have been missed
				}
				reconnecting = true
			})
		})
	}()
	select {
	case <-opened:
	case <-ctx.Done():
	case <-time.After(listenPatience):
	}
}

// listenOnce reports whether another try could work.
func (s *Server) listenOnce(l *link, opened func()) bool {
	if protocol.Modern(l.revision) {
		const lists = `{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`
		err := s.listenModern(l.lifetime, l, nil, []byte(lists), opened, nil)
		return asRPCError(err) == nil && !turnedAway(err)
	}

	holder := l.asHolder()
	exchange := s.newExchange(http.MethodGet, l, holder)
	defer exchange.Close()
	if s.credentials.Send(l.lifetime, exchange, &holder.Credentials, nil) != nil {
		return true
	}
	if exchange.Status() == http.StatusOK && exchange.HasMediaType(eventStream) {
		opened()
		s.hearAll(l, protocol.NewEventReader(exchange, backend.MaxResultBytes))
		return true
	}
	// A server with no stream to offer may refuse one as it would a lost session.
	if mayBeGone(exchange.Status()) && s.isGone(l.lifetime, l) {
		l.end()
		s.changed()
	}
	// A conflict means that another replica has the session's one stream, for now.
	return exchange.Status() >= http.StatusInternalServerError || exchange.Status() == http.StatusConflict
}

func (s *Server) hearAll(l *link, events *protocol.EventReader) {
	for {
		buffer := new(rawjson.Buffer) // not pooled, since a response is handed on in it
		if _, err := events.Next(buffer); err != nil {
			return
		}
		message, err := parse(buffer)
		if err != nil {
			continue
		}
		if message.Method != "" && l.greeted.Load() {
			_ = s.hear(l.lifetime, l, nil, &message)
		} else if p := l.call(message.ID); p != nil && message.Method == "" {
			select {
			case p.response <- message:
			default:
			}
		}
	}
}

// keepTrying calls try again, ever more slowly, until it reports false or ctx ends.
func keepTrying(ctx context.Context, try func() bool) {
	for pause := firstReconnect; ; pause = min(2*pause, slowestReconnect) {
		began := time.Now()
		if !try() {
			return
		}
		if time.Since(began) > pause {
			pause = firstReconnect
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// newExchange starts a request, which s.credentials must send.
func (s *Server) newExchange(method string, l *link, identity *backend.Identity) *upstream.Exchange {
	exchange := s.client.NewExchange(method, l.target)
	exchange.SetHeader("Accept", "application/json, "+eventStream)
	if l.revision != "" {
		exchange.SetHeader(protocol.HeaderVersion, l.revision)
	}
	if l.session != "" {
		exchange.SetHeader(protocol.HeaderSession, l.session)
	}
	identity.SetHeaders(exchange.SetHeader)
	if s.options.Decorate != nil {
		s.options.Decorate(exchange, identity)
	}
	return exchange
}
