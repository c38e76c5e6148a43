package cli

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const demoReady = "Ctrl-C"

type withHeader struct{ name, value string }

func (h withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(h.name, h.value)
	return http.DefaultTransport.RoundTrip(request)
}

func TestTheDemosPrintedCommandsWork(t *testing.T) {
	temp := filepath.Join(t.TempDir(), "it's temporary")
	must(t, os.Mkdir(temp, 0o700))
	t.Setenv("TMPDIR", temp)
	demo := start(t, demoReady, "demo", "--listen", "127.0.0.1:0")

	commands := regexp.MustCompile(`(?m)(^    .*\n)+`).FindAllString(demo.printed(), -1)
	if len(commands) != 6 {
		t.Fatalf("found %d commands, want 6", len(commands))
	}
	paste := func(step int) string { return run(t, "sh", "-c", commands[0]+commands[step-1]) }
	wantText(t, paste(2), `"ok":true`, `"code":"sale"`, `"owner":"marketing"`, `"created_by":"agent:atlas"`)
	wantText(t, paste(3), `"ok":false`, `"permission_denied"`)
	wantText(t, paste(4), `"rows":[]`)
	eventually(t, "the three calls are in the audit log", func() bool { return strings.Count(paste(5), "agent:") == 3 })
	wantText(t, paste(5), "marketing-atlas", "permission_denied", "agent:scout")

	// The SDK's client stands in for Claude Code, with the URL and header that it would be given.
	words := strings.Split(run(t, "sh", "-c", `claude() { printf '%s\n' "$@"; };`+commands[0]+commands[5]), "\n")
	name, value, _ := strings.Cut(words[len(words)-1], ": ")
	transport := &mcp.StreamableClientTransport{Endpoint: words[len(words)-3], HTTPClient: &http.Client{Transport: withHeader{name, value}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	must(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "resolve_link", Arguments: map[string]any{"code": "sale", "grant_id": "marketing-atlas"},
	})
	must(t, err)
	wantText(t, result.Content[0].(*mcp.TextContent).Text, "https://example.com/spring-sale")
	must(t, session.Close())

	demo.stop(t)
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestTheLinkShortener(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	demo := start(t, demoReady, "demo", "--listen", "127.0.0.1:0")
	tokens := tokenPattern.FindAllString(demo.printed(), -1)
	atlas, scout := tokens[0], tokens[1]

	for _, step := range []struct{ token, tool, arguments, want string }{
		{atlas, "shorten_link", `{"url": "http://example.com/a", "code": "x"}`, `"owner":"marketing"`},
		{atlas, "shorten_link", `{"url": "http://example.com/a", "code": "x"}`, `"ok":true`},
		{atlas, "shorten_link", `{"url": "http://example.com/b", "code": "x"}`, "already leads to another URL"},
		{scout, "resolve_link", `{"code": "x"}`, `"rows":[]`},
		{scout, "shorten_link", `{"url": "https://example.com/c", "code": "x"}`, `"owner":"support"`},
		{atlas, "resolve_link", `{"code": "x"}`, "grant_ambiguous"},
		{atlas, "resolve_link", `{"code": "x", "grant_id": "support-atlas"}`, "example.com/c"},
		{atlas, "resolve_link", `{"code": "x", "grant_id": "marketing-atlas"}`, "example.com/a"},
		{scout, "link_stats", `{}`, `"url":"https://example.com/c","visits":1,"created_by":"agent:scout"`},
		{scout, "shorten_link", `{"url": "https://example.com/random"}`, `"code":"`},
		{scout, "shorten_link", `{"url": "http://example.com"}`, "permission_denied"},
		{atlas, "shorten_link", `{"url": "javascript:alert(1)"}`, "invalid_arguments"},
		{atlas, "shorten_link", `{"url": "https://example.com/\n"}`, "invalid_arguments"},
		{atlas, "shorten_link", `{"url": "https://example.com", "owner": "support"}`, "invalid_arguments"},
	} {
		wantText(t, demo.call(step.token, step.tool, step.arguments), step.want)
	}
}

func TestTheDemoMovesOffABusyPortWithFreshTokens(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	// If this fails, the port is busy already.
	if busy, err := net.Listen("tcp", defaultListen); err == nil {
		defer busy.Close()
	}
	first, second := start(t, demoReady, "demo"), start(t, demoReady, "demo")
	token := tokenPattern.FindString(first.printed())
	wantText(t, first.call(token, "link_stats", `{}`), `"ok":true`)
	wantText(t, second.call(token, "link_stats", `{}`), "invalid_token")
}
