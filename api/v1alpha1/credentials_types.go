package v1alpha1

// OAuth has the gateway get the upstream's access tokens, in one of two ways.
// +kubebuilder:validation:XValidation:rule="has(self.clientCredentials) != has(self.tokenExchange)",message="set exactly one of clientCredentials and tokenExchange"
type OAuth struct {
	// ClientCredentials gets one token for all calls.
	// +optional
	ClientCredentials *OAuthClient `json:"clientCredentials,omitempty"`

	// TokenExchange trades each caller's JWT for a token of its own, by RFC 8693.
	// +optional
	TokenExchange *OAuthClient `json:"tokenExchange,omitempty"`
}

// OAuthClient is the gateway as a client of an authorization server.
type OAuthClient struct {
	// TokenURL is the token endpoint. It must be https, unless it is on loopback or a Service of the cluster.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1|[-a-z0-9.]+[.]svc([.]cluster[.]local)?)(:[0-9]+)?)([/?][^# ]*)?$')",message="must be an https URL without a user or fragment; plain http is for localhost and *.svc only"
	TokenURL string `json:"tokenURL"`

	// ClientID is the client's id.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	ClientID string `json:"clientID"`

	// ClientSecret is the client's secret.
	ClientSecret SecretValue `json:"clientSecret"`

	// Scopes are asked for.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^[!#-\[\]-~]+$`
	// +listType=set
	// +optional
	Scopes []string `json:"scopes,omitempty"`

	// Audience is sent as the `audience` parameter.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Audience string `json:"audience,omitempty"`

	// Resource is sent as the `resource` parameter of RFC 8707.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Resource string `json:"resource,omitempty"`
}

// Credentials are an owner's own credentials for one server, which the agent never sees.
// If one is missing the call fails. It never falls back to the server's.
// +kubebuilder:validation:XValidation:rule="has(self.headers) || has(self.env)",message="set headers or env"
type Credentials struct {
	// Server is the McpServer's name.
	Server ObjectName `json:"server"`

	// Headers are for a server that is reached over HTTP.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// Env is for a hosted stdio server, which then runs a process for this owner.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []EnvVar `json:"env,omitempty"`
}

// OwnerCredentials names what a signed-in owner may enter for a server. A variable
// can change what a process does, so an owner can set only those that are named here.
type OwnerCredentials struct {
	// Headers are header names. Default: `Authorization`, for a server that is reached over HTTP.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	Headers []HeaderName `json:"headers,omitzero"`

	// Env are variable names, for a hosted stdio server. Default: none.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	Env []EnvName `json:"env,omitempty"`
}
