package controllers

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
)

// nextSecond makes the next object younger than the last: creation times are whole seconds.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestOlderTenantWinsAHost(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: z-older}}`)
	nextSecond()
	apply(t, `{kind: Tenant, metadata: {name: a-newer}, spec: {url: "https://shared.test"}}`)
	await[networkingv1.Ingress](t, "a-newer", gatewayName)
	apply(t, `{kind: Agent, metadata: {name: atlas, namespace: a-newer}}`)

	apply(t, `{kind: Tenant, metadata: {name: z-older}, spec: {url: "http://shared.test:8080"}}`)
	awaitReason[v1alpha1.Tenant](t, "", "a-newer", "Conflicted", "z-older", "shared.test")
	awaitReason[v1alpha1.Agent](t, "a-newer", "atlas", "NoTenant", "Conflicted", "a-newer")
	awaitGone[networkingv1.Ingress](t, "a-newer", gatewayName)
	awaitGone[appsv1.Deployment](t, "a-newer", gatewayName)
	awaitGone[rbacv1.ClusterRoleBinding](t, "", "grantway:gateway:a-newer")
	await(t, "a-newer", "grantway-store-a-newer", func(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp == nil })

	apply(t, `{kind: Tenant, metadata: {name: z-older}, spec: {}}`)
	await[networkingv1.Ingress](t, "a-newer", gatewayName)
}

func TestOlderTenantWinsANamespace(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: z-first}, spec: {namespace: shared}}`)
	first := awaitReason[v1alpha1.Tenant](t, "", "z-first", "GatewayUnavailable")
	deployment := await[appsv1.Deployment](t, "shared", gatewayName)
	nextSecond()

	apply(t, `{kind: Tenant, metadata: {name: a-second}, spec: {namespace: shared}}`)
	awaitReason[v1alpha1.Tenant](t, "", "a-second", "Conflicted", "z-first", "shared")
	await(t, "shared", gatewayName, func(d *appsv1.Deployment) bool { return d.UID == deployment.UID && metav1.IsControlledBy(d, first) })

	// The next in line gets a volume of its own, never the first one's store.
	must.Succeed(t, admin.Delete(t.Context(), first))
	await[corev1.PersistentVolumeClaim](t, "shared", "grantway-store-a-second")
}

func TestTenantWithoutURLOrDomain(t *testing.T) {
	settings := testSettings()
	settings.Domain = ""
	(&operator{}).start(t, settings, manager.Options{})
	apply(t, `{kind: Tenant, metadata: {name: nowhere}}`, `{kind: Tenant, metadata: {name: nowhere-too}}`)
	awaitReason[v1alpha1.Tenant](t, "", "nowhere", "NoURL", "spec.url", "domain")
	awaitReason[v1alpha1.Tenant](t, "", "nowhere-too", "NoURL")
	awaitGone[networkingv1.Ingress](t, "nowhere", gatewayName)
}

func TestTerminatingNamespace(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: ending}}`)
	awaitReason[v1alpha1.Tenant](t, "", "ending", "GatewayUnavailable")
	must.Succeed(t, admin.Delete(t.Context(), await[corev1.Namespace](t, "", "ending")))
	awaitReason[v1alpha1.Tenant](t, "", "ending", "NamespaceTerminating")
}
