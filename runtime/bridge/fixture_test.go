package bridge_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"

	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

const credential = "credential-of-a-test"

// The test binary is also the child.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "child" {
		runChild(os.Args[2])
		return
	}
	m.Run()
}

// script is the params of a request to the child, and says what it does before it replies.
type script struct {
	// Stdout and Stderr are lines to write, with $ID for the request's id.
	Stdout, Stderr []string
	// Hold leaves the request unanswered. Do is "exit", "deafen" or "flood".
	Hold bool
	Do   string
}

// receipt is the child's result.
type receipt struct {
	PID int
	// Seen has every line that the process has read.
	Seen []string
}

// runChild is a server whose manner says how it takes server/discover.
func runChild(manner string) {
	switch manner {
	case "crashes":
		fmt.Fprintln(os.Stderr, "starting")
		os.Exit(3)
	case "modern and slow":
		time.Sleep(5 * time.Second)
	}
	var seen []string
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadString('\n')
		if err != nil {
			return
		}
		seen = append(seen, strings.TrimSuffix(line, "\n"))
		var request struct {
			ID     json.RawMessage
			Method string
			Params script
		}
		if json.Unmarshal([]byte(line), &request) != nil || request.ID == nil || request.Method == "" {
			continue
		}
		reply := func(member string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, member) }
		switch {
		case request.Method != "server/discover":
			if request.Params.run(string(request.ID)); !request.Params.Hold {
				result, _ := json.Marshal(receipt{os.Getpid(), seen})
				reply(`"result":` + string(result))
			}
		case strings.HasPrefix(manner, "modern"):
			reply(`"result":{"supportedVersions":["2026-07-28"]}`)
		case manner == "refuses":
			reply(`"error":{"code":-32601,"message":"no such method"}`)
		case manner == "exits":
			os.Exit(1)
		}
	}
}

func (s script) run(id string) {
	for stream, lines := range map[io.Writer][]string{os.Stdout: s.Stdout, os.Stderr: s.Stderr} {
		for _, line := range lines {
			fmt.Fprintln(stream, strings.ReplaceAll(line, "$ID", id))
		}
	}
	switch s.Do {
	case "exit":
		os.Exit(7)
	case "deafen":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(5 * time.Minute)
	case "flood":
		for chunk := strings.Repeat("x", 1<<20); ; {
			fmt.Print(chunk)
		}
	}
}

type fixture struct {
	*bridge.Stdio
	client

	mu  sync.Mutex
	log []string
}

func start(t *testing.T, manner string, adjust ...func(*bridge.Options)) *fixture {
	f := &fixture{}
	options := bridge.Options{Command: []string{os.Args[0], "child", manner}, MaxProcesses: 8, IdleTimeout: time.Hour}
	options.Env = []string{"GORACE=atexit_sleep_ms=0"}
	options.Log = funcr.New(func(_, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log = append(f.log, line)
	}, funcr.Options{})
	for _, change := range adjust {
		change(&options)
	}
	f.Stdio = bridge.NewStdio(options)
	f.client = serve(t, f.Stdio)
	t.Cleanup(f.Close)
	return f
}

func serve(t *testing.T, handler bridge.Handler) client {
	server := httptest.NewServer(bridge.NewServer(credential, handler).Handler)
	t.Cleanup(server.Close)
	return client{t: t, ctx: t.Context(), url: server.URL + "/mcp", header: http.Header{bridge.HeaderCredential: {credential}}}
}

func (f *fixture) logged() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.log, "\n")
}

// client does what a gateway would.
type client struct {
	t      *testing.T
	ctx    context.Context
	url    string
	header http.Header
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) as(party string) client { return c.with(bridge.HeaderParty, party) }

func (c client) modern() client { return c.with(protocol.HeaderVersion, protocol.Rev20260728) }

func (c client) cancellable() (client, context.CancelFunc) {
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(c.ctx)
	return c, cancel
}

// reply is a response whose body is still to be read. If none came, its status is 0.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   *bufio.Reader
}

func (c client) send(method, body string) reply {
	request, _ := http.NewRequestWithContext(c.ctx, method, c.url, strings.NewReader(body))
	request.Header = c.header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return reply{t: c.t, body: bufio.NewReader(strings.NewReader(err.Error()))}
	}
	context.AfterFunc(c.ctx, func() { _ = response.Body.Close() })
	return reply{c.t, response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

func (c client) post(body string) reply { return c.send(http.MethodPost, body) }

// request always has the id "theirs", and the progress token "token".
func (c client) request(method string, s script) reply {
	params, _ := json.Marshal(s)
	return c.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":"theirs","method":%q,"params":{"_meta":{"progressToken":"token"},%s}`, method, params[1:]))
}

func (c client) call(s script) reply { return c.request("tools/call", s) }

// hold returns once the child is at work on a call that it does not answer.
func (c client) hold(s script) reply {
	c.t.Helper()
	s.Hold, s.Stdout = true, []string{progress}
	held := c.call(s)
	held.expectEvent(`"progressToken":"token"`)
	return held
}

func (c client) initialize() client {
	c.t.Helper()
	return c.with(protocol.HeaderSession, c.request("initialize", script{}).expect(http.StatusOK).header.Get(protocol.HeaderSession))
}

func (c client) receipt() receipt {
	c.t.Helper()
	return c.call(script{}).receipt()
}

// awaitSeen waits until the child has read a text.
func (c client) awaitSeen(text string) {
	c.t.Helper()
	must.Eventually(c.t, "the child has read "+text, func() bool { return strings.Contains(strings.Join(c.receipt().Seen, "\n"), text) })
}

func (r reply) expect(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("want HTTP %d, got %d %.500s", status, r.status, r.rest())
	}
	return r
}

func (r reply) rest() string {
	text, _ := io.ReadAll(r.body)
	return string(text)
}

// receipt requires a plain JSON reply, and so that nothing was streamed.
func (r reply) receipt() receipt {
	r.t.Helper()
	var response struct{ Result receipt }
	if text := r.expect(http.StatusOK).rest(); json.Unmarshal([]byte(text), &response) != nil || !strings.Contains(text, `"id":"theirs"`) {
		r.t.Fatalf("want a JSON reply under the request's id, got %.500s", text)
	}
	return response.Result
}

func (r reply) expectEvent(text string) {
	r.t.Helper()
	line, _ := r.expect(http.StatusOK).body.ReadString('\n')
	if end, _ := r.body.ReadString('\n'); !strings.HasPrefix(line, "data: ") || !strings.Contains(line, text) || end != "\n" {
		r.t.Fatalf("want an event with %s, got %.500q", text, line)
	}
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	must.Eventually(t, "the process has ended", func() bool {
		process, err := os.FindProcess(pid)
		return err != nil || process.Signal(syscall.Signal(0)) != nil
	})
}
