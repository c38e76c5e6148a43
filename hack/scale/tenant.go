package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/grantway/grantway/hack/rig"
)

var tokenSuffix = rand.Text()

func tokenOf(agent string) string { return agent + "-" + tokenSuffix }

func manifest(kind, name, spec string, args ...any) string {
	return fmt.Sprintf("---\napiVersion: grantway.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, fmt.Sprintf(spec, args...))
}

func agent(name string) string {
	return manifest("Agent", name, `groups: [all], tokens: [{name: main, sha256: "%x", scopes: ["up:*"]}]`, sha256.Sum256([]byte(tokenOf(name))))
}

func grant(name, permission string, holders ...string) string {
	return manifest("ToolGrant", name, "subjects: [{kind: Agent, name: %s}], permissions: [%q]", strings.Join(holders, "}, {kind: Agent, name: "), permission)
}

// server has that many tools, of which one is up_echo.
func (b *bench) server(tools int) string {
	return manifest("McpServer", "up", `remote: {url: "http://%s/json/%d"}`, b.upstream, tools)
}

// roomyLimit is counted on every call, and never reached.
var roomyLimit = manifest("RateLimitPolicy", "roomy", "limits: [{count: 1000000000, window: 1h}]")

// smallTenant has one of each.
func (b *bench) smallTenant() string {
	return b.server(1) + agent("load") + grant("load", "up:echo", "load") + roomyLimit
}

// agents are agent-0, agent-1 and so on.
func agents(count int) (manifests []string) {
	for i := range count {
		manifests = append(manifests, agent(fmt.Sprint("agent-", i)))
	}
	return manifests
}

// crowd has an agent for each ten grants. Each grant is for another of the server's tools than up_echo, and also names the holders.
func crowd(grants, tools int, holders ...string) (manifests []string) {
	manifests = agents(grants / 10)
	names := rig.ToolNames(tools)[1:]
	for i := range grants {
		manifests = append(manifests, grant(fmt.Sprint("grant-", i), "up:"+names[i%len(names)], append(holders, fmt.Sprint("agent-", i%(grants/10)))...))
	}
	return manifests
}
