package cli

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/grantway/grantway/test/must"
)

// process is a running `grantway`, which collects its own output.
type process struct {
	cmd *exec.Cmd
	url string

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// start returns once the program has printed ready, along with its URL.
func start(t *testing.T, ready string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(t.Context(), "grantway", args...)}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	must.Succeed(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Wait() // the test's context has killed it, unless it was stopped
		if t.Failed() {
			t.Logf("grantway %s printed:\n%s", args[0], p.printed())
		}
	})
	p.awaitOutput(t, ready)
	p.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.printed())
	return p
}

func (p *process) awaitOutput(t *testing.T, text string) {
	t.Helper()
	must.Eventually(t, "the program prints "+text, func() bool { return strings.Contains(p.printed(), text) })
}

func (p *process) stop(t *testing.T) {
	t.Helper()
	must.Succeed(t, p.cmd.Process.Signal(syscall.SIGTERM))
	must.Succeed(t, p.cmd.Wait())
}

// call calls a tool over REST. It returns the reply's body, or else the error's text.
func (p *process) call(token, tool, arguments string) string {
	request, err := http.NewRequest(http.MethodPost, p.url+"/api/v1/tools/"+tool, strings.NewReader(arguments))
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

// run runs a command to its end, and returns its standard output.
func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Errorf("%s %v: %v\n%s", name, args, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in: %s", want, got)
		}
	}
}
