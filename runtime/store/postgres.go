package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// defaultSchema keeps the store's tables apart from others in the same database.
	defaultSchema = "grantway"
	migrationLock = 0x6772616e74776179 // "grantway"

	connectTimeout = 5 * time.Second
	// startPatience is how long a gateway waits at its start for a database that is not up yet.
	startPatience = time.Minute

	codeStartingUp = "57P03"
)

// postgres is the engine, and the connector of its pools.
type postgres struct{ url func() (string, error) }

func (postgres) dialect() goose.Dialect { return goose.DialectPostgres }

func (postgres) respell(script string) string { return script }

func (postgres) clock() string {
	return `CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)`
}

func (postgres) lock() string { return "FOR UPDATE" }

func (postgres) parameter(n int) string { return "$" + strconv.Itoa(n) }

// run sends all of its statements in one round trip.
func (postgres) run(t *tx, steps []step) error {
	var batch pgx.Batch
	for _, s := range steps {
		for _, args := range s.arguments {
			if queued := batch.Queue(s.statement, args...); s.scan != nil {
				queued.Query(func(rows pgx.Rows) (err error) {
					for err == nil && rows.Next() {
						err = s.scan(rows)
					}
					return err
				})
			}
		}
	}
	return t.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(t.ctx, &batch).Close() })
}

func (p postgres) config() (*pgx.ConnConfig, error) {
	url, err := p.url()
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(strings.TrimSpace(url))
	if err != nil || !strings.HasPrefix(strings.TrimSpace(url), "postgres") {
		// The library's error may quote the password.
		return nil, errors.New("the URL must be postgres://USER:PASSWORD@HOST[:PORT]/DATABASE, with special characters percent-encoded")
	}
	config.ConnectTimeout = connectTimeout
	if config.RuntimeParams["search_path"] == "" {
		config.RuntimeParams["search_path"] = defaultSchema
	}
	// An acknowledged charge must be on disk, and a replica that freezes must not keep the lock.
	config.RuntimeParams["synchronous_commit"] = "on"
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(2 * commitTimeout.Milliseconds())
	config.RuntimeParams["default_transaction_isolation"] = "read committed"
	return config, nil
}

func (p postgres) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (p postgres) Connect(ctx context.Context) (driver.Conn, error) {
	config, err := p.config()
	if err != nil {
		return nil, err
	}
	return stdlib.GetConnector(*config).Connect(ctx)
}

func (p postgres) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := p.config()
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}

func connectPostgres(p postgres) *Store {
	s := &Store{engine: p, writer: sql.OpenDB(p), reader: sql.OpenDB(p)}
	for _, pool := range []*sql.DB{s.writer, s.reader} {
		pool.SetMaxOpenConns(3)
		pool.SetMaxIdleConns(3)
	}
	return s
}

func openPostgres(ctx context.Context, url func() (string, error), tenant string) (*Store, error) {
	p := postgres{url}
	conn, err := p.connect(ctx)
	for deadline := time.Now().Add(startPatience); notUpYet(err) && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(250 * time.Millisecond)
		conn, err = p.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx) // which releases the lock

	// Replicas that start together migrate one after the other.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLock)); err != nil {
		return nil, err
	}
	var exists bool
	if err = conn.QueryRow(ctx, `SELECT current_schema() IS NOT NULL`).Scan(&exists); err == nil && !exists {
		_, err = conn.Exec(ctx, `CREATE SCHEMA `+pgx.Identifier{conn.Config().RuntimeParams["search_path"]}.Sanitize())
	}
	if err != nil {
		return nil, err
	}
	s := connectPostgres(p)
	if err := s.prepare(ctx, tenant); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// notUpYet is false for what waiting won't cure, such as a wrong password.
func notUpYet(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == codeStartingUp
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	return unreachable
}

// Broadcast tells the replicas that are listening, this one too, something of under 8,000 bytes. It is not kept.
func (s *Store) Broadcast(ctx context.Context, message string) error {
	_, err := s.reader.ExecContext(ctx, `SELECT pg_notify(current_schema(), $1)`, message)
	return err
}

// Listen calls hear with each broadcast, until ctx ends or the connection does. The store must be Shared.
func (s *Store) Listen(ctx context.Context, hear func(message string)) error {
	conn, err := s.engine.(postgres).connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	var channel string
	if err = conn.QueryRow(ctx, `SELECT current_schema()`).Scan(&channel); err == nil {
		_, err = conn.Exec(ctx, `LISTEN `+pgx.Identifier{channel}.Sanitize())
	}
	for err == nil {
		var heard *pgconn.Notification
		if heard, err = conn.WaitForNotification(ctx); err == nil {
			hear(heard.Payload)
		}
	}
	return err
}
