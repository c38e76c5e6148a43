package gateway_test

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

const hello = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`

func hang(turn *turn) bool {
	<-turn.Request.Context().Done()
	return true
}

func TestNothingOfTheCallersIsForwarded(t *testing.T) {
	up := upstream(t, "run")
	server := remote("s", up.URL, `headers: [{name: Authorization, prefix: "Bearer ", secretKeyRef: {name: key, key: value}}, {name: X-Team, value: blue}]`)
	g := start(t, atlas+server+secret("key", "upstream-key\n"))
	client := g.As("atlas")
	for _, name := range []string{"Cookie", "Grantway-Caller", "Grantway-Owner", "X-Request-Id", "Traceparent", "X-Team", "X-Other", "Mcp-Param-X", "X-Forwarded-For"} {
		client = client.With(name, "forged")
	}
	reply := client.RPC(t, "tools/call", `"name":"s_run","_meta":{"caller":"forged"},"extra":"forged"`).Expect(t, "ok")

	call := up.Calls()[0]
	sent, id := call.Request.Header, reply.Header.Get("X-Request-Id")
	if all := fmt.Sprint(sent, call.Body); strings.Contains(all, "forged") || strings.Contains(all, gatewaytest.Token("atlas")) {
		t.Fatal(all)
	}
	sameList(t, "headers", []string{sent.Get("Authorization"), sent.Get("X-Team"), sent.Get("Grantway-Caller"), sent.Get("Grantway-Owner"), sent.Get("X-Request-Id"), sent.Get("Traceparent")[:35]},
		"Bearer upstream-key", "blue", "agent:atlas", "acme", id, "00-"+id)
	must.Equal(t, "discovery has the credential", up.Received("tools/list")[0].Request.Header.Get("Authorization"), "Bearer upstream-key")

	g.Publish(t, gatewaytest.Parse(t, atlas+server+secret("key", "rotated")))
	client.Call(t, "s_run", "{}").Expect(t, "ok")
	must.Equal(t, "after rotation", up.Calls()[1].Request.Header.Get("Authorization"), "Bearer rotated")

	g.Apply(t, atlas+server)
	client.Call(t, "s_run", "{}").Expect(t, "upstream_unavailable")
	must.Equal(t, "calls without the credential", len(up.Calls()), 2)
}

func TestNoSecretOrAddressLeaksFromAFailure(t *testing.T) {
	up := upstream(t, "run")
	server := func(version int) string {
		return atlas + secret("key", "header-secret") + remote("s", fmt.Sprint(up.URL, "/?key=query-secret&v=", version), "headers: [{name: X-Key, secretKeyRef: {name: key, key: value}}]")
	}
	g := start(t, server(0))
	for i, script := range []func(*turn, string) bool{
		func(turn *turn, echo string) bool { return turn.Reply(401, "text/plain", echo) },
		func(turn *turn, echo string) bool { return turn.Reply(200, "application/json", echo) },
		func(turn *turn, echo string) bool {
			return turn.Reply(200, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":%q}}`, turn.ID, echo))
		},
		func(turn *turn, echo string) bool {
			conn, _, _ := http.NewResponseController(turn.ResponseWriter).Hijack()
			_, _ = io.WriteString(conn, echo+"\r\n\r\n")
			return conn.Close() == nil
		},
	} {
		up.Script(func(turn *turn) bool { return script(turn, turn.Request.Header.Get("X-Key")+turn.Request.RequestURI) })
		g.Apply(t, server(i+1))
		reply := g.As("atlas").Post(t, "s_run", "{}").Expect(t, "upstream_unavailable")
		problem := g.Observations(t).Catalog["s"].Problem
		if problem == "" || strings.Contains(reply.Body+problem+g.Output.String(), "-secret") || strings.Contains(reply.Body, "127.0.0.1") {
			t.Fatal(i, reply, problem)
		}
	}
}

func TestAHungUpstreamCostsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	stuck, silent, fine := upstream(t, "run"), upstream(t, "run"), upstream(t, "run")
	stuck.Script(func(turn *turn) bool { return turn.IsCall() && hang(turn) })
	silent.Script(hang)
	g := gatewaytest.Launch(t, gatewaytest.Parse(t, atlas+remote("stuck", stuck.URL, "timeout: 1h")+remote("silent", silent.URL, "")+
		remote("fine", fine.URL, "")+remote("brief", stuck.URL, "timeout: 1h, toolRules: [{match: run, timeout: 300ms}]")))
	client := g.As("atlas")
	must.Eventually(t, "the servers that answer are listed", func() bool { return len(client.Tools(t)) == 5 })

	ctx, hangUp := context.WithCancel(t.Context())
	waiting := client
	waiting.Context = ctx
	go waiting.Post(t, "stuck_run", "{}")
	must.Eventually(t, "the call hangs", func() bool { return len(stuck.Calls()) == 1 })
	client.RPC(t, "initialize", "").Expect(t, "ok")
	client.Call(t, "fine_run", "{}").Expect(t, "ok")
	client.Call(t, "brief_run", "{}").Expect(t, "upstream_timeout", "300ms")

	must.Eventually(t, "the status says so", func() bool { return strings.Contains(g.Observations(t).Catalog["silent"].Problem, "not answered") })

	hangUp()
	<-stuck.Calls()[0].Request.Context().Done()
	must.Eventually(t, "the cancellation is recorded", func() bool { return strings.Contains(fmt.Sprint(g.Audit(t)), "cancelled") })
}

func TestAnUpstreamThatIsDownLosesNoToolAndRecovers(t *testing.T) {
	up := upstream(t, "run")
	down := func(turn *turn) bool { return turn.Reply(503, "text/plain", "") }
	manifests := atlas + tenant("builtinTools: []") + remote("s", up.URL, "")
	up.Script(down)
	g := start(t, manifests)
	sameList(t, "at first", g.As("atlas").Tools(t))
	must.Equal(t, "handshakes on a 503", len(up.Received("initialize")), 0)
	up.Script(nil)
	must.Eventually(t, "it recovers", func() bool { return g.As("atlas").Post(t, "s_run", "").Outcome() == "ok" })

	g.Stop()
	up.Script(down)
	g = start(t, manifests, g.SameData)
	sameList(t, "after a restart", g.As("atlas").Tools(t), "s_run")
	g.As("atlas").Post(t, "s_run", "").Expect(t, "upstream_unavailable", "safe to retry")
	up.Script(nil)
	g.As("atlas").Post(t, "s_run", "").Expect(t, "ok")
}

