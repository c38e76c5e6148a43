package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr/testr"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

func resource(kind, metadata, spec string) string {
	return fmt.Sprintf("---\napiVersion: grantway.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, metadata, spec)
}

func tenant(name string) string { return resource("Tenant", name, "") }

func server(name string) string {
	return resource("McpServer", name, `remote: {url: "http://links/mcp"}`)
}

// sqlServer offers the one tool `count`, without a prefix.
func sqlServer(name, statement string) string {
	return resource("McpServer", name, `prefix: "", sql: {tools: [{name: count, statement: `+statement+`}]}`)
}

func grant(name string) string {
	return resource("ToolGrant", name, `subjects: [{kind: Agent, name: atlas}], permissions: ["*"]`)
}

func limit(name string) string {
	return resource("RateLimitPolicy", name, `limits: [{count: 1, window: 1m}]`)
}

func agent(name string) string { return resource("Agent", name, "") }

func agentWithSecret(name, secret string) string {
	return resource("Agent", name, `tokens: [{name: t, secretKeyRef: {name: `+secret+`, key: token}}]`)
}

func secret(name string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData: {token: hunter2-hunter2-hunter2}\n"
}

// tree holds files' text by their path. Writing `removed` deletes a file.
type tree map[string]string

const removed = "<removed>"

// write puts the files under the current folder.
func (files tree) write(t testing.TB) {
	t.Helper()
	for path, text := range files {
		if text == removed {
			must.Succeed(t, os.Remove(path))
			continue
		}
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// open writes the files to a new current folder, and opens it.
func open(t *testing.T, files tree) (*Source, Findings) {
	t.Chdir(t.TempDir())
	files.write(t)
	return Open(t.Context(), []string{"."}, testr.New(t))
}

func mustOpen(t *testing.T, files tree) *Source {
	t.Helper()
	source, findings := open(t, files)
	if source == nil {
		t.Fatal(findings)
	}
	return source
}

// names sums resources up: the tenant's name, then all others' in order.
func names(r policy.Resources) string {
	var all []string
	for _, server := range r.Servers {
		all = append(all, server.Name)
	}
	for _, agent := range r.Agents {
		all = append(all, agent.Name)
	}
	for _, grant := range r.Grants {
		all = append(all, grant.Name)
	}
	for _, limit := range r.Limits {
		all = append(all, limit.Name)
	}
	for name := range r.Secrets {
		all = append(all, name)
	}
	slices.Sort(all)
	return strings.TrimSpace(r.Tenant.Name + ": " + strings.Join(all, " "))
}
