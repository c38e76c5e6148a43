package store

import (
	"context"
	"math"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

const (
	minutesInHour = 60
	minutesInDay  = 24 * minutesInHour

	// Traffic is known to the minute for trafficByMinute, then to the hour, then to the day.
	trafficByMinute = 2 * time.Hour
	trafficByHour   = 8 * 24 * time.Hour
	trafficKept     = 32 * 24 * time.Hour

	trafficColumns = `minute, outcome, speed, calls, credits`
	addToTraffic   = ` ON CONFLICT (minute, outcome, speed) DO UPDATE SET calls = traffic.calls + excluded.calls, credits = traffic.credits + excluded.credits`
)

var addTraffic = insertInto("traffic", trafficColumns) + addToTraffic

// Speed is a range of durations. Each is √2 times as long as the one before.
type Speed int64

const fastestMS = 0.125

func speedOf(ms float64) Speed { return Speed(2 * math.Log2(max(ms, fastestMS)/fastestMS)) }

// Milliseconds returns a duration in the range: its shortest for 0, and its longest for 1.
func (s Speed) Milliseconds(part float64) float64 { return fastestMS * math.Exp2((float64(s)+part)/2) }

// Traffic sums the tenant's calls of one period and outcome, and for those that succeeded of one speed.
type Traffic struct {
	Time           time.Time
	Outcome        string
	Speed          Speed
	Calls, Credits int64
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

// trafficRows sums records for the charts, which so never scan the audit log.
func trafficRows(records []audit.Record) (rows [][]any) {
	type key struct {
		minute  int64
		outcome string
		speed   Speed
	}
	totals := map[key]*Traffic{}
	for i := range records {
		r := &records[i]
		k := key{minute: minuteOf(r.Time), outcome: r.Outcome}
		if r.Outcome == audit.OutcomeOK {
			k.speed = speedOf(r.DurationMS)
		}
		total := totals[k]
		if total == nil {
			total = &Traffic{}
			totals[k] = total
		}
		if total.Credits += r.Credits; r.Outcome != audit.OutcomeInputRequired {
			total.Calls += max(r.Count, 1)
		}
	}
	for k, total := range totals {
		rows = append(rows, []any{k.minute, k.outcome, int64(k.speed), total.Calls, total.Credits})
	}
	return rows
}

// foldTraffic keeps the table to a few thousand rows.
func (t *tx) foldTraffic() {
	t.exec(`DELETE FROM traffic WHERE minute < $1`, minuteOf(t.now.Add(-trafficKept)))
	for age, width := range map[time.Duration]int64{trafficByMinute: minutesInHour, trafficByHour: minutesInDay} {
		const aged = ` FROM traffic WHERE minute < $1 AND minute % $2 <> 0`
		before := minuteOf(t.now.Add(-age))
		t.exec(`INSERT INTO traffic SELECT minute - minute % $2, outcome, speed, SUM(calls), SUM(credits)`+aged+` GROUP BY 1, 2, 3`+addToTraffic, before, width)
		t.exec(`DELETE`+aged, before, width)
	}
}

// Traffic returns the totals since a time, in no order. Those of the last two hours
// are for a minute each, those of the last eight days for an hour at most, and the rest for a UTC day.
func (s *Store) Traffic(ctx context.Context, since time.Time) ([]Traffic, error) {
	return collect(ctx, s.reader, func(t *Traffic) []any {
		return []any{micros{&t.Time}, &t.Outcome, (*int64)(&t.Speed), &t.Calls, &t.Credits}
	},
		`SELECT minute * 60000000, outcome, speed, calls, credits FROM traffic WHERE minute >= $1`, minuteOf(since))
}
