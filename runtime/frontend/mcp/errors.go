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

// forModel reports whether a model can act on an error, which a tool call then gives as a result.
func forModel(code fault.Code) bool {
	switch code {
	case fault.InvalidArguments, fault.GrantNotFound, fault.PermissionDenied, fault.GrantAmbiguous, fault.ClientUnsupported,
		fault.RequestConflict, fault.RequestInProgress, fault.OutcomeUnknown, fault.InsufficientCredits, fault.ApprovalPending, fault.ApprovalDenied,
		fault.UpstreamUnavailable, fault.UpstreamTimeout, fault.StoreUnavailable, fault.PolicyStale, fault.Cancelled:
		return true
	default:
		return false
	}
}

// toolError returns an error as a result if it is for the model, and otherwise as it is.
func toolError(x *frontend.Exchange, err error) (rawjson.Object, error) {
	cause := fault.From(err)
	if !forModel(cause.Code) {
		return nil, err
	}
	result := backend.Failure(cause.Message).Object
	result.Set("_meta", rawjson.Object{{Key: errorMetaKey, Value: describe(x, cause).JSON()}}.JSON())
	return result, nil
}

// fitError gives an error the code that the client's era has for it.
func fitError(q *query, err error) error {
	cause := fault.From(err)
	missing := protocol.CodeLegacyResourceNotFound
	if q.modern {
		missing = protocol.CodeInvalidParams
	}
	switch own, _ := errors.AsType[*protocol.Error](err); {
	case cause.Code == fault.UnknownResource:
		return &rpcError{fault: cause, code: missing, status: http.StatusOK, data: rawjson.Object{{Key: "uri", Value: rawjson.String(q.target.URI)}}}
	case cause.Code == fault.InvalidArguments:
		return &rpcError{fault: cause, code: protocol.CodeInvalidParams, status: http.StatusOK}
	case q.isCall() && forModel(cause.Code):
		// Clients take a failing status for a broken transport, and 404 for a lost session.
		return &rpcError{fault: cause, code: cause.Code.Status(), status: http.StatusOK}
	case own == nil || !q.modern:
	case own.Code == protocol.CodeLegacyResourceNotFound:
		own.Code = missing
	case own.Code == protocol.CodeLegacyURLElicitation:
		own.Code = protocol.CodeInternal
	}
	return err
}

// failure is the JSON-RPC error for a message, which is nil if none could be singled out.
func failure(x *frontend.Exchange, m *message, err error) reply {
	r := reply{status: http.StatusOK}
	if m != nil {
		r.ID = m.id
	}
	cause := fault.From(err)
	if own, ok := errors.AsType[*protocol.Error](err); ok && cause.Code == fault.ToolFailed {
		if r.Error = own; own.Code == protocol.CodeMissingCapability {
			r.status = http.StatusBadRequest
		}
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
	case fault.UnknownTool, fault.UnknownPrompt, fault.InvalidRequestState:
		return &rpcError{code: protocol.CodeInvalidParams, status: http.StatusOK}
	case fault.Internal:
		return &rpcError{code: protocol.CodeInternal}
	default:
		// The gateway's own codes must lie outside JSON-RPC's range, and the status is one that readers know.
		return &rpcError{code: cause.Code.Status()}
	}
}

func describe(x *frontend.Exchange, cause *fault.Error) rawjson.Object {
	described := frontend.Describe(cause)
	described.Set("request_id", rawjson.String(x.ID))
	return described
}
