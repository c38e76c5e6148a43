package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// leftOut of a backup are the tables that a restore leaves alone. An approval or a sign-in
// must not come back after it was used or ended, and the rest is the running gateway's own.
var leftOut = []string{"secrets", "catalog", "approvals", "passes"}

// Contents describes a backup.
type Contents struct {
	Tenant string    `json:"tenant"`
	Time   time.Time `json:"time"`
	// Grants counts those that owners issued and that are in force, and Sealed the ones among them with credentials.
	Grants int `json:"grants"`
	Sealed int `json:"sealed"`
	// Agents counts the registered ones that are enabled.
	Agents int `json:"agents"`
}

// Backup writes the store as it is at one moment into an empty folder, as a SQLite store whatever its engine. No call waits for it.
func (s *Store) Backup(ctx context.Context, dir string) (contents Contents, err error) {
	err = s.look(ctx, func(from *tx) {
		var moved bool
		from.get(`SELECT name, moved, `+s.engine.clock()+` FROM tenant`, nil, &contents.Tenant, &moved, micros{&contents.Time})
		from.get(`SELECT count(*), count(*) FILTER (WHERE credentials <> 'null') FROM issued_grants WHERE NOT revoked AND ends_at > $1`,
			[]any{contents.Time.UnixMicro()}, &contents.Grants, &contents.Sealed)
		from.get(`SELECT count(*) FROM issued_agents WHERE NOT disabled`, nil, &contents.Agents)
		if moved {
			from.err = errMoved
		} else if from.err == nil {
			from.err = writeBackup(from, dir, contents.Tenant)
		}
	})
	return contents, err
}

func writeBackup(from *tx, dir, tenant string) error {
	backup, err := openSQLite(from.ctx, dir, tenant)
	if err != nil {
		return err
	}
	err = backup.change(from.ctx, func(to *tx) {
		for _, c := range carried {
			if !slices.Contains(leftOut, c.table) {
				copyRows(from, to, c.table, c.columns, "TRUE")
			}
		}
	})
	// Only the one file is archived. Closing would merge the log into it too, but need not wait, and reports no failure.
	var journal string
	if err == nil {
		err = backup.writer.QueryRowContext(from.ctx, `PRAGMA journal_mode = DELETE`).Scan(&journal)
	}
	if err == nil && journal != "delete" {
		err = errors.New("the copy's log was not merged into it")
	}
	return errors.Join(err, backup.Close())
}

// look runs queries that all see the store as it was at the first, without its lock.
func (s *Store) look(ctx context.Context, work func(*tx)) error {
	conn, err := s.reader.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	t := &tx{ctx: ctx, conn: conn, engine: s.engine}
	if t.Tx, err = conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}); err != nil {
		return err
	}
	defer func() { _ = t.Rollback() }()
	work(t)
	return t.err
}
