package gateway_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

// The fixtures read better without the package's name.
var (
	start    = gatewaytest.Start
	upstream = gatewaytest.NewUpstream
	manifest = gatewaytest.Manifest
	tenant   = gatewaytest.Tenant
	remote   = gatewaytest.Remote
	agent    = gatewaytest.Agent
	grant    = gatewaytest.Grant
	secret   = gatewaytest.Secret
	atlas    = gatewaytest.Atlas
)

type turn = gatewaytest.Turn

func sameList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func TestACallNeedsBothAScopeAndAGrant(t *testing.T) {
	up := upstream(t, "read", "write")
	g := start(t, remote("docs", up.URL, "")+
		agent("both", "docs:read", "")+grant("both", "both", `"docs:*"`, "")+
		agent("scope-only", `"docs:*"`, "")+
		agent("grant-only", "", "")+grant("grant-only", "grant-only", `"docs:*"`, ""))

	g.As("scope-only").Call(t, "docs_read", "{}").Expect(t, "permission_denied")
	refused := g.As("grant-only").Call(t, "docs_read", "{}").Expect(t, "insufficient_scope")
	must.Equal(t, "challenge", refused.Header.Get("WWW-Authenticate"), `Bearer realm="grantway", error="insufficient_scope", scope="docs:read"`)
	g.As("both").Post(t, "docs_write", "{}").Expect(t, "insufficient_scope")
	must.Equal(t, "calls upstream", len(up.Calls()), 0)

	g.As("both").Call(t, "docs_read", "{}").Expect(t, "ok")
	sameList(t, "tools", g.As("both").Tools(t), "docs_read", "owner_grants_list", "usage_summary")
}

func TestAccessLevels(t *testing.T) {
	up := upstream(t, "granted", "token", "public", "hidden")
	g := start(t, tenant("builtinTools: []")+agent("atlas", `"*"`, "")+agent("bare", "", "")+remote("s", up.URL,
		`prefix: "", toolRules: [{match: token, access: Token}, {match: public, access: Public}, {match: hidden, access: Hidden}]`))

	for caller, outcomes := range map[string][]string{
		"":      {"unauthenticated", "unauthenticated", "ok", "unauthenticated", "unauthenticated"},
		"bare":  {"insufficient_scope", "insufficient_scope", "ok", "unknown_tool", "unknown_tool"},
		"atlas": {"permission_denied", "ok", "ok", "unknown_tool", "unknown_tool"},
	} {
		for i, tool := range []string{"granted", "token", "public", "hidden", "missing"} {
			g.As(caller).Call(t, tool, "{}").Expect(t, outcomes[i])
			g.As(caller).Post(t, tool, "{}").Expect(t, outcomes[i])
		}
	}
	sameList(t, "anonymous tools", g.As("").Tools(t), "public")
	g.As("").Do(t, http.MethodPost, "/mcp?auth=required", `{"jsonrpc":"2.0","id":1,"method":"ping"}`).Expect(t, "unauthenticated")
}

func TestWithNoPublicToolEveryAnonymousRequestIsChallenged(t *testing.T) {
	reply := start(t, atlas).As("").RPC(t, "initialize", `"protocolVersion":"2025-11-25"`).Expect(t, "unauthenticated")
	must.Equal(t, "status", reply.Status, http.StatusUnauthorized)
	must.Equal(t, "id", reply.Raw("id"), "1")
	must.Equal(t, "challenge", reply.Header.Get("WWW-Authenticate"), `Bearer realm="grantway"`)
}

