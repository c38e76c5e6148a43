package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

func TestResourcesAndPromptsAreUnderTheSameRule(t *testing.T) {
	eachTransport(t, func(t *testing.T, l *library, _ string) {
		g := start(t, remote("lib", l.url, "")+atlas+agent("scoped", `"*"`, "")+grant("tools", "scoped", "lib:work", "")+
			agent("unscoped", "lib:work", "")+grant("all", "unscoped", `"*"`, "")+
			agent("narrow", `"*"`, "")+grant("narrow", "narrow", "lib:resources/read", `condition: 'args.uri.startsWith("page:")'`))
		requests := [][3]string{
			{"resources/read", `"uri":"doc://readme"`, "lib has doc://readme"},
			{"resources/read", `"uri":"page://wiki/7"`, "lib has page://wiki/7"},
			{"prompts/get", `"name":"lib_greet","arguments":{"who":"you"}`, "you"},
			{"completion/complete", `"ref":{"type":"ref/prompt","name":"lib_greet"},"argument":{"name":"who","value":"y"}`, "greet y"},
			{"completion/complete", `"ref":{"type":"ref/resource","uri":"page://wiki/{id}"},"argument":{"name":"id","value":"7"}`, "page://wiki/{id} 7"},
		}
		for _, revision := range protocol.Revisions {
			for _, r := range requests {
				g.As("atlas").Speaking(revision).RPC(t, r[0], r[1]).Expect(t, "ok", r[2])
			}
		}
		for _, r := range requests {
			must.Equal(t, "status", g.As("scoped").RPC(t, r[0], r[1]).Expect(t, "permission_denied").Status, http.StatusOK)
			g.As("unscoped").RPC(t, r[0], r[1]).Expect(t, "insufficient_scope")
		}
		for method, key := range map[string]string{"resources/list": "resources", "resources/templates/list": "resourceTemplates", "prompts/list": "prompts"} {
			for caller, sees := range map[string]bool{"atlas": true, "scoped": false, "unscoped": false} {
				must.Equal(t, caller+" "+method, len(g.As(caller).RPC(t, method, "").Expect(t, "ok").Names("result", key)) > 0, sees)
			}
		}

		g.As("narrow").RPC(t, "resources/read", `"uri":"page://wiki/1"`).Expect(t, "ok")
		g.As("narrow").RPC(t, "resources/read", `"uri":"doc://readme"`).Expect(t, "permission_denied")
		g.As("narrow").RPC(t, "resources/read", `"uri":"grantway://lib/doc://readme"`).Expect(t, "permission_denied")
		g.As("atlas").RPC(t, "prompts/get", `"name":"lib_greet"`).Expect(t, "invalid_arguments", "-32602", "who")
		g.As("atlas").RPC(t, "prompts/get", `"name":"greet"`).Expect(t, "unknown_prompt", "-32602")

		records := g.Audit(t)
		sameList(t, "records", []string{records[0].Tool, records[2].Tool, records[0].Grant}, "resources/read", "prompts/get:lib_greet", "everything")
		g.Apply(t, remote("lib", l.url, "")+atlas+limit("reads", "permissions: [lib:resources/read], limits: [{count: 1, window: 1h}]"))
		g.As("atlas").RPC(t, "resources/read", `"uri":"doc://readme"`).Expect(t, "ok")
		g.As("atlas").RPC(t, "resources/read", `"uri":"doc://readme"`).Expect(t, "rate_limited")
	})
}

