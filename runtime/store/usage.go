package store

import (
	"context"
	"database/sql"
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

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// addUsage keeps daily totals, so that a summary never scans the audit log.
func addUsage(ctx context.Context, tx *sql.Tx, records []audit.Record) error {
	type key struct {
		caller, tool string
		day          int64
	}
	totals := map[key]*Usage{}
	for i := range records {
		r := &records[i]
		if r.Outcome == audit.OutcomeInputRequired {
			continue
		}
		k := key{caller: r.Caller, day: dayOf(r.Time)}
		if r.Server != "" { // a made-up name gets no row of its own
			k.tool = r.Tool
		}
		total := totals[k]
		if total == nil {
			total = &Usage{}
			totals[k] = total
		}
		total.Calls += max(r.Count, 1)
		total.Credits += r.Credits
		if r.Outcome != audit.OutcomeOK {
			total.Failed += max(r.Count, 1)
		}
	}
	for k, total := range totals {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO usage VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (caller, day, tool) DO UPDATE SET
				calls = usage.calls + excluded.calls, failed = usage.failed + excluded.failed, credits = usage.credits + excluded.credits`,
			k.caller, k.day, k.tool, total.Calls, total.Failed, total.Credits)
		if err != nil {
			return err
		}
	}
	return nil
}

// Usage returns a caller's totals from the UTC day of since, by tool name.
func (s *Store) Usage(ctx context.Context, caller string, since time.Time) ([]Usage, error) {
	return collect(ctx, s.reader, func(u *Usage) []any { return []any{&u.Tool, &u.Calls, &u.Failed, &u.Credits} },
		`SELECT tool, SUM(calls), SUM(failed), SUM(credits) FROM usage WHERE caller = $1 AND day >= $2 GROUP BY tool ORDER BY tool`,
		caller, dayOf(since))
}
