package sqltools

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// timeoutMargin lets the call's own deadline come first. The server's is for a gateway that has gone.
	timeoutMargin = time.Second

	// textFormats fixes how literals are read and values are written, whatever the database's
	// defaults are. They are set for each transaction, since a pooler may refuse them at connection.
	textFormats = `SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC';
		SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3`

	// The lock is one for the whole database, since it also guards the creation of the table. Its key spells "grantway".
	// The table is looked for first, so that a role that may create nothing can use a database that is up to date.
	beginMigration = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'6772616e74776179'::bigint);
		DO $$ BEGIN IF to_regclass('grantway_migrations') IS NULL THEN
			CREATE TABLE grantway_migrations (server text, position integer, digest text NOT NULL, PRIMARY KEY (server, position));
		END IF; END $$`
)

// postgresEngine is a database that other servers and replicas may share.
type postgresEngine struct {
	server string
	pool   *pgxpool.Pool
}

func (e *postgresEngine) close() { e.pool.Close() }

func (e *postgresEngine) ping(ctx context.Context) error { return postgresError(e.pool.Ping(ctx)) }

func (e *postgresEngine) migrateOnce(ctx context.Context, position int, digest, script string) (recorded string, _ error) {
	err := pgx.BeginTxFunc(ctx, e.pool, pgx.TxOptions{BeginQuery: beginMigration}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `SELECT digest FROM grantway_migrations WHERE server = $1 AND position = $2`, e.server, position).Scan(&recorded)
		if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		recorded = digest
		// Run by EXECUTE, a script can't end the transaction that holds the lock and its record.
		var steps pgx.Batch
		steps.Queue(`INSERT INTO grantway_migrations VALUES ($1, $2, $3)`, e.server, position, digest)
		steps.Queue(`SELECT set_config('grantway.migration', $1, true)`, script)
		steps.Queue(`DO $$ BEGIN EXECUTE current_setting('grantway.migration'); END $$`)
		return tx.SendBatch(ctx, &steps).Close()
	})
	return recorded, postgresError(err)
}

func (e *postgresEngine) compile(ctx context.Context, sql string) (types valueTypes, _ error) {
	err := e.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		described, err := conn.Conn().PgConn().Prepare(ctx, "", sql, nil)
		if err == nil {
			types, err = readTypes(ctx, conn.Conn(), described)
		}
		return err
	})
	return types, postgresError(err)
}

func (*postgresEngine) limit(query string, rows int) string {
	return fmt.Sprintf("SELECT * FROM (%s) AS grantway_rows LIMIT %d", query, rows)
}

func (e *postgresEngine) run(ctx context.Context, tool preparedTool, from bindings) (rows jsontext.Value, _ error) {
	begin := "BEGIN"
	if tool.readOnly {
		begin = "BEGIN READ ONLY"
	}
	begin += "; " + textFormats
	if deadline, ok := ctx.Deadline(); ok {
		begin += fmt.Sprintf("; SET LOCAL statement_timeout = %d", min((time.Until(deadline)+timeoutMargin).Milliseconds(), math.MaxInt32))
	}

	tx, err := e.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return nil, notRun(postgresError(err))
	}
	defer func() { _ = tx.Rollback(ctx) }()
	for _, step := range tool.steps {
		parameters, err := step.types.toPostgres(step.parameters, step.bind(from))
		if err != nil {
			return nil, err
		}
		// Any other statement runs to its end: a SELECT may write through a function, and must not do so by half.
		sql := step.sql
		if tool.readOnly {
			sql = step.limited
		}
		if rows, err = queryPostgres(ctx, tx.Conn().PgConn(), sql, parameters, step.types); err != nil {
			return nil, notRun(postgresError(err))
		}
	}
	if tool.readOnly {
		return rows, nil
	}
	return rows, postgresError(tx.Commit(ctx))
}

// queryPostgres has the server cancel the statement when ctx ends. Values go both ways as text, which is exact for every type.
func queryPostgres(ctx context.Context, conn *pgconn.PgConn, sql string, parameters [][]byte, types valueTypes) (jsontext.Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows := conn.ExecParams(ctx, sql, parameters, nil, nil, nil)
	columns := rows.FieldDescriptions()
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}

	w := newRowWriter(names)
	for rows.NextRow() {
		row := rows.Values()
		if len(row) != len(columns) {
			return nil, abandon(cancel, rows, errors.New("the database sent a malformed row"))
		}
		if err := w.add(func(out []byte, i int) []byte { return types.appendJSON(out, row[i], columns[i].DataTypeOID) }); err != nil {
			return nil, abandon(cancel, rows, err)
		}
	}
	_, err := rows.Close()
	return w.result(), err
}

// abandon ends a result without reading the rest of it.
func abandon(cancel context.CancelFunc, rows *pgconn.ResultReader, cause error) error {
	cancel()
	_, _ = rows.Close()
	return cause
}
