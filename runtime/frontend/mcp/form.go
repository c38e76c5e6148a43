package mcp

import (
	"cmp"
	"errors"

	"github.com/grantway/grantway/runtime/fault"
)

// Form is how one of the gateway's errors reaches a client, for the error reference.
type Form struct {
	// ToolError says that a tool call gets it as a result. Otherwise it is a JSON-RPC error.
	ToolError           bool
	RPCCode, HTTPStatus int
}

// FormOf asks the code that answers clients of an era.
func FormOf(code fault.Code, modern bool) Form {
	cause := fault.New(code, "")
	rpc, ok := errors.AsType[*rpcError](fitError(&query{message: &message{}, modern: modern}, cause))
	if !ok {
		rpc = prescribed(cause)
	}
	return Form{ToolError: forModel(code), RPCCode: rpc.code, HTTPStatus: cmp.Or(rpc.status, code.Status())}
}
