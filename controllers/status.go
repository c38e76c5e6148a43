package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/observe"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

// The reasons of the Ready condition that the operator gives, beside the compiler's.
const (
	reasonNoURL                = "NoURL"
	reasonNotOwned             = "NotOwned"
	reasonApplyFailed          = "ApplyFailed"
	reasonNamespaceTerminating = "NamespaceTerminating"
	reasonGatewayAPIMissing    = "GatewayAPIMissing"
	reasonGatewayUnavailable   = "GatewayUnavailable"
	reasonPodUnavailable       = "PodUnavailable"
	reasonVolumeUnavailable    = "VolumeUnavailable"
	reasonAccountUnavailable   = "AccountUnavailable"
	reasonNoTenant             = "NoTenant"
)

const (
	// maxStatusWrites ends a pass early, so that a large namespace neither holds a
	// worker nor delays the repair of its own gateway.
	maxStatusWrites = 200
	// The API server's limits on a condition's message and an Event's.
	maxMessageBytes = 32768
	maxEventBytes   = 1024
)

// tenantStatus joins the compiler's verdict on a Tenant with the state of its gateway.
func tenantStatus(compiled *policy.Status, gateway gateway, view observe.View, secrets allowedSecrets) *policy.Status {
	status := gateway.status
	if status.Ready() && !compiled.Ready() {
		status.Reason, status.Message = compiled.Reason, compiled.Message
	}
	status.Warnings = slices.Concat(status.Warnings, compiled.Warnings)
	if view.UntrustedForwarding {
		warn(&status, "gateway", "X-Forwarded-For comes from a proxy that is not trusted, so its callers all count as one address; "+
			"add the proxy's CIDR to the chart value trustedProxies")
	}
	if view.Silent {
		warn(&status, "gateway", fmt.Sprintf("its pod does not answer the operator, so servers stay Pending; "+
			"check that no network policy keeps the operator from port %d", render.OpsPort))
	}
	if secrets.leftOut > 0 {
		warn(&status, "gateway", fmt.Sprintf("it may read at most %d Secrets; remove the label %s from %d of them",
			maxSecrets, v1alpha1.AllowLabel, secrets.leftOut))
	}
	return &status
}

func warn(status *policy.Status, field, message string) {
	status.Warnings = append(status.Warnings, policy.Finding{Field: field, Message: message})
}

func (p *pass) reportTenant(ctx context.Context, tenant *v1alpha1.Tenant, outcome *policy.Status) {
	updated := *tenant
	updated.Status = v1alpha1.TenantStatus{
		Status:    sharedStatus(tenant, tenant.Status.Status, outcome),
		URL:       strings.TrimSuffix(tenant.Spec.URL, "/"),
		Namespace: tenant.TargetNamespace(),
	}
	p.writeStatus(ctx, &updated, tenant.Status, updated.Status, tenant.Status.Conditions, outcome)
}

