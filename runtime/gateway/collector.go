package gateway

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	collectionsPerSecond = 4
	maxHeadroom          = 48 << 20
	// quietBytes is the most that an idle gateway allocates in a second.
	quietBytes = 256 << 10
)

// paceCollector lets a busy gateway's heap grow further between collections. By default
// a heap this small is collected tens of times a second under load; an idle one stays small.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	var tidiedAt uint64
	for tick, percent := time.Tick(time.Second), 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		before := samples[0].Value.Uint64()
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), max(samples[1].Value.Uint64(), 1<<20)
		headroom := min((allocated-before)/collectionsPerSecond, maxHeadroom)
		// In whole heaps, since each change stops the world.
		if next := 100 * max(int(headroom/live), 1); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		// Left alone, the runtime keeps the garbage of a start or a burst for minutes.
		if allocated-before < quietBytes && allocated-tidiedAt > live {
			tidiedAt = allocated
			debug.FreeOSMemory()
		}
	}
}
