package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
)

func TestEveryCallLeavesOneRecord(t *testing.T) {
	g := start(t, remote("s", upstream(t, "read", "write").URL, "")+agent("atlas", `"*"`, "")+agent("off", "", "disabled: true")+grant("g", "atlas", "s:read", "owner: sales"))
	first := g.As("atlas").Call(t, "s_read", `{"private":"argument"}`)
	g.As("atlas").Post(t, "s_write", "")
	g.As("atlas").Call(t, strings.Repeat("x", 500), "{}")
	g.As("atlas").RPC(t, "tools/call", `"name":"s_read","arguments":7`)
	must.Equal(t, "id", g.As("atlas").Do(t, http.MethodPost, "/mcp", `{"params":{"name":"s_read","a":1,"a":2},"method":"tools/call","id":9}`).Raw("id"), "9")
	g.As("off").Call(t, "s_read", "{}")
	g.As("unknown").Post(t, "s_read", "")
	g.As("").Call(t, "s_read", "{}")
	g.As("atlas").RPC(t, "tools/list", "")
	g.As("").RPC(t, "initialize", "")

	records := g.Audit(t)
	var lines []string
	for _, r := range records {
		lines = append(lines, strings.Join([]string{r.Caller, r.Token, r.Owner, r.Grant, r.Server, r.Tool, r.Via, r.Outcome}, "|"))
	}
	sameList(t, "records", lines,
		"agent:atlas|main|sales|g|s|s_read|mcp|ok",
		"agent:atlas|main|||s|s_write|rest|permission_denied",
		"agent:atlas|main||||"+strings.Repeat("x", 128)+"|mcp|unknown_tool",
		"agent:atlas|main||||s_read|mcp|invalid_request",
		"agent:atlas|main||||s_read|mcp|invalid_request",
		"agent:off|main||||s_read|mcp|invalid_token",
		"anonymous|||||s_read|rest|invalid_token",
		"anonymous|||||s_read|mcp|unauthenticated")
	must.Equal(t, "request id", records[0].RequestID, first.Header.Get("X-Request-Id"))
	must.Equal(t, "timed", records[0].DurationMS > 0 && !records[0].Time.IsZero(), true)

	ops := gatewaytest.Client{URL: g.OpsURL}
	must.Equal(t, "counted", strings.Contains(ops.Get(t, "/metrics").Body, `grantway_calls_total{outcome="ok",server="s",via="mcp"} 1`), true)
	must.Equal(t, "probes", fmt.Sprint(ops.Get(t, "/healthz").Status, ops.Get(t, "/readyz").Status), "200 200")
	must.Equal(t, "the log without the admin token", ops.With("Authorization", "Bearer "+gatewaytest.Token("atlas")).Get(t, "/admin/audit").Status, http.StatusUnauthorized)
}

func storedRecords(t *testing.T, g *gatewaytest.Gateway) []audit.Record {
	stored, err := store.OpenExisting(t.Context(), g.Options.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	defer stored.Close()
	records, err := stored.Audit(t.Context(), audit.Filter{Limit: audit.MaxLimit})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestAFloodOfRefusalsIsSummarized(t *testing.T) {
	g := start(t, atlas)
	for i := range 1000 {
		g.As(fmt.Sprint("guess", i)).Post(t, fmt.Sprint("tool", i), "").Expect(t, "invalid_token")
	}
	g.Stop()
	records, total := storedRecords(t, g), int64(0)
	for _, record := range records {
		total += max(record.Count, 1)
	}
	if total != 1000 || len(records) > 150 {
		t.Fatalf("%d records count %d refusals", len(records), total)
	}
}

func TestShutdownFinishesCallsAndLosesNoRecord(t *testing.T) {
	up, finish := upstream(t, "run", "slow"), make(chan struct{})
	up.Script(func(turn *turn) bool {
		if turn.Params.Text("name") == "slow" {
			<-finish
		}
		return false
	})
	g := start(t, atlas+remote("s", up.URL, ""))
	slow, busy := make(chan gatewaytest.Reply), make(chan map[string]int)
	go func() { slow <- g.As("atlas").Call(t, "s_slow", "{}") }()
	must.Eventually(t, "the slow call runs", func() bool { return len(up.Calls()) == 1 })
	var answered atomic.Int64
	go func() {
		busy <- concurrently(8, func() string {
			for g.As("atlas").Post(t, "s_run", "").Status != 0 {
				answered.Add(1)
			}
			return ""
		})
	}()
	must.Eventually(t, "there is traffic", func() bool { return answered.Load() > 200 })

	go g.Stop()
	<-busy
	must.Equal(t, "readiness", gatewaytest.Client{URL: g.OpsURL}.Get(t, "/readyz").Status, http.StatusServiceUnavailable)
	close(finish)
	(<-slow).Expect(t, "ok")
	g.Stop()
	must.Equal(t, "records", len(storedRecords(t, g)), len(up.Calls()))
}

func TestEditsFailNoUnrelatedCall(t *testing.T) {
	up := upstream(t, "run")
	edited := func(i int) string {
		return atlas + remote("s", up.URL, fmt.Sprintf("headers: [{name: X-Version, value: v%d}]", i)) +
			remote(fmt.Sprint("other", i), up.URL, "") + agent(fmt.Sprint("agent", i), "", "") + grant("broken", "atlas", `"*"`, `condition: "("`)
	}
	g := start(t, edited(0))
	var stop atomic.Bool
	outcomes := make(chan map[string]int)
	go func() {
		outcomes <- concurrently(4, func() string {
			for {
				if outcome := g.As("atlas").Call(t, "s_run", "{}").Outcome(); outcome != "ok" || stop.Load() {
					return outcome
				}
			}
		})
	}()
	for i := range 30 {
		g.Apply(t, edited(i+1))
	}
	stop.Store(true)
	must.Equal(t, "outcomes", fmt.Sprint(<-outcomes), "map[ok:4]")
}
