package mcp

import (
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// call sends a use of a tool, prompt or resource through the pipeline.
func (e *Endpoint) call(q *query, r *reply) error {
	// Only in the modern era does hanging up cancel a call.
	ctx := q.Lifetime()
	if q.modern {
		ctx = q.HTTP.Context()
	} else if q.session.id != "" {
		var done func()
		ctx, done = e.cancellable(ctx, q.session, q.message)
		defer done()
	}

	c := call.Call{Target: q.target, GrantID: q.GrantID(), Client: e.client(q), Arguments: q.readArguments, Traceparent: q.meta.Text("traceparent")}
	if q.method == protocol.MethodCallTool {
		c.Key = q.Key()
	}
	if q.method == protocol.MethodComplete {
		c.Arguments = nil
		for _, key := range []string{"argument", "context"} {
			if value := q.params.Get(key); value != nil {
				c.Params.Set(key, value)
			}
		}
	}
	result, err := q.Call(ctx, c)
	if err != nil {
		if q.method == protocol.MethodCallTool {
			r.Result, err = toolError(q.Exchange, err)
		}
		return err
	}

	r.Result, r.buffer = result.Object, result.Buffer
	if !result.NeedsInput() {
		fitResult(&r.Result, q.method, q.revision)
	}
	return nil
}

func (q *query) readArguments(tool *policy.Tool) (rawjson.Arguments, error) {
	if q.arguments.Raw == nil {
		q.arguments = rawjson.NoArguments()
	}
	if q.modern {
		return q.arguments, checkMirrors(q.Exchange, tool, q.arguments.Values)
	}
	return q.arguments, nil
}

// client says what the client can take part in: by this request in the modern era, and by its session before.
func (e *Endpoint) client(q *query) backend.Client {
	client := backend.Client{Modern: q.modern, Abilities: q.session.abilities}
	if q.stream != nil {
		client.Stream = q.stream
	}
	if token := q.meta.Get("progressToken"); token != nil && validID(token) {
		client.ProgressToken = token
	}
	switch {
	case q.modern:
		client.Abilities = protocol.ParseAbilities(q.meta.Object(protocol.MetaCapabilities))
		client.InputResponses, client.RequestState = q.params.Get("inputResponses"), q.params.Text("requestState")
		if level := q.meta.Text(protocol.MetaLogLevel); protocol.Severity(level) >= 0 {
			client.LogLevel = level
		}
	case q.session.id != "":
		client.LogLevel = e.listeners.find(q.session.id).level()
	}
	return client
}
