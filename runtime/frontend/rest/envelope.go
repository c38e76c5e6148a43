package rest

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	openEnvelope = `{"ok":true,"data":`
	// maxFormBytes bounds a request that is not a tool's arguments.
	maxFormBytes = 1 << 20
)

func closeEnvelope(dst []byte, x *frontend.Exchange) []byte {
	return append(rawjson.AppendString(append(dst, `,"meta":{"request_id":`...), x.ID), "}}\n"...)
}

func reply(x *frontend.Exchange, status int, data any) {
	x.Reply(status, func(dst []byte) []byte {
		return closeEnvelope(append(append(dst, openEnvelope...), rawjson.Marshal(data)...), x)
	})
}

// Fail implements frontend.Interface.
func (API) Fail(x *frontend.Exchange, err error) {
	failure := fault.From(err)
	x.SetErrorHeaders(failure)
	x.Reply(failure.Code.Status(), func(dst []byte) []byte {
		described := frontend.Describe(failure)
		described.Set("message", rawjson.String(failure.Message))
		return closeEnvelope(described.Append(append(dst, `{"ok":false,"error":`...)), x)
	})
}

// readInto refuses a field that it does not know, since a misspelt one may have been meant to restrict.
// Its error quotes no value, which may be a credential.
func readInto(x *frontend.Exchange, form any) error {
	body, err := x.Body(maxFormBytes)
	if err != nil {
		return err
	}
	err = json.Unmarshal(body, form, json.RejectUnknownMembers(true))
	switch mismatch, ok := errors.AsType[*json.SemanticError](err); {
	case errors.Is(err, json.ErrUnknownName):
		return fault.New(fault.InvalidArguments, "There is no field %.100q.", mismatch.JSONPointer)
	case ok && mismatch.JSONPointer != "":
		return fault.New(fault.InvalidArguments, "The value at %.100q is of the wrong type.", mismatch.JSONPointer)
	case err != nil:
		return fault.New(fault.InvalidRequest, "The request's body must be one JSON object, with no key twice.")
	}
	return nil
}
