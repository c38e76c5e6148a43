// Package call is the one pipeline that every interface sends its requests through:
// authenticate, find the tool, decide, admit, execute, audit. Front ends only translate.
package call

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/catalog"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/limit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
)

// State is a snapshot and the backends of its servers. The two change together.
type State struct {
	*policy.Snapshot
	// Backends has nil for a server that can't be reached as it is set up.
	Backends map[string]*catalog.Handle
}

// Pipeline serves one tenant. It needs a Swap before its first request.
type Pipeline struct {
	Limiter *limit.Limiter
	Audit   *audit.Log
	Store   *store.Store
	Metrics *Metrics
	Log     logr.Logger
	// LostContact returns the time since which changes may have been missed, or zero.
	LostContact func() time.Time

	state    atomic.Pointer[State]
	inFlight sync.Map // caller's name to *atomic.Int64
	failures sync.Map // server's name to *rate.Sometimes
}

// Swap puts a new state in force. Calls that are running finish under the old one.
func (p *Pipeline) Swap(state *State) { p.state.Store(state) }

// State returns the state in force, or nil before the first Swap.
func (p *Pipeline) State() *State { return p.state.Load() }

// Request is one request from a client, which may hold several calls.
type Request struct {
	// ID is 32 hex digits.
	ID string
	// Via names the interface in the audit log.
	Via string
	// State and Caller are as of the last Authenticate. Caller is nil for an unknown token.
	State  *State
	Caller *policy.Caller

	pipeline   *Pipeline
	credential policy.Credential
	address    netip.Addr
	now        time.Time
}

// Begin starts a request from a client with a credential, which is zero for none.
func (p *Pipeline) Begin(credential policy.Credential, address netip.Addr) Request {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64()) //nolint:gosec // An id is no secret.
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64()) //nolint:gosec // An id is no secret.
	return Request{ID: hex.EncodeToString(id[:]), State: p.State(), pipeline: p, credential: credential, address: address}
}

// Authenticate finds the caller under the newest state. Each list and call does
// it again, so that a slow body or a long batch can't outlast a revocation.
func (r *Request) Authenticate() (err error) {
	r.State, r.now = r.pipeline.State(), time.Now()
	r.Caller, err = r.State.Authenticate(r.credential, r.now)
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
func (r *Request) List(ctx context.Context) (*policy.View, error) {
	if err := r.authenticateFresh(); err != nil {
		return nil, err
	}
	if err := r.admit(ctx, nil, nil); err != nil {
		r.logFailure("", fault.From(err))
		return nil, err
	}
	return r.State.View(r.Caller, r.now), nil
}

// Call is a tool call as a front end read it.
type Call struct {
	Tool string
	// GrantID is the Grantway-Grant header.
	GrantID string
	// Arguments is asked once the caller's token is known to reach the tool.
	Arguments func(*policy.Tool) (rawjson.Arguments, error)
}

// attempt is how far a call has come.
type attempt struct {
	name     string
	tool     *policy.Tool
	grant    *policy.Grant
	admitted bool
}

// Call runs a tool if the caller may, and leaves one audit record either way.
// A result may be the tool's own failure, and must be released.
func (r *Request) Call(ctx context.Context, call Call) (*backend.Result, error) {
	a := attempt{name: call.Tool}
	result, err := r.run(ctx, call, &a)

	outcome := audit.OutcomeOK
	if err != nil {
		failure := fault.From(err)
		outcome = string(failure.Code)
		r.logFailure(a.server(), failure)
	} else if result.IsError() {
		outcome = string(fault.ToolFailed)
	}
	r.record(&a, outcome)
	return result, err
}

// run is the order of the checks.
func (r *Request) run(ctx context.Context, call Call, a *attempt) (*backend.Result, error) {
	err := r.authenticateFresh()
	if err != nil {
		return nil, err
	}
	if a.tool, err = r.State.Find(r.Caller, call.Tool); err != nil {
		return nil, err
	}
	args, err := call.Arguments(a.tool)
	if err != nil {
		return nil, err
	}
	a.grant, err = policy.Call{Caller: r.Caller, Tool: a.tool, Arguments: &args, GrantID: call.GrantID, Now: r.now}.Decide()
	if err != nil {
		return nil, err
	}

	slot, err := r.enter(a.tool)
	if err != nil {
		return nil, err
	}
	defer slot.leave()
	if err := r.admit(ctx, a.tool, a.grant); err != nil {
		return nil, err
	}
	a.admitted = true
	return r.execute(ctx, a, args)
}

// Refuse records a call that a front end turned away before Call could see it. The tool may be "".
func (r *Request) Refuse(tool string, code fault.Code) {
	r.now = time.Now()
	r.record(&attempt{name: tool}, string(code))
}

func (r *Request) admit(ctx context.Context, tool *policy.Tool, grant *policy.Grant) error {
	var buffer [4]policy.Counter
	counters := policy.Usage{Caller: r.Caller, Address: r.address, Tool: tool, Grant: grant}.AppendCounters(buffer[:0])
	return r.pipeline.Limiter.Admit(ctx, r.now, counters)
}
