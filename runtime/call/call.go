package call

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/grantway/grantway/api/v1alpha1"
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
	// Key is the Idempotency-Key header.
	Key string
	// Arguments is asked once the caller's token is known to reach the target. Nil means none.
	Arguments func(*policy.Tool) (rawjson.Arguments, error)
	// Params are a completion's argument and context.
	Params       rawjson.Object
	Subscription *Subscription
	Client       backend.Client
	// Traceparent is from the call's _meta, unchecked. It wins over the request's header.
	Traceparent string
}

// attempt is how far a call has come.
type attempt struct {
	Call
	tool *policy.Tool
	// own is the server's name or URI for a prompt or resource.
	own  string
	args rawjson.Arguments
	policy.Decision
	credentials backend.Credentials

	admitted bool
	// round and serverState are the id and the server's requestState of the round before this one.
	round, serverState string
	// entry is its id in the ledger, or "". If recorded is set, the ledger has written its audit record.
	entry       string
	roundNumber int64
	recorded    bool
	// charged is what it cost in the end.
	charged int64
	// span is nil unless the call is being traced.
	span trace.Span
}

// Call runs a call if the caller may, and leaves one audit record either way.
// A result may be the tool's own failure, and must be released.
func (r *Request) Call(ctx context.Context, call Call) (*backend.Result, error) {
	a := attempt{Call: call}
	result, err := r.run(ctx, &a)
	for errors.Is(err, errKeyFree) {
		a.startOver()
		result, err = r.run(ctx, &a)
	}
	if err != nil {
		r.logFailure(a.server(), fault.From(err))
	}
	if r.record(&a, outcomeOf(result, err)); a.span != nil {
		endSpan(a.span, result, err)
	}
	return result, err
}

// run is the order of the steps.
func (r *Request) run(ctx context.Context, a *attempt) (result *backend.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil { // even a bug leaves a reply and a record
			result, err = nil, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	err = r.authorize(a)
	if r.startSpan(ctx, a); err != nil {
		return nil, err
	}
	slot, err := r.callSlot(r.State.Backends[a.tool.Server])
	if err != nil {
		return nil, err
	}
	defer slot.leave()

	counters, first, err := r.admit(a, make([]policy.Counter, 0, 4))
	if err != nil {
		return nil, err
	}
	if first != "" {
		return r.replay(ctx, a, first)
	}

	if a.admitted = true; a.entry != "" && a.Decision.Key != "" {
		ctx = r.Lifetime() // its retry will want the result
	}
	result, err = r.execute(ctx, a)
	if refusedByBackend(err) {
		a.admitted = false
		r.pipeline.Limiter.Refund(r.now, counters)
	}
	if a.entry != "" {
		if err := r.settle(a, result, err); err != nil {
			return nil, err
		}
	}
	return result, err
}

// refusedByBackend reports whether a backend had no place for the call, or could not send
// its arguments. That is a refusal like any other, and uses up nothing.
func refusedByBackend(err error) bool {
	return err != nil && slices.Contains([]fault.Code{fault.RateLimited, fault.InvalidArguments, fault.StoreUnavailable}, fault.From(err).Code)
}

// admit takes all that the call needs, or nothing. It returns the counters that
// it counted against or, for a retry, the ledger's id of the first call.
func (r *Request) admit(a *attempt, buffer []policy.Counter) (counters []policy.Counter, first string, err error) {
	if resumed, err := r.resume(a); resumed || err != nil {
		return nil, "", err
	}
	counters = r.counters(buffer, a)
	if a.needsLedger() {
		first, err = r.admitInLedger(a, counters)
		return counters, first, err
	}
	return counters, "", r.pipeline.Limiter.Admit(r.now, counters)
}

// authorize finds the caller, the target, the grant and the credentials, under the newest state.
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
	a.Decision, err = policy.Call{Caller: r.Caller, Tool: a.tool, Arguments: &a.args, GrantID: a.GrantID, Key: a.Call.Key, Now: r.now}.Decide()
	if err != nil {
		return err
	}
	if a.tool.Server != policy.BuiltinServer || a.tool.Name != policy.CallTool {
		a.credentials, err = r.credentialsFor(a.tool.Server, a.Grant)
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
	return policy.Usage{Operation: v1alpha1.OperationCall, Caller: r.Caller, Address: r.address, Tool: a.tool, Grant: a.Grant}.AppendCounters(buffer)
}
