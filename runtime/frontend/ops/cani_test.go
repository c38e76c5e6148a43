package ops_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
)

// The seed is fixed so that a run can be repeated; -rapid.seed tries others.
func init() {
	_ = flag.Set("rapid.seed", "20270104")
	_ = flag.Set("rapid.checks", "120")
}

// someTenant draws the resources of one agent. Counters and credits follow names, so each draw has its own.
func someTenant(t *rapid.T, agent string) string {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	manifests := gatewaytest.Manifest("McpServer", "s", `%s toolRules: [{match: a, access: %s, cost: %s}, {match: b, cost: 2}], sql: {tools: [
		{name: a, statement: SELECT 1}, {name: b, statement: SELECT 1, inputSchema: {type: object, properties: {"n": {type: integer}}}}]}`,
		pick("pins", "", "", "", "", "", "", "", "pins: {},"), pick("access", "Grant", "Grant", "Token", "Public", "Hidden"), pick("cost", "0", "1"))
	manifests += gatewaytest.Agent(agent, pick("scopes", `"*"`, `"*"`, `"s:*"`, `"s:a"`, `"s:b"`), "groups: [bots], "+pick("agent", "", "", "", "", "credits: {limit: 3}", "disabled: true"))
	manifests += gatewaytest.Manifest("RateLimitPolicy", agent, "per: %s, limits: [{count: %s, window: 1h}]", pick("per", "Caller", "Grant", "Owner"), pick("count", "1", "2", "100"))
	grants := make([]string, rapid.IntRange(1, 4).Draw(t, "grants"))
	for i := range grants {
		grants[i] = gatewaytest.Manifest("ToolGrant", fmt.Sprint(agent, "-", i), "owner: %s, subjects: [{kind: %s}], permissions: [%s], %s",
			pick("owner", "x", "x", "x", "z"), pick("subject", "Agent, name: "+agent, "Group, name: bots"), pick("permissions", `"*"`, `"s:*"`, `"s:a"`, `"s:b"`),
			pick("terms", "", "", "approval: {}", "credits: {limit: 2}", `condition: "args.n < 2"`, `condition: "has(args.n)"`, `condition: "tool == 's_a' && args.n > 0"`,
				`condition: "("`, "revoked: true", `expiresAt: "2020-01-01T00:00:00Z"`))
	}
	return manifests + strings.Join(grants, "")
}

func adminOf(t *testing.T, g *gatewaytest.Gateway) gatewaytest.Client {
	token, err := os.ReadFile(g.Options.AdminTokenFile)
	if err != nil {
		t.Fatal(err)
	}
	return gatewaytest.Client{URL: g.OpsURL}.With("Authorization", "Bearer "+string(token))
}

func TestCanIAgreesWithTheCallThatFollows(t *testing.T) {
	g := gatewaytest.Start(t, "")
	admin := adminOf(t, g)
	draws, decidedBy := 0, map[policy.Factor]int{}

	rapid.Check(t, func(t *rapid.T) {
		draws++
		agent := fmt.Sprint("agent", draws)
		g.Apply(t, someTenant(t, agent))
		for range 6 {
			tool, grant := rapid.SampledFrom([]string{"s_a", "s_b"}).Draw(t, "tool"), rapid.SampledFrom([]string{"", "", "", agent + "-0", agent + "-3"}).Draw(t, "grant")
			arguments := rapid.SampledFrom([]string{`{}`, `{"n":1}`, `{"n":1}`, `{"n":5}`, `{"n":"x"}`, `{"n":1,"grant_id":"` + agent + `-1"}`}).Draw(t, "arguments")
			ask := func(body string) (answer ops.Answer) {
				reply := admin.Do(t, http.MethodPost, fmt.Sprintf("/admin/can-i?caller=agent:%s&tool=%s&grant=%s", agent, tool, grant), body)
				if err := json.Unmarshal([]byte(reply.Body), &answer); err != nil || answer.Reason == "" || answer.Allowed != (answer.Remedy == "") {
					t.Fatalf("can-i gave %s", reply)
				}
				return answer
			}
			answer, inGeneral := ask(arguments), ask("")
			client := g.As(agent)
			if grant != "" {
				client = client.With("Grantway-Grant", grant)
			}
			outcome := client.Post(t, tool, arguments).Outcome()

			// A replica that knows a limit to be full says so before it asks the store about credits and approvals.
			early := outcome == "rate_limited" && (answer.By == policy.ByCredits || answer.By == policy.ByApproval)
			if answer.Allowed != (outcome == "ok") || !answer.Allowed && string(answer.Code) != outcome && !early {
				t.Fatalf("%s with %s: can-i says %+v, and the call gets %s", tool, arguments, answer, outcome)
			}
			if admitted := inGeneral.By == policy.ByLimit || inGeneral.By == policy.ByCredits; outcome == "ok" && !inGeneral.Allowed && !admitted {
				t.Fatalf("%s ran with %s, and without arguments can-i says %+v", tool, arguments, inGeneral)
			}
			if outcome == "ok" {
				record := g.Admin(t, http.MethodGet, "/admin/audit?outcome=ok&limit=1")
				if !strings.Contains(record.Body, fmt.Sprintf(`"grant":%q`, answer.GrantName)) {
					t.Fatalf("can-i names the grant %q, and the call left %s", answer.GrantName, record)
				}
				answer.By = "yes"
			}
			decidedBy[answer.By]++
		}
	})
	for factor := range strings.FieldsSeq("yes token tool scope grant condition arguments pin limit credits approval") {
		if decidedBy[policy.Factor(factor)] == 0 {
			t.Errorf("no case was decided by %s: %v", factor, decidedBy)
		}
	}
}

func TestCanISaysNoToWhatIsRefusedAfterThePolicy(t *testing.T) {
	up := gatewaytest.Manifest("McpServer", "s", `sql: {tools: [{name: a, statement: SELECT 1}, {name: b, statement: SELECT 1}]}`)
	resources := func(credentials string) string {
		return gatewaytest.Manifest("Tenant", "acme", "toolSearch: {above: 0}") + up + gatewaytest.Agent("atlas", `"*"`, "") +
			gatewaytest.Manifest("ToolGrant", "g", `subjects: [{kind: Agent, name: atlas}], permissions: ["s:a"], %s`, credentials)
	}
	g := gatewaytest.Start(t, resources(""))
	check := func(tool, arguments, want string) {
		t.Helper()
		var answer ops.Answer
		reply := adminOf(t, g).Do(t, http.MethodPost, "/admin/can-i?caller=agent:atlas&tool="+tool, arguments)
		if err := json.Unmarshal([]byte(reply.Body), &answer); err != nil || answer.Allowed != (want == "ok") || !answer.Allowed && string(answer.Code) != want {
			t.Errorf("%s with %s: can-i gave %s, want %s", tool, arguments, reply, want)
		}
		g.As("atlas").Post(t, tool, arguments).Expect(t, want)
	}
	check("call_tool", `{"name":"s_a"}`, "ok")
	check("call_tool", `{"name":"s_b"}`, "permission_denied")
	check("call_tool", `{"name":"s_a","grant_id":"other"}`, "grant_not_found")
	check("call_tool", `{"name":"call_tool"}`, "invalid_arguments")

	g.LoseContact(time.Now().Add(-2 * time.Hour))
	check("s_a", "{}", "policy_stale")
	g.LoseContact(time.Time{})

	g.Apply(t, resources("credentials: [{server: misspelt, headers: [{name: X-Key, value: k}]}]"))
	check("s_a", "{}", "upstream_unavailable")
}
