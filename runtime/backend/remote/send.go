package remote

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

// courtesyTimeout bounds a message that nobody waits for.
const courtesyTimeout = 2 * time.Second

var modernMeta = rawjson.Object{
	{Key: protocol.MetaVersion, Value: rawjson.String(protocol.Rev20260728)},
	{Key: protocol.MetaCapabilities, Value: jsontext.Value("{}")},
	{Key: protocol.MetaClientInfo, Value: protocol.Implementation},
}.JSON()

// request is a request in no dialect yet.
type request struct {
	method string
	params rawjson.Object
	// call is nil when the gateway asks for itself.
	call *backend.Call

	// offeredSession is the session id on the reply.
	offeredSession string
}

func (r *request) identity() *backend.Identity {
	if r.call == nil {
		return &backend.Identity{}
	}
	return &r.call.Identity
}

// send posts a request, once, and returns its result.
func (s *Server) send(ctx context.Context, over link, req *request) (*backend.Result, error) {
	message := protocol.Message{ID: strconv.AppendInt(nil, s.lastID.Add(1), 10), Method: req.method, Params: req.params}
	exchange := s.newExchange(http.MethodPost, over, req.identity())
	if protocol.Modern(over.revision) {
		message.Params = append(slices.Clip(req.params), rawjson.Member{Key: "_meta", Value: modernMeta})
		mirror(exchange, req)
	}

	err := post(ctx, exchange, &message)
	var result *backend.Result
	if err == nil {
		req.offeredSession = exchange.Header(protocol.HeaderSession)
		result, err = s.receive(ctx, exchange, &pending{id: message.ID, over: over, identity: req.identity()})
	} else {
		exchange.Close()
	}

	// A legacy server does not take a closed connection for a cancellation.
	if err != nil && ctx.Err() != nil && over.session != "" && !errors.Is(err, backend.ErrNotRun) {
		s.cancel(over, *req.identity(), message.ID)
	}
	return result, err
}

func (s *Server) cancel(over link, identity backend.Identity, id jsontext.Value) {
	go func() {
		ctx, done := context.WithTimeout(context.Background(), courtesyTimeout)
		defer done()
		_ = s.tell(ctx, over, &identity, &protocol.Message{Method: "notifications/cancelled", Params: rawjson.Object{{Key: "requestId", Value: id}}})
	}()
}

// tell posts a message that has no reply, and accepts any success status for it.
func (s *Server) tell(ctx context.Context, over link, identity *backend.Identity, message *protocol.Message) error {
	exchange := s.newExchange(http.MethodPost, over, identity)
	if err := post(ctx, exchange, message); err != nil {
		exchange.Close()
		return err
	}
	defer exchange.Drain()
	if status := exchange.Status(); status >= http.StatusMultipleChoices {
		return &statusError{status: status}
	}
	return nil
}

func (s *Server) endSession(open *link) {
	ctx, done := context.WithTimeout(context.Background(), courtesyTimeout)
	defer done()
	exchange := s.newExchange(http.MethodDelete, *open, &backend.Identity{})
	defer exchange.Close()
	_ = exchange.Send(ctx, nil) // the server may refuse, and then expires it by itself
}

func (s *Server) newExchange(method string, over link, identity *backend.Identity) *upstream.Exchange {
	exchange := s.client.NewExchange(method, s.target)
	exchange.SetHeader("Accept", "application/json, text/event-stream")
	if over.revision != "" {
		exchange.SetHeader(protocol.HeaderVersion, over.revision)
	}
	if over.session != "" {
		exchange.SetHeader(protocol.HeaderSession, over.session)
	}
	identity.SetHeaders(exchange.SetHeader)
	if s.options.Decorate != nil {
		s.options.Decorate(exchange, identity)
	}
	return exchange
}

func post(ctx context.Context, exchange *upstream.Exchange, message *protocol.Message) error {
	body := rawjson.NewBuffer()
	defer body.Release()
	body.Bytes = message.Append(body.Bytes)
	exchange.SetHeader("Content-Type", "application/json")
	return exchange.Send(ctx, body.Bytes)
}

// mirror computes the modern era's headers afresh, since the tool has another name upstream.
func mirror(exchange *upstream.Exchange, req *request) {
	exchange.SetHeader(protocol.HeaderMethod, req.method)
	if req.call == nil {
		return
	}
	exchange.SetHeader(protocol.HeaderName, protocol.EncodeMirror(req.call.Tool.Name))
	for _, argument := range req.call.Tool.Mirrors() {
		if value, present := argument.Value(req.call.Arguments.Values); present {
			exchange.SetHeader(argument.Header, protocol.EncodeMirror(value))
		}
	}
}
