package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// HostedSource is an MCP server that Grantway runs: in a pod that only the gateway
// can reach, or without a cluster as a child process.
// +kubebuilder:validation:XValidation:rule="has(self.command) || has(self.transport) && self.transport == 'HTTP'",message="command is required for the Stdio transport"
// +kubebuilder:validation:XValidation:rule="has(self.transport) && self.transport == 'HTTP' ? has(self.port) && has(self.image) : !has(self.port) && !has(self.path)",message="the HTTP transport needs image and port, and Stdio takes neither port nor path"
type HostedSource struct {
	// Image is the server's container image. A cluster requires it; without one it is not used.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +optional
	Image string `json:"image,omitempty"`

	// Command is the program and its first arguments. No shell reads it. Here, in `args`
	// and in `env`, `$(NAME)` stands for a variable of `env`, and `$$` for `$`.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=32768
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`

	// Args follow the command.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=32768
	// +listType=atomic
	// +optional
	Args []string `json:"args,omitempty"`

	// Env is added to the image's environment, or without a cluster to `PATH` and `HOME`.
	// +kubebuilder:validation:MaxItems=128
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []EnvVar `json:"env,omitempty"`

	// Mounts give the server files. Only in a cluster.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=mountPath
	// +optional
	Mounts []Mount `json:"mounts,omitempty"`

	// Resources are those of the container, which holds all of the server's processes.
	// Only in a cluster. Default: requests of 50m and 64Mi.
	// +optional
	Resources *HostedResources `json:"resources,omitempty"`

	// ImagePullSecrets name Secrets, each labelled `grantway.dev/allow: "true"`, that open the image's registry.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	ImagePullSecrets []LocalRef `json:"imagePullSecrets,omitempty"`

	// ServiceAccountName gives the server that account's token. The account must be labelled
	// `grantway.dev/allow: "true"`. Only in a cluster. Default: no token.
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('grantway-')",message="accounts whose names start with grantway- are Grantway's own"
	// +optional
	ServiceAccountName ObjectName `json:"serviceAccountName,omitempty"`

	// RunAsUser is the server's user and group id. Only in a cluster. Default: 65532.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	RunAsUser int32 `json:"runAsUser,omitempty"`

	// Transport is `Stdio` or, only in a cluster, `HTTP`. Default: `Stdio`.
	// +optional
	Transport Transport `json:"transport,omitempty"`

	// Port is where an HTTP server listens. Loopback is enough.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self != 15980",message="port 15980 is the bridge's"
	// +optional
	Port int32 `json:"port,omitempty"`

	// Path is an HTTP server's MCP endpoint. Default: `/mcp`.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[-A-Za-z0-9._~/]*$`
	// +optional
	Path string `json:"path,omitempty"`
}

// Transport is how a hosted server speaks MCP.
// +kubebuilder:validation:Enum=Stdio;HTTP
type Transport string

// The transports.
const (
	TransportStdio Transport = "Stdio"
	TransportHTTP  Transport = "HTTP"
)

// ObjectName is the name of an object in the same namespace.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName string

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// Name is the object's name.
	Name ObjectName `json:"name"`
}

// EnvVar is one variable of a hosted server's environment.
// +kubebuilder:validation:XValidation:rule="!(has(self.value) && has(self.valueFrom))",message="set only one of value and valueFrom"
type EnvVar struct {
	// Name is the variable's name.
	Name EnvName `json:"name"`

	// Value is the variable's value, for what is not secret.
	// +kubebuilder:validation:MaxLength=32768
	// +optional
	Value string `json:"value,omitempty"`

	// ValueFrom takes the value from a Secret.
	// +optional
	ValueFrom *SecretValue `json:"valueFrom,omitempty"`
}

// EnvName is the name of a variable in a hosted server's environment.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[-._a-zA-Z][-._a-zA-Z0-9]*$`
// +kubebuilder:validation:XValidation:rule="!self.startsWith('GRANTWAY_BRIDGE_')",message="names that start with GRANTWAY_BRIDGE_ are the bridge's"
type EnvName string

// Mount is a folder in a hosted server's container, with exactly one source.
// +kubebuilder:validation:XValidation:rule="[has(self.secret), has(self.configMap), has(self.persistentVolumeClaim), has(self.emptyDir)].exists_one(set, set)",message="set exactly one of secret, configMap, persistentVolumeClaim and emptyDir"
type Mount struct {
	// MountPath is the folder's absolute path.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^(/\.?[-_A-Za-z0-9][-._A-Za-z0-9]*)+$`
	// +kubebuilder:validation:XValidation:rule="!(self in ['/tmp', '/home/mcp']) && !self.startsWith('/.grantway')",message="/tmp, /home/mcp and /.grantway are mounted already"
	MountPath string `json:"mountPath"`

	// ReadOnly keeps the server from writing. A Secret or ConfigMap is never writable.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`

	// Secret gives a file for each key. It must be labelled `grantway.dev/allow: "true"`.
	// +optional
	Secret *SecretMount `json:"secret,omitempty"`

	// ConfigMap gives a file for each key.
	// +optional
	ConfigMap *LocalRef `json:"configMap,omitempty"`

	// PersistentVolumeClaim keeps files across restarts. It must be labelled `grantway.dev/allow: "true"`.
	// +optional
	PersistentVolumeClaim *ClaimMount `json:"persistentVolumeClaim,omitempty"`

	// EmptyDir, written `{}`, is a writable folder that lasts as long as the pod.
	// +optional
	EmptyDir *EmptyDirMount `json:"emptyDir,omitempty"`
}

// SecretMount names the Secret of a mount.
type SecretMount struct {
	// SecretName is the Secret's name.
	SecretName ObjectName `json:"secretName"`
}

// ClaimMount names the PersistentVolumeClaim of a mount.
type ClaimMount struct {
	// ClaimName is the claim's name.
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('grantway-store-')",message="a gateway's volume can't be mounted"
	ClaimName ObjectName `json:"claimName"`
}

// EmptyDirMount has no settings.
type EmptyDirMount struct{}

// HostedResources are a hosted server's compute resources.
type HostedResources struct {
	// Requests are reserved for the container.
	// +optional
	Requests Amounts `json:"requests,omitzero"`
	// Limits cap the container.
	// +optional
	Limits Amounts `json:"limits,omitzero"`
}

// The patterns below are narrower than Kubernetes' own, which admits exponents that Go can't decode.

// Amounts are quantities without an exponent, such as `2`, `500m` or `1.5Gi`.
type Amounts struct {
	// CPU is in cores.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}(\.[0-9]{1,3})?m?$`
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is in bytes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$`
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// EphemeralStorage is in bytes, and covers `/tmp`, the home folder and each `emptyDir`.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$`
	// +optional
	EphemeralStorage *resource.Quantity `json:"ephemeral-storage,omitempty"`
}
