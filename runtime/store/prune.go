package store

import (
	"context"
	"time"
)

const (
	usageDays = 366
	// pruneBatch keeps each transaction short, since counters wait behind it.
	pruneBatch = 5000
)

// Prune deletes ended windows, old usage totals, and audit records past their retention.
func (s *Store) Prune(ctx context.Context, now time.Time, retention time.Duration) error {
	if _, err := s.writer.ExecContext(ctx, `DELETE FROM counters WHERE ends_at <= $1`, now.UnixMicro()); err != nil {
		return err
	}
	if _, err := s.writer.ExecContext(ctx, `DELETE FROM usage WHERE day < $1`, dayOf(now)-usageDays); err != nil {
		return err
	}
	for {
		result, err := s.writer.ExecContext(ctx,
			`DELETE FROM audit WHERE time < $1 AND id IN (SELECT id FROM audit ORDER BY id LIMIT $2)`, now.Add(-retention).UnixMicro(), pruneBatch)
		if err != nil {
			return err
		}
		if deleted, err := result.RowsAffected(); err != nil || deleted == 0 {
			return err
		}
	}
}
