package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

const auditColumns = `time, request_id, caller, token, owner, grant_name, server, tool, via, outcome, duration_us, credits, count`

// AppendAudit writes records, and adds them to the usage totals, in one transaction.
func (s *Store) AppendAudit(ctx context.Context, records []audit.Record) error {
	// With a context that can end, the driver starts a goroutine for every row.
	rowCtx := context.WithoutCancel(ctx)
	return s.transact(ctx, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, `INSERT INTO audit (`+auditColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`)
		if err != nil {
			return err
		}
		defer func() { _ = insert.Close() }()
		for i := range records {
			r := &records[i]
			_, err := insert.ExecContext(rowCtx, r.Time.UnixMicro(), r.RequestID, r.Caller, r.Token, r.Owner, r.Grant,
				r.Server, r.Tool, r.Via, r.Outcome, int64(math.Round(r.DurationMS*1000)), r.Credits, r.Count)
			if err != nil {
				return err
			}
		}
		return addUsage(ctx, tx, records)
	})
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
		time, duration int64
	}
	rows, err := collect(ctx, s.reader, func(r *row) []any {
		return []any{&r.time, &r.RequestID, &r.Caller, &r.Token, &r.Owner, &r.Grant, &r.Server, &r.Tool, &r.Via, &r.Outcome, &r.duration, &r.Credits, &r.Count}
	}, fmt.Sprintf(`SELECT %s FROM audit WHERE %s ORDER BY id DESC LIMIT %d`, auditColumns, where, filter.Size()), args...)

	records := make([]audit.Record, 0, len(rows))
	for _, r := range slices.Backward(rows) {
		r.Time, r.DurationMS = time.UnixMicro(r.time).UTC(), float64(r.duration)/1000
		records = append(records, r.Record)
	}
	return records, err
}
