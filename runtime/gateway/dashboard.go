package gateway

import (
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/dashboard"
)

func (g *gateway) mountDashboard(edge *frontend.Edge) {
	edge.Others[dashboard.Path] = dashboard.New(dashboard.Parts{
		Store: g.store, Owners: g.owners, Auth: g.auth, Sealer: g.sealer, Audit: g.pipeline.Audit, Report: g.report.Load, Log: g.Log,
	})
}
