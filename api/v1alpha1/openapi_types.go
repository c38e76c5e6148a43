package v1alpha1

// OpenAPISource is an HTTP API, with a tool for each operation of its OpenAPI 3.0 or 3.1 document.
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.configMapKeyRef)",message="set exactly one of url and configMapKeyRef"
type OpenAPISource struct {
	// URL is where the document is, as JSON or YAML. The fetch carries `headers` only if this is on the API's origin.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$') && isURL(self)",message="must be an http or https URL without a user, password or fragment"
	// +optional
	URL string `json:"url,omitempty"`

	// ConfigMapKeyRef takes the document from a ConfigMap.
	// +optional
	ConfigMapKeyRef *ConfigMapKeyRef `json:"configMapKeyRef,omitempty"`

	// BaseURL goes before each operation's path. Default: from the document's `servers`.
	// A document that is fetched may choose only a server on its own origin.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$') && isURL(self)",message="must be an http or https URL without a user, password, query or fragment"
	// +optional
	BaseURL string `json:"baseURL,omitempty"`
}

// ConfigMapKeyRef names a value in a ConfigMap of the same namespace. The ConfigMap needs no label.
type ConfigMapKeyRef struct {
	// Name is the ConfigMap's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Key is the key within the ConfigMap's `data` or `binaryData`.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}
