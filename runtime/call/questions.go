package call

import (
	"context"
	"encoding/json"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const answerTimeout = 10 * time.Second

// question is a server's request to a legacy client. Sealed, it is the id that the
// client is asked under, so its answer brings along all that a replica needs to deliver it.
type question struct {
	Server    string            `json:"server"`
	ExpiresAt time.Time         `json:"expiresAt"`
	Route     *backend.Question `json:"route"`
}

func (r *Request) addressQuestions(tool *policy.Tool) func(*backend.Question) jsontext.Value {
	sealer, caller, expiresAt := r.pipeline.Sealer, r.Caller, r.now.Add(tool.Timeout)
	return func(route *backend.Question) jsontext.Value {
		state := rawjson.Marshal(question{Server: tool.Server, ExpiresAt: expiresAt, Route: route})
		return rawjson.String(sealer.Seal(state, "question", caller.Name, caller.UID))
	}
}

// Answer delivers a client's response to the server that asked. It belongs to a
// call that has been admitted and is recorded, so it is neither again.
func (r *Request) Answer(ctx context.Context, response *protocol.Message) error {
	if err := r.authenticateFresh(); err != nil {
		return err
	}
	var q question
	state, ok := r.pipeline.Sealer.Open(rawjson.Text(response.ID), "question", r.Caller.Name, r.Caller.UID)
	if !ok || json.Unmarshal(state, &q) != nil {
		return fault.New(fault.InvalidRequest, "The gateway sent this caller no request with that id.")
	}
	relay := r.State.relay(q.Server)
	if relay == nil || r.now.After(q.ExpiresAt) {
		return nil // the call is over, and a late answer is no fault of the client's
	}
	if !r.restoreCredentials(q.Server, &q.Route.Identity) {
		return fault.New(fault.UpstreamUnavailable, "The answer was not delivered, because its call's grant or credentials have changed.")
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := relay.Answer(ctx, q.Route, response); err != nil {
		return fault.New(fault.UpstreamUnavailable, "The answer could not be delivered to the server that asked.").Because(err)
	}
	return nil
}
