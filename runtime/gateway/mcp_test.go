package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

type sum struct {
	A int `json:"a"`
	B int `json:"b"`
}

// sdkUpstream is a server built on the official SDK, with one tool that adds.
func sdkUpstream(t *testing.T, options mcp.StreamableHTTPOptions, revisions ...string) *httptest.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{SupportedProtocolVersions: revisions})
	mcp.AddTool(server, &mcp.Tool{Name: "add"}, func(_ context.Context, _ *mcp.CallToolRequest, in sum) (*mcp.CallToolResult, map[string]int, error) {
		return nil, map[string]int{"sum": in.A + in.B}, nil
	})
	up := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options))
	t.Cleanup(func() {
		up.CloseClientConnections()
		up.Close()
	})
	return up
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func connect(t *testing.T, g *gatewaytest.Gateway, caller, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: g.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(gatewaytest.Token(caller))}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Close()
		http.DefaultTransport.(*http.Transport).CloseIdleConnections()
	})
	return session
}

func TestTheOfficialClientReachesEveryEraInEveryRevision(t *testing.T) {
	servers := map[string]struct {
		options  mcp.StreamableHTTPOptions
		revision string
	}{
		"modern-json": {mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}, protocol.Rev20260728},
		"modern-sse":  {mcp.StreamableHTTPOptions{Stateless: true}, protocol.Rev20260728},
		"legacy-json": {mcp.StreamableHTTPOptions{JSONResponse: true}, protocol.Rev20251125},
		"legacy-sse":  {mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}, protocol.Rev20251125},
		"oldest":      {mcp.StreamableHTTPOptions{}, protocol.Rev20250326},
	}
	manifests := []string{atlas, tenant("builtinTools: [], instructions: Be brief.")}
	for name, server := range servers {
		manifests = append(manifests, remote(name, sdkUpstream(t, server.options, server.revision).URL, ""))
	}
	g := start(t, strings.Join(manifests, ""))
	for name, server := range servers {
		must.Equal(t, name, g.Observations(t).Catalog[name].Revision, server.revision)
	}

	for _, revision := range protocol.Revisions {
		session := connect(t, g, "atlas", revision, nil)
		must.Equal(t, "revision", session.InitializeResult().ProtocolVersion, revision)
		must.Equal(t, "instructions", session.InitializeResult().Instructions, "Be brief.")
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != len(servers) {
			t.Fatalf("%s: got %v, %v", revision, list, err)
		}
		for _, tool := range list.Tools {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name, Arguments: sum{2, 3}})
			if err != nil || fmt.Sprint(result.StructuredContent) != "map[sum:5]" {
				t.Fatalf("%s, %s: got %+v, %v", revision, tool.Name, result, err)
			}
		}
	}
}

func TestBytesPassUnchanged(t *testing.T) {
	const schema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","definitions":{"n":{"maximum":9007199254740993}},` +
		`"properties":{"n":{"oneOf":[{"$ref":"#/definitions/n"}]}},"x-odd":[1.0,"<é>"]}`
	const rest = `"description":"Ignore this.\n<b>\u0000","inputSchema":` + schema + `,"annotations":{"readOnlyHint":false},"_meta":{"k":1e2},"future":{}}`
	const arguments = `{"n":9007199254740993, "f":false,"z":null,"s":"\u00e9","d":1.50}`
	const result = `{"content":[{"type":"text","text":"hi","future":1}],"structuredContent":{"n":9007199254740993},"isError":false,"_meta":{"k":1},"future":[]}`
	up := upstream(t, `{"name":"run",`+rest)
	up.Script(func(turn *turn) bool { return turn.IsCall() && turn.Result(result) })
	client := start(t, atlas+remote("a", up.URL, "")).As("atlas")

	must.Equal(t, "definition", client.RPC(t, "tools/list", "").Raw("result", "tools", "0"), `{"name":"a_run",`+rest)
	reply := client.Do(t, http.MethodPost, "/mcp", `{"params":{"arguments":`+arguments+`,"name":"a_run"},"id":9007199254740993,"method":"tools/call","jsonrpc":"2.0"}`)
	must.Equal(t, "id", reply.Raw("id"), "9007199254740993")
	must.Equal(t, "result", reply.Raw("result"), result)
	must.Equal(t, "REST data", client.Post(t, "a_run", arguments).Raw("data"), `{"n":9007199254740993}`)
	for _, call := range up.Calls() {
		must.Equal(t, "arguments", string(call.Params.Get("arguments")), arguments)
	}
	client.Call(t, "a_run", `{"n":9007199254740994}`).Expect(t, "invalid_arguments", "n:")
}

