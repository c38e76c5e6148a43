package ops

import (
	"errors"
	"net/http"
	"time"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend/dashboard"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
)

// Live is what a running gateway knows beyond its store.
type Live struct {
	Pipeline *call.Pipeline
	Owners   *delegation.Service
	// Report is nil until the first snapshot is in force.
	Report    func() *policy.Report
	Resources func() *policy.Resources
	Catalog   func() policy.Catalog
}

// About says which gateway this is.
type About struct {
	Tenant  string `json:"tenant"`
	URL     string `json:"url"`
	Version string `json:"version"`
}

// Link signs one browser in to the dashboard as an admin.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Handler returns all admin routes: those that need the snapshot, and those of Admin.
func (l Live) Handler() http.Handler {
	mux := router{http.NewServeMux()}
	mux.Handle("/", Admin(l.Pipeline.Store))
	handle := func(pattern string, answer func(*http.Request, *call.State) (any, error)) {
		mux.handle(pattern, func(r *http.Request) (any, error) {
			if l.Report() == nil {
				return nil, errors.New("the gateway is starting, and has not read its resources yet")
			}
			value, err := answer(r, l.Pipeline.State())
			if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code.Status() < http.StatusInternalServerError {
				err = invalid("%s", refusal.Message)
			}
			return value, err
		})
	}
	handle("GET /admin/about", func(_ *http.Request, state *call.State) (any, error) {
		return About{state.Settings.Tenant, state.Settings.URL, protocol.Version}, nil
	})
	handle("GET /admin/status", l.status)
	handle("GET /admin/tools", l.tools)
	handle("GET /admin/servers/{name}/pins", l.pins)
	handle("POST /admin/can-i", l.canI)
	handle("GET /admin/agents", func(_ *http.Request, state *call.State) (any, error) { return l.describeAgents(state), nil })
	handle("GET /admin/grants", l.grants)
	handle("GET /admin/suggestions", l.suggest)
	// These two answer only once this replica enforces the change.
	admin := policy.Person{Admin: true}
	handle("POST /admin/grants/{name}/revoke", func(r *http.Request, _ *call.State) (any, error) {
		return r.PathValue("name"), l.Owners.Revoke(r.Context(), admin, r.PathValue("name"))
	})
	handle("POST /admin/agents/{id}/disable", func(r *http.Request, _ *call.State) (any, error) {
		return r.PathValue("id"), l.Owners.Disable(r.Context(), admin, r.PathValue("id"))
	})
	handle("POST /admin/dashboard/link", func(r *http.Request, state *call.State) (any, error) {
		path, err := dashboard.NewLink(r.Context(), l.Pipeline.Store)
		return Link{state.Settings.URL + path, time.Now().Add(dashboard.LinkLifetime).UTC().Truncate(time.Second)}, err
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.Pipeline.Audit.Flush(r.Context()) // so that a report has the last call
		mux.ServeHTTP(w, r)
	})
}
