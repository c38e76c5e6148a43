package frontend

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A caller gets this many 429s at once, and then this many a second, without delay.
	promptRefusals      = 200
	promptRefusalsAgain = 100
	// Any more are held for one to two times holdTime. The spread keeps a flood's retries from coming back together.
	holdTime = 250 * time.Millisecond
	// maxHeld bounds the memory of the connections that wait.
	maxHeld    = 1024
	sweepEvery = 1024
)

// brake slows a caller that goes on past its limit. A refusal costs nearly as much as a
// call, so if each came at once, the caller's next try would take other callers' turns.
type brake struct {
	budgets    sync.Map // caller's name to *rate.Limiter
	held, made atomic.Int64
}

// wait comes before a 429 is sent.
func (b *brake) wait(ctx context.Context, caller string) {
	budget, found := b.budgets.Load(caller)
	if !found {
		if b.made.Add(1)%sweepEvery == 0 {
			b.forgetRested()
		}
		budget, _ = b.budgets.LoadOrStore(caller, rate.NewLimiter(promptRefusalsAgain, promptRefusals))
	}
	if budget.(*rate.Limiter).Allow() {
		return
	}
	defer b.held.Add(-1)
	if b.held.Add(1) <= maxHeld {
		select {
		case <-ctx.Done():
		case <-time.After(holdTime + rand.N(holdTime)):
		}
	}
}

// forgetRested drops the budgets that are as good as new.
func (b *brake) forgetRested() {
	for caller, budget := range b.budgets.Range {
		if budget.(*rate.Limiter).Tokens() >= promptRefusals {
			b.budgets.Delete(caller)
		}
	}
}
