package v1alpha1

// OpenAPISource is an HTTP API, with a tool for each operation of its OpenAPI document.
type OpenAPISource struct {
	// URL is where the document is.
	// +optional
	URL string `json:"url,omitempty"`
}
