package frontend

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestOnlyAFloodsRefusalsAreHeldAndOnlySoMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b brake
		var answered atomic.Int64
		var waiting sync.WaitGroup
		send := func(caller string, requests int, wantAtOnce int64) {
			answered.Store(0)
			for range requests {
				waiting.Go(func() {
					b.wait(t.Context(), caller)
					answered.Add(1)
				})
			}
			if synctest.Wait(); answered.Load() != wantAtOnce {
				t.Errorf("%d of %d refusals of %s came at once, want %d", answered.Load(), requests, caller, wantAtOnce)
			}
		}
		send("agent:flood", promptRefusals+10, promptRefusals)
		send("agent:other", 5, 5)
		send("agent:flood", maxHeld, 10)
		waiting.Wait()
		send("agent:flood", 1, 1)
	})
}
