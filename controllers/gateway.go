package controllers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

var (
	namespaceKind     = corev1.SchemeGroupVersion.WithKind("Namespace")
	accountKind       = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	secretKind        = corev1.SchemeGroupVersion.WithKind("Secret")
	serviceKind       = corev1.SchemeGroupVersion.WithKind("Service")
	deploymentKind    = appsv1.SchemeGroupVersion.WithKind("Deployment")
	networkPolicyKind = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	replicaSetKind    = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	autoscalerKind    = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")
	budgetKind        = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")
	ingressKind       = networkingv1.SchemeGroupVersion.WithKind("Ingress")
	httpRouteKind     = schema.GroupVersion(gatewayv1.GroupVersion).WithKind("HTTPRoute")

	// The kinds of a gateway's objects, in the order in which they are removed.
	namespacedKinds = []schema.GroupVersionKind{
		ingressKind,
		serviceKind,
		autoscalerKind,
		budgetKind,
		deploymentKind,
		networkPolicyKind,
		rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
		rbacv1.SchemeGroupVersion.WithKind("Role"),
		accountKind,
	}
	clusterKinds = []schema.GroupVersionKind{
		rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"),
		rbacv1.SchemeGroupVersion.WithKind("ClusterRole"),
	}
)

// obstacle keeps a gateway or a hosted server from serving, and is not cured by trying again at once.
type obstacle struct{ reason, message string }

func (o *obstacle) Error() string { return o.message }

// gateway is the state of a tenant's gateway after a pass.
type gateway struct {
	// status has the Ready reason if the gateway serves, and otherwise says why not.
	status      policy.Status
	podIP       string
	adminSecret types.UID
}

// deployGateway writes the tenant's objects and finds its pod.
func (p *pass) deployGateway(ctx context.Context, tenant *v1alpha1.Tenant, secrets []string) gateway {
	var state gateway
	state.status.Reason, state.status.Message = policy.ReasonReady, "the gateway serves "+tenant.Spec.URL
	if blocked := p.obstacleIn(p.applyGateway(ctx, tenant, secrets, &state)); blocked != nil {
		state.status.Reason, state.status.Message = blocked.reason, blocked.message
	}
	return state
}

// obstacleIn returns what a status says of a failure to deploy, and arranges the next try.
func (p *pass) obstacleIn(err error) *obstacle {
	if blocked, known := errors.AsType[*obstacle](err); known || err == nil {
		return blocked
	}
	if foreign, ok := errors.AsType[*owned.ForeignError](err); ok {
		p.requeueIn(recheckInterval)
		return &obstacle{reasonNotOwned, foreign.Error()}
	}
	if apierrors.IsInvalid(err) { // Backing off would slow the whole namespace for one resource's fault.
		p.requeueIn(recheckInterval)
	} else {
		p.fail(err)
	}
	return &obstacle{reasonApplyFailed, err.Error()}
}

// applyGateway stops at the first object that it can't have, since each relies
// on those before it: a Role must not be bound to someone else's ServiceAccount.
func (p *pass) applyGateway(ctx context.Context, tenant *v1alpha1.Tenant, secrets []string, state *gateway) error {
	if err := p.ensureNamespace(ctx, tenant); err != nil {
		return err
	}
	volume, err := p.volumeFor(ctx, tenant, &state.status)
	if err != nil {
		return err
	}
	if state.adminSecret, err = p.ensureAdminSecret(ctx, tenant); err != nil {
		return err
	}
	if _, err := p.keeper.Create(ctx, tenant, render.KeySecret(tenant, rand.Text()+rand.Text()), owned.Metadata(secretKind)); err != nil {
		return err
	}
	for _, object := range []client.Object{
		render.ServiceAccount(tenant),
		render.Role(tenant, secrets),
		render.RoleBinding(tenant),
		render.ClusterRole(tenant),
		render.ClusterRoleBinding(tenant),
		p.settings.NetworkPolicy(tenant),
		render.Service(tenant),
	} {
		if _, err := p.keeper.Apply(ctx, tenant, object); err != nil {
			return err
		}
	}
	if err := p.checkDatabaseSecret(ctx, tenant); err != nil {
		return err
	}
	replicated := volume == nil
	deployment, err := p.settings.Deployment(tenant, state.adminSecret, replicated)
	if err != nil {
		return err
	}
	applied, err := p.applyScaled(ctx, tenant, deployment, replicated)
	if err != nil {
		return err
	}
	var trouble string
	if state.podIP, trouble, err = p.readyPod(ctx, deployment, applied.GetUID()); err != nil {
		return err
	}
	if !replicated {
		p.fail(p.recordCarryOver(ctx, tenant, volume, trouble == ""))
	}
	if err := p.applyRoute(ctx, tenant); err != nil || trouble == "" {
		return err
	}
	return &obstacle{reasonGatewayUnavailable, fmt.Sprintf("the gateway's pod is not ready (%s); if this lasts, see: kubectl events -n %s", trouble, p.namespace)}
}

func (p *pass) ensureNamespace(ctx context.Context, tenant *v1alpha1.Tenant) error {
	existing := owned.Metadata(namespaceKind)
	if _, err := p.keeper.Create(ctx, tenant, render.Namespace(tenant), existing); err != nil {
		return err
	}
	if existing.DeletionTimestamp != nil {
		return &obstacle{reasonNamespaceTerminating, "the namespace is being deleted; it is made anew once it is gone, unless this Tenant is deleted"}
	}
	return nil
}

func (p *pass) ensureAdminSecret(ctx context.Context, tenant *v1alpha1.Tenant) (types.UID, error) {
	wanted, existing := render.AdminSecret(tenant, rand.Text()), owned.Metadata(secretKind)
	created, err := p.keeper.Create(ctx, tenant, wanted, existing)
	switch {
	case created || err != nil:
		return wanted.UID, err
	case metav1.IsControlledBy(existing, tenant):
		return existing.UID, nil
	case !owned.By(tenant, existing):
		return "", &owned.ForeignError{Kind: secretKind.Kind, Name: existing.Name}
	}
	// A recreated Tenant does not inherit its predecessor's token.
	if err := p.keeper.Remove(ctx, tenant, secretKind, client.ObjectKeyFromObject(wanted)); err != nil {
		return "", err
	}
	return "", &obstacle{reasonGatewayUnavailable, "the admin Secret of an earlier Tenant is being replaced"}
}

func (r *reconciler) readAdminToken(ctx context.Context, namespace string) (string, error) {
	var secret corev1.Secret
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1alpha1.AdminSecretName}, &secret); err != nil {
		return "", err
	}
	return string(secret.Data[v1alpha1.AdminTokenKey]), nil
}

// removeGateway deletes what a Tenant's deletion would: all but the namespace, the volume and the key.
func (p *pass) removeGateway(ctx context.Context, tenant *v1alpha1.Tenant) error {
	errs := []error{p.removeHTTPRoute(ctx, tenant)}
	for _, kind := range namespacedKinds {
		errs = append(errs, p.keeper.Remove(ctx, tenant, kind, p.gatewayKey()))
	}
	for _, kind := range clusterKinds {
		errs = append(errs, p.keeper.Remove(ctx, tenant, kind, client.ObjectKey{Name: render.ClusterRoleName(tenant)}))
	}
	errs = append(errs, p.keeper.Remove(ctx, tenant, secretKind, client.ObjectKey{Namespace: p.namespace, Name: v1alpha1.AdminSecretName}))
	return errors.Join(errs...)
}

func (p *pass) gatewayKey() client.ObjectKey {
	return client.ObjectKey{Namespace: p.namespace, Name: render.GatewayName}
}
