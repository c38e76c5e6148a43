package mcp

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// keepAliveInterval is under the idle timeouts of common ingresses.
const keepAliveInterval = 25 * time.Second

// watch is an open stream on which a client hears of changes.
type watch struct {
	*frontend.Exchange
	stream   *frontend.Stream
	listener *listener
	// meta goes into each message.
	meta                      jsontext.Value
	tools, resources, prompts bool
}

func (w *watch) notify(method string, params rawjson.Object) {
	if w.meta != nil {
		params.Set("_meta", w.meta)
	}
	w.stream.Send(&protocol.Message{Method: "notifications/" + method, Params: params})
}

// run announces what differs from view, until ctx ends, the client leaves, or its token stops working.
func (w *watch) run(ctx context.Context, view *policy.View) {
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for known := view.Fingerprints(); ; {
		var clock <-chan time.Time
		if !view.Until.IsZero() {
			clock = time.After(time.Until(view.Until))
		}
		select {
		case <-ctx.Done():
			return
		case <-w.HTTP.Context().Done():
			return
		case <-keepAlive.C:
			w.listener.expiry.Reset(listenerIdleTimeout)
			w.stream.KeepAlive()
		case <-w.State.Replaced():
		case <-clock:
		case <-w.listener.wake:
		}

		var err error
		if view, err = w.View(); err != nil {
			return
		}
		now := view.Fingerprints()
		if w.tools && now.Tools != known.Tools {
			w.notify("tools/list_changed", nil)
		}
		if w.resources && now.Resources != known.Resources {
			w.notify("resources/list_changed", nil)
		}
		if w.prompts && now.Prompts != known.Prompts {
			w.notify("prompts/list_changed", nil)
		}
		known = now
		for _, uri := range w.listener.takeUpdates() {
			w.notify("resources/updated", rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}})
		}
	}
}

// listenLegacy serves a session's GET.
func (e *Endpoint) listenLegacy(x *frontend.Exchange, s session, stream *frontend.Stream) error {
	view, err := x.List()
	if err != nil {
		return err
	}
	l, err := e.listeners.ensure(x.Caller.Name, s.id)
	if err != nil {
		return err
	}
	ctx, detach := l.attachStream()
	defer func() {
		if detach() {
			e.listeners.drop(s.id)
		}
	}()
	defer stream.Close(nil)
	if e.Broadcast != nil {
		go e.vouchFor(ctx, s.id)
	}
	stream.KeepAlive()
	offers := x.State.Offers
	(&watch{Exchange: x, stream: stream, listener: l, tools: true, resources: offers.Resources, prompts: offers.Prompts}).run(ctx, view)
	return nil
}

// listenModern serves subscriptions/listen. Its result comes when the gateway ends the stream.
func (e *Endpoint) listenModern(q *query, r *reply) error {
	if q.stream == nil {
		return fault.New(fault.InvalidRequest, "subscriptions/listen needs Accept: text/event-stream, and can't be batched.")
	}
	view, err := q.List()
	if err != nil {
		return err
	}
	l, err := e.listeners.ensure(q.Caller.Name, q.ID)
	if err != nil {
		return err
	}
	defer e.listeners.drop(q.ID)

	asked, offers := q.params.Object("notifications"), q.State.Offers
	var granted rawjson.Object
	grant := func(key string, offered bool) bool {
		if offered = offered && asked.Get(key).Kind() == 't'; offered {
			granted.Set(key, jsontext.Value("true"))
		}
		return offered
	}
	w := &watch{
		Exchange: q.Exchange, stream: q.stream, listener: l, meta: rawjson.Object{{Key: protocol.MetaSubscription, Value: q.id}}.JSON(),
		tools: grant("toolsListChanged", true), resources: grant("resourcesListChanged", offers.Resources), prompts: grant("promptsListChanged", offers.Prompts),
	}
	state := q.State // subscribing moves it on, and a change in between must still be announced
	var subscribed []jsontext.Value
	uris := asked.Array("resourceSubscriptions")
	for _, uri := range uris[:min(len(uris), maxSubscriptions)] {
		if text := rawjson.Text(uri); text != "" && l.subscribe(q.Exchange, text) == nil {
			subscribed = append(subscribed, uri)
		}
	}
	if q.State = state; len(subscribed) > 0 {
		granted.Set("resourceSubscriptions", rawjson.Array(subscribed))
	}

	w.notify("subscriptions/acknowledged", rawjson.Object{{Key: "notifications", Value: granted.JSON()}})
	w.run(l.lifetime, view)
	r.Result.Set("_meta", w.meta)
	return nil
}
