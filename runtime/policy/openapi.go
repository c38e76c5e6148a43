package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/grantway/grantway/api/v1alpha1"
)

// OpenAPI is an openapi source, resolved.
type OpenAPI struct {
	*v1alpha1.OpenAPISource
	// Document is the value that ConfigMapKeyRef names, or "" if there is none.
	Document string
}

func (c *compilation) resolveOpenAPI(spec *v1alpha1.McpServerSpec, status *Status) *OpenAPI {
	if spec.OpenAPI == nil {
		return nil
	}
	source := &OpenAPI{OpenAPISource: spec.OpenAPI}
	if ref := spec.OpenAPI.ConfigMapKeyRef; ref != nil {
		source.Document = c.ConfigMaps[ref.Name][ref.Key]
		// The operator reads no ConfigMap, so in a cluster the gateway reports a missing one.
		if source.Document == "" && !c.InCluster {
			status.fault(ReasonInvalid, "spec.openapi.configMapKeyRef", "%s", MissingDocument(ref))
		}
	}
	return source
}

// MissingDocument says that a reference leads nowhere.
func MissingDocument(ref *v1alpha1.ConfigMapKeyRef) string {
	return fmt.Sprintf("ConfigMap %q is missing, or has no value under the key %q", ref.Name, ref.Key)
}

// ConfigMapNames returns the names of the ConfigMaps that the resources name, sorted.
func (r *Resources) ConfigMapNames() []string {
	var names []string
	for _, server := range r.Servers {
		if source := server.Spec.OpenAPI; source != nil && source.ConfigMapKeyRef != nil {
			names = append(names, source.ConfigMapKeyRef.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ConfigMapValues returns a ConfigMap's data and binaryData together.
func ConfigMapValues(data map[string]string, binaryData map[string][]byte) map[string]string {
	values := map[string]string{}
	maps.Copy(values, data)
	for key, value := range binaryData {
		values[key] = string(value)
	}
	return values
}
