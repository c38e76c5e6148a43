package controllers

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

func applyDatabaseSecret(t *testing.T, namespace, key string) {
	t.Helper()
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`,
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: %s}, stringData: {%s: "postgres://u:p@db/store"}}`, namespace, key))
}

func tenantWithDatabase(name, more string) string {
	return fmt.Sprintf(`{kind: Tenant, metadata: {name: %s}, spec: {database: {secretKeyRef: {name: db, key: uri}}, %s}}`, name, more)
}

func hasDatabase(d *appsv1.Deployment) bool {
	pod := d.Spec.Template.Spec
	return slices.Contains(pod.Containers[0].Args, "--database-file") && slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil && v.Secret.SecretName == "db" && v.Secret.Items[0].Key == "uri"
	})
}

func isAloneOnVolume(d *appsv1.Deployment) bool {
	return *d.Spec.Replicas == 1 && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType &&
		d.Spec.Template.Spec.Volumes[0].PersistentVolumeClaim != nil
}

func hasReplicas(count int32) func(*appsv1.Deployment) bool {
	return func(d *appsv1.Deployment) bool {
		pod, rolling := d.Spec.Template.Spec, d.Spec.Strategy.RollingUpdate
		return *d.Spec.Replicas == count && hasDatabase(d) && pod.Volumes[0].EmptyDir != nil &&
			rolling != nil && rolling.MaxUnavailable.IntValue() == 0 && len(pod.TopologySpreadConstraints) == 1 &&
			*pod.TerminationGracePeriodSeconds > 20+pod.Containers[0].Lifecycle.PreStop.Sleep.Seconds
	}
}

func isCarriedOver(want bool) func(*corev1.PersistentVolumeClaim) bool {
	return func(claim *corev1.PersistentVolumeClaim) bool { return (claim.Labels[carriedOverLabel] != "") == want }
}

func TestReplicasWaitForTheStoreToBeCarriedOver(t *testing.T) {
	operator := startOperator(t)
	operator.answer("10.0.0.1", policy.Observations{})
	apply(t, `{kind: Tenant, metadata: {name: moves}, spec: {replicas: 2}}`)
	startPod(t, "moves", "10.0.0.1")
	awaitReason[v1alpha1.Tenant](t, "", "moves", "Invalid", "spec.database")
	before := await(t, "moves", gatewayName, isAloneOnVolume)

	apply(t, tenantWithDatabase("moves", "replicas: 2"))
	awaitReason[v1alpha1.Tenant](t, "", "moves", "SecretUnavailable", "moves/db does not exist")
	applyDatabaseSecret(t, "moves", "other")
	awaitReason[v1alpha1.Tenant](t, "", "moves", "SecretUnavailable", "key uri")
	await(t, "moves", gatewayName, func(d *appsv1.Deployment) bool { return d.Generation == before.Generation })

	// The pod from before is still Ready, and proves nothing.
	applyDatabaseSecret(t, "moves", "uri")
	awaitReason[v1alpha1.Tenant](t, "", "moves", "GatewayUnavailable")
	await(t, "moves", gatewayName, isAloneOnVolume, hasDatabase)
	await(t, "moves", "grantway-store-moves", isCarriedOver(false))
	awaitGone[policyv1.PodDisruptionBudget](t, "moves", gatewayName)

	startPod(t, "moves", "10.0.0.1")
	await(t, "moves", gatewayName, hasReplicas(2))
	await(t, "moves", "grantway-store-moves", isCarriedOver(true))
	await(t, "moves", gatewayName, func(b *policyv1.PodDisruptionBudget) bool { return b.Spec.MaxUnavailable.IntValue() == 1 })

	apply(t, tenantWithDatabase("moves", "replicas: 1"))
	await(t, "moves", gatewayName, isAloneOnVolume, hasDatabase)
	awaitGone[policyv1.PodDisruptionBudget](t, "moves", gatewayName)

	apply(t, `{kind: Tenant, metadata: {name: moves}, spec: {replicas: 1}}`)
	await(t, "moves", "grantway-store-moves", isCarriedOver(false))
}

func TestAutoscalerTakesOverTheCount(t *testing.T) {
	operator := startOperator(t)
	operator.answer("10.0.0.1", listing(1, "resolve"))
	applyDatabaseSecret(t, "scales", "uri")
	apply(t, tenantWithDatabase("scales", "replicas: 3"))
	await(t, "scales", gatewayName, hasReplicas(3))
	awaitGone[corev1.PersistentVolumeClaim](t, "scales", "grantway-store-scales")
	expectRepair(t, "scales", gatewayName, `{"spec": {"replicas": 1}}`, func(d *appsv1.Deployment) any { return d.Spec })

	apply(t, tenantWithDatabase("scales", "autoscaling: {maxReplicas: 5}"))
	await(t, "scales", gatewayName, func(a *autoscalingv2.HorizontalPodAutoscaler) bool {
		return *a.Spec.MinReplicas == 2 && a.Spec.MaxReplicas == 5 && *a.Spec.Metrics[0].Resource.Target.AverageUtilization == 80
	})
	deployment := await(t, "scales", gatewayName, hasReplicas(3))
	startPod(t, "scales", "10.0.0.1")
	applySmallTenant(t, "scales")
	awaitReason[v1alpha1.McpServer](t, "scales", "links", "Ready")

	// Neither the autoscaler's work nor kubectl rollout restart is drift.
	edit(t, deployment, `{"spec": {"replicas": 4, "template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}}`)
	operator.expectNoWrites(t, "scales")
	await(t, "scales", gatewayName, hasReplicas(4))

	apply(t, tenantWithDatabase("scales", "replicas: 2"))
	await(t, "scales", gatewayName, hasReplicas(2))
	awaitGone[autoscalingv2.HorizontalPodAutoscaler](t, "scales", gatewayName)
}

func TestBudgetAndAutoscalerGoWithTheGateway(t *testing.T) {
	startOperator(t)
	applyDatabaseSecret(t, "yields", "uri")
	apply(t, `{kind: Tenant, metadata: {name: elder}}`, tenantWithDatabase("yields", "autoscaling: {maxReplicas: 5}"))
	await[autoscalingv2.HorizontalPodAutoscaler](t, "yields", gatewayName)

	apply(t, `{kind: Tenant, metadata: {name: elder}, spec: {url: "https://yields.mcp.example.com"}}`)
	awaitReason[v1alpha1.Tenant](t, "", "yields", "Conflicted")
	awaitGone[autoscalingv2.HorizontalPodAutoscaler](t, "yields", gatewayName)
	awaitGone[policyv1.PodDisruptionBudget](t, "yields", gatewayName)
}
