package controllers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
	"github.com/grantway/grantway/test/must"
)

func applySmallTenant(t *testing.T, namespace string) {
	t.Helper()
	apply(t, strings.ReplaceAll(`
{kind: McpServer, metadata: {name: links, namespace: NS}, spec: {remote: {url: "http://links/mcp"}}}
---
{kind: Agent, metadata: {name: atlas, namespace: NS}, spec: {tokens: [{name: laptop, scopes: ["links:*"], sha256: `+strings.Repeat("a", 64)+`}]}}
---
{kind: ToolGrant, metadata: {name: reads, namespace: NS}, spec: {subjects: [{kind: Agent, name: atlas}], permissions: ["links:resolve", "links:typo"]}}
---
{kind: RateLimitPolicy, metadata: {name: pace, namespace: NS}, spec: {limits: [{count: 5, window: 10m}]}}
`, "NS", namespace))
}

// listing is the answer of a gateway that has checked the server "links".
func listing(generation int64, tools ...string) policy.Observations {
	links := policy.Listing{Generation: generation, Checked: true, Revision: "2025-11-25"}
	for _, name := range tools {
		links.Tools = append(links.Tools, &tooldef.Definition{Name: name})
	}
	return policy.Observations{Catalog: policy.Catalog{"links": links}}
}

func TestEveryKindIsReported(t *testing.T) {
	operator := startOperator(t)
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: report}}`)
	applySmallTenant(t, "report")
	awaitReason[v1alpha1.ToolGrant](t, "report", "reads", "NoTenant", "spec.namespace: report")

	apply(t, `{kind: Tenant, metadata: {name: report}}`)
	awaitReason[v1alpha1.McpServer](t, "report", "links", "Pending")
	if status := awaitReason[v1alpha1.Agent](t, "report", "atlas", "Ready").Status; status.ActiveTokens != 1 {
		t.Errorf("agent: %+v", status)
	}
	if status := awaitReason[v1alpha1.RateLimitPolicy](t, "report", "pace", "Ready").Status; status.Limits != "5/10m" {
		t.Errorf("policy: %+v", status)
	}

	answer := listing(1, "resolve", "stats")
	answer.UntrustedForwarding = true
	operator.answer("10.0.0.1", answer)
	startPod(t, "report", "10.0.0.1")
	if status := awaitReason[v1alpha1.McpServer](t, "report", "links", "Ready").Status; status.Tools != 2 || status.Revision != "2025-11-25" {
		t.Errorf("server: %+v", status)
	}
	await(t, "report", "reads", func(g *v1alpha1.ToolGrant) bool {
		return g.Status.Owner == "report" && mentions(g.Status.Warnings, "links:typo")
	})
	tenant := await(t, "", "report", func(tenant *v1alpha1.Tenant) bool { return mentions(tenant.Status.Warnings, "trustedProxies") })

	// An edited server is Pending until the gateway has checked it, and is asked about again soon.
	edit(t, await[v1alpha1.McpServer](t, "report", "links"), `{"spec": {"remote": {"url": "http://other/mcp"}}}`)
	awaitReason[v1alpha1.McpServer](t, "report", "links", "Pending")
	operator.answer("10.0.0.1", policy.Observations{Catalog: policy.Catalog{"links": {Generation: 2, Checked: true, Problem: "connection refused"}}})
	awaitReason[v1alpha1.McpServer](t, "report", "links", "Unreachable", "connection refused")
	awaitEvent(t, "links", "connection refused")

	must.Succeed(t, admin.Delete(t.Context(), tenant))
	awaitReason[v1alpha1.Agent](t, "report", "atlas", "NoTenant")
}

func TestTheClockAloneExpiresAGrant(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: clock}}`)
	awaitReason[v1alpha1.Tenant](t, "", "clock", "GatewayUnavailable")
	apply(t, fmt.Sprintf(`{kind: ToolGrant, metadata: {name: brief, namespace: clock},
		spec: {subjects: [{kind: Agent, name: atlas}], permissions: ["*"], expiresAt: %q}}`, time.Now().Add(4*time.Second).Format(time.RFC3339)))
	awaitReason[v1alpha1.ToolGrant](t, "clock", "brief", "Ready")
	awaitReason[v1alpha1.ToolGrant](t, "clock", "brief", "Expired")
}

