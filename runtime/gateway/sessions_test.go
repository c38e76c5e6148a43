package gateway_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

// sessions makes an upstream hand out session ids, and forget them all when its epoch moves.
type sessions struct{ epoch, opened, ended atomic.Int64 }

func (s *sessions) script(turn *turn) bool {
	epoch := fmt.Sprint(s.epoch.Load(), "-")
	switch id := turn.Request.Header.Get(protocol.HeaderSession); {
	case turn.Method == "initialize":
		turn.Header().Set(protocol.HeaderSession, fmt.Sprint(epoch, s.opened.Add(1)))
		return turn.Result(hello)
	case id == "":
		return turn.Reply(400, "text/plain", "no session")
	case !strings.HasPrefix(id, epoch):
		return turn.Reply(404, "text/plain", "unknown session")
	case turn.Request.Method == http.MethodDelete:
		s.ended.Add(1)
		return true
	case turn.IsCall():
		return turn.Result(fmt.Sprintf(`{"content":[],"structuredContent":{"session":%q}}`, id))
	}
	return false
}

func TestOneReinitializationServesAllWaiters(t *testing.T) {
	up, state := upstream(t, "run"), &sessions{}
	up.Script(state.script)
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
	client.Post(t, "s_run", "").Expect(t, "ok")

	state.epoch.Add(1)
	before := state.opened.Load()
	must.Equal(t, "successes", concurrently(20, func() string { return client.Post(t, "s_run", "").Outcome() })["ok"], 20)
	must.Equal(t, "new sessions", state.opened.Load()-before, 1)
}

// recreated is an Agent of a name that another had, with the token of "successor".
func recreated(name string) string {
	return strings.Replace(agent("successor", `"*"`, ""), `name: "successor"`, fmt.Sprintf("name: %q", name), 1)
}

func concurrently(n int, outcome func() string) map[string]int {
	var mu sync.Mutex
	var wg sync.WaitGroup
	counts := map[string]int{}
	for range n {
		wg.Go(func() {
			result := outcome()
			mu.Lock()
			defer mu.Unlock()
			counts[result]++
		})
	}
	wg.Wait()
	return counts
}

func TestSessionsKeepCallersApart(t *testing.T) {
	up, state := upstream(t, "run", "open"), &sessions{}
	up.Script(state.script)
	callers := atlas + grant("second", "atlas", `"*"`, "owner: sales") + agent("other", `"*"`, "") + grant("other", "other", `"*"`, "")
	server := func(settings string) string {
		return remote("s", up.URL, "toolRules: [{match: open, access: Public}], sessions: {"+settings+"}")
	}
	g := start(t, callers+server(""))
	distinct := func() int {
		var ids []string
		for range 2 {
			for _, client := range []gatewaytest.Client{g.As("atlas").With("Grantway-Grant", "everything"), g.As("atlas").With("Grantway-Grant", "second"), g.As("other")} {
				ids = append(ids, client.Post(t, "s_run", "").Expect(t, "ok").Text("data", "session"))
			}
			ids = append(ids, g.As("").Post(t, "s_open", "").Expect(t, "ok").Text("data", "session"))
		}
		slices.Sort(ids)
		return len(slices.Compact(ids))
	}
	must.Equal(t, "one for each caller and owner, and each anonymous call", distinct(), 5)

	before := g.As("other").Post(t, "s_run", "").Text("data", "session")
	g.Apply(t, atlas+server(""))
	g.Apply(t, atlas+recreated("other")+grant("other", "other", `"*"`, "")+server(""))
	must.Equal(t, "a recreated Agent inherits the session", g.As("successor").Post(t, "s_run", "").Expect(t, "ok").Text("data", "session") == before, false)

	g.Apply(t, callers+server("mode: Shared"))
	must.Equal(t, "shared", distinct(), 1)
	g.Apply(t, callers+server("maxSessions: 1"))
	first := g.As("other").Post(t, "s_run", "").Text("data", "session")
	g.As("").Post(t, "s_open", "").Expect(t, "rate_limited")
	g.As("atlas").Post(t, "s_run", `{"grant_id":"second"}`).Expect(t, "ok")
	must.Equal(t, "the idle session was kept at the cap", g.As("other").Post(t, "s_run", "").Expect(t, "ok").Text("data", "session") == first, false)

	g.Apply(t, callers+server("idleTimeout: 1ms"))
	before = g.As("other").Post(t, "s_run", "").Text("data", "session")
	must.Eventually(t, "the idle session is ended", func() bool {
		return slices.ContainsFunc(up.Received(""), func(turn *turn) bool {
			return turn.Request.Method == http.MethodDelete && turn.Request.Header.Get(protocol.HeaderSession) == before
		})
	})
	g.Stop()
	must.Equal(t, "sessions left open", state.opened.Load()-state.ended.Load(), 0)
}

