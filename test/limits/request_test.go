//go:build limits

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/runtime/protocol"
)

const runPath = "/api/v1/tools/s_run"

func TestRequestSize(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, nil, "run"), "")
	for path, text := range map[string]string{
		runPath: `{"v":"…"}`,
		"/mcp":  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_run","arguments":{"v":"…"}}}`,
	} {
		around(8*mib, func(size int, within bool) {
			body := padded(text, size)
			chunked := head(path, "Transfer-Encoding: chunked") + fmt.Sprintf("\r\n%x\r\n%s\r\n0\r\n\r\n", size, body)
			for _, request := range []string{whole(path, body), chunked} {
				expect(t, replyOn(t, g.dial(t, request)), within, "too_large", "8 MiB")
			}
		})
	}
}

func TestHeaderSize(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, nil, "run"), "")
	// net/http allows one buffer more than it is told to.
	for size, want := range map[int]int{64 * kib: http.StatusOK, 69 * kib: http.StatusRequestHeaderFieldsTooLarge, 640 * kib: http.StatusRequestHeaderFieldsTooLarge} {
		if reply := replyOn(t, g.dial(t, padded(whole(runPath, "", "Padding: …"), size))); reply.Status != want {
			t.Errorf("%d bytes: %s", size, reply)
		}
	}
}

func TestTheShapeOfJSON(t *testing.T) {
	g := serveTools(t, large, quietUpstream(t, nil, "run"), "")
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	around(128, func(depth int, within bool) {
		expect(t, g.Post(t, "s_run", `{"v":`+nested(depth-1)+`}`), within, "invalid_request", "128 levels")
		expect(t, g.Call(t, "s_run", `{"v":`+nested(depth-3)+`}`), within, "invalid_request", "128 levels")
	})
	g.Post(t, "s_run", `{"v":`+nested(4*mib-10)+`}`).Expect(t, "invalid_request", "128 levels")
	around(400, func(size int, within bool) {
		expect(t, g.Post(t, "s_run", `{"v":`+strings.Repeat("7", size)+`}`), within, "invalid_request", "400 characters")
		expect(t, g.Post(t, "s_run", fmt.Sprintf(`{"v":1e-%d}`, size)), within, "invalid_request", "exponent of 400")
	})
	around(1_000_000, func(values int, within bool) {
		values = min(values, 4*mib-10) // as many as a request can hold
		expect(t, g.Post(t, "s_run", `{"v":[`+numbered("0", values-1)+`]}`), within, "invalid_request", "1000000 values")
	})
}

func TestBatchSize(t *testing.T) {
	g := serve(t, small, quietUpstream(t, nil, "run"), "")
	around(32, func(entries int, within bool) {
		reply := g.With(protocol.HeaderVersion, protocol.Rev20250326).Do(t, http.MethodPost, "/mcp", "["+numbered(`{"jsonrpc":"2.0","id":#,"method":"ping"}`, entries)+"]")
		if !within {
			reply.Expect(t, "batch_too_large", "32 entries")
		} else if strings.Count(reply.Body, `"result"`) != entries {
			t.Fatal(reply)
		}
	})
}

func TestTheLoopsOfConditions(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, nil, "run"),
		gatewaytest.Agent("scout", `"*"`, "")+gatewaytest.Grant("pairs", "scout", `"*"`, `condition: "args.v.all(a, args.v.all(b, a == b))"`))
	for count, within := range map[int]bool{10: true, 30_000: false, 300_000: false} {
		expect(t, g.as("scout").Post(t, "s_run", `{"v":[`+numbered("1", count)+`]}`), within, "permission_denied", "condition")
	}
}

func TestTheMessageOfARun(t *testing.T) {
	profile := modeltest.New(t).Profile("main", v1alpha1.ProviderOpenAI, "")
	g := serveTools(t, small, quietUpstream(t, nil, "run"), gatewaytest.Tenant("agentRun: {profile: main}")+profile)
	around(20_000, func(characters int, within bool) {
		reply := g.Do(t, http.MethodPost, "/api/v1/agent/run", `{"message":"`+strings.Repeat("é", characters)+`"}`)
		if !within {
			reply.Expect(t, "invalid_arguments", "20000 characters")
		} else if reply.Text("stopped_by") != "final" {
			t.Fatal(reply)
		}
	})
}
