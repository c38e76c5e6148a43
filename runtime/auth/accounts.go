package auth

import (
	"context"
	"net/netip"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// reviewLasts is how long a token outlives its pod or its ServiceAccount.
	reviewLasts = time.Minute
	// Tokens that were never good reach the API server at this rate from one address, and a few at a time from all.
	reviewsPerSecond = 10
	reviewBurst      = 100
	reviewsAtOnce    = 8
)

// Reviewer asks the API server.
type Reviewer interface {
	// ReviewToken returns the user of a token that is good for an audience, and "" for any other.
	ReviewToken(ctx context.Context, token, audience string) (user string, err error)
}

// accounts verifies ServiceAccounts' tokens. Its memory outlasts snapshots, since a review is slow.
type accounts struct {
	reviewer Reviewer
	log      logr.Logger

	good      *lru.Cache // policy.Credential to review
	pace      *Pace
	places    chan struct{}
	reviewing singleflight.Group
	logging   rate.Sometimes
}

// review says when a token was last found good, and when to ask again.
type review struct{ at, renewAt time.Time }

func newAccounts(reviewer Reviewer, log logr.Logger) *accounts {
	return &accounts{
		reviewer: reviewer, log: log, good: lru.New(maxRemembered), pace: NewPace(reviewsPerSecond, reviewBurst),
		places: make(chan struct{}, reviewsAtOnce), logging: rate.Sometimes{Interval: retryInterval},
	}
}

func (a *accounts) verify(ctx context.Context, settings *policy.Settings, bearer Bearer, t *token, caller *policy.Caller, now time.Time) (proof, error) {
	switch {
	case a.reviewer == nil:
		return proof{}, invalid("A ServiceAccount's token works only on a gateway in its cluster.")
	case !t.Audience.Contains(settings.URL):
		return proof{}, invalid("The token is meant for another audience. Project one whose audience is %q.", settings.URL)
	}
	renewAt, err, _ := a.reviewing.Do(bearer.Token, func() (any, error) { return a.review(ctx, settings, bearer, t.Subject) })
	if err != nil {
		return proof{}, err
	}
	if !caller.Works(now) {
		return proof{caller: caller}, invalid("The Agent is disabled, or its entry for this ServiceAccount has expired.")
	}
	if expiry := t.Expiry.Time(); expiry.Before(renewAt.(time.Time)) {
		return proof{caller, expiry}, nil
	}
	return proof{caller, renewAt.(time.Time)}, nil
}

// review goes on with the last answer while the API server is away, until maxStaleness.
func (a *accounts) review(ctx context.Context, settings *policy.Settings, bearer Bearer, subject string) (renewAt time.Time, err error) {
	found, wasGood := a.good.Get(bearer.Credential)
	last, _ := found.(review)
	if time.Now().Before(last.renewAt) {
		return last.renewAt, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if !wasGood {
		if !a.enter(ctx, bearer.Address) {
			return renewAt, fault.Busy("Too many new ServiceAccount tokens have come at once.")
		}
		defer func() { <-a.places }()
	}

	switch user, err := a.reviewer.ReviewToken(ctx, bearer.Token, settings.URL); {
	case err != nil:
		a.logging.Do(func() { a.log.Error(err, "Can't have a ServiceAccount's token reviewed") })
		if time.Since(last.at) > settings.MaxStaleness {
			return renewAt, unreachable("the API server that vouches for the token")
		}
		last.renewAt = time.Now().Add(retryInterval)
	case user != subject:
		a.good.Remove(bearer.Credential)
		return renewAt, invalid("The API server does not accept the token. Its pod or its ServiceAccount may be gone.")
	default:
		last = review{time.Now(), time.Now().Add(reviewLasts)}
	}
	a.good.Add(bearer.Credential, last)
	return last.renewAt, nil
}

// enter takes one of the places, unless the address has had its share.
func (a *accounts) enter(ctx context.Context, address netip.Addr) bool {
	if !a.pace.Allow(address) {
		return false
	}
	select {
	case a.places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
