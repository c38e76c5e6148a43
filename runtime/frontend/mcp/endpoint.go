// Package mcp serves the tools over MCP's Streamable HTTP, for every revision on one endpoint.
// It keeps no state between requests, so any replica can answer any of them.
package mcp

import (
	"errors"
	"net/http"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// strangerBytes is how much is read of a request that will be refused anyway, to find its id and tool.
const strangerBytes = 64 << 10

// Endpoint is the MCP interface.
type Endpoint struct{}

// Name implements frontend.Interface.
func (Endpoint) Name() string { return "mcp" }

// Fail implements frontend.Interface.
func (Endpoint) Fail(x *frontend.Exchange, err error) { send(x, failure(x, nil, err)) }

// Serve implements frontend.Interface.
func (e Endpoint) Serve(x *frontend.Exchange) {
	if x.HTTP.Method != http.MethodPost {
		x.Writer.Header().Set("Allow", http.MethodPost)
		e.Fail(x, fault.New(fault.MethodNotAllowed, "This is an MCP endpoint, which takes POST. %s/agents.json describes it.", x.State.Settings.URL))
		return
	}

	messages, batch, err := read(x)
	if err == nil && batch {
		err = checkBatch(x, messages)
	}
	switch {
	case err != nil:
		refuseAll(x, messages, batch, err)
	case batch:
		serveBatch(x, messages)
	case messages[0].needsReply():
		send(x, answer(x, messages[0]))
	default:
		x.Writer.WriteHeader(http.StatusAccepted)
	}
}

func read(x *frontend.Exchange) (messages []*message, batch bool, err error) {
	limit := frontend.MaxRequestBytes
	refusal := x.Authenticate()
	if refusal == nil && x.Caller.Anonymous() && (!x.State.HasPublicTools() || x.HTTP.URL.Query().Get("auth") == "required") {
		refusal = policy.Unauthenticated()
	}
	if refusal != nil {
		limit = strangerBytes
	}

	body, err := x.Body(limit)
	if err == nil {
		messages, batch, err = parse(body)
	}
	if refusal != nil {
		err = refusal
	}
	return messages, batch, err
}

// refuseAll fails a whole request, and records each call that is known to be in it.
func refuseAll(x *frontend.Exchange, messages []*message, batch bool, err error) {
	code := fault.From(err).Code
	if len(messages) == 0 && !batch {
		x.Refuse("", code) // too large to read, and only calls are large
	}
	for _, m := range messages {
		if m.isCall() {
			x.Refuse(m.name, code)
		}
	}
	var only *message
	if len(messages) == 1 && !batch {
		only = messages[0]
	}
	send(x, failure(x, only, err))
}

func checkBatch(x *frontend.Exchange, messages []*message) error {
	if len(messages) == 0 {
		return frontend.Unreadable(errors.New("the batch is empty"))
	}
	calls := 0
	for _, m := range messages {
		if revision, _ := revisionOf(x, m); revision != protocol.Rev20250326 || m.method == "initialize" {
			return fault.New(fault.InvalidRequest, "Only revision %s has batches, and never with initialize. Send one message in each request.", protocol.Rev20250326)
		}
		if m.isCall() {
			calls++
		}
	}
	switch limit := x.State.Settings.MaxBatchCalls; {
	case limit == 0:
		return fault.New(fault.BatchTooLarge, "This gateway takes no batches. Send one message in each request.")
	case calls > limit:
		return fault.New(fault.BatchTooLarge, "A batch may have %d tools/call entries, and this has %d. Nothing ran.", limit, calls)
	}
	return nil
}

func serveBatch(x *frontend.Exchange, messages []*message) {
	var replies []reply
	for _, m := range messages {
		if m.needsReply() {
			replies = append(replies, answer(x, m))
		}
	}
	if len(replies) == 0 {
		x.Writer.WriteHeader(http.StatusAccepted)
		return
	}
	// A failing status would hide the entries that ran, so it is given only if all share it.
	status := replies[0].status
	for _, r := range replies {
		defer r.buffer.Release()
		if r.status != status {
			status = http.StatusOK
		}
	}
	x.Reply(status, func(dst []byte) []byte {
		return rawjson.AppendArray(dst, replies, func(dst []byte, r reply) []byte { return r.Append(dst) })
	})
}

// reply is a response, with the HTTP status that it has if it is sent alone.
type reply struct {
	protocol.Message
	status int
	// buffer is what the result points into, or nil.
	buffer *rawjson.Buffer
}

func send(x *frontend.Exchange, r reply) {
	x.Reply(r.status, r.Append)
	r.buffer.Release()
}
