package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const counterMatch = `policy = $1 AND per = $2 AND subject = $3 AND window_us = $4`

// Lease is a part of one window of a counter.
type Lease struct {
	policy.Counter
	Size   int64
	EndsAt time.Time
}

var errFull = errors.New("a counter is full")

// Draw takes up to Size from every counter, or from none. It sets each lease's EndsAt,
// and its Size to what it got. If it reports false, those with Size 0 are the full ones.
func (s *Store) Draw(ctx context.Context, now time.Time, leases []Lease) (bool, error) {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		var full error
		for i := range leases {
			if err := draw(ctx, tx, now, &leases[i]); err != nil {
				return err
			}
			if leases[i].Size == 0 {
				full = errFull
			}
		}
		return full
	})
	if errors.Is(err, errFull) {
		return false, nil
	}
	return err == nil, err
}

func draw(ctx context.Context, tx *sql.Tx, now time.Time, lease *Lease) error {
	var used, endsAt int64
	// The upsert opens a new window if the last has ended, and locks the row either way.
	err := tx.QueryRowContext(ctx, `
		INSERT INTO counters VALUES ($1, $2, $3, $4, $5 + $4, 0)
		ON CONFLICT (policy, per, subject, window_us) DO UPDATE SET
			used    = CASE WHEN counters.ends_at <= $5 THEN 0 ELSE counters.used END,
			ends_at = CASE WHEN counters.ends_at <= $5 THEN excluded.ends_at ELSE counters.ends_at END
		RETURNING used, ends_at`, lease.keyAnd(now.UnixMicro())...).Scan(&used, &endsAt)
	if err != nil {
		return err
	}
	lease.Size, lease.EndsAt = max(0, min(lease.Size, lease.Count-used)), time.UnixMicro(endsAt)
	_, err = tx.ExecContext(ctx, `UPDATE counters SET used = used + $5 WHERE `+counterMatch, lease.keyAnd(lease.Size)...)
	return err
}

// Return gives back what was drawn and not used. A window that has since ended gets nothing.
func (s *Store) Return(ctx context.Context, leases []Lease) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, lease := range leases {
			_, err := tx.ExecContext(ctx, `UPDATE counters SET used = used - $5 WHERE ends_at = $6 AND `+counterMatch,
				lease.keyAnd(lease.Size, lease.EndsAt.UnixMicro())...)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Lease) keyAnd(more ...any) []any {
	return append([]any{l.Policy, string(l.Per), l.Subject, l.Window.Microseconds()}, more...)
}
