// Package ops is the handler of the port that the route does not expose: probes,
// metrics, and the admin routes that the operator and the CLI use.
package ops

import (
	"crypto/subtle"
	"net/http"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/grantway/grantway/runtime/policy"
)

// Routes is what the port serves.
type Routes struct {
	Ready        func() bool
	Metrics      prometheus.Gatherer
	Observations func() policy.Observations
	// Admin serves the other admin routes.
	Admin http.HandlerFunc
	// AdminTokenFile holds the token of the admin routes. Without one they refuse everybody.
	AdminTokenFile string
}

// Handler returns the port's handler.
func (routes Routes) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(routes.Ready))
	mux.Handle("GET /metrics", promhttp.HandlerFor(routes.Metrics, promhttp.HandlerOpts{}))
	mux.Handle("GET /admin/observations", routes.admin(func(w http.ResponseWriter, _ *http.Request) { reply(w, routes.Observations()) }))
	mux.Handle("/admin/", routes.admin(routes.Admin))
	return mux
}

func probe(ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	}
}

// admin reads the token each time, so that a rotated one needs no restart.
func (routes Routes) admin(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text, _ := os.ReadFile(routes.AdminTokenFile)
		token := strings.TrimSpace(string(text))
		if token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this route needs the gateway's admin token", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}
