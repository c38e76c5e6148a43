package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/store"
)

const (
	day           = 24 * time.Hour
	defaultPeriod = "24h"
	maxReasons    = 6
)

// period is a span that the charts can show. No step is finer than the store keeps for that long.
type period struct {
	Name, Label string
	step        time.Duration
	steps       int
	layout      string
}

var periods = []period{
	{"1h", "1 hour", time.Minute, 60, "15:04"},
	{"24h", "24 hours", time.Hour, 24, "15:04"},
	{"7d", "7 days", 6 * time.Hour, 28, "Mon 15:04"},
	{"30d", "30 days", day, 30, "Jan 2"},
}

// start is such that the last step holds now.
func (p period) start(now time.Time) time.Time {
	return now.UTC().Truncate(p.step).Add(-time.Duration(p.steps-1) * p.step)
}

// tally sums the calls of a step, or of the whole period.
type tally struct {
	Calls, OK, Refused, Failed, Credits int64

	speeds map[store.Speed]int64
}

func (t *tally) add(row store.Traffic) {
	t.Calls, t.Credits = t.Calls+row.Calls, t.Credits+row.Credits
	switch {
	case row.Outcome == audit.OutcomeOK:
		if t.speeds == nil {
			t.speeds = map[store.Speed]int64{}
		}
		t.OK += row.Calls
		t.speeds[row.Speed] += row.Calls
	case failure(row.Outcome):
		t.Failed += row.Calls
	default:
		t.Refused += row.Calls
	}
}

// Within returns the milliseconds within which some per cent of the calls that succeeded did, or 0 for no calls.
func (t tally) Within(percent int64) float64 {
	left := float64(t.OK*percent) / 100
	for _, speed := range slices.Sorted(maps.Keys(t.speeds)) {
		calls := float64(t.speeds[speed])
		if calls >= left {
			return speed.Milliseconds(left / calls)
		}
		left -= calls
	}
	return 0
}

// Share gives a part of all calls.
func (t tally) Share(part int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(t.Calls, 1)))
}

// traffic is all that the overview says of a period.
type traffic struct {
	Period                            period
	Periods                           []period
	Start                             time.Time
	Total                             tally
	Calls, Refusals, Latency, Credits chart
	// Reasons are the commonest outcomes beside ok.
	Reasons []reason
}

type reason struct {
	Outcome string
	Calls   int64
}

func newTraffic(p period, start time.Time, rows []store.Traffic) *traffic {
	t, steps, reasons := &traffic{Period: p, Periods: periods, Start: start}, make([]tally, p.steps), map[string]int64{}
	for _, row := range rows {
		steps[min(int(row.Time.Sub(start)/p.step), p.steps-1)].add(row) // another replica's clock may be ahead
		t.Total.add(row)
		if audit.Failed(row.Outcome) && row.Calls > 0 {
			reasons[row.Outcome] += row.Calls
		}
	}
	for outcome, calls := range reasons {
		t.Reasons = append(t.Reasons, reason{outcome, calls})
	}
	slices.SortFunc(t.Reasons, func(a, b reason) int { return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Outcome, b.Outcome)) })
	t.Reasons = t.Reasons[:min(len(t.Reasons), maxReasons)]

	labels := make([]string, p.steps)
	for i := range labels {
		labels[i] = start.Add(time.Duration(i) * p.step).Format(p.layout)
	}
	over := func(name, class string, value func(tally) float64) series {
		s := series{Name: name, Class: class}
		for _, step := range steps {
			s.values = append(s.values, value(step))
		}
		return s
	}
	refused := over("Refused", "warn", func(t tally) float64 { return float64(t.Refused) })
	failed := over("Failed", "bad", func(t tally) float64 { return float64(t.Failed) })
	t.Calls = barChart("Calls", labels, over("Succeeded", "main", func(t tally) float64 { return float64(t.OK) }), refused, failed)
	t.Refusals = barChart("Refusals and failures", labels, refused, failed)
	t.Credits = barChart("Credits", labels, over("Spent", "other", func(t tally) float64 { return float64(max(t.Credits, 0)) }))
	t.Latency = lineChart("Latency", labels,
		over("Median", "main", func(t tally) float64 { return t.Within(50) }), over("95th percentile", "other", func(t tally) float64 { return t.Within(95) }))
	return t
}
