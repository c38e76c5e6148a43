package cli

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// TestMain puts the test binary on the PATH under each of the program's names.
func TestMain(m *testing.M) {
	main := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"grantway": main, "kubectl-grantway": main, "kubectl_complete-grantway": main})
}

var tokenPattern = regexp.MustCompile(`gw_[\w-]{43}`)

func hashOf(token string) string {
	credential := policy.CredentialOf(token)
	return hex.EncodeToString(credential[:])
}

func TestScripts(t *testing.T) {
	// $OTHER is a web server that is neither a gateway nor an issuer.
	other := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(other.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			here, err := os.Getwd()
			env.Setenv("SAMPLES", filepath.Join(here, "../config/samples"))
			env.Setenv("LINKS", filepath.Join(here, "testdata/links"))
			env.Setenv("OTHER", other.URL)
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-kubeconfig"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"token": takeToken, "capture": capture, "crlf": saveAsNotepad, "replace": replaceIn,
			"ready": awaitGateway, "await": awaitOutput, "http": request, "issue": issueGrant, "private": wantPrivate,
		},
	})
}

// `token stdout` sets $TOKEN to the token in that output, and $HASH to its hash.
func takeToken(ts *testscript.TestScript, _ bool, args []string) {
	capture(ts, false, []string{"TOKEN", "(" + tokenPattern.String() + ")", args[0]})
	ts.Setenv("HASH", hashOf(ts.Getenv("TOKEN")))
}

// `capture NAME PATTERN FILE` sets a variable to the pattern's group.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile(args[2]))
	if match == nil {
		ts.Fatalf("%s has no match for %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[1])
}

// `crlf FILE` saves a file as Notepad does.
func saveAsNotepad(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("\ufeff"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")), 0o600))
}

// `replace FILE OLD NEW` edits a file in one step.
func replaceIn(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(".edited"), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])), 0o600))
	ts.Check(os.Rename(ts.MkAbs(".edited"), ts.MkAbs(args[0])))
}

func poll(ts *testscript.TestScript, holds func(context.Context) bool) {
	ts.Check(wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return holds(ctx), nil
	}))
}

// `ready` waits for a gateway on the data folder d, and sets $URL.
func awaitGateway(ts *testscript.TestScript, _ bool, _ []string) {
	poll(ts, func(ctx context.Context) bool {
		gateway := reach.Running(ctx, ts.MkAbs("d"))
		if gateway != nil {
			ts.Setenv("URL", gateway.PublicURL)
		}
		return gateway != nil
	})
	request(ts, false, []string{http.MethodGet, ts.Getenv("URL") + "/agents.json", ""}) // it is answered once the servers are listed
}

// `await PATTERN ARGS...` runs grantway until its standard output matches.
func awaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, func(context.Context) bool {
		_ = ts.Exec("grantway", args[1:]...) // a failure may be what is awaited
		return regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout"))
	})
}

// `http METHOD URL BODY` prints the status and body of a reply.
func request(ts *testscript.TestScript, _ bool, args []string) {
	sent, err := http.NewRequest(args[0], args[1], strings.NewReader(args[2]))
	ts.Check(err)
	sent.Header.Set("Content-Type", "application/json")
	response, err := reach.Client.Do(sent)
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), io.MultiReader(strings.NewReader(response.Status+"\n"), response.Body))
	ts.Check(err)
}

// `issue NAME AGENT PERMISSION` stores a grant as the dashboard would for user:corp/owner.
func issueGrant(ts *testscript.TestScript, _ bool, args []string) {
	ctx, owner := context.Background(), policy.Person{Name: "user:corp/owner", Since: time.Now()}
	db, err := store.OpenExisting(ctx, ts.MkAbs("d"))
	ts.Check(err)
	defer db.Close()
	ts.Check(db.NoteOwner(ctx, owner))
	ts.Check(db.IssueGrant(ctx, store.IssuedGrant{Name: args[0], Time: time.Now(), Spec: v1alpha1.ToolGrantSpec{
		Owner: owner.Name, Subjects: []v1alpha1.Subject{{Kind: v1alpha1.SubjectAgent, Name: args[1]}},
		Permissions: permissions(args[2:]), ExpiresAt: &metav1.Time{Time: time.Now().Add(time.Hour)},
	}}))
}

// `private GLOB` fails unless there are such files, and only their owner can read them.
func wantPrivate(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	if ts.Check(err); len(paths) == 0 {
		ts.Fatalf("there is no %s", args[0])
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if ts.Check(err); info.Mode().Perm() != 0o600 {
			ts.Fatalf("%s has the mode %v", path, info.Mode())
		}
	}
}