func TestABadTokenIsNeverAnonymous(t *testing.T) {
	up := upstream(t, "open")
	shared := fmt.Sprintf(`tokens: [{name: a, sha256: "%x"}]`, policy.CredentialOf("shared"))
	g := start(t, remote("s", up.URL, "access: Public")+agent("atlas", "", "")+agent("off", "", "disabled: true")+
		manifest("Agent", "old", `tokens: [{name: a, sha256: "%x", expiresAt: "2020-01-01T00:00:00Z"}]`, policy.CredentialOf("old"))+
		manifest("Agent", "ancient", `tokens: [{name: a, sha256: "%x", expiresAt: "0001-01-01T00:00:00Z"}]`, policy.CredentialOf("ancient"))+
		manifest("Agent", "empty", `tokens: [{name: a, sha256: "%x"}]`, policy.CredentialOf(""))+
		manifest("Agent", "one", "%s", shared)+manifest("Agent", "two", "%s", shared))

	for _, header := range []string{"Bearer wrong", "Bearer", "Basic YTpi", "Bearer old", "Bearer ancient", "Bearer shared", "Bearer " + gatewaytest.Token("off")} {
		g.As("").With("Authorization", header).Call(t, "s_open", "{}").Expect(t, "invalid_token")
		g.As("").With("Authorization", header).Get(t, "/agents.json").Expect(t, "invalid_token")
	}
	g.As("atlas").With("X-API-Key", "another").Post(t, "s_open", "{}").Expect(t, "invalid_token")
	must.Equal(t, "calls upstream", len(up.Calls()), 0)

	g.As("").With("X-API-Key", gatewaytest.Token("atlas")).Call(t, "usage_summary", "{}").Expect(t, "ok", "agent:atlas")
	g.As("").With("Authorization", "bearer  "+gatewaytest.Token("atlas")).Call(t, "usage_summary", "{}").Expect(t, "ok")
	g.As("").With("Cookie", "token="+gatewaytest.Token("atlas")).Call(t, "usage_summary", "{}").Expect(t, "unauthenticated")
}

func TestATokenInASecretRotates(t *testing.T) {
	holder := manifest("Agent", "atlas", "tokens: [{name: main, secretKeyRef: {name: token, key: value}}]")
	g := start(t, holder+secret("token", "first-value-of-the-token\n"))
	first, second := g.As("").With("X-API-Key", "first-value-of-the-token"), g.As("").With("X-API-Key", "second-value-of-the-token")
	first.RPC(t, "ping", "").Expect(t, "ok")

	g.Apply(t, holder+secret("token", "second-value-of-the-token"))
	first.RPC(t, "ping", "").Expect(t, "invalid_token")
	second.RPC(t, "ping", "").Expect(t, "ok")

	g.Apply(t, holder)
	second.RPC(t, "ping", "").Expect(t, "invalid_token")
}

func TestOneGrantIsChosen(t *testing.T) {
	up := upstream(t, "read", "write", `{"name":"own","inputSchema":{"type":"object","properties":{"grant_id":{},"request_id":{}}}}`)
	g := start(t, remote("s", up.URL, "")+agent("atlas", `"*"`, "groups: [bots]")+agent("other", `"*"`, "")+
		grant("sales-b", "atlas", `"s:*"`, "owner: sales")+grant("sales-a", "atlas", "s:write", "owner: sales")+
		manifest("ToolGrant", "support", "owner: support, subjects: [{kind: Group, name: bots}], permissions: [s:read]")+
		grant("theirs", "other", `"s:*"`, "")+grant("revoked", "atlas", `"*"`, "revoked: true")+
		grant("expired", "atlas", `"*"`, `expiresAt: "2020-01-01T00:00:00Z"`)+grant("early", "atlas", `"*"`, `notBefore: "2999-01-01T00:00:00Z"`)+
		grant("broken", "atlas", `"*"`, `condition: "args.("`))
	client := g.As("atlas")
	ranUnder := func(reply gatewaytest.Reply, owner, name, arguments string) {
		t.Helper()
		reply.Expect(t, "ok")
		last := up.Calls()[len(up.Calls())-1]
		must.Equal(t, "owner and grant", last.Request.Header.Get("Grantway-Owner")+" "+last.Request.Header.Get("Grantway-Grant"), owner+" "+name)
		must.Equal(t, "arguments", string(last.Params.Get("arguments")), arguments)
	}

	ranUnder(client.Call(t, "s_write", "{}"), "sales", "sales-a", "{}")
	client.Call(t, "s_read", "{}").Expect(t, "grant_ambiguous", "sales-b", "support")
	ranUnder(client.Call(t, "s_read", `{"a":1,"grant_id":"support","request_id":"12345678"}`), "support", "support", `{"a":1}`)
	ranUnder(client.With("Grantway-Grant", "support").Post(t, "s_read", ""), "support", "support", "{}")
	ranUnder(client.Call(t, "s_own", `{"grant_id":"support","request_id":"r"}`), "sales", "sales-b", `{"grant_id":"support","request_id":"r"}`)
	client.Call(t, "s_write", `{"grant_id":"support"}`).Expect(t, "permission_denied")
	client.Call(t, "s_read", `{"grant_id":7}`).Expect(t, "invalid_arguments", "grant_id")
	client.With("Grantway-Grant", "sales-b").Call(t, "s_read", `{"grant_id":"support"}`).Expect(t, "invalid_arguments")
	client.Post(t, "s_write?grant_id=support", "{}").Expect(t, "invalid_request")

	unknown := client.Post(t, "s_read", `{"grant_id":"unknown"}`).Expect(t, "grant_not_found")
	for _, name := range []string{"theirs", "revoked", "expired", "early", "broken"} {
		must.Equal(t, name, client.Post(t, "s_read", fmt.Sprintf(`{"grant_id":%q}`, name)).Raw("error"), unknown.Raw("error"))
	}

	offered := func(caller string) bool {
		return g.As(caller).RPC(t, "tools/list", "").Raw("result", "tools", "2", "inputSchema", "properties", "grant_id") != ""
	}
	must.Equal(t, "grant_id offered with several owners", offered("atlas"), true)
	must.Equal(t, "grant_id offered with one owner", offered("other"), false)
}

