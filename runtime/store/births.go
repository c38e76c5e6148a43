package store

import (
	"context"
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
	return s.change(ctx, func(t *tx) {
		var gone, born [][]any
		for resource := range before {
			if after[resource] == 0 {
				gone = append(gone, []any{resource})
			}
		}
		for resource, time := range after {
			if before[resource] == 0 {
				born = append(born, []any{resource, time})
			}
		}
		t.each(`DELETE FROM births WHERE resource = $1`, gone, nil)
		t.each(`INSERT INTO births VALUES ($1, $2) ON CONFLICT (resource) DO NOTHING`, born, nil)
	})
}
