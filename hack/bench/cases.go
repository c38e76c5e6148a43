package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/hack/rig"
)

// The paths that a request can take.
const (
	viaNginx   = "nginx"
	viaGoProxy = "Go ReverseProxy"
	// viaFloor is the gateway's HTTP server and client, with nothing between them.
	viaFloor  = "HTTP stack alone"
	viaVMCP   = "ToolHive vmcp"
	viaLegacy = "MCP 2025-11-25"
	viaModern = "MCP 2026-07-28"
	viaREST   = "REST"
	viaJWT    = "MCP, JWT"
	// These two are yardsticks: one durable commit after another, and the gateway with no rate limit.
	viaCommits   = "bare commits"
	viaUnlimited = "MCP, no limit"
)

// clients has those of the paths that are not blind.
var clients = map[string]rig.Client{viaVMCP: rig.Legacy, viaLegacy: rig.Legacy, viaModern: rig.Modern, viaREST: rig.REST, viaJWT: rig.Legacy, viaUnlimited: rig.Legacy}

const smallCall = "100 B call"

var token = rand.Text()

// benchCase is one workload on one path.
type benchCase struct {
	workload, path string
	// tool is "" for a list.
	tool, arguments string
	// expect must be in every reply.
	expect string

	// upstream is the upstream's path, which says how it behaves.
	upstream, tenant, grant string
	connections             int
	// postgres puts the store there, and charged gives calls a cost and a key.
	postgres, charged bool

	// yardstick is set on the first path of a workload that has several.
	yardstick bool
	maxRatio  float64
	maxMedian time.Duration
}

func workloads() (all [][]benchCase) {
	add := func(c benchCase, paths ...string) {
		workload := slices.Repeat([]benchCase{c}, len(paths))
		for i, path := range paths {
			if workload[i].path = path; path == viaGoProxy || path == viaFloor || path == viaVMCP {
				workload[i].maxRatio = 0
			}
		}
		workload[0].yardstick = len(paths) > 1
		all = append(all, workload)
	}
	text := func(size int) string { return `{"text":"` + strings.Repeat("x", size-len(`{"text":"end"}`)) + `end"}` }
	rows := `{"text":"end","rows":[` + strings.Repeat(`{"id":12345,"tags":["a","b"],"at":{"x":1.5,"y":-2}},`, 199) + `{"id":1}]}`
	call := func(workload, arguments string, maxRatio float64) benchCase {
		return benchCase{workload: workload, tool: "up_echo", arguments: arguments, expect: `end"`, upstream: "/json/50", connections: 16, maxRatio: maxRatio}
	}
	every := []string{viaNginx, viaGoProxy, viaFloor, viaVMCP, viaLegacy, viaModern, viaREST}

	add(call(smallCall, text(100), 2), every...)
	add(call("64 KiB call", text(64<<10), 3), every...)
	add(benchCase{workload: "list of 50 tools", expect: "echo", upstream: "/json/50", connections: 16, maxRatio: 1.25}, every...)
	add(call("10 KiB structured call", rows, 0), viaNginx, viaLegacy)

	streamed := call("100 B call, SSE upstream", text(100), 0)
	streamed.upstream = "/sse/50"
	add(streamed, viaNginx, viaLegacy)
	conditional := call("100 B call, condition", text(100), 0)
	conditional.grant = `condition: 'args.text.startsWith("x") && size(args.text) < 1000'`
	add(conditional, viaLegacy)
	refused := call("refusal", text(100), 0)
	refused.grant, refused.expect = "revoked: true", "permission_denied"
	add(refused, viaLegacy)
	query := call("SQL read", text(100), 0)
	query.tool = "db_echo"
	add(query, viaLegacy)
	operation := call("OpenAPI call", text(100), 0)
	operation.tool, operation.arguments = "api_echo", `{"body":`+text(100)+`}`
	add(operation, viaLegacy)
	add(call("100 B call by token", text(100), 1.1), viaLegacy, viaJWT)

	for _, engine := range []string{"SQLite", "PostgreSQL"} {
		charged := call("charged, keyed call on "+engine, text(100), 0)
		charged.postgres, charged.charged, charged.connections = engine == "PostgreSQL", true, 64
		add(charged, viaCommits, viaLegacy)
	}
	shared := call("100 B call on PostgreSQL", text(100), 1.1)
	shared.postgres = true
	add(shared, viaUnlimited, viaLegacy)

	large := benchCase{workload: "list, 2,500 of 5,000 tools", expect: "up_list_", upstream: "/json/5000", connections: 1, maxMedian: 5 * time.Millisecond}
	large.grant = `permissions: ["up:list_*", "up:create_*", "up:get_*", "up:update_*"]`
	add(large, viaLegacy)
	large.workload, large.tenant = "search, 5,000 tools", "toolSearch: {above: 100}"
	large.tool, large.arguments = "search_tools", `{"query":"list the invoices of an account"}`
	add(large, viaLegacy)
	return all
}

// manifests has everything on that a real tenant would: a token, a grant, a schema and a rate limit.
func (c benchCase) manifests(upstream, issuer string) string {
	grant := c.grant
	if !strings.Contains(grant, "permissions") {
		grant = `permissions: ["*"], ` + grant
	}
	charge, limited := "", ""
	if c.charged {
		charge = "cost: 1, idempotency: Required"
	}
	if c.path == viaUnlimited {
		limited = "subjects: [{kind: Anonymous}], "
	}
	resources := [][3]string{
		{"Tenant", "bench", fmt.Sprintf(`issuers: [{name: sso, url: %q}], %s`, issuer, c.tenant)},
		{"McpServer", "up", fmt.Sprintf(`remote: {url: "http://%s%s"}, %s`, upstream, c.upstream, charge)},
		{"McpServer", "db", `sql: {tools: [{name: echo, readOnly: true, statement: "SELECT :text AS text"}]}`},
		{"Agent", "load", fmt.Sprintf(`credits: {limit: 100000000}, tokens: [{name: main, sha256: "%x", scopes: ["up:*", "db:*", "api:*"]}]`, sha256.Sum256([]byte(token)))},
		{"ToolGrant", "load", "subjects: [{kind: Agent, name: load}, {kind: User, name: sso/load}], " + grant},
		{"RateLimitPolicy", "load", limited + "operations: [Call, List], limits: [{count: 100000000, window: 1h}]"},
	}
	if strings.HasPrefix(c.tool, "api_") {
		resources = append(resources, [3]string{"McpServer", "api", fmt.Sprintf(`openapi: {url: "http://%s/openapi.json"}`, upstream)})
	}
	var out strings.Builder
	for _, resource := range resources {
		fmt.Fprintf(&out, "---\napiVersion: grantway.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", resource[0], resource[1], resource[2])
	}
	return out.String()
}
