package gateway

import (
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

func (g *gateway) opsRoutes(edge *frontend.Edge) ops.Routes {
	live := ops.Live{Pipeline: g.pipeline, Owners: g.owners, Report: g.report.Load, Resources: g.resources.Load, Catalog: g.catalog.Listings}
	return ops.Routes{
		Ready: g.ready.Load, Metrics: g.registry, AdminTokenFile: g.AdminTokenFile, Admin: g.withBackup(live.Handler()).ServeHTTP,
		Observations: func() policy.Observations {
			return policy.Observations{Catalog: g.observedCatalog(), UntrustedForwarding: edge.UntrustedForwarding()}
		},
	}
}
