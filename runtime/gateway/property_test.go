package gateway_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/protocol"
)

// The seed is fixed so that a run can be repeated; -rapid.seed tries others.
func init() {
	_ = flag.Set("rapid.seed", "20270102")
	_ = flag.Set("rapid.checks", "300")
}

type modelTool struct{ name, permission, access string }

type modelGrant struct {
	to, state   string
	permissions []string
}

// allowed is the whole rule, written apart from the gateway's.
func allowed(tool modelTool, signedIn bool, scopes []string, grants []modelGrant) bool {
	has := func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(p string) bool {
			return p == tool.permission || strings.HasSuffix(p, "*") && strings.HasPrefix(tool.permission, p[:len(p)-1])
		})
	}
	granted := slices.ContainsFunc(grants, func(g modelGrant) bool {
		return (g.to == "Agent, name: atlas" || g.to == "Group, name: bots") && g.state == "" && has(g.permissions)
	})
	return tool.access == "Public" || signedIn && has(scopes) && (tool.access == "Token" || tool.access == "Grant" && granted)
}

func TestEveryInterfaceAgreesWithTheIntersection(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	up := upstream(t, append(names, "open")...)
	g := start(t, "")
	patterns := rapid.SliceOfN(rapid.SampledFrom([]string{"s:*", "*", "s:a", "s:b", "s:c*", "s:", "read", "read*", "r*", "read_all", "write"}), 1, 3)
	quoted := func(list []string) string {
		return strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", list), " ", ","), "[]")
	}
	verdicts := map[bool]int{}

	rapid.Check(t, func(t *rapid.T) {
		tools := []modelTool{{"open", "s:open", "Public"}}
		rules := []string{"{match: open, access: Public}"}
		for _, name := range names {
			tool := modelTool{
				name, rapid.SampledFrom([]string{"s:" + name, "read", "read_all", "write"}).Draw(t, "permission"),
				rapid.SampledFrom([]string{"Grant", "Grant", "Grant", "Token", "Public", "Hidden"}).Draw(t, "access"),
			}
			tools = append(tools, tool)
			rules = append(rules, fmt.Sprintf("{match: %s, permission: %q, access: %s}", name, tool.permission, tool.access))
		}
		scopes := patterns.Draw(t, "scopes")
		manifests := tenant("builtinTools: []") + remote("s", up.URL, `prefix: "", toolRules: [`+strings.Join(rules, ", ")+"]") + agent("atlas", quoted(scopes), "groups: [bots]") +
			manifest("RateLimitPolicy", "roomy", "operations: [Call, List], subjects: [{kind: Anonymous}], limits: [{count: 1000000, window: 1h}]")
		var granted []string
		grants := make([]modelGrant, rapid.IntRange(0, 8).Draw(t, "grants"))
		for i := range grants {
			grants[i] = modelGrant{
				rapid.SampledFrom([]string{"Agent, name: atlas", "Group, name: bots", "Agent, name: bots", "Group, name: atlas"}).Draw(t, "subject"),
				rapid.SampledFrom([]string{"", "", "", "revoked: true", `expiresAt: "2020-01-01T00:00:00Z"`, `notBefore: "2999-01-01T00:00:00Z"`, `condition: "("`}).Draw(t, "state"),
				patterns.Draw(t, "permissions"),
			}
			granted = append(granted, manifest("ToolGrant", fmt.Sprint("g", i), "subjects: [{kind: %s}], permissions: [%s], %s", grants[i].to, quoted(grants[i].permissions), grants[i].state))
		}
		g.Apply(t, manifests+strings.Join(granted, ""))

		for _, caller := range []string{"atlas", ""} {
			client := g.As(caller).Speaking(rapid.SampledFrom(protocol.Revisions).Draw(t, "revision"))
			var callable []string
			for _, tool := range tools {
				want, before := allowed(tool, caller != "", scopes, grants), len(up.Calls())
				overMCP, overREST := client.Call(t, tool.name, "{}").Outcome(), client.Post(t, tool.name, "{}").Outcome()
				if ran := len(up.Calls()) - before; overMCP != overREST || (overMCP == "ok") != want || ran != map[bool]int{true: 2}[want] {
					t.Fatalf("%q calls %v: the model says %v, MCP %s, REST %s, and it ran %d times", caller, tool, want, overMCP, overREST, ran)
				}
				if want {
					callable = append(callable, tool.name)
				}
				if caller != "" && tool.access == "Grant" {
					verdicts[want]++
				}
			}
			slices.Sort(callable)
			for _, listed := range [][]string{client.Tools(t), client.Get(t, "/api/v1/tools").Names("data"), client.Get(t, "/agents.json").Names("tools")} {
				if !slices.Equal(listed, callable) {
					t.Fatalf("%q can call %q, and a list shows %q", caller, callable, listed)
				}
			}
			if described := strings.Count(client.Get(t, "/api/v1/openapi.json").Body, `"operationId"`); described != len(callable) {
				t.Fatalf("%q can call %q, and openapi.json has %d operations", caller, callable, described)
			}
		}
	})
	if verdicts[true] < 50 || verdicts[false] < 50 {
		t.Fatalf("the cases are too one-sided to show anything: %v", verdicts)
	}
}
