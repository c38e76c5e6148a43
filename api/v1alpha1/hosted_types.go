package v1alpha1

// HostedSource is an MCP server that Grantway runs.
type HostedSource struct {
	// Image is the server's container image.
	// +optional
	Image string `json:"image,omitempty"`
}
