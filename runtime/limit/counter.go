package limit

import (
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// counter is what this process holds of one counter.
type counter struct {
	// drawing is held while a request asks the store. mu never is.
	drawing chan struct{}

	mu        sync.Mutex
	lease     store.Lease // its Size is what is left
	lastDrawn int64
	fullUntil time.Time
	lastUsed  time.Time
}

// appendUnused empties the lease, and appends what could still have been used of it.
func (c *counter) appendUnused(leases []store.Lease, now time.Time) []store.Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lease.Size > 0 && now.Before(c.lease.EndsAt) {
		leases = append(leases, c.lease)
	}
	c.lease.Size = 0
	return leases
}

// refund puts a unit back, unless a window has opened since it was taken.
func (c *counter) refund(takenAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if opened := c.lease.EndsAt.Add(-c.lease.Window); !takenAt.Before(opened) && takenAt.Before(c.lease.EndsAt) {
		c.lease.Size++
	}
}

func (c *counter) idleFor(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(0, now.Sub(c.lastUsed))
}

// claim is one request's standing with one counter.
type claim struct {
	limit   policy.Counter
	counter *counter

	taken, full bool
	endsAt      time.Time
}

// take uses one unit of the lease, or learns that the counter was lately full.
func (c *claim) take(now time.Time) {
	held := c.counter
	held.mu.Lock()
	defer held.mu.Unlock()
	held.lastUsed = now
	if held.lease.Count != c.limit.Count || !now.Before(held.lease.EndsAt) {
		return
	}
	c.endsAt = held.lease.EndsAt
	if c.taken = held.lease.Size > 0; c.taken {
		held.lease.Size--
	} else {
		c.full = now.Before(held.fullUntil)
	}
}

// undo puts the unit back, unless its window has been replaced.
func (c *claim) undo() {
	held := c.counter
	held.mu.Lock()
	defer held.mu.Unlock()
	if c.taken && held.lease.EndsAt.Equal(c.endsAt) {
		held.lease.Size++
	}
}

// nextLease doubles with use, so that a quiet caller holds little.
func (c *claim) nextLease() store.Lease {
	c.counter.mu.Lock()
	defer c.counter.mu.Unlock()
	size := min(max(firstLease, 2*c.counter.lastDrawn), c.limit.Count/leaseShare)
	return store.Lease{Counter: c.limit, Size: max(1, size)}
}

// settle takes in the store's answer.
func (c *claim) settle(lease store.Lease, drawn bool, now time.Time) {
	held := c.counter
	held.mu.Lock()
	defer held.mu.Unlock()
	c.taken, c.full, c.endsAt = drawn, lease.Size == 0, lease.EndsAt
	switch {
	case c.taken:
		held.lastDrawn, held.fullUntil = lease.Size, time.Time{}
		lease.Size--
	case c.full:
		held.fullUntil = now.Add(recheckFull)
	default:
		return // another counter was full, so nothing was drawn from this one
	}
	if held.lease.Count == lease.Count && held.lease.EndsAt.Equal(lease.EndsAt) {
		lease.Size += held.lease.Size // units put back meanwhile
	}
	held.lease = lease
}
