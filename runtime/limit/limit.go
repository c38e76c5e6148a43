// Package limit admits requests under rate limits. The store holds the counts,
// so they outlive a process and are shared between several. A large limit is
// drawn from it in leases, so that most requests never wait for the store.
package limit

import (
	"context"
	"fmt"
	"slices"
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
	Draw(now time.Time, leases []store.Lease) (bool, error)
	Return(leases []store.Lease) error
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
func (l *Limiter) Admit(now time.Time, limits []policy.Counter) error {
	return l.AdmitWith(now, limits, nil)
}

// AdmitWith is Admit for a request that needs more from the store. It has draw take, in the same commit,
// the leases that are lacking, which may be none. If draw reports false, the request counts against nothing;
// the error is then nil unless a counter is to blame.
func (l *Limiter) AdmitWith(now time.Time, limits []policy.Counter, draw func([]store.Lease) (bool, error)) error {
	var buffer [4]claim
	claims, missing := buffer[:0], false
	for _, limit := range limits {
		c := claim{limit: limit, counter: l.counter(limit.CounterKey)}
		c.take(now)
		claims = append(claims, c)
		missing = missing || !c.taken
	}
	if !missing && draw == nil {
		return nil
	}
	return l.complete(now, slices.Clone(claims), draw) // a copy, so that the buffer can stay on the stack
}

// complete goes to the store for a request that the leases alone can't admit.
func (l *Limiter) complete(now time.Time, claims []claim, draw func([]store.Lease) (bool, error)) error {
	drawn, err := false, refusal(claims, now)
	if err == nil {
		drawn, err = l.draw(now, claims, draw)
	}
	if !drawn {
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
func (l *Limiter) draw(now time.Time, claims []claim, draw func([]store.Lease) (bool, error)) (bool, error) {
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
		case <-time.After(storeTimeout):
			return false, fault.StoreDown(context.DeadlineExceeded)
		}
		if c.take(now); !c.taken {
			asking, wanted = append(asking, c), append(wanted, c.nextLease())
			outdated = c.counter.appendUnused(outdated, now)
		}
	}
	if err := refusal(claims, now); err != nil || len(asking) == 0 && draw == nil {
		return err == nil, err
	}
	if draw == nil {
		draw = func(leases []store.Lease) (bool, error) { return l.store.Draw(now, leases) }
	}

	// What is left of a lease at this point was drawn under a count that has since been edited.
	if len(outdated) > 0 {
		if err := l.store.Return(outdated); err != nil {
			return false, fault.StoreDown(err)
		}
	}
	drawn, err := draw(wanted)
	if err != nil {
		return false, fault.StoreDown(err)
	}
	for i, c := range asking {
		c.settle(wanted[i], drawn, now)
	}
	return drawn, refusal(claims, now)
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

// Sweep forgets the counters that have been idle for a while, and gives back what they hold.
func (l *Limiter) Sweep(now time.Time) error {
	return l.release(now, idleTimeout)
}

// Close gives back every lease, so that a restart costs no caller anything.
func (l *Limiter) Close() error { return l.release(time.Now(), 0) }

func (l *Limiter) release(now time.Time, idle time.Duration) error {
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
	return l.store.Return(unused)
}
