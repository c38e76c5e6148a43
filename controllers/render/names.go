package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
)

const (
	// GatewayName names the gateway's objects in the tenant's namespace.
	GatewayName = "grantway-gateway"
	// OpsPort serves a gateway's health, metrics and admin routes. No route exposes it.
	OpsPort = 9090

	operatorName = "grantway-operator"
	nameLabel    = "app.kubernetes.io/name"
	publicPort   = 8080
	servicePort  = 80
)

// ClusterRoleName names a tenant's ClusterRole and its binding.
func ClusterRoleName(tenant *v1alpha1.Tenant) string {
	return "grantway:gateway:" + tenant.Name
}

// VolumeName holds the tenant's name, because a volume outlives its Tenant and
// must not pass to the next one that takes the namespace.
func VolumeName(tenant *v1alpha1.Tenant) string {
	return "grantway-store-" + tenant.Name
}

// PodSelector picks the tenant's gateway pods.
func PodSelector(tenant *v1alpha1.Tenant) map[string]string {
	return map[string]string{nameLabel: GatewayName, owned.TenantLabel: tenant.Name}
}

func labels(tenant *v1alpha1.Tenant) map[string]string {
	all := PodSelector(tenant)
	all[owned.ManagedByLabel] = owned.Manager
	return all
}

// clusterMeta describes a cluster-scoped object that is deleted with its Tenant.
func clusterMeta(tenant *v1alpha1.Tenant, name string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(tenant, v1alpha1.GroupVersion.WithKind(v1alpha1.KindTenant))
	return metav1.ObjectMeta{Name: name, Labels: labels(tenant), OwnerReferences: []metav1.OwnerReference{*owner}}
}

// namespacedMeta describes an object of the tenant's namespace that is deleted with its Tenant.
func namespacedMeta(tenant *v1alpha1.Tenant, name string) metav1.ObjectMeta {
	meta := clusterMeta(tenant, name)
	meta.Namespace = tenant.TargetNamespace()
	return meta
}