func TestOnlyWhatIsRelayedIsDeclared(t *testing.T) {
	l := newLibrary(t, "lib", "modern")
	g := start(t, atlas)
	for manifests, want := range map[string]string{
		remote("plain", upstream(t, "run").URL, ""):                       `{"tools":{"listChanged":true}}`,
		remote("lib", l.url, ""):                                          `{"completions":{},"logging":{},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true},"tools":{"listChanged":true}}`,
		remote("lib", l.url, "") + tenant("mcp: {streaming: false}"):      `{"completions":{},"prompts":{},"resources":{},"tools":{}}`,
		remote("lib", l.url, `toolRules: [{match: "*", access: Hidden}]`): `{"logging":{},"tools":{"listChanged":true}}`,
	} {
		g.Apply(t, atlas+manifests)
		must.Equal(t, manifests, g.As("atlas").RPC(t, "initialize", "").Raw("result", "capabilities"), want)
		must.Equal(t, "prompts/list is unknown", g.As("atlas").RPC(t, "prompts/list", "").Raw("error", "code") == "-32601", !strings.Contains(want, "prompts"))
	}

	g.Apply(t, remote("lib", l.url, `toolRules: [{match: "*", access: Public}]`))
	g.As("").RPC(t, "resources/read", `"uri":"doc://readme"`).Expect(t, "unauthenticated")

	g.Apply(t, atlas+remote("lib", l.url, "")+tenant("mcp: {streaming: false}"))
	must.Equal(t, "session id", g.As("atlas").RPC(t, "initialize", "").Header.Get(protocol.HeaderSession), "")
	must.Equal(t, "type", g.As("atlas").RPC(t, "tools/call", `"name":"lib_work","_meta":{"progressToken":1}`).Header.Get("Content-Type"), "application/json")
}

func TestAURIChangesOnlyOnAClashAndLinksResolve(t *testing.T) {
	third := upstream(t, `{"name":"show","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://widget"}}}`)
	third.Script(func(turn *turn) bool {
		switch turn.Method {
		case "initialize":
			return turn.Result(`{"protocolVersion":"2025-11-25","capabilities":{"resources":{}}}`)
		case "resources/list":
			return turn.Result(`{"resources":[{"uri":"bad://no-name"}]}`)
		case "tools/call":
			return turn.Result(`{"content":[{"type":"resource_link","name":"made","uri":"tmp://unlisted"}]}`)
		case "resources/read":
			return turn.Result(fmt.Sprintf(`{"contents":[{"uri":%s,"text":"third"}]}`, turn.Params.Get("uri")))
		}
		return false
	})
	g := start(t, atlas+remote("a", newLibrary(t, "a", "modern").url, "")+remote("b", newLibrary(t, "b", "legacy").url, "")+remote("c", third.URL, "")+remote("d", third.URL, ""))
	client := g.As("atlas")
	read := func(uri string) gatewaytest.Reply {
		return client.RPC(t, "resources/read", fmt.Sprintf(`"uri":%q`, uri))
	}
	resolves := func(uri, want string) {
		t.Helper()
		contents := read(uri).Expect(t, "ok")
		sameList(t, uri, []string{contents.Text("result", "contents", "0", "uri"), contents.Text("result", "contents", "0", "text")}, uri, want)
	}

	list := client.RPC(t, "resources/list", "")
	for i, want := range [][2]string{{"doc://a", "a has doc://a"}, {"doc://b", "b has doc://b"}, {"doc://readme", "a has doc://readme"}, {"grantway://b/doc://readme", "b has doc://readme"}} {
		must.Equal(t, "listed", list.Text("result", "resources", fmt.Sprint(i), "uri"), want[0])
		resolves(want[0], want[1])
	}
	must.Equal(t, "a bad resource is withheld", g.Observations(t).Catalog["c"].Withheld[0].Name, "resource")
	for _, server := range []string{"a", "b"} {
		resolves(client.Call(t, server+"_link", "{}").Text("result", "content", "0", "uri"), server+" has page://wiki/7")
		resolves(client.RPC(t, "prompts/get", `"name":"`+server+`_greet","arguments":{"who":"x"}`).Text("result", "messages", "0", "content", "uri"), server+" has doc://readme")
	}

	client.RPC(t, "tools/list", "").Expect(t, "ok", `"resourceUri":"ui://widget"`, `"resourceUri":"grantway://d/ui://widget"`)
	resolves("ui://widget", "third")
	resolves("grantway://d/ui://widget", "third")
	read("tmp://unlisted").Expect(t, "unknown_resource", "-32002", `"uri":"tmp://unlisted"`)
	client.Speaking(protocol.Rev20260728).RPC(t, "resources/read", `"uri":"tmp://unlisted"`).Expect(t, "unknown_resource", "-32602")
	resolves(client.Call(t, "c_show", "{}").Text("result", "content", "0", "uri"), "third")
}

