package a2a_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	mt "github.com/grantway/grantway/runtime/model/modeltest"
)

type tenant struct {
	*gt.Gateway
	model    *mt.Server
	upstream *gt.Upstream
}

func start(t *testing.T, tenantFields string) tenant {
	g := tenant{gt.Start(t, ""), mt.New(t), gt.NewUpstream(t, "zebra", "Echo", "echo", "open", "secret")}
	g.Apply(t, gt.Tenant(fmt.Sprintf("url: %q, %s", g.URL, tenantFields))+g.model.Profile("main", v1alpha1.ProviderAnthropic, "")+
		gt.Remote("s", g.upstream.URL, "toolRules: [{match: open, access: Public}]")+
		gt.Agent("atlas", `"*"`, "")+gt.Grant("some", "atlas", "s:zebra, s:Echo, s:echo", "")+gt.Agent("idle", "s:nothing", ""))
	return g
}

func (g tenant) card(t *testing.T, agent string) *sdk.AgentCard {
	t.Helper()
	var options []agentcard.ResolveOption
	if agent != "" {
		options = append(options, agentcard.WithRequestHeader("Authorization", "Bearer "+gt.Token(agent)))
	}
	card, err := agentcard.DefaultResolver.Resolve(t.Context(), g.URL, options...)
	if err != nil {
		t.Fatal(err)
	}
	return card
}

// client is the official one, which finds the endpoint, and how to send atlas's token, in the public card.
func (g tenant) client(t *testing.T) (context.Context, *a2aclient.Client) {
	t.Helper()
	credentials := a2aclient.NewInMemoryCredentialsStore()
	credentials.Set("test", "bearer", a2aclient.AuthCredential(gt.Token("atlas")))
	client, err := a2aclient.NewFromCard(t.Context(), g.card(t, ""), a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: credentials}))
	if err != nil {
		t.Fatal(err)
	}
	return a2aclient.AttachSessionID(t.Context(), "test"), client
}

func (g tenant) send(t *testing.T, parts ...*sdk.Part) (sdk.SendMessageResult, error) {
	t.Helper()
	ctx, client := g.client(t)
	message := sdk.NewMessage(sdk.MessageRoleUser, parts...)
	message.ContextID = "talk-1"
	return client.SendMessage(ctx, &sdk.SendMessageRequest{Message: message})
}

func (g tenant) records(t *testing.T) string {
	var records []string
	for _, r := range g.Audit(t) {
		records = append(records, strings.Join([]string{r.Via, r.Conversation, r.Tool, r.Outcome}, " "))
	}
	return strings.Join(records, ", ")
}

func TestTheCardAndBothListsAgree(t *testing.T) {
	for _, fields := range []string{"", "toolSearch: {above: 2, alwaysList: [s_zebra]}"} {
		g := start(t, fields)
		for _, agent := range []string{"atlas", "idle", ""} {
			var skills []string
			for _, skill := range g.card(t, agent).Skills {
				if skills = append(skills, skill.ID); skill.Name != skill.ID || skill.Description == "" || len(skill.Tags) == 0 {
					t.Errorf("a required field is missing from %+v", skill)
				}
			}
			listed, document := g.As(agent).Tools(t), g.As(agent).Get(t, "/agents.json").Names("tools")
			if len(listed) == 0 || !slices.Equal(listed, skills) || !slices.Equal(listed, document) || slices.Contains(skills, "s_secret") {
				t.Errorf("%q with %q: tools/list %v, /agents.json %v, the card %v", agent, fields, listed, document, skills)
			}
		}
	}
}

func TestTheExtendedCardIsTheTokensOwn(t *testing.T) {
	g := start(t, "")
	ctx, client := g.client(t)
	extended, err := client.GetExtendedAgentCard(ctx, &sdk.GetExtendedAgentCardRequest{})
	if err != nil || fmt.Sprint(extended.Skills) != fmt.Sprint(g.card(t, "atlas").Skills) {
		t.Errorf("got %+v, %v", extended, err)
	}
	if reply := g.As("").Do(t, http.MethodPost, "/a2a", `{"jsonrpc":"2.0","id":1,"method":"GetExtendedAgentCard"}`); reply.Status != http.StatusUnauthorized {
		t.Errorf("without a token, got %s", reply)
	}
}

func TestTheOfficialClientCallsATool(t *testing.T) {
	g := start(t, "")
	result, err := g.send(t, sdk.NewDataPart(map[string]any{"tool": "s_echo", "arguments": map[string]any{"word": "hello"}}))
	if message, ok := result.(*sdk.Message); !ok || fmt.Sprint(message.Parts[0].Data()) != "map[word:hello]" || message.ContextID != "talk-1" {
		t.Fatalf("got %+v, %v", result, err)
	}

	_, err = g.send(t, sdk.NewDataPart(map[string]any{"tool": "s_secret"}))
	if refusal, ok := errors.AsType[*sdk.Error](err); !ok || !errors.Is(err, sdk.ErrUnauthorized) || !strings.Contains(fmt.Sprint(refusal.ErrorInfo().Value), "code:permission_denied") {
		t.Errorf("got %v", err)
	}
	if _, err = g.send(t, sdk.NewTextPart("Hello.")); !errors.Is(err, sdk.ErrUnsupportedOperation) {
		t.Errorf("with the loop off, got %v", err)
	}

	g.upstream.Script(func(turn *gt.Turn) bool {
		return turn.IsCall() && turn.Result(`{"content":[{"type":"text","text":"A dot."},{"type":"image","mimeType":"image/png","data":"AQI="}]}`)
	})
	result, err = g.send(t, sdk.NewDataPart(map[string]any{"tool": "s_echo"}))
	if message, ok := result.(*sdk.Message); !ok || fmt.Sprintf("%s %x %s", message.Parts[0].Text(), message.Parts[1].Raw(), message.Parts[1].MediaType) != "A dot. 0102 image/png" {
		t.Errorf("got %+v, %v", result, err)
	}
	if records := g.records(t); !strings.Contains(records, "a2a talk-1 s_echo ok") || !strings.Contains(records, "a2a talk-1 s_secret permission_denied") {
		t.Errorf("the records are %s", records)
	}
}

