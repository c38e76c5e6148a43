// Package render turns a Tenant and its hosted servers into the objects that run them. It does no I/O.
package render

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Settings are the cluster admin's choices for every tenant: the chart's values.
type Settings struct {
	Image            string
	ImagePullPolicy  corev1.PullPolicy
	ImagePullSecrets []string

	// Scheme and Domain make the default URL, <Scheme>://<tenant>.<Domain>.
	Scheme string
	Domain string

	TenantDefaults v1alpha1.TenantSpec
	// TrustedProxies are the CIDRs whose X-Forwarded-For counts.
	TrustedProxies []string
	// TracingEnv are the gateways' OTEL_* variables.
	TracingEnv map[string]string

	// OperatorNamespace is where the operator's pods run.
	OperatorNamespace string
	// Clients may reach a gateway's public port. None means everyone.
	Clients []networkingv1.NetworkPolicyPeer
	// Scrapers may reach a gateway's ops port, beside the operator.
	Scrapers []networkingv1.NetworkPolicyPeer
}

// DefaultsFor returns what the named tenant gets for each field that it leaves out.
func (s *Settings) DefaultsFor(tenant string) v1alpha1.TenantSpec {
	defaults := s.TenantDefaults
	if s.Domain != "" {
		defaults.URL = s.Scheme + "://" + tenant + "." + s.Domain
	}
	return defaults
}

// WithDefaults returns the tenant as its gateway sees it, for reading only.
func (s *Settings) WithDefaults(tenant *v1alpha1.Tenant) *v1alpha1.Tenant {
	return tenant.WithDefaults(s.DefaultsFor(tenant.Name))
}
