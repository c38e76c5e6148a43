package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

// starter starts a gateway on a new store of one engine.
type starter func(t *testing.T, manifests string) *gatewaytest.Gateway

func TestTheLedger(t *testing.T) {
	db := postgres.Start(t)
	for engine, fresh := range map[string]starter{
		"SQLite": func(t *testing.T, manifests string) *gatewaytest.Gateway { return start(t, manifests) },
		"PostgreSQL": func(t *testing.T, manifests string) *gatewaytest.Gateway {
			return start(t, manifests, gatewaytest.OnDatabase(db.NewDatabase()))
		},
	} {
		for name, test := range map[string]func(*testing.T, starter){
			"every cap must have room":                everyCapMustHaveRoom,
			"a retry gets what the first call got":    aRetryGetsWhatTheFirstGot,
			"a key is checked and is its caller's":    aKeyIsCheckedAndIsItsCallers,
			"a keyed call outlasts its client":        aKeyedCallOutlastsItsClient,
			"concurrent calls on three replicas":      concurrentCallsOnThreeReplicas,
			"an approval is for one identical call":   anApprovalIsForOneIdenticalCall,
			"what may have run is held":               whatMayHaveRunIsHeld,
			"a round that did not run is tried again": aRoundThatDidNotRunIsTriedAgain,
			"rounds are charged and approved once":    roundsAreChargedAndApprovedOnce,
		} {
			t.Run(engine+"/"+name, func(t *testing.T) { test(t, fresh) })
		}
	}
}

// balances sums up what `grantway usage` would show.
func balances(t *testing.T, g *gatewaytest.Gateway) string {
	reply := g.Admin(t, http.MethodGet, "/admin/balances")
	var rows []string
	for i := range reply.Names() {
		at := fmt.Sprint(i)
		rows = append(rows, strings.TrimSuffix(reply.Text(at, "caller")+reply.Text(at, "grant")+"="+reply.Raw(at, "spent")+"/"+reply.Raw(at, "limit"), "/"))
	}
	return strings.Join(rows, " ")
}

func failsByName(turn *turn) bool {
	switch turn.Params.Text("name") {
	case "fails":
		return turn.Result(`{"content":[{"type":"text","text":"declined"}],"isError":true}`)
	case "errs":
		return ownError(turn, 200, -32001)
	case "hangs":
		return hang(turn)
	}
	return false
}

func everyCapMustHaveRoom(t *testing.T, fresh starter) {
	up := upstream(t, `{"name":"run","inputSchema":{"type":"object","additionalProperties":false}}`, "free", "fails")
	up.Script(failsByName)
	resources := func(atlasLimit int) string {
		return remote("s", up.URL, "cost: 2, toolRules: [{match: free, cost: 0}]") + limit("l", "permissions: [s:run], limits: [{count: 4, window: 1h}]") +
			agent("atlas", `"*"`, fmt.Sprintf("groups: [all], credits: {limit: %d}", atlasLimit)) + agent("other", `"*"`, "groups: [all]") +
			manifest("ToolGrant", "each", `subjects: [{kind: Group, name: all}], permissions: ["*"], credits: {limit: 2, per: Caller, resets: Daily}`) +
			manifest("ToolGrant", "pool", `subjects: [{kind: Group, name: all}], permissions: ["*"], credits: {limit: 6, resets: Monthly}`)
	}
	g := fresh(t, resources(5))
	atlas, other := g.As("atlas").With("Grantway-Grant", "pool"), g.As("other").With("Grantway-Grant", "pool")

	atlas.Post(t, "s_fails", "").Expect(t, "tool_failed")
	atlas.Post(t, "s_run", `{"bad":1}`).Expect(t, "invalid_arguments")
	atlas.Call(t, "s_run", "{}").Expect(t, "ok")
	atlas.Post(t, "s_run", "").Expect(t, "ok")
	for range 3 {
		must.Equal(t, "status", atlas.Post(t, "s_run", "").Expect(t, "insufficient_credits", "1 of 5 left").Status, http.StatusPaymentRequired)
	}
	atlas.Post(t, "s_free", "").Expect(t, "ok")
	other.Post(t, "s_run", "").Expect(t, "ok")
	other.Call(t, "s_run", "{}").Expect(t, "insufficient_credits", "pool")

	g.Apply(t, resources(100))
	for _, caller := range []string{"atlas", "other"} {
		g.As(caller).Post(t, "s_run", "").Expect(t, "ok")
		g.As(caller).Post(t, "s_run", "").Expect(t, "insufficient_credits", "each") // and it does not move on to another grant
	}
	const want = "agent:atlas=6/100 agent:other=4 each=4 agent:atlaseach=2/2 agent:othereach=2/2 pool=6/6"
	must.Eventually(t, want, func() bool { return balances(t, g) == want })
	summary := g.As("atlas").Post(t, "usage_summary", "")
	must.Equal(t, "summary", summary.Raw("data", "credits")+summary.Raw("data", "caps", "0"), `6{"caller":"agent:atlas","spent":6,"limit":100,"resets":"Never","left":94}`)
	charged := int64(0)
	for _, record := range g.Audit(t) {
		charged += record.Credits
	}
	must.Equal(t, "credits in the audit log", charged, 10)
}

