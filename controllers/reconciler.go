// Package controllers is the operator. It runs a gateway for each Tenant and a pod
// for each hosted server, and reports the status of every resource.
//
// The unit of work is a namespace, because nothing in one can be judged alone:
// Tenants compete for it, and a grant's status depends on its agents and servers.
package controllers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/observe"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// recheckInterval is for obstacles that no watch reports: a foreign object, a missing CRD.
	recheckInterval = 15 * time.Second
	// resumeInterval lets the cache catch up before a pass that left work undone is repeated.
	resumeInterval = 100 * time.Millisecond
)

type reconciler struct {
	settings render.Settings

	cached client.Client
	live   client.Reader
	events events.EventRecorder

	keeper     *owned.Keeper
	gateways   *observe.Poller
	httpRoutes *httpRoutes
	// lifetime ends when the operator stops, and with it the polling of gateways.
	lifetime context.Context
}

// pass is one reconcile of one namespace.
type pass struct {
	*reconciler
	namespace string

	statusWrites int
	requeueAfter time.Duration
	errs         []error
}

// Reconcile brings the namespace that the request names up to date.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{reconciler: r, namespace: request.Name}
	p.fail(p.run(ctx))
	if err := errors.Join(p.errs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.requeueAfter}, nil
}

func (p *pass) run(ctx context.Context) error {
	resources, err := p.listResources(ctx)
	if err != nil {
		return err
	}
	winner, losers, err := p.settleClaims(ctx)
	if err != nil {
		return err
	}
	for _, loser := range losers {
		p.fail(p.removeGateway(ctx, loser.tenant))
		p.reportTenant(ctx, loser.tenant, &loser.status)
	}
	if winner == nil {
		p.gateways.Forget(p.namespace)
		p.fail(p.removeHosted(ctx, nil))
		unserved := unservedStatus(p.namespace, losers)
		p.reportResources(ctx, resources, func(policy.Ref) *policy.Status { return unserved })
		return nil
	}
	resources.Tenant = winner
	return p.serve(ctx, resources)
}

// serve runs the gateway of the Tenant that holds the namespace, and reports on all that is in it.
func (p *pass) serve(ctx context.Context, resources policy.Resources) error {
	tenant := resources.Tenant
	secrets, err := p.allowedSecrets(ctx, resources)
	if err != nil {
		return err
	}
	// A failure to deploy goes into the Tenant's status, and holds up no other.
	gateway := p.deployGateway(ctx, tenant, secrets.names)

	if resources.Secrets, err = p.readSecrets(ctx, resources, secrets); err != nil {
		return err
	}
	hosted := p.deployHosted(ctx, resources, gateway)
	inputs, err := catalogInputs(resources, secrets, hosted)
	if err != nil {
		return err
	}
	view, known := p.gateways.Follow(p.lifetime, p.namespace,
		observe.Target{PodIP: gateway.podIP, AdminSecret: gateway.adminSecret, Inputs: inputs})
	if !known {
		// Reporting now would turn every server Pending whenever the operator restarts.
		// The gateway's first answer, or its failure, brings the namespace back.
		return nil
	}

	// A Compiler's memo is not worth its memory for every tenant at once.
	var compiler policy.Compiler
	_, report := compiler.Compile(resources, view.Catalog, time.Now())
	hosted.explain(report)
	if !report.ChangesAt.IsZero() {
		p.requeueIn(max(time.Until(report.ChangesAt), resumeInterval))
	}
	compiled := report.Statuses[policy.Ref{Kind: v1alpha1.KindTenant, Name: tenant.Name}]
	p.reportTenant(ctx, tenant, tenantStatus(compiled, gateway, view, secrets))
	p.reportResources(ctx, resources, func(ref policy.Ref) *policy.Status { return report.Statuses[ref] })
	return nil
}

func (p *pass) requeueIn(delay time.Duration) {
	if p.requeueAfter == 0 || delay < p.requeueAfter {
		p.requeueAfter = delay
	}
}

// fail has the namespace retried with backoff, while this pass does what it still can.
func (p *pass) fail(err error) {
	switch {
	case err == nil:
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err): // The cache is behind.
		p.requeueIn(resumeInterval)
	default:
		p.errs = append(p.errs, err)
	}
}
