package gateway_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

func restoreArchive(t *testing.T, g *gatewaytest.Gateway, archive string) {
	t.Helper()
	token, _ := os.ReadFile(g.Options.AdminTokenFile)
	restored := gatewaytest.Client{URL: g.OpsURL}.With("Authorization", "Bearer "+string(token)).Do(t, http.MethodPost, "/admin/restore?access=keep", archive)
	must.Equal(t, restored.String(), restored.Status, http.StatusOK)
}

func TestARestoredSQLSourceRunsItsNewerMigrations(t *testing.T) {
	manifests := func(newer string) string {
		return gatewaytest.Atlas + gatewaytest.Manifest("McpServer", "s", `sql: {migrations: ["CREATE TABLE notes (text TEXT)", %s], tools: [
			{name: add, description: Adds a note., statement: "INSERT INTO notes VALUES ('added')"},
			{name: all, description: Gives them all., readOnly: true, statement: "SELECT group_concat(text) AS notes FROM notes"}]}`, newer)
	}
	g := start(t, manifests(""))
	g.As("atlas").Post(t, "s_add", "{}").Expect(t, "ok")
	archive := g.Admin(t, http.MethodGet, "/admin/backup").Body
	g.Apply(t, manifests(`"INSERT INTO notes VALUES ('migrated')"`))
	g.As("atlas").Post(t, "s_add", "{}").Expect(t, "ok")

	restoreArchive(t, g, archive)
	must.Eventually(t, "it has the backup's note and the migration's", func() bool {
		return g.As("atlas").Post(t, "s_all", "{}").Text("data", "rows", "0", "notes") == "added,migrated"
	})
}

func TestRestoredCredentialsWorkOnlyUnderTheirKey(t *testing.T) {
	lost := startOwners(t)
	token := created(t, issue(t, lost.user(t, "one", "grantway:owner", "staff"),
		`"new_agent":"helper","permissions":["s:read"],"credentials":[{"server":"s","header":"Authorization","value":"Bearer typed"}]`), "agent_token")
	archive := lost.Admin(t, http.MethodGet, "/admin/backup").Body

	restoreAndCall := func(keyFile string) (*gatewaytest.Gateway, gatewaytest.Reply) {
		g := start(t, lost.manifests(`"s:read"`), func(options *gateway.Options) { options.KeyFile = keyFile })
		ops := gatewaytest.Client{URL: g.OpsURL}
		must.Equal(t, "a backup without the admin token", ops.Get(t, "/admin/backup").Status, http.StatusUnauthorized)
		must.Equal(t, "a restore without it", ops.Do(t, http.MethodPost, "/admin/restore", archive).Status, http.StatusUnauthorized)
		restoreArchive(t, g, archive)

		var reply gatewaytest.Reply
		must.Eventually(t, "the agent is known", func() bool {
			reply = bearing(g, token).Post(t, "s_read", "{}")
			return reply.Outcome() != "invalid_token"
		})
		return g, reply
	}
	_, reply := restoreAndCall(filepath.Join(lost.Options.DataDir, "credentials.key"))
	reply.Expect(t, "ok")

	g, reply := restoreAndCall("")
	reply.Expect(t, "upstream_unavailable")
	must.Eventually(t, "the log names the cause", func() bool { return strings.Contains(g.Output.String(), "stored under another key") })
}
