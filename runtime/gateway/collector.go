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
	// A small heap may grow by smallHeadroom bytes, and any by its own size for each busyBytes a second, largeHeadroom times at most.
	smallHeadroom = 48 << 20
	largeHeadroom = 3
	busyBytes     = 32 << 20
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
		// In whole heaps, since each change stops the world. Marking takes time for each live
		// byte, so only a headroom that grows with the heap keeps a large tenant's calls as cheap.
		heaps := max(min((allocated-before)/collectionsPerSecond, smallHeadroom)/live, min((allocated-before)/busyBytes, largeHeadroom), 1)
		if next := 100 * int(heaps); next != percent {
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
