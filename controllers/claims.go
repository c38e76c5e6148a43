package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

// The cache's indexes of Tenants.
const (
	byNamespace = "namespace"
	byHost      = "host"
)

// loser is a Tenant that gets no gateway, and why.
type loser struct {
	tenant *v1alpha1.Tenant
	status policy.Status
}

// settleClaims decides which of the Tenants that name the namespace gets it, if any.
func (p *pass) settleClaims(ctx context.Context) (winner *v1alpha1.Tenant, losers []loser, err error) {
	claimants, err := p.tenantsBy(ctx, byNamespace, p.namespace)
	if err != nil {
		return nil, nil, err
	}
	for _, tenant := range claimants {
		if tenant.DeletionTimestamp != nil {
			continue // The garbage collector is removing its objects.
		}
		host := render.Host(tenant)
		onHost, err := p.tenantsBy(ctx, byHost, host)
		if err != nil {
			return nil, nil, err
		}
		lose := func(reason, format string, args ...any) {
			losers = append(losers, loser{tenant, policy.Status{Reason: reason, Message: fmt.Sprintf(format, args...)}})
		}
		switch {
		case claimants[0].Name != tenant.Name:
			lose(policy.ReasonConflicted, "the older Tenant %s has the namespace %s; recreate this one with another spec.namespace",
				claimants[0].Name, p.namespace)
		case host == "":
			lose(reasonNoURL, "set spec.url, or the chart value domain")
		case len(onHost) > 0 && onHost[0].Name != tenant.Name:
			lose(policy.ReasonConflicted, "the older Tenant %s has the host %s; set another spec.url", onHost[0].Name, host)
		default:
			winner = tenant
		}
	}
	return winner, losers, nil
}

// tenantsBy returns the Tenants under an index's key, oldest first, with their defaults.
func (r *reconciler) tenantsBy(ctx context.Context, index, key string) ([]*v1alpha1.Tenant, error) {
	var list v1alpha1.TenantList
	if err := r.cached.List(ctx, &list, client.MatchingFields{index: key}); err != nil {
		return nil, err
	}
	tenants := pointersTo(list.Items)
	for i, tenant := range tenants {
		tenants[i] = r.settings.WithDefaults(tenant)
	}
	slices.SortFunc(tenants, func(a, b *v1alpha1.Tenant) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return tenants, nil
}

// unservedStatus is that of every resource in a namespace that no Tenant holds.
func unservedStatus(namespace string, losers []loser) *policy.Status {
	message := fmt.Sprintf("no gateway serves this namespace; ask a cluster admin for a Tenant with spec.namespace: %s", namespace)
	if len(losers) > 0 {
		message = fmt.Sprintf("no gateway serves this namespace, because its Tenant reports %s; ask a cluster admin to run: kubectl describe tenants.grantway.dev %s",
			losers[0].status.Reason, losers[0].tenant.Name)
	}
	return &policy.Status{Reason: reasonNoTenant, Message: message}
}
