package store

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/grantway/grantway/runtime/audit"
)

const auditColumns = `time, request_id, caller, token, owner, grant_name, server, tool, via, outcome, duration_us, credits, count, conversation`

var saveRecord = insertInto("audit", auditColumns)

// AppendAudit writes records, all or none.
func (s *Store) AppendAudit(ctx context.Context, records []audit.Record) error {
	return s.change(ctx, func(t *tx) { t.records = records })
}

func (t *tx) writeAudit() {
	rows := make([][]any, len(t.records))
	for i := range t.records {
		r := &t.records[i]
		rows[i] = []any{
			r.Time.UnixMicro(), r.RequestID, r.Caller, r.Token, r.Owner, r.Grant, r.Server, r.Tool, r.Via, r.Outcome,
			int64(math.Round(r.DurationMS * 1000)), r.Credits, r.Count, r.Conversation,
		}
	}
	t.each(saveRecord, rows, nil)
	t.each(saveLastUse, lastUseRows(t.records), nil)
	t.each(addUsage, usageRows(t.records), nil)
}

// Audit returns the newest records that pass a filter, oldest first.
func (s *Store) Audit(ctx context.Context, filter audit.Filter) ([]audit.Record, error) {
	where, args := "time >= $1", []any{filter.Since.UnixMicro()}
	for _, match := range []struct{ column, value string }{
		{"caller", filter.Caller}, {"owner", filter.Owner}, {"grant_name", filter.Grant}, {"tool", filter.Tool}, {"outcome", filter.Outcome},
	} {
		if match.value != "" {
			args = append(args, match.value)
			where += fmt.Sprintf(" AND %s = $%d", match.column, len(args))
		}
	}
	type row struct {
		audit.Record
		duration int64
	}
	rows, err := collect(ctx, s.reader, func(r *row) []any {
		return []any{micros{&r.Time}, &r.RequestID, &r.Caller, &r.Token, &r.Owner, &r.Grant, &r.Server, &r.Tool, &r.Via, &r.Outcome, &r.duration, &r.Credits, &r.Count, &r.Conversation}
	}, fmt.Sprintf(`SELECT %s FROM audit WHERE %s ORDER BY id DESC LIMIT %d`, auditColumns, where, filter.Size()), args...)

	records := make([]audit.Record, 0, len(rows))
	for _, r := range slices.Backward(rows) {
		r.DurationMS = float64(r.duration) / 1000
		records = append(records, r.Record)
	}
	return records, err
}