func TestEveryPageIsReadAndALoopEnds(t *testing.T) {
	up := upstream(t)
	up.Script(func(turn *turn) bool {
		page := map[string][2]string{"": {"a", `""`}, `""`: {"b", `"x"`}, `"x"`: {"c", `""`}}[string(turn.Params.Get("cursor"))]
		return turn.Method == "tools/list" && turn.Result(fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{"type":"object"}}],"nextCursor":%s}`, page[0], page[1]))
	})
	sameList(t, "tools", start(t, atlas+tenant("builtinTools: []")+remote("s", up.URL, "")).As("atlas").Tools(t), "s_a", "s_b", "s_c")
}

func TestUntidyFramingIsTolerated(t *testing.T) {
	const result = `{"content":[{"type":"text","text":"hi"}],"isError":null}`
	events := func(turn *turn, body string) bool { return turn.Reply(200, "Text/Event-Stream; charset=utf-8", body) }
	var pending atomic.Value
	for name, script := range map[string]func(*turn) bool{
		"204 for a notification": func(turn *turn) bool { return turn.ID == nil && turn.Reply(204, "", "") },
		"a fixed revision": func(turn *turn) bool {
			return turn.Method == "initialize" && turn.Result(strings.Replace(hello, "2025-06-18", "2024-11-05", 1))
		},
		"500 for a new method": func(turn *turn) bool { return turn.Method == "server/discover" && turn.Reply(500, "text/plain", "") },
		"untidy events": func(turn *turn) bool {
			return turn.IsCall() && events(turn, "\ufeff: hello\r\n\r\ndata:\r\n\r\ndata: ping\r\rdata: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/x\"}\n\n"+
				"event: message\r\ndata:"+strings.Replace(turn.Response(result), ",", ",\r\ndata: ", 1)+"\r\n\r\n")
		},
		"a stream that stays open": func(turn *turn) bool {
			return turn.IsCall() && events(turn, "data: "+turn.Response(result)+"\n\n") && http.NewResponseController(turn.ResponseWriter).Flush() == nil && hang(turn)
		},
		"a stream that must be resumed": func(turn *turn) bool {
			if turn.IsCall() {
				pending.Store(turn.Response(result))
				return events(turn, "id: 7\nretry: 1\ndata:\n\n")
			}
			return turn.Request.Header.Get("Last-Event-Id") == "7" && events(turn, "data: "+pending.Load().(string)+"\n\n")
		},
		"compression": func(turn *turn) bool {
			if !turn.IsCall() {
				return false
			}
			turn.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(turn)
			_, _ = io.WriteString(zipped, turn.Response(result))
			return zipped.Close() == nil
		},
		"a redirect to a slash": func(turn *turn) bool {
			turn.Header().Set("Location", "/mcp/")
			return turn.Request.URL.Path == "/mcp" && turn.Reply(307, "text/plain", "moved")
		},
		"no keep-alive": func(turn *turn) bool { turn.Header().Set("Connection", "close"); return false },
	} {
		t.Run(name, func(t *testing.T) {
			up := upstream(t, "run")
			up.Script(func(turn *turn) bool { return script(turn) || turn.IsCall() && turn.Result(result) })
			client := start(t, atlas+remote("s", up.URL+"/mcp", "")).As("atlas")
			for range 2 {
				must.Equal(t, "result", client.With("Accept", "application/json").Call(t, "s_run", "{}").Raw("result"), `{"content":[{"type":"text","text":"hi"}]}`)
			}
		})
	}
}

func TestAConnectionThatTheServerClosedIsNotUsed(t *testing.T) {
	up := upstream(t, "run")
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
	for range 5 {
		client.Post(t, "s_run", "").Expect(t, "ok")
		up.CloseClientConnections()
	}
}

func TestABadToolIsWithheldAlone(t *testing.T) {
	bad := map[string]string{
		"no-schema":  `"description":"x"`,
		"not-object": `"inputSchema":{"type":"string"}`,
		"invalid":    `"inputSchema":{"type":"object","required":7}`,
		"file":       `"inputSchema":{"type":"object","$ref":"file:///schema.json"}`,
		"dialect":    `"inputSchema":{"type":"object","$schema":"urn:mine"}`,
		"pattern":    `"inputSchema":{"type":"object","properties":{"a":{"pattern":"("}}}`,
		"mirror":     `"inputSchema":{"type":"object","properties":{"a":{"type":"number","x-mcp-header":"A"}}}`,
		"hint":       `"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":"yes"}`,
		"icon":       `"inputSchema":{"type":"object"},"icons":[{}]`,
		"execution":  `"inputSchema":{"type":"object"},"execution":3`,
		"task":       `"inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}`,
		"output":     `"inputSchema":{"type":"object"},"outputSchema":{"type":"object","properties":5}`,
		"vast":       `"inputSchema":{"type":"object","allOf":[` + strings.Repeat("{},", 10_000) + `{}]}`,
		"twice":      `"inputSchema":{"type":"object","type":"object"}`,
	}
	tools := []string{"good", `{"name":"mail","inputSchema":{"type":"object","properties":{"to":{"pattern":"^(?!\\.)\\S+@"}}}}`}
	for name, rest := range bad {
		tools = append(tools, fmt.Sprintf(`{"name":%q,%s}`, name, rest))
	}
	g := start(t, atlas+tenant("builtinTools: []")+remote("s", upstream(t, tools...).URL, ""))
	sameList(t, "tools", g.As("atlas").Tools(t), "s_good", "s_mail")
	for _, tool := range g.Observations(t).Catalog["s"].Withheld {
		must.Equal(t, tool.Name+" has a reason", tool.Reason != "", true)
		delete(bad, tool.Name)
	}
	must.Equal(t, "tools dropped without a word", len(bad), 0)
	g.As("atlas").Post(t, "s_mail", `{"to":"a@b"}`).Expect(t, "ok")
	g.As("atlas").Post(t, "s_mail", `{"to":".a@b"}`).Expect(t, "invalid_arguments", "to:")
}

func TestNamesAreSafeAndStable(t *testing.T) {
	long := strings.Repeat("long", 20)
	up := upstream(t, "get page", "files.read", "a:b", "a_b", long+"1", long+"2", "読む", "書く", "old")
	first := atlas + tenant("builtinTools: []") + remote("my.docs", up.URL, "toolRules: [{match: old, name: new, description: Better.}]")
	g := start(t, first)
	names := g.As("atlas").Tools(t)
	must.Equal(t, "tools", len(names), 8)
	for _, name := range names {
		must.Equal(t, name+" is safe", len(name) <= 48 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "", true)
	}
	for listed, own := range map[string]string{"my_docs_get_page": "get page", "my_docs_a_b": "a_b", "my_docs_new": "old"} {
		g.As("atlas").Post(t, listed, "").Expect(t, "ok")
		must.Equal(t, listed, up.Calls()[len(up.Calls())-1].Params.Text("name"), own)
	}
	g.As("atlas").RPC(t, "tools/list", "").Expect(t, "ok", "Better.")

	g.Apply(t, first+remote("rival", upstream(t, "get_page").URL, "prefix: my_docs_"))
	sameList(t, "after a clash", g.As("atlas").Tools(t), names...)

	rival := upstream(t, "get_page")
	clash := first + remote("earlier-by-name", rival.URL, "prefix: my_docs_")
	g.Apply(t, clash)
	g.Stop()
	start(t, clash, g.SameData).As("atlas").Post(t, "my_docs_get_page", "").Expect(t, "ok")
	must.Equal(t, "calls to the younger server after a restart", len(rival.Calls()), 0)
}

