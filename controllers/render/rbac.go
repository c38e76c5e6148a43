package render

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/grantway/grantway/api/v1alpha1"
)

var readVerbs = []string{"get", "list", "watch"}

// ServiceAccount is the gateway's identity.
func ServiceAccount(tenant *v1alpha1.Tenant) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: namespacedMeta(tenant, GatewayName)}
}

// Role lets the gateway read its namespace's resources, its Services and ConfigMaps, and the named Secrets.
func Role(tenant *v1alpha1.Tenant, secrets []string) *rbacv1.Role {
	rules := []rbacv1.PolicyRule{
		{
			APIGroups: []string{v1alpha1.GroupVersion.Group},
			Resources: []string{"agents", "mcpservers", "modelprofiles", "ratelimitpolicies", "toolgrants"},
			Verbs:     readVerbs,
		},
		{APIGroups: []string{corev1.GroupName}, Resources: []string{"configmaps", "services"}, Verbs: readVerbs},
	}
	// A rule without names would open every Secret.
	if len(secrets) > 0 {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups:     []string{corev1.GroupName},
			Resources:     []string{"secrets"},
			ResourceNames: slices.Sorted(slices.Values(secrets)),
			Verbs:         readVerbs,
		})
	}
	return &rbacv1.Role{ObjectMeta: namespacedMeta(tenant, GatewayName), Rules: rules}
}

// RoleBinding gives the gateway its Role.
func RoleBinding(tenant *v1alpha1.Tenant) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: GatewayName},
		Subjects:   gatewaySubject(tenant),
	}
}

// ClusterRole lets the gateway read its own Tenant and no other, and ask whether a token that it was sent is good.
func ClusterRole(tenant *v1alpha1.Tenant) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		ObjectMeta: clusterMeta(tenant, ClusterRoleName(tenant)),
		Rules: []rbacv1.PolicyRule{{
			APIGroups:     []string{v1alpha1.GroupVersion.Group},
			Resources:     []string{"tenants"},
			ResourceNames: []string{tenant.Name},
			Verbs:         readVerbs,
		}, {
			APIGroups: []string{authenticationv1.GroupName}, Resources: []string{"tokenreviews"}, Verbs: []string{"create"},
		}},
	}
}

// ClusterRoleBinding gives the gateway its ClusterRole.
func ClusterRoleBinding(tenant *v1alpha1.Tenant) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: clusterMeta(tenant, ClusterRoleName(tenant)),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: ClusterRoleName(tenant)},
		Subjects:   gatewaySubject(tenant),
	}
}

func gatewaySubject(tenant *v1alpha1.Tenant) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: tenant.TargetNamespace(), Name: GatewayName}}
}
