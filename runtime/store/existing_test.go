package store_test

import (
	"database/sql"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
)

func TestAStoreWhoseMakingWasCutShortIsNone(t *testing.T) {
	for _, migrated := range []bool{false, true} {
		at, leave := store.Location{Dir: t.TempDir()}, `PRAGMA journal_mode = WAL`
		reopen := func() {
			s, err := store.Open(t.Context(), at, "acme")
			must.Succeed(t, err)
			must.Succeed(t, s.Close())
		}
		if migrated {
			reopen()
			leave = `DELETE FROM tenant`
		}
		db, err := sql.Open("sqlite", filepath.Join(at.Dir, "store.db"))
		must.Succeed(t, err)
		_, err = db.Exec(leave)
		must.Succeed(t, errors.Join(err, db.Close()))

		_, err = store.OpenExisting(t.Context(), at.Dir)
		must.Equal(t, "it counts as missing", errors.Is(err, fs.ErrNotExist), true)
		reopen()
		s, err := store.OpenExisting(t.Context(), at.Dir)
		must.Succeed(t, err)
		must.Succeed(t, s.Close())
	}
}
