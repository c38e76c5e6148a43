//go:build browser

package browser

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/oidcprovider"
)

func tool(name, description string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
}

// startTenant runs a gateway whose staff may grant its links and tickets, with a made-up day behind it.
func startTenant(t *testing.T, more string) (*gatewaytest.Gateway, *store.Store) {
	provider := oidcprovider.Start(t)
	provider.AddUser("owner", "staff")
	provider.AddUser("admin", "staff", "admins")
	links := gatewaytest.NewUpstream(t,
		tool("resolve", "Give the address behind a short link."), tool("shorten", "Make a short link for an address."), tool("stats", "Count a link's visits, by day."))
	tickets := gatewaytest.NewUpstream(t,
		tool("search", "Find tickets by their text."), tool("comment", "Add a comment to a ticket."), tool("close", "Close a ticket, and tell its author."))
	docs := gatewaytest.NewUpstream(t, tool("search", "Search the handbook."), tool("read", "Read one page of the handbook."))

	dir := t.TempDir()
	data, err := store.Open(t.Context(), store.Location{Dir: dir}, "acme")
	if err == nil {
		t.Cleanup(func() { _ = data.Close() })
		err = data.AppendAudit(t.Context(), history())
	}
	if err != nil {
		t.Fatal(err)
	}
	return gatewaytest.Start(t, gatewaytest.Tenant(fmt.Sprintf(`issuers: [{name: sso, url: %q}], dashboard: {issuer: sso, clientID: %s, adminGroups: [sso/admins]},
		delegation: {rules: [{groups: [sso/staff], permissions: ["links:*", "tickets:*"]}]}`, provider.URL, oidcprovider.PublicClient))+
		gatewaytest.Remote("links", links.URL, "toolRules: [{match: shorten, cost: 2}, {match: '*', readOnly: true}]")+
		gatewaytest.Remote("tickets", tickets.URL, "toolRules: [{match: search, readOnly: true}]")+
		gatewaytest.Remote("docs", docs.URL, "toolRules: [{match: search, access: Public, readOnly: true}, {match: read, access: Token, readOnly: true}]")+
		gatewaytest.Agent("atlas", `"links:*", "tickets:*"`, "")+
		gatewaytest.Agent("triage", `"tickets:*", "docs:*"`, "groups: [support]")+
		gatewaytest.Agent("release-notes", `"*"`, "")+
		gatewaytest.Grant("triage-tickets", "triage", `"tickets:*"`, `owner: support, approval: {permissions: ["tickets:close"]}`)+
		gatewaytest.Grant("release-links", "release-notes", `"links:*"`, `credits: {limit: 5000, resets: Daily}, condition: 'args.url.startsWith("https://example.com/")'`)+more,
		func(options *gateway.Options) { options.DataDir = dir }), data
}

// history is a day of calls, with a bad hour in it.
func history() (records []audit.Record) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	for at := now.Add(-24 * time.Hour); at.Before(now); {
		hoursAgo := now.Sub(at).Hours()
		record := audit.Record{
			Time: at, RequestID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Caller: "agent:triage", Token: "main", Owner: "support",
			Grant: "triage-tickets", Server: "tickets", Tool: "tickets_search", Via: "mcp", Outcome: audit.OutcomeOK, DurationMS: 38 * math.Exp(random.NormFloat64()*0.6),
		}
		if random.IntN(3) == 0 {
			record.Caller, record.Owner, record.Grant, record.Server, record.Tool, record.Credits = "agent:release-notes", "acme", "release-links", "links", "links_shorten", 2
		}
		switch chance := random.Float64(); {
		case chance < 0.03:
			record.Outcome = "permission_denied"
		case chance < 0.05:
			record.Outcome = "rate_limited"
		case chance < 0.055:
			record.Outcome = "invalid_arguments"
		case int(hoursAgo) == 6 && chance < 0.2:
			record.Outcome = "upstream_timeout"
		case int(hoursAgo) == 6:
			record.DurationMS *= 2.5
		}
		if record.Outcome != audit.OutcomeOK {
			record.Credits = 0
		}
		records = append(records, record)
		at = at.Add(time.Duration(random.ExpFloat64() * float64(7*time.Second) / (1.3 + math.Cos((hoursAgo-4)*math.Pi/12))))
	}
	return records
}
