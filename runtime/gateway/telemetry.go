package gateway

import (
	"bytes"
	"context"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/telemetry"
)

// startTelemetry comes before the audit log is made, whose spills it counts.
func (g *gateway) startTelemetry(ctx context.Context) (metrics *call.Metrics, stop func(), err error) {
	g.registry = prometheus.NewRegistry()
	metrics = call.NewMetrics(g.registry)
	g.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), health{g, metrics})
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(g.registry).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	g.Stdout = lineCounter{g.Stdout, counter("grantway_audit_spilled_total", "Audit records that the store did not take, and that went to standard output.")}

	dropped := counter("grantway_spans_dropped_total", "Spans that the collector did not take.")
	metrics.Tracer, err = telemetry.Start(ctx, g.Tenant, g.Log, func(spans int) { dropped.Add(float64(spans)) })
	if metrics.Tracer == nil {
		return metrics, func() {}, err
	}
	return metrics, func() { metrics.Tracer.Stop(ctx) }, nil
}

type lineCounter struct {
	out   io.Writer
	lines prometheus.Counter
}

func (c lineCounter) Write(text []byte) (int, error) {
	c.lines.Add(float64(bytes.Count(text, []byte("\n"))))
	return c.out.Write(text)
}
