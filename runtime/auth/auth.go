// Package auth finds the callers of tokens that somebody else vouches for: an OpenID Connect
// issuer, or the API server for a ServiceAccount. It also signs people in at an issuer.
// Every error that it returns is a *fault.Error.
package auth

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// maxRemembered bounds the tokens that need no second verification.
	maxRemembered = 10_000
	askTimeout    = 5 * time.Second
	// retryInterval is how long an answer that could not be renewed is used before the next try.
	retryInterval = 30 * time.Second
)

// Verifier serves one tenant, and is safe for concurrent use.
type Verifier struct {
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	log      logr.Logger
	accounts *accounts

	issuers sync.Map // trust to *issuer
	memory  atomic.Pointer[memory]
}

// New returns a verifier that reaches issuers through dial. Outside a cluster, reviewer is nil.
func New(dial func(ctx context.Context, network, address string) (net.Conn, error), reviewer Reviewer, log logr.Logger) *Verifier {
	return &Verifier{dial: dial, log: log, accounts: newAccounts(reviewer, log)}
}

// memory holds the tokens that were verified under one snapshot, so no change of policy can be missed.
type memory struct {
	snapshot *policy.Snapshot
	proofs   sync.Map // policy.Credential to proof
	count    atomic.Int64
}

// proof is a token's caller, and when to ask again whether the token is good.
type proof struct {
	caller *policy.Caller
	until  time.Time
}

// Bearer is a token as a request brought it.
type Bearer struct {
	Token string
	// Credential is the token's hash.
	Credential policy.Credential
	Address    netip.Addr
}

// IsJWT reports whether a token starts as every JWT does.
func IsJWT(token string) bool {
	return strings.HasPrefix(token, "ey") && strings.Count(token, ".") == 2
}

// Authenticate is Snapshot.Authenticate for a JWT.
func (v *Verifier) Authenticate(ctx context.Context, snapshot *policy.Snapshot, bearer Bearer, now time.Time) (*policy.Caller, error) {
	remembered := v.memory.Load()
	if remembered == nil || remembered.snapshot != snapshot || remembered.count.Load() > maxRemembered {
		remembered = &memory{snapshot: snapshot}
		v.memory.Store(remembered)
	}
	if known, ok := remembered.proofs.Load(bearer.Credential); ok {
		if p := known.(proof); now.Before(p.until) && p.caller.Works(now) {
			return p.caller, nil
		}
	}
	p, err := v.verify(ctx, snapshot, bearer, now)
	if err == nil {
		remembered.proofs.Store(bearer.Credential, p)
		remembered.count.Add(1)
	}
	return p.caller, err
}

func (v *Verifier) verify(ctx context.Context, snapshot *policy.Snapshot, bearer Bearer, now time.Time) (proof, error) {
	token, err := parse(bearer.Token, now)
	if err != nil {
		return proof{}, err
	}
	settings := &snapshot.Settings
	spec := settings.IssuerAt(token.Issuer)
	if caller := snapshot.ServiceAccount(token.Subject); caller != nil && spec == nil {
		return v.accounts.verify(ctx, settings, bearer, token, caller, now)
	}
	if spec == nil {
		return proof{}, invalid("The token's issuer is not one of the tenant's, and no Agent names its subject as a ServiceAccount.")
	}
	if !slices.ContainsFunc(spec.Audiences, token.Audience.Contains) {
		return proof{}, invalid("The token is meant for another audience. This gateway takes %q.", spec.Audiences[0])
	}
	until, err := v.issuer(settings, spec).checkSignature(ctx, token, settings.MaxStaleness)
	if err != nil {
		return proof{}, err
	}
	person, err := token.person(spec)
	if err != nil {
		return proof{}, err
	}
	return proof{snapshot.User(person, spec.Name, token.scopes(spec), token.Expiry.Time()), until}, nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidToken, format, args...)
}

// unreachable is not a 401, which would send a client with a good token to sign in again.
func unreachable(who string) error {
	return fault.New(fault.PolicyStale, "The gateway can't reach %s, so nothing ran. Retry shortly; the gateway's log has the cause.", who)
}
