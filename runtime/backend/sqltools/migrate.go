package sqltools

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// migrationError is a fault in one script.
type migrationError struct {
	index   int
	message string
}

func (e *migrationError) field() string { return fmt.Sprintf("spec.sql.migrations[%d]", e.index) }

func (e *migrationError) Error() string { return e.field() + ": " + e.message }

// migrate runs the scripts that have not run, each with its record in one transaction.
func (d *database) migrate(ctx context.Context, scripts []string) error {
	_, err := d.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS grantway_migrations (position INTEGER PRIMARY KEY, digest TEXT NOT NULL)`)
	for i := 0; err == nil && i < len(scripts); i++ {
		err = d.migrateOnce(ctx, i, scripts[i])
	}
	return err
}

func (d *database) migrateOnce(ctx context.Context, position int, script string) error {
	// White space is left out, so that re-indenting a manifest is no change.
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(script), " ")))
	digest := hex.EncodeToString(sum[:])

	// The script is interrupted by ctx. The rollback comes after, when the authorizer allows it again.
	tx, err := d.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	var recorded string
	switch err := tx.QueryRowContext(ctx, `SELECT digest FROM grantway_migrations WHERE position = $1`, position).Scan(&recorded); {
	case err == nil && recorded == digest:
		return nil
	case err == nil:
		return &migrationError{position, "it has changed since it ran; restore it, and add the change as a new script at the end"}
	case !errors.Is(err, sql.ErrNoRows):
		return err
	}

	d.tenantSQL.Store(true)
	_, err = tx.ExecContext(ctx, script)
	d.tenantSQL.Store(false)
	if message, ok := statementFault(err); ok {
		return &migrationError{position, message}
	} else if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO grantway_migrations VALUES ($1, $2)`, position, digest); err != nil {
		return err
	}
	return tx.Commit()
}
