package remote

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

const (
	// courtesyTimeout bounds a message that nobody waits for.
	courtesyTimeout = 2 * time.Second

	keyMeta     = "grantway.dev/idempotencyKey"
	eventStream = "text/event-stream"
)

var modernVersion = rawjson.String(protocol.Rev20260728)

// request is a request in no dialect yet.
type request struct {
	method string
	params rawjson.Object
	// call is nil when the gateway asks for itself.
	call *backend.Call
	// notified, if set, sees every message that comes before the response.
	notified func(*protocol.Message)

	// offeredSession is the session id on the reply.
	offeredSession string
}

var nobody backend.Call

func (r *request) identity() *backend.Identity { return &cmp.Or(r.call, &nobody).Identity }

func (r *request) key() string { return cmp.Or(r.call, &nobody).Key }

func (r *request) client() *backend.Client { return &cmp.Or(r.call, &nobody).Client }

// send posts a request, once, and returns its result.
func (s *Server) send(ctx context.Context, l *link, req *request) (result *backend.Result, err error) {
	if l.lifetime.Err() != nil {
		return nil, &statusError{status: http.StatusNotFound, gone: true} // as the server would answer
	}
	p := &pending{request: req, link: l, serial: s.lastID.Add(1)}
	p.id = strconv.AppendInt(nil, p.serial, 10)
	if l.listening.Load() && !protocol.Modern(l.revision) && (l.overSSE || req.client().Stream != nil) {
		ctx, p.abort = context.WithCancelCause(ctx)
		defer p.abort(nil)
		p.response = make(chan protocol.Message, 1)
		defer l.track(p)()
	}

	message := &protocol.Message{ID: p.id, Method: req.method, Params: s.params(p)}
	if l.overSSE {
		result, err = s.sendOverSSE(ctx, p, message)
	} else {
		result, err = s.sendOverHTTP(ctx, p, message)
	}
	if s.blankFailure(&req.identity().Credentials, result, err); err == nil {
		return result, nil
	}

	if aborted, ok := errors.AsType[*fault.Error](context.Cause(ctx)); ok {
		err = aborted
	}
	// A legacy server does not take a closed connection for a cancellation.
	_, refused := errors.AsType[*fault.Error](err)
	if (ctx.Err() != nil || refused) && (l.session != "" || l.overSSE) && req.method != "initialize" && !errors.Is(err, backend.ErrNotRun) {
		go s.cancel(p)
	}
	return nil, err
}

// params adds what the link's era wants to a request's own. Nothing else of the client's _meta goes along.
func (s *Server) params(p *pending) rawjson.Object {
	params, client := slices.Clip(p.params), p.client()
	meta := make(rawjson.Object, 0, 5)
	if client.ProgressToken != nil && client.Stream != nil {
		meta.Set("progressToken", p.id) // the client's own could clash with another's
	}
	if key := p.key(); key != "" {
		meta.Set(keyMeta, rawjson.String(key)) // a server over stdio sees no headers
	}
	if parent := p.identity().Traceparent; parent != "" {
		meta.Set("traceparent", rawjson.String(parent))
	}
	if protocol.Modern(p.link.revision) {
		meta.Set(protocol.MetaVersion, modernVersion)
		meta.Set(protocol.MetaCapabilities, s.modernAbilities(p.request).JSON())
		meta.Set(protocol.MetaClientInfo, protocol.Implementation)
		if client.LogLevel != "" && client.Stream != nil {
			meta.Set(protocol.MetaLogLevel, rawjson.String(client.LogLevel))
		}
		if client.InputResponses != nil {
			params.Set("inputResponses", client.InputResponses)
		}
		if client.RequestState != "" {
			params.Set("requestState", rawjson.String(client.RequestState))
		}
	}
	if len(meta) > 0 {
		params.Set("_meta", meta.Append(make([]byte, 0, 256)))
	}
	return params
}

func (s *Server) modernAbilities(req *request) protocol.Abilities {
	switch client := req.client(); {
	case req.call == nil:
		return everyAbility
	case !client.Modern:
		return 0
	case s.options.NoRoots:
		return client.Abilities &^ protocol.Roots
	default:
		return client.Abilities
	}
}

func (s *Server) sendOverHTTP(ctx context.Context, p *pending, message *protocol.Message) (*backend.Result, error) {
	exchange := s.newExchange(http.MethodPost, p.link, p.identity())
	if protocol.Modern(p.link.revision) {
		mirror(exchange, p.request)
	}
	if p.key() != "" {
		p.call.SetHeaders(exchange.SetHeader)
	}
	if err := s.post(ctx, exchange, p.identity(), message); err != nil {
		exchange.Close()
		return nil, err
	}
	if p.method == "initialize" {
		p.offeredSession = exchange.Header(protocol.HeaderSession)
	}
	return s.receive(ctx, exchange, p)
}

// command is send for a request whose result says nothing.
func (s *Server) command(ctx context.Context, l *link, req *request) error {
	result, err := s.send(ctx, l, req)
	if err == nil {
		result.Release()
	}
	return err
}

func (s *Server) cancel(p *pending) {
	ctx, done := context.WithTimeout(context.Background(), courtesyTimeout)
	defer done()
	_ = s.tell(ctx, p.link, p.identity(), &protocol.Message{Method: "notifications/cancelled", Params: rawjson.Object{{Key: "requestId", Value: p.id}}})
}

// tell posts a message that gets no reply on this connection, and accepts any success status for it.
func (s *Server) tell(ctx context.Context, l *link, identity *backend.Identity, message *protocol.Message) error {
	exchange := s.newExchange(http.MethodPost, l, identity)
	if err := s.post(ctx, exchange, identity, message); err != nil {
		exchange.Close()
		return err
	}
	defer exchange.Drain()
	if status := exchange.Status(); status >= http.StatusMultipleChoices {
		return &statusError{status: status, gone: status == http.StatusNotFound}
	}
	return nil
}

func (s *Server) endSession(l *link) {
	if l.end(); l.session == "" || s.wantedElsewhere(l) {
		return
	}
	ctx, done := context.WithTimeout(context.Background(), courtesyTimeout)
	defer done()
	holder := l.asHolder()
	exchange := s.newExchange(http.MethodDelete, l, holder)
	defer exchange.Close()
	_ = s.credentials.Send(ctx, exchange, &holder.Credentials, nil) // the server may refuse, and then expires it by itself
}

func (s *Server) post(ctx context.Context, exchange *upstream.Exchange, identity *backend.Identity, message *protocol.Message) error {
	body := rawjson.NewBuffer()
	defer body.Release()
	body.Bytes = message.Append(body.Bytes)
	exchange.SetHeader("Content-Type", "application/json")
	return s.credentials.Send(ctx, exchange, &identity.Credentials, body.Bytes)
}

// mirror computes the modern era's headers afresh, since things have other names upstream.
func mirror(exchange *upstream.Exchange, req *request) {
	exchange.SetHeader(protocol.HeaderMethod, req.method)
	if name := cmp.Or(req.params.Text("name"), req.params.Text("uri")); name != "" {
		exchange.SetHeader(protocol.HeaderName, protocol.EncodeMirror(name))
	}
	if req.method != protocol.MethodCallTool {
		return
	}
	for _, argument := range req.call.Tool.Mirrors() {
		if value, present := argument.Value(req.call.Arguments.Values); present {
			exchange.SetHeader(argument.Header, protocol.EncodeMirror(value))
		}
	}
}