func aRetryGetsWhatTheFirstGot(t *testing.T, fresh starter) {
	up := upstream(t, "run", "fails", "errs", "hangs")
	up.Script(failsByName)
	resources := func(credits int) string {
		return remote("s", up.URL, "cost: 1, idempotency: Optional, toolRules: [{match: hangs, timeout: 200ms}]") + limit("l", "permissions: [s:run], limits: [{count: 1, window: 1h}]") +
			agent("atlas", `"*"`, fmt.Sprintf("credits: {limit: %d}", credits)) + grant("a", "atlas", `"*"`, "") + grant("b", "atlas", `"*"`, "")
	}
	g := fresh(t, resources(0))
	client := g.As("atlas")
	const first = `{"request_id":"key-0001","n":9007199254740993,"o":{"a":1,"b":2}}`
	client.Call(t, "s_run", first).Expect(t, "insufficient_credits")
	g.Apply(t, resources(2))
	result := client.Call(t, "s_run", first).Expect(t, "ok").Raw("result")

	g.Stop()
	g = start(t, resources(2), g.SameData)
	client = g.As("atlas")
	client.Post(t, "s_run", "").Expect(t, "rate_limited")
	must.Equal(t, "replay", client.Call(t, "s_run", first).Raw("result"), result)
	keyed := client.With("Idempotency-Key", "key-0001")
	keyed.Post(t, "s_run", `{"o":{"b":2,"a":1},"n":9007199254740993,"grant_id":"b"}`).Expect(t, "ok", "9007199254740993")
	keyed.Post(t, "s_run", `{"o":{"b":2,"a":1},"n":9007199254740992}`).Expect(t, "request_conflict")
	keyed.Post(t, "s_fails", `{"o":{"b":2,"a":1},"n":9007199254740993}`).Expect(t, "request_conflict")

	for range 2 {
		client.Call(t, "s_fails", `{"request_id":"key-0002"}`).Expect(t, "tool_failed", "declined")
		must.Equal(t, "error", client.Call(t, "s_errs", `{"request_id":"key-0003"}`).Raw("error"), `{"code":-32001,"message":"declined"}`)
	}
	client.Call(t, "s_hangs", `{"request_id":"key-0004"}`).Expect(t, "upstream_timeout")
	client.Call(t, "s_hangs", `{"request_id":"key-0004"}`).Expect(t, "outcome_unknown")
	must.Equal(t, "calls", len(up.Calls()), 4)
	must.Equal(t, "balances", balances(t, g), "agent:atlas=2/2 a=2")

	held := g.Admin(t, http.MethodGet, "/admin/held")
	must.Equal(t, "held", fmt.Sprint(len(held.Names()), held.Text("0", "tool")), "1s_hangs")
	refund := "/admin/held/" + held.Text("0", "id") + "/refund"
	must.Equal(t, "a refund, twice", fmt.Sprint(g.Admin(t, http.MethodPost, refund).Status, g.Admin(t, http.MethodPost, refund).Status), "200 404")
	must.Equal(t, "balances", balances(t, g), "agent:atlas=1/2 a=1")
	must.Equal(t, "credits in the summary", client.Post(t, "usage_summary", "").Raw("data", "credits"), "1")
	client.Call(t, "s_hangs", `{"request_id":"key-0004"}`).Expect(t, "outcome_unknown")

	up.Script(func(turn *turn) bool { return turn.IsCall() && turn.Reply(429, "text/plain", "") })
	client.Call(t, "s_fails", `{"request_id":"key-0005"}`).Expect(t, "upstream_unavailable", "safe to retry")
	up.Script(nil)
	client.Call(t, "s_fails", `{"request_id":"key-0005"}`).Expect(t, "ok")

	g.Apply(t, remote("s", up.URL, "")+agent("atlas", `"*"`, ""))
	client.Call(t, "s_run", first).Expect(t, "permission_denied")
}

