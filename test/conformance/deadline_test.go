//go:build conformance

package conformance

import (
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
)

// This is here, and not in make test, because it must outlast every other timeout that the gateway has.
func TestALongCallHasOnlyItsOwnDeadline(t *testing.T) {
	up := gatewaytest.NewUpstream(t, "slow")
	up.Script(func(turn *gatewaytest.Turn) bool {
		if turn.IsCall() {
			time.Sleep(63 * time.Second)
		}
		return false
	})
	client := gatewaytest.Start(t, gatewaytest.Atlas+gatewaytest.Remote("s", up.URL, "timeout: 240s")).As("atlas")

	replies := make(chan gatewaytest.Reply, 3)
	go func() { replies <- client.Call(t, "s_slow", "{}") }()
	go func() { replies <- client.Speaking(protocol.Rev20260728).Call(t, "s_slow", "{}") }()
	go func() { replies <- client.Post(t, "s_slow", `{"request_id":"key-0001"}`) }()
	for range cap(replies) {
		(<-replies).Expect(t, "ok")
	}
}
