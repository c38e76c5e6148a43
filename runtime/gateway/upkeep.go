package gateway

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	upkeepInterval = time.Minute
	storeRetry     = time.Second
	// roomInterval is how soon the store learns that its volume has grown, or that something else has filled it.
	roomInterval = 2 * time.Second
)

// keepUp stops the store and the limiter from growing without end, and keeps the store's copy of the caps current.
func (g *gateway) keepUp(ctx context.Context, synced <-chan struct{}) {
	select {
	case <-synced:
	case <-ctx.Done():
		return
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	if !g.store.Shared() {
		watching.Go(func() { g.keepRoom(ctx) })
	}
	var (
		saved     []policy.Cap
		retention time.Duration
		unopened  int
	)
	for current, due := false, time.Now(); ; {
		state := g.pipeline.State()
		var err error
		if !current || !slices.Equal(saved, state.Caps) {
			err = g.store.SaveCaps(ctx, state.Caps)
			saved, current = state.Caps, err == nil
		}
		if now := time.Now(); !now.Before(due) || retention != state.Settings.AuditRetention {
			retention = state.Settings.AuditRetention
			err = errors.Join(err, g.pipeline.Limiter.Sweep(now), g.store.Prune(ctx, retention))
			due = now.Add(upkeepInterval)
		}
		if err != nil && ctx.Err() == nil {
			g.Log.Error(err, "Can't tend the store")
		}
		before := unopened
		if unopened = countUnopened(g.owners.Issued()); unopened > before {
			g.Log.Error(nil, "Owners' credentials were stored under another key, so calls that need them fail. Put that key back, or have the grants issued anew", "grants", unopened)
		}
		select {
		case <-ctx.Done():
			return
		case <-state.Replaced():
		case <-time.After(time.Until(due)):
		}
	}
}

// keepRoom stops a SQLite store short of the end of its volume, where it could neither revoke nor prune.
func (g *gateway) keepRoom(ctx context.Context) {
	for tick, wasFull := time.Tick(roomInterval), false; ; {
		if room, err := store.Room(g.DataDir); err == nil {
			_ = g.store.LimitGrowth(ctx, room) // a store that is down is logged by the calls that need it
			full := room < 1<<20
			if full && !wasFull {
				g.Log.Error(nil, "The data folder's volume is full, so the store has stopped growing. Enlarge the volume, or shorten audit.retention")
			}
			wasFull = full
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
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