func TestConditions(t *testing.T) {
	up := upstream(t, "run")
	g := start(t, atlas)
	for _, c := range []struct{ condition, arguments, want string }{
		{`args.path.startsWith("/tmp/")`, `{"path":"/tmp/a"}`, "ok"},
		{`args.path.startsWith("/tmp/")`, `{"path":"/etc/a"}`, "permission_denied"},
		{`args.path.startsWith("/tmp/")`, `{}`, "permission_denied"},
		{`args.path.startsWith("/tmp/")`, `{"path":"/tmp/a","Path":"/etc/a"}`, "permission_denied"},
		{`args.path.startsWith("/tmp/")`, `{"path":"/tmp/a","path":"/etc/a"}`, "invalid_request"},
		{`args.table == "Users"`, `{"table":"Users","users":[1],"row":{"Table":4}}`, "ok"},
		{`args.?a.b.orValue(0) < 1`, `{"a":{"B":4}}`, "permission_denied"},
		{`!("force" in args.opts)`, `{"opts":{"Force":true}}`, "permission_denied"},
		{`args.all(k, k != "force")`, `{"Force":true}`, "permission_denied"},
		{`args.l[0].kind == "a"`, `{"l":[{"kind":"a","Kind":"b"}]}`, "permission_denied"},
		{`args.l.all(n, n == 0)`, `{"l":[` + strings.Repeat("0,", 50_000) + `0]}`, "ok"},
		{`!has(args.force)`, `{"FORCE":true}`, "permission_denied"},
		{`args["opts"].all(o, o.kind == "a")`, `{"opts":[{"kind":"a","\u212aind":"b"}]}`, "permission_denied"},
		{`args.id == 9007199254740993`, `{"id":9007199254740993}`, "ok"},
		{`args.id == 9007199254740993`, `{"id":9007199254740992}`, "permission_denied"},
		{`args.id == 9007199254740993`, `{"id":9007199254740992.0}`, "permission_denied"},
		{`args.ids == [1, 2.5]`, `{"ids":[1.0,2.5]}`, "ok"},
		{`args.n <= 100`, `{"n":99.5}`, "ok"},
		{`args.n <= 100`, `{"n":1e300}`, "permission_denied"},
		{`args.n == null`, `{"n":null}`, "ok"},
		{`args.yes`, `{"yes":"true"}`, "permission_denied"},
		{`tool == "s_run" && caller == "agent:atlas" && now > timestamp("2020-01-01T00:00:00Z")`, `{}`, "ok"},
		{`args.l.all(a, args.l.all(b, args.l.all(c, true)))`, `{"l":[` + strings.Repeat("0,", 5000) + `0]}`, "permission_denied"},
	} {
		g.Apply(t, remote("s", up.URL, "")+agent("atlas", `"*"`, "")+grant("g", "atlas", "s:run", fmt.Sprintf("condition: %q", c.condition)))
		must.Equal(t, c.condition+" on "+c.arguments, g.As("atlas").Call(t, "s_run", c.arguments).Outcome(), c.want)
		must.Equal(t, "listed", slices.Contains(g.As("atlas").Tools(t), "s_run"), true)
	}
}

