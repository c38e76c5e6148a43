// Package limit admits requests under rate limits. The store holds the counts,
// so they outlive a process and are shared between several. A large limit is
// drawn from it in leases, so that most requests never wait for the store.
package limit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	// leaseShare caps a lease at 1% of its limit, which is all that a crash or another
	// process can leave unused. Any limit under 200 is therefore drawn one at a time.
	leaseShare = 100
	firstLease = 16

	// recheckFull is how long a full counter refuses without asking the store again.
	recheckFull  = time.Second
	idleTimeout  = time.Minute
	storeTimeout = 5 * time.Second
)

// Store keeps the counts.
type Store interface {
	Draw(ctx context.Context, now time.Time, leases []store.Lease) (bool, error)
	Return(ctx context.Context, leases []store.Lease) error
}

// Limiter is one process's view of the counters.
type Limiter struct {
	store    Store
	counters sync.Map // policy.CounterKey to *counter
}

// New returns a limiter on a store.
func New(store Store) *Limiter { return &Limiter{store: store} }

// Admit counts a request against every counter, or returns an error and counts it against none.
// The counters must come in the order of policy.Usage.AppendCounters.
func (l *Limiter) Admit(ctx context.Context, now time.Time, limits []policy.Counter) error {
	var buffer [4]claim
	claims, missing := buffer[:0], false
	for _, limit := range limits {
		c := claim{limit: limit, counter: l.counter(limit.CounterKey)}
		c.take(now)
		claims = append(claims, c)
		missing = missing || !c.taken
	}
	if !missing {
		return nil
	}

	err := refusal(claims, now)
	if err == nil {
		err = l.draw(ctx, now, claims)
	}
	if err != nil {
		for i := range claims {
			claims[i].undo()
		}
	}
	return err
}

// Refund undoes an Admit at that time, for a request that was refused after all.
func (l *Limiter) Refund(admittedAt time.Time, limits []policy.Counter) {
	for _, limit := range limits {
		l.counter(limit.CounterKey).refund(admittedAt)
	}
}

func (l *Limiter) counter(key policy.CounterKey) *counter {
	found, ok := l.counters.Load(key)
	if !ok {
		found, _ = l.counters.LoadOrStore(key, &counter{drawing: make(chan struct{}, 1)})
	}
	return found.(*counter)
}

// draw asks the store for the claims that no lease covers, with one request at a time asking for each counter.
func (l *Limiter) draw(ctx context.Context, now time.Time, claims []claim) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()

	var asking []*claim
	var wanted, outdated []store.Lease
	for i := range claims {
		c := &claims[i]
		if c.taken {
			continue
		}
		select {
		case c.counter.drawing <- struct{}{}:
			defer func() { <-c.counter.drawing }()
		case <-ctx.Done():
			return unavailable(ctx.Err())
		}
		if c.take(now); !c.taken {
			asking, wanted = append(asking, c), append(wanted, c.nextLease())
			outdated = c.counter.appendUnused(outdated, now)
		}
	}
	if err := refusal(claims, now); err != nil || len(asking) == 0 {
		return err
	}

	// What is left of a lease at this point was drawn under a count that has since been edited.
	if len(outdated) > 0 {
		if err := l.store.Return(ctx, outdated); err != nil {
			return unavailable(err)
		}
	}
	drawn, err := l.store.Draw(ctx, now, wanted)
	if err != nil {
		return unavailable(err)
	}
	for i, c := range asking {
		c.settle(wanted[i], drawn, now)
	}
	return refusal(claims, now)
}

// refusal names the full counter that takes longest to have room again, if there is one.
func refusal(claims []claim, now time.Time) error {
	var longest *claim
	for i := range claims {
		if c := &claims[i]; c.full && (longest == nil || c.endsAt.After(longest.endsAt)) {
			longest = c
		}
	}
	if longest == nil {
		return nil
	}
	err := &fault.Error{Code: fault.RateLimited, RetryAfter: longest.endsAt.Sub(now)}
	err.Message = fmt.Sprintf("The limit %q allows %d in %s and is used up, so nothing ran. Retry in %ds.",
		longest.limit.Policy, longest.limit.Count, longest.limit.Window, err.RetrySeconds())
	return err
}

func unavailable(cause error) error {
	return fault.New(fault.StoreUnavailable, "The gateway can't reach its store to check a rate limit, so nothing ran. Retry shortly.").Because(cause)
}

// Sweep forgets the counters that have been idle for a while, and gives back what they hold.
func (l *Limiter) Sweep(ctx context.Context, now time.Time) error {
	return l.release(ctx, now, idleTimeout)
}

// Close gives back every lease, so that a restart costs no caller anything.
func (l *Limiter) Close(ctx context.Context) error { return l.release(ctx, time.Now(), 0) }

func (l *Limiter) release(ctx context.Context, now time.Time, idle time.Duration) error {
	var unused []store.Lease
	l.counters.Range(func(key, value any) bool {
		if c := value.(*counter); c.idleFor(now) >= idle {
			l.counters.Delete(key)
			unused = c.appendUnused(unused, now)
		}
		return true
	})
	if len(unused) == 0 {
		return nil
	}
	return l.store.Return(ctx, unused)
}
