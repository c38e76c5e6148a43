//go:build limits

package limits_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
)

// holding keeps calls waiting until the test ends.
func holding(t *testing.T) func(*gatewaytest.Turn) bool {
	return func(turn *gatewaytest.Turn) bool {
		if turn.IsCall() {
			<-t.Context().Done()
		}
		return false
	}
}

// agents returns the manifests of a0, a1 and so on, which may call everything.
func agents(count int) (manifests string) {
	for i := range count {
		name := fmt.Sprint("a", i)
		manifests += gatewaytest.Agent(name, `"*"`, "") + gatewaytest.Grant(name, name, `"*"`, "")
	}
	return manifests
}

// by gives one of atlas's requests to one of those agents.
func by(agent int, request string) string {
	return strings.Replace(request, gatewaytest.Token("atlas"), gatewaytest.Token(fmt.Sprint("a", agent)), 1)
}

func TestCallsInFlight(t *testing.T) {
	up := quietUpstream(t, holding(t), "run")
	g := serveTools(t, small, up, agents(4))
	fill := func(agent int) {
		for range 256 {
			g.dial(t, by(agent, whole(runPath, "{}")))
		}
		gatewaytest.Eventually(t, "all are in flight", func() bool { return len(up.Calls()) == 256*(agent+1) })
	}
	fill(0)
	for range 9 * 256 {
		g.as("a0").Post(t, "s_run", "{}").Expect(t, "rate_limited", "256 calls in flight")
	}
	for agent := 1; agent < 4; agent++ {
		fill(agent)
	}
	for range 9 * 1024 {
		g.Post(t, "s_run", "{}").Expect(t, "rate_limited", "1024 calls in flight")
	}
}

func TestStreamsOfACaller(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, nil, "run"), "")
	modern := g.Speaking(protocol.Rev20260728)
	for range 1024 {
		modern.Stream(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	}
	for range 9 * 1024 {
		modern.RPC(t, "subscriptions/listen", `"notifications":{}`).Expect(t, "rate_limited", "1024 clients")
	}
}

func TestSubscriptions(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, offering("", `{"name":"t","uriTemplate":"db://{id}"}`), "run"), "")
	subscribe := func(client gatewaytest.Client, n int) gatewaytest.Reply {
		return client.RPC(t, "resources/subscribe", fmt.Sprintf(`"uri":"db://%d"`, n))
	}
	first, second, third := g.InSession(t, "{}"), g.InSession(t, "{}"), g.InSession(t, "{}")
	for n := range 1000 {
		expect(t, subscribe(first, n), n < 100, "rate_limited", "100 subscriptions")
	}
	for n := range 100 {
		subscribe(second, n).Expect(t, "ok")
	}
	for n := range 2560 - 200 {
		expect(t, subscribe(third, n), n < 56, "rate_limited", "256 subscriptions")
	}
}

// Together these bodies would decode to several GiB.
func TestLargeRequestsInFlight(t *testing.T) {
	const callers, each = 8, 5
	for name, value := range map[string]string{
		"text":    `"` + strings.Repeat("x", 8*mib-20) + `"`,
		"numbers": "[" + numbered("#", 999_000) + "]",
		"objects": "[" + numbered(strings.Repeat(`{"":`, 99)+"0"+strings.Repeat("}", 99), 9_900) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			up := quietUpstream(t, holding(t), "run")
			g := serveTools(t, large, up, agents(callers))
			request, refused := whole(runPath, `{"v":`+value+`}`), make(chan string, callers*each)
			for i := range callers * each {
				go func(conn net.Conn) {
					status := make([]byte, len("HTTP/1.1 429"))
					if _, err := conn.Read(status); t.Context().Err() == nil {
						refused <- fmt.Sprint(string(status), err)
					}
				}(g.dial(t, by(i%callers, request)))
			}
			gatewaytest.Eventually(t, "each runs or is refused", func() bool { return len(up.Calls())+len(refused) >= callers*each })
			if len(up.Calls()) == 0 || len(refused) == 0 {
				t.Fatalf("%d run, and %d were refused", len(up.Calls()), len(refused))
			}
			for len(refused) > 0 {
				if status := <-refused; !strings.Contains(status, fmt.Sprint(http.StatusTooManyRequests)) {
					t.Fatalf("refused with %s", status)
				}
			}
		})
	}
}
