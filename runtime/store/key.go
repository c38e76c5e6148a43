package store

import (
	"context"
	"crypto/rand"
)

// Key returns the secret of that name, which whichever process asks first makes for all.
func (s *Store) Key(ctx context.Context, name string, size int) ([]byte, error) {
	key := make([]byte, size)
	_, _ = rand.Read(key) // it never fails
	err := s.writer.QueryRowContext(ctx,
		`INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING value`, name, key).Scan(&key)
	return key, err
}
