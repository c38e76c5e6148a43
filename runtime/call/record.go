package call

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/backend"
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
	if a.tool == nil {
		// PostgreSQL takes neither NUL nor broken UTF-8, and would refuse the whole batch.
		name = strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.*s", maxRecordedName, name), "\x00", "\uFFFD"), "\uFFFD")
	}
	if a.Method != "" && name != "" {
		return a.Method + ":" + name
	}
	return a.Method + name
}

func outcomeOf(result *backend.Result, err error) string {
	switch {
	case err != nil:
		return string(fault.From(err).Code)
	case result.IsError():
		return string(fault.ToolFailed)
	case result.NeedsInput():
		return audit.OutcomeInputRequired
	default:
		return audit.OutcomeOK
	}
}

func (r *Request) newRecord(a *attempt, outcome string) audit.Record {
	record := audit.Record{
		Time: r.now, RequestID: r.ID, Caller: policy.AnonymousName, Server: a.server(), Tool: a.recordedName(),
		Via: r.Via, Conversation: r.Conversation, Outcome: outcome, DurationMS: float64(time.Since(r.now).Microseconds()) / 1000,
	}
	if r.Caller != nil {
		record.Caller, record.Token = r.Caller.Name, r.Caller.Token
	}
	if a.Grant != nil {
		record.Owner, record.Grant = a.Grant.Owner, a.Grant.Name
	}
	return record
}

func (r *Request) record(a *attempt, outcome string) {
	record, metrics := r.newRecord(a, outcome), r.pipeline.Metrics
	metrics.calls.WithLabelValues(r.Via, record.Server, outcome).Inc()
	if a.admitted {
		metrics.duration.WithLabelValues(record.Server).Observe(record.DurationMS / 1000)
	}
	switch {
	case a.recorded:
	case a.admitted:
		r.pipeline.Audit.Add(&record)
	default:
		r.pipeline.Audit.AddRefusal(&record) // a replay too, since no limit holds those back either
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
