// Command upstream is the MCP server that the end-to-end tests put behind a gateway.
// It serves HTTP, with an OpenAPI service beside MCP, or with the argument stdio its standard streams.
// With the argument agent it is a caller instead, and with sidecar it shares a gateway's pod.
package main

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Text string `json:"text,omitempty"`
}

// receipt tells a test where its call ran, and what reached the server.
type receipt struct {
	Text          string         `json:"text"`
	Namespace     string         `json:"namespace"`
	Caller        string         `json:"caller"`
	Grant         string         `json:"grant"`
	Authorization string         `json:"authorization"`
	Calls         map[string]int `json:"calls"` // so far, by tool
	Reached       bool           `json:"reached"`
	Env           []string       `json:"env"`
	Writable      bool           `json:"writable"` // /tmp and the home folder
}

type upstream struct {
	mu    sync.Mutex
	calls map[string]int
}

func (u *upstream) call(_ context.Context, request *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, receipt, error) {
	u.mu.Lock()
	u.calls[request.Params.Name]++
	calls := maps.Clone(u.calls)
	u.mu.Unlock()

	var header http.Header
	if request.Extra != nil {
		header = request.Extra.Header
	}
	return nil, receipt{
		Text:          args.Text,
		Namespace:     os.Getenv("NAMESPACE"),
		Caller:        header.Get("Grantway-Caller"),
		Grant:         header.Get("Grantway-Grant"),
		Authorization: header.Get("Authorization"),
		Calls:         calls,
		Reached:       request.Params.Name == "reach" && reachable(args.Text),
		Env:           os.Environ(),
		Writable:      os.WriteFile("/tmp/probe", nil, 0o600) == nil && os.WriteFile(os.Getenv("HOME")+"/probe", nil, 0o600) == nil,
	}, nil
}

// reachable lets a test see a NetworkPolicy from a pod's side.
func reachable(address string) bool {
	conn, err := net.DialTimeout("tcp", address, 2*time.Second)
	return err == nil && conn.Close() == nil
}

const document = `{"openapi": "3.1.0", "info": {"title": "greeter", "version": "1"}, "paths": {"/greetings/{text}": {"get": {
	"operationId": "greet",
	"parameters": [{"name": "text", "in": "path", "required": true, "schema": {"type": "string"}}],
	"responses": {"200": {"description": "A receipt."}}}}}}`

func greet(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(receipt{Text: r.PathValue("text"), Namespace: os.Getenv("NAMESPACE"), Caller: r.Header.Get("Grantway-Caller")})
}

func main() {
	if slices.Contains(os.Args, "agent") {
		callForever(os.Args[2], os.Args[3:])
	}
	u := &upstream{calls: map[string]int{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "upstream", Version: "1"}, nil)
	for _, name := range []string{"echo", "erase", "limited", "reach", "stats", "write"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Returns a receipt for the call."}, u.call)
	}
	if slices.Contains(os.Args, "stdio") {
		_ = server.Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	http.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	http.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(document)) })
	http.HandleFunc("GET /greetings/{text}", greet)
	address := ":8080"
	if slices.Contains(os.Args, "sidecar") {
		address = ":8081"
		addSidecarTools(server, os.Args[2])
	}
	log.Fatal(http.ListenAndServe(address, nil))
}
