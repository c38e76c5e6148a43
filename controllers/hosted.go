package controllers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

// hostedKinds are those of a hosted server's objects, in the order in which they are removed.
var hostedKinds = []schema.GroupVersionKind{deploymentKind, serviceKind, secretKind, networkPolicyKind}

// hostedServers says, for each by name, what keeps its pod from serving, or nil.
type hostedServers map[string]*obstacle

// deployHosted runs the hosted servers that have no fault, and removes the objects of all others.
func (p *pass) deployHosted(ctx context.Context, resources policy.Resources, gateway gateway) hostedServers {
	states, keep := hostedServers{}, map[string]bool{}
	var wanted []*render.Hosted
	for _, server := range resources.Servers {
		if server.Spec.Hosted == nil || server.DeletionTimestamp != nil {
			continue
		}
		hosted := &render.Hosted{Tenant: resources.Tenant, Server: server, Source: resources.SourceOf(server), Secrets: resources.Secrets}
		if states[server.Name] = p.checkBorrowed(ctx, server.Spec.Hosted); hosted.Source != nil && states[server.Name] == nil {
			wanted, keep[hosted.Name()] = append(wanted, hosted), true
		}
	}
	p.fail(p.removeHosted(ctx, keep))
	if len(wanted) == 0 || gateway.adminSecret == "" {
		return states // the Tenant's status says why there is no gateway
	}

	token, err := p.readAdminToken(ctx, p.namespace)
	if err != nil {
		p.fail(err)
		return states
	}
	for _, hosted := range wanted {
		hosted.AdminToken = token
		states[hosted.Server.Name] = p.obstacleIn(p.applyHosted(ctx, hosted))
	}
	return states
}

// checkBorrowed keeps the right to write an McpServer from being the right to read every volume, or to act as every account.
func (p *pass) checkBorrowed(ctx context.Context, hosted *v1alpha1.HostedSource) *obstacle {
	check := func(reason, field, kind string, name v1alpha1.ObjectName, into client.Object) *obstacle {
		if p.cached.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: string(name)}, into) == nil && into.GetLabels()[v1alpha1.AllowLabel] == "true" {
			return nil
		}
		return &obstacle{reason, fmt.Sprintf("spec.hosted.%s: %s %q is missing or not labelled; create it, then run: kubectl label %s %s -n %s %s=true",
			field, kind, name, strings.ToLower(kind), name, p.namespace, v1alpha1.AllowLabel)}
	}
	for i, mount := range hosted.Mounts {
		if claim := mount.PersistentVolumeClaim; claim != nil {
			if blocked := check(reasonVolumeUnavailable, fmt.Sprintf("mounts[%d]", i), "PersistentVolumeClaim", claim.ClaimName, &corev1.PersistentVolumeClaim{}); blocked != nil {
				return blocked
			}
		}
	}
	if hosted.ServiceAccountName == "" {
		return nil
	}
	return check(reasonAccountUnavailable, "serviceAccountName", accountKind.Kind, hosted.ServiceAccountName, owned.Metadata(accountKind))
}

// applyHosted stops at the first object that it can't have, so no pod runs without its NetworkPolicy.
func (p *pass) applyHosted(ctx context.Context, hosted *render.Hosted) error {
	deployment, err := p.settings.HostedDeployment(hosted)
	if err != nil {
		return err
	}
	var applied metav1.Object
	for _, object := range []client.Object{hosted.NetworkPolicy(), hosted.Secret(), hosted.Service(), deployment} {
		applied, err = p.keeper.Apply(ctx, hosted.Server, object)
		if _, foreign := errors.AsType[*owned.ForeignError](err); foreign || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			// An earlier pod must not live on with Secrets that the McpServer no longer names.
			p.fail(p.keeper.Remove(ctx, hosted.Server, deploymentKind, client.ObjectKeyFromObject(deployment)))
		}
		if err != nil {
			return err
		}
	}
	_, trouble, err := p.readyPod(ctx, deployment, applied.GetUID())
	if trouble != "" {
		return &obstacle{reasonPodUnavailable, fmt.Sprintf("the server's pod is not ready (%s); if this lasts, see: kubectl events -n %s, and: kubectl logs -n %s deployment/%s",
			trouble, p.namespace, p.namespace, deployment.Name)}
	}
	return err
}

// removeHosted deletes the objects of hosted servers, but for those with a name to keep. It does
// not leave deleted servers to the garbage collector, which whoever deletes one can tell to spare them.
func (p *pass) removeHosted(ctx context.Context, keep map[string]bool) error {
	var errs []error
	for _, kind := range hostedKinds {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		errs = append(errs, p.cached.List(ctx, &list, client.InNamespace(p.namespace), client.HasLabels{owned.ServerLabel}))
		for _, object := range pointersTo(list.Items) {
			if !keep[object.Name] && owned.BySomeServer(object) {
				object.SetGroupVersionKind(kind)
				errs = append(errs, p.keeper.Delete(ctx, object, object))
			}
		}
	}
	return errors.Join(errs...)
}

// ready names those whose pods serve.
func (h hostedServers) ready() map[string]bool {
	ready := map[string]bool{}
	for name, blocked := range h {
		ready[name] = blocked == nil
	}
	return ready
}

// explain puts the state of a server's pod in place of the gateway's verdict, which only follows from it.
func (h hostedServers) explain(report policy.Report) {
	for name, blocked := range h {
		if status := report.Statuses[policy.Ref{Kind: v1alpha1.KindMcpServer, Name: name}]; blocked != nil && len(status.Faults) == 0 {
			status.Reason, status.Message = blocked.reason, blocked.message
		}
	}
}
