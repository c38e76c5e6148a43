package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"
)

// maxPasses is how many one holder may have. A further one ends the oldest.
const maxPasses = 20

const passColumns = `hash, holder, ends_at, details`

// PassKind keeps the secret of one kind of pass from opening another.
type PassKind string

// The kinds of pass.
const (
	PassLink    PassKind = "link"
	PassSession PassKind = "session"
)

func (kind PassKind) hash(secret string) []byte {
	sum := sha256.Sum256([]byte(string(kind) + ":" + secret))
	return sum[:]
}

// AddPass keeps details for a while, and returns the secret that gives them back. Only its hash is stored.
func (s *Store) AddPass(ctx context.Context, kind PassKind, holder string, details any, lasting time.Duration) (secret string, err error) {
	secret, holder = rand.Text(), string(kind)+":"+holder
	return secret, s.change(ctx, func(t *tx) {
		t.exec(`DELETE FROM passes WHERE holder = $1 AND hash NOT IN (SELECT hash FROM passes WHERE holder = $1 ORDER BY ends_at DESC LIMIT $2)`, holder, maxPasses-1)
		t.exec(insertInto("passes", passColumns), kind.hash(secret), holder, t.now.Add(lasting).UnixMicro(), asJSON{details})
	})
}

// Pass reads a pass's details, and reports whether it is in force.
func (s *Store) Pass(ctx context.Context, kind PassKind, secret string, details any) (bool, error) {
	found, err := collect(ctx, s.reader, func(*struct{}) []any { return []any{asJSON{details}} },
		`SELECT details FROM passes WHERE hash = $1 AND ends_at > `+s.engine.clock(), kind.hash(secret))
	return len(found) > 0 && err == nil, err
}

// EndPass reports whether a pass was in force. Of all who ask, only one is told so.
func (s *Store) EndPass(ctx context.Context, kind PassKind, secret string) (ended bool, err error) {
	// A guess does not get as far as the lock, which calls wait for.
	if found, err := s.Pass(ctx, kind, secret, new(any)); !found {
		return false, err
	}
	err = s.change(ctx, func(t *tx) {
		ended = t.get(`DELETE FROM passes WHERE hash = $1 AND ends_at > $2 RETURNING 1`, []any{kind.hash(secret), t.now.UnixMicro()}, new(int))
	})
	return ended && err == nil, err
}
