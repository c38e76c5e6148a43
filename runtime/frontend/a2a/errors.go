package a2a

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/errordetails"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/protocol"
)

// rpcCodes are the JSON-RPC codes of A2A's errors, which the SDK does not export.
var rpcCodes = map[error]int{
	sdk.ErrParseError: -32700, sdk.ErrInvalidRequest: -32600, sdk.ErrMethodNotFound: -32601, sdk.ErrInvalidParams: -32602, sdk.ErrInternalError: -32603,
	sdk.ErrServerError: -32000, sdk.ErrTaskNotFound: -32001, sdk.ErrPushNotificationNotSupported: -32003, sdk.ErrUnsupportedOperation: -32004,
	sdk.ErrUnsupportedContentType: -32005, sdk.ErrVersionNotSupported: -32009, sdk.ErrUnauthenticated: -31401, sdk.ErrUnauthorized: -31403,
}

// kinds has A2A's nearest error for a code of the gateway's. Any other is a server error.
var kinds = map[fault.Code]error{
	fault.Unauthenticated: sdk.ErrUnauthenticated, fault.InvalidToken: sdk.ErrUnauthenticated,
	fault.OriginForbidden: sdk.ErrUnauthorized, fault.InsufficientScope: sdk.ErrUnauthorized, fault.PermissionDenied: sdk.ErrUnauthorized, fault.ApprovalDenied: sdk.ErrUnauthorized,
	fault.InvalidRequest: sdk.ErrInvalidRequest, fault.TooLarge: sdk.ErrInvalidRequest,
	fault.UnknownTool: sdk.ErrInvalidParams, fault.InvalidArguments: sdk.ErrInvalidParams, fault.GrantNotFound: sdk.ErrInvalidParams, fault.GrantAmbiguous: sdk.ErrInvalidParams,
	fault.AgentRunDisabled: sdk.ErrUnsupportedOperation, fault.Internal: sdk.ErrInternalError,
}

// refuse is an invalid request for which A2A has an error of its own.
func refuse(kind error, format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...).Because(kind)
}

// fail answers with a JSON-RPC error whose ErrorInfo has the gateway's code. As over
// MCP, the HTTP status is 200 unless HTTP clients and proxies have to act on it.
func fail(x *frontend.Exchange, id jsontext.Value, err error) {
	failure, status := fault.From(err), http.StatusOK
	switch failure.Code {
	case fault.Unauthenticated, fault.InvalidToken, fault.InsufficientScope, fault.OriginForbidden, fault.RateLimited, fault.TooLarge:
		status = failure.Code.Status()
	default:
	}
	kind := cmp.Or(kinds[failure.Code], sdk.ErrServerError)
	if failure.Code == fault.InvalidRequest && rpcCodes[failure.Cause] != 0 {
		kind = failure.Cause
	}

	about := map[string]string{"code": string(failure.Code), "status": strconv.Itoa(failure.Code.Status()), "request_id": x.ID}
	if failure.ApprovalID != "" {
		about["approval_id"] = failure.ApprovalID
	}
	data, _ := json.Marshal([]*errordetails.Typed{errordetails.NewErrorInfo(sdk.ErrorReason(kind), sdk.ProtocolDomain, about)}) // they are strings
	if id == nil {
		id = jsontext.Value("null")
	}
	x.SetErrorHeaders(failure)
	x.Reply(status, (&protocol.Message{ID: id, Error: &protocol.Error{Code: rpcCodes[kind], Message: failure.Message, Data: data}}).Append)
}
