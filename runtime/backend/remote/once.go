package remote

import (
	"context"
	"sync/atomic"
)

// once holds a value that is costly to get. One waiter gets it for all, a
// failure is not kept, and reading it takes no lock.
type once[T any] struct {
	value   *atomic.Pointer[T]
	getting chan struct{}
}

func newOnce[T any]() once[T] {
	return once[T]{value: new(atomic.Pointer[T]), getting: make(chan struct{}, 1)}
}

func (o once[T]) get(ctx context.Context, fetch func(context.Context) (*T, error)) (*T, error) {
	if value := o.value.Load(); value != nil {
		return value, nil
	}
	select {
	case o.getting <- struct{}{}:
		defer func() { <-o.getting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value := o.value.Load(); value != nil {
		return value, nil
	}
	value, err := fetch(ctx)
	if err == nil {
		o.value.Store(value)
	}
	return value, err
}

// forget drops a value that has gone bad, unless another waiter has replaced it already.
func (o once[T]) forget(stale *T) { o.value.CompareAndSwap(stale, nil) }
