package bridge_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

const (
	progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID,"progress":1}}`
	logLine  = `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"private"}}`
	question = `{"jsonrpc":"2.0","id":"q","method":"sampling/createMessage","params":{}}`
)

func shared(options *bridge.Options) { options.Shared = true }

func TestOnlyTheCredentialAdmits(t *testing.T) {
	f := start(t, "refuses")
	for _, wrong := range []string{"", credential + "x", credential[1:]} {
		f.with(bridge.HeaderCredential, wrong).request("initialize", script{}).expect(http.StatusUnauthorized)
	}
	f.initialize().with(bridge.HeaderCredential, "").call(script{}).expect(http.StatusUnauthorized)
	if bridge.Credential("token", "a") == bridge.Credential("token", "b") || bridge.Credential("token", "a") == bridge.Credential("other", "a") {
		t.Error("a credential opens another server")
	}
}

func TestTheEraIsProbed(t *testing.T) {
	for manner, modern := range map[string]bool{"modern": true, "modern and slow": true, "refuses": false, "exits": false, "is silent": false} {
		t.Run(manner, func(t *testing.T) {
			t.Parallel()
			f := start(t, manner)
			// A gateway that gives up and asks again does not cut a slow start short.
			impatient, giveUp := f.modern().cancellable()
			time.AfterFunc(50*time.Millisecond, giveUp)
			impatient.request("server/discover", script{})

			if discovery := f.modern().request("server/discover", script{}); modern {
				discovery.expect(http.StatusOK)
				if seen := f.modern().receipt().Seen; strings.Contains(fmt.Sprint(seen), "initialize") {
					t.Errorf("a process that was spoken to in both eras serves calls: %q", seen)
				}
			} else {
				discovery.expect(http.StatusBadRequest)
				f.initialize().receipt()
			}
		})
	}
}

func TestBytesPassUnchangedOnOneLine(t *testing.T) {
	session := start(t, "refuses").as("a").initialize()
	const odd = `{"n":9007199254740993,"f":1.0,"s":"\u00e9\n","Name":1,"name":false}`
	seen := session.post("{\"jsonrpc\":\"2.0\",\"id\":\"theirs\",\"method\":\"tools/call\",\"params\":{\"arguments\":\r\n[\n" + odd + `]},"new":null}`).receipt().Seen
	if want := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"arguments":  [ ` + odd + `]},"new":null}`; seen[len(seen)-1] != want {
		t.Errorf("the child read %q, want %q", seen[1:], want)
	}
	got := session.call(script{Hold: true, Stdout: []string{`{"result":` + odd + `,"jsonrpc":"2.0","id":$ID}` + "\r"}}).rest()
	if want := `{"result":` + odd + `,"jsonrpc":"2.0","id":"theirs"}` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCallsWithOneIDAndTokenStayApart(t *testing.T) {
	session := start(t, "refuses", shared).initialize() // the child's id 1
	first, second := session.as("a").hold(script{}), session.as("b").hold(script{})
	session.as("c").call(script{Stdout: []string{
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":3,"message":"for b"}}`,
		`{"jsonrpc":"2.0","id":3,"result":{"for":"b"}}`,
		`{"jsonrpc":"2.0","id":2,"error":{"code":1,"message":"for a"}}`,
	}}).receipt()
	first.expectEvent(`"id":"theirs","error":{"code":1,"message":"for a"}`)
	second.expectEvent(`"progressToken":"token","message":"for b"`)
	second.expectEvent(`"id":"theirs","result":{"for":"b"}`)
}

