package v1alpha1

// Issuer is an OpenID Connect provider whose JWTs the gateway accepts. Their holders are written `user:<name>/<id>`.
type Issuer struct {
	// Name is the issuer's part in the names of its users and groups.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// URL is the tokens' `iss` claim, to the letter. It must be https, unless it is on loopback.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1)(:[0-9]+)?)(/[^?# ]*)?$')",message="must be an https URL without a user, query or fragment; plain http is for localhost only"
	URL string `json:"url"`

	// Audiences are those of which a token must name one. Default: the tenant's URL, and its MCP endpoint's.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=2048
	// +listType=set
	// +optional
	Audiences []string `json:"audiences,omitempty"`

	// RequiredClaims are claims that a token must have, each with that string or with a list that holds it.
	// They keep strangers out where others use the same issuer, as on GitHub Actions.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	RequiredClaims map[string]string `json:"requiredClaims,omitempty"`

	// UserClaim holds the user's id. In the name of any claim, dots lead into objects. Default: `sub`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	UserClaim string `json:"userClaim,omitempty"`

	// GroupsClaim holds the user's groups, which are written `<name>/<group>`. Default: `groups`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	GroupsClaim string `json:"groupsClaim,omitempty"`

	// ScopesClaim holds the token's scopes. Default: `scope` and `scp`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ScopesClaim string `json:"scopesClaim,omitempty"`

	// ImpliedScopes are added to every token's scopes.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	ImpliedScopes []Permission `json:"impliedScopes,omitempty"`

	// RequestScopes are what clients are told to ask the issuer for.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^[!#-\[\]-~]+$`
	// +listType=set
	// +optional
	RequestScopes []string `json:"requestScopes,omitempty"`

	// ClientID is the public client that MCP clients sign in as, where the issuer does not let them register.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	ClientID string `json:"clientID,omitempty"`

	// CABundle holds the PEM certificates that the issuer's must chain to. Default: the system's.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CABundle string `json:"caBundle,omitempty"`
}

// Dashboard lets people sign in to the dashboard at an issuer.
type Dashboard struct {
	// Issuer is the name of one of `issuers`.
	// +kubebuilder:validation:MaxLength=63
	Issuer string `json:"issuer"`

	// ClientID is the dashboard's client there. Its redirect URI is `<url>/dashboard/callback`.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	ClientID string `json:"clientID"`

	// ClientSecret is left out for a public client. Its Secret needs no label, and is refused to every other resource.
	// +optional
	ClientSecret *SecretValue `json:"clientSecret,omitempty"`

	// AdminGroups are the groups, written `<issuer>/<group>`, whose members are the tenant's admins.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^[-a-z0-9]+/.+$`
	// +listType=set
	// +optional
	AdminGroups []string `json:"adminGroups,omitempty"`
}

// Delegation says what signed-in people may grant on their own behalf. It is checked again at every call.
type Delegation struct {
	// Rules add up.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	Rules []DelegationRule `json:"rules"`

	// MaxDuration is the longest that such a grant lasts. Default: 720h.
	// +optional
	MaxDuration Duration `json:"maxDuration,omitempty"`
}

// DelegationRule lets the members of some groups grant some permissions.
type DelegationRule struct {
	// Groups are written `<issuer>/<group>`, or `<issuer>/*` for all of an issuer's users.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^[-a-z0-9]+/.+$`
	// +listType=set
	Groups []string `json:"groups"`

	// Permissions are the most that they may grant.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	Permissions []Permission `json:"permissions"`
}

// Registration lets agents register themselves, as `registered:<id>`. Its settings hold for those
// that have registered already, and taking it away stops their tokens.
type Registration struct {
	// Scopes are those of a registered agent's token.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:XValidation:rule="!('grantway:owner' in self)",message="an agent that registers itself can't be an owner"
	// +listType=atomic
	// +optional
	Scopes []Permission `json:"scopes,omitempty"`

	// Groups are those that registered agents are in.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[^/\x00-\x1f\x7f]+$`
	// +listType=set
	// +optional
	Groups []string `json:"groups,omitempty"`

	// Terms is the text, or its URL, that an agent accepts by registering.
	// +kubebuilder:validation:MaxLength=32768
	// +optional
	Terms string `json:"terms,omitempty"`

	// Credits caps what each registered agent spends.
	// +optional
	Credits *Credits `json:"credits,omitempty"`

	// MaxAgents caps those that are registered and not disabled. With 0 no more can register. Default: 1000.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MaxAgents *int32 `json:"maxAgents,omitempty"`
}

// ServiceAccountRef names a ServiceAccount, in any namespace.
type ServiceAccountRef struct {
	// Namespace is the ServiceAccount's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Name is the ServiceAccount's name.
	Name ObjectName `json:"name"`
}
