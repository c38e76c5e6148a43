package store

import (
	"context"
	"errors"
)

var errRehearsal = errors.New("a rehearsal is never committed")

// Rehearse returns the verdict that Admit would give, and changes nothing.
func (s *Store) Rehearse(ctx context.Context, a *Admission) (verdict Verdict, err error) {
	err = s.change(ctx, func(t *tx) {
		t.fetchEntries([]*job{{key: a.Key}})
		if verdict = t.admit(a); t.err == nil {
			t.err = errRehearsal
		}
	})
	if errors.Is(err, errRehearsal) {
		err = nil
	}
	return verdict, err
}
