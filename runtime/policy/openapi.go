package policy

import "github.com/grantway/grantway/api/v1alpha1"

// OpenAPI is a openapi source, resolved.
type OpenAPI struct{ *v1alpha1.OpenAPISource }

func (c *compilation) resolveOpenAPI(spec *v1alpha1.McpServerSpec, _ *Status) *OpenAPI {
	if spec.OpenAPI == nil {
		return nil
	}
	return &OpenAPI{spec.OpenAPI}
}
