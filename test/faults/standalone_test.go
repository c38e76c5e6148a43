package faults_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

// notesTenant has a sql source whose calls cost a credit, an agent atlas, and open registration.
var notesTenant = gatewaytest.Tenant(`registration: {scopes: ["*"], terms: Be kind.}`) + gatewaytest.Agent("atlas", `"*"`, "credits: {limit: 1000}") +
	gatewaytest.Manifest("McpServer", "notes", `access: Token, toolRules: [{match: add, cost: 1, idempotency: Optional}], sql: {
		migrations: ["CREATE TABLE notes (text TEXT)", "INSERT INTO notes VALUES ('seed')"], tools: [
		{name: add, description: Adds a note., statement: "INSERT INTO notes VALUES ('added')"},
		{name: count, description: Counts them., readOnly: true, statement: "SELECT count(*) AS notes FROM notes"}]}`)

func withVersions(manifests string) string {
	return strings.ReplaceAll(manifests, "\n{kind:", "\n{apiVersion: grantway.dev/v1alpha1, kind:")
}

func writeManifests(t *testing.T, manifests string) string {
	file := filepath.Join(t.TempDir(), "tenant.yaml")
	must.Succeed(t, os.WriteFile(file, []byte(withVersions(manifests)), 0o600))
	return file
}

// command is one run of grantway.
type command struct {
	*exec.Cmd
	output gatewaytest.Output
	ended  chan struct{}
}

func launch(t *testing.T, args ...string) *command {
	t.Helper()
	c := &command{Cmd: exec.CommandContext(t.Context(), os.Args[0], args...), ended: make(chan struct{})}
	c.Env, c.Stdout, c.Stderr = []string{asGateway + "=1"}, &c.output, &c.output
	must.Succeed(t, c.Start())
	go func() {
		defer close(c.ended)
		_ = c.Wait() // expect reads the exit code
	}()
	t.Cleanup(func() { <-c.ended })
	return c
}

func (c *command) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *command) stop(signal os.Signal) {
	_ = c.Process.Signal(signal) // it may have ended already
	<-c.ended
}

// expect waits for the end, and checks the exit code and the output.
func (c *command) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	<-c.ended
	for _, text := range append(texts, "") {
		if c.ProcessState.ExitCode() != code || !strings.Contains(c.output.String(), text) {
			t.Fatalf("%v: want the exit code %d and %q, got %d and:\n%s", c.Args[1:], code, text, c.ProcessState.ExitCode(), &c.output)
		}
	}
}

func serve(t *testing.T, manifests, dataDir string, more ...string) *command {
	t.Helper()
	return launch(t, append([]string{"serve", "-f", manifests, "--data", dataDir, "--listen", "127.0.0.1:0", "--ops-listen", ""}, more...)...)
}

var serving = regexp.MustCompile(`Serving .*listen=(\S+)`)

// atlas waits until the gateway serves.
func (c *command) atlas(t *testing.T) gatewaytest.Client {
	t.Helper()
	var found []string
	must.Eventually(t, "it serves", func() bool {
		if c.hasEnded() {
			t.Fatalf("the gateway ended:\n%s", &c.output)
		}
		found = serving.FindStringSubmatch(c.output.String())
		return found != nil
	})
	atlas := gatewaytest.Client{URL: "http://" + found[1]}.With("Authorization", "Bearer "+gatewaytest.Token("atlas"))
	awaitOutcome(t, atlas, "notes_count", "ok")
	return atlas
}

func awaitOutcome(t *testing.T, caller gatewaytest.Client, tool, want string) {
	t.Helper()
	must.Eventually(t, tool+" gives "+want, func() bool { return caller.Post(t, tool, "{}").Outcome() == want })
}

func addNote(t *testing.T, caller gatewaytest.Client, key string) {
	t.Helper()
	caller.With("Idempotency-Key", "note-key-"+key).Post(t, "notes_add", "{}").Expect(t, "ok")
}

// expectNotes checks that this many notes were added, and each charged once.
func expectNotes(t *testing.T, atlas gatewaytest.Client, dataDir string, added int) {
	t.Helper()
	atlas.Post(t, "notes_count", "{}").Expect(t, "ok", fmt.Sprintf(`{"notes":%d}`, 1+added))
	launch(t, "usage", "--data", dataDir, "-o", "json").expect(t, 0, fmt.Sprintf(`"spent": %d,`, added))
}