func TestTextStartsARun(t *testing.T) {
	g := start(t, "agentRun: {profile: main}")
	g.model.Say(mt.Calls(mt.Call{Name: "s_echo"}), mt.Text("It echoed."), mt.Reply{Text: "Half", Truncated: true})
	result, err := g.send(t, sdk.NewTextPart("Echo."))
	if message, ok := result.(*sdk.Message); !ok || message.Parts[0].Text() != "It echoed." || message.Parts[1].Data().(map[string]any)["stopped_by"] != "final" {
		t.Fatalf("got %+v, %v", result, err)
	}
	if records := g.records(t); records != "run talk-1 model:main ok, run talk-1 s_echo ok, run talk-1 model:main ok" {
		t.Errorf("the records are %s", records)
	}
	result, err = g.send(t, sdk.NewTextPart("Go on."))
	if task, ok := result.(*sdk.Task); !ok || task.Status.State != sdk.TaskStateFailed || task.Status.Message.Parts[0].Text() != "Half" {
		t.Errorf("a run that stops early gives %+v, %v", result, err)
	}
}

func sendMessage(parts string) string {
	return `{"jsonrpc":"2.0","id":9007199254740993,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[` + parts + `]}}}`
}

func TestNumbersStayExactAndKeysReplay(t *testing.T) {
	g := start(t, "")
	for range 2 {
		reply := g.As("atlas").Do(t, http.MethodPost, "/a2a", sendMessage(`{"data":{"tool":"s_echo","arguments":{"n":9007199254740993,"request_id":"the-same-key"}}}`))
		if reply.Raw("id") != "9007199254740993" || reply.Raw("result", "message", "parts", "0", "data") != `{"n":9007199254740993}` || len(g.upstream.Calls()) != 1 {
			t.Errorf("got %s after %d calls", reply, len(g.upstream.Calls()))
		}
	}
}

func TestBadRequestsRunNothing(t *testing.T) {
	g := start(t, "agentRun: {profile: main}")
	const echo = `{"data":{"tool":"s_echo"}}`
	atlas := g.As("atlas")
	for _, c := range []struct {
		client     gt.Client
		body, want string
	}{
		{atlas, `{`, "200 -32700 invalid_request"},
		{atlas, `{"jsonrpc":"2.0","Method":"SendMessage","id":1}`, "200 -32600 invalid_request"},
		{atlas, `{"jsonrpc":"2.0","method":"message/send","id":1}`, "200 -32601 invalid_request"},
		{atlas, `{"jsonrpc":"2.0","method":"GetTask","id":1}`, "200 -32001 invalid_request"},
		{atlas, `{"jsonrpc":"2.0","method":"SendStreamingMessage","id":1}`, "200 -32004 invalid_request"},
		{atlas.With("A2A-Version", "0.3"), sendMessage(echo), "200 -32009 invalid_request"},
		{atlas, sendMessage(``), "200 -32602 invalid_request"},
		{atlas, sendMessage(echo + "," + echo), "200 -32602 invalid_request"},
		{atlas, sendMessage(echo + `,{"text":"but only if"}`), "200 -32602 invalid_request"},
		{atlas, strings.Replace(sendMessage(echo), `"role"`, `"contextId":7,"role"`, 1), "200 -32602 invalid_request"},
		{atlas, strings.Replace(sendMessage(`{"text":"Hello."}`), `"role"`, `"metadata":{"model":["large"]},"role"`, 1), "200 -32602 invalid_request"},
		{atlas, sendMessage(`{"url":"https://files.test/a"}`), "200 -32005 invalid_request"},
		{atlas, sendMessage(`{"data":{"tool":"s_echo","grant_id":"other"}}`), "200 -32602 invalid_request"},
		{atlas, sendMessage(`{"data":{"tool":"s_echo","tool":"s_secret"}}`), "200 -32700 invalid_request"},
		{atlas, sendMessage(`{"data":{"tool":"s_echo","arguments":[]}}`), "200 -32602 invalid_request"},
		{atlas, sendMessage(`{"data":{"tool":"s_nothing"}}`), "200 -32602 unknown_tool"},
		{atlas.With("Origin", "https://elsewhere.test"), sendMessage(echo), "403 -31403 origin_forbidden"},
		{g.As("idle"), sendMessage(echo), "403 -31403 insufficient_scope"},
		{g.As("stranger"), sendMessage(echo), "401 -31401 invalid_token"},
		{g.As(""), sendMessage(echo), "401 -31401 unauthenticated"},
		{g.As(""), sendMessage(`{"text":"Hello."}`), "401 -31401 unauthenticated"},
	} {
		reply := c.client.Do(t, http.MethodPost, "/a2a", c.body)
		if got := fmt.Sprint(reply.Status, " ", reply.Raw("error", "code"), " ", reply.Text("error", "data", "0", "metadata", "code")); got != c.want {
			t.Errorf("%s: want %s, got %s", c.body, c.want, reply)
		}
	}
	atlas.Get(t, "/a2a").Expect(t, "method_not_allowed")
	if len(g.upstream.Calls())+len(g.model.Requests()) > 0 {
		t.Error("something ran")
	}
}
