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

// The codes, in the order in which a call can meet them.
const (
	OriginForbidden     Code = "origin_forbidden"
	NotFound            Code = "not_found"
	MethodNotAllowed    Code = "method_not_allowed"
	Unauthenticated     Code = "unauthenticated"
	InvalidToken        Code = "invalid_token"
	TooLarge            Code = "too_large"
	InvalidRequest      Code = "invalid_request"
	BatchTooLarge       Code = "batch_too_large"
	PolicyStale         Code = "policy_stale"
	UnknownTool         Code = "unknown_tool"
	UnknownResource     Code = "unknown_resource"
	UnknownPrompt       Code = "unknown_prompt"
	InsufficientScope   Code = "insufficient_scope"
	GrantNotFound       Code = "grant_not_found"
	PermissionDenied    Code = "permission_denied"
	InvalidArguments    Code = "invalid_arguments"
	InvalidRequestState Code = "invalid_request_state"
	GrantAmbiguous      Code = "grant_ambiguous"
	RequestConflict     Code = "request_conflict"
	RequestInProgress   Code = "request_in_progress"
	OutcomeUnknown      Code = "outcome_unknown"
	InsufficientCredits Code = "insufficient_credits"
	ApprovalPending     Code = "approval_pending"
	ApprovalDenied      Code = "approval_denied"
	RateLimited         Code = "rate_limited"
	StoreUnavailable    Code = "store_unavailable"
	ToolFailed          Code = "tool_failed"
	ClientUnsupported   Code = "client_unsupported"
	UpstreamUnavailable Code = "upstream_unavailable"
	UpstreamTimeout     Code = "upstream_timeout"
	NoTools             Code = "no_tools"
	AgentRunDisabled    Code = "agent_run_disabled"
	Cancelled           Code = "cancelled"
	Internal            Code = "internal"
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
