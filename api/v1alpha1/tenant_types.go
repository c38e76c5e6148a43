package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tenant gives one namespace its own gateway. It belongs to the cluster admin.
// Of two tenants on one host or namespace, the older wins and the other reports `Conflicted`.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=grantway,shortName=gwtenant
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.status.url`
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.status.namespace`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')",message="a Tenant's name must be a DNS label: at most 63 of a-z, 0-9 and '-'"
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) == has(oldSelf.__namespace__) && (!has(self.__namespace__) || self.__namespace__ == oldSelf.__namespace__)",message="namespace is immutable"
	// +optional
	Spec TenantSpec `json:"spec"`
	// +optional
	Status TenantStatus `json:"status,omitzero"`
}

// TenantSpec describes a tenant's gateway. A field that is left out takes its
// value from the chart's `tenantDefaults`, and then from the default given here.
// +kubebuilder:validation:XValidation:rule="!(has(self.replicas) && has(self.autoscaling))",message="set replicas or autoscaling, not both"
type TenantSpec struct {
	// URL is the public base URL, without a path. Default: `<name>.<the chart's domain>`.
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[0-9]{1,5})?/?$')",message="must be http(s)://host[:port] in lower case, without a path"
	// +optional
	URL string `json:"url,omitempty"`

	// Namespace holds the gateway and the tenant's resources. It is created if missing,
	// and outlives the Tenant. Immutable. Default: the tenant's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Route says how requests reach the gateway. Default: an Ingress of the default class.
	// +optional
	Route *Route `json:"route,omitempty"`

	// Replicas is the number of gateway pods. More than one needs `database`. Default: 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// Autoscaling sets the number of pods by their CPU use. It needs `database`.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// Database keeps the store in PostgreSQL. Its Secret is in the tenant's namespace, needs no label, and
	// is refused to every other resource. Adding it carries the SQLite store over, and there is no way back.
	// +optional
	Database *Database `json:"database,omitempty"`

	// Resources are the gateway container's requests and limits.
	// +optional
	Resources *Resources `json:"resources,omitempty"`

	// Storage is the volume that holds SQLite files. It outlives the Tenant.
	// +optional
	Storage Storage `json:"storage,omitzero"`

	// Egress opens addresses that the gateway otherwise refuses to dial.
	// +optional
	Egress Egress `json:"egress,omitzero"`

	// MaxStaleness is how long the gateway serves without reaching the API server. Default: 1h.
	// +optional
	MaxStaleness Duration `json:"maxStaleness,omitempty"`

	// MCP tunes the MCP endpoint.
	// +optional
	MCP MCP `json:"mcp,omitzero"`

	// BuiltinTools are served to every authenticated caller. Default: all of them.
	// +listType=set
	// +optional
	BuiltinTools []BuiltinTool `json:"builtinTools,omitzero"`

	// Instructions is text for the model, sent when a client connects.
	// +kubebuilder:validation:MaxLength=32768
	// +optional
	Instructions string `json:"instructions,omitempty"`

	// AllowedOrigins are the browser origins that may call, beside the tenant's own.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^[a-z][-+.a-z0-9]*://[^/?#@*\s]+$`
	// +listType=set
	// +optional
	AllowedOrigins []string `json:"allowedOrigins,omitzero"`

	// Issuers are the OpenID Connect providers whose tokens are accepted.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Issuers []Issuer `json:"issuers,omitzero"`

	// Dashboard lets people sign in at an issuer. Without it, admins sign in by `grantway dashboard`.
	// +optional
	Dashboard *Dashboard `json:"dashboard,omitempty"`

	// Delegation says what signed-in people may grant. Default: nothing.
	// +optional
	Delegation *Delegation `json:"delegation,omitempty"`

	// Registration lets agents register themselves. Default: off.
	// +optional
	Registration *Registration `json:"registration,omitempty"`

	// AllowQueryToken accepts a token as `?token=`, where proxies may log it. Default: false.
	// +optional
	AllowQueryToken *bool `json:"allowQueryToken,omitempty"`

	// AgentRun switches the agent loop on. Default: off.
	// +optional
	AgentRun *AgentRun `json:"agentRun,omitempty"`

	// ToolSearch gives a caller with many tools a short list instead. Default: off.
	// +optional
	ToolSearch *ToolSearch `json:"toolSearch,omitempty"`

	// Audit tunes the audit log.
	// +optional
	Audit Audit `json:"audit,omitzero"`
}

// Autoscaling has the fields of a HorizontalPodAutoscaler.
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",message="must not be under minReplicas",fieldPath=".maxReplicas"
type Autoscaling struct {
	// MinReplicas is the fewest pods. Default: 2.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinReplicas int32 `json:"minReplicas,omitempty"`

	// MaxReplicas is the most pods.
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=100
	MaxReplicas int32 `json:"maxReplicas"`

	// TargetCPUUtilizationPercentage is the share of their CPU request that pods should use. Default: 80.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	TargetCPUUtilizationPercentage int32 `json:"targetCPUUtilizationPercentage,omitempty"`
}