func TestLongTextIsCutOnACharacter(t *testing.T) {
	up := upstream(t, "run", "whole")
	const result = `{"content":[{"type":"text","text":"ab"},{"type":"text","text":"é😀éé"},{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"text","text":"z"}],"structuredContent":{"s":"abcdefgh"}}`
	up.Script(func(turn *turn) bool { return turn.IsCall() && turn.Result(result) })
	client := start(t, atlas+remote("s", up.URL, "maxResultChars: 4, toolRules: [{match: whole, maxResultChars: 0}]")).As("atlas")
	must.Equal(t, "cut", client.Call(t, "s_run", "{}").Raw("result"), `{"content":[{"type":"text","text":"ab"},`+
		`{"type":"text","text":"é😀\n[The gateway cut this result to 4 characters. Ask for less to see the rest.]"},`+
		`{"type":"image","data":"AAAA","mimeType":"image/png"}],"structuredContent":{"s":"abcdefgh"}}`)
	must.Equal(t, "whole", client.Call(t, "s_whole", "{}").Raw("result"), result)
}

func TestAPrivateCA(t *testing.T) {
	up := httptest.NewTLSServer(upstream(t, "run"))
	t.Cleanup(up.Close)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: up.Certificate().Raw})
	g := start(t, atlas+remote("trusted", up.URL, fmt.Sprintf("caBundle: %q", bundle))+remote("unknown", up.URL, ""))
	for range 2 {
		g.As("atlas").Post(t, "trusted_run", "").Expect(t, "ok")
	}
	must.Equal(t, "the problem names the certificate", strings.Contains(g.Observations(t).Catalog["unknown"].Problem, "certificate"), true)
}

func TestTheEgressGuardHoldsInACluster(t *testing.T) {
	up := upstream(t, "run")
	inCluster := func(egress string, services ...policy.Service) policy.Resources {
		resources := gatewaytest.Parse(t, atlas+tenant("egress: {allow: ["+egress+"]}")+remote("s", up.URL, ""))
		resources.InCluster, resources.Services = true, services
		return resources
	}
	g := gatewaytest.Launch(t, inCluster(""))
	g.ApplyResources(t, inCluster(""))
	must.Equal(t, "the problem says what to do", strings.Contains(g.Observations(t).Catalog["s"].Problem, "egress.allow"), true)
	must.Equal(t, "requests", len(up.Received("server/discover")), 0)

	g.Publish(t, inCluster("127.0.0.0/8"))
	must.Eventually(t, "the server is reached", func() bool { return g.As("atlas").Post(t, "s_run", "").Outcome() == "ok" })
	g.Publish(t, inCluster(""))
	g.As("atlas").Post(t, "s_run", "").Expect(t, "upstream_unavailable") // not even on the open connection
	g.Publish(t, inCluster("", policy.Service{Name: "own", ClusterIPs: []string{"127.0.0.1"}}))
	g.As("atlas").Post(t, "s_run", "").Expect(t, "ok")
}

func TestASmallValueCannotMakeValidationExplode(t *testing.T) {
	branch := func(op string) string {
		return `{"properties":{"op":{"const":"` + op + `"},"of":{"type":"array","items":{"$ref":"#"}}}}`
	}
	up := upstream(t, `{"name":"filter","inputSchema":{"type":"object","oneOf":[`+branch("and")+","+branch("or")+`]}}`,
		`{"name":"loop","inputSchema":{"type":"object","allOf":[{"$ref":"#"}]}}`)
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
	nested := func(depth int) string {
		return strings.Repeat(`{"op":"and","of":[`, depth) + strings.Repeat("]}", depth)
	}
	client.Post(t, "s_filter", nested(10)).Expect(t, "ok")
	client.Post(t, "s_filter", nested(60)).Expect(t, "invalid_arguments", "steps")
	client.Post(t, "s_loop", "{}").Expect(t, "invalid_arguments")
}
