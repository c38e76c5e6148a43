package policy

import "github.com/grantway/grantway/api/v1alpha1"

// Hosted is a hosted source, resolved.
type Hosted struct{ *v1alpha1.HostedSource }

func (c *compilation) resolveHosted(spec *v1alpha1.McpServerSpec, _ *Status) *Hosted {
	if spec.Hosted == nil {
		return nil
	}
	return &Hosted{spec.Hosted}
}
