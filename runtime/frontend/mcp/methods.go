package mcp

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// query is a valid request with all that is known of its client.
type query struct {
	*frontend.Exchange
	*message
	session  session
	revision string
	modern   bool
	// stream is nil if the reply can't be one.
	stream *frontend.Stream
}

type handler func(*Endpoint, *query, *reply) error

// route returns nil for a method that this era does not have, or that no server offers.
func route(q *query) handler {
	offers, streaming := q.State.Offers, q.State.Settings.Streaming
	only := func(offered bool, h handler) handler {
		if offered {
			return h
		}
		return nil
	}
	switch q.method {
	case protocol.MethodCallTool:
		return (*Endpoint).call
	case protocol.MethodReadResource:
		return only(offers.Resources, (*Endpoint).call)
	case protocol.MethodGetPrompt:
		return only(offers.Prompts, (*Endpoint).call)
	case protocol.MethodComplete:
		return only(offers.Completions, (*Endpoint).call)

	case "tools/list":
		return (*Endpoint).list
	case "resources/list", "resources/templates/list":
		return only(offers.Resources, (*Endpoint).list)
	case "prompts/list":
		return only(offers.Prompts, (*Endpoint).list)

	case "server/discover":
		return only(q.modern, (*Endpoint).introduce)
	case "subscriptions/listen":
		return only(q.modern && streaming, (*Endpoint).listenModern)
	case "initialize":
		return only(!q.modern, (*Endpoint).introduce)
	case "ping":
		return only(!q.modern, (*Endpoint).ping)
	case "logging/setLevel":
		return only(!q.modern && streaming && offers.Logging, (*Endpoint).setLevel)
	case protocol.MethodSubscribe, "resources/unsubscribe":
		return only(!q.modern && streaming && offers.Subscribe, (*Endpoint).subscribe)
	}
	return nil
}

// answer runs one request.
func (e *Endpoint) answer(q *query) reply {
	var handle handler
	err := q.invalid
	if err == nil {
		q.revision, err = revisionOf(q.Exchange, q.message)
		q.modern = protocol.Modern(q.revision)
	}
	if err == nil {
		if handle = route(q); handle == nil {
			err = unknownMethod(q.method, q.revision)
		} else if q.isCall() {
			err = q.checkCall()
		}
	}
	if err != nil {
		if q.isCall() {
			q.Refuse(q.target, fault.From(err).Code)
		}
		return failure(q.Exchange, q.message, err)
	}

	r := reply{Message: protocol.Message{ID: q.id}, status: http.StatusOK}
	if err := handle(e, q, &r); err != nil {
		return failure(q.Exchange, q.message, fitError(q, err))
	}
	stamp(&r.Result, q.revision)
	return r
}

var itemLists = map[string]struct {
	key  string
	kind policy.ItemKind
}{
	"resources/list":           {"resources", policy.ResourceItems},
	"resources/templates/list": {"resourceTemplates", policy.TemplateItems},
	"prompts/list":             {"prompts", policy.PromptItems},
}

// list answers from the catalog, so no upstream can slow it.
func (*Endpoint) list(q *query, r *reply) error {
	if q.params.Get("cursor") != nil {
		return invalidParams("The list has one page, so no cursor is valid.")
	}
	view, err := q.List()
	if err != nil {
		return err
	}
	r.buffer = rawjson.NewBuffer()
	if items, ok := itemLists[q.method]; ok {
		r.buffer.Bytes = rawjson.AppendArray(r.buffer.Bytes, view.Items[items.kind], func(dst []byte, item *policy.Item) []byte { return append(dst, item.JSON...) })
		r.Result.Set(items.key, r.buffer.Bytes)
	} else {
		r.buffer.Bytes = frontend.AppendTools(r.buffer.Bytes, view.Listed, view.Style(!q.modern))
		r.Result.Set("tools", r.buffer.Bytes)
	}
	hintCaching(&r.Result, q.modern)
	return nil
}

func (*Endpoint) ping(q *query, _ *reply) error {
	_, err := q.List()
	return err
}

// introduce answers initialize and server/discover.
func (e *Endpoint) introduce(q *query, r *reply) error {
	if err := e.ping(q, r); err != nil {
		return err
	}
	settings := &q.State.Settings
	if q.modern {
		r.Result.Set("supportedVersions", rawjson.Marshal(settings.Revisions))
	} else {
		r.Result.Set("protocolVersion", rawjson.String(q.revision))
		r.Result.Set("serverInfo", protocol.Implementation)
		e.issueSession(q.Exchange, q.message)
	}
	r.Result.Set("capabilities", capabilities(q.State.Offers, settings.Streaming))
	if settings.Instructions != "" {
		r.Result.Set("instructions", rawjson.String(settings.Instructions))
	}
	hintCaching(&r.Result, q.modern)
	return nil
}

// capabilities declares only what is relayed.
func capabilities(offers protocol.Offers, streaming bool) jsontext.Value {
	type feature struct {
		ListChanged bool `json:"listChanged,omitzero"`
		Subscribe   bool `json:"subscribe,omitzero"`
	}
	declared := map[string]feature{"tools": {ListChanged: streaming}}
	if offers.Resources {
		declared["resources"] = feature{ListChanged: streaming, Subscribe: streaming && offers.Subscribe}
	}
	if offers.Prompts {
		declared["prompts"] = feature{ListChanged: streaming}
	}
	if offers.Completions {
		declared["completions"] = feature{}
	}
	if offers.Logging && streaming {
		declared["logging"] = feature{}
	}
	return rawjson.Marshal(declared)
}

func (e *Endpoint) setLevel(q *query, r *reply) error {
	level := q.params.Text("level")
	if protocol.Severity(level) < 0 {
		return invalidParams("level must be a log level, such as info.")
	}
	if err := e.ping(q, r); err != nil {
		return err
	}
	_, err := e.listenerOf(q)
	if err == nil {
		e.announce(note{Session: q.session.id, Kind: noteLevel, Value: level, Caller: q.Caller.Name})
	}
	return err
}

func (e *Endpoint) subscribe(q *query, r *reply) error {
	l, err := e.listenerOf(q)
	switch {
	case q.method == protocol.MethodSubscribe && err != nil:
		q.Refuse(q.target, fault.From(err).Code)
		return err
	case err != nil:
		return err
	case q.method == protocol.MethodSubscribe:
		if e.Broadcast != nil {
			l.passingOn.Do(func() { go e.passUpdatesOn(q.session.id, l) })
		}
		return l.subscribe(q.Exchange, q.target.URI)
	}
	e.announce(note{Session: q.session.id, Kind: noteUnsubscribe, Value: q.params.Text("uri")})
	return e.ping(q, r)
}

func (e *Endpoint) listenerOf(q *query) (*listener, error) {
	if q.session.id == "" {
		return nil, invalidParams("This setting belongs to a session, so it needs the Mcp-Session-Id that initialize gave.")
	}
	return e.listeners.ensure(q.Caller.Name, q.session.id)
}
