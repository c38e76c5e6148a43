package sqltools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/sqlite"

	"github.com/grantway/grantway/runtime/store"
)

const (
	readConnections = 4
	maxFileName     = 200
)

// sqliteEngine has one connection that writes, and a few that can't.
type sqliteEngine struct {
	writer, reader *sqlitePool
	dir            string
}

func openSQLite(name, dataDir string) (*sqliteEngine, error) {
	dir := filepath.Join(dataDir, "sql")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if len(name) > maxFileName {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	file := filepath.Join(dir, name+".db")
	return &sqliteEngine{
		writer: openSQLitePool(store.SQLiteURI(file, writerOptions), 1),
		reader: openSQLitePool(store.SQLiteURI(file, readerOptions), readConnections),
		dir:    dir,
	}, nil
}

func openSQLiteInMemory() *sqliteEngine {
	pool := openSQLitePool("file::memory:?"+sharedOptions, 1)
	return &sqliteEngine{writer: pool, reader: pool}
}

func (e *sqliteEngine) close() {
	_ = e.reader.Close()
	_ = e.writer.Close()
}

// ping opens the writer, which creates the file.
func (e *sqliteEngine) ping(ctx context.Context) error { return e.writer.PingContext(ctx) }

func (e *sqliteEngine) migrateOnce(ctx context.Context, position int, digest, script string) (recorded string, _ error) {
	// The script is interrupted by ctx. The rollback comes after, when the authorizer allows it again.
	tx, err := e.writer.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()

	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS grantway_migrations (position INTEGER PRIMARY KEY, digest TEXT NOT NULL)`); err != nil {
		return "", err
	}
	err = tx.QueryRowContext(ctx, `SELECT digest FROM grantway_migrations WHERE position = $1`, position).Scan(&recorded)
	if !errors.Is(err, sql.ErrNoRows) {
		return recorded, err
	}

	e.writer.tenantSQL.Store(true)
	_, err = tx.ExecContext(ctx, script)
	e.writer.tenantSQL.Store(false)
	if err != nil {
		return "", sqliteError(err)
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO grantway_migrations VALUES ($1, $2)`, position, digest); err != nil {
		return "", err
	}
	return digest, tx.Commit()
}

// compile uses a reader, so that it does not wait behind a long write.
func (e *sqliteEngine) compile(ctx context.Context, text string) (valueTypes, error) {
	conn, err := e.reader.conn(ctx)
	if err != nil {
		return valueTypes{}, err
	}
	defer func() { _ = conn.Close() }()
	return valueTypes{}, sqliteError(conn.Raw(func(raw any) error {
		_, err := raw.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(text)
		return err
	}))
}

// limit also materializes. The driver interrupts only the step to the first
// row. A write does all its work in that step, and this makes a query do the same.
func (*sqliteEngine) limit(query string, rows int) string {
	return fmt.Sprintf("WITH grantway_rows AS MATERIALIZED (SELECT * FROM (%s) LIMIT %d) SELECT * FROM grantway_rows", query, rows)
}

func (e *sqliteEngine) run(ctx context.Context, tool preparedTool, from bindings) (rows jsontext.Value, _ error) {
	pool := e.writer
	if tool.readOnly {
		pool = e.reader
	} else if room, err := store.Room(e.dir); err == nil && room == 0 {
		// What is left is the store's, which needs it to revoke and to start.
		return nil, notRun(errors.New("the data folder's volume is full"))
	}
	conn, err := pool.conn(ctx)
	if err != nil {
		return nil, notRun(err)
	}
	defer func() { _ = conn.Close() }()
	if first := tool.steps[0]; len(tool.steps) == 1 && first.limited != "" {
		return querySQLite(ctx, conn.QueryContext, first.limited, first.bind(from))
	}

	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, notRun(err)
	}
	for _, step := range tool.steps {
		if rows, err = querySQLite(ctx, tx.QueryContext, cmp.Or(step.limited, step.sql), step.bind(from)); err != nil {
			_ = tx.Rollback()
			return nil, notRun(err)
		}
	}
	return rows, sqliteError(tx.Commit())
}

func querySQLite(ctx context.Context, start func(context.Context, string, ...any) (*sql.Rows, error), text string, values []jsontext.Value) (jsontext.Value, error) {
	bound := make([]any, len(values))
	for i, value := range values {
		bound[i] = toSQLite(value)
	}
	rows, err := start(ctx, text, bound...)
	if err != nil {
		return nil, sqliteError(err)
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	names, row, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], targets[i] = column.Name(), &row[i]
	}

	w := newRowWriter(names)
	for !w.truncated() && rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		if err := w.add(func(out []byte, i int) []byte { return appendFromSQLite(out, row[i], columns[i]) }); err != nil {
			return nil, err
		}
	}
	return w.result(), sqliteError(errors.Join(rows.Err(), rows.Close()))
}
