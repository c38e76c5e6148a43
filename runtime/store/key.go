package store

import (
	"context"
	"crypto/rand"
)

// Key returns the secret of that name, which whichever process asks first makes for all.
func (s *Store) Key(ctx context.Context, name string, size int) ([]byte, error) {
	key := make([]byte, size)
	_, _ = rand.Read(key) // it never fails
	return s.secret(ctx, name, key)
}

func (s *Store) secret(ctx context.Context, name string, fresh []byte) (value []byte, err error) {
	err = s.change(ctx, func(t *tx) {
		t.get(`INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value`, []any{name, fresh}, &value)
	})
	return value, err
}
