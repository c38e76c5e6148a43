//go:build limits

package limits_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

// trickle sends a byte a second, for as long as the connection lasts.
func trickle(conn net.Conn) net.Conn {
	go func() {
		for range time.Tick(time.Second) {
			if _, err := io.WriteString(conn, "x"); err != nil {
				return
			}
		}
	}()
	return conn
}

// chatter answers the tool "chatter" with progress, until the gateway hangs up or 64 MiB are sent.
func chatter(turn *gatewaytest.Turn) bool {
	if turn.Params.Text("name") != "chatter" {
		return sized(turn)
	}
	turn.Header().Set("Content-Type", "text/event-stream")
	token := turn.Params.Object("_meta").Get("progressToken")
	for i := range 1024 {
		const event = `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d,"message":"%s"}}` + "\n\n"
		if _, err := fmt.Fprintf(turn, event, token, i, strings.Repeat("x", 64*kib)); err != nil {
			break
		}
	}
	_, _ = fmt.Fprintf(turn, "data: %s\n\n", turn.Response(`{"content":[]}`))
	return true
}

func TestSlowAndStalledClientsAreCutOffAndHoldUpNobody(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, chatter, "run", "chatter"), "")

	// These stop reading first, so their time is up before that of the others.
	unread := map[string]io.Reader{}
	for name, request := range map[string]string{
		"reply":  whole(runPath, fmt.Sprintf(`{"size":%d}`, 30*mib)),
		"stream": whole("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_chatter","_meta":{"progressToken":1}}}`, "Accept: application/json, text/event-stream"),
	} {
		response, err := http.ReadResponse(bufio.NewReader(g.dial(t, request)), nil) //nolint:bodyclose // dial closes the connection.
		must.Succeed(t, err)
		unread[name] = response.Body
	}

	unfinishedBody := head(runPath, "Content-Length: 8000000") + "\r\n" + `{"v":"`
	stalled := map[string][]net.Conn{
		"slow headers": {trickle(g.dial(t, head(runPath)+"Padding: "))},
		"a slow body":  {trickle(g.dial(t, unfinishedBody))},
	}
	for range 300 {
		for name, text := range map[string]string{"nothing": "", "some headers": head(runPath), "part of a body": unfinishedBody} {
			stalled[name] = append(stalled[name], g.dial(t, text))
		}
	}
	g.Post(t, "s_run", "{}").Expect(t, "ok")
	g.Post(t, "s_run", padded(`{"v":"…"}`, mib)).Expect(t, "ok")

	t.Parallel() // the other tests run while this one waits its minute
	for name, conns := range stalled {
		for _, conn := range conns {
			must.Succeed(t, conn.SetReadDeadline(time.Now().Add(patience)))
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("a client that sends %s is still connected", name)
			}
		}
	}
	for name, body := range unread {
		if size, err := io.Copy(io.Discard, body); err == nil {
			t.Errorf("the gateway kept a %s of %d bytes for a client that did not read", name, size)
		}
	}
}
