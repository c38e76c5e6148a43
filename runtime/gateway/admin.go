package gateway

import (
	"net/http"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

func (g *gateway) opsRoutes(edge *frontend.Edge) ops.Routes {
	admin := ops.Admin(g.store)
	return ops.Routes{
		Ready: g.ready.Load, Metrics: g.registry, AdminTokenFile: g.AdminTokenFile,
		Observations: func() policy.Observations {
			return policy.Observations{Catalog: g.observedCatalog(), UntrustedForwarding: edge.UntrustedForwarding()}
		},
		Admin: func(w http.ResponseWriter, r *http.Request) {
			g.pipeline.Audit.Flush(r.Context()) // so that a report has the last call
			admin.ServeHTTP(w, r)
		},
	}
}
