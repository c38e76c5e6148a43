// Package fault is the one dictionary of errors that every interface reports.
package fault

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code names a kind of failure. Its text is part of the public contract.
type Code string

// The codes, in the order in which a call can meet them. `make generate` writes docs/errors.md from their comments.
const (
	OriginForbidden     Code = "origin_forbidden"      // The `Origin` or `Host` is not one that the tenant allows.
	NotFound            Code = "not_found"             // No such route, session, grant or approval. An unknown MCP method has -32601.
	MethodNotAllowed    Code = "method_not_allowed"    // The route takes the methods in `Allow`.
	Unauthenticated     Code = "unauthenticated"       // The request needs a token. `WWW-Authenticate` says where to get one.
	InvalidToken        Code = "invalid_token"         // The token is wrong, expired or disabled, or is for another audience.
	TooLarge            Code = "too_large"             // The request's body is past its limit.
	InvalidRequest      Code = "invalid_request"       // The request can't be read, and the message says why. Over MCP, broken JSON has -32700, and a revision may prescribe another code.
	BatchTooLarge       Code = "batch_too_large"       // The batch has more entries or calls than the tenant takes. Nothing ran.
	PolicyStale         Code = "policy_stale"          // The gateway has been cut off from the API server or its store for over `maxStaleness`, or can't reach the token's issuer.
	UnknownTool         Code = "unknown_tool"          // No tool has that name.
	UnknownResource     Code = "unknown_resource"      // No server has a resource at that URI.
	UnknownPrompt       Code = "unknown_prompt"        // No prompt has that name.
	InsufficientScope   Code = "insufficient_scope"    // The token lacks the scope that `WWW-Authenticate` names.
	GrantNotFound       Code = "grant_not_found"       // The `grant_id` is unknown, someone else's, expired or revoked.
	PermissionDenied    Code = "permission_denied"     // No active grant covers the call, its condition said no, or the tenant's rules forbid the request.
	InvalidArguments    Code = "invalid_arguments"     // The message names the field. Nothing ran, and nothing is charged.
	InvalidRequestState Code = "invalid_request_state" // The `requestState` has expired, or is not this call's.
	GrantAmbiguous      Code = "grant_ambiguous"       // Grants of several owners cover the call. The message names them; pick one with `grant_id`.
	RequestConflict     Code = "request_conflict"      // The idempotency key was used for another tool, owner or arguments.
	RequestInProgress   Code = "request_in_progress"   // An earlier call with this key is still running.
	OutcomeUnknown      Code = "outcome_unknown"       // A call with this key may have run, so it is never run again.
	InsufficientCredits Code = "insufficient_credits"  // The message names the cap that the call would pass.
	ApprovalPending     Code = "approval_pending"      // The call awaits a person's approval. The error also has `approval_id`.
	ApprovalDenied      Code = "approval_denied"       // A person denied the call. The error also has `approval_id`.
	RateLimited         Code = "rate_limited"          // A rate limit, or a cap on what may go on at once. Wait for `Retry-After`.
	StoreUnavailable    Code = "store_unavailable"     // The gateway can't reach its store. No tool ran.
	ToolFailed          Code = "tool_failed"           // The tool ran, and reported a failure.
	ClientUnsupported   Code = "client_unsupported"    // The tool needs an exchange, such as an elicitation, that this client can't have.
	UpstreamUnavailable Code = "upstream_unavailable"  // The tool's server gave no usable answer. The message says whether the call may have run.
	UpstreamTimeout     Code = "upstream_timeout"      // The tool's `timeout` passed. The message says whether the call may have run.
	NoTools             Code = "no_tools"              // An agent run needs a caller with more than the built-in tools.
	AgentRunDisabled    Code = "agent_run_disabled"    // The tenant has the agent loop off.
	Cancelled           Code = "cancelled"             // The client cancelled the call, or a shutdown had waited 17 s for it.
	Internal            Code = "internal"              // A fault of the gateway. Its log has the cause, under the request's id.
)

// statusClientClosed is nginx's status for a caller that left, which HTTP lacks.
const statusClientClosed = 499

var statuses = map[Code]int{
	OriginForbidden:     http.StatusForbidden,
	NotFound:            http.StatusNotFound,
	MethodNotAllowed:    http.StatusMethodNotAllowed,
	Unauthenticated:     http.StatusUnauthorized,
	InvalidToken:        http.StatusUnauthorized,
	TooLarge:            http.StatusRequestEntityTooLarge,
	InvalidRequest:      http.StatusBadRequest,
	BatchTooLarge:       http.StatusBadRequest,
	PolicyStale:         http.StatusServiceUnavailable,
	UnknownTool:         http.StatusNotFound,
	UnknownResource:     http.StatusNotFound,
	UnknownPrompt:       http.StatusNotFound,
	InsufficientScope:   http.StatusForbidden,
	GrantNotFound:       http.StatusNotFound,
	PermissionDenied:    http.StatusForbidden,
	InvalidArguments:    http.StatusBadRequest,
	InvalidRequestState: http.StatusBadRequest,
	GrantAmbiguous:      http.StatusConflict,
	RequestConflict:     http.StatusConflict,
	RequestInProgress:   http.StatusConflict,
	OutcomeUnknown:      http.StatusConflict,
	InsufficientCredits: http.StatusPaymentRequired,
	ApprovalPending:     http.StatusConflict,
	ApprovalDenied:      http.StatusForbidden,
	RateLimited:         http.StatusTooManyRequests,
	StoreUnavailable:    http.StatusServiceUnavailable,
	ToolFailed:          http.StatusUnprocessableEntity,
	ClientUnsupported:   http.StatusUnprocessableEntity,
	UpstreamUnavailable: http.StatusBadGateway,
	UpstreamTimeout:     http.StatusGatewayTimeout,
	NoTools:             http.StatusUnprocessableEntity,
	AgentRunDisabled:    http.StatusServiceUnavailable,
	Cancelled:           statusClientClosed,
	Internal:            http.StatusInternalServerError,
}

// Status is the code's HTTP status.
func (c Code) Status() int { return statuses[c] }

// Error is a failure as the caller sees it.
type Error struct {
	Code Code
	// Message goes to the caller, so it says what to do next and names no internal address.
	Message string
	// Cause is for the log only.
	Cause error

	// RetryAfter is set with RateLimited.
	RetryAfter time.Duration
	// Scope is the permission that an InsufficientScope lacks.
	Scope string
	// ApprovalID is set with ApprovalPending and ApprovalDenied.
	ApprovalID string
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Busy is the refusal of a cap on what may go on at once, which may have room again any moment.
func Busy(format string, args ...any) *Error {
	err := New(RateLimited, format+" Nothing ran. Retry in 1s.", args...)
	err.RetryAfter = time.Second
	return err
}

// StoreDown is the refusal of a request that needs the store and can't have it.
func StoreDown(cause error) *Error {
	return New(StoreUnavailable, "The gateway can't reach its store, so nothing ran. Retry shortly.").Because(cause)
}

// Because records what the caller must not see.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// From returns the Error in err. Anything else is Internal, with its text kept from the caller.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return New(Internal, "The gateway failed. Its log has the cause, under this request's id.").Because(err)
}

// RetrySeconds is RetryAfter in whole seconds, rounded up so that a retry is never early.
func (e *Error) RetrySeconds() int {
	return int((e.RetryAfter + time.Second - 1) / time.Second)
}
