package gateway_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
)

func limit(name, fields string) string { return manifest("RateLimitPolicy", name, "%s", fields) }

// admitted calls until the first refusal, which must be a rate limit's.
func admitted(t *testing.T, client gatewaytest.Client, tool string) int {
	t.Helper()
	for count := range 5000 {
		if reply := client.Post(t, tool, ""); reply.Outcome() != "ok" {
			reply.Expect(t, "rate_limited")
			return count
		}
	}
	t.Fatal("no limit holds")
	return 0
}

func TestALimitIsOneCounterThatSurvivesRestartsAndEdits(t *testing.T) {
	base := atlas + remote("s", upstream(t, "run", "free").URL, "")
	policy := func(count int) string {
		return limit("runs", fmt.Sprintf("permissions: [s:run], limits: [{count: %d, window: 1h}]", count))
	}
	g := start(t, base+policy(3))
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
	g.As("atlas").Post(t, "s_run", "[").Expect(t, "invalid_request")
	g.Stop()

	g = start(t, base+policy(3), g.SameData)
	must.Equal(t, "after a restart", admitted(t, g.As("atlas"), "s_run"), 2)
	g.As("atlas").Post(t, "s_free", "").Expect(t, "ok")

	refused := g.As("atlas").Call(t, "s_run", "{}").Expect(t, "rate_limited")
	wait, _ := strconv.Atoi(refused.Header.Get("Retry-After"))
	if refused.Status != http.StatusTooManyRequests || refused.Raw("id") != "1" || wait < 3000 || wait > 3600 || !strings.Contains(refused.Body, fmt.Sprint("Retry in ", wait, "s")) {
		t.Fatal(refused, refused.Header)
	}
	g.Apply(t, base+policy(5))
	must.Equal(t, "after an edit", admitted(t, g.As("atlas"), "s_run"), 2)
}

func TestLimitsHoldUnderConcurrencyAcrossProcesses(t *testing.T) {
	up := upstream(t, "run")
	for _, count := range []int{100, 1000} {
		manifests := atlas + remote("s", up.URL, "") + limit("l", fmt.Sprintf("limits: [{count: %d, window: 1h}, {count: 5000, window: 24h}]", count))
		one := start(t, manifests)
		gateways := make(chan *gatewaytest.Gateway, 20)
		for two := start(t, manifests, one.SameData); len(gateways) < cap(gateways); one, two = two, one {
			gateways <- one
		}
		before := len(up.Calls())
		concurrently(cap(gateways), func() string { return fmt.Sprint(admitted(t, (<-gateways).As("atlas"), "s_run")) })
		must.Equal(t, "calls that ran", len(up.Calls())-before, count)
	}
}

func TestWhatACounterBelongsTo(t *testing.T) {
	base := remote("s", upstream(t, "run", "own").URL, "toolRules: [{match: own, access: Token}]") +
		agent("a", `"*"`, "groups: [bots]") + agent("b", `"*"`, "") +
		grant("a1", "a", `"*"`, "owner: sales") + grant("a2", "a", `"*"`, "owner: support") + grant("b1", "b", `"*"`, "owner: sales")
	g := start(t, base)
	for i, c := range []struct{ fields, want string }{
		{"per: Caller", "2 0 2 0"},
		{"per: Grant", "2 2 2 2"},
		{"per: Owner", "2 2 0 2"},
		{"per: IP", "2 0 0 0"},
		{"per: Tenant", "2 0 0 0"},
	} {
		g.Apply(t, base+limit(fmt.Sprint("l", i), c.fields+", limits: [{count: 2, window: 1h}]"))
		under := func(caller, name string) int { return admitted(t, g.As(caller).With("Grantway-Grant", name), "s_run") }
		must.Equal(t, c.fields, fmt.Sprint(under("a", "a1"), under("a", "a2"), under("b", "b1"), admitted(t, g.As("a"), "s_own")), c.want)
	}

	g.Apply(t, base+limit("bots", "operations: [Call, List], subjects: [{kind: Group, name: bots}], limits: [{count: 3, window: 1h}]"))
	g.As("a").RPC(t, "ping", "").Expect(t, "ok")
	g.As("a").Get(t, "/api/v1/tools").Expect(t, "ok")
	must.Equal(t, "calls beside two lists", admitted(t, g.As("a"), "s_own"), 1)
	g.As("a").RPC(t, "tools/list", "").Expect(t, "rate_limited")
	g.As("b").RPC(t, "tools/list", "").Expect(t, "ok")
}

