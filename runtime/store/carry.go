package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const carryBatch = 1000

// carried lists what moves. Sessions and caps do not: the gateway makes them anew.
var carried = []struct{ table, columns string }{
	{table: "secrets", columns: "name, value"},
	{table: "births", columns: "resource, time, tokens, gone"},
	{table: "catalog", columns: "server, listing"},
	{table: "counters", columns: counterColumns},
	{table: "audit", columns: auditColumns},
	{table: "audit_marks", columns: markColumns},
	{table: "traffic", columns: trafficColumns},
	{table: "usage", columns: usageColumns},
	{table: "ledger", columns: entryColumns + ", result"},
	{table: "balances", columns: balanceColumns},
	{table: "approvals", columns: approvalColumns},
	{table: "owners", columns: ownerColumns},
	{table: "issued_grants", columns: grantColumns},
	{table: "issued_agents", columns: agentColumns},
	{table: "last_uses", columns: "grant_name, owner, time"},
	{table: "passes", columns: passColumns},
}

var booleans = []string{"refunded", "gone", "revoked", "disabled"}

// carryOver copies a folder's SQLite store into s, once, and marks it as moved. It holds both locks, so a
// gateway that is still using the old store can add nothing that is left behind. A crash at any point is safe.
func (s *Store) carryOver(ctx context.Context, dir, tenant string) error {
	if _, err := os.Stat(filepath.Join(dir, fileName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := connectSQLite(dir)
	if err != nil {
		return err
	}
	defer old.Close()
	if err := old.prepare(ctx, tenant); err != nil {
		return err
	}
	// The identity is copied with the rest, and so shows that this store has been carried to this database.
	var identity []byte
	err = old.writer.QueryRowContext(ctx, saveSecret, "identity", []byte(rand.Text())).Scan(&identity)
	if err != nil {
		return err
	}
	arrived := func(to *tx) bool {
		return to.get(`SELECT 1 FROM secrets WHERE name = 'identity' AND value = $1`, []any{identity}, new(int))
	}

	err = old.change(ctx, func(from *tx) {
		from.err = s.change(ctx, func(to *tx) {
			if !arrived(to) {
				copyTables(from, to)
			}
		})
		from.exec(`UPDATE tenant SET moved = TRUE`)
	})
	if !errors.Is(err, errMoved) {
		return err
	}
	return s.change(ctx, func(to *tx) {
		if !arrived(to) && to.err == nil {
			to.err = errors.New("it was carried over to another database; use that one, or move the data folder's store.db away to start afresh")
		}
	})
}

func copyTables(from, to *tx) {
	if to.get(`SELECT 1 FROM secrets LIMIT 1`, nil, new(int)) {
		to.err = errors.New("another gateway has used the database already, and two stores can't be merged; use an empty database, or move the data folder's store.db away")
	}
	for _, c := range carried {
		copyRows(from, to, c.table, c.columns, "TRUE")
	}
}

// copyRows copies those of a table's rows that pass a condition, between stores of any engine.
func copyRows(from, to *tx, table, list, condition string) {
	columns := strings.Split(list, ", ")
	insert := insertInto(table, list)
	var rows [][]any
	size := 0
	from.each(fmt.Sprintf(`SELECT %s FROM %s WHERE %s`, list, table, condition), [][]any{nil}, func(row scanner) error {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := row.Scan(targets...); err != nil {
			return err
		}
		for i, value := range values {
			if blob, ok := value.([]byte); ok {
				size += len(blob)
			} else if slices.Contains(booleans, columns[i]) { // SQLite has no booleans
				values[i] = value != int64(0) && value != false
			}
		}
		if rows = append(rows, values); len(rows) == carryBatch || size > 16<<20 {
			to.each(insert, rows, nil)
			rows, size = nil, 0
		}
		return to.err
	})
	to.each(insert, rows, nil)
	to.err = cmp.Or(to.err, from.err)
}

// insertInto returns an INSERT with one parameter for each column.
func insertInto(table, columns string) string {
	parameters := make([]string, strings.Count(columns, ",")+1)
	for i := range parameters {
		parameters[i] = fmt.Sprint("$", i+1)
	}
	return fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, columns, strings.Join(parameters, ", "))
}
