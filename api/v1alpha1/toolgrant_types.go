package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ToolGrant lets callers use tools on an owner's behalf. A call runs under one
// grant, and grants never combine. Its name is the `grant_id`. Deleting it revokes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=grantway,shortName=gwgrant
// +kubebuilder:printcolumn:name="Owner",type=string,JSONPath=`.status.owner`
// +kubebuilder:printcolumn:name="Permissions",type=string,JSONPath=`.spec.permissions`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expiresAt`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ToolGrant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ToolGrantSpec `json:"spec"`
	// +optional
	Status ToolGrantStatus `json:"status,omitzero"`
}

// ToolGrantSpec says who may do what, for whom and when.
// +kubebuilder:validation:XValidation:rule="has(self.owner) == has(oldSelf.owner) && (!has(self.owner) || self.owner == oldSelf.owner)",message="owner is immutable"
// +kubebuilder:validation:XValidation:rule="!has(self.notBefore) || !has(self.expiresAt) || self.notBefore < self.expiresAt",message="must be after notBefore",fieldPath=".expiresAt"
type ToolGrantSpec struct {
	// Owner is on whose behalf the callers act. Immutable. Default: the tenant's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^\x00-\x20\x7f]([^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?$`
	// +optional
	Owner string `json:"owner,omitempty"`

	// Subjects are the callers.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:XValidation:rule="self.all(s, s.kind != 'Anonymous')",message="anonymous callers can't hold a grant; set access: Public on the tool instead"
	// +listType=atomic
	Subjects []Subject `json:"subjects"`

	// Permissions are what the grant allows.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	Permissions []Permission `json:"permissions"`

	// NotBefore is when the grant starts. Default: at once.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// ExpiresAt is when the grant ends. Default: never.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// Revoked ends the grant and keeps its record.
	// +optional
	Revoked bool `json:"revoked,omitempty"`

	// RevokedAt is set by `grantway grant revoke`. It has the effect of `revoked`, even if a manifest
	// that says `revoked: false` is applied again. Remove both to restore the grant.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	RevokedAt *metav1.Time `json:"revokedAt,omitempty"`

	// Condition is a CEL expression over `args`, `tool`, `caller` and `now`.
	// An error, or anything but `true`, denies the call. It hides nothing from lists.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Condition string `json:"condition,omitempty"`

	// Approval has calls wait for a person.
	// +optional
	Approval *Approval `json:"approval,omitempty"`

	// Credits caps what is spent under the grant.
	// +optional
	Credits *GrantCredits `json:"credits,omitempty"`

	// Credentials are the owner's own for upstream servers, used in place of the servers'.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=server
	// +optional
	Credentials []Credentials `json:"credentials,omitempty"`
}

// Approval has a call answer `approval_pending` until it is approved. The identical call then runs once.
// It holds for the owner's other grants too, wherever this one would allow the call.
type Approval struct {
	// Permissions select the calls that need approval. Default: all.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Permissions []Permission `json:"permissions,omitempty"`

	// Approvers may decide, beside the owner and the tenant's admins. The caller never may.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(s, s.kind in ['User', 'Group', 'Agent'])",message="an approver is a User, a Group or an Agent"
	// +listType=atomic
	// +optional
	Approvers []Subject `json:"approvers,omitempty"`

	// TTL is how long after it was first asked for a call can be decided and run. Default: 1h.
	// +optional
	TTL Duration `json:"ttl,omitempty"`
}

// ToolGrantStatus reports whether a grant is in force.
type ToolGrantStatus struct {
	Status `json:",inline"`

	// Owner is the owner in force.
	// +optional
	Owner string `json:"owner,omitempty"`
}

// ToolGrantList is a list of ToolGrants.
// +kubebuilder:object:root=true
type ToolGrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ToolGrant `json:"items"`
}
