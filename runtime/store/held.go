package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

// Held is a charge for a call that may or may not have run.
type Held struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	RequestID string    `json:"request_id"`
	Caller    string    `json:"caller"`
	Owner     string    `json:"owner"`
	Grant     string    `json:"grant"`
	Tool      string    `json:"tool"`
	Credits   int64     `json:"credits"`
}

func (e *entry) held() Held {
	return Held{e.id, e.Time, e.RequestID, e.Caller, e.Owner, e.Grant, e.Tool, e.Credits}
}

// Held returns the charges whose outcome is unknown, oldest first.
func (s *Store) Held(ctx context.Context) ([]Held, error) {
	if err := s.change(ctx, (*tx).giveUp); err != nil {
		return nil, err
	}
	entries, err := collect(ctx, s.reader, (*entry).fields,
		`SELECT `+entryColumns+` FROM ledger WHERE state <> 'done' AND state = 'unknown' AND NOT refunded AND credits > 0 ORDER BY id LIMIT $1`, audit.MaxLimit)
	held := make([]Held, len(entries))
	for i := range entries {
		held[i] = entries[i].held()
	}
	return held, err
}

// ErrNotFound is returned for an id that names nothing that can be changed.
var ErrNotFound = errors.New("not found")

// Refund gives a held charge back. Its key stays, so the call is still never run again.
func (s *Store) Refund(ctx context.Context, id string) (refunded Held, err error) {
	err = s.change(ctx, func(t *tx) {
		t.giveUp()
		for _, e := range t.fetch(`id = $1`, []any{id}) {
			if e.state == stateUnknown && !e.refunded && e.Credits > 0 {
				t.refund(e, true)
				refunded = e.held()
			}
		}
	})
	if err == nil && refunded.ID == "" {
		err = fmt.Errorf("no held charge has the id %q: %w", id, ErrNotFound)
	}
	return refunded, err
}