func TestCancellationReachesTheChild(t *testing.T) {
	const cancelled = `"method":"notifications/cancelled","params":{"requestId":%d}`
	t.Run("by a notification", func(t *testing.T) {
		session := start(t, "refuses", shared).initialize()
		other, held := session.as("b").hold(script{}), session.as("a").hold(script{})
		session.as("a").post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"theirs"}}`).expect(http.StatusAccepted)
		session.awaitSeen(fmt.Sprintf(cancelled, 3))
		if rest := held.rest(); rest != "" {
			t.Errorf("a cancelled call got %s", rest)
		}
		session.call(script{Stdout: []string{`{"jsonrpc":"2.0","id":2,"result":{}}`}}).receipt()
		other.expectEvent(`"result"`)
	})
	t.Run("by hanging up", func(t *testing.T) {
		party := start(t, "modern").modern().as("a")
		caller, hangUp := party.cancellable()
		caller.hold(script{})
		hangUp()
		party.awaitSeen(fmt.Sprintf(cancelled, 2)) // the probe had the id 1
	})
}

func TestLogsAndQuestionsReachOnlyTheirParty(t *testing.T) {
	session := start(t, "refuses", shared).initialize()
	a, b := session.as("a"), session.as("b")

	alone := a.call(script{Stdout: []string{logLine, question}})
	for _, event := range []string{logLine, question, `"result"`} {
		alone.expectEvent(event)
	}
	a.post(`{"jsonrpc":"2.0","id":"q","result":{"model":"m"}}`).expect(http.StatusAccepted)
	a.awaitSeen(`"id":"q","result":{"model":"m"}`)

	caller, hangUp := a.cancellable()
	caller.hold(script{})
	b.call(script{Stdout: []string{logLine, question, `{"jsonrpc":"2.0","id":"p","method":"ping"}`}}).receipt()
	b.awaitSeen(`"id":"q","error"`)
	b.awaitSeen(`"id":"p","result":{}`)

	// The child may go on with a call that was cancelled.
	hangUp()
	b.awaitSeen("notifications/cancelled")
	b.call(script{Stdout: []string{logLine}}).receipt()
}

func TestChangesGoToTheirStream(t *testing.T) {
	t.Run("legacy", func(t *testing.T) {
		const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
		session := start(t, "refuses").as("a").initialize()
		session.call(script{Stdout: []string{changed}}).receipt()
		stream := session.send(http.MethodGet, "")
		stream.expectEvent(changed)
		session.call(script{Stdout: []string{`{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"a:b"}}`}}).receipt()
		stream.expectEvent("a:b")
	})
	t.Run("modern", func(t *testing.T) {
		const meta = `{"_meta":{"io.modelcontextprotocol/subscriptionId":%s}}`
		own := start(t, "modern").modern()
		stream := own.request("subscriptions/listen", script{Hold: true, Stdout: []string{
			`{"jsonrpc":"2.0","method":"notifications/tools/list_changed","params":` + fmt.Sprintf(meta, "$ID") + `}`,
			`{"jsonrpc":"2.0","id":$ID,"result":` + fmt.Sprintf(meta, "$ID") + `}`,
		}})
		stream.expectEvent(`list_changed","params":` + fmt.Sprintf(meta, `"theirs"`))
		stream.expectEvent(`"id":"theirs","result":` + fmt.Sprintf(meta, `"theirs"`))
	})
}

func TestStrayOutputIsLoggedWithoutSecrets(t *testing.T) {
	f := start(t, "refuses", func(options *bridge.Options) {
		options.Secrets = []string{"hunter2", "hunter2-long", "first-row\nsecond\"row"}
	})
	session := f.as("a").initialize()
	session.call(script{
		Stdout: []string{"Listening with hunter2", "", "[1]", "{broken", `{"id":$ID,"result":"a log line"}`, `{"jsonrpc":"2.0","id":99,"result":{}}`},
		Stderr: []string{"key hunter2-long.", `second"row`, `{"key":"first-row\nsecond\"row"}`, strings.Repeat("y", 1996) + "hunter2" + strings.Repeat("y", 100_000), "the end"},
	}).receipt()
	must.Eventually(t, "all is logged", func() bool { return strings.Contains(f.logged(), "the end") })
	log := f.logged()
	if !strings.Contains(log, "Listening with [hidden]") || !strings.Contains(log, "key [hidden].") ||
		strings.Contains(log, "hunt") || strings.Contains(log, "row") || len(log) > 4000 {
		t.Errorf("the log has:\n%.5000s", log)
	}

	session.call(script{Stdout: strings.Fields(strings.Repeat("chatter ", 50_000))}).receipt()
	if lines := strings.Count(f.logged(), "chatter"); lines > 10_000 {
		t.Errorf("%d lines of a flood were logged", lines)
	}
}