func TestACallThatMayHaveRunIsNeverSentAgain(t *testing.T) {
	elsewhere := upstream(t, "run")
	for name, script := range map[string]func(*turn) bool{
		"a dropped connection": func(*turn) bool { panic(http.ErrAbortHandler) },
		"a 503":                func(turn *turn) bool { return turn.Reply(503, "text/plain", "") },
		"garbage":              func(turn *turn) bool { return turn.Reply(200, "application/json", "<html>") },
		"another id": func(turn *turn) bool {
			return turn.Reply(200, "application/json", `{"jsonrpc":"2.0","id":"x","result":{}}`)
		},
		"an empty stream":         func(turn *turn) bool { return turn.Reply(200, "text/event-stream", "") },
		"a huge reply":            func(turn *turn) bool { return turn.Result(`{"a":"` + strings.Repeat("x", 32<<20) + `"}`) },
		"an endless line":         func(turn *turn) bool { return turn.Reply(200, "text/event-stream", strings.Repeat("x", 33<<20)) },
		"a redirect after acting": func(turn *turn) bool { turn.Header().Set("Location", "/done"); return turn.Reply(307, "", "") },
		"a redirect elsewhere":    func(turn *turn) bool { turn.Header().Set("Location", elsewhere.URL); return turn.Reply(307, "", "") },
	} {
		t.Run(name, func(t *testing.T) {
			up := upstream(t, "run")
			client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
			client.Post(t, "s_run", "").Expect(t, "ok")
			up.Script(func(turn *turn) bool { return turn.IsCall() && script(turn) })
			client.Post(t, "s_run", "").Expect(t, "upstream_unavailable")
			must.Equal(t, "calls", len(up.Calls())+len(elsewhere.Calls()), 2)
			up.Script(nil)
			client.Post(t, "s_run", "").Expect(t, "ok")
		})
	}
}

func ownError(turn *turn, status, code int) bool {
	return turn.Reply(status, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"declined"}}`, turn.ID, code))
}

func TestAToolsOwn4xxIsNotTakenForALostSession(t *testing.T) {
	for name, c := range map[string]struct {
		script func(*turn) bool
		want   string
	}{
		"400 with an error":  {func(turn *turn) bool { return ownError(turn, 400, -32000) }, "tool_failed"},
		"422 with an error":  {func(turn *turn) bool { return ownError(turn, 422, -32603) }, "tool_failed"},
		"400 with a result":  {func(turn *turn) bool { return turn.Reply(400, "application/json", turn.Response(`{"isError":true}`)) }, "tool_failed"},
		"400 with no answer": {func(turn *turn) bool { return turn.Reply(400, "text/plain", "no") }, "upstream_unavailable"},
		"408":                {func(turn *turn) bool { return turn.Reply(408, "text/plain", "") }, "upstream_unavailable"},
	} {
		for _, stateful := range []bool{false, true} {
			up, state := upstream(t, "run"), &sessions{}
			up.Script(func(turn *turn) bool { return turn.IsCall() && c.script(turn) || stateful && state.script(turn) })
			reply := start(t, atlas+remote("s", up.URL, "")).As("atlas").Post(t, "s_run", "").Expect(t, c.want)
			if len(up.Calls()) != 1 || strings.Contains(reply.Body, "safe to retry") {
				t.Errorf("%s: it ran %d times, and the caller got %s", name, len(up.Calls()), reply)
			}
		}
	}
}

func TestAServerThatForgetsWith400OrChangesEraIsFoundAgain(t *testing.T) {
	up, state := upstream(t, "run"), &sessions{}
	legacy := func(turn *turn) bool {
		if id := turn.Request.Header.Get(protocol.HeaderSession); id != "" && !strings.HasPrefix(id, fmt.Sprint(state.epoch.Load())) {
			return ownError(turn, 400, -32000)
		}
		return state.script(turn)
	}
	up.Script(func(turn *turn) bool {
		return turn.Method == "server/discover" && turn.Result(`{"supportedVersions":["2026-07-28"]}`)
	})
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")
	up.Script(legacy)
	client.Post(t, "s_run", "").Expect(t, "ok", `"0-`)
	state.epoch.Add(1)
	client.Post(t, "s_run", "").Expect(t, "ok", `"1-`)
}

func TestSubscriptionsAreCappedAndLeaveRoomForOthers(t *testing.T) {
	g := start(t, atlas+remote("lib", newLibrary(t, "lib", "legacy").url, "sessions: {maxSessions: 4}, toolRules: [{match: resources/read, access: Public}]")+
		limit("anonymous", "subjects: [{kind: Anonymous}], limits: [{count: 3, window: 1h}]"))
	subscribe := func(client gatewaytest.Client, page int) gatewaytest.Reply {
		return client.RPC(t, "resources/subscribe", fmt.Sprintf(`"uri":"page://wiki/%d"`, page))
	}
	stranger := g.As("").InSession(t, "{}")
	subscribe(stranger, 1).Expect(t, "ok")
	subscribe(stranger, 2).Expect(t, "ok")
	for range 3 {
		subscribe(stranger, 3).Expect(t, "rate_limited", "sessions") // and not the limit, of which a refusal uses nothing
	}
	g.As("atlas").Call(t, "lib_link", "{}").Expect(t, "ok")

	for page := range call.MaxPerCaller {
		subscribe(g.As("atlas").InSession(t, "{}"), page).Expect(t, "ok")
	}
	subscribe(g.As("atlas").InSession(t, "{}"), 0).Expect(t, "rate_limited", "subscriptions")
}
