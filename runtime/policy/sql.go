package policy

import "github.com/grantway/grantway/api/v1alpha1"

// SQL is a sql source, resolved.
type SQL struct{ *v1alpha1.SQLSource }

func (c *compilation) resolveSQL(spec *v1alpha1.McpServerSpec, _ *Status) *SQL {
	if spec.SQL == nil {
		return nil
	}
	return &SQL{spec.SQL}
}
