package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Agent is a caller, written `agent:<name>`, with the tokens that it signs in with.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=grantway,shortName=gwagent
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=`.status.activeTokens`
// +kubebuilder:printcolumn:name="Groups",type=string,JSONPath=`.spec.groups`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Agent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec AgentSpec `json:"spec"`
	// +optional
	Status AgentStatus `json:"status,omitzero"`
}

// AgentSpec holds an agent's tokens and groups.
type AgentSpec struct {
	// Tokens are what the agent signs in with. A token that two entries share works for neither.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Tokens []Token `json:"tokens,omitempty"`

	// Groups let grants and policies name many agents at once.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[^/\x00-\x1f\x7f]+$`
	// +listType=set
	// +optional
	Groups []string `json:"groups,omitempty"`

	// Credits caps what the agent spends, under all grants together.
	// +optional
	Credits *Credits `json:"credits,omitempty"`

	// Disabled refuses all of the agent's tokens.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// DisabledAt is set by `grantway agent disable`. It has the effect of `disabled`, even if a manifest
	// that says `disabled: false` is applied again. Remove both to enable the agent.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	DisabledAt *metav1.Time `json:"disabledAt,omitempty"`

	// RevokedTokens has the names of tokens that are refused even if `tokens` lists them, each with the
	// time of its revocation. Applying an earlier manifest restores `tokens`, and leaves these.
	// +kubebuilder:validation:MaxProperties=4096
	// +optional
	RevokedTokens map[string]string `json:"revokedTokens,omitempty"`
}

// Token is one credential, and the most that its holder may do.
// +kubebuilder:validation:XValidation:rule="[has(self.sha256), has(self.secretKeyRef), has(self.serviceAccount)].exists_one(set, set)",message="set exactly one of sha256, secretKeyRef and serviceAccount"
type Token struct {
	// Name tells the agent's tokens apart in the audit log.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
	Name string `json:"name"`

	// Scopes are the permissions that the token may use.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Scopes []Permission `json:"scopes,omitempty"`

	// ExpiresAt is when the token stops working. Default: never.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// SHA256 is the hash of the token's text, as 64 hex digits.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F]{64}$')",message="must be 64 hex digits: the SHA-256 of the token, not the token"
	// +optional
	SHA256 string `json:"sha256,omitempty"`

	// SecretKeyRef takes the token's text from a Secret.
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`

	// ServiceAccount accepts that account's projected tokens, if their audience is the tenant's URL.
	// +optional
	ServiceAccount *ServiceAccountRef `json:"serviceAccount,omitempty"`
}

// AgentStatus reports on an agent's tokens.
type AgentStatus struct {
	Status `json:",inline"`

	// ActiveTokens counts the tokens that work now.
	// +optional
	ActiveTokens int32 `json:"activeTokens"`
}

// AgentList is a list of Agents.
// +kubebuilder:object:root=true
type AgentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Agent `json:"items"`
}
