package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// McpServer is a source of tools.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=grantway,shortName=gwserver
// +kubebuilder:printcolumn:name="Tools",type=integer,JSONPath=`.status.tools`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name != 'grantway'",message="the name grantway is kept for the gateway's own permissions"
type McpServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec McpServerSpec `json:"spec"`
	// +optional
	Status McpServerStatus `json:"status,omitzero"`
}

// McpServerSpec has exactly one source, and says how its tools are offered.
// +kubebuilder:validation:XValidation:rule="[has(self.remote), has(self.hosted), has(self.openapi), has(self.sql), has(self.model)].exists_one(set, set)",message="set exactly one source: remote, hosted, openapi, sql or model"
// +kubebuilder:validation:XValidation:rule="!(has(self.sql) || has(self.model)) || !(has(self.headers) || has(self.caBundle) || has(self.sessions))",message="headers, caBundle and sessions do not apply to a sql or model source"
// +kubebuilder:validation:XValidation:rule="!has(self.oauth) || has(self.remote) || has(self.openapi)",message="oauth applies only to a remote or openapi source"
// +kubebuilder:validation:XValidation:rule="!(has(self.sql) || has(self.model)) || !has(self.ownerCredentials)",message="ownerCredentials do not apply to a sql or model source"
// +kubebuilder:validation:XValidation:rule="!has(self.openapi) || !has(self.sessions)",message="sessions do not apply to an openapi source"
// +kubebuilder:validation:XValidation:rule="!has(self.hosted) || !has(self.caBundle) && (!has(self.headers) || has(self.hosted.port))",message="caBundle does not apply to a hosted source, and headers only with the HTTP transport"
type McpServerSpec struct {
	// Remote is an MCP server that runs elsewhere.
	// +optional
	Remote *RemoteSource `json:"remote,omitempty"`

	// Hosted is an MCP server that Grantway runs.
	// +optional
	Hosted *HostedSource `json:"hosted,omitempty"`

	// OpenAPI turns an HTTP API's operations into tools.
	// +optional
	OpenAPI *OpenAPISource `json:"openapi,omitempty"`

	// SQL turns statements into tools.
	// +optional
	SQL *SQLSource `json:"sql,omitempty"`

	// Model turns prompts into tools.
	// +optional
	Model *ModelSource `json:"model,omitempty"`

	// Prefix goes before each tool's and prompt's name; `""` for none. Default: `<name>_`.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]*$`
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// Headers are sent with every request to the upstream.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// CABundle holds the PEM certificates that the upstream's must chain to. Default: the system's.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// OAuth has the gateway get access tokens for the upstream.
	// +optional
	OAuth *OAuth `json:"oauth,omitempty"`

	// OwnerCredentials names the credentials that a signed-in owner may enter for this server.
	// +optional
	OwnerCredentials *OwnerCredentials `json:"ownerCredentials,omitempty"`

	// Sessions says who shares a session with an upstream that keeps state.
	// +optional
	Sessions *Sessions `json:"sessions,omitempty"`

	// Pins gives, by each tool's own name, the digest of the definition that was reviewed.
	// When set, even to `{}`, a tool that is new or has changed is withheld, and status shows it with its digest.
	// +kubebuilder:validation:MaxProperties=10000
	// +optional
	Pins map[string]Digest `json:"pins,omitzero"`

	// These settings are the defaults for the server's tools.
	ToolSettings `json:",inline"`

	// ToolRules change single tools. The first rule that matches a tool wins.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	ToolRules []ToolRule `json:"toolRules,omitempty"`
}

// Digest identifies a tool's definition.
// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
type Digest string

// RemoteSource is an MCP server reached over Streamable HTTP, or the older HTTP+SSE.
type RemoteSource struct {
	// URL is the server's MCP endpoint. Credentials belong in `headers`.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$') && isURL(self)",message="must be an http or https URL without a user, password or fragment"
	URL string `json:"url"`
}

