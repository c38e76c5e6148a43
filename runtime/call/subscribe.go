package call

import (
	"context"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
)

const resubscribePause = 5 * time.Second

// Subscription makes a resources/subscribe call last.
type Subscription struct {
	// Lifetime ends it.
	Lifetime context.Context
	// Updated is called with the listed URI of each change that the caller may still hear of. It must not block.
	Updated func(uri string)
}

// subscribe starts a subscription that has been admitted, and keeps it with whichever backend its server has, and
// whichever credentials its grant has.
func (r *Request) subscribe(ctx context.Context, a *attempt, identity backend.Identity) error {
	// The subscription outlives the request, and each use of this copy authenticates it afresh.
	request, call, server, own := *r, Call{Target: a.Target, GrantID: a.GrantID}, a.tool.Server, a.own
	lifetime, deliver := a.Subscription.Lifetime, a.Subscription.Updated
	if a.Grant != nil {
		call.GrantID = a.Grant.Name
	}
	allowed := func(uri string) (*State, backend.Credentials, bool) {
		fresh, again := request, attempt{Call: call}
		again.URI = policy.AliasURI(server, uri)
		err := fresh.authorize(&again)
		return fresh.State, again.credentials, err == nil
	}
	start := func(ctx context.Context, relay backend.Relay) (context.CancelFunc, error) {
		lifetime, stop := context.WithCancel(lifetime)
		return stop, relay.Subscribe(ctx, lifetime, identity, own, func(changed string) {
			// A change may be to a part of the resource, whose very name a condition can keep from the caller.
			if state, _, ok := allowed(changed); ok {
				uri, _ := state.ListedURI(server, changed)
				deliver(uri)
			}
		})
	}

	slot, err := r.subscriptionSlot(r.State.Backends[server])
	if err != nil {
		return err
	}
	state, relay := r.State, r.State.relay(server)
	stop, err := start(ctx, relay)
	if err != nil {
		stop()
		slot.leave()
		return err
	}
	go func() {
		defer slot.leave()
		defer func() { stop() }()
		var retry <-chan time.Time
		for {
			select {
			case <-lifetime.Done():
				return
			case <-state.Replaced():
			case <-retry:
			}
			newest, credentials, ok := allowed(own)
			state = newest
			if next := state.relay(server); !ok || next == nil {
				stop()
				relay = nil
			} else if next != relay || credentials.ID != identity.Credentials.ID {
				stop()
				identity.Credentials = credentials
				ctx, cancel := context.WithTimeout(lifetime, answerTimeout)
				if stop, err = start(ctx, next); err != nil {
					next, retry = nil, time.After(resubscribePause)
				}
				cancel()
				relay = next
			}
		}
	}()
	return nil
}
