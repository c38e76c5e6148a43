package gateway

import (
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/a2a"
	"github.com/grantway/grantway/runtime/frontend/dashboard"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/frontend/rest"
	"github.com/grantway/grantway/runtime/model"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/run"
)

// mountAgent adds the agent loop and A2A.
func (g *gateway) mountAgent(edge *frontend.Edge) {
	runner := run.Runner{Models: model.NewClient(&g.guard)}
	edge.Others[rest.AgentPath] = rest.Agent{Runner: runner}
	endpoint := a2a.Endpoint{Runner: runner, REST: edge.REST}
	edge.Others[a2a.Path], edge.Others[a2a.CardPath] = endpoint, endpoint
}

func (g *gateway) mountDashboard(edge *frontend.Edge) {
	edge.Dashboard = dashboard.New(dashboard.Parts{
		Store: g.store, Owners: g.owners, Auth: g.auth, Sealer: g.sealer, Audit: g.pipeline.Audit, Report: g.report.Load, Log: g.Log,
	})
	edge.Others[dashboard.Path] = edge.Dashboard
}

func (g *gateway) opsRoutes(edge *frontend.Edge) ops.Routes {
	live := ops.Live{Pipeline: g.pipeline, Owners: g.owners, Report: g.report.Load, Resources: g.resources.Load, Catalog: g.catalog.Listings}
	return ops.Routes{
		Ready: g.ready.Load, Metrics: g.registry, AdminTokenFile: g.AdminTokenFile, Admin: g.withBackup(live.Handler()).ServeHTTP,
		Observations: func() policy.Observations {
			return policy.Observations{Catalog: g.observedCatalog(), UntrustedForwarding: edge.UntrustedForwarding()}
		},
	}
}
