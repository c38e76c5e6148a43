package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// These functions say what the gateway reads of each kind. The rest (status,
// annotations, managed fields) takes no memory, and its changes publish nothing.

func trimTenant(t *v1alpha1.Tenant) (*v1alpha1.Tenant, bool) {
	return &v1alpha1.Tenant{ObjectMeta: identity(t), Spec: t.Spec}, true
}

func trimServer(s *v1alpha1.McpServer) (*v1alpha1.McpServer, bool) {
	return &v1alpha1.McpServer{ObjectMeta: identity(s), Spec: s.Spec}, true
}

func trimAgent(a *v1alpha1.Agent) (*v1alpha1.Agent, bool) {
	return &v1alpha1.Agent{ObjectMeta: identity(a), Spec: a.Spec}, true
}

func trimGrant(g *v1alpha1.ToolGrant) (*v1alpha1.ToolGrant, bool) {
	return &v1alpha1.ToolGrant{ObjectMeta: identity(g), Spec: g.Spec}, true
}

func trimLimit(l *v1alpha1.RateLimitPolicy) (*v1alpha1.RateLimitPolicy, bool) {
	return &v1alpha1.RateLimitPolicy{ObjectMeta: identity(l), Spec: l.Spec}, true
}

func trimProfile(p *v1alpha1.ModelProfile) (*v1alpha1.ModelProfile, bool) {
	return &v1alpha1.ModelProfile{ObjectMeta: identity(p), Spec: p.Spec}, true
}

// trimService keeps only Services that select the namespace's own pods.
// Any other kind of Service can be pointed at another tenant.
func trimService(s *corev1.Service) (*corev1.Service, bool) {
	trimmed := &corev1.Service{ObjectMeta: identity(s)}
	if !slices.Contains(s.Spec.ClusterIPs, corev1.ClusterIPNone) {
		trimmed.Spec.ClusterIPs = s.Spec.ClusterIPs
	}
	return trimmed, len(s.Spec.Selector) > 0 && s.Spec.Type != corev1.ServiceTypeExternalName
}

func trimSecret(s *corev1.Secret) (*corev1.Secret, bool) {
	trimmed := &corev1.Secret{ObjectMeta: identity(s), Data: s.Data}
	trimmed.Labels = s.Labels
	return trimmed, true
}

func trimConfigMap(c *corev1.ConfigMap) (*corev1.ConfigMap, bool) {
	return &corev1.ConfigMap{ObjectMeta: identity(c), Data: policy.ConfigMapValues(c.Data, c.BinaryData)}, true
}

func identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:              object.GetName(),
		Namespace:         object.GetNamespace(),
		UID:               object.GetUID(),
		Generation:        object.GetGeneration(),
		CreationTimestamp: object.GetCreationTimestamp(),
	}
}