// Header is one header for the upstream.
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secretKeyRef)",message="set exactly one of value and secretKeyRef"
type Header struct {
	// Name is the header's name.
	Name HeaderName `json:"name"`

	// Value is the header's value, for what is not secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	Value string `json:"value,omitempty"`

	// SecretKeyRef takes the value from a Secret.
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`

	// Prefix goes before the value, such as `"Bearer "`.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Prefix string `json:"prefix,omitempty"`
}

// HeaderName is the name of a header for the upstream.
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:Pattern=`^[-!#$%&'*+.^_|~0-9A-Za-z]+$`
// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^(mcp-.*|grantway-.*|content-.*|accept|accept-encoding|connection|expect|host|idempotency-key|last-event-id|te|trailer|transfer-encoding|upgrade|traceparent|x-request-id)$')",message="the gateway sets this header itself"
type HeaderName string

// SessionMode says who shares an upstream session.
// +kubebuilder:validation:Enum=PerCaller;Shared
type SessionMode string

// The session modes.
const (
	SessionsPerCaller SessionMode = "PerCaller"
	SessionsShared    SessionMode = "Shared"
)

// Sessions bounds the sessions held with an upstream that keeps state.
type Sessions struct {
	// Mode is `PerCaller` (a session for each caller and owner, and one for each
	// anonymous call) or `Shared` (one for all). Default: `PerCaller`.
	// +optional
	Mode SessionMode `json:"mode,omitempty"`

	// MaxSessions caps the open sessions. At the cap, the one idle for longest is ended.
	// Default: 1000, and 32 for a hosted stdio server, whose sessions are processes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxSessions int32 `json:"maxSessions,omitempty"`

	// IdleTimeout ends a session that no call has used for this long. Default: 30m.
	// +optional
	IdleTimeout Duration `json:"idleTimeout,omitempty"`
}

// Access says what a caller needs to list and call a tool.
// +kubebuilder:validation:Enum=Grant;Token;Public;Hidden
type Access string

// The access levels.
const (
	AccessGrant  Access = "Grant"
	AccessToken  Access = "Token"
	AccessPublic Access = "Public"
	AccessHidden Access = "Hidden"
)

// ToolSettings can be given for a whole server and in a rule.
type ToolSettings struct {
	// Access is `Grant` (the permission in the token's scopes and in one active grant),
	// `Token` (the scope alone), `Public` (anyone) or `Hidden` (nobody). Default: `Grant`.
	// +optional
	Access Access `json:"access,omitempty"`

	// Cost is the credits that a call is charged, to its caller and to its grant. Default: 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	Cost *int64 `json:"cost,omitempty"`

	// Idempotency is `None`, or `Optional` or `Required` for a tool that is listed with a `request_id` argument. Default: `None`.
	// +optional
	Idempotency Idempotency `json:"idempotency,omitempty"`

	// Timeout is the one deadline for a call, on every hop. Default: 60s.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// MaxResultChars cuts a result's text, never its structured content. Default: 0, no cut.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxResultChars *int32 `json:"maxResultChars,omitempty"`
}

// ToolRule changes the tools that it matches.
// +kubebuilder:validation:XValidation:rule="!has(self.name) || !self.match.endsWith('*')",message="name needs a match without '*', or several tools would share it"
// +kubebuilder:validation:XValidation:rule="!(self.match in ['resources/read', 'prompts/get']) || !(has(self.name) || has(self.description) || has(self.readOnly) || has(self.cost) || has(self.idempotency) || has(self.maxResultChars))",message="a rule for resources or prompts takes only permission, access and timeout"
type ToolRule struct {
	// Match is the tool's own name. A trailing `*` matches any rest. `resources/read` and
	// `prompts/get` match the server's resources and prompts, which a `*` can only hide.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^*]*\*?$`
	Match string `json:"match"`

	// Permission is what the tool needs. Default: `<server>:<the tool's own name>`.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[^*\x00-\x1f\x7f]+$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('grantway:')",message="permissions that start with grantway: belong to the gateway"
	// +optional
	Permission string `json:"permission,omitempty"`

	// Name replaces the tool's own name, before the prefix.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +optional
	Name string `json:"name,omitempty"`

	// Description replaces the tool's description.
	// +optional
	Description string `json:"description,omitempty"`

	// ReadOnly opens the tool to REST `GET`. It is the tenant's word; the upstream's hint never counts.
	// +optional
	ReadOnly *bool `json:"readOnly,omitempty"`

	ToolSettings `json:",inline"`
}

// McpServerStatus reports what the gateway found at the source.
type McpServerStatus struct {
	Status `json:",inline"`

	// Revision is the protocol revision that the upstream speaks.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Tools counts the tools that are served.
	// +optional
	Tools int32 `json:"tools"`

	// Withheld lists the first 50 tools that are not served, each with its reason.
	// +listType=atomic
	// +optional
	Withheld []WithheldTool `json:"withheld,omitempty"`
}

// WithheldTool is a tool that the gateway does not serve.
type WithheldTool struct {
	// Name is the tool's own name.
	Name string `json:"name"`
	// Reason says why it is withheld.
	Reason string `json:"reason"`

	// Digest is what to put in `pins` to serve the tool as it is now.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Definition is the tool as it is now, cut at 4,000 characters.
	// +optional
	Definition string `json:"definition,omitempty"`
}

// McpServerList is a list of McpServers.
// +kubebuilder:object:root=true
type McpServerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []McpServer `json:"items"`
}