func TestADeadChildCostsOnlyItsOwnCalls(t *testing.T) {
	for do, trouble := range map[string]string{"exit": "exit status 7", "flood": "more than 32 MiB"} {
		t.Run(do, func(t *testing.T) {
			f := start(t, "refuses")
			doomed, other := f.as("a").initialize(), f.as("b").initialize()
			pid, held := doomed.receipt().PID, doomed.hold(script{})
			doomed.call(script{Do: do}).expect(http.StatusBadGateway)
			if rest := held.rest(); rest != "" {
				t.Errorf("a call in flight got %s", rest)
			}
			doomed.call(script{}).expect(http.StatusNotFound)
			awaitExit(t, pid)
			must.Eventually(t, "the bridge knows why", func() bool { return strings.Contains(f.Trouble(), trouble) })
			other.receipt()
			f.as("a").initialize().receipt()
		})
	}
}

func TestTheQueueOfADeafChildIsBounded(t *testing.T) {
	f := start(t, "refuses")
	deaf := f.as("a").initialize()
	pid := deaf.receipt().PID
	deaf.hold(script{Do: "deafen"})
	notification, status := `{"jsonrpc":"2.0","method":"big","params":{"text":"`+strings.Repeat("x", 4<<20)+`"}}`, 0
	for range 12 {
		status = deaf.post(notification).status
	}
	if status != http.StatusTooManyRequests {
		t.Fatalf("48 MiB were queued, and the last got HTTP %d", status)
	}
	deaf.call(script{}).expect(http.StatusTooManyRequests)
	f.as("b").initialize().receipt()

	deaf.send(http.MethodDelete, "").expect(http.StatusNoContent)
	awaitExit(t, pid) // although it ignores SIGTERM
}

func TestACrashingCommandIsNotSpun(t *testing.T) {
	f := start(t, "crashes")
	for range 200 {
		if got := f.request("initialize", script{}); got.status < http.StatusBadRequest {
			t.Fatalf("got HTTP %d", got.status)
		}
	}
	f.Close()
	if starts := strings.Count(f.logged(), "starting"); starts == 0 || starts > 50 || !strings.Contains(f.Trouble(), "exit status 3") {
		t.Errorf("it was started %d times, and the trouble is %q", starts, f.Trouble())
	}
}

func TestProcessesAreBounded(t *testing.T) {
	f := start(t, "refuses", func(options *bridge.Options) { options.MaxProcesses = 2 })
	own, a, b := f.initialize(), f.as("a").initialize(), f.as("b").initialize()
	evicted := b.receipt().PID
	b.send(http.MethodGet, "").expect(http.StatusOK) // a stream alone is no reason to stay
	a.hold(script{})
	c := f.as("c").initialize()
	awaitExit(t, evicted)
	b.call(script{}).expect(http.StatusNotFound)

	c.hold(script{})
	f.as("d").request("initialize", script{}).expect(http.StatusTooManyRequests)
	own.receipt()
}

func TestIdleProcessesExpire(t *testing.T) {
	f := start(t, "modern", func(options *bridge.Options) { options.IdleTimeout = 200 * time.Millisecond })
	busy := f.modern().as("busy")
	busy.hold(script{})
	before := busy.receipt().PID
	awaitExit(t, f.modern().as("idle").receipt().PID)
	if busy.receipt().PID != before {
		t.Error("a process was ended in mid-call")
	}
}

func TestASessionIDOpensNoModernProcess(t *testing.T) {
	f := start(t, "modern")
	f.modern().as("a").receipt()
	f.with(protocol.HeaderSession, "party-a").call(script{}).expect(http.StatusNotFound)
}
