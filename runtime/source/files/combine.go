package files

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// identifyTenant returns a Tenant with only a name and a namespace: those of the
// first Tenant, or else the first namespace that a resource names, or else `default`.
func identifyTenant(manifests []*manifest) *v1alpha1.Tenant {
	var namespace string
	for _, m := range manifests {
		if tenant, ok := m.object.(*v1alpha1.Tenant); ok {
			return &v1alpha1.Tenant{
				ObjectMeta: metav1.ObjectMeta{Name: tenant.Name},
				Spec:       v1alpha1.TenantSpec{Namespace: tenant.Spec.Namespace},
			}
		}
		namespace = cmp.Or(namespace, m.object.GetNamespace())
	}
	return &v1alpha1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(namespace, metav1.NamespaceDefault)}}
}

// combine makes one tenant's resources out of manifests, and finds what is wrong with them together.
func (l *loader) combine(ctx context.Context, manifests []*manifest) (policy.Resources, Findings) {
	resources := policy.Resources{Tenant: l.tenant, Secrets: map[string]map[string][]byte{}, ConfigMaps: map[string]map[string]string{}}
	var findings Findings
	added := make(map[policy.Ref]*manifest, len(manifests))
	for _, m := range manifests {
		if first := added[m.ref]; first != nil {
			// Both are at fault: either may be the one that was meant to revoke.
			findings = append(findings,
				first.fault("metadata.name", "also defined at %s", m.Place),
				m.fault("metadata.name", "also defined at %s", first.Place))
		} else if faults := l.checkTenancy(m); faults != nil {
			findings = append(findings, faults...)
		} else {
			added[m.ref] = m
			add(&resources, m.object)
		}
	}
	// Files need no label, but the Secrets that are closed to resources stay closed.
	labelled := map[string]string{v1alpha1.AllowLabel: "true"}
	for name := range resources.Secrets {
		if !policy.SecretAllowed(resources.Tenant, name, labelled) {
			delete(resources.Secrets, name)
		}
	}

	snapshot, report := l.compiler.Compile(resources, nil, time.Now())
	l.checkDocuments(ctx, snapshot.Servers, report)
	for ref, status := range report.Statuses {
		m := cmp.Or(added[ref], &manifest{ref: ref}) // the Tenant may have no manifest
		findings = append(findings, m.findings(Fault, status.Faults...)...)
		findings = append(findings, m.findings(Warning, status.Warnings...)...)
	}
	return resources, findings
}

// checkTenancy refuses what belongs to another tenant. The store is stamped with
// the tenant's name, and that name is every grant's default owner.
func (l *loader) checkTenancy(m *manifest) Findings {
	name, namespace := l.tenant.Name, l.tenant.TargetNamespace()
	tenant, isTenant := m.object.(*v1alpha1.Tenant)
	switch {
	case isTenant && tenant.Name != name:
		return Findings{m.fault("metadata.name", "a gateway serves one tenant for as long as it runs, and this one's is %q", name)}
	case isTenant && tenant.TargetNamespace() != namespace:
		return Findings{m.fault("spec.namespace", "namespace is immutable, and is %q", namespace)}
	case !isTenant && cmp.Or(m.object.GetNamespace(), namespace) != namespace:
		return Findings{m.fault("metadata.namespace", "must be %q, the tenant's namespace, or left out", namespace)}
	}
	return nil
}

func add(resources *policy.Resources, object metav1.Object) {
	switch object := object.(type) {
	case *v1alpha1.Tenant:
		resources.Tenant = object
	case *v1alpha1.McpServer:
		resources.Servers = append(resources.Servers, object)
	case *v1alpha1.Agent:
		resources.Agents = append(resources.Agents, object)
	case *v1alpha1.ToolGrant:
		resources.Grants = append(resources.Grants, object)
	case *v1alpha1.RateLimitPolicy:
		resources.Limits = append(resources.Limits, object)
	case *v1alpha1.ModelProfile:
		resources.Profiles = append(resources.Profiles, object)
	case *corev1.Secret:
		resources.Secrets[object.Name] = secretData(object)
	case *corev1.ConfigMap:
		resources.ConfigMaps[object.Name] = policy.ConfigMapValues(object.Data, object.BinaryData)
	}
}
