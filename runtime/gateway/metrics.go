package gateway

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
)

const pingTimeout = 2 * time.Second

var (
	serverUp = prometheus.NewDesc("grantway_server_up", "1 if the server answered its last check.", []string{"server"}, nil)
	inFlight = prometheus.NewDesc("grantway_calls_in_flight", "Calls that are running.", []string{"server"}, nil)
	storeUp  = prometheus.NewDesc("grantway_store_up", "1 if the store answers a query.", nil, nil)
	faulty   = prometheus.NewDesc("grantway_faulty_resources", "Resources whose status names a fault.", []string{"kind"}, nil)
	staleFor = prometheus.NewDesc("grantway_policy_stale_seconds", "How long the API server, or a store with issued grants, has been out of reach; 0 while it is not.", nil, nil)
)

// health reports how the gateway and its surroundings fare, as of each scrape.
type health struct {
	*gateway
	calls *call.Metrics
}

func (health) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{serverUp, inFlight, storeUp, faulty, staleFor} {
		descriptions <- description
	}
}

func (h health) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	for server, listing := range h.catalog.Listings() {
		gauge(serverUp, oneIf(listing.Checked && listing.Problem == ""), server)
	}
	if state := h.pipeline.State(); state != nil {
		for server, handle := range state.Backends {
			if handle != nil {
				gauge(inFlight, float64(handle.InFlight.Load()), server)
			}
		}
		h.calls.Forget(func(server string) bool {
			_, served := state.Backends[server]
			return !served && server != "" && server != policy.BuiltinServer
		})
	}
	for kind, count := range h.faultsByKind() {
		gauge(faulty, count, kind)
	}

	stale := 0.0
	if lost := h.lostContact(); !lost.IsZero() {
		stale = time.Since(lost).Seconds()
	}
	gauge(staleFor, stale)

	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	gauge(storeUp, oneIf(h.store.Ping(ctx) == nil))
}

func (h health) faultsByKind() map[string]float64 {
	counts := map[string]float64{v1alpha1.KindTenant: 0}
	if report := h.report.Load(); report != nil {
		for ref, status := range report.Statuses {
			counts[ref.Kind] += oneIf(len(status.Faults) > 0)
		}
	}
	return counts
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
