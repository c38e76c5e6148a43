// Package store keeps what a gateway must not lose, in SQLite or PostgreSQL. There is one
// implementation, and only sqlite.go and postgres.go know an engine.
//
// Every change holds the store's one lock, in this process and across replicas, so each
// can read, decide and write as if it were alone. Calls that wait together share a commit.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// engine is what differs between the two databases.
type engine interface {
	// dialect returns goose's name for it, and a migration in its own spelling.
	dialect() goose.Dialect
	respell(script string) string
	// clock is an expression for the time, and lock a clause with which a SELECT takes the store's lock.
	clock() string
	lock() string
	// parameter is the cheapest way to write the nth parameter of a statement that has them in order.
	parameter(n int) string
	run(t *tx, steps []step) error
}

// Store is one tenant's store.
type Store struct {
	engine         engine
	writer, reader *sql.DB

	mu         sync.Mutex // guards the rest
	waiting    []*job
	committing bool
}

// Location says where a store is.
type Location struct {
	// Dir is the data folder, which holds the SQLite store.
	Dir string
	// Database, if set, returns a PostgreSQL URL, and is asked for each connection so that a password can rotate.
	Database func() (string, error)
	// Remember keeps the URL in the folder, where OpenExisting finds it.
	Remember bool
}

// Open opens a tenant's store, creating and migrating it as needed. The first time that it
// opens PostgreSQL beside a SQLite store, it carries that store's data over.
func Open(ctx context.Context, at Location, tenant string) (*Store, error) {
	if err := os.MkdirAll(at.Dir, 0o700); err != nil {
		return nil, err
	}
	if at.Database == nil {
		// An empty store in its place would forget every balance and key.
		if _, err := os.Stat(filepath.Join(at.Dir, databaseFile)); err == nil {
			return nil, fmt.Errorf("the store of %s is in PostgreSQL, so it needs that database", at.Dir)
		}
		return openSQLite(ctx, at.Dir, tenant)
	}
	s, err := openPostgres(ctx, at.Database, tenant)
	if err != nil {
		return nil, fmt.Errorf("the store in PostgreSQL: %w", err)
	}
	if err := s.carryOver(ctx, at.Dir, tenant); err != nil {
		return nil, errors.Join(fmt.Errorf("carrying the SQLite store over to PostgreSQL: %w", err), s.Close())
	}
	if at.Remember {
		url, _ := at.Database() // it has just worked
		if err := os.WriteFile(filepath.Join(at.Dir, databaseFile), []byte(url), 0o600); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// Shared reports whether other replicas may be using the store.
func (s *Store) Shared() bool { return s.engine.dialect() == goose.DialectPostgres }

// prepare migrates the store, and claims it for a tenant unless it belongs to another.
func (s *Store) prepare(ctx context.Context, tenant string) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			script, err := migrations.ReadFile(file)
			if err == nil {
				_, err = tx.ExecContext(ctx, s.engine.respell(string(script)))
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(s.engine.dialect(), s.writer, nil, goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	current, newest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > newest {
		return fmt.Errorf("a newer Grantway wrote it (format %d; this one reads up to %d)", current, newest)
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}

	var owner string
	err = s.writer.QueryRowContext(ctx,
		`INSERT INTO tenant (id, name) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET name = tenant.name RETURNING name`, tenant).Scan(&owner)
	if err == nil && owner != tenant {
		err = fmt.Errorf("it belongs to the tenant %q, not %q; use that name, or another store", owner, tenant)
	}
	return err
}

// collect runs a query outside any change, and scans each row into the fields that columns picks.
func collect[T any](ctx context.Context, db *sql.DB, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	var all []T
	err = scanAll(rows, func(row scanner) error {
		var next T
		err := row.Scan(columns(&next)...)
		all = append(all, next)
		return err
	})
	return all, err
}

// maxListed is how many values one IN may be given.
const maxListed = 500

// listOf returns what follows IN, in a query that has no other parameter.
func listOf[T any](e engine, values []T) (list string, args []any) {
	for _, value := range values {
		args = append(args, value)
	}
	return tuple(e, 1, len(values)), args
}

func tuple(e engine, first, count int) string {
	parameters := make([]string, count)
	for i := range parameters {
		parameters[i] = e.parameter(first + i)
	}
	return "(" + strings.Join(parameters, ",") + ")"
}

func scanAll(rows *sql.Rows, scan func(scanner) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// micros scans a column of microseconds into a time.
type micros struct{ *time.Time }

func (m micros) Scan(value any) error {
	count, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	*m.Time = time.UnixMicro(count).UTC()
	return nil
}

// asJSON keeps a value in a column of text.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.value)
	return string(text), err
}

func (j asJSON) Scan(value any) error {
	text, _ := value.(string)
	return json.Unmarshal([]byte(text), j.value)
}

// Ping reports whether the store answers a query.
func (s *Store) Ping(ctx context.Context) error {
	var one int
	return s.reader.QueryRowContext(ctx, `SELECT 1`).Scan(&one)
}
