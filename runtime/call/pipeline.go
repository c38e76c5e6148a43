// Package call is the one pipeline that every interface sends its requests through:
// authenticate, find the tool, decide, admit, execute, audit. Front ends only translate.
package call

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/lru"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/catalog"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/limit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/seal"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/runtime/upstream"
)

// State is a snapshot and the backends of its servers. The two change together.
type State struct {
	*policy.Snapshot
	// Backends has nil for a server that can't be reached as it is set up.
	Backends map[string]*catalog.Handle

	replaced chan struct{}
}

// Replaced is closed when another state is in force.
func (s *State) Replaced() <-chan struct{} { return s.replaced }

// relay returns nil for a server that is gone, or does not speak MCP.
func (s *State) relay(server string) backend.Relay {
	if handle := s.Backends[server]; handle != nil {
		relay, _ := handle.Backend.(backend.Relay)
		return relay
	}
	return nil
}

// Parts are what a pipeline works with.
type Parts struct {
	Auth    *auth.Verifier
	Limiter *limit.Limiter
	Audit   *audit.Log
	Store   *store.Store
	Sealer  *seal.Sealer
	Metrics *Metrics
	Log     logr.Logger
	// Lifetime ends when the gateway stops waiting for calls.
	Lifetime context.Context
	// LostContact returns the time since which changes may have been missed, or zero.
	LostContact func() time.Time
}

// Pipeline serves one tenant.
type Pipeline struct {
	Parts

	state    atomic.Pointer[State]
	loads    sync.Map // caller's name to *callerLoad
	failures sync.Map // server's name to *rate.Sometimes
	settling sync.WaitGroup
	links    *lru.Cache
}

// New returns a pipeline, which needs a Swap before its first request.
func New(parts Parts) *Pipeline { return &Pipeline{Parts: parts, links: lru.New(maxLinks)} }

// Swap puts a new state in force. Calls that are running finish under the old one.
func (p *Pipeline) Swap(state *State) {
	state.replaced = make(chan struct{})
	if old := p.state.Swap(state); old != nil {
		close(old.replaced)
	}
}

// State returns the state in force, or nil before the first Swap.
func (p *Pipeline) State() *State { return p.state.Load() }

// Turn is a request's claim to read large results.
type Turn = upstream.Turn

// Request is one request from a client, which may hold several calls.
type Request struct {
	// ID is 32 hex digits.
	ID string
	// Via names the interface in the audit log.
	Via string
	// Conversation tags the audit records of an agent run.
	Conversation string
	// Traceparent is the client's W3C header, unchecked.
	Traceparent string
	// Turn must be ended by the front end.
	Turn *Turn
	// State and Caller are as of the last Authenticate. Caller is nil for an unknown token.
	State  *State
	Caller *policy.Caller

	pipeline   *Pipeline
	token      string
	credential policy.Credential
	address    netip.Addr
	// jwt is the token of a caller whom one of the issuers vouches for, for a token exchange, and "" for any other.
	jwt string
	now time.Time
}

// Begin starts a request from a client with a token, which is "" for none.
func (p *Pipeline) Begin(token string, address netip.Addr) Request {
	var credential policy.Credential
	if token != "" {
		credential = policy.CredentialOf(token)
	}
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	return Request{ID: hex.EncodeToString(id[:]), State: p.State(), pipeline: p, token: token, credential: credential, address: address}
}

// Address is the client's, as far as trusted proxies vouch for it.
func (r *Request) Address() netip.Addr { return r.address }

// Lifetime is the context for a call that goes on if its client hangs up.
func (r *Request) Lifetime() context.Context { return r.pipeline.Lifetime }

// Authenticate finds the caller under the newest state. Each list and call does
// it again, so that a slow body or a long batch can't outlast a revocation.
func (r *Request) Authenticate() (err error) {
	r.State, r.now = r.pipeline.State(), time.Now()
	if !auth.IsJWT(r.token) || r.State.HasToken(r.credential) {
		r.Caller, err = r.State.Authenticate(r.credential, r.now)
		return err
	}
	r.Caller, err = r.pipeline.Auth.Authenticate(r.Lifetime(), r.State.Snapshot, auth.Bearer{Token: r.token, Credential: r.credential, Address: r.address}, r.now)
	if err == nil && r.State != r.pipeline.State() {
		return r.Authenticate() // an issuer may have kept it waiting past a revocation
	}
	if err == nil && strings.HasPrefix(r.Caller.Name, policy.UserPrefix) {
		r.jwt = r.token
	}
	return err
}

func (r *Request) authenticateFresh() error {
	if err := r.Authenticate(); err != nil {
		return err
	}
	if lost := r.pipeline.LostContact(); !lost.IsZero() && r.now.Sub(lost) > r.State.Settings.MaxStaleness {
		return fault.New(fault.PolicyStale, "The gateway has been cut off from its policy for over %s, so it runs nothing. Retry later.", r.State.Settings.MaxStaleness)
	}
	return nil
}

// List admits a request that only looks, and returns what the caller can use.
func (r *Request) List() (*policy.View, error) {
	if err := r.Admit(v1alpha1.OperationList); err != nil {
		return nil, err
	}
	return r.State.View(r.Caller, r.now), nil
}

// Admit authenticates a request that is not a call, and counts it against its rate limits.
func (r *Request) Admit(operation v1alpha1.Operation) error {
	if err := r.authenticateFresh(); err != nil {
		return err
	}
	err := r.pipeline.Limiter.Admit(r.now, policy.Usage{Operation: operation, Caller: r.Caller, Address: r.address}.AppendCounters(nil))
	if err != nil {
		r.logFailure("", fault.From(err))
	}
	return err
}

// View is List for a stream that has been admitted, and is looking again.
func (r *Request) View() (*policy.View, error) {
	if err := r.authenticateFresh(); err != nil {
		return nil, err
	}
	return r.State.View(r.Caller, r.now), nil
}
