package limit_test

import (
	"flag"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/limit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

func init() {
	_ = flag.Set("rapid.seed", "20270102")
	_ = flag.Set("rapid.checks", "25")
}

type countingStore struct {
	*store.Store
	draws int
}

func (s *countingStore) Draw(now time.Time, leases []store.Lease) (bool, error) {
	s.draws++
	return s.Store.Draw(now, leases)
}

func open(t *testing.T) *countingStore {
	s, err := store.Open(t.Context(), store.Location{Dir: t.TempDir()}, "acme")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &countingStore{Store: s}
}

func counter(name string, count int64, window time.Duration) policy.Counter {
	return policy.Counter{CounterKey: policy.CounterKey{Policy: name, Window: window}, Count: count}
}

func admits(t interface{ Fatal(...any) }, limiter *limit.Limiter, now time.Time, counters ...policy.Counter) bool {
	err := limiter.Admit(now, counters)
	if err != nil && fault.From(err).Code != fault.RateLimited {
		t.Fatal(err)
	}
	return err == nil
}

func drain(t *testing.T, limiter *limit.Limiter, now time.Time, counters ...policy.Counter) (admitted int) {
	for admits(t, limiter, now, counters...) {
		admitted++
	}
	return admitted
}

func TestSmallLimitsAreExactOnAnyReplica(t *testing.T) {
	shared, now := open(t), time.Unix(1e9, 0)
	rapid.Check(t, func(t *rapid.T) {
		now = now.Add(24 * time.Hour)
		replicas := []*limit.Limiter{limit.New(shared), limit.New(shared)}
		counters := []policy.Counter{
			counter("a", rapid.Int64Range(1, 4).Draw(t, "short"), time.Minute),
			counter("a", rapid.Int64Range(1, 12).Draw(t, "long"), 10*time.Minute),
		}
		var used [2]int64
		var ends [2]time.Time
		for range 60 {
			now = now.Add(rapid.SampledFrom([]time.Duration{0, time.Second, 20 * time.Second, time.Minute}).Draw(t, "pause"))
			want := true
			for i, c := range counters {
				want = want && (!now.Before(ends[i]) || used[i] < c.Count)
			}
			if got := admits(t, replicas[rapid.IntRange(0, 1).Draw(t, "replica")], now, counters...); got != want {
				t.Fatalf("admitted %v with %v used", got, used)
			}
			for i, c := range counters {
				if want && !now.Before(ends[i]) {
					used[i], ends[i] = 0, now.Add(c.Window)
				}
				if want {
					used[i]++
				}
			}
		}
	})
}

func TestALargeLimitIsLeasedAndACrashCostsLittle(t *testing.T) {
	shared, now, large := open(t), time.Now(), counter("large", 10_000, time.Hour)
	admitted := 0
	for range 3 {
		crashing := limit.New(shared)
		for range 1000 {
			if admits(t, crashing, now, large) {
				admitted++
			}
		}
	}
	admitted += drain(t, limit.New(shared), now, large)
	if admitted > 10_000 || admitted < 9_500 || shared.draws > 200 {
		t.Fatalf("admitted %d in %d draws", admitted, shared.draws)
	}
}

func TestALeaseIsGivenBack(t *testing.T) {
	for name, release := range map[string]func(*limit.Limiter) error{
		"at shutdown": func(l *limit.Limiter) error { return l.Close() },
		"when idle":   func(l *limit.Limiter) error { return l.Sweep(time.Now().Add(2 * time.Minute)) },
	} {
		shared, large := open(t), counter("large", 2000, time.Hour)
		first := limit.New(shared)
		admits(t, first, time.Now(), large)
		if err := release(first); err != nil {
			t.Fatal(err)
		}
		if left := drain(t, limit.New(shared), time.Now(), large); left != 1999 {
			t.Errorf("%s: %d are left", name, left)
		}
	}
}

func TestARefusalAndAnEditLoseNothingOfALease(t *testing.T) {
	limiter, now := limit.New(open(t)), time.Now()
	large, tight := counter("large", 1_000_000, time.Hour), counter("tight", 2, time.Hour)
	for range 50 {
		admits(t, limiter, now, large, tight)
	}
	large.Count = 10
	if left := drain(t, limiter, now, large); left != 8 {
		t.Fatalf("%d are left of 10, after 2 were used", left)
	}
}
