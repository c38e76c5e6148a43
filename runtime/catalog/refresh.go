package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
)

const (
	refreshInterval = 30 * time.Second
	discoverTimeout = 20 * time.Second
	firstRetry      = 250 * time.Millisecond
	slowestRetry    = 10 * time.Second

	// A server that says it has changed is asked after a moment, and then not again for a while.
	changeDelay    = 20 * time.Millisecond
	changeInterval = 500 * time.Millisecond
)

func (c *Catalog) keepFresh(ctx context.Context, server string, e *entry, handle *Handle, announced <-chan struct{}) {
	pace := rate.NewLimiter(rate.Every(changeInterval), 3)

	retry := firstRetry
	for {
		wait := refreshInterval
		if c.refresh(ctx, server, e, handle) {
			retry = firstRetry
		} else {
			wait, retry = retry, min(2*retry, slowestRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait + rand.N(wait/10)):
		case <-announced:
			time.Sleep(changeDelay)
			_ = pace.Wait(ctx)
		}
	}
}

// refresh asks the server once, and reports whether it answered.
func (c *Catalog) refresh(ctx context.Context, server string, e *entry, handle *Handle) bool {
	found, encoded, err := discover(ctx, handle)

	c.mu.Lock()
	listing, differs := e.listing, err == nil && !bytes.Equal(encoded, e.saved)
	c.mu.Unlock()
	before := listing
	if differs {
		listing = vet(found)
	}
	listing.Checked, listing.Problem = true, ""
	if err != nil {
		listing.Problem = problem(err)
	}
	if !differs && before.Checked && before.Problem == listing.Problem {
		return err == nil
	}

	c.mu.Lock()
	superseded := ctx.Err() != nil
	if !superseded {
		listing.Generation = e.listing.Generation
		if e.listing = listing; differs {
			e.saved = encoded
		}
	}
	c.mu.Unlock()
	if superseded {
		return false
	}
	signal(c.changed)

	if differs {
		if err := c.store.SaveListing(context.WithoutCancel(ctx), store.SavedListing{Server: server, Listing: encoded}); err != nil {
			c.log.Error(err, "Can't save a listing", "server", server)
		}
	}
	return err == nil
}

func discover(ctx context.Context, handle *Handle) (found backend.Listing, encoded []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	if found, err = handle.Discover(ctx); err != nil {
		return found, nil, errors.Join(ctx.Err(), err)
	}
	return found, rawjson.Marshal(found), nil
}

func problem(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("the server did not answer within %s", discoverTimeout)
	}
	return shorten(strings.ReplaceAll(err.Error(), backend.ErrNotRun.Error()+": ", ""))
}
