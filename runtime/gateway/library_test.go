package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// library is a server on the official SDK that uses all of the protocol.
type library struct {
	*mcp.Server
	url         string
	waiting     atomic.Int64
	subscribers sync.Map // by session
}

var transports = []string{"modern", "legacy", "sse"}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func (l *library) tool(name string, run mcp.ToolHandler) {
	l.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, run)
}

func newLibrary(t *testing.T, name, transport string) *library {
	l := &library{}
	options := &mcp.ServerOptions{
		SubscribeHandler: func(_ context.Context, r *mcp.SubscribeRequest) error {
			l.subscribers.Store(r.Session, true)
			return nil
		},
		UnsubscribeHandler: func(_ context.Context, r *mcp.UnsubscribeRequest) error { l.subscribers.Delete(r.Session); return nil },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + r.Params.Ref.URI + " " + r.Params.Argument.Value}}}, nil
		},
	}
	l.Server = mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, options)
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: name + " has " + r.Params.URI}}}, nil
	}
	l.AddResource(&mcp.Resource{Name: "readme", URI: "doc://readme"}, read)
	l.AddResource(&mcp.Resource{Name: "own", URI: "doc://" + name}, read)
	l.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: "page://wiki/{id}"}, read)
	l.AddPrompt(&mcp.Prompt{Name: "greet", Arguments: []*mcp.PromptArgument{{Name: "who", Required: true}}}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.ResourceLink{Name: r.Params.Arguments["who"], URI: "doc://readme"}}}}, nil
	})
	l.tool("link", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ResourceLink{Name: "a", URI: "page://wiki/7"}}}, nil
	})
	l.tool("work", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if token := r.Params.GetProgressToken(); token != nil {
			_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1})
		}
		_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug", Data: "detail"})  //nolint:staticcheck // Deprecated, and still relayed.
		_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: "trouble"}) //nolint:staticcheck // Deprecated, and still relayed.
		return text("done"), nil
	})
	l.tool("wait", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		l.waiting.Add(1)
		defer l.waiting.Add(-1)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	// The SDK turns this into a request of the server's own when the session is a legacy one.
	l.tool("ask", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := r.Params.InputResponses["name"].(*mcp.ElicitResult); ok {
			return text(fmt.Sprint("hello ", answer.Content["name"], r.Params.RequestState)), nil
		}
		schema := map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}}
		return &mcp.CallToolResult{RequestState: "!", InputRequests: mcp.InputRequestMap{"name": &mcp.ElicitParams{Message: "Name?", RequestedSchema: schema}}}, nil
	})

	server := func(*http.Request) *mcp.Server { return l.Server }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: transport == "modern", PropagateRequestCancellation: true})
	if transport == "sse" {
		handler = mcp.NewSSEHandler(server, nil)
	}
	up := httptest.NewServer(handler)
	t.Cleanup(func() {
		up.CloseClientConnections()
		up.Close()
	})
	l.url = up.URL
	return l
}

func eachTransport(t *testing.T, test func(t *testing.T, l *library, transport string)) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { test(t, newLibrary(t, "lib", transport), transport) })
	}
}