func TestProgressAndLogsReachOnlyAClientThatAsked(t *testing.T) {
	eachTransport(t, func(t *testing.T, l *library, _ string) {
		g := start(t, atlas+remote("lib", l.url, ""))
		heard := func(client gatewaytest.Client, meta string) string {
			t.Helper()
			var events []string
			for _, body := range client.RPC(t, "tools/call", `"name":"lib_work","_meta":{`+meta+`}`).Expect(t, "ok", "done").Earlier {
				event := gatewaytest.Reply{Body: body}
				events = append(events, event.Raw("params", "progressToken")+event.Text("params", "data"))
			}
			return strings.Join(events, " ")
		}
		modern, legacy := g.As("atlas").Speaking(protocol.Rev20260728), g.As("atlas").InSession(t, "{}")
		must.Equal(t, "progress", heard(legacy, `"progressToken":9007199254740993`), "9007199254740993")
		must.Equal(t, "all", heard(modern, `"progressToken":"p","`+protocol.MetaLogLevel+`":"debug"`), `"p" detail trouble`)
		must.Equal(t, "modern, with no level", heard(modern, ""), "")
		legacy.RPC(t, "logging/setLevel", `"level":"warning"`).Expect(t, "ok")
		must.Equal(t, "legacy, from warning up", heard(legacy, ""), "trouble")
		must.Equal(t, "without a stream", heard(legacy.With("Accept", "application/json"), `"progressToken":1`), "")
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	eachTransport(t, func(t *testing.T, l *library, _ string) {
		g := start(t, atlas+remote("lib", l.url, "timeout: 1h"))
		waiting := func(n int64) {
			t.Helper()
			must.Eventually(t, fmt.Sprint(n, " calls wait"), func() bool { return l.waiting.Load() == n })
		}
		modern := g.As("atlas").Speaking(protocol.Rev20260728)
		ctx, hangUp := context.WithCancel(t.Context())
		modern.Context = ctx
		go modern.Call(t, "lib_wait", "{}")
		waiting(1)
		hangUp()
		waiting(0)

		legacy, replied := g.As("atlas").InSession(t, "{}"), make(chan gatewaytest.Reply)
		go func() { replied <- legacy.Call(t, "lib_wait", "{}") }()
		waiting(1)
		const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
		g.As("atlas").InSession(t, "{}").Do(t, http.MethodPost, "/mcp", cancel)
		legacy.RPC(t, "ping", "")
		must.Equal(t, "calls left after another session's cancellation", l.waiting.Load(), 1)
		legacy.Do(t, http.MethodPost, "/mcp", cancel)
		(<-replied).Expect(t, "cancelled")
		waiting(0)
	})
}

func TestAClientHearsWhenItsOwnListChanges(t *testing.T) {
	eachTransport(t, func(t *testing.T, l *library, _ string) {
		base := remote("lib", l.url, "") + agent("other", `"*"`, "")
		holder := base + agent("atlas", `"*"`, "")
		g := start(t, holder)
		modern := g.As("atlas").Speaking(protocol.Rev20260728).Stream(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true,"promptsListChanged":true}`)
		must.Equal(t, "acknowledged", modern.Next().Raw("params"), `{"notifications":{"toolsListChanged":true,"promptsListChanged":true},"_meta":{"io.modelcontextprotocol/subscriptionId":1}}`)
		streams := []*gatewaytest.Events{modern, g.As("atlas").InSession(t, "{}").Stream(t, "", "")}
		hears := func(list string) {
			t.Helper()
			for _, stream := range streams {
				must.Equal(t, "event", stream.Next().Text("method"), "notifications/"+list+"/list_changed")
			}
		}

		g.Apply(t, holder+grant("theirs", "other", `"*"`, ""))
		g.Apply(t, holder+grant("prompts", "atlas", "lib:prompts/get", ""))
		hears("prompts")
		g.Apply(t, holder+grant("prompts", "atlas", `lib:prompts/get, "lib:w*"`, ""))
		hears("tools")
		l.tool("wonder", nil)
		hears("tools")
		must.Equal(t, "the new tool is listed", slices.Contains(g.As("atlas").Tools(t), "lib_wonder"), true)
		g.Apply(t, holder+grant("prompts", "atlas", "lib:prompts/get", ""))
		hears("tools")

		g.Apply(t, base)
		modern.Next().Expect(t, "ok", protocol.MetaSubscription)
		must.Equal(t, "after the token is gone", streams[1].Next().Body, "")
	})
}

func TestASubscriptionLastsAsLongAsItsGrant(t *testing.T) {
	eachTransport(t, func(t *testing.T, l *library, _ string) {
		holder := func(version int) string {
			return agent("atlas", `"*"`, "") + remote("lib", l.url, fmt.Sprintf("headers: [{name: X-Version, value: v%d}]", version))
		}
		reads := grant("reads", "atlas", "lib:resources/read", "")
		g := start(t, holder(1)+reads)
		legacy := g.As("atlas").InSession(t, "{}")
		legacy.RPC(t, "resources/subscribe", `"uri":"doc://readme"`).Expect(t, "ok")
		modern := g.As("atlas").Speaking(protocol.Rev20260728).Stream(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["doc://readme"]}`)
		must.Equal(t, "granted", modern.Next().Raw("params", "notifications"), `{"resourceSubscriptions":["doc://readme"]}`)
		stream := legacy.Stream(t, "", "")

		for _, uri := range []string{"doc://lib", "doc://readme"} {
			_ = l.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: uri})
		}
		must.Equal(t, "updates", stream.Next().Text("params", "uri")+" "+modern.Next().Text("params", "uri"), "doc://readme doc://readme")

		// A new backend takes the subscription over at some point, so changes go on until one is heard.
		g.Apply(t, holder(2)+reads)
		heard := make(chan string, 1)
		go func() { heard <- modern.Next().Text("params", "uri") }()
		must.Eventually(t, "a change is heard through the new backend", func() bool {
			_ = l.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "doc://readme"})
			return len(heard) == 1
		})
		must.Equal(t, "update", <-heard, "doc://readme")

		g.Apply(t, holder(2))
		must.Eventually(t, "the server has no subscriber", func() bool {
			for range l.subscribers.Range {
				return false
			}
			return true
		})
		legacy.RPC(t, "resources/subscribe", `"uri":"doc://readme"`).Expect(t, "permission_denied")
	})
}

