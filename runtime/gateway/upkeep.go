package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	upkeepInterval = time.Minute
	storeRetry     = time.Second
)

// keepUp stops the store and the limiter from growing without end, and keeps the store's copy of the caps current.
func (g *gateway) keepUp(ctx context.Context, synced <-chan struct{}) {
	select {
	case <-synced:
	case <-ctx.Done():
		return
	}
	var saved []policy.Cap
	for current, due := false, time.Now(); ; {
		state := g.pipeline.State()
		var err error
		if !current || !slices.Equal(saved, state.Caps) {
			err = g.store.SaveCaps(ctx, state.Caps)
			saved, current = state.Caps, err == nil
		}
		if now := time.Now(); !now.Before(due) {
			err = errors.Join(err, g.pipeline.Limiter.Sweep(now), g.store.Prune(ctx, state.Settings.AuditRetention))
			due = now.Add(upkeepInterval)
		}
		if err != nil && ctx.Err() == nil {
			g.Log.Error(err, "Can't tend the store")
		}
		select {
		case <-ctx.Done():
			return
		case <-state.Replaced():
		case <-time.After(time.Until(due)):
		}
	}
}

// hearReplicas delivers the other replicas' broadcasts until ctx ends.
func (g *gateway) hearReplicas(ctx context.Context, hear func(string)) {
	for {
		_ = g.store.Listen(ctx, hear) // a store that is down is logged by the calls that need it
		select {
		case <-ctx.Done():
			return
		case <-time.After(storeRetry):
		}
	}
}