func (p *pass) reportResources(ctx context.Context, resources policy.Resources, outcomeOf func(policy.Ref) *policy.Status) {
	for _, server := range resources.Servers {
		outcome, updated := outcomeOf(policy.Ref{Kind: v1alpha1.KindMcpServer, Name: server.Name}), *server
		updated.Status = v1alpha1.McpServerStatus{
			Status:   sharedStatus(server, server.Status.Status, outcome),
			Revision: outcome.Revision,
			Tools:    outcome.Tools,
			Withheld: outcome.Withheld,
		}
		p.writeStatus(ctx, &updated, server.Status, updated.Status, server.Status.Conditions, outcome)
	}
	for _, agent := range resources.Agents {
		outcome, updated := outcomeOf(policy.Ref{Kind: v1alpha1.KindAgent, Name: agent.Name}), *agent
		updated.Status = v1alpha1.AgentStatus{Status: sharedStatus(agent, agent.Status.Status, outcome), ActiveTokens: outcome.ActiveTokens}
		p.writeStatus(ctx, &updated, agent.Status, updated.Status, agent.Status.Conditions, outcome)
	}
	for _, limit := range resources.Limits {
		outcome, updated := outcomeOf(policy.Ref{Kind: v1alpha1.KindRateLimitPolicy, Name: limit.Name}), *limit
		updated.Status = v1alpha1.RateLimitPolicyStatus{Status: sharedStatus(limit, limit.Status.Status, outcome), Limits: outcome.Limits}
		p.writeStatus(ctx, &updated, limit.Status, updated.Status, limit.Status.Conditions, outcome)
	}
	for _, profile := range resources.Profiles {
		outcome, updated := outcomeOf(policy.Ref{Kind: v1alpha1.KindModelProfile, Name: profile.Name}), *profile
		updated.Status = sharedStatus(profile, profile.Status, outcome)
		p.writeStatus(ctx, &updated, profile.Status, updated.Status, profile.Status.Conditions, outcome)
	}
	for _, grant := range resources.Grants {
		outcome, updated := outcomeOf(policy.Ref{Kind: v1alpha1.KindToolGrant, Name: grant.Name}), *grant
		updated.Status = v1alpha1.ToolGrantStatus{Status: sharedStatus(grant, grant.Status.Status, outcome), Owner: outcome.Owner}
		p.writeStatus(ctx, &updated, grant.Status, updated.Status, grant.Status.Conditions, outcome)
	}
}

// writeStatus stores the object's status if it differs from the one before.
func (p *pass) writeStatus(ctx context.Context, object client.Object, before, after any, conditionsBefore []metav1.Condition, outcome *policy.Status) {
	if equality.Semantic.DeepEqual(before, after) {
		return
	}
	if p.statusWrites++; p.statusWrites > maxStatusWrites {
		p.requeueIn(resumeInterval)
		return
	}
	// The reply is decoded into the object, which shares memory with the cache.
	object, _ = object.DeepCopyObject().(client.Object)
	if err := p.cached.Status().Update(ctx, object, client.FieldOwner(owned.Manager)); err != nil {
		p.fail(client.IgnoreNotFound(err))
		return
	}
	p.announce(object, meta.FindStatusCondition(conditionsBefore, v1alpha1.ConditionReady), outcome)
}

// announce records a change of the Ready reason as an Event. A resource that is
// born Ready gets none, or importing grants would take twice the writes.
func (p *pass) announce(object client.Object, before *metav1.Condition, outcome *policy.Status) {
	if before == nil && outcome.Ready() || before != nil && before.Reason == outcome.Reason {
		return
	}
	severity := corev1.EventTypeWarning
	starting := outcome.Reason == policy.ReasonPending || before == nil && (outcome.Reason == reasonGatewayUnavailable || outcome.Reason == reasonPodUnavailable)
	if outcome.Ready() || starting {
		severity = corev1.EventTypeNormal
	}
	p.events.Eventf(object, nil, severity, outcome.Reason, "Report", "%s", cut(outcome.Message, maxEventBytes))
}

// sharedStatus returns the part of a status that every kind has.
func sharedStatus(object client.Object, before v1alpha1.Status, outcome *policy.Status) v1alpha1.Status {
	ready := metav1.Condition{
		Type:               v1alpha1.ConditionReady,
		Status:             metav1.ConditionFalse,
		Reason:             outcome.Reason,
		Message:            cut(outcome.Message, maxMessageBytes),
		ObservedGeneration: object.GetGeneration(),
	}
	if outcome.Ready() {
		ready.Status = metav1.ConditionTrue
	}
	status := v1alpha1.Status{ObservedGeneration: object.GetGeneration(), Conditions: slices.Clone(before.Conditions)}
	meta.SetStatusCondition(&status.Conditions, ready)
	for _, warning := range outcome.Warnings {
		status.Warnings = append(status.Warnings, warning.String())
	}
	return status
}

func cut(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