func aKeyIsCheckedAndIsItsCallers(t *testing.T, fresh starter) {
	const own = `"inputSchema":{"type":"object","properties":{"request_id":{"type":"string"}}}}`
	up := upstream(t, "pay", "plain", `{"name":"own",`+own, `{"name":"lookup",`+own)
	server := tenant("toolSearch: {above: 100}") + remote("s", up.URL, "access: Public, toolRules: [{match: pay, idempotency: Required}, {match: own, idempotency: Optional}]")
	g := fresh(t, server+atlas+agent("other", "", ""))
	client := g.As("atlas")
	for _, arguments := range []string{`{}`, `{"request_id":"short"}`, `{"request_id":12345678}`, `{"request_id":"has a space"}`} {
		client.Call(t, "s_pay", arguments).Expect(t, "invalid_arguments", "request_id")
	}
	const key = `{"request_id":"key-0001"}`
	client.With("Idempotency-Key", "key-0002").Call(t, "s_pay", key).Expect(t, "invalid_arguments")
	g.As("").Call(t, "s_pay", key).Expect(t, "invalid_arguments")
	client.Post(t, "nul%00%ff", "").Expect(t, "unknown_tool")
	client.RPC(t, "tools/list", "").Expect(t, "ok", `"required":["request_id"]`, `"name":"s_plain","inputSchema":{"type":"object"}}`)

	runs := func(want int, calls ...gatewaytest.Reply) {
		t.Helper()
		for _, reply := range calls {
			reply.Expect(t, "ok")
		}
		must.Equal(t, "calls", len(up.Calls()), want)
	}
	runs(1, client.Call(t, "s_pay", key), client.Call(t, "call_tool", `{"name":"s_pay","request_id":"key-0001"}`))
	runs(2, g.As("other").Call(t, "s_pay", key))
	g.Apply(t, server+atlas)
	g.Apply(t, server+atlas+agent("other", "", ""))
	runs(2, g.As("other").Call(t, "s_pay", key)) // as after a file that was broken for a moment
	g.Apply(t, server+atlas)
	g.Apply(t, server+atlas+recreated("other"))
	runs(3, g.As("successor").Call(t, "s_pay", key))
	headed := client.With("Idempotency-Key", `"key-0003"`)
	runs(4, headed.Post(t, "s_plain", ""), headed.Call(t, "s_plain", "{}"))
	runs(5, client.Call(t, "s_own", `{"request_id":"key-0004"}`).Expect(t, "ok", "key-0004"), client.Call(t, "s_own", `{"request_id":"key-0004"}`))
	runs(7, client.Call(t, "s_lookup", `{"request_id":"7"}`), client.Call(t, "s_lookup", `{"request_id":"7"}`))

	mine, theirs := up.Calls()[0], up.Calls()[1]
	sent := mine.Request.Header.Get("Idempotency-Key")
	if sent == "" || sent == theirs.Request.Header.Get("Idempotency-Key") || strings.Contains(mine.Body, "key-0001") || !strings.Contains(mine.Body, sent) {
		t.Fatalf("the upstream got %q and %s", sent, mine.Body)
	}
	must.Equal(t, "a NUL in a name costs no record", strings.Contains(g.Output.String(), "standard output"), false)
}

func aKeyedCallOutlastsItsClient(t *testing.T, fresh starter) {
	up, finish := upstream(t, "run"), make(chan struct{})
	up.Script(func(turn *turn) bool {
		if turn.IsCall() {
			<-finish
		}
		return false
	})
	g := fresh(t, atlas+remote("s", up.URL, "timeout: 1h"))
	client := g.As("atlas").With("Idempotency-Key", "key-0001")
	ctx, hangUp := context.WithCancel(t.Context())
	leaving := client
	leaving.Context = ctx
	go leaving.Post(t, "s_run", `{"a":1}`)
	must.Eventually(t, "the call runs", func() bool { return len(up.Calls()) == 1 })
	hangUp()

	g.Apply(t, atlas+remote("s", up.URL, "timeout: 50ms"))
	client.Post(t, "s_run", `{"a":1}`).Expect(t, "request_in_progress")
	g.Apply(t, atlas+remote("s", up.URL, "timeout: 1h"))
	retried := make(chan gatewaytest.Reply)
	go func() { retried <- client.Post(t, "s_run", `{"a":1}`) }()
	close(finish)
	(<-retried).Expect(t, "ok", `{"a":1}`)
	must.Equal(t, "calls", len(up.Calls()), 1)
}

