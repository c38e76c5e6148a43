package gateway_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/test/must"
)

func TestWhatAwaitsApprovalIsSmallEnoughToRead(t *testing.T) {
	g := start(t, remote("s", upstream(t, "run").URL, "")+agent("atlas", `"*"`, "")+grant("g", "atlas", `"*"`, "approval: {}"))
	g.As("atlas").Post(t, "s_run", `{"text":"`+strings.Repeat("a", 1<<20)+`"}`).Expect(t, "too_large", "1 MiB")
	g.As("atlas").Post(t, "s_run", `{"text":"a"}`).Expect(t, "approval_pending")
}

func TestLargeRequestsShareABudgetOfMemory(t *testing.T) {
	up, proceed := upstream(t, "waits", "run"), make(chan struct{})
	up.Script(func(turn *turn) bool {
		if turn.Params.Text("name") == "waits" {
			<-proceed
		}
		return turn.IsCall() && turn.Result(`{"content":[]}`)
	})
	g := start(t, remote("s", up.URL, "access: Token")+atlas+agent("other", `"*"`, ""))
	// The estimate can't tell that these braces are text, and takes them for 170 MiB of objects.
	heavy := `{"text":"` + strings.Repeat("{", 500_000) + `"}`

	var first sync.WaitGroup
	first.Go(func() { g.As("atlas").Post(t, "s_waits", heavy) })
	must.Eventually(t, "the first call runs", func() bool { return len(up.Calls()) == 1 })
	refused, small, others := g.As("atlas").Call(t, "s_run", heavy), g.As("atlas").Call(t, "s_run", "{}"), g.As("other").Call(t, "s_run", heavy)
	close(proceed)
	first.Wait()
	refused.Expect(t, "rate_limited", "512 MiB")
	small.Expect(t, "ok")
	others.Expect(t, "ok")
	must.Eventually(t, "the memory is free again", func() bool { return g.As("atlas").Call(t, "s_run", heavy).Outcome() == "ok" })

	g.As("other").Post(t, "s_run", `{"a":[`+strings.Repeat("1,", rawjson.MaxValues)+`1]}`).Expect(t, "invalid_request", "1000000 values")
}
