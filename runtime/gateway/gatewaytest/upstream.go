package gatewaytest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grantway/grantway/runtime/protocol"
)

// Upstream is a scripted MCP server that records what it gets. Unless Script
// says otherwise it is a legacy one without sessions, whose tools give back their arguments.
type Upstream struct {
	*httptest.Server

	mu       sync.Mutex
	tools    []string
	script   func(*Turn) bool
	received []*Turn
}

// Turn is one request to an Upstream.
type Turn struct {
	http.ResponseWriter
	protocol.Message
	Request *http.Request
	Body    string
}

// Result answers with a result, as JSON.
func (turn *Turn) Result(result string) bool {
	turn.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(turn, turn.Response(result))
	return true
}

// Response returns the JSON-RPC response that carries a result.
func (turn *Turn) Response(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, turn.ID, result)
}

// Reply answers with anything.
func (turn *Turn) Reply(status int, contentType, body string) bool {
	turn.Header().Set("Content-Type", contentType)
	turn.WriteHeader(status)
	_, _ = io.WriteString(turn, body)
	return true
}

// IsCall reports whether the request is a tools/call.
func (turn *Turn) IsCall() bool { return turn.Method == "tools/call" }

// NewUpstream starts a server whose tools are given by name, or as whole definitions.
func NewUpstream(t *testing.T, tools ...string) *Upstream {
	u := &Upstream{}
	u.SetTools(tools...)
	u.Server = httptest.NewServer(u)
	t.Cleanup(func() {
		u.CloseClientConnections()
		u.Close()
	})
	return u
}

// SetTools replaces the tools.
func (u *Upstream) SetTools(tools ...string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tools = nil
	for _, tool := range tools {
		if !strings.HasPrefix(tool, "{") {
			tool = fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, tool)
		}
		u.tools = append(u.tools, tool)
	}
}

// Script sees each request first, and reports whether it has answered.
func (u *Upstream) Script(script func(*Turn) bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.script = script
}

// Received returns the requests so far that have a JSON-RPC method.
func (u *Upstream) Received(method string) []*Turn {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(u.received), func(turn *Turn) bool { return turn.Method != method })
}

// Calls returns the tools/call requests so far.
func (u *Upstream) Calls() []*Turn { return u.Received("tools/call") }

func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	turn := &Turn{ResponseWriter: w, Request: r, Body: string(body)}
	turn.Message, _ = protocol.ParseMessage(body)
	u.mu.Lock()
	u.received = append(u.received, turn)
	script, tools := u.script, u.tools
	u.mu.Unlock()

	switch {
	case script != nil && script(turn):
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case turn.ID == nil || turn.Method == "":
		w.WriteHeader(http.StatusAccepted)
	case turn.Method == "initialize":
		turn.Result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`)
	case turn.Method == "tools/list":
		turn.Result(`{"tools":[` + strings.Join(tools, ",") + `]}`)
	case turn.IsCall():
		turn.Result(fmt.Sprintf(`{"content":[],"structuredContent":%s}`, turn.Params.Get("arguments")))
	default:
		turn.Reply(http.StatusOK, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, turn.ID))
	}
}