func TestAGrantEndsByTheClockAlone(t *testing.T) {
	up := upstream(t, "run")
	resources := gatewaytest.Parse(t, remote("s", up.URL, "")+agent("atlas", `"*"`, "")+
		grant("g", "atlas", "s:run", `notBefore: "2020-01-01T00:00:00Z", expiresAt: "2020-01-01T00:00:00Z"`))
	g := gatewaytest.Launch(t, resources)
	expiry := time.Now().Add(time.Second)
	resources.Grants[0] = resources.Grants[0].DeepCopy()
	resources.Grants[0].Spec.ExpiresAt.Time = expiry
	g.ApplyResources(t, resources)

	if listed := slices.Contains(g.As("atlas").Tools(t), "s_run"); !listed && time.Now().Before(expiry) {
		t.Fatal("the tool is not listed while the grant lasts")
	}
	time.Sleep(time.Until(expiry))
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "permission_denied")
	must.Equal(t, "listed", slices.Contains(g.As("atlas").Tools(t), "s_run"), false)
}

func TestAStalePolicyRunsNothing(t *testing.T) {
	g := start(t, tenant("maxStaleness: 10m")+remote("s", upstream(t, "run").URL, "")+atlas)
	g.LoseContact(time.Now().Add(-5 * time.Minute))
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")

	g.LoseContact(time.Now().Add(-11 * time.Minute))
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "policy_stale", `"isError":true`)
	must.Equal(t, "status", g.As("atlas").RPC(t, "tools/list", "").Expect(t, "policy_stale").Status, http.StatusServiceUnavailable)

	g.LoseContact(time.Time{})
	g.As("atlas").Post(t, "s_run", "{}").Expect(t, "ok")
}

func TestBuiltinTools(t *testing.T) {
	g := start(t, remote("s", upstream(t, "read", "write", "purge").URL, "")+agent("atlas", "s:read, s:write", "")+agent("other", `"*"`, "")+
		grant("b", "atlas", "s:read, s:purge", `owner: sales, expiresAt: "9999-12-31T23:00:00-05:00"`)+grant("a", "atlas", `"s:w*"`, "")+
		grant("gone", "atlas", `"*"`, "revoked: true")+grant("theirs", "other", `"*"`, ""))
	client := g.As("atlas")
	client.Call(t, "s_read", "{}").Expect(t, "ok")
	client.Post(t, "s_read", "{}").Expect(t, "ok")
	client.Post(t, "s_purge", "{}").Expect(t, "insufficient_scope")
	g.As("other").Post(t, "s_read", "{}").Expect(t, "ok")

	must.Equal(t, "usage", client.Get(t, "/api/v1/tools/usage_summary?days=2").Raw("data"), `{"caller":"agent:atlas","days":2,"calls":3,"failed":1,"credits":0,`+
		`"tools":[{"tool":"s_purge","calls":1,"failed":1,"credits":0},{"tool":"s_read","calls":2,"failed":0,"credits":0}]}`)
	must.Equal(t, "grants", client.Post(t, "owner_grants_list", "").Raw("data"), `{"grants":[`+
		`{"grant_id":"a","owner":"acme","permissions":["s:write"],"expires_at":null},`+
		`{"grant_id":"b","owner":"sales","permissions":["s:read"],"expires_at":"10000-01-01T04:00:00Z"}]}`)
	client.Post(t, "usage_summary", `{"days":0}`).Expect(t, "invalid_arguments", "days")
}