func concurrentCallsOnThreeReplicas(t *testing.T, fresh starter) {
	up := upstream(t, "keyed", "charged", "limited")
	manifests := remote("s", up.URL, "access: Token, toolRules: [{match: charged, cost: 1}]") + agent("atlas", `"*"`, "credits: {limit: 50}") +
		limit("l", "permissions: [s:limited], limits: [{count: 100, window: 1h}]")
	first := fresh(t, "")
	replicas := []*gatewaytest.Gateway{first, start(t, "", first.SameData), start(t, "", first.SameData)}
	for _, replica := range replicas {
		replica.Apply(t, manifests)
	}
	for _, c := range []struct {
		tool, arguments, outcomes string
		runs                      int
	}{
		{"s_keyed", `{"request_id":"key-0001"}`, "map[ok:200]", 1},
		{"s_charged", "", "map[insufficient_credits:150 ok:50]", 50},
		{"s_limited", "", "map[ok:100 rate_limited:100]", 100},
	} {
		var next atomic.Int64
		before := len(up.Calls())
		outcomes := concurrently(200, func() string { return replicas[next.Add(1)%3].As("atlas").Post(t, c.tool, c.arguments).Outcome() })
		must.Equal(t, c.tool, fmt.Sprint(outcomes, len(up.Calls())-before), fmt.Sprint(c.outcomes, " ", c.runs))
	}
}

func decide(t *testing.T, g *gatewaytest.Gateway, id, verb string) int {
	return g.Admin(t, http.MethodPost, "/admin/approvals/"+id+"/"+verb).Status
}

func anApprovalIsForOneIdenticalCall(t *testing.T, fresh starter) {
	up := upstream(t, "pay", "read")
	resources := func(version int, ttl string) string {
		return remote("s", fmt.Sprint(up.URL, "/", version), "cost: 1") + agent("atlas", `"*"`, "") + grant("a-plain", "atlas", `"*"`, "") +
			grant("guarded", "atlas", `"*"`, "condition: args.amount > 100, approval: {permissions: [s:pay], ttl: "+ttl+"}") +
			limit("l", "permissions: [s:pay], limits: [{count: 3, window: 1h}]")
	}
	g := fresh(t, resources(1, "1h"))
	client := g.As("atlas")
	ask := func(arguments string) string {
		t.Helper()
		return client.Post(t, "s_pay", arguments).Expect(t, "approval_pending").Text("error", "approval_id")
	}
	client.Post(t, "s_pay", `{"amount":5}`).Expect(t, "ok")
	client.Post(t, "s_read", `{"amount":500}`).Expect(t, "ok")

	id := ask(`{"amount":9007199254740993,"to":"<a>"}`)
	const same = `{"to":"<a>","amount":9007199254740993,"grant_id":"a-plain"}`
	must.Equal(t, "over MCP", client.Call(t, "s_pay", same).Text("result", "_meta", "grantway.dev/error", "approval_id"), id)
	must.Equal(t, "shown", g.Admin(t, http.MethodGet, "/admin/approvals").Raw("0", "arguments"), `{"amount":9007199254740993,"to":"<a>"}`)
	must.Equal(t, "approving", decide(t, g, id, "approve"), http.StatusOK)
	other := ask(`{"amount":9007199254740992,"to":"<a>"}`)
	ask(`{"amount":5,"Amount":500}`)
	ask(`{"amount":"500"}`)
	must.Equal(t, "outcomes", fmt.Sprint(concurrently(10, func() string { return client.Post(t, "s_pay", same).Outcome() })), "map[approval_pending:9 ok:1]")
	must.Equal(t, "approving what is used", decide(t, g, id, "approve"), http.StatusNotFound)
	must.Equal(t, "balances", balances(t, g), "agent:atlas=3 a-plain=3")

	decide(t, g, other, "deny")
	must.Equal(t, "status", client.Post(t, "s_pay", `{"amount":9007199254740992,"to":"<a>"}`).Expect(t, "approval_denied", other).Status, http.StatusForbidden)

	decide(t, g, ask(`{"amount":101}`), "approve")
	up.SetTools(described("pay", "Now it does something else."), "read")
	g.Apply(t, resources(2, "1h"))
	ask(`{"amount":101}`)

	g.Apply(t, resources(2, "1ms"))
	brief := ask(`{"amount":102}`)
	must.Eventually(t, "it expires", func() bool { return decide(t, g, brief, "approve") == http.StatusNotFound })
	must.Equal(t, "the same id after it has expired", ask(`{"amount":102}`) == brief, false)

	g.Apply(t, resources(2, "1h"))
	var amount atomic.Int64
	pending := concurrently(30, func() string {
		return client.Post(t, "s_pay", fmt.Sprintf(`{"amount":%d}`, 1000+amount.Add(1))).Outcome()
	})
	must.Equal(t, "pending approvals are capped", pending["rate_limited"] >= 10 && pending["approval_pending"] >= 10, true)
	must.Equal(t, "calls", len(up.Calls()), 3)
}