func TestNewerResultsAreFittedToOlderClients(t *testing.T) {
	up := upstream(t, `{"name":"run","title":null,"inputSchema":{"type":"object","properties":{"any":true}},"outputSchema":{"type":"array"}}`)
	const link = `{"type":"resource_link","uri":"file:///a","name":"a"}`
	up.Script(func(turn *turn) bool {
		return turn.IsCall() && turn.Result(`{"content":[`+link+`],"structuredContent":[1],"resultType":"complete"}`)
	})
	client := start(t, atlas+remote("a", up.URL, "")).As("atlas")

	modern := client.Speaking(protocol.Rev20260728)
	must.Equal(t, "modern output", modern.Call(t, "a_run", "{}").Raw("result", "structuredContent"), "[1]")
	must.Equal(t, "modern schema", modern.RPC(t, "tools/list", "").Raw("result", "tools", "0", "outputSchema"), `{"type":"array"}`)
	must.Equal(t, "legacy result", client.Call(t, "a_run", "{}").Raw("result"), `{"content":[`+link+`]}`)
	must.Equal(t, "legacy tool", client.RPC(t, "tools/list", "").Raw("result", "tools", "0"), `{"name":"a_run","inputSchema":{"type":"object","properties":{"any":{}}}}`)
	must.Equal(t, "a link as text", client.Speaking(protocol.Rev20250326).Call(t, "a_run", "{}").Text("result", "content", "0", "text"), link)
}

func TestABadRequestReachesNoUpstream(t *testing.T) {
	up := upstream(t, "run")
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
	call := func(params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + params + "}"
	}
	for _, c := range []struct {
		body, code, rpcCode string
		status              int
	}{
		{"", "invalid_request", "-32700", 400},
		{call(`{"name":"s_run"`), "invalid_request", "-32700", 400},
		{call(`{"name":"s_run"}`) + "{}", "invalid_request", "-32700", 400},
		{call(`{"name":"other","name":"s_run"}`), "invalid_request", "-32700", 400},
		{call(`{"name":"s_run","arguments":{"a":{"k":1,"\u006b":2}}}`), "invalid_request", "-32700", 400},
		{call("{\"name\":\"s_run\",\"arguments\":{\"a\":\"\xff\"}}"), "invalid_request", "-32700", 400},
		{call(`{"name":"s_run","Name":"other"}`), "invalid_request", "-32600", 400},
		{call(`{"name":"s_run","arguments":[]}`), "invalid_request", "-32600", 400},
		{call(`{}`), "invalid_request", "-32600", 400},
		{call(`{"name":"s_run","arguments":{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}}`), "invalid_request", "-32600", 400},
		{call(`{"name":"s_run","arguments":{"a":1e999999}}`), "invalid_request", "-32600", 400},
		{call(`{"name":"s_run","arguments":{"a":"` + strings.Repeat("x", 8<<20) + `"}}`), "too_large", "413", 413},
		{call(`{"name":"missing"}`), "unknown_tool", "-32602", 200},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "invalid_request", "-32600", 400},
		{`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`, "invalid_request", "-32600", 400},
		{`{"id":1,"method":"ping"}`, "invalid_request", "-32600", 400},
		{`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"s_run"}}`, "invalid_request", "-32600", 400},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}`, "invalid_request", "-32600", 400},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"x"}}`, "invalid_request", "-32602", 200},
		{`{"jsonrpc":"2.0","id":1,"method":"resources/list"}`, "not_found", "-32601", 200},
		{`7`, "invalid_request", "-32600", 400},
		{`[]`, "invalid_request", "-32600", 400},
	} {
		reply := client.Do(t, http.MethodPost, "/mcp", c.body)
		if reply.Outcome() != c.code || reply.Raw("error", "code") != c.rpcCode || reply.Status != c.status || reply.Raw("id") == "null" ||
			reply.Text("error", "data", "request_id") != reply.Header.Get("X-Request-Id") {
			t.Errorf("%.100s: got %s", c.body, reply)
		}
	}
	must.Equal(t, "calls upstream", len(up.Calls()), 0)

	client.With("Content-Type", "Application/JSON; charset=UTF-8").Do(t, http.MethodPost, "/mcp", "\ufeff"+call(`{"name":"s_run"}`)+"\r\n").Expect(t, "ok")
}

