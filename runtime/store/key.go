package store

import (
	"context"
	"crypto/rand"
)

// saveSecret keeps the value that was stored first, and gives it.
const saveSecret = `INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value`

// Key returns the secret of that name, which whichever process asks first makes for all.
func (s *Store) Key(ctx context.Context, name string, size int) (key []byte, err error) {
	fresh := make([]byte, size)
	_, _ = rand.Read(fresh) // it never fails
	err = s.change(ctx, func(t *tx) { t.get(saveSecret, []any{name, fresh}, &key) })
	return key, err
}
