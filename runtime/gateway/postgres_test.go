package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

func TestOnPostgreSQL(t *testing.T) {
	db := postgres.Start(t)
	replicasOn := func(t *testing.T, url, manifests string) (one, two *gatewaytest.Gateway) {
		return start(t, manifests, gatewaytest.OnDatabase(url)), start(t, manifests, gatewaytest.OnDatabase(url))
	}

	t.Run("a SQLite store is carried over once", func(t *testing.T) {
		up := upstream(t, "run", "hangs")
		up.Script(failsByName)
		manifests := remote("s", up.URL, "access: Token, cost: 1, toolRules: [{match: hangs, timeout: 200ms}]") + agent("atlas", `"*"`, "credits: {limit: 9}") +
			limit("l", "limits: [{count: 3, window: 1h}]")
		old := start(t, manifests)
		old.As("atlas").Post(t, "s_run", `{"request_id":"key-0001"}`).Expect(t, "ok")
		old.As("atlas").Post(t, "s_hangs", "").Expect(t, "upstream_timeout")
		before, url := fmt.Sprint(old.Audit(t)), db.NewDatabase()

		for range 2 {
			g := start(t, manifests, old.SameData, gatewaytest.OnDatabase(url))
			must.Equal(t, "audit log", fmt.Sprint(g.Audit(t)), before)
			must.Equal(t, "held", len(g.Admin(t, http.MethodGet, "/admin/held").Names()), 1)
			g.Stop()
		}
		old.As("atlas").Post(t, "s_run", "").Expect(t, "store_unavailable")
		g := start(t, manifests, gatewaytest.OnDatabase(url))
		g.As("atlas").Post(t, "s_run", `{"request_id":"key-0001"}`).Expect(t, "ok")
		must.Equal(t, "left of the limit", admitted(t, g.As("atlas"), "s_run"), 1)
		must.Equal(t, "balances and calls", fmt.Sprint(balances(t, g), len(up.Calls())), "agent:atlas=3/93")

		refuses := func(options gateway.Options, url, want string) {
			t.Helper()
			if url != "" {
				gatewaytest.OnDatabase(url)(&options)
			}
			if err := gateway.Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("want %q, got %v", want, err)
			}
		}
		other := start(t, manifests)
		other.Stop()
		old.Stop()
		refuses(old.Options, "", "carried over")
		refuses(old.Options, db.NewDatabase(), "another database")
		refuses(other.Options, url, "can't be merged")
	})

	t.Run("a session follows its caller", func(t *testing.T) {
		for _, mode := range []string{"PerCaller", "Shared"} {
			up, state, url := upstream(t, "run"), &sessions{}, db.NewDatabase()
			up.Script(state.script)
			manifests := atlas + remote("s", up.URL, "sessions: {mode: "+mode+"}")
			one, two := replicasOn(t, url, manifests)
			session := func(g *gatewaytest.Gateway) string {
				return g.As("atlas").Post(t, "s_run", "").Expect(t, "ok").Text("data", "session")
			}
			must.Equal(t, mode, session(one), session(two))
			state.epoch.Add(1)
			renewed := session(two)
			must.Equal(t, "after the server's restart", session(one), renewed)
			one.Stop()
			two.Stop()
			must.Equal(t, "after every replica's", session(start(t, manifests, gatewaytest.OnDatabase(url))), renewed)
			for _, turn := range up.Received("") {
				must.Equal(t, "the session was ended", turn.Request.Method == http.MethodDelete && turn.Request.Header.Get(protocol.HeaderSession) == renewed, false)
			}
		}
	})

	t.Run("a client's settings and stream may be at any replica", func(t *testing.T) {
		l := newLibrary(t, "lib", "modern")
		one, two := replicasOn(t, db.NewDatabase(), atlas+remote("lib", l.url, "timeout: 1h"))
		here := one.As("atlas").InSession(t, "{}")
		there := here
		there.URL = two.URL
		must.Eventually(t, "the log level is in force at the other", func() bool {
			here.RPC(t, "logging/setLevel", `"level":"error"`).Expect(t, "ok")
			return len(there.Call(t, "lib_work", "{}").Earlier) == 1
		})

		stream := there.Stream(t, "", "")
		here.RPC(t, "resources/subscribe", `"uri":"doc://readme"`).Expect(t, "ok")
		_ = l.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "doc://readme"})
		must.Equal(t, "update", stream.Next().Text("params", "uri"), "doc://readme")

		replied := make(chan gatewaytest.Reply)
		go func() { replied <- there.Call(t, "lib_wait", "{}") }()
		must.Eventually(t, "the call waits", func() bool { return l.waiting.Load() == 1 })
		here.Do(t, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		(<-replied).Expect(t, "cancelled")
	})

	t.Run("with the store down only the calls that need it are refused", func(t *testing.T) {
		up := upstream(t, "charged", "free", "last")
		g := start(t, atlas+remote("s", up.URL, "toolRules: [{match: charged, cost: 1}]"), gatewaytest.OnDatabase(db.NewDatabase()))
		client, running, finish := g.As("atlas"), make(chan gatewaytest.Reply), make(chan struct{})
		up.Script(func(turn *turn) bool {
			if turn.Params.Text("name") == "last" {
				<-finish
			}
			return false
		})
		const key = `{"request_id":"key-0001"}`
		go func() { running <- client.Post(t, "s_last", key) }()
		must.Eventually(t, "the call runs", func() bool { return len(up.Calls()) == 1 })

		db.Crash()
		close(finish)
		(<-running).Expect(t, "request_in_progress")
		client.Post(t, "s_charged", "").Expect(t, "store_unavailable")
		client.Post(t, "s_free", `{"request_id":"key-0002"}`).Expect(t, "store_unavailable")
		client.Post(t, "s_free", "").Expect(t, "ok")
		must.Equal(t, "calls", len(up.Calls()), 2)

		db.Up()
		must.Eventually(t, "the result is stored", func() bool { return client.Post(t, "s_last", key).Outcome() == "ok" })
		must.Eventually(t, "charged calls run", func() bool { return client.Post(t, "s_charged", "").Outcome() == "ok" })
		must.Equal(t, "calls", len(up.Calls()), 3)
		must.Equal(t, "the password is in the log", strings.Contains(g.Output.String(), "hunter2"), false)
	})
}
