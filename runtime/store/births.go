package store

import (
	"context"
	"slices"
	"strings"
)

// Births returns when each of the resources in files was first seen, in microseconds, the same for every replica.
// It takes all that are there now, each with words that stand for its tokens. One that was gone is born
// anew, unless it is back with a token that it had: a file that was broken or half saved must not void its keys.
func (s *Store) Births(ctx context.Context, present map[string]string) (map[string]int64, error) {
	births := make(map[string]int64, len(present))
	err := s.change(ctx, func(t *tx) {
		var gone, changed [][]any
		current := map[string]bool{}
		t.each(`SELECT resource, time, tokens, gone FROM births`, [][]any{nil}, func(row scanner) error {
			var resource, had string
			var born int64
			var wasGone bool
			err := row.Scan(&resource, &born, &had, &wasGone)
			tokens, there := present[resource]
			if !there && !wasGone {
				gone = append(gone, []any{resource})
			} else if there && (!wasGone || shareAWord(had, tokens)) {
				births[resource], current[resource] = born, !wasGone && had == tokens
			}
			return err
		})
		for resource, tokens := range present {
			if births[resource] == 0 {
				births[resource] = t.now.UnixMicro()
			}
			if !current[resource] {
				changed = append(changed, []any{resource, births[resource], tokens})
			}
		}
		t.each(`UPDATE births SET gone = TRUE WHERE resource = $1`, gone, nil)
		t.each(`INSERT INTO births VALUES ($1, $2, $3, FALSE) ON CONFLICT (resource) DO UPDATE SET time = $2, tokens = $3, gone = FALSE`, changed, nil)
	})
	return births, err
}

func shareAWord(a, b string) bool {
	return slices.ContainsFunc(strings.Fields(a), func(word string) bool { return slices.Contains(strings.Fields(b), word) })
}
