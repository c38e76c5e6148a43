// Package backend is the seam between the call pipeline and the sources of
// tools. Each kind of source is one package below it.
package backend

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// MaxResultBytes is the most that a source may answer with.
const MaxResultBytes = 32 << 20

// ErrNotRun marks a failure after which the tool has certainly not run.
var ErrNotRun = errors.New("the call was not run")

// ErrInterrupted marks a call that the gateway gave up on while the tool was at work.
var ErrInterrupted = errors.New("the call was ended while it ran")

// Backend reaches one server. It is safe for concurrent use, and making one does no I/O.
type Backend interface {
	// Discover checks the source and says what it offers. The error goes into
	// the McpServer's status, so it must hold no credential.
	Discover(ctx context.Context) (Listing, error)

	// Call runs a tool, at most once. A *fault.Error reaches the caller as it is, and a
	// *protocol.Error as the tool's own failure. Any other error is only logged.
	Call(ctx context.Context, call *Call) (*Result, error)

	// Close frees what the backend holds, once no call is using it.
	Close()
}

// Listing is what a source offers, not yet vetted.
type Listing struct {
	Revision string                  `json:"revision,omitempty"`
	Tools    []jsontext.Value        `json:"tools,omitempty"`
	Withheld []v1alpha1.WithheldTool `json:"withheld,omitempty"`

	Offers    protocol.Offers  `json:"offers,omitzero"`
	Resources []jsontext.Value `json:"resources,omitempty"`
	Templates []jsontext.Value `json:"templates,omitempty"`
	Prompts   []jsontext.Value `json:"prompts,omitempty"`
}

// Call is a call that has been authorized.
type Call struct {
	Identity
	Tool      *tooldef.Definition
	Arguments rawjson.Arguments

	// Method is "" for a tool call. Only a Relay gets others, whose Params stand in for Tool and Arguments.
	Method string
	Params rawjson.Object
	Client Client
	// Key is "" unless the call has an idempotency key. No other caller's call has the same.
	Key string
}

// SetHeaders tells an HTTP upstream who is calling, and lets it tell a repeat too.
func (c *Call) SetHeaders(set func(name, value string)) {
	if c.Identity.SetHeaders(set); c.Key != "" {
		set("Idempotency-Key", c.Key)
	}
}

// Identity is all that a source learns of who is calling.
type Identity struct {
	// RequestID is 32 hex digits.
	RequestID string
	// Traceparent is "" unless the call's trace is being recorded. RequestID then serves as the trace's id.
	Traceparent string
	Caller      string
	// CallerUID is "" for a caller that has none.
	CallerUID string
	Anonymous bool
	// Owner and Grant are "" for a call under no grant.
	Owner, Grant string
	Credentials  Credentials
}

// Credentials say what a source is shown in place of the server's own, for which they are zero.
type Credentials struct {
	// ID differs for calls of one caller and owner that must share no session or process.
	ID string
	// Either Owner is set, or Subject: the caller's JWT, for a token endpoint alone. Neither is ever stored or sealed.
	Owner   *policy.Credentials `json:"-"`
	Subject policy.Secret       `json:"-"`
}

// SetHeaders tells an HTTP upstream who is calling.
func (id *Identity) SetHeaders(set func(name, value string)) {
	if id.Caller == "" {
		return // the gateway is asking for itself
	}
	set("Grantway-Caller", id.Caller)
	if id.Grant != "" {
		set("Grantway-Owner", id.Owner)
		set("Grantway-Grant", id.Grant)
	}
	set("X-Request-Id", id.RequestID)
	if id.Traceparent != "" {
		set("Traceparent", id.Traceparent)
	} else {
		set("Traceparent", "00-"+id.RequestID+"-"+id.RequestID[16:]+"-00")
	}
}
