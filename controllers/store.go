package controllers

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

// carriedOverLabel marks a volume that holds nothing which the tenant's database lacks.
const carriedOverLabel = "grantway.dev/carried-over"

// volumeFor returns the claim that the gateway mounts, or nil if it runs as replicas.
// These wait until one pod has carried the volume's store over to the database.
func (p *pass) volumeFor(ctx context.Context, tenant *v1alpha1.Tenant, status *policy.Status) (*corev1.PersistentVolumeClaim, error) {
	if !tenant.Replicated() {
		return p.ensureVolume(ctx, tenant, status)
	}
	claim := &corev1.PersistentVolumeClaim{}
	err := p.cached.Get(ctx, client.ObjectKeyFromObject(render.Volume(tenant)), claim)
	if err != nil || !owned.By(tenant, claim) || metav1.HasLabel(claim.ObjectMeta, carriedOverLabel) {
		return nil, client.IgnoreNotFound(err)
	}
	return claim, nil
}

// ensureVolume only ever grows a claim, because the rest of one is immutable.
func (p *pass) ensureVolume(ctx context.Context, tenant *v1alpha1.Tenant, status *policy.Status) (*corev1.PersistentVolumeClaim, error) {
	wanted, existing := render.Volume(tenant), &corev1.PersistentVolumeClaim{}
	if created, err := p.keeper.Create(ctx, tenant, wanted, existing); created || err != nil {
		return wanted, err
	}
	if !owned.By(tenant, existing) {
		return nil, &owned.ForeignError{Kind: "PersistentVolumeClaim", Name: existing.Name}
	}
	size, current := wanted.Spec.Resources.Requests.Storage(), existing.Spec.Resources.Requests.Storage()
	if size.Cmp(*current) <= 0 || existing.Status.Phase != corev1.ClaimBound {
		return existing, nil
	}
	grown := existing.DeepCopy()
	grown.Spec.Resources.Requests = wanted.Spec.Resources.Requests
	if err := p.cached.Patch(ctx, grown, client.MergeFrom(existing), client.FieldOwner(owned.Manager)); err != nil {
		warn(status, "spec.storage.size", fmt.Sprintf("the volume stays at %s: %v", current, err))
		p.requeueIn(recheckInterval)
	}
	return existing, nil
}

// recordCarryOver relies on a gateway with a database not being Ready until it has carried its volume's store over.
// One without a database may write a new store there, so the mark is then taken off.
func (p *pass) recordCarryOver(ctx context.Context, tenant *v1alpha1.Tenant, claim *corev1.PersistentVolumeClaim, podReady bool) error {
	updated := claim.DeepCopy()
	switch marked := metav1.HasLabel(claim.ObjectMeta, carriedOverLabel); {
	case !marked && tenant.Spec.Database != nil && podReady:
		metav1.SetMetaDataLabel(&updated.ObjectMeta, carriedOverLabel, "true")
	case marked && tenant.Spec.Database == nil:
		delete(updated.Labels, carriedOverLabel)
	default:
		return nil
	}
	return p.cached.Patch(ctx, updated, client.MergeFrom(claim), client.FieldOwner(owned.Manager))
}

// checkDatabaseSecret keeps a gateway that serves from being replaced by a pod that can't start.
func (p *pass) checkDatabaseSecret(ctx context.Context, tenant *v1alpha1.Tenant) error {
	if tenant.Spec.Database == nil {
		return nil
	}
	var (
		ref    = tenant.Spec.Database.SecretKeyRef
		secret corev1.Secret
		fault  string
	)
	switch err := p.live.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: ref.Name}, &secret); {
	case apierrors.IsNotFound(err):
		fault = "does not exist"
	case err != nil:
		return fmt.Errorf("reading Secret %s: %w", ref.Name, err)
	case len(bytes.TrimSpace(secret.Data[ref.Key])) == 0:
		fault = "has no value for the key " + ref.Key
	default:
		return nil
	}
	return &obstacle{policy.ReasonSecretUnavailable, fmt.Sprintf(
		"spec.database.secretKeyRef: Secret %s/%s %s; until it holds the database's URL, the gateway's Deployment is left as it is", p.namespace, ref.Name, fault)}
}
