package policy

import (
	"fmt"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// The reasons of the Ready condition that the compiler gives.
const (
	ReasonReady = "Ready"

	// Faults: something must be changed.
	ReasonInvalid           = "Invalid"
	ReasonSecretUnavailable = "SecretUnavailable"
	ReasonConflicted        = "Conflicted"
	ReasonTooMany           = "TooMany"

	// States: the resource is well formed, and not in force.
	ReasonPending     = "Pending"
	ReasonUnreachable = "Unreachable"
	ReasonDisabled    = "Disabled"
	ReasonNoTokens    = "NoActiveToken"
	ReasonRevoked     = "Revoked"
	ReasonExpired     = "Expired"
	ReasonNotYetValid = "NotYetValid"
	// ReasonNotDelegated is for an issued grant that the delegation rules have emptied.
	ReasonNotDelegated = "NotDelegated"
)

// maxListed bounds each list in a status, which must fit in its object.
const maxListed = 50

// Ref names one resource of a tenant.
type Ref struct{ Kind, Name string }

// Report is the status of every resource that was compiled, the Tenant included.
type Report struct {
	Statuses map[Ref]*Status
	// ChangesAt is when the clock alone will next change a status, or zero for never.
	ChangesAt time.Time
}

// Status is one resource's outcome. It never holds a secret.
type Status struct {
	// Reason and Message are those of the Ready condition, and describe the first fault, if any.
	Reason  string
	Message string

	Faults   []Finding
	Warnings []Finding

	Revision     string                  // McpServer
	Tools        int32                   // McpServer
	Withheld     []v1alpha1.WithheldTool // McpServer
	ActiveTokens int32                   // Agent
	Owner        string                  // ToolGrant
	Limits       string                  // RateLimitPolicy
}

// Finding is a remark on one field, such as spec.tokens[0].secretKeyRef.
type Finding struct{ Field, Message string }

func (f Finding) String() string { return f.Field + ": " + f.Message }

// Ready reports whether the resource is wholly in force.
func (s *Status) Ready() bool { return s.Reason == ReasonReady }

func (s *Status) fault(reason, field, format string, args ...any) {
	finding := Finding{field, fmt.Sprintf(format, args...)}
	if len(s.Faults) == 0 {
		s.Reason, s.Message = reason, finding.String()
	}
	s.Faults = append(s.Faults, finding)
}

// conclude sets the outcome, unless a fault or an earlier conclusion has.
func (s *Status) conclude(reason, format string, args ...any) {
	if s.Reason == "" {
		s.Reason, s.Message = reason, fmt.Sprintf(format, args...)
	}
}

func (s *Status) warn(field, format string, args ...any) {
	if len(s.Warnings) < maxListed {
		s.Warnings = append(s.Warnings, Finding{field, fmt.Sprintf(format, args...)})
	}
}

func (s *Status) withhold(tool, reason string) {
	if len(s.Withheld) < maxListed {
		s.Withheld = append(s.Withheld, v1alpha1.WithheldTool{Name: tool, Reason: reason})
	}
}
