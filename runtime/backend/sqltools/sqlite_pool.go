package sqltools

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/grantway/grantway/runtime/backend"
)

const (
	sharedOptions = "_defensive=1&_dqs=0&_error_rc=1&_foreign_keys=1&_busy_timeout=10000"
	writerOptions = sharedOptions + "&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate"
	readerOptions = sharedOptions + "&mode=ro"
)

// harmlessPragmas only read, or last for one transaction. Full-text search and
// ALTER TABLE issue some of them. Others reach files or the whole process.
var harmlessPragmas = []string{
	"data_version", "defer_foreign_keys", "foreign_key_check", "foreign_key_list", "index_info", "index_list",
	"page_size", "quick_check", "table_info", "table_list", "table_xinfo",
}

// sqlitePool is a pool of connections from which no other file can be reached.
type sqlitePool struct {
	*sql.DB
	dsn string
	// tenantSQL is true while a migration runs, which must not end the transaction around it.
	tenantSQL atomic.Bool
}

func openSQLitePool(dsn string, connections int) *sqlitePool {
	p := &sqlitePool{dsn: dsn}
	p.DB = sql.OpenDB(p)
	p.SetMaxOpenConns(connections)
	p.SetMaxIdleConns(connections)
	return p
}

func (p *sqlitePool) Driver() driver.Driver { return sqliteDriver }

func (p *sqlitePool) Connect(context.Context) (driver.Conn, error) {
	conn, err := p.Driver().Open(p.dsn)
	if err != nil {
		return nil, err
	}
	if err := conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(p.authorize); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// authorize refuses ATTACH, which VACUUM INTO also needs, and what would outlast a statement.
func (p *sqlitePool) authorize(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	var denied bool
	switch action {
	case sqlite.AuthAttach, sqlite.AuthDetach:
		denied = true
	case sqlite.AuthPragma:
		denied = !slices.Contains(harmlessPragmas, strings.ToLower(name))
	case sqlite.AuthTransaction:
		denied = p.tenantSQL.Load()
	}
	if denied {
		return sqlite.AuthorizerDeny
	}
	return sqlite.AuthorizerOK
}

// conn returns a connection on which no one value can outgrow a result.
func (p *sqlitePool) conn(ctx context.Context) (*sql.Conn, error) {
	conn, err := p.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := sqlite.Limit(conn, sqlite3.SQLITE_LIMIT_LENGTH, backend.MaxResultBytes); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// driverWords matches what the driver puts around SQLite's message, which may be a tool's own.
var driverWords = regexp.MustCompile(`(?s)^[^:]*: (.*) \(\d+\)$`)

// sqliteError returns a refusal if the statement or its values are to
// blame, and err itself if the disk, a lock or a deadline is.
func sqliteError(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_AUTH:
		return refusal("ATTACH, VACUUM, PRAGMA, BEGIN and COMMIT are not allowed here")
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_READONLY:
		return refusal(driverWords.ReplaceAllString(failure.Error(), "$1"))
	}
	return err
}
