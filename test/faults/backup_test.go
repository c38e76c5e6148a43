package faults_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

func register(t *testing.T, at gatewaytest.Client) (token, caller string) {
	t.Helper()
	reply := at.With("Authorization", "").Do(t, http.MethodPost, "/api/v1/agents/register", `{"name": "Guest", "agent_id": "guest", "accept_terms": true}`)
	return "Bearer " + reply.Text("data", "agent_token"), "registered:" + reply.Text("data", "agent_id")
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	manifests := writeManifests(t, notesTenant)
	for engine, database := range map[string]string{"SQLite": "", "PostgreSQL": postgres.Start(t).URL} {
		t.Run(engine, func(t *testing.T) {
			dir, file := t.TempDir(), filepath.Join(t.TempDir(), "acme.tar.gz")
			gateway := serve(t, manifests, dir, "--database", database)
			atlas := gateway.atlas(t)
			addNote(t, atlas, "1")
			kept, keptName := register(t, atlas)
			ended, endedName := register(t, atlas)
			launch(t, "backup", file, "--data", dir).expect(t, 0, "Saved the tenant acme")
			launch(t, "backup", file, "--data", dir).expect(t, 1, "replaces no file")
			addNote(t, atlas, "2")
			launch(t, "agent", "disable", endedName, "--data", dir).expect(t, 0)

			launch(t, "restore", file, "--data", dir, "--replace").expect(t, 1, "2 registered agents", "--access")
			launch(t, "restore", file, "--data", dir, "--replace", "--access", "keep").expect(t, 1, "another gateway is running")
			gateway.stop(syscall.SIGKILL)
			launch(t, "restore", file, "--data", dir, "--access", "keep").expect(t, 1, "--replace")
			launch(t, "restore", file, "--data", dir, "--replace", "--access", "keep").expect(t, 0, "may have been revoked", keptName, "1 registered agent")

			atlas = serve(t, manifests, dir, "--database", database).atlas(t)
			addNote(t, atlas, "1")
			expectNotes(t, atlas, dir, 1)
			atlas.With("Authorization", kept).Post(t, "notes_count", "{}").Expect(t, "ok")
			atlas.With("Authorization", ended).Post(t, "notes_count", "{}").Expect(t, "invalid_token")

			// What it replaced is a backup too, and a restore that was killed can be run again.
			replaced, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "acme.replaced-*.tar.gz"))
			if len(replaced) != 1 {
				t.Fatalf("the replaced store is in %q", replaced)
			}
			dir = filepath.Join(t.TempDir(), "new")
			killed := launch(t, "restore", replaced[0], "--data", dir, "--access", "revoke")
			killed.killSoonAfter(t, filepath.Join(dir, "store.db"), rand.New(rand.NewPCG(*seed, 0)))
			launch(t, "restore", replaced[0], "--data", dir, "--access", "revoke", "--replace").expect(t, 0, "Not in force")
			atlas = serve(t, manifests, dir).atlas(t)
			addNote(t, atlas, "2")
			expectNotes(t, atlas, dir, 2)
			atlas.With("Authorization", kept).Post(t, "notes_count", "{}").Expect(t, "invalid_token")

			whole, err := os.ReadFile(file)
			must.Succeed(t, err)
			must.Succeed(t, os.WriteFile(file, whole[:len(whole)-1], 0o600))
			launch(t, "restore", file, "--data", dir, "--replace", "--access", "keep").expect(t, 1, "not a whole Grantway backup")
		})
	}
}