func TestAnonymousCallersAreLimitedByAddress(t *testing.T) {
	base := remote("s", upstream(t, "open").URL, "access: Public")
	from := func(g *gatewaytest.Gateway, hops string) gatewaytest.Client {
		return g.As("").With("X-Forwarded-For", hops)
	}
	roomy := "limits: [{count: 150, window: 1h}]"

	direct := start(t, base+limit("everyone", roomy))
	must.Equal(t, "built in", admitted(t, from(direct, "203.0.113.1"), "s_open"), 120)
	must.Equal(t, "with a forged address", admitted(t, from(direct, "203.0.113.2"), "s_open"), 0)
	must.Equal(t, "the status warns", direct.Observations(t).UntrustedForwarding, true)

	proxied := start(t, base+limit("anonymous", "subjects: [{kind: Anonymous}], "+roomy), func(o *gateway.Options) {
		o.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	must.Equal(t, "replaced", admitted(t, from(proxied, "2001:db8::1, 127.0.0.2"), "s_open"), 150)
	must.Equal(t, "the same network, with a forged hop", admitted(t, from(proxied, "203.0.113.9, 2001:db8::2"), "s_open"), 0)
	from(proxied, "203.0.113.1").Post(t, "s_open", "").Expect(t, "ok")
	must.Equal(t, "the status warns", proxied.Observations(t).UntrustedForwarding, false)
}

func TestCallsInFlightAreCapped(t *testing.T) {
	up := upstream(t, "run", "wait")
	up.Script(func(turn *turn) bool { return turn.Params.Text("name") == "wait" && hang(turn) })
	g := start(t, atlas+agent("other", `"*"`, "")+remote("s", up.URL, "access: Token"))
	ctx, hangUp := context.WithCancel(t.Context())
	waiting := g.As("atlas")
	waiting.Context = ctx
	go concurrently(call.MaxPerCaller, func() string { return waiting.Post(t, "s_wait", "").Body })
	must.Eventually(t, "all are in flight", func() bool { return len(up.Calls()) == call.MaxPerCaller })

	g.As("atlas").Post(t, "s_run", "").Expect(t, "rate_limited", "in flight")
	g.As("other").Post(t, "s_run", "").Expect(t, "ok")
	hangUp()
	must.Eventually(t, "there is room again", func() bool { return g.As("atlas").Post(t, "s_run", "").Outcome() == "ok" })
}

func TestWithTheStoreDownLimitedCallsDoNotRunAndOthersGoOn(t *testing.T) {
	up := upstream(t, "limited", "free")
	g := start(t, atlas+remote("s", up.URL, "")+limit("l", "permissions: [s:limited], limits: [{count: 9, window: 1h}]"))
	db, err := sql.Open("sqlite", store.SQLiteURI(filepath.Join(g.Options.DataDir, "store.db"), "_busy_timeout=10000"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	exec := func(statements string) {
		if _, err := db.Exec(statements); err != nil {
			t.Fatal(err)
		}
	}

	exec("ALTER TABLE counters RENAME TO c; ALTER TABLE audit RENAME TO a")
	g.As("atlas").Call(t, "s_limited", "{}").Expect(t, "store_unavailable", "nothing ran")
	must.Equal(t, "calls", len(up.Calls()), 0)
	id := g.As("atlas").Post(t, "s_free", "").Expect(t, "ok").Header.Get("X-Request-Id")
	must.Eventually(t, "the record is on standard output", func() bool { return strings.Contains(g.Output.String(), `"request_id":"`+id) })

	exec("ALTER TABLE c RENAME TO counters; ALTER TABLE a RENAME TO audit")
	must.Equal(t, "afterwards", admitted(t, g.As("atlas"), "s_limited"), 9)
}
