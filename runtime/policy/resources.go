package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Resources is everything that one tenant has declared, already checked against
// the schema. The compiler only reads it, so it may share objects with a cache.
type Resources struct {
	// Tenant is required, with any cluster-wide defaults applied.
	Tenant   *v1alpha1.Tenant
	Servers  []*v1alpha1.McpServer
	Agents   []*v1alpha1.Agent
	Grants   []*v1alpha1.ToolGrant
	Limits   []*v1alpha1.RateLimitPolicy
	Profiles []*v1alpha1.ModelProfile
	// Issued is empty but in a running gateway.
	Issued Issued

	// Secrets holds, by name, the data of the Secrets that resources may name.
	// In a cluster, those are the ones for which SecretAllowed holds.
	Secrets map[string]map[string][]byte
	// ConfigMaps holds, by name, the values of the ConfigMaps that resources name. The operator leaves it empty.
	ConfigMaps map[string]map[string]string

	// InCluster is false when the resources come from files.
	InCluster bool
	// Services are the Services of the tenant's namespace that select its own pods.
	Services []Service
}

// Service is a destination that the egress guard leaves open.
type Service struct {
	Name string
	// ClusterIPs is empty for a headless Service.
	ClusterIPs []string
}

// SecretNames returns the names of the Secrets that the resources name, sorted.
func (r *Resources) SecretNames() []string {
	var names []string
	add := func(ref *v1alpha1.SecretKeyRef) {
		if ref != nil {
			names = append(names, ref.Name)
		}
	}
	addValue := func(value *v1alpha1.SecretValue) {
		if value != nil {
			add(&value.SecretKeyRef)
		}
	}
	addAll := func(headers []v1alpha1.Header, variables []v1alpha1.EnvVar) {
		for _, header := range headers {
			add(header.SecretKeyRef)
		}
		for _, variable := range variables {
			addValue(variable.ValueFrom)
		}
	}
	if name := dashboardSecret(r.Tenant); name != "" {
		names = append(names, name)
	}
	for _, server := range r.Servers {
		spec := &server.Spec
		names = append(names, hostedSecretNames(spec.Hosted)...)
		addAll(spec.Headers, cmp.Or(spec.Hosted, &v1alpha1.HostedSource{}).Env)
		if spec.SQL != nil && spec.SQL.Database != nil {
			add(&spec.SQL.Database.SecretKeyRef)
		}
		if spec.OAuth != nil {
			addValue(&cmp.Or(spec.OAuth.TokenExchange, spec.OAuth.ClientCredentials).ClientSecret)
		}
	}
	for _, grant := range r.Grants {
		for _, own := range grant.Spec.Credentials {
			addAll(own.Headers, own.Env)
		}
	}
	for _, profile := range r.Profiles {
		addValue(profile.Spec.APIKey)
	}
	for _, agent := range r.Agents {
		for _, token := range agent.Spec.Tokens {
			add(token.SecretKeyRef)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SecretAllowed reports whether a tenant's gateway may read a Secret of its namespace.
func SecretAllowed(tenant *v1alpha1.Tenant, name string, labels map[string]string) bool {
	return labels[v1alpha1.AllowLabel] == "true" && !SecretReserved(tenant, name) || name == dashboardSecret(tenant)
}

// dashboardSecret is the one Secret of the Tenant's that its gateway watches, or "".
func dashboardSecret(tenant *v1alpha1.Tenant) string {
	if tenant == nil || tenant.Spec.Dashboard == nil || tenant.Spec.Dashboard.ClientSecret == nil {
		return ""
	}
	return tenant.Spec.Dashboard.ClientSecret.SecretKeyRef.Name
}

// SecretReserved reports whether a Secret is the gateway's or a bridge's own, or one that the Tenant names.
func SecretReserved(tenant *v1alpha1.Tenant, name string) bool {
	route, database := tenant.Spec.Route, tenant.Spec.Database
	return name == v1alpha1.AdminSecretName || name == v1alpha1.KeySecretName || name == dashboardSecret(tenant) || strings.HasPrefix(name, HostedPrefix) ||
		database != nil && database.SecretKeyRef.Name == name ||
		route != nil && route.Ingress != nil && route.Ingress.TLSSecretName == name
}

// Catalog is what a gateway has found out about its servers, by name.
// A server that is missing from it has not been checked yet.
type Catalog map[string]Listing

// Listing is what is known of one server. As JSON it keeps the tools' names and
// drops their definitions, which is all that the operator needs for status.
type Listing struct {
	// Generation is that of the McpServer that was last checked.
	Generation int64 `json:"generation"`
	// Checked is false until the server has been tried with its current settings.
	Checked bool `json:"checked"`
	// Problem says why the last check failed. The tools found earlier stay.
	Problem string `json:"problem,omitempty"`

	Revision string `json:"revision,omitempty"`
	// Tools is empty for a source whose tools are declared in its McpServer.
	Tools    []*tooldef.Definition   `json:"tools,omitempty"`
	Withheld []v1alpha1.WithheldTool `json:"withheld,omitempty"`
	// Excerpts has, for the operator, the definitions that pins withhold.
	Excerpts map[string]string `json:"excerpts,omitempty"`

	Offers    protocol.Offers `json:"offers,omitzero"`
	Resources []Entry         `json:"-"`
	Templates []Entry         `json:"-"`
	Prompts   []Entry         `json:"prompts,omitempty"`
}

// Entry is a resource, template or prompt as its server lists it.
type Entry struct {
	// Key is its URI, URI template or name.
	Key  string         `json:"key"`
	JSON jsontext.Value `json:"-"`
}

// Observations is what only a running gateway can know. The operator asks for it.
type Observations struct {
	Catalog Catalog `json:"catalog"`
	// UntrustedForwarding is true if X-Forwarded-For has lately come from a proxy that is not trusted.
	UntrustedForwarding bool `json:"untrustedForwarding,omitempty"`
}
