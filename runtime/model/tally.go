package model

import (
	"sync"
	"sync/atomic"
)

// tallies has the Tally of each agent run that is going on, by its request's id. A tool
// can't find it in its context, which a call with an idempotency key leaves behind.
var tallies sync.Map

// Tally counts the tokens of an agent run and of the model tools that it calls. A nil one has no limit.
type Tally struct {
	limit int64
	used  atomic.Int64
}

// StartTally counts for a request until stop is called.
func StartTally(requestID string, limit int64) (tally *Tally, stop func()) {
	tally = &Tally{limit: limit}
	tallies.Store(requestID, tally)
	return tally, func() { tallies.Delete(requestID) }
}

// TallyOf returns nil for a request that is not a run.
func TallyOf(requestID string) *Tally {
	stored, _ := tallies.Load(requestID)
	tally, _ := stored.(*Tally)
	return tally
}

// Add counts a reply's tokens.
func (t *Tally) Add(reply *Reply) {
	if t != nil {
		t.used.Add(reply.Tokens)
	}
}

// Spent reports whether no further model call may start.
func (t *Tally) Spent() bool { return t != nil && t.used.Load() >= t.limit }
