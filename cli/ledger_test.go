package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

const charged = `
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata: {name: db}
spec:
  cost: 2
  toolRules: [{match: slow, timeout: 100ms}]
  sql:
    tools:
    - {name: pay, statement: "SELECT :to AS paid"}
    - {name: slow, statement: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"}
---
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata: {name: budget}
spec:
  subjects: [{kind: Agent, name: atlas}]
  permissions: ["db:*"]
  approval: {permissions: ["db:pay"]}
  credits: {limit: 10, resets: Monthly}
`

func TestUsageAndApprovals(t *testing.T) {
	for engine, database := range map[string]string{"SQLite": "", "PostgreSQL": postgres.Start(t).URL} {
		t.Run(engine, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must.Succeed(t, os.WriteFile("tenant.yaml", []byte(charged), 0o600))
			token := run(t, "grantway", "token", "create", "atlas", "--scope", "*", "-f", "tenant.yaml")
			gateway := start(t, "Serving", "serve", "-f", "tenant.yaml", "--listen", "127.0.0.1:0", "--ops-listen", "", "--database", database)
			admin := func(args ...string) string {
				return strings.Join(strings.Fields(run(t, "grantway", append(args, "--data", "grantway-data")...)), " ")
			}
			ask := func(arguments string) string {
				return regexp.MustCompile(`"approval_id":"(\w+)"`).FindStringSubmatch(gateway.call(token, "db_pay", arguments))[1]
			}

			yes, no := ask(`{"to":"a"}`), ask("{\"to\":\"\u202eb\"}")
			wantText(t, admin("approvals", "list"), yes+" pending", `agent:atlas default db_pay {"to":"a"}`, `\u202eb`)
			wantText(t, admin("approvals", "approve", yes), "Approved", `{"to":"a"}`)
			wantText(t, admin("approvals", "deny", no, "-o", "json"), `"state": "denied"`)
			wantText(t, gateway.call(token, "db_pay", `{"to":"a"}`), `"paid":"a"`)
			wantFailure(t, "has been used", "approvals", "approve", yes, "--data", "grantway-data")

			wantText(t, gateway.call(token, "db_slow", "{}"), "upstream_timeout")
			gateway.stop(t)
			wantText(t, admin("usage"), "agent:atlas - 4 - - -", "- budget 4 10 6 Monthly")
			id := regexp.MustCompile(`REQUEST (\S+)`).FindStringSubmatch(admin("usage", "--held"))[1]
			wantText(t, admin("usage", "--refund", id), "Refunded 2 credits to agent:atlas.")
			wantFailure(t, "no held charge", "usage", "--refund", id, "--data", "grantway-data")
			wantText(t, admin("usage", "-o", "json"), `"left": 8`)
			wantText(t, admin("audit", "--outcome", "ok"), "db_pay")
		})
	}
}
