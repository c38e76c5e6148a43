package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

const (
	fileName = "store.db"

	writerOptions = "_busy_timeout=5000&_error_rc=1&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate"
	readerOptions = "_busy_timeout=5000&_error_rc=1&mode=ro"
)

//go:embed migrations/sqlite/*.sql
var migrations embed.FS

// Open opens a tenant's store in a folder, creating and migrating it as needed.
func Open(ctx context.Context, dir, tenant string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s, err := openSQLite(filepath.Join(dir, fileName), writerOptions)
	if err != nil {
		return nil, err
	}
	if err = s.migrate(ctx); err == nil {
		err = s.stamp(ctx, tenant)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

// OpenExisting opens a gateway's store for reading, whether or not the gateway is running.
func OpenExisting(ctx context.Context, dir string) (*Store, error) {
	file := filepath.Join(dir, fileName)
	if _, err := os.Stat(file); err != nil {
		return nil, fmt.Errorf("%s is not a gateway's data folder: %w", dir, err)
	}
	s, err := openSQLite(file, readerOptions)
	if err != nil {
		return nil, err
	}
	if err := s.reader.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func openSQLite(file, options string) (*Store, error) {
	writer, err := sql.Open("sqlite", SQLiteURI(file, options))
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
	return &Store{writer: writer, reader: reader}, nil
}

// SQLiteURI returns the driver's name for a file, whatever characters its path has.
func SQLiteURI(file, options string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(file)}).EscapedPath() + "?" + options
}

func (s *Store) migrate(ctx context.Context) error {
	scripts, err := fs.Sub(migrations, "migrations/sqlite")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, scripts)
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
	_, err = provider.Up(ctx)
	return err
}
