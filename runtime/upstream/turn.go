package upstream

import (
	"context"
	"sync"
)

// A reply can't be refused for its size once its call has run. So large ones
// take turns, and those that wait stay with their servers and not in memory.
const (
	largeReply   = 2 << 20
	largeAtATime = 6
)

var turns = make(chan struct{}, largeAtATime)

// Turn is one request's claim to read large replies. It is taken at the first, and lasts until End.
type Turn struct {
	mu           sync.Mutex
	taken, ended bool
}

type turnKey struct{}

// With returns a context under which exchanges use the turn. A nil Turn is none.
func (t *Turn) With(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnKey{}, t)
}

func awaitTurn(ctx context.Context) error {
	t, _ := ctx.Value(turnKey{}).(*Turn)
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.taken || t.ended {
		return nil
	}
	select {
	case turns <- struct{}{}:
		t.taken = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// End lets the next request go on.
func (t *Turn) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.taken {
		<-turns
	}
	t.taken, t.ended = false, true
}
