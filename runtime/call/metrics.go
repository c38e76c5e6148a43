package call

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/grantway/grantway/runtime/telemetry"
)

// Metrics counts calls, and traces them. No label's value comes from a caller.
type Metrics struct {
	// Tracer is nil while tracing is off.
	Tracer *telemetry.Tracer

	calls, credits *prometheus.CounterVec
	duration       *prometheus.HistogramVec

	// known is replaced and never changed, so a call finds its series in one lookup and takes no lock.
	known    atomic.Pointer[map[seriesKey]series]
	changing sync.Mutex
}

type seriesKey struct{ via, server, outcome string }

type series struct {
	calls, credits prometheus.Counter
	duration       prometheus.Observer
}

// NewMetrics registers the pipeline's metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	m := &Metrics{
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "grantway_calls_total", Help: "Calls, allowed or refused.",
		}, []string{"via", "server", "outcome"}),
		credits: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "grantway_credits_total", Help: "Credits that calls were charged.",
		}, []string{"server"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "grantway_call_duration_seconds", Help: "Time of admitted calls, the source's included.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300},
		}, []string{"server"}),
	}
	m.known.Store(&map[seriesKey]series{})
	return m
}

func (m *Metrics) series(key seriesKey) series {
	if found, ok := (*m.known.Load())[key]; ok {
		return found
	}
	m.changing.Lock()
	defer m.changing.Unlock()
	known := maps.Clone(*m.known.Load())
	known[key] = series{
		calls: m.calls.WithLabelValues(key.via, key.server, key.outcome), credits: m.credits.WithLabelValues(key.server),
		duration: m.duration.WithLabelValues(key.server),
	}
	m.known.Store(&known)
	return known[key]
}

// Forget drops the series of servers that are gone, so that they don't pile up.
func (m *Metrics) Forget(gone func(server string) bool) {
	m.changing.Lock()
	defer m.changing.Unlock()
	known := maps.Clone(*m.known.Load())
	for key := range known {
		if gone(key.server) {
			delete(known, key)
			m.calls.DeleteLabelValues(key.via, key.server, key.outcome)
			m.credits.DeleteLabelValues(key.server)
			m.duration.DeleteLabelValues(key.server)
		}
	}
	m.known.Store(&known)
}
