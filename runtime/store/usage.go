package store

import (
	"context"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

// Usage sums one caller's calls of one tool.
type Usage struct {
	// Tool is "" for calls that named no tool, or were summarized over several.
	Tool string `json:"tool"`
	// Calls counts every call, and Failed those that were refused or failed.
	Calls   int64 `json:"calls"`
	Failed  int64 `json:"failed"`
	Credits int64 `json:"credits"`
}

const usageColumns = `caller, day, tool, calls, failed, credits`

var addUsage = insertInto("usage", usageColumns) + ` ON CONFLICT (caller, day, tool) DO UPDATE SET
	calls = usage.calls + excluded.calls, failed = usage.failed + excluded.failed, credits = usage.credits + excluded.credits`

// callersWithOldUsage steps through the primary key from caller to caller, and so reads two rows of each instead of a year's.
const callersWithOldUsage = `WITH RECURSIVE callers (name) AS (
		SELECT MIN(caller) FROM usage UNION ALL SELECT (SELECT MIN(caller) FROM usage WHERE caller > name) FROM callers WHERE name IS NOT NULL)
	SELECT name FROM callers WHERE (SELECT MIN(day) FROM usage WHERE caller = name) < $1`

// usageRows sums records for the daily totals, which are kept so that a summary never scans the audit log.
func usageRows(records []audit.Record) (rows [][]any) {
	type key struct {
		caller, tool string
		day          int64
	}
	totals := map[key]*Usage{}
	for i := range records {
		r := &records[i]
		k := key{caller: r.Caller, day: dayOf(r.Time)}
		if r.Server != "" { // a made-up name gets no row of its own
			k.tool = r.Tool
		}
		total := totals[k]
		if total == nil {
			total = &Usage{}
			totals[k] = total
		}
		if total.Credits += r.Credits; r.Outcome == audit.OutcomeInputRequired {
			continue
		}
		total.Calls += max(r.Count, 1)
		if r.Outcome != audit.OutcomeOK {
			total.Failed += max(r.Count, 1)
		}
	}
	for k, total := range totals {
		rows = append(rows, []any{k.caller, k.day, k.tool, total.Calls, total.Failed, total.Credits})
	}
	return rows
}

// Usage returns a caller's totals from the UTC day of since, by tool name.
func (s *Store) Usage(ctx context.Context, caller string, since time.Time) ([]Usage, error) {
	return collect(ctx, s.reader, func(u *Usage) []any { return []any{&u.Tool, &u.Calls, &u.Failed, &u.Credits} },
		`SELECT tool, CAST(SUM(calls) AS BIGINT), CAST(SUM(failed) AS BIGINT), CAST(SUM(credits) AS BIGINT) FROM usage WHERE caller = $1 AND day >= $2 GROUP BY tool ORDER BY tool`,
		caller, dayOf(since))
}