func TestAnAnswerIsAcceptedAtAnyReplicaFromItsCallerOnly(t *testing.T) {
	for _, transport := range []string{"legacy", "sse"} {
		manifests := atlas + agent("other", `"*"`, "") + remote("lib", newLibrary(t, "lib", transport).url, "")
		one := start(t, manifests)
		two := start(t, manifests, one.SameData)
		client := one.As("atlas").InSession(t, `{"elicitation":{}}`)
		call := client.Stream(t, "tools/call", `"name":"lib_ask"`)
		question := call.Next()
		must.Equal(t, "question", question.Text("method")+" "+question.Text("params", "message"), "elicitation/create Name?")

		answer := `{"jsonrpc":"2.0","id":` + question.Raw("id") + `,"result":{"action":"accept","content":{"name":"atlas"}}}`
		two.As("other").Do(t, http.MethodPost, "/mcp", answer).Expect(t, "invalid_request")
		client.URL = two.URL
		must.Equal(t, "another caller's session", client.With("Authorization", "Bearer "+gatewaytest.Token("other")).RPC(t, "ping", "").Status, http.StatusNotFound)
		must.Equal(t, "status", client.Do(t, http.MethodPost, "/mcp", answer).Status, http.StatusAccepted)
		call.Next().Expect(t, "ok", "hello atlas")
	}
}

func TestRoundsAreSealedAndLimitedOnce(t *testing.T) {
	g := start(t, atlas+agent("other", `"*"`, "")+grant("other", "other", `"*"`, "")+remote("lib", newLibrary(t, "lib", "modern").url, "")+
		limit("once", "limits: [{count: 1, window: 1h}]"))
	round := func(caller, arguments, state string) gatewaytest.Reply {
		if state != "" {
			state = `,"inputResponses":{"name":{"action":"accept","content":{"name":"atlas"}}},"requestState":` + state
		}
		return g.As(caller).Speaking(protocol.Rev20260728).RPC(t, "tools/call",
			`"name":"lib_ask","arguments":`+arguments+`,"_meta":{"`+protocol.MetaCapabilities+`":{"elicitation":{}}}`+state)
	}
	state := round("atlas", `{"a":1,"b":2}`, "").Expect(t, "ok", "input_required", "Name?").Raw("result", "requestState")

	round("other", `{"a":1,"b":2}`, state).Expect(t, "invalid_request_state", "-32602")
	round("atlas", `{"a":1,"b":3}`, state).Expect(t, "invalid_request_state")
	round("atlas", `{"a":1,"b":2}`, `"!"`).Expect(t, "invalid_request_state")
	round("atlas", `{"b":2,"a":1}`, state).Expect(t, "ok", "hello atlas!")
	round("atlas", `{"a":1,"b":2}`, state).Expect(t, "rate_limited")
}

