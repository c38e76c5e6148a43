package dashboard_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

// A large tenant: each agent has a grant, and each server fifty tools.
const benchRows, benchAgents, benchServers, benchTools = 1_000_000, 10_000, 100, 50

// BenchmarkMillionRows loads each page, and usage, over HTTP. The target for each is 200 ms.
func BenchmarkMillionRows(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { benchmarkPages(b, gateway.Options{DataDir: b.TempDir()}) })
	b.Run("PostgreSQL", func(b *testing.B) {
		options := gateway.Options{DataDir: b.TempDir()}
		gatewaytest.OnDatabase(postgres.Start(b).NewDatabase())(&options)
		benchmarkPages(b, options)
	})
}

func benchmarkPages(b *testing.B, options gateway.Options) {
	fill(b, openStore(b, options))
	provider := newProvider(b)
	g := gatewaytest.Start(b, largeTenant()+gatewaytest.Tenant(signInFields(provider)+`, delegation: {rules: [{groups: [sso/staff], permissions: ["*"]}]}`),
		(&gatewaytest.Gateway{Options: options}).SameData)
	admin, owner := visit(b, g).signIn(provider, "admin"), visit(b, g).signIn(provider, "one")

	for _, c := range []struct {
		name       string
		who        visitor
		path, want string
	}{
		{"overview", admin, "", "Median latency"},
		{"overview of 30 days", admin, "?period=30d", "<b>1,000,000</b>"},
		{"grants", admin, "/settings/agent-grants?owner=all", "of 10,000 grants"},
		{"approvals", admin, "/approvals", "Nothing is waiting"},
		{"agents", admin, "/agents", "of 10,000 agents"},
		{"servers", admin, "/servers", "of 100 servers"},
		{"server", admin, "/servers/s7", "s7_t49"},
		{"access", admin, "/access", "of 5,002 tools"},
		{"access of an agent", admin, "/access?caller=a7", "of 5,002 answers"},
		{"access to a tool", admin, "/access?tool=s7_t7", "of 10,001 answers"},
		{"log", admin, "/audit", "Older"},
		{"log of a rare caller", admin, "/audit?caller=a9999", "agent:a9999"},
		{"log of the oldest request", admin, fmt.Sprintf("/audit?q=%032x", 0), "agent:a"},
		{"log with no match", admin, "/audit?caller=a0&tool=s1_t0&outcome=failed", "No call matches"},
		{"owner's overview", owner, "", "agent:a9901"},
		{"owner's grants", owner, "/settings/agent-grants", "a9901"},
		{"owner's log", owner, "/audit", "agent:a9901"},
		{"new grant", owner, "/settings/agent-grants/new", "s0:t0"},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.who.t = b
			for b.Loop() {
				c.who.get("/dashboard"+c.path).is(http.StatusOK, c.want)
			}
		})
	}
	b.Run("usage", func(b *testing.B) {
		for b.Loop() {
			if reply := g.Admin(b, http.MethodGet, "/admin/balances"); !strings.Contains(reply.Body, "agent:a9999") {
				b.Fatal(reply)
			}
		}
	})
	b.Run("usage_summary", func(b *testing.B) {
		for b.Loop() {
			g.As("a0").Post(b, "usage_summary", `{"days":30}`).Expect(b, "ok", "s0_t0")
		}
	})
}

func ownerOf(agent int) string {
	if agent == 9901 {
		return "user:sso/one"
	}
	return fmt.Sprint("team-", agent%50)
}

func largeTenant() string {
	var tools, manifests strings.Builder
	for i := range benchTools {
		fmt.Fprintf(&tools, `{name: t%d, description: "Answers with a row.", statement: "SELECT 1"},`, i)
	}
	for i := range benchServers {
		manifests.WriteString(gatewaytest.Manifest("McpServer", fmt.Sprint("s", i), "sql: {tools: [%s]}", &tools))
	}
	for i := range benchAgents {
		name := fmt.Sprint("a", i)
		manifests.WriteString(gatewaytest.Agent(name, `"*"`, "credits: {limit: 1000000}"))
		manifests.WriteString(gatewaytest.Grant(name, name, fmt.Sprintf(`"s%d:*"`, i%benchServers), fmt.Sprintf("owner: %q", ownerOf(i))))
	}
	return manifests.String()
}

// fill writes four weeks of calls, in which a few agents are busy and most are not.
func fill(b *testing.B, s *store.Store) {
	const span = 28 * 24 * time.Hour
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-span)
	outcomes := []string{"permission_denied", "rate_limited", "invalid_arguments", "tool_failed", "upstream_timeout", "approval_pending"}
	batch := make([]audit.Record, 10_000)
	for n := 0; n < benchRows; {
		for i := range batch {
			agent := int(math.Pow(benchAgents+1, random.Float64())) - 1
			server := fmt.Sprint("s", agent%benchServers)
			batch[i] = audit.Record{
				Time: start.Add(span / benchRows * time.Duration(n)), RequestID: fmt.Sprintf("%032x", n), Caller: fmt.Sprint("agent:a", agent), Token: "main",
				Owner: ownerOf(agent), Grant: fmt.Sprint("a", agent), Server: server, Tool: fmt.Sprint(server, "_t", random.IntN(benchTools)),
				Via: "mcp", Outcome: audit.OutcomeOK, DurationMS: 30 * math.Exp(1.5*random.NormFloat64()), Credits: 1,
			}
			if n++; random.IntN(10) == 0 {
				batch[i].Outcome, batch[i].Credits = outcomes[random.IntN(len(outcomes))], 0
			}
		}
		must.Succeed(b, s.AppendAudit(b.Context(), batch))
	}
	must.Succeed(b, s.Prune(b.Context(), 2*span))
}
