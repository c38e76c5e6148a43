package mcp

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// errorMetaKey is where a tool error carries its code.
const errorMetaKey = "grantway.dev/error"

// rpcError is an error for which MCP prescribes the JSON-RPC code.
type rpcError struct {
	fault *fault.Error
	code  int
	// status replaces the fault's as the HTTP status, and data adds to the error's.
	status int
	data   rawjson.Object
}

func (e *rpcError) Error() string { return e.fault.Error() }

func (e *rpcError) Unwrap() error { return e.fault }

// toolError returns the errors that a model can act on as a result, and any other as it is.
func toolError(x *frontend.Exchange, err error, revision string) (rawjson.Object, error) {
	cause := fault.From(err)
	switch cause.Code {
	case fault.InvalidArguments, fault.GrantNotFound, fault.PermissionDenied, fault.GrantAmbiguous,
		fault.UpstreamUnavailable, fault.UpstreamTimeout, fault.StoreUnavailable, fault.PolicyStale, fault.Cancelled:
		result := backend.Failure(cause.Message).Object
		result.Set("_meta", rawjson.Object{{Key: errorMetaKey, Value: describe(x, cause).JSON()}}.JSON())
		return result, nil
	case fault.ToolFailed:
		own, ok := errors.AsType[*protocol.Error](err)
		if ok && protocol.Modern(revision) && (own.Code == protocol.CodeLegacyResourceNotFound || own.Code == protocol.CodeLegacyURLElicitation) {
			own.Code = protocol.CodeInternal
		}
	default:
	}
	return nil, err
}

// failure is the JSON-RPC error for a message, which is nil if none could be singled out.
func failure(x *frontend.Exchange, m *message, err error) reply {
	r := reply{status: http.StatusOK}
	if m != nil {
		r.ID = m.id
	}
	cause := fault.From(err)
	if own, ok := errors.AsType[*protocol.Error](err); ok && cause.Code == fault.ToolFailed {
		r.Error = own
		return r
	}

	rpc, ok := errors.AsType[*rpcError](err)
	if !ok {
		rpc = prescribed(cause)
	}
	x.SetErrorHeaders(cause)
	r.status = cmp.Or(rpc.status, cause.Code.Status())
	r.Error = &protocol.Error{Code: rpc.code, Message: cause.Message, Data: append(describe(x, cause), rpc.data...).JSON()}
	return r
}

func prescribed(cause *fault.Error) *rpcError {
	switch cause.Code {
	case fault.InvalidRequest:
		return &rpcError{code: protocol.CodeInvalidRequest}
	case fault.BatchTooLarge:
		return &rpcError{code: protocol.CodeInvalidRequest, status: http.StatusOK}
	case fault.UnknownTool:
		return &rpcError{code: protocol.CodeInvalidParams, status: http.StatusOK}
	case fault.Internal:
		return &rpcError{code: protocol.CodeInternal}
	default:
		// The gateway's own codes must lie outside JSON-RPC's range, and the status is one that readers know.
		return &rpcError{code: cause.Code.Status()}
	}
}

func describe(x *frontend.Exchange, cause *fault.Error) rawjson.Object {
	return rawjson.Object{
		{Key: "code", Value: rawjson.String(cause.Code)},
		{Key: "status", Value: rawjson.Marshal(cause.Code.Status())},
		{Key: "request_id", Value: rawjson.String(x.ID)},
	}
}
