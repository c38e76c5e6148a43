package store

import (
	"context"
	"slices"
	"time"
)

const (
	usageDays = 366
	// pruneBatch keeps each transaction short, since calls wait behind it.
	pruneBatch = 2000
	// keysTogether does so where a key may have many rows.
	keysTogether = 100
)

// Prune gives up on crashed calls, and deletes what has expired, so that the store's size levels off.
// Audit records and settled charges are kept for the retention, and held charges for a year.
func (s *Store) Prune(ctx context.Context, retention time.Duration) error {
	var now time.Time
	err := s.change(ctx, func(t *tx) {
		now = t.now
		t.giveUp()
		for _, table := range []string{"counters", "approvals", "sessions", "passes"} {
			t.exec(`DELETE FROM `+table+` WHERE ends_at <= $1`, t.now.UnixMicro())
		}
		t.pruneIssued(retention)
		t.foldTraffic()
	})
	if err == nil {
		err = s.deleteFound(ctx, callersWithOldUsage, `DELETE FROM usage WHERE caller = $1 AND day < $2`, dayOf(now)-usageDays)
	}
	if err == nil {
		err = s.deleteFound(ctx, `SELECT grant_name FROM last_uses WHERE time < $1`,
			`DELETE FROM last_uses WHERE grant_name = $1 AND time < $2`, now.AddDate(0, 0, -usageDays).UnixMicro())
	}
	for more := true; more && err == nil; {
		err = s.change(ctx, func(t *tx) { more = t.pruneSome(retention) })
	}
	return err
}

// deleteFound is for a large table whose rows seldom expire. It looks for their keys without the lock, and deletes by them.
func (s *Store) deleteFound(ctx context.Context, find, remove string, before int64) error {
	found, err := collect(ctx, s.reader, func(key *string) []any { return []any{key} }, find, before)
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(found, keysTogether) {
		arguments := make([][]any, len(keys))
		for i, key := range keys {
			arguments[i] = []any{key, before}
		}
		if err := s.change(ctx, func(t *tx) { t.each(remove, arguments, nil) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) pruneSome(retention time.Duration) (more bool) {
	keys := t.fetch(`stored > 0 AND id < $1 AND time < $2 AND state <> 'running' ORDER BY id LIMIT $3`,
		[]any{idsFrom(t.now.Add(-KeyLifetime)), t.now.Add(-KeyLifetime).UnixMicro(), pruneBatch})
	for _, e := range keys {
		t.dropKey(e)
	}

	deleted := 0
	count := func(scanner) error {
		deleted++
		return nil
	}
	// A call that has asked its client for input must find its entry when the answer comes.
	settled, held := idsFrom(t.now.Add(-max(retention, KeyLifetime))), idsFrom(t.now.AddDate(0, 0, -usageDays))
	t.each(`DELETE FROM ledger WHERE id IN (SELECT id FROM ledger WHERE id < $1 AND stored = 0 AND (state = 'done' OR refunded OR credits = 0 OR id < $2) ORDER BY id LIMIT $3) RETURNING 1`,
		[][]any{{settled, held, pruneBatch}}, count)
	t.each(`DELETE FROM audit WHERE time < $1 AND id IN (SELECT id FROM audit ORDER BY id LIMIT $2) RETURNING 1`,
		[][]any{{t.now.Add(-retention).UnixMicro(), pruneBatch}}, count)
	t.pruneMarks()
	return len(keys)+deleted > 0
}
