package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/runtime/wake"
)

const (
	refreshInterval = 30 * time.Second
	// A slow server shows in status after slowAnswer, and is still listed if it answers within discoverTimeout.
	slowAnswer      = 10 * time.Second
	discoverTimeout = 2 * time.Minute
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
	waiting, answered := context.WithCancel(ctx)
	slow := time.AfterFunc(slowAnswer, func() {
		c.update(waiting, e, fmt.Sprintf("the server has not answered within %s; the gateway is still waiting", slowAnswer), nil)
	})
	found, err := discover(ctx, handle)
	slow.Stop()
	if answered(); err != nil {
		c.update(ctx, e, problem(err), nil)
		return false
	}

	encoded := rawjson.Marshal(found)
	digest := sha256.Sum256(encoded)
	c.mu.Lock()
	same := digest == e.digest
	c.mu.Unlock()
	if same {
		c.update(ctx, e, "", nil)
	} else if c.update(ctx, e, "", &finding{vet(found), digest}) {
		if err := c.store.SaveListing(context.WithoutCancel(ctx), store.SavedListing{Server: server, Listing: encoded}); err != nil {
			c.log.Error(err, "Can't save a listing", "server", server)
		}
	}
	return true
}

// update records how a check went, and what it found if that is new. If ctx has
// ended, the check is of a source that has been replaced, and it reports false.
func (c *Catalog) update(ctx context.Context, e *entry, problem string, found *finding) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	if found != nil || !e.listing.Checked || e.listing.Problem != problem {
		defer wake.Up(c.changed)
	}
	if found != nil {
		found.listing.Generation = e.listing.Generation
		e.finding = *found
	}
	e.listing.Checked, e.listing.Problem = true, problem
	return true
}

func discover(ctx context.Context, handle *Handle) (backend.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	found, err := handle.Discover(ctx)
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return found, err
}

func problem(err error) string {
	if err == context.DeadlineExceeded { //nolint:errorlint // A dial's own timeout also matches errors.Is, and has more to say.
		return fmt.Sprintf("the server did not answer within %s", discoverTimeout)
	}
	return shorten(strings.ReplaceAll(err.Error(), backend.ErrNotRun.Error()+": ", ""))
}