// Route is an Ingress or an HTTPRoute.
// +kubebuilder:validation:XValidation:rule="has(self.ingress) != has(self.httpRoute)",message="set exactly one of ingress and httpRoute"
type Route struct {
	// Ingress routes through an Ingress.
	// +optional
	Ingress *IngressRoute `json:"ingress,omitempty"`

	// HTTPRoute routes through the Gateway API.
	// +optional
	HTTPRoute *HTTPRoute `json:"httpRoute,omitempty"`
}

// IngressRoute describes the tenant's Ingress.
type IngressRoute struct {
	// ClassName is the IngressClass. Default: the cluster's default class.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`

	// Annotations are set on the Ingress.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// TLSSecretName is the certificate's Secret in the tenant's namespace. No other resource may name it.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TLSSecretName string `json:"tlsSecretName,omitempty"`
}

// HTTPRoute describes the tenant's HTTPRoute.
type HTTPRoute struct {
	// ParentRefs are the Gateways that the route attaches to.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	ParentRefs []ParentRef `json:"parentRefs"`
}

// ParentRef has the shape of the Gateway API's ParentReference.
type ParentRef struct {
	// Group is the parent's API group. Default: `gateway.networking.k8s.io`.
	// +optional
	Group *string `json:"group,omitempty"`
	// Kind is the parent's kind. Default: `Gateway`.
	// +optional
	Kind string `json:"kind,omitempty"`
	// Namespace is the parent's namespace. Default: the tenant's.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the parent's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// SectionName picks one listener.
	// +optional
	SectionName string `json:"sectionName,omitempty"`
	// Port picks the listeners on one port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// Resources are a container's compute resources.
type Resources struct {
	// Requests are reserved for the container.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Limits cap the container.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Storage describes the gateway's volume.
type Storage struct {
	// Size can grow if the class allows it, and never shrinks. Default: 1Gi.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// ClassName is the StorageClass, read when the volume is first made. Default: the cluster's default class.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`
}

// Egress widens where a gateway may connect. In a cluster it dials public addresses
// and its own namespace's Services. Standalone, only link-local addresses are closed.
type Egress struct {
	// Allow lists host names (`*.` matches subdomains), addresses and CIDRs.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) || isCIDR(self) || self.matches('^([*][.])?([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[-a-z0-9]*[a-z][-a-z0-9]*$')",message="must be a lower-case host name, an IP address or a CIDR, without scheme or port"
	// +listType=set
	// +optional
	Allow []string `json:"allow,omitzero"`
}

// Revision is a revision of the Model Context Protocol.
// +kubebuilder:validation:Enum="2025-03-26";"2025-06-18";"2025-11-25";"2026-07-28"
type Revision string

// MCP tunes the MCP endpoint.
type MCP struct {
	// Versions are the revisions served. Default: all.
	// +kubebuilder:validation:MinItems=1
	// +listType=set
	// +optional
	Versions []Revision `json:"versions,omitempty"`

	// MaxBatchCalls caps the `tools/call` entries in a batch; 0 refuses batches. Default: 1.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	MaxBatchCalls *int32 `json:"maxBatchCalls,omitempty"`

	// Streaming set to false gives JSON replies only, with no session id and no stream,
	// and so no progress, logs, change notifications, or requests to the client. Default: true.
	// +optional
	Streaming *bool `json:"streaming,omitempty"`

	// Aliases are more paths for the endpoint, beside `/mcp`.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)+$`
	// +kubebuilder:validation:items:XValidation:rule="!self.matches('^/(agents[.]json|a2a|dashboard|api/v1/(tools|openapi[.]json|agents?|grants|approvals))(/|$)')",message="this path belongs to another of the gateway's routes"
	// +listType=set
	// +optional
	Aliases []string `json:"aliases,omitzero"`
}

// BuiltinTool is a tool that the gateway itself answers.
// +kubebuilder:validation:Enum=owner_grants_list;usage_summary
type BuiltinTool string

// The built-in tools.
const (
	OwnerGrantsList BuiltinTool = "owner_grants_list"
	UsageSummary    BuiltinTool = "usage_summary"
)

// ToolSearch replaces a long list with `search_tools` and `call_tool`.
type ToolSearch struct {
	// Above is the most tools that a caller is shown whole.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Above int32 `json:"above"`

	// AlwaysList names the tools that stay in the short list. A trailing `*` matches any rest.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_-]{1,48}\*?$`
	// +listType=set
	// +optional
	AlwaysList []string `json:"alwaysList,omitempty"`
}

// Audit tunes the audit log.
type Audit struct {
	// Retention is how long records are kept. Default: 720h.
	// +optional
	Retention Duration `json:"retention,omitempty"`
}

// TenantStatus reports on the tenant's gateway.
type TenantStatus struct {
	Status `json:",inline"`

	// URL is the public base URL in force.
	// +optional
	URL string `json:"url,omitempty"`

	// Namespace is the namespace in force.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// TenantList is a list of Tenants.
// +kubebuilder:object:root=true
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tenant `json:"items"`
}

// TargetNamespace is where the tenant's gateway and resources live.
func (t *Tenant) TargetNamespace() string {
	return cmp.Or(t.Spec.Namespace, t.Name)
}

// Replicated reports whether the tenant runs more than one gateway, which it does only with a database.
func (t *Tenant) Replicated() bool {
	return t.Spec.Database != nil && (t.Spec.Replicas > 1 || t.Spec.Autoscaling != nil)
}
