package gateway

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/grantway/grantway/runtime/call"
)

var (
	serverUp = prometheus.NewDesc("grantway_server_up", "1 if the server answered its last check.", []string{"server"}, nil)
	staleFor = prometheus.NewDesc("grantway_policy_stale_seconds", "How long the API server, or a store with issued grants, has been out of reach; 0 while it is not.", nil, nil)
)

func (g *gateway) startTelemetry(context.Context) (metrics *call.Metrics, stop func(), err error) {
	g.registry = g.newRegistry()
	return call.NewMetrics(g.registry), func() {}, nil
}

func (g *gateway) newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), health{g})
	return registry
}

// health reports how the gateway's surroundings fare, as of each scrape.
type health struct{ *gateway }

func (health) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- serverUp
	descriptions <- staleFor
}

func (h health) Collect(metrics chan<- prometheus.Metric) {
	for server, listing := range h.catalog.Listings() {
		up := 0.0
		if listing.Checked && listing.Problem == "" {
			up = 1
		}
		metrics <- prometheus.MustNewConstMetric(serverUp, prometheus.GaugeValue, up, server)
	}
	stale := 0.0
	if lost := h.lostContact(); !lost.IsZero() {
		stale = time.Since(lost).Seconds()
	}
	metrics <- prometheus.MustNewConstMetric(staleFor, prometheus.GaugeValue, stale)
}