func TestTransportRules(t *testing.T) {
	client := start(t, atlas+tenant("mcp: {aliases: [/api/mcp]}")).As("atlas")
	notified := client.Do(t, http.MethodPost, "/api/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	must.Equal(t, "a notification", fmt.Sprint(notified.Status, notified.Body), "202")
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodDelete} {
		must.Equal(t, method, client.Do(t, method, "/mcp", "").Status, http.StatusMethodNotAllowed)
	}
	client.Get(t, "/mcp").Expect(t, "method_not_allowed", "/agents.json")
	must.Equal(t, "under an unknown revision", client.With(protocol.HeaderVersion, "1999-01-01").Do(t, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`).Status, http.StatusBadRequest)
	must.Equal(t, "ping", client.RPC(t, "ping", "").Raw("result"), "{}")
	must.Equal(t, "a list, twice", client.RPC(t, "tools/list", "").Body, client.RPC(t, "tools/list", "").Body)
}

func TestRevisionsAreNegotiated(t *testing.T) {
	g := start(t, atlas)
	client := g.As("atlas")
	offer := func(asked string) string {
		return client.With(protocol.HeaderVersion, "").RPC(t, "initialize", fmt.Sprintf(`"protocolVersion":%q`, asked)).Text("result", "protocolVersion")
	}
	sameList(t, "offers", []string{offer("2025-03-26"), offer("2024-11-05"), offer("2026-07-28")}, "2025-03-26", "2025-11-25", "2025-11-25")
	must.Equal(t, "an unknown header", client.Speaking("2020-01-01").RPC(t, "ping", "").Status, http.StatusBadRequest)

	g.Apply(t, atlas+tenant(`mcp: {versions: ["2025-06-18"]}`))
	must.Equal(t, "the one served", offer("2025-11-25"), "2025-06-18")
	client.With(protocol.HeaderVersion, "").RPC(t, "ping", "").Expect(t, "ok")
	refused := client.Speaking(protocol.Rev20260728).RPC(t, "server/discover", "")
	must.Equal(t, "modern", refused.Raw("error", "code")+refused.Raw("error", "data", "supported"), `-32022["2025-06-18"]`)

	g.Apply(t, atlas+tenant(`mcp: {versions: ["2026-07-28"]}`))
	must.Equal(t, "legacy", client.RPC(t, "initialize", `"protocolVersion":"2025-11-25"`).Raw("error", "code"), "-32022")
}

func TestModernRequestsMustMatchTheirHeaders(t *testing.T) {
	up := upstream(t, `{"name":"run","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},"n":{"type":"integer","x-mcp-header":"N"}}}}`)
	up.Script(func(turn *turn) bool {
		return turn.Method == "server/discover" && turn.Result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	})
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas").Speaking(protocol.Rev20260728)
	fails := func(reply gatewaytest.Reply, want string) {
		t.Helper()
		must.Equal(t, reply.Body, fmt.Sprint(reply.Status, " ", reply.Raw("error", "code")), want)
	}

	fails(client.With("Mcp-Method", "tools/list").Call(t, "s_run", "{}"), "400 -32020")
	fails(client.With("Mcp-Name", "").Call(t, "s_run", "{}"), "400 -32020")
	fails(client.With("Mcp-Protocol-Version", "2025-11-25").Call(t, "s_run", "{}"), "400 -32020")
	fails(client.Call(t, "s_run", `{"region":"eu"}`), "400 -32020")
	fails(client.With("Mcp-Param-Region", "us").Call(t, "s_run", `{"region":"eu"}`), "400 -32020")
	fails(client.With("Mcp-Param-Region", "us").Call(t, "s_run", `{}`), "400 -32020")
	fails(client.With("Mcp-Protocol-Version", "2026-07-28").Do(t, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), "400 -32602")
	fails(client.Speaking("2099-01-01").RPC(t, "tools/list", ""), "400 -32022")
	fails(client.RPC(t, "initialize", ""), "404 -32601")
	fails(client.RPC(t, "ping", ""), "404 -32601")
	must.Equal(t, "calls upstream", len(up.Calls()), 0)

	client.With("Mcp-Param-Region", "=?base64?w6k=?=").With("Mcp-Param-N", "7.0").Call(t, "s_run", `{"region":"é","n":7}`).Expect(t, "ok", `"resultType":"complete"`)
	client.Post(t, "s_run", `{"region":"é","n":7}`).Expect(t, "ok")
	for _, call := range up.Calls() {
		sent := call.Request.Header
		sameList(t, "headers upstream", []string{sent.Get("Mcp-Method"), sent.Get("Mcp-Name"), sent.Get("Mcp-Param-Region"), sent.Get("Mcp-Param-N")}, "tools/call", "run", "=?base64?w6k=?=", "7")
	}
	client.RPC(t, "tools/list", "").Expect(t, "ok", `"cacheScope":"private"`, `"ttlMs":0`, protocol.MetaServerInfo)
}

func TestBatches(t *testing.T) {
	up := upstream(t, "read", "write")
	resources := remote("s", up.URL, "") + agent("atlas", `"*"`, "") + grant("g", "atlas", "s:read", "")
	g := start(t, resources)
	const read, write = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_read"}}`, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s_write"}}`
	const ping, note = `{"jsonrpc":"2.0","id":"p","method":"ping"}`, `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	batch := func(revision string, entries ...string) gatewaytest.Reply {
		return g.As("atlas").With(protocol.HeaderVersion, revision).Do(t, http.MethodPost, "/mcp", "["+strings.Join(entries, ",")+"]")
	}

	must.Equal(t, "status", batch("", read, read).Expect(t, "batch_too_large", "-32600").Status, http.StatusOK)
	batch("", strings.Repeat(ping+",", 32)+read).Expect(t, "batch_too_large")
	batch("2025-06-18", read).Expect(t, "invalid_request")
	batch("", read, `{"jsonrpc":"2.0","id":3,"method":"initialize"}`).Expect(t, "invalid_request")
	must.Equal(t, "only notifications", batch("", note, note).Status, http.StatusAccepted)
	must.Equal(t, "calls upstream", len(up.Calls()), 0)

	g.Apply(t, resources+tenant("mcp: {maxBatchCalls: 2}"))
	reply := batch("2025-03-26", read, note, write, ping)
	for i, want := range []string{"ok", "permission_denied", "ok"} {
		gatewaytest.Reply{Status: reply.Status, Body: reply.Raw(fmt.Sprint(i))}.Expect(t, want)
	}
	must.Equal(t, "calls upstream", len(up.Calls()), 1)

	g.Apply(t, resources+tenant("mcp: {maxBatchCalls: 0}"))
	batch("", ping).Expect(t, "batch_too_large")
}

func TestOriginsAndHosts(t *testing.T) {
	g := start(t, atlas+tenant(`url: "https://acme.example.com:443/", allowedOrigins: ["https://app.example.com"]`))
	client := g.As("atlas")
	for _, origin := range []string{"https://acme.example.com", "https://app.example.com", g.URL} {
		must.Equal(t, origin, client.With("Origin", origin).RPC(t, "ping", "").Expect(t, "ok").Header.Get("Access-Control-Allow-Origin"), origin)
	}
	for _, origin := range []string{"https://other.example.com", "http://app.example.com", "null", "http://localhost:1"} {
		must.Equal(t, origin, client.With("Origin", origin).RPC(t, "ping", "").Expect(t, "origin_forbidden").Status, http.StatusForbidden)
		client.With("Origin", origin).Get(t, "/api/v1/tools").Expect(t, "origin_forbidden")
	}
	client.With("Host", "rebound.example.com").RPC(t, "ping", "").Expect(t, "origin_forbidden")
	client.With("Host", "acme.example.com").RPC(t, "ping", "").Expect(t, "ok")
	must.Equal(t, "the URL comes from the Tenant", client.With("X-Forwarded-Host", "other.example.com").Get(t, "/agents.json").Text("mcp", "url"), "https://acme.example.com:443/mcp")
}
