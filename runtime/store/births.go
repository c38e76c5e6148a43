package store

import (
	"context"
	"database/sql"
)

// Births returns when each resource from files was first seen, in microseconds, by "kind/name".
func (s *Store) Births(ctx context.Context) (map[string]int64, error) {
	type birth struct {
		resource string
		time     int64
	}
	rows, err := collect(ctx, s.reader, func(b *birth) []any { return []any{&b.resource, &b.time} }, `SELECT resource, time FROM births`)
	births := make(map[string]int64, len(rows))
	for _, row := range rows {
		births[row.resource] = row.time
	}
	return births, err
}

// ChangeBirths records what differs between the births that were known and those that are.
func (s *Store) ChangeBirths(ctx context.Context, before, after map[string]int64) error {
	return s.transact(ctx, func(tx *sql.Tx) (err error) {
		for resource := range before {
			if err == nil && after[resource] == 0 {
				_, err = tx.ExecContext(ctx, `DELETE FROM births WHERE resource = $1`, resource)
			}
		}
		for resource, time := range after {
			if err == nil && before[resource] == 0 {
				_, err = tx.ExecContext(ctx, `INSERT INTO births VALUES ($1, $2) ON CONFLICT (resource) DO UPDATE SET time = $2`, resource, time)
			}
		}
		return err
	})
}
