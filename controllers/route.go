package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
)

// applyRoute gives the tenant the kind of route that it asks for, and not the other.
func (p *pass) applyRoute(ctx context.Context, tenant *v1alpha1.Tenant) error {
	if !render.WantsHTTPRoute(tenant) {
		if _, err := p.keeper.Apply(ctx, tenant, render.Ingress(tenant)); err != nil {
			return err
		}
		return p.removeHTTPRoute(ctx, tenant)
	}

	if err := p.keeper.Remove(ctx, tenant, ingressKind, p.gatewayKey()); err != nil {
		return err
	}
	served, err := p.httpRoutes.served(true)
	if err != nil {
		return err
	}
	if !served {
		p.requeueIn(recheckInterval)
		return &obstacle{reasonGatewayAPIMissing, "spec.route.httpRoute needs the Gateway API's HTTPRoute CRD (v1); install it, or use spec.route.ingress"}
	}
	_, err = p.keeper.Apply(ctx, tenant, render.HTTPRoute(tenant))
	return err
}

func (p *pass) removeHTTPRoute(ctx context.Context, tenant *v1alpha1.Tenant) error {
	if served, err := p.httpRoutes.served(false); !served {
		return err
	}
	return p.keeper.Remove(ctx, tenant, httpRouteKind, p.gatewayKey())
}

// httpRoutes knows whether the cluster has HTTPRoutes, and watches them from when it does.
type httpRoutes struct {
	mapper     meta.RESTMapper
	startWatch func() error

	mu              sync.Mutex // guards the fields below
	asked, watching bool
}

// served asks the API server the first time, and after a no only if askAgain is set.
// Until a tenant wants an HTTPRoute, there can be none of ours to remove.
func (h *httpRoutes) served(askAgain bool) (bool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watching || h.asked && !askAgain {
		return h.watching, nil
	}
	_, err := h.mapper.RESTMapping(httpRouteKind.GroupKind(), httpRouteKind.Version)
	if meta.IsNoMatchError(err) {
		h.asked = true
		return false, nil
	}
	if err == nil {
		err = h.startWatch()
	}
	h.watching = err == nil
	return h.watching, err
}
