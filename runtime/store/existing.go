package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// databaseFile, in a data folder, names the PostgreSQL database that holds its store.
const databaseFile = "database-url"

// OpenExisting opens the store of a gateway's data folder, whether or not the gateway is running.
func OpenExisting(ctx context.Context, dir string) (*Store, error) {
	var s *Store
	url, err := os.ReadFile(filepath.Join(dir, databaseFile))
	if err == nil {
		s = connectPostgres(postgres{func() (string, error) { return string(url), nil }})
	} else if _, err = os.Stat(filepath.Join(dir, fileName)); err != nil {
		return nil, fmt.Errorf("%s is not a gateway's data folder: %w", dir, err)
	} else if s, err = connectSQLite(dir); err != nil {
		return nil, err
	}
	if s.Shared() {
		err = s.reader.PingContext(ctx)
	} else {
		err = s.checkClaimed(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the store of %s: %w", dir, err), s.Close())
	}
	return s, nil
}

// checkClaimed takes a SQLite store whose making was cut short for none, since it holds nothing.
// It asks the writer, which alone can roll back what was left half done.
func (s *Store) checkClaimed(ctx context.Context) error {
	var found int
	err := s.writer.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_master WHERE name = 'tenant'`).Scan(&found)
	if err == nil && found > 0 {
		err = s.writer.QueryRowContext(ctx, `SELECT count(*) FROM tenant`).Scan(&found)
	}
	if err == nil && found == 0 {
		return fmt.Errorf("no gateway has finished starting on it: %w", fs.ErrNotExist)
	}
	return err
}
