// Command upstream is the MCP server that the end-to-end tests put behind a gateway.
package main

import (
	"context"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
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

	header := request.Extra.Header
	return nil, receipt{
		Text:          args.Text,
		Namespace:     os.Getenv("NAMESPACE"),
		Caller:        header.Get("Grantway-Caller"),
		Grant:         header.Get("Grantway-Grant"),
		Authorization: header.Get("Authorization"),
		Calls:         calls,
		Reached:       request.Params.Name == "reach" && reachable(args.Text),
	}, nil
}

// reachable lets a test see a NetworkPolicy from a pod's side.
func reachable(address string) bool {
	conn, err := net.DialTimeout("tcp", address, 2*time.Second)
	return err == nil && conn.Close() == nil
}

func main() {
	u := &upstream{calls: map[string]int{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "upstream", Version: "1"}, nil)
	for _, name := range []string{"echo", "erase", "limited", "reach", "stats", "write"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Returns a receipt for the call."}, u.call)
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	log.Fatal(http.ListenAndServe(":8080", handler))
}
