package v1alpha1

// Resets says when a cap's count starts again, in UTC.
// +kubebuilder:validation:Enum=Never;Daily;Monthly
type Resets string

// The periods of a cap.
const (
	ResetsNever   Resets = "Never"
	ResetsDaily   Resets = "Daily"
	ResetsMonthly Resets = "Monthly"
)

// Credits caps spending. What was spent before the cap was set counts too.
type Credits struct {
	// Limit is the most that may be spent in a period. Raising it is a top-up.
	// +kubebuilder:validation:Minimum=0
	Limit int64 `json:"limit"`

	// Resets is `Never`, `Daily` or `Monthly`, in UTC. Default: `Never`.
	// +optional
	Resets Resets `json:"resets,omitempty"`
}

// GrantCredits caps what is spent under a grant.
type GrantCredits struct {
	Credits `json:",inline"`

	// Per is `Grant` for one cap on all callers together, or `Caller` for one each. Default: `Grant`.
	// +kubebuilder:validation:XValidation:rule="self in ['Grant', 'Caller']",message="must be Grant or Caller"
	// +optional
	Per Per `json:"per,omitempty"`
}

// Idempotency says whether a tool's calls carry a key, under which they run at most once.
// +kubebuilder:validation:Enum=None;Optional;Required
type Idempotency string

// The ways in which a tool takes keys.
const (
	IdempotencyNone     Idempotency = "None"
	IdempotencyOptional Idempotency = "Optional"
	IdempotencyRequired Idempotency = "Required"
)
