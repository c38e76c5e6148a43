package credentials_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

// library is a server on the official SDK that notes what it is shown on callers' behalf.
type library struct {
	*mcp.Server
	url string

	mu    sync.Mutex
	shown map[string]int
}

func newLibrary(t *testing.T, transport string) *library {
	l := &library{shown: map[string]int{}, Server: mcp.NewServer(&mcp.Implementation{Name: "library", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})}
	l.AddResource(&mcp.Resource{Name: "readme", URI: "doc://readme"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "doc://readme", Text: "read"}}}, nil
	})
	l.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{}}, nil
	})
	object := map[string]any{"type": "object"}
	l.AddTool(&mcp.Tool{Name: "ask", InputSchema: object}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if r.Params.InputResponses["sure"] != nil {
			return &mcp.CallToolResult{}, nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?", RequestedSchema: object}}}, nil
	})

	server := func(*http.Request) *mcp.Server { return l.Server }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: transport == "modern", PropagateRequestCancellation: true})
	if transport == "sse" {
		handler = mcp.NewSSEHandler(server, nil)
	}
	up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Grantway-Caller") != "" {
			l.mu.Lock()
			l.shown[shown(r.Header)]++
			l.mu.Unlock()
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		up.CloseClientConnections()
		up.Close()
	})
	l.url = up.URL
	return l
}

func (l *library) sawOnly(wanted ...string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, want := range wanted {
		if l.shown[want] == 0 || len(l.shown) != len(wanted) {
			return fmt.Errorf("the server was shown %v, want %v", l.shown, wanted)
		}
	}
	return nil
}

func (l *library) manifests(ownersSecret string) string {
	return atlas + secrets + gatewaytest.Remote("s", l.url, "sessions: {mode: Shared}, "+serversOwn) + ownGrant("own", "") + gatewaytest.Secret("own", ownersSecret)
}

func TestResourcesPromptsAndSubscriptionsAreTheOwnersToo(t *testing.T) {
	for _, transport := range []string{"modern", "legacy", "sse"} {
		t.Run(transport, func(t *testing.T) {
			l := newLibrary(t, transport)
			g := gatewaytest.Start(t, l.manifests("owners-secret"))
			client := g.As("atlas").Speaking(protocol.Rev20260728)
			client.RPC(t, "resources/read", `"uri":"doc://readme"`).Expect(t, "ok")
			client.RPC(t, "prompts/get", `"name":"s_greet"`).Expect(t, "ok")
			stream := client.Stream(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["doc://readme"]}`)
			stream.Next()
			_ = l.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "doc://readme"})
			must.Equal(t, "update", stream.Next().Text("params", "uri"), "doc://readme")
			must.Equal(t, "before a rotation", l.sawOnly("Bearer owners-secret|||v2"), nil)

			g.Apply(t, l.manifests("rotated-secret"))
			must.Eventually(t, "the subscription has the new credential", func() bool {
				return l.sawOnly("Bearer owners-secret|||v2", "Bearer rotated-secret|||v2") == nil
			})
		})
	}
}

func TestAnAnswerGoesOutWithItsCallsCredentialsFromAnyReplica(t *testing.T) {
	for _, transport := range []string{"legacy", "sse"} {
		t.Run(transport, func(t *testing.T) {
			l := newLibrary(t, transport)
			one := gatewaytest.Start(t, l.manifests("owners-secret"))
			two := gatewaytest.Start(t, l.manifests("rotated-secret"), one.SameData)
			client := one.As("atlas").InSession(t, `{"elicitation":{}}`)
			call := client.Stream(t, "tools/call", `"name":"s_ask"`)
			answer := `{"jsonrpc":"2.0","id":` + call.Next().Raw("id") + `,"result":{"action":"accept","content":{}}}`

			client.URL = two.URL
			client.Do(t, http.MethodPost, "/mcp", answer).Expect(t, "upstream_unavailable")
			two.Apply(t, l.manifests("owners-secret"))
			must.Equal(t, "status", client.Do(t, http.MethodPost, "/mcp", answer).Status, http.StatusAccepted)
			call.Next().Expect(t, "ok")
			must.Equal(t, "credentials", l.sawOnly("Bearer owners-secret|||v2"), nil)
		})
	}
}

func TestARoundGoesOnOnlyUnderTheCredentialsThatBeganIt(t *testing.T) {
	g := gatewaytest.Start(t, newLibrary(t, "modern").manifests("owners-secret")+ownGrant("second", "")+gatewaytest.Secret("second", "second-secret"))
	round := func(grant, more string) gatewaytest.Reply {
		return under(g, grant).Speaking(protocol.Rev20260728).RPC(t, "tools/call", `"name":"s_ask","_meta":{"`+protocol.MetaCapabilities+`":{"elicitation":{}}}`+more)
	}
	answer := `,"inputResponses":{"sure":{"action":"accept","content":{}}},"requestState":` + round("own", "").Expect(t, "ok", "input_required").Raw("result", "requestState")
	round("second", answer).Expect(t, "invalid_request_state")
	round("own", answer).Expect(t, "ok")
}
