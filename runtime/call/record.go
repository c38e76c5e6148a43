package call

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// maxRecordedName bounds a name that the caller made up.
const maxRecordedName = 128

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
	record := r.newRecord(a, outcome)
	series := r.pipeline.Metrics.series(seriesKey{r.Via, record.Server, outcome})
	if series.calls.Inc(); a.admitted {
		series.duration.Observe(record.DurationMS / 1000)
	}
	if a.charged > 0 {
		series.credits.Add(float64(a.charged))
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
