package cli

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/grantway/grantway/runtime/policy"
)

// TestMain puts the test binary on the PATH under both of the program's names.
func TestMain(m *testing.M) {
	main := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"grantway": main, "kubectl-grantway": main})
}

var tokenPattern = regexp.MustCompile(`gw_[\w-]{43}`)

func hashOf(token string) string {
	credential := policy.CredentialOf(token)
	return hex.EncodeToString(credential[:])
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			samples, err := filepath.Abs("../config/samples")
			env.Setenv("SAMPLES", samples)
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-kubeconfig"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// `token stdout` sets $TOKEN to the token in that output, and $HASH to its hash.
			"token": func(ts *testscript.TestScript, _ bool, args []string) {
				token := tokenPattern.FindString(ts.ReadFile(args[0]))
				if token == "" {
					ts.Fatalf("%s holds no token", args[0])
				}
				ts.Setenv("TOKEN", token)
				ts.Setenv("HASH", hashOf(token))
			},
			// `crlf FILE` saves a file as Notepad does.
			"crlf": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("\ufeff"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")), 0o600))
			},
		},
	})
}
