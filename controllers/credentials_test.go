package controllers

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
)

func TestAGatewayMayReadTheSecretOfAGrant(t *testing.T) {
	const namespace = "owning"
	startTenant(t, namespace)
	apply(t, keySecret(namespace, "owners", false), hostedServer(namespace, "tools", ""),
		`{kind: ToolGrant, metadata: {name: own, namespace: owning}, spec: {subjects: [{kind: Agent, name: atlas}], permissions: ["*"],
			credentials: [{server: tools, env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: key}}}]}]}}`)
	awaitReason[v1alpha1.ToolGrant](t, namespace, "own", "SecretUnavailable", "kubectl label")

	apply(t, keySecret(namespace, "owners", true))
	awaitReason[v1alpha1.ToolGrant](t, namespace, "own", "Ready")
	await(t, namespace, render.GatewayName, func(role *rbacv1.Role) bool {
		return slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.ResourceNames, "key") })
	})
}
