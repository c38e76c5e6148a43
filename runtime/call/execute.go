package call

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// The most calls in flight. One caller can't use up a server's share, and one hung server can't use up the gateway.
const (
	MaxCallsPerCaller = 256
	MaxCallsPerServer = 1024
)

// slot is a call's place among those in flight.
type slot struct{ caller, server *atomic.Int64 }

func (r *Request) enter(tool *policy.Tool) (slot, error) {
	count, ok := r.pipeline.inFlight.Load(r.Caller.Name)
	if !ok {
		count, _ = r.pipeline.inFlight.LoadOrStore(r.Caller.Name, new(atomic.Int64))
	}
	s := slot{caller: count.(*atomic.Int64)}
	var err *fault.Error
	if s.caller.Add(1) > MaxCallsPerCaller {
		err = fault.New(fault.RateLimited, "A caller may have %d calls in flight, so nothing ran. Retry in 1s.", MaxCallsPerCaller)
	} else if handle := r.State.Backends[tool.Server]; handle != nil {
		if s.server = &handle.InFlight; s.server.Add(1) > MaxCallsPerServer {
			err = fault.New(fault.RateLimited, "This tool's server may have %d calls in flight, so nothing ran. Retry in 1s.", MaxCallsPerServer)
		}
	}
	if err != nil {
		s.leave()
		err.RetryAfter = time.Second
		return slot{}, err
	}
	return s, nil
}

func (s slot) leave() {
	s.caller.Add(-1)
	if s.server != nil {
		s.server.Add(-1)
	}
}

func (r *Request) execute(ctx context.Context, a *attempt, args rawjson.Arguments) (*backend.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, a.tool.Timeout)
	defer cancel()
	if a.tool.Server == policy.BuiltinServer {
		return r.builtin(ctx, a.tool, args)
	}
	handle := r.State.Backends[a.tool.Server]
	if handle == nil {
		return nil, fault.New(fault.UpstreamUnavailable, "The tool's server is set up wrongly, so nothing ran. Its admin can see why in its status.")
	}

	call := &backend.Call{Tool: a.tool.Definition, Arguments: args, Identity: backend.Identity{
		RequestID: r.ID, Caller: r.Caller.Name, CallerUID: r.Caller.UID, Anonymous: r.Caller.Anonymous(),
	}}
	if a.grant != nil {
		call.Owner, call.Grant = a.grant.Owner, a.grant.Name
	}
	result, err := handle.Call(ctx, call)
	if err != nil {
		return nil, explain(ctx, a.tool, err)
	}
	if a.tool.MaxResultChars > 0 {
		result.Cut(a.tool.MaxResultChars)
	}
	return result, nil
}

// explain turns a backend's failure into the caller's, which says whether a retry is safe and names no address.
func explain(ctx context.Context, tool *policy.Tool, err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if own, ok := errors.AsType[*protocol.Error](err); ok {
		return fault.New(fault.ToolFailed, "%s", own.Message).Because(own)
	}
	advice := "It may have run, so check before you call it again."
	if errors.Is(err, backend.ErrNotRun) {
		advice = "Nothing ran, so it is safe to retry."
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fault.New(fault.UpstreamTimeout, "The tool did not answer within %s. %s", tool.Timeout, advice).Because(err)
	case ctx.Err() != nil:
		return fault.New(fault.Cancelled, "The call was cancelled. %s", advice)
	case errors.Is(err, rawjson.ErrTooLong):
		return fault.New(fault.UpstreamUnavailable, "The tool's result is past the limit of %d MiB; ask for less. %s", backend.MaxResultBytes>>20, advice)
	default:
		return fault.New(fault.UpstreamUnavailable, "The tool's server is unavailable. %s", advice).Because(err)
	}
}