func roundsAreChargedAndApprovedOnce(t *testing.T, fresh starter) {
	g := fresh(t, remote("lib", newLibrary(t, "lib", "modern").url, "cost: 5")+agent("atlas", `"*"`, "credits: {limit: 5}")+grant("g", "atlas", `"*"`, "approval: {}"))
	round := func(state string) gatewaytest.Reply {
		if state != "" {
			state = `,"inputResponses":{"name":{"action":"accept","content":{"name":"atlas"}}},"requestState":` + state
		}
		return g.As("atlas").Speaking(protocol.Rev20260728).RPC(t, "tools/call",
			`"name":"lib_ask","arguments":{"request_id":"key-0001"},"_meta":{"`+protocol.MetaCapabilities+`":{"elicitation":{}}}`+state)
	}
	decide(t, g, round("").Text("result", "_meta", "grantway.dev/error", "approval_id"), "approve")
	state := round("").Expect(t, "ok", "input_required").Raw("result", "requestState")
	must.Equal(t, "a retry of the first round", round("").Raw("result", "requestState"), state)
	for _, again := range []string{state, state, ""} {
		round(again).Expect(t, "ok", "hello atlas!")
	}
	must.Equal(t, "balances", balances(t, g), "agent:atlas=5/5 g=5")
}
func aRoundThatDidNotRunIsTriedAgain(t *testing.T, fresh starter) {
	up := upstream(t, "ask")
	var busy atomic.Bool
	up.Script(func(turn *turn) bool {
		switch {
		case turn.Method == "server/discover":
			return turn.Result(`{"supportedVersions":["2026-07-28"]}`)
		case !turn.IsCall():
			return false
		case turn.Params.Get("requestState") == nil:
			return turn.Result(`{"resultType":"input_required","requestState":"s"}`)
		}
		return busy.Load() && turn.Reply(429, "text/plain", "")
	})
	g := fresh(t, atlas+remote("s", up.URL, "cost: 5"))
	client := g.As("atlas").Speaking(protocol.Rev20260728).With("Idempotency-Key", "key-0001")
	second := `"name":"s_ask","requestState":` + client.Call(t, "s_ask", "{}").Raw("result", "requestState")
	busy.Store(true)
	client.RPC(t, "tools/call", second).Expect(t, "upstream_unavailable")
	busy.Store(false)
	for range 2 {
		client.RPC(t, "tools/call", second).Expect(t, "ok", "structuredContent")
	}
	must.Equal(t, "calls and credits", fmt.Sprint(len(up.Calls()), " ", balances(t, g), " ", g.As("atlas").Post(t, "usage_summary", "").Raw("data", "credits")), "3 agent:atlas=5 everything=5 5")
}

func whatMayHaveRunIsHeld(t *testing.T, fresh starter) {
	up := upstream(t, "asks")
	up.Script(func(turn *turn) bool {
		switch path := turn.Request.URL.Path; path {
		case "/doc":
			return turn.Reply(200, "application/json", `{"openapi":"3.1.0","paths":{"/{status}":{"post":{"operationId":"pay","parameters":[{"name":"status","in":"path"}]}}}}`)
		case "/504", "/409":
			return turn.Reply(map[string]int{"/504": 504, "/409": 409}[path], "text/plain", "no")
		}
		return turn.IsCall() && turn.Reply(200, "text/event-stream", `data: {"jsonrpc":"2.0","id":"q","method":"elicitation/create"}`+"\n\n")
	})
	g := fresh(t, atlas+remote("s", up.URL, "cost: 1")+manifest("McpServer", "api", "cost: 10, openapi: {url: %q}", up.URL+"/doc"))
	for i, c := range [][4]string{
		{"s_asks", "{}", "client_unsupported", "outcome_unknown"},
		{"api_pay", `{"status":504}`, "tool_failed", "outcome_unknown"},
		{"api_pay", `{"status":409}`, "tool_failed", "tool_failed"},
		{"api_pay", `{"status":".."}`, "invalid_arguments", "invalid_arguments"},
	} {
		client := g.As("atlas").With("Idempotency-Key", fmt.Sprint("key-000", i))
		client.Post(t, c[0], c[1]).Expect(t, c[2])
		client.Post(t, c[0], c[1]).Expect(t, c[3])
	}
	must.Equal(t, "balances", balances(t, g), "agent:atlas=11 everything=11")
}