// killSoonAfter kills a command at a random moment just after it has made a file.
func (c *command) killSoonAfter(t *testing.T, file string, random *rand.Rand) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Microsecond) {
		if _, err := os.Stat(file); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%v, after:\n%s", err, &c.output)
		}
	}
	time.Sleep(time.Duration(random.ExpFloat64() * float64(50*time.Millisecond)))
	c.stop(syscall.SIGKILL)
}

// The tests of keyed calls kill a gateway that serves. This kills one while it makes its store, its key
// and a source's database, and while it carries its store over.
func TestAGatewayIsKilledWhileItStarts(t *testing.T) {
	t.Parallel()
	manifests, random, db := writeManifests(t, notesTenant), rand.New(rand.NewPCG(*seed, 0)), postgres.Start(t)
	for _, file := range []string{"store.db", "credentials.key", "sql/notes.db"} {
		dir := t.TempDir()
		serve(t, manifests, dir).killSoonAfter(t, filepath.Join(dir, file), random)
		gateway := serve(t, manifests, dir)
		addNote(t, gateway.atlas(t), "1")
		gateway.stop(syscall.SIGKILL)

		database := db.NewDatabase()
		for range 2 {
			must.Succeed(t, os.Remove(filepath.Join(dir, "lock"))) // so that it shows when the next one has begun
			serve(t, manifests, dir, "--database", database).killSoonAfter(t, filepath.Join(dir, "lock"), random)
		}
		gateway = serve(t, manifests, dir, "--database", database)
		atlas := gateway.atlas(t)
		addNote(t, atlas, "1")
		expectNotes(t, atlas, dir, 1)
		gateway.stop(syscall.SIGKILL)
	}
}

func TestOneOfManyGatewaysGetsADataFolder(t *testing.T) {
	t.Parallel()
	manifests, dir := writeManifests(t, notesTenant), t.TempDir()
	running := []*command{serve(t, manifests, dir), serve(t, manifests, dir), serve(t, manifests, dir)}
	must.Eventually(t, "all but one have ended", func() bool {
		for i, gateway := range running {
			if gateway.hasEnded() {
				gateway.expect(t, 1, "another gateway is running on the data folder")
				running = append(running[:i], running[i+1:]...)
				break
			}
		}
		return len(running) == 1
	})
	addNote(t, running[0].atlas(t), "1")
	launch(t, "status", "--data", dir).expect(t, 0, "notes")

	running[0].stop(syscall.SIGKILL)
	expectNotes(t, serve(t, manifests, dir).atlas(t), dir, 1)
}

func TestAHalfWrittenFileAllowsNothingMore(t *testing.T) {
	t.Parallel()
	const head = `apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata: {name: reads}
spec:
  subjects: [{kind: Agent, name: atlas}]
  permissions: ["s:read"]
`
	const tail = "  condition: has(args.public)\n"
	manifests := writeManifests(t, notesTenant+gatewaytest.Remote("s", gatewaytest.NewUpstream(t, "read").URL, ""))
	path := filepath.Join(filepath.Dir(manifests), "grant.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(head+tail), 0o600))
	gateway := serve(t, filepath.Dir(manifests), t.TempDir())
	atlas := gateway.atlas(t)
	awaitGranted := func() {
		must.Eventually(t, "the grant works", func() bool { return atlas.Post(t, "s_read", `{"public": 1}`).Outcome() == "ok" })
	}

	stops := map[string]string{head[:len(head)-3]: "invalid YAML"}
	if runtime.GOOS == "linux" { // Only there can a writer be seen.
		stops[head] = "open for writing"
	}
	for written, complaint := range stops {
		awaitGranted()
		file, err := os.Create(path)
		must.Succeed(t, err)
		_, err = file.WriteString(written)
		if must.Succeed(t, err); written != head {
			must.Succeed(t, file.Close())
		}
		must.Eventually(t, "the log says "+complaint, func() bool {
			atlas.Post(t, "s_read", "{}").Expect(t, "permission_denied")
			atlas.Post(t, "notes_count", "{}").Expect(t, "ok")
			return strings.Contains(gateway.output.String(), complaint)
		})
		atlas.Post(t, "s_read", `{"public": 1}`).Expect(t, "permission_denied")
		_ = file.Close()
		must.Succeed(t, os.WriteFile(path, []byte(head+tail), 0o600))
	}
	awaitGranted()
}
