package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyappsv1 "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
)

// handOverManager holds a Deployment's `replicas` from when the operator lets go until the autoscaler first writes.
const handOverManager = owned.Manager + "-hand-over"

// applyScaled writes the gateway's Deployment, with the budget and the autoscaler that its form calls for.
// An autoscaler goes first and comes last, so that it never multiplies a pod that has the volume.
func (p *pass) applyScaled(ctx context.Context, tenant *v1alpha1.Tenant, deployment *appsv1.Deployment, replicated bool) (applied metav1.Object, err error) {
	autoscaled := deployment.Spec.Replicas == nil
	if autoscaled {
		err = p.handOverReplicas(ctx)
	} else {
		err = p.keeper.Remove(ctx, tenant, autoscalerKind, p.gatewayKey())
	}
	if err != nil {
		return nil, err
	}
	if applied, err = p.keeper.Apply(ctx, tenant, deployment); err != nil {
		return nil, err
	}
	if !replicated {
		return applied, p.keeper.Remove(ctx, tenant, budgetKind, p.gatewayKey())
	}
	if _, err = p.keeper.Apply(ctx, tenant, render.DisruptionBudget(tenant)); err == nil && autoscaled {
		_, err = p.keeper.Apply(ctx, tenant, render.Autoscaler(tenant))
	}
	return applied, err
}

// handOverReplicas gives the count a second manager, because a field that loses its last is reset, here to 1.
func (p *pass) handOverReplicas(ctx context.Context) error {
	cached := owned.Metadata(deploymentKind)
	if err := p.cached.Get(ctx, p.gatewayKey(), cached); err != nil || !owned.Manages(cached, map[string]any{"spec": map[string]any{"replicas": nil}}) {
		return client.IgnoreNotFound(err)
	}
	var current appsv1.Deployment
	if err := p.live.Get(ctx, p.gatewayKey(), &current); err != nil {
		return client.IgnoreNotFound(err)
	}
	count := applyappsv1.Deployment(current.Name, current.Namespace).WithSpec(applyappsv1.DeploymentSpec().WithReplicas(*current.Spec.Replicas))
	return p.cached.Apply(ctx, count, client.FieldOwner(handOverManager))
}
