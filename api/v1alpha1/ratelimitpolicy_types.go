package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RateLimitPolicy caps requests. Every limit that matches a request must have
// room, and a refused request uses up none. Its counters survive restarts and edits.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=grantway,shortName=gwlimit
// +kubebuilder:printcolumn:name="Per",type=string,JSONPath=`.spec.per`
// +kubebuilder:printcolumn:name="Limits",type=string,JSONPath=`.status.limits`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RateLimitPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RateLimitPolicySpec `json:"spec"`
	// +optional
	Status RateLimitPolicyStatus `json:"status,omitzero"`
}

// Operation is a kind of request.
// +kubebuilder:validation:Enum=Call;List;Run;Register
type Operation string

// The operations.
const (
	OperationCall     Operation = "Call"
	OperationList     Operation = "List"
	OperationRun      Operation = "Run"
	OperationRegister Operation = "Register"
)

// Per says what a policy keeps one counter for.
// +kubebuilder:validation:Enum=Caller;Grant;Owner;IP;Tenant
type Per string

// What a counter can belong to.
const (
	PerCaller Per = "Caller"
	PerGrant  Per = "Grant"
	PerOwner  Per = "Owner"
	PerIP     Per = "IP"
	PerTenant Per = "Tenant"
)

// RateLimitPolicySpec says which requests are counted, and how many may pass.
// +kubebuilder:validation:XValidation:rule="!has(self.permissions) || size(self.permissions) == 0 || !has(self.operations) || 'Call' in self.operations",message="permissions select calls, so operations must include Call",fieldPath=".permissions"
type RateLimitPolicySpec struct {
	// Operations share one counter: `Call`, `List` (initialize, ping, discovery and lists), `Run` (an agent run) and `Register`.
	// +kubebuilder:default={Call}
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +listType=set
	// +optional
	Operations []Operation `json:"operations,omitempty"`

	// Permissions select the calls that count. Default: all.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Permissions []Permission `json:"permissions,omitempty"`

	// Subjects select the callers that count. Default: everyone.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Subjects []Subject `json:"subjects,omitempty"`

	// Per keeps a counter for each `Caller`, `Grant`, `Owner` or `IP`, or one for the `Tenant`.
	// A call with no grant counts by its caller, and an anonymous caller by its address.
	// +kubebuilder:default=Caller
	// +optional
	Per Per `json:"per,omitempty"`

	// Limits all apply at once.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, duration(a.window) == duration(b.window)))",message="two limits have the same window"
	// +listType=atomic
	Limits []Limit `json:"limits"`
}

// Limit admits a number of requests in a window, which opens with its first request.
type Limit struct {
	// Count is never exceeded. Up to 100 it is exact; a larger one may refuse at most 5% early.
	// +kubebuilder:validation:Minimum=1
	Count int64 `json:"count"`

	// Window is the window's length. It names the counter, so a new length starts a new count.
	Window Duration `json:"window"`
}

// RateLimitPolicyStatus reports on a policy.
type RateLimitPolicyStatus struct {
	Status `json:",inline"`

	// Limits sums up the limits in force, such as `1/10m, 5/24h`.
	// +optional
	Limits string `json:"limits,omitempty"`
}

// RateLimitPolicyList is a list of RateLimitPolicies.
// +kubebuilder:object:root=true
type RateLimitPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RateLimitPolicy `json:"items"`
}
