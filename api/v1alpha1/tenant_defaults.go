package v1alpha1

import "cmp"

// WithDefaults returns the tenant with each field that it leaves out taken from
// defaults. The namespace is never defaulted, since tenants can't share one.
// The result shares memory with both, so it is for reading only.
func (t *Tenant) WithDefaults(defaults TenantSpec) *Tenant {
	merged := *t
	s := &merged.Spec
	s.URL = cmp.Or(s.URL, defaults.URL)
	s.Route = s.Route.withDefaults(defaults.Route)
	if s.Replicas == 0 && s.Autoscaling == nil {
		s.Replicas, s.Autoscaling = defaults.Replicas, defaults.Autoscaling
	}
	s.Database = cmp.Or(s.Database, defaults.Database)
	s.Resources = cmp.Or(s.Resources, defaults.Resources)
	s.Storage.Size = cmp.Or(s.Storage.Size, defaults.Storage.Size)
	s.Storage.ClassName = cmp.Or(s.Storage.ClassName, defaults.Storage.ClassName)
	s.Egress.Allow = listOr(s.Egress.Allow, defaults.Egress.Allow)
	s.MaxStaleness = cmp.Or(s.MaxStaleness, defaults.MaxStaleness)
	s.MCP.Versions = listOr(s.MCP.Versions, defaults.MCP.Versions)
	s.MCP.MaxBatchCalls = cmp.Or(s.MCP.MaxBatchCalls, defaults.MCP.MaxBatchCalls)
	s.MCP.Streaming = cmp.Or(s.MCP.Streaming, defaults.MCP.Streaming)
	s.ToolSearch = cmp.Or(s.ToolSearch, defaults.ToolSearch)
	s.MCP.Aliases = listOr(s.MCP.Aliases, defaults.MCP.Aliases)
	s.BuiltinTools = listOr(s.BuiltinTools, defaults.BuiltinTools)
	s.Instructions = cmp.Or(s.Instructions, defaults.Instructions)
	s.AllowedOrigins = listOr(s.AllowedOrigins, defaults.AllowedOrigins)
	s.Issuers = listOr(s.Issuers, defaults.Issuers)
	s.Dashboard = cmp.Or(s.Dashboard, defaults.Dashboard)
	s.Delegation = cmp.Or(s.Delegation, defaults.Delegation)
	s.Registration = cmp.Or(s.Registration, defaults.Registration)
	s.AllowQueryToken = cmp.Or(s.AllowQueryToken, defaults.AllowQueryToken)
	s.AgentRun = cmp.Or(s.AgentRun, defaults.AgentRun)
	s.Audit.Retention = cmp.Or(s.Audit.Retention, defaults.Audit.Retention)
	return &merged
}

// withDefaults merges two Ingress routes by field, so that a tenant that names
// only its certificate keeps the cluster's class and annotations.
func (r *Route) withDefaults(defaults *Route) *Route {
	if r == nil || defaults == nil || r.Ingress == nil || defaults.Ingress == nil {
		return cmp.Or(r, defaults)
	}
	ingress := *r.Ingress
	ingress.ClassName = cmp.Or(ingress.ClassName, defaults.Ingress.ClassName)
	ingress.TLSSecretName = cmp.Or(ingress.TLSSecretName, defaults.Ingress.TLSSecretName)
	if ingress.Annotations == nil {
		ingress.Annotations = defaults.Ingress.Annotations
	}
	return &Route{Ingress: &ingress}
}

// listOr keeps an empty list that was written out, which means "none".
func listOr[T any](list, fallback []T) []T {
	if list == nil {
		return fallback
	}
	return list
}
