// Package store keeps what a gateway must not lose: counters, the audit log and
// the catalog. Its queries are portable SQL, and each change is one transaction
// that is right beside other processes. Only sqlite.go knows the engine.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Store is one tenant's store.
type Store struct {
	writer, reader *sql.DB
}

// Close closes the store.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// stamp claims a new store for a tenant, and refuses one that belongs to another.
func (s *Store) stamp(ctx context.Context, tenant string) error {
	var owner string
	err := s.writer.QueryRowContext(ctx,
		`INSERT INTO tenant VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET id = 1 RETURNING name`, tenant).Scan(&owner)
	if err == nil && owner != tenant {
		err = fmt.Errorf("it belongs to the tenant %q, not %q; use that name, or another data folder", owner, tenant)
	}
	return err
}

// transact commits if change returns nil, and otherwise leaves nothing behind.
func (s *Store) transact(ctx context.Context, change func(*sql.Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// collect runs a query, and scans each row into the fields that columns picks.
func collect[T any](ctx context.Context, db *sql.DB, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
