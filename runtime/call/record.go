package call

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// maxRecordedName bounds a name that the caller made up.
const maxRecordedName = 128

// Metrics counts calls. No label's value comes from a caller.
type Metrics struct {
	calls    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

// NewMetrics registers the pipeline's metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	return &Metrics{
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "grantway_calls_total", Help: "Tool calls, allowed or refused.",
		}, []string{"via", "server", "outcome"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "grantway_call_duration_seconds", Help: "Time of admitted calls, the source's included.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
		}, []string{"server"}),
	}
}

func (a *attempt) server() string {
	if a.tool == nil {
		return ""
	}
	return a.tool.Server
}

// recordedName leaves a URI out, since that is an argument.
func (a *attempt) recordedName() string {
	name := a.Name
	if len(name) > maxRecordedName {
		name = fmt.Sprintf("%.*s", maxRecordedName, name)
	}
	if a.Method != "" && name != "" {
		return a.Method + ":" + name
	}
	return a.Method + name
}

func (r *Request) record(a *attempt, outcome string) {
	elapsed := time.Since(r.now)
	record := audit.Record{
		Time: r.now, RequestID: r.ID, Caller: policy.AnonymousName, Server: a.server(), Tool: a.recordedName(),
		Via: r.Via, Outcome: outcome, DurationMS: float64(elapsed.Microseconds()) / 1000,
	}
	if r.Caller != nil {
		record.Caller, record.Token = r.Caller.Name, r.Caller.Token
	}
	if a.grant != nil {
		record.Owner, record.Grant = a.grant.Owner, a.grant.Name
	}

	metrics := r.pipeline.Metrics
	metrics.calls.WithLabelValues(r.Via, record.Server, outcome).Inc()
	if a.admitted {
		metrics.duration.WithLabelValues(record.Server).Observe(elapsed.Seconds())
		r.pipeline.Audit.Add(&record)
	} else {
		r.pipeline.Audit.AddRefusal(&record)
	}
}

// logFailure logs what the caller was not told, at most once a second for each server.
func (r *Request) logFailure(server string, failure *fault.Error) {
	if failure.Cause == nil || failure.Code.Status() < 500 {
		return
	}
	throttle, _ := r.pipeline.failures.LoadOrStore(server, &rate.Sometimes{Interval: time.Second})
	throttle.(*rate.Sometimes).Do(func() {
		r.pipeline.Log.Error(failure.Cause, "A request failed", "code", failure.Code, "server", server, "request_id", r.ID)
	})
}
