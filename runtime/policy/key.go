package policy

import (
	"regexp"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/tooldef"
)

var validKey = regexp.MustCompile("^" + tooldef.KeyPattern + "$")

// takeKey returns what the arguments give as the idempotency key, and removes it unless the tool declares it too.
// If a tool that takes no keys declares request_id, it means something of its own by it.
func (call Call) takeKey() any {
	if !call.Tool.Definition.Declares(tooldef.RequestArgument) {
		return call.Arguments.Take(tooldef.RequestArgument)
	}
	if call.Tool.TakesKeys() {
		return call.Arguments.Values[tooldef.RequestArgument]
	}
	return nil
}

// TakesKeys reports whether the tool offers the request_id argument.
func (t *Tool) TakesKeys() bool {
	return t.Idempotency == v1alpha1.IdempotencyOptional || t.Idempotency == v1alpha1.IdempotencyRequired
}

// checkKey returns the key that the header and the argument agree on, or "" if the call needs and has none.
func (call Call) checkKey(argument any) (string, error) {
	key, _ := argument.(string)
	if argument == nil {
		key = call.Key
	}
	var problem string
	switch {
	case argument == nil && key == "" && call.Tool.Idempotency != v1alpha1.IdempotencyRequired:
		return "", nil
	case call.Caller.Anonymous():
		problem = "a key belongs to its caller, so it takes a token"
	case argument == nil && key == "":
		problem = "this tool needs one. Make up a new one for each action, and send the same again when you retry"
	case !validKey.MatchString(key):
		problem = "it must be 8 to 96 of A-Z, a-z, 0-9 and ._:-"
	case call.Key != "" && call.Key != key:
		problem = "the call has two different keys"
	default:
		return key, nil
	}
	return "", fault.New(fault.InvalidArguments, "Invalid request_id or Idempotency-Key, so nothing ran: %s.", problem)
}
