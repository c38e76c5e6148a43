// Package mcp serves MCP's Streamable HTTP, for every revision on one endpoint. Any replica
// can answer any request: one remembers only what its own streams and calls need.
package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"

	"k8s.io/utils/lru"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/seal"
)

// strangerBytes is how much is read of a request that will be refused anyway, to find its id and tool.
const strangerBytes = 64 << 10

// Endpoint is the MCP interface.
type Endpoint struct {
	// Broadcast, if set before use, reaches the Hear of every replica.
	Broadcast func(context.Context, string) error

	replica   string // tells its own broadcasts from others'
	sealer    *seal.Sealer
	listeners listeners
	running   sync.Map // callKey to context.CancelFunc
	// ended holds the ids of deleted sessions. An id is no credential, so one that slips out does no harm.
	ended *lru.Cache
}

// New returns an endpoint whose session ids any replica with the same key can read. Its streams end with draining.
func New(draining context.Context, sealer *seal.Sealer) *Endpoint {
	return &Endpoint{
		replica: rand.Text(), sealer: sealer, ended: lru.New(maxEndedSessions), listeners: listeners{draining: draining, byCaller: map[string]int{}},
	}
}

// Name implements frontend.Interface.
func (*Endpoint) Name() string { return "mcp" }

// Fail implements frontend.Interface.
func (*Endpoint) Fail(x *frontend.Exchange, err error) { send(x, nil, failure(x, nil, err)) }

// Serve implements frontend.Interface.
func (e *Endpoint) Serve(x *frontend.Exchange) {
	if x.HTTP.Method != http.MethodPost {
		if err := e.serveSession(x); err != nil {
			e.Fail(x, err)
		}
		return
	}

	var s session
	messages, batch, err := read(x)
	if err == nil && batch {
		err = checkBatch(x, messages)
	}
	if err == nil && messages[0].method != "initialize" {
		s, err = e.sessionOf(x)
	}
	switch {
	case err != nil:
		refuseAll(x, messages, batch, err)
	case batch:
		e.serveBatch(x, s, messages)
	case messages[0].needsReply():
		q := &query{Exchange: x, message: messages[0], session: s, stream: x.NewStream()}
		defer q.stream.Close(nil) // even on a panic, nothing may write after the handler
		send(x, q.stream, e.answer(q))
	default:
		if err := e.accept(x, s, messages[0]); err != nil {
			e.Fail(x, err)
		} else {
			x.Writer.WriteHeader(http.StatusAccepted)
		}
	}
}

// accept takes a notification or a response.
func (e *Endpoint) accept(x *frontend.Exchange, s session, m *message) error {
	if served, header := x.State.Settings.Revisions, x.Header(protocol.HeaderVersion); header != "" && !slices.Contains(served, header) {
		return unsupported(served, header)
	}
	if m.response != nil {
		m.response.ID = m.id
		return x.Answer(x.HTTP.Context(), m.response)
	}
	if m.method == "notifications/cancelled" && s.id != "" {
		e.announce(note{Session: s.id, Kind: noteCancel, Value: string(m.params.Get("requestId"))})
	}
	return nil
}

// admitCaller also challenges an anonymous client that could do nothing, or asks to be, which starts its sign-in.
func admitCaller(x *frontend.Exchange) error {
	err := x.Authenticate()
	if err == nil && x.Caller.Anonymous() && (!x.State.HasPublicTools() || x.HTTP.URL.Query().Get("auth") == "required") {
		return policy.Unauthenticated()
	}
	return err
}

func read(x *frontend.Exchange) (messages []*message, batch bool, err error) {
	limit := frontend.MaxRequestBytes
	refusal := admitCaller(x)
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
		x.Refuse(policy.Target{}, code) // too large to read, and only calls are large
	}
	for _, m := range messages {
		if m.isCall() {
			x.Refuse(m.target, code)
		}
	}
	var only *message
	if len(messages) == 1 && !batch {
		only = messages[0]
	}
	send(x, nil, failure(x, only, err))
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
		if m.method == protocol.MethodCallTool {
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

func (e *Endpoint) serveBatch(x *frontend.Exchange, s session, messages []*message) {
	var replies []reply
	for _, m := range messages {
		if m.needsReply() {
			replies = append(replies, e.answer(&query{Exchange: x, message: m, session: s}))
		} else {
			_ = e.accept(x, s, m) // a batch has no place for the failure of what has no reply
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

// send ends the stream with the reply if one has started, and otherwise answers with plain JSON.
func send(x *frontend.Exchange, stream *frontend.Stream, r reply) {
	if !stream.Close(&r.Message) {
		x.Reply(r.status, r.Append)
	}
	r.buffer.Release()
}
