package hosted_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
)

// The test binary is also the server.
func TestMain(m *testing.M) {
	if len(os.Args) >= 3 && os.Args[1] == "child" {
		runChild(os.Args[2])
		return
	}
	m.Run()
}

// self is what the tool of that name says of its process.
type self struct {
	PID, Calls int
	Args, Env  []string
}

// runChild is the official SDK's stdio server, held to one revision.
func runChild(revision string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "child", Version: "1"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{revision}})
	var calls atomic.Int64
	tool := func(name string, run func(context.Context, *mcp.CallToolRequest) any) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: run(ctx, request)}, nil
		})
	}
	tool("echo", func(_ context.Context, request *mcp.CallToolRequest) any { return request.Params.Arguments })
	tool("self", func(context.Context, *mcp.CallToolRequest) any {
		fmt.Fprintln(os.Stderr, "my key is", os.Getenv("KEY"))
		return self{PID: os.Getpid(), Calls: int(calls.Add(1)), Args: os.Args[3:], Env: os.Environ()}
	})
	tool("crash", func(context.Context, *mcp.CallToolRequest) any {
		log.Fatal("crashing")
		return nil
	})
	tool("hang", func(ctx context.Context, _ *mcp.CallToolRequest) any {
		<-ctx.Done()
		log.Print("the call was cancelled")
		return nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// child returns the McpServer child.
func child(revision, hostedFields, moreFields string) string {
	return gatewaytest.Manifest(v1alpha1.KindMcpServer, "child", "hosted: {command: [%q, child, %q], %s}, %s", os.Args[0], revision, hostedFields, moreFields)
}

func selfOf(t *testing.T, client gatewaytest.Client) (s self) {
	t.Helper()
	if err := json.Unmarshal([]byte(client.Call(t, "child_self", "{}").Expect(t, "ok").Raw("result", "structuredContent")), &s); err != nil {
		t.Fatal(err)
	}
	return s
}