func TestSecretsAreFollowedAndNeverCached(t *testing.T) {
	operator := startOperator(t)
	apply(t,
		`{apiVersion: v1, kind: Namespace, metadata: {name: secrets}}`,
		`{kind: Tenant, metadata: {name: secrets}}`,
		`{apiVersion: v1, kind: Secret, stringData: {token: open-sesame-open-sesame-open-sesame}, metadata: {name: atlas, namespace: secrets,
			annotations: {kubectl.kubernetes.io/last-applied-configuration: open-sesame}}}`,
		`{kind: Agent, metadata: {name: atlas, namespace: secrets}, spec: {tokens: [{name: ci, secretKeyRef: {name: atlas, key: token}}]}}`)
	awaitReason[v1alpha1.Agent](t, "secrets", "atlas", "SecretUnavailable", "kubectl label secret atlas")

	secret := await[corev1.Secret](t, "secrets", "atlas")
	edit(t, secret, `{"metadata": {"labels": {"grantway.dev/allow": "true"}}}`)
	awaitReason[v1alpha1.Agent](t, "secrets", "atlas", "Ready")

	cached := owned.Metadata(secretKind)
	must.Succeed(t, operator.manager.GetCache().Get(t.Context(), client.ObjectKeyFromObject(secret), cached))
	if len(cached.Annotations) > 0 || len(cached.ManagedFields) > 0 {
		t.Errorf("the cache holds %+v", cached)
	}

	edit(t, secret, `{"data": null}`)
	awaitReason[v1alpha1.Agent](t, "secrets", "atlas", "SecretUnavailable", "no value")
}

func TestGatewayRestartChangesNoResourceStatus(t *testing.T) {
	operator := startOperator(t)
	operator.answer("10.0.0.1", listing(1, "resolve"))
	operator.answer("10.0.0.2", policy.Observations{Catalog: policy.Catalog{"links": {Generation: 1}}})
	apply(t, `{kind: Tenant, metadata: {name: restart}}`)
	pod := startPod(t, "restart", "10.0.0.1")
	applySmallTenant(t, "restart")
	before := awaitReason[v1alpha1.McpServer](t, "restart", "links", "Ready")

	settle(t, func() { must.Succeed(t, admin.Delete(t.Context(), pod)) })
	awaitReason[v1alpha1.Tenant](t, "", "restart", "GatewayUnavailable")
	settle(t, func() { startPod(t, "restart", "10.0.0.2") })
	awaitReason[v1alpha1.Tenant](t, "", "restart", "Ready")

	after := await[v1alpha1.McpServer](t, "restart", "links")
	if operator.tokenSentTo("10.0.0.2") == "" || after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the new pod was not asked, or the status was rewritten: %+v", after.Status)
	}
}

func TestHungGatewaysDelayNoOtherTenant(t *testing.T) {
	operator := startOperator(t)
	for i := range workers + 1 {
		name := fmt.Sprint("hung-", i)
		apply(t, `{kind: Tenant, metadata: {name: `+name+`}}`)
		startPod(t, name, fmt.Sprint("10.0.1.", i+1))
	}
	operator.answer("10.0.0.1", listing(1, "resolve"))
	apply(t, `{kind: Tenant, metadata: {name: lively}}`)
	startPod(t, "lively", "10.0.0.1")
	applySmallTenant(t, "lively")
	awaitReason[v1alpha1.McpServer](t, "lively", "links", "Ready")
}

func TestOnlyTheDeploymentsOwnPodIsAsked(t *testing.T) {
	operator := startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: lookalike}}`)
	deployment := await[appsv1.Deployment](t, "lookalike", gatewayName)
	lookalike := &corev1.Pod{ObjectMeta: childOf(deployment, "Deployment", deployment.Spec.Template), Spec: deployment.Spec.Template.Spec}
	settle(t, func() { runPod(t, lookalike, "10.0.0.9") })

	awaitReason[v1alpha1.Tenant](t, "", "lookalike", "GatewayUnavailable", "no pod")
	if operator.tokenSentTo("10.0.0.9") != "" {
		t.Error("the admin token went to a pod that only has the gateway's labels")
	}
}

func TestLargeNamespaceIsReportedInSeveralPasses(t *testing.T) {
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: large}}`, `{kind: Tenant, metadata: {name: large}}`)
	const grants = maxStatusWrites + 20
	for i := range grants {
		apply(t, fmt.Sprintf(`{kind: ToolGrant, metadata: {name: g%d, namespace: large}, spec: {subjects: [{kind: Group, name: all}], permissions: ["*"]}}`, i))
	}
	startOperator(t)
	for i := range grants {
		awaitReason[v1alpha1.ToolGrant](t, "large", fmt.Sprint("g", i), "Ready")
	}
}
