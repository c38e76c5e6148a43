// Package catalog keeps a backend for each server, and finds out in the
// background what each offers. Requests never wait for it, and what it has
// found is saved, so a restart while a server is down loses no tool.
package catalog

import (
	"context"
	"crypto/sha256"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/runtime/wake"
)

// retireGrace is longer than a call can take from reading its snapshot to entering its backend.
const retireGrace = 10 * time.Second

// Opener makes the backend of a server whose Source is set.
type Opener func(*policy.Server) (backend.Backend, error)

// Handle is a backend with counts of the calls and subscriptions that are in it.
type Handle struct {
	backend.Backend
	InFlight, Subscriptions atomic.Int64
	// ExchangesTokens is set if the server is called with tokens that are got in exchange for its callers'.
	ExchangesTokens bool
}

// Catalog follows the servers that Sync gives it.
type Catalog struct {
	open    Opener
	store   *store.Store
	log     logr.Logger
	changed chan struct{}

	closing chan struct{}
	workers sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	source *policy.Source
	handle *Handle            // nil if the server can't be opened
	stop   context.CancelFunc // ends the handle's refreshing, and then the handle
	finding
}

// finding is a vetted listing, with the digest of the server's own words, by which a change is told.
type finding struct {
	listing policy.Listing
	digest  [sha256.Size]byte
}

// New returns an empty catalog.
func New(open Opener, st *store.Store, log logr.Logger) *Catalog {
	return &Catalog{
		open: open, store: st, log: log,
		changed: make(chan struct{}, 1), closing: make(chan struct{}), entries: map[string]*entry{},
	}
}

// Restore reads what the store has saved. It comes before the first Sync.
func (c *Catalog) Restore(ctx context.Context) {
	saved, err := c.store.Listings(ctx)
	if err != nil && ctx.Err() == nil {
		c.log.Error(err, "The saved listings can't be read, so tools wait for their servers")
	}
	for _, row := range saved {
		var found backend.Listing
		if err := json.Unmarshal(row.Listing, &found, rawjson.Verbatim); err != nil {
			c.log.Error(err, "A saved listing can't be read, so its tools wait for the server", "server", row.Server)
			continue
		}
		restored := &entry{finding: finding{vet(found), sha256.Sum256(row.Listing)}, stop: func() {}}
		c.mu.Lock()
		c.entries[row.Server] = restored
		c.mu.Unlock()
	}
}

// Changed delivers a value whenever Listings has something new.
func (c *Catalog) Changed() <-chan struct{} { return c.changed }

// Listings returns what is known of each server.
func (c *Catalog) Listings() policy.Catalog {
	c.mu.Lock()
	defer c.mu.Unlock()
	listings := make(policy.Catalog, len(c.entries))
	for name, e := range c.entries {
		listings[name] = e.listing
	}
	return listings
}

// Sync starts and retires backends to match servers, and returns them by name.
// A backend whose source is unchanged is kept, with its connections and sessions.
func (c *Catalog) Sync(ctx context.Context, servers []*policy.Server) map[string]*Handle {
	c.mu.Lock()
	defer c.mu.Unlock()
	handles := make(map[string]*Handle, len(servers))
	for _, server := range servers {
		e := c.entries[server.Name]
		if e == nil {
			e = &entry{stop: func() {}}
			c.entries[server.Name] = e
		}
		if !reflect.DeepEqual(e.source, server.Source) {
			c.reopen(ctx, e, server)
		}
		e.listing.Generation = server.Generation
		handles[server.Name] = e.handle
	}
	for name, e := range c.entries {
		if _, wanted := handles[name]; !wanted {
			e.stop()
			delete(c.entries, name)
			c.workers.Go(func() { c.forget(context.WithoutCancel(ctx), name) })
		}
	}
	return handles
}

// ReopenSQL starts the sql sources anew, so that each runs the migrations that a restored database lacks.
func (c *Catalog) ReopenSQL(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, e := range c.entries {
		if e.source != nil && e.source.SQL != nil {
			c.reopen(ctx, e, &policy.Server{Name: name, Source: e.source})
		}
	}
	wake.Up(c.changed)
}

// reopen keeps the tools that were found before, so that rotating a Secret fails no call.
func (c *Catalog) reopen(ctx context.Context, e *entry, server *policy.Server) {
	e.stop()
	e.source, e.handle = server.Source, nil
	e.listing.Checked, e.listing.Problem = false, ""
	if server.Source == nil {
		return
	}
	opened, err := c.open(server)
	if err != nil {
		e.listing.Checked, e.listing.Problem = true, err.Error()
		wake.Up(c.changed)
		return
	}

	handle := &Handle{Backend: opened, ExchangesTokens: server.Source.OAuth != nil && server.Source.OAuth.Exchange}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	e.handle, e.stop = handle, stop
	announced := make(chan struct{}, 1)
	if relay, ok := opened.(backend.Relay); ok {
		relay.OnChange(func() { wake.Up(announced) })
	}
	c.workers.Go(func() {
		c.keepFresh(ctx, server.Name, e, handle, announced)
		c.retire(handle)
	})
}

// retire closes a backend once the calls that chose it have ended.
func (c *Catalog) retire(handle *Handle) {
	defer handle.Close()
	for {
		select {
		case <-c.closing:
			return
		case <-time.After(retireGrace):
			if handle.InFlight.Load() == 0 {
				return
			}
		}
	}
}

func (c *Catalog) forget(ctx context.Context, server string) {
	if err := c.store.DeleteListing(ctx, server); err != nil {
		c.log.Error(err, "Can't delete a saved listing", "server", server)
	}
}

// Close closes every backend. No call may be running.
func (c *Catalog) Close() {
	close(c.closing)
	c.mu.Lock()
	for _, e := range c.entries {
		e.stop()
	}
	c.mu.Unlock()
	c.workers.Wait()
}
