package store

import (
	"context"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

const saveLastUse = `INSERT INTO last_uses VALUES ($1, $2, $3) ON CONFLICT (grant_name, owner) DO UPDATE SET time = excluded.time WHERE last_uses.time < excluded.time`

// lastUseRows has the time of the last call that succeeded under each grant.
func lastUseRows(records []audit.Record) (rows [][]any) {
	latest := map[[2]string]int64{}
	for i := range records {
		if r := &records[i]; r.Grant != "" && r.Outcome == audit.OutcomeOK {
			key := [2]string{r.Grant, r.Owner}
			latest[key] = max(latest[key], r.Time.UnixMicro())
		}
	}
	for key, at := range latest {
		rows = append(rows, []any{key[0], key[1], at})
	}
	return rows
}

// GrantUse is what a grant has been used for.
type GrantUse struct {
	Grant, Owner string
	// Last is the time of its last call that succeeded.
	Last time.Time
	// Spent is all the credits that were ever spent under it.
	Spent int64
}

// GrantUses returns the uses of those of some grants that have had any.
func (s *Store) GrantUses(ctx context.Context, grants []string) (uses []GrantUse, err error) {
	for some := range slices.Chunk(grants, maxListed) {
		list, args := listOf(s.engine, some)
		found, err := collect(ctx, s.reader, func(u *GrantUse) []any { return []any{&u.Grant, &u.Owner, micros{&u.Last}, &u.Spent} },
			`SELECT u.grant_name, owner, time, COALESCE(total, 0) FROM last_uses u LEFT JOIN balances b ON b.caller = '' AND b.grant_name = u.grant_name
			WHERE u.grant_name IN `+list, args...)
		if err != nil {
			return nil, err
		}
		uses = append(uses, found...)
	}
	return uses, nil
}