func TestTheOfficialClientIsAskedWithinItsEra(t *testing.T) {
	g := start(t, atlas+remote("modern", newLibrary(t, "a", "modern").url, "")+remote("legacy", newLibrary(t, "b", "legacy").url, ""))
	options := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "atlas"}}, nil
	}}
	for tool, revision := range map[string]string{"modern_ask": protocol.Rev20260728, "legacy_ask": protocol.Rev20251125} {
		result, err := connect(t, g, "atlas", revision, options).CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
		if err != nil || !strings.HasPrefix(result.Content[0].(*mcp.TextContent).Text, "hello atlas") {
			t.Fatalf("%s: got %+v, %v", tool, result, err)
		}
	}
}

func TestAnExchangeThatCannotBeCarriedEndsTheCallAtOnce(t *testing.T) {
	insistent, state := upstream(t, "ask"), &sessions{}
	insistent.Script(func(turn *turn) bool {
		if !turn.IsCall() {
			return state.script(turn)
		}
		turn.Reply(200, "text/event-stream", `data: {"jsonrpc":"2.0","id":"q","method":"sampling/createMessage","params":{}}`+"\n\n")
		return http.NewResponseController(turn.ResponseWriter).Flush() == nil && hang(turn)
	})
	g := start(t, atlas+remote("modern", newLibrary(t, "a", "modern").url, "timeout: 1h")+remote("legacy", insistent.URL, "timeout: 1h"))

	g.As("atlas").InSession(t, `{"elicitation":{}}`).Call(t, "modern_ask", "{}").Expect(t, "client_unsupported", `"isError":true`)
	g.As("atlas").Post(t, "modern_ask", "{}").Expect(t, "client_unsupported")
	g.As("atlas").Speaking(protocol.Rev20260728).RPC(t, "tools/call", `"name":"legacy_ask","_meta":{"`+protocol.MetaCapabilities+`":{"sampling":{}}}`).
		Expect(t, "client_unsupported", "sampling/createMessage")
	must.Eventually(t, "the server is told", func() bool { return len(insistent.Received("notifications/cancelled")) == 1 })
	must.Equal(t, "declared for a modern client", string(insistent.Received("initialize")[1].Params.Get("capabilities")), "{}")
}

func TestStreamsEndAtShutdown(t *testing.T) {
	g := start(t, atlas)
	stream := g.As("atlas").Speaking(protocol.Rev20260728).Stream(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	stream.Next()
	g.Stop()
	stream.Next().Expect(t, "ok", `"resultType":"complete"`, protocol.MetaSubscription)
}

func TestAnUpdateNamesNothingThatTheConditionHides(t *testing.T) {
	up := upstream(t)
	up.Script(func(turn *turn) bool {
		switch turn.Method {
		case "server/discover":
			return turn.Result(`{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{"subscribe":true}}}`)
		case "subscriptions/listen":
			event := func(method, uri string) string {
				return fmt.Sprintf(`data: {"jsonrpc":"2.0","method":"notifications/%s","params":{"uri":%q}}`+"\n\n", method, uri)
			}
			turn.Reply(200, "text/event-stream", event("subscriptions/acknowledged", "")+event("resources/updated", "x://docs/a-secret")+event("resources/updated", "x://docs/open"))
			return http.NewResponseController(turn.ResponseWriter).Flush() == nil && hang(turn)
		}
		return false
	})
	g := start(t, remote("s", up.URL, "")+agent("atlas", `"*"`, "")+grant("g", "atlas", `"*"`, `condition: '!args.uri.contains("secret")'`))
	stream := g.As("atlas").Speaking(protocol.Rev20260728).Stream(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["x://docs"]}`)
	stream.Next()
	must.Equal(t, "first update", stream.Next().Text("params", "uri"), "x://docs/open")
}
