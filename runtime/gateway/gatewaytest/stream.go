package gatewaytest

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// InSession initializes with a client's capabilities, and returns a client that sends the session's id.
func (c Client) InSession(t T, capabilities string) Client {
	t.Helper()
	reply := c.RPC(t, "initialize", `"protocolVersion":"2025-11-25","capabilities":`+capabilities).Expect(t, "ok")
	return c.With(protocol.HeaderSession, reply.Header.Get(protocol.HeaderSession))
}

// Events is an open stream.
type Events struct {
	// HangUp closes the connection. The end of the test does so too.
	HangUp func()
	reader *protocol.EventReader
}

// Stream sends an MCP request whose reply must be a stream. With no method, it opens the session's own.
func (c Client) Stream(t *testing.T, method, params string) *Events {
	t.Helper()
	ctx, hangUp := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(hangUp)
	c.Context = ctx
	verb, body := http.MethodGet, ""
	if method != "" {
		verb = http.MethodPost
		c, body = c.Prepare(method, params)
	}
	response, err := c.Open(verb, "/mcp", body) //nolint:bodyclose // The context closes it.
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("no stream: %v, %v", response, err)
	}
	return &Events{HangUp: hangUp, reader: protocol.NewEventReader(response.Body, 1<<20)}
}

// Next waits for an event. Its body is "" if the stream has ended.
func (e *Events) Next() Reply {
	var data rawjson.Buffer
	if _, err := e.reader.Next(&data); err != nil {
		return Reply{}
	}
	return Reply{Status: http.StatusOK, Body: string(data.Bytes)}
}
