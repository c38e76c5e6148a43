package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/runtime/tooldef"
)

const (
	refreshInterval = 30 * time.Second
	discoverTimeout = 20 * time.Second
	firstRetry      = 250 * time.Millisecond
	slowestRetry    = 10 * time.Second

	maxReasonLength = 500
)

func (c *Catalog) keepFresh(ctx context.Context, server string, e *entry, handle *Handle) {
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
		case <-time.After(wait + rand.N(wait/10)): //nolint:gosec // Jitter needs no secrecy.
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
	c.notify()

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

// vet withholds each bad tool alone.
func vet(found backend.Listing) policy.Listing {
	listing := policy.Listing{Revision: found.Revision, Withheld: found.Withheld}
	seen := map[string]bool{}
	for _, text := range found.Tools {
		definition, err := tooldef.Parse(text)
		if err == nil && seen[definition.Name] {
			continue // a list whose pages overlap
		} else if err == nil {
			seen[definition.Name] = true
			listing.Tools = append(listing.Tools, definition)
			continue
		}
		members, _ := rawjson.ParseObject(text)
		listing.Withheld = append(listing.Withheld, v1alpha1.WithheldTool{Name: shorten(members.Text("name")), Reason: shorten(err.Error())})
	}
	return listing
}

// shorten bounds text that a server may have had a hand in, and keeps it to one line.
func shorten(text string) string {
	return fmt.Sprintf("%.*s", maxReasonLength, strings.Join(strings.Fields(text), " "))
}
