//go:build limits

// Package limits_test tries each stated limit at, above and ten times above its size, on the real program.
// The kernel caps the program's memory and CPU time, so a busy machine fails no test.
package limits_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

var program = flag.String("gateway", "grantway", "the program to test")

const (
	kib = 1 << 10
	mib = 1 << 20

	// patience is how long a test waits for what must come by itself.
	patience = 3 * time.Minute
)

// caps are what a gateway may use in its whole life.
type caps struct{ memoryMiB, cpuSeconds int }

var (
	small = caps{memoryMiB: 512, cpuSeconds: 10}
	large = caps{memoryMiB: 1536, cpuSeconds: 30}
)

var (
	listening  = regexp.MustCompile(`msg=Serving .*listen=(\S+)`)
	peakMemory = regexp.MustCompile(`VmHWM:\s*(.*)`)
)

// gateway is a client of a running gateway, as the agent atlas.
type gateway struct {
	gatewaytest.Client
	output *gatewaytest.Output
}

// command is the program under caps, with these manifests as its -f.
func command(t *testing.T, limit caps, manifests string, args ...string) *exec.Cmd {
	t.Helper()
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$@" -f tenant.yaml`, limit.memoryMiB*kib, limit.cpuSeconds)
	cmd := exec.Command("sh", append([]string{"-c", script, "sh", *program}, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"GOMAXPROCS=2", "PATH=" + os.Getenv("PATH")} // memory would otherwise grow with the machine's cores
	manifests = strings.ReplaceAll(manifests, "---\n{kind:", "---\n{apiVersion: grantway.dev/v1alpha1, kind:")
	must.Succeed(t, os.WriteFile(filepath.Join(cmd.Dir, "tenant.yaml"), []byte(manifests), 0o600))
	return cmd
}

// serve runs a gateway whose server s is up, and which must still answer when the test ends.
func serve(t *testing.T, limit caps, up *gatewaytest.Upstream, manifests string) gateway {
	t.Helper()
	g := gateway{output: &gatewaytest.Output{}}
	cmd := command(t, limit, gatewaytest.Atlas+gatewaytest.Remote("s", up.URL, "timeout: 5m")+manifests, "serve", "--listen", "127.0.0.1:0", "--ops-listen", "")
	cmd.Stdout, cmd.Stderr = g.output, g.output
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() {
		if reply := g.RPC(t, "ping", ""); reply.Outcome() != "ok" {
			t.Errorf("the gateway no longer answers: %s", reply)
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_ = cmd.Process.Kill() // a cap may have ended it already
		_ = cmd.Wait()
		t.Logf("%s of CPU, %s", (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Round(time.Millisecond), peakMemory.Find(status))
		if t.Failed() {
			t.Logf("the gateway's log starts:\n%.1500s", g.output)
		}
	})

	must.Eventually(t, "it serves", func() bool { return listening.MatchString(g.output.String()) })
	g.URL = "http://" + listening.FindStringSubmatch(g.output.String())[1]
	g.Client = g.as("atlas")
	return g
}

// serveTools is serve, and waits until the server's tools are listed.
func serveTools(t *testing.T, limit caps, up *gatewaytest.Upstream, manifests string) gateway {
	t.Helper()
	g := serve(t, limit, up, manifests)
	must.Eventually(t, "the tools are listed", func() bool { return len(g.serverTools(t)) > 0 })
	return g
}

func (g gateway) serverTools(t *testing.T) []string {
	return slices.DeleteFunc(g.Tools(t), func(name string) bool { return !strings.HasPrefix(name, "s_") })
}

func (g gateway) as(agent string) gatewaytest.Client {
	return g.With("Authorization", "Bearer "+gatewaytest.Token(agent))
}

// quietUpstream answers calls with an empty result, unless a script does.
func quietUpstream(t *testing.T, script func(*gatewaytest.Turn) bool, tools ...string) *gatewaytest.Upstream {
	up := gatewaytest.NewUpstream(t, tools...)
	up.Script(func(turn *gatewaytest.Turn) bool {
		return script != nil && script(turn) || turn.IsCall() && turn.Result(`{"content":[]}`)
	})
	return up
}

// head is the start of one of atlas's requests, up to the last of its headers.
func head(path string, headers ...string) string {
	usual := []string{"POST " + path + " HTTP/1.1", "Host: localhost", "Authorization: Bearer " + gatewaytest.Token("atlas"), "Content-Type: application/json"}
	return strings.Join(append(usual, headers...), "\r\n") + "\r\n"
}

// whole is one of atlas's requests.
func whole(path, body string, headers ...string) string {
	return head(path, append(headers, fmt.Sprint("Content-Length: ", len(body)))...) + "\r\n" + body
}

// dial writes in the background, since a refusal may come before the end, and then nothing reads the rest.
func (g gateway) dial(t *testing.T, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	must.Succeed(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must.Succeed(t, conn.SetDeadline(time.Now().Add(patience)))
	go func() { _, _ = io.WriteString(conn, text) }()
	return conn
}

func replyOn(t *testing.T, conn net.Conn) gatewaytest.Reply {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.Succeed(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return gatewaytest.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

// around calls try at a limit, just above it, and ten times above it.
func around(limit int, try func(size int, within bool)) {
	try(limit, true)
	try(limit+1, false)
	try(10*limit, false)
}

// expect wants "ok" within a limit, and past it a refusal that names the limit.
func expect(t *testing.T, reply gatewaytest.Reply, within bool, code, naming string) {
	t.Helper()
	if within {
		reply.Expect(t, "ok")
	} else {
		reply.Expect(t, code, naming)
	}
}

// padded makes a text of the given size, by filling the place of its "…".
func padded(text string, size int) string {
	return strings.Replace(text, "…", strings.Repeat("x", size-len(text)+len("…")), 1)
}

// numbered joins count copies of a text, each with its own number in place of any "#".
func numbered(text string, count int) string {
	copies := make([]string, count)
	for i := range copies {
		copies[i] = text
		if strings.Contains(text, "#") {
			copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
		}
	}
	return strings.Join(copies, ",")
}
