package cli

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

const demoReady = "Ctrl-C"

type withHeader struct{ name, value string }

func (h withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(h.name, h.value)
	return http.DefaultTransport.RoundTrip(request)
}

// startDemo runs a demo that sees no provider's variable but those given, as NAME=VALUE.
func startDemo(t *testing.T, variables []string, args ...string) *process {
	t.Helper()
	for _, provider := range modelProviders {
		t.Setenv(provider.keyVariable, "")
		t.Setenv(provider.urlVariable, "")
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	temp := filepath.Join(t.TempDir(), "it's temporary")
	must.Succeed(t, os.Mkdir(temp, 0o700))
	t.Setenv("TMPDIR", temp)
	return start(t, demoReady, append([]string{"demo"}, args...)...)
}

// paste runs the printed command that holds a text, after the one that sets the token.
func paste(t *testing.T, demo *process, text string) string {
	t.Helper()
	commands := regexp.MustCompile(`(?m)(^    .*\n)+`).FindAllString(demo.printed(), -1)
	i := slices.IndexFunc(commands, func(command string) bool { return strings.Contains(command, text) })
	if i < 0 {
		t.Fatalf("no command has %q", text)
	}
	return run(t, "sh", "-c", `claude() { printf '%s\n' "$@"; };`+commands[0]+commands[i])
}

// connectAsPrinted has the SDK's client stand in for Claude Code, with the URL and header that it would be given.
func connectAsPrinted(t *testing.T, demo *process) (tools int) {
	t.Helper()
	words := strings.Split(paste(t, demo, "claude mcp add"), "\n")
	name, value, _ := strings.Cut(words[len(words)-1], ": ")
	transport := &mcp.StreamableClientTransport{Endpoint: words[len(words)-3], HTTPClient: &http.Client{Transport: withHeader{name, value}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	must.Succeed(t, err)
	defer session.Close()
	list, err := session.ListTools(t.Context(), nil)
	must.Succeed(t, err)
	return len(list.Tools)
}

func TestTheDemosPrintedCommandsWork(t *testing.T) {
	demo := startDemo(t, nil, "--listen", "127.0.0.1:0")
	wantText(t, demo.printed(), demo.url+"/dashboard/link?code=")
	wantText(t, paste(t, demo, "marketing-atlas"), `"ok":true`, `"owner":"marketing"`, `"created_by":"agent:atlas"`)
	wantText(t, paste(t, demo, "support-atlas"), `"ok":false`, `"permission_denied"`)
	must.Eventually(t, "both calls are in the audit log", func() bool { return strings.Count(paste(t, demo, " audit "), "agent:atlas") == 2 })
	if tools := connectAsPrinted(t, demo); tools != 16 {
		t.Errorf("an MCP client got %d tools, want 16", tools)
	}

	data, _ := filepath.Glob(filepath.Join(os.TempDir(), "*", "data"))
	run(t, "grantway", "grant", "revoke", "marketing-atlas", "--data", data[0])
	must.Eventually(t, "the revocation counts", func() bool { return strings.Contains(paste(t, demo, "marketing-atlas"), "grant_not_found") })

	demo.stop(t)
	if left, err := os.ReadDir(os.TempDir()); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestTheDemoMovesOffABusyPortWithFreshTokens(t *testing.T) {
	// If this fails, the port is busy already.
	if busy, err := net.Listen("tcp", defaultListen); err == nil {
		defer busy.Close()
	}
	first, second := startDemo(t, nil), startDemo(t, nil)
	token := tokenPattern.FindString(first.printed())
	wantText(t, first.call(token, "link_stats", `{}`), `"ok":true`)
	wantText(t, second.call(token, "link_stats", `{}`), "invalid_token")
}

func TestADemoWithoutAModelSaysSoAndServesTheRest(t *testing.T) {
	assistant := startDemo(t, nil, "--sample", "assistant", "--listen", "127.0.0.1:0")
	wantText(t, assistant.printed(), "There is no model, so the agent loop is off")
	wantText(t, paste(t, assistant, "kb_search"), `"rows":[{"title":"Rolling back a release"`)

	decisions := startDemo(t, nil, "--sample", "decisions", "--listen", "127.0.0.1:0")
	wantText(t, decisions.printed(), "There is no model, so the tools are listed")
	wantText(t, paste(t, decisions, "/api/v1/tools "), "guard_tool_call")
	if a, d := connectAsPrinted(t, assistant), connectAsPrinted(t, decisions); a != 5 || d != 6 {
		t.Errorf("MCP clients got %d and %d tools, want 5 and 6", a, d)
	}
}

func TestADemosKeyReachesItsModelAndNoFile(t *testing.T) {
	const key = "key-of-the-test"
	for _, provider := range modelProviders {
		t.Run(string(provider.name), func(t *testing.T) {
			model := modeltest.New(t)
			variables := []string{provider.keyVariable + "=" + key, provider.urlVariable + "=" + model.URL}
			demo := startDemo(t, variables, "--sample", "decisions", "--listen", "127.0.0.1:0")
			wantText(t, paste(t, demo, "guard_tool_call"), `"ok":true`, `"decision":`)
			asked := model.Last()
			wantText(t, fmt.Sprint(asked.Provider, asked.Model, asked.Header), string(provider.name), provider.defaultModel, key)

			kept := demo.printed()
			must.Succeed(t, filepath.WalkDir(os.TempDir(), func(path string, _ fs.DirEntry, err error) error {
				text, _ := os.ReadFile(path) // a folder has none
				kept += string(text)
				return err
			}))
			if !strings.Contains(kept, "kind: ModelProfile") || strings.Contains(kept, key) {
				t.Error("the key was printed or written, or the demo's files were not read")
			}
		})
	}
}

func TestTheAssistantDemoRunsOnAModelWithoutAKey(t *testing.T) {
	model := modeltest.New(t)
	demo := startDemo(t, []string{"OPENAI_API_KEY=not-for-this-server"},
		"--sample", "assistant", "--model-url", model.URL, "--model", "local", "--listen", "127.0.0.1:0")
	wantText(t, paste(t, demo, "agent/run"), `"stopped_by":"final"`)
	if sent := model.Last().Header.Get("Authorization"); sent != "" {
		t.Errorf("the model got %q", sent)
	}
}

func TestAKeyGoesOnlyToItsOwnServer(t *testing.T) {
	const local = "http://127.0.0.1:1/v1"
	both := map[string]string{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a\n"}
	for name, test := range map[string]struct {
		flags     demoModel
		variables map[string]string
		want      demoModel
		refusal   string
	}{
		"the first that is set": {variables: both, want: demoModel{"OpenAI", "gpt-5.4-mini", "", "o"}},
		"a provider by flag":    {flags: demoModel{provider: "anthropic", name: "m"}, variables: both, want: demoModel{"Anthropic", "m", "", "a"}},
		"a URL by variable": {
			variables: map[string]string{"ANTHROPIC_BASE_URL": local, "ANTHROPIC_API_KEY": "a"}, want: demoModel{"Anthropic", "claude-haiku-4-5", local, "a"},
		},
		"a URL by flag":          {flags: demoModel{name: "m", url: local}, variables: both, want: demoModel{"OpenAI", "m", local, ""}},
		"a URL and key by flag":  {flags: demoModel{name: "m", url: local, key: "k"}, variables: both, want: demoModel{"OpenAI", "m", local, "k"}},
		"a key of nobody's":      {flags: demoModel{key: "k"}, variables: both, refusal: "whose key"},
		"a URL without a model":  {flags: demoModel{url: local}, refusal: "with --model"},
		"a URL with a password":  {variables: map[string]string{"OPENAI_BASE_URL": "http://u:p@127.0.0.1:1"}, refusal: "no user, password"},
		"a URL with no scheme":   {flags: demoModel{name: "m", url: "localhost:11434/v1"}, refusal: "start with http://"},
		"a provider that is not": {flags: demoModel{provider: "other"}, refusal: "openai or anthropic"},
	} {
		found, err := test.flags.resolve(func(name string) string { return test.variables[name] })
		if test.refusal != "" {
			wantText(t, fmt.Sprint(err), test.refusal)
		} else if err != nil || !found || test.flags != test.want {
			t.Errorf("%s: got %#v, %v, %v", name, test.flags, found, err)
		}
	}
}
