package run_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/egress"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/upstream"
	"github.com/grantway/grantway/test/must"
)

func TestARunHoldsUpNoLargeResultBetweenItsOwn(t *testing.T) {
	g, meanwhile := start(t, v1alpha1.ProviderOpenAI, setup{server: "timeout: 20s"}), make(chan string, 1)
	g.upstream.Script(func(turn *gt.Turn) bool {
		if turn.Params.Text("name") == "pay" {
			meanwhile <- g.As("atlas").Post(t, "s_read", "").Outcome()
			return false
		}
		return (turn.IsCall() || turn.Request.URL.Path == "/large") && turn.Result(`{"content":[],"padding":"`+strings.Repeat("a", 3<<20)+`"}`)
	})

	// This leaves one of the process's six turns free.
	var guard egress.Guard
	guard.Set(egress.NewPolicy(false))
	origin, _ := url.Parse(g.upstream.URL)
	client := upstream.NewClient(origin, &policy.Source{}, &guard)
	defer client.Close()
	for range 5 {
		turn, exchange := new(upstream.Turn), client.NewExchange(http.MethodGet, "/large")
		t.Cleanup(turn.End)
		must.Succeed(t, exchange.Send(turn.With(t.Context()), nil))
		_, err := io.Copy(io.Discard, exchange)
		must.Succeed(t, err)
		exchange.Close()
	}

	g.expect(t, "final 3 2", calls("s_read", "{}"), calls("s_pay", "{}"))
	must.Equal(t, "another's large result", <-meanwhile, "ok")
}
