package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

const (
	fileName         = "store.db"
	maxKeptStatement = 800

	writerOptions = "_busy_timeout=5000&_error_rc=1&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate"
	readerOptions = "_busy_timeout=5000&_error_rc=1&mode=ro"
)

type sqlite struct {
	writer *sql.DB
	// kept has a *sql.Stmt for each statement that has been run. Compiling them anew is most of a small commit's CPU time.
	kept *sync.Map
}

func (sqlite) dialect() goose.Dialect { return goose.DialectSQLite3 }

func (sqlite) respell(script string) string {
	return strings.NewReplacer("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY", "BYTEA", "BLOB").Replace(script)
}

func (sqlite) clock() string { return `CAST(unixepoch('subsec') * 1000000 AS INTEGER)` }

// lock is empty, since a transaction holds SQLite's lock from its start.
func (sqlite) lock() string { return "" }

// parameter has no number, since the driver looks up the name of each that has.
func (sqlite) parameter(int) string { return "?" }

func (e sqlite) run(t *tx, steps []step) error {
	for _, s := range steps {
		if err := e.each(t, s.statement, s.arguments, s.scan); err != nil {
			return err
		}
	}
	return nil
}

// prepare compiles a statement that is new for this transaction alone, since the
// pool can compile one to keep only when the transaction has let go of its one connection.
func (e sqlite) prepare(ctx context.Context, t *tx, statement string) (*sql.Stmt, error) {
	// A backup reads through another pool, and long lists come in too many lengths to keep each.
	if t.db != e.writer || len(statement) > maxKeptStatement {
		return t.PrepareContext(ctx, statement)
	}
	if kept, ok := e.kept.Load(statement); ok {
		return t.StmtContext(ctx, kept.(*sql.Stmt)), nil
	}
	t.afterwards = append(t.afterwards, func() {
		if kept, err := e.writer.PrepareContext(t.ctx, statement); err == nil {
			if _, late := e.kept.LoadOrStore(statement, kept); late {
				_ = kept.Close()
			}
		}
	})
	return t.PrepareContext(ctx, statement)
}

func (e sqlite) each(t *tx, statement string, arguments [][]any, scan func(scanner) error) error {
	// With a context that can end, the driver starts a goroutine for every row. The transaction still ends with it.
	ctx := context.WithoutCancel(t.ctx)
	prepared, err := e.prepare(ctx, t, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	for _, args := range arguments {
		var rows *sql.Rows
		if scan == nil {
			_, err = prepared.ExecContext(ctx, args...)
		} else if rows, err = prepared.QueryContext(ctx, args...); err == nil {
			err = scanAll(rows, scan)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func openSQLite(ctx context.Context, dir, tenant string) (*Store, error) {
	s, err := connectSQLite(dir)
	if err != nil {
		return nil, err
	}
	if err = s.prepare(ctx, tenant); err == nil {
		err = s.change(ctx, func(*tx) {}) // which fails if it has moved
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func connectSQLite(dir string) (*Store, error) {
	file := filepath.Join(dir, fileName)
	writer, err := sql.Open("sqlite", SQLiteURI(file, writerOptions))
	if err != nil {
		return nil, err
	}
	reader, err := sql.Open("sqlite", SQLiteURI(file, readerOptions))
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	// SQLite has one writer at a time, and queueing in Go is cheaper than its polling.
	writer.SetMaxOpenConns(1)
	reader.SetMaxOpenConns(4)
	return &Store{engine: sqlite{writer, &sync.Map{}}, writer: writer, reader: reader}, nil
}

// SQLiteURI returns the driver's name for a file, whatever characters its path has.
func SQLiteURI(file, options string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(file)}).EscapedPath() + "?" + options
}
