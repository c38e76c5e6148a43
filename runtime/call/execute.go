package call

import (
	"context"
	"errors"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

func (r *Request) execute(ctx context.Context, a *attempt) (*backend.Result, error) {
	ctx, cancel := context.WithTimeout(r.Turn.With(ctx), a.tool.Timeout)
	defer cancel()
	if a.tool.Server == policy.BuiltinServer {
		return r.builtin(ctx, a.tool, a.args)
	}
	handle := r.State.Backends[a.tool.Server]
	if handle == nil || a.Method != "" && r.State.relay(a.tool.Server) == nil {
		return nil, fault.New(fault.UpstreamUnavailable, "The tool's server is set up wrongly, so nothing ran. Its admin can see why in its status.").Because(backend.ErrNotRun)
	}

	call := r.backendCall(a)
	var result *backend.Result
	var err error
	switch {
	case a.Subscription != nil:
		result, err = &backend.Result{}, r.subscribe(ctx, a, call.Identity)
	case a.span != nil:
		result, err = r.callTraced(ctx, a, handle, call)
	default:
		result, err = handle.Call(ctx, call)
	}
	if err != nil {
		return nil, explain(ctx, a.tool, err)
	}

	if result.NeedsInput() {
		r.suspend(a, result)
	} else if a.tool.MaxResultChars > 0 {
		result.Cut(a.tool.MaxResultChars)
	}
	r.relink(a.tool.Server, result)
	return result, nil
}

// backendCall builds what the server gets from what was authorized, and from nothing else.
func (r *Request) backendCall(a *attempt) *backend.Call {
	call := &backend.Call{Method: a.Method, Client: a.Client, Identity: backend.Identity{
		RequestID: r.ID, Caller: r.Caller.Name, CallerUID: r.Caller.UID, Anonymous: r.Caller.Anonymous(), Credentials: a.credentials,
	}}
	if a.Grant != nil {
		call.Owner, call.Grant = a.Grant.Owner, a.Grant.Name
	}
	if call.Client.RequestState = a.serverState; a.Decision.Key != "" {
		call.Key = digest(r.storedKey(a), a.round) // each round is a request of its own
	}
	if a.Client.Abilities != 0 && !a.Client.Modern {
		call.Client.Address = r.addressQuestions(a.tool)
	}
	if a.Method == "" {
		call.Tool, call.Arguments = a.tool.Definition, a.args
		return call
	}

	target, kind := rawjson.Object{{Key: "name", Value: rawjson.String(a.own)}}, "ref/prompt"
	if a.URI != "" {
		target[0].Key, kind = "uri", "ref/resource"
	}
	switch call.Params = target; a.Method {
	case protocol.MethodGetPrompt:
		call.Params.Set("arguments", a.args.Raw)
	case protocol.MethodComplete:
		target.Set("type", rawjson.String(kind))
		call.Params = append(rawjson.Object{{Key: "ref", Value: target.JSON()}}, a.Params...)
	}
	return call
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
		return fault.New(fault.Cancelled, "The call was cancelled. %s", advice).Because(err)
	case errors.Is(err, rawjson.ErrTooLong):
		return fault.New(fault.UpstreamUnavailable, "The tool's result is past the limit of %d MiB; ask for less. %s", backend.MaxResultBytes>>20, advice).Because(err)
	default:
		return fault.New(fault.UpstreamUnavailable, "The tool's server is unavailable. %s", advice).Because(err)
	}
}
