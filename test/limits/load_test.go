//go:build limits

package limits_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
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

// flood wants each of many requests refused. They go together, since the gateway delays a flood's refusals.
func flood(t *testing.T, count int, naming string, send func(n int) gatewaytest.Reply) {
	t.Helper()
	const clients = 512
	replies := make([]gatewaytest.Reply, count)
	var sending sync.WaitGroup
	for first := range clients {
		sending.Go(func() {
			for n := first; n < count; n += clients {
				replies[n] = send(n)
			}
		})
	}
	sending.Wait()
	for _, reply := range replies {
		reply.Expect(t, "rate_limited", naming)
	}
}

func TestCallsInFlight(t *testing.T) {
	up := quietUpstream(t, holding(t), "run")
	g := serveTools(t, small, up, agents(4))
	fill := func(agent int) {
		for range 256 {
			g.dial(t, by(agent, whole(runPath, "{}")))
		}
		must.Eventually(t, "all are in flight", func() bool { return len(up.Calls()) == 256*(agent+1) })
	}
	fill(0)
	flood(t, 9*256, "256 calls in flight", func(int) gatewaytest.Reply { return g.as("a0").Post(t, "s_run", "{}") })
	for agent := 1; agent < 4; agent++ {
		fill(agent)
	}
	flood(t, 9*1024, "1024 calls in flight", func(int) gatewaytest.Reply { return g.Post(t, "s_run", "{}") })
}

func TestStreamsOfACaller(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, nil, "run"), "")
	modern := g.Speaking(protocol.Rev20260728)
	for range 1024 {
		modern.Stream(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	}
	flood(t, 9*1024, "1024 clients", func(int) gatewaytest.Reply { return modern.RPC(t, "subscriptions/listen", `"notifications":{}`) })
}

func TestSubscriptions(t *testing.T) {
	g := serveTools(t, small, quietUpstream(t, offering("", `{"name":"t","uriTemplate":"db://{id}"}`), "run"), "")
	subscribe := func(client gatewaytest.Client, n int) gatewaytest.Reply {
		return client.RPC(t, "resources/subscribe", fmt.Sprintf(`"uri":"db://%d"`, n))
	}
	sessions := []gatewaytest.Client{g.InSession(t, "{}"), g.InSession(t, "{}"), g.InSession(t, "{}")}
	for n := range 256 {
		subscribe(sessions[n/100], n).Expect(t, "ok")
	}
	flood(t, 9*100, "100 subscriptions", func(n int) gatewaytest.Reply { return subscribe(sessions[0], 1000+n) })
	subscribe(sessions[2], 256).Expect(t, "rate_limited", "256 subscriptions")
	flood(t, 9*256, "subscriptions", func(n int) gatewaytest.Reply { return subscribe(sessions[2], 1000+n) })
}

// Together these bodies would decode to several GiB.
func TestLargeRequestsInFlight(t *testing.T) {
	const callers = 8
	nested := strings.Repeat(`{"":`, 99) + "0" + strings.Repeat("}", 99)
	for name, c := range map[string]struct {
		value    string
		requests int
	}{
		"text":         {`"` + strings.Repeat("x", 8*mib-20) + `"`, 80},
		"numbers":      {"[" + numbered("#", 999_000) + "]", 40},
		"objects":      {"[" + numbered(nested, 9_900) + "]", 40},
		"small bodies": {"[" + numbered(nested, 250) + "]", 256},
	} {
		t.Run(name, func(t *testing.T) {
			up := quietUpstream(t, holding(t), "run")
			g := serveTools(t, large, up, agents(callers))
			requests, refused := make([]string, callers), make(chan string, c.requests)
			for i := range requests {
				requests[i] = by(i, whole(runPath, `{"v":`+c.value+`}`))
			}
			for i := range c.requests {
				go func(conn net.Conn) {
					status := make([]byte, len("HTTP/1.1 429"))
					if _, err := conn.Read(status); t.Context().Err() == nil {
						refused <- fmt.Sprint(string(status), err)
					}
				}(g.dial(t, requests[i%callers]))
			}
			must.Eventually(t, "each runs or is refused", func() bool { return len(up.Calls())+len(refused) >= c.requests })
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
