package call

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Call is a use of a tool, prompt or resource, as a front end read it.
type Call struct {
	policy.Target
	// GrantID is the Grantway-Grant header.
	GrantID string
	// Arguments is asked once the caller's token is known to reach the target. Nil means none.
	Arguments func(*policy.Tool) (rawjson.Arguments, error)
	// Params are a completion's argument and context.
	Params       rawjson.Object
	Subscription *Subscription
	Client       backend.Client
}

// attempt is how far a call has come.
type attempt struct {
	Call
	tool *policy.Tool
	// own is the server's name or URI for a prompt or resource.
	own      string
	args     rawjson.Arguments
	grant    *policy.Grant
	admitted bool
}

// Call runs a call if the caller may, and leaves one audit record either way.
// A result may be the tool's own failure, and must be released.
func (r *Request) Call(ctx context.Context, call Call) (*backend.Result, error) {
	a := attempt{Call: call}
	result, err := r.run(ctx, &a)

	outcome := audit.OutcomeOK
	switch {
	case err != nil:
		failure := fault.From(err)
		outcome = string(failure.Code)
		r.logFailure(a.server(), failure)
	case result.IsError():
		outcome = string(fault.ToolFailed)
	case result.NeedsInput():
		outcome = audit.OutcomeInputRequired
	}
	r.record(&a, outcome)
	return result, err
}

// run is the order of the steps.
func (r *Request) run(ctx context.Context, a *attempt) (result *backend.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil { // even a bug leaves a reply and a record
			result, err = nil, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := r.authorize(a); err != nil {
		return nil, err
	}
	slot, err := r.callSlot(r.State.Backends[a.tool.Server])
	if err != nil {
		return nil, err
	}
	defer slot.leave()

	resumed, err := r.resume(ctx, a)
	if err != nil {
		return nil, err
	}
	counters := make([]policy.Counter, 0, 4)
	if !resumed {
		counters = r.counters(counters, a)
	}
	if err := r.pipeline.Limiter.Admit(ctx, r.now, counters); err != nil {
		return nil, err
	}

	a.admitted = true
	result, err = r.execute(ctx, a)
	if err != nil && fault.From(err).Code == fault.RateLimited {
		// The server had no place for it, which is a refusal like any other.
		a.admitted = false
		r.pipeline.Limiter.Refund(r.now, counters)
	}
	return result, err
}

// authorize finds the caller, the target and the grant, under the newest state.
func (r *Request) authorize(a *attempt) (err error) {
	if err := r.authenticateFresh(); err != nil {
		return err
	}
	if a.URI != "" {
		a.LinkedFrom = r.linkedFrom(a.URI)
	}
	if a.tool, a.own, err = r.State.Find(r.Caller, a.Target); err != nil {
		return err
	}
	if a.args, err = a.arguments(); err != nil {
		return err
	}
	a.grant, err = policy.Call{Caller: r.Caller, Tool: a.tool, Arguments: &a.args, GrantID: a.GrantID, Now: r.now}.Decide()
	if err != nil || a.tool.Server != policy.BuiltinServer || a.tool.Name != policy.CallTool {
		return err
	}
	if err := a.unwrap(); err != nil {
		return err
	}
	return r.authorize(a)
}

func (a *attempt) arguments() (rawjson.Arguments, error) {
	switch {
	case a.URI != "":
		// A condition sees the server's own URI, so that an alias is no way around it.
		return rawjson.Arguments{Values: map[string]any{"uri": a.own}}, nil
	case a.Arguments == nil:
		return rawjson.NoArguments(), nil
	default:
		return a.Arguments(a.tool)
	}
}

// Refuse records a call that a front end turned away before Call could see it. The target may be empty.
func (r *Request) Refuse(target policy.Target, code fault.Code) {
	r.now = time.Now()
	r.record(&attempt{Call: Call{Target: target}}, string(code))
}

func (r *Request) counters(buffer []policy.Counter, a *attempt) []policy.Counter {
	return policy.Usage{Caller: r.Caller, Address: r.address, Tool: a.tool, Grant: a.grant}.AppendCounters(buffer)
}
