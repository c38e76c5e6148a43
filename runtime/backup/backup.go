// Package backup saves a tenant's store and the SQLite files of its sql sources in one archive, and
// puts them back. The key that owners' credentials are sealed under is never in it.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"modernc.org/sqlite"

	"github.com/grantway/grantway/runtime/store"
)

// These are the same in an archive and in a data folder.
const (
	storeFile = "store.db"
	sqlFiles  = "sql/*.db"
)

// Write writes an archive while the gateway serves. It makes its copies in the temporary
// folder first, so it needs no room in the data folder, and has written nothing if they fail.
func Write(ctx context.Context, to io.Writer, s *store.Store, dataDir string) error {
	scratch, err := os.MkdirTemp("", "grantway-backup")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	// The store comes last, so that it knows the key of every call whose rows are in these.
	if err := copySQLFiles(ctx, dataDir, scratch); err != nil {
		return err
	}
	contents, err := s.Backup(ctx, scratch)
	if err != nil {
		return fmt.Errorf("copy the store: %w", err)
	}
	return pack(to, contents, scratch)
}

// Restore puts an archive in the place of what a store and its data folder hold. It changes nothing unless the archive is whole.
func Restore(ctx context.Context, from io.Reader, s *store.Store, dataDir string, keepAccess bool) (store.Restored, error) {
	scratch, err := os.MkdirTemp("", "grantway-restore")
	if err != nil {
		return store.Restored{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	if err := unpack(from, scratch); err != nil {
		return store.Restored{}, err
	}
	restored, err := s.Restore(ctx, scratch, keepAccess)
	if err != nil {
		return restored, err
	}
	if err := copySQLFiles(context.WithoutCancel(ctx), scratch, dataDir); err != nil {
		return restored, fmt.Errorf("the store is restored, and not all of the sql sources; cure this and restore again: %w", err)
	}
	return restored, nil
}

// HasSQLFiles reports whether a data folder holds any sql source's database.
func HasSQLFiles(dataDir string) bool { return len(sqlFilesIn(dataDir)) > 0 }

func sqlFilesIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), sqlFiles) // the pattern is sound
	return names
}

func copySQLFiles(ctx context.Context, fromDir, toDir string) error {
	// Glob takes a folder that it can't read for an empty one.
	if _, err := os.ReadDir(filepath.Join(fromDir, path.Dir(sqlFiles))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range sqlFilesIn(fromDir) {
		if err := os.MkdirAll(filepath.Join(toDir, path.Dir(name)), 0o700); err != nil {
			return err
		}
		if err := copyDatabase(ctx, filepath.Join(fromDir, name), filepath.Join(toDir, name)); err != nil {
			return fmt.Errorf("copy %s: %w", name, err)
		}
	}
	return nil
}

// copyDatabase takes SQLite's locks, so both files may be in use. Unlike VACUUM INTO, it keeps every rowid.
func copyDatabase(ctx context.Context, from, to string) error {
	const patience = "_busy_timeout=30000"
	db, err := sql.Open("sqlite", store.SQLiteURI(from, patience+"&mode=rw"))
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		copying, err := raw.(interface {
			NewBackup(string) (*sqlite.Backup, error)
		}).NewBackup(store.SQLiteURI(to, patience))
		if err != nil {
			return err
		}
		_, err = copying.Step(-1)
		return errors.Join(err, copying.Finish())
	})
}
