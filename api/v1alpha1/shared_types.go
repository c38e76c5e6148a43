package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// AllowLabel lets the resources of a namespace name a Secret that has it set to "true".
	AllowLabel = "grantway.dev/allow"

	// AdminSecretName is the gateway's own Secret in the tenant's namespace. No resource may name it.
	AdminSecretName = "grantway-admin"
	// AdminTokenKey is the key in that Secret whose value opens the gateway's admin routes.
	AdminTokenKey = "token"

	// KeySecretName is the Secret with the key under which owners' credentials are stored. No resource may name it.
	KeySecretName = "grantway-key"

	// OwnerScope opens the routes by which an owner manages grants and approvals. No `*` matches it.
	OwnerScope = "grantway:owner"

	// ConditionReady is the condition that every kind reports.
	ConditionReady = "Ready"
)

// Status is what every kind reports.
type Status struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds `Ready`, whose message says what to do when it is false.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Warnings name what is accepted but probably not meant, such as a permission that matches no tool.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// Permission names what a tool needs, by default `<server>:<the tool's own name>`.
// A trailing `*` matches any rest.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:Pattern=`^[^*\x00-\x1f\x7f]*\*?$`
type Permission string

// Duration is a positive length of time, such as `90s`, `10m` or `1h30m`.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(h|m|s|ms)){1,4}$`
// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a positive duration, such as 90s, 10m or 24h"
type Duration string

// Or returns the duration, or fallback if it is unset.
func (d Duration) Or(fallback time.Duration) time.Duration {
	parsed, err := time.ParseDuration(string(d))
	if err != nil {
		return fallback
	}
	return parsed
}

// SecretKeyRef names one key of a Secret in the same namespace.
// In a cluster, the Secret must be labelled `grantway.dev/allow: "true"`.
type SecretKeyRef struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Key is the key within the Secret. White space around its value is ignored.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}

// SecretValue is a value that is kept in a Secret.
type SecretValue struct {
	// SecretKeyRef names the value.
	SecretKeyRef SecretKeyRef `json:"secretKeyRef"`
}

// SubjectKind says what a Subject's name refers to.
// +kubebuilder:validation:Enum=Agent;Group;User;RegisteredAgent;Anonymous
type SubjectKind string

// The kinds of subject.
const (
	SubjectAgent           SubjectKind = "Agent"
	SubjectGroup           SubjectKind = "Group"
	SubjectUser            SubjectKind = "User"
	SubjectRegisteredAgent SubjectKind = "RegisteredAgent"
	SubjectAnonymous       SubjectKind = "Anonymous"
)

// Subject selects callers.
// +kubebuilder:validation:XValidation:rule="has(self.name) != (self.kind == 'Anonymous')",message="name is required, except for kind Anonymous, which takes none"
type Subject struct {
	// Kind is `Agent`, `Group`, `User`, `RegisteredAgent` or, in a RateLimitPolicy, `Anonymous`.
	Kind SubjectKind `json:"kind"`

	// Name is the Agent's or the group's name, or the registered agent's id.
	// An issuer's users and groups are written `<issuer>/<id>` and `<issuer>/<group>`.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Name string `json:"name,omitempty"`
}
