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
	"strings"
)

const carryBatch = 1000

// carried lists what moves. Where a replica that started first has written a row already, merge says what wins.
var carried = []struct{ table, columns, order, merge string }{
	{table: "secrets", columns: "name, value"},
	{table: "births", columns: "resource, time", merge: "(resource) DO UPDATE SET time = excluded.time"},
	{table: "catalog", columns: "server, listing"},
	{table: "counters", columns: counterColumns},
	{table: "audit", columns: auditColumns, order: " ORDER BY id"},
	{table: "usage", columns: usageColumns, merge: usageMerge},
	{table: "ledger", columns: entryColumns + ", result"},
	{table: "balances", columns: balanceColumns},
	{table: "approvals", columns: approvalColumns},
}

// carryOver copies a folder's SQLite store into s, once, and marks it as moved. It holds both locks, so a
// gateway that is still using the old store can add nothing that is left behind. A crash at any point is safe.
func (s *Store) carryOver(ctx context.Context, dir, tenant string) error {
	if _, err := os.Stat(filepath.Join(dir, fileName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := openSQLite(ctx, dir, tenant)
	if errors.Is(err, errMoved) {
		return nil
	} else if err != nil {
		return err
	}
	defer old.Close()

	// The mark is copied with the rest, and shows after a crash that the copy was committed.
	mark, err := old.secret(ctx, "identity", []byte(rand.Text()))
	if err != nil {
		return err
	}
	name := "carried:" + string(mark)
	return old.change(ctx, func(from *tx) {
		from.err = s.change(ctx, func(to *tx) {
			if !to.get(`SELECT 1 FROM secrets WHERE name = $1`, []any{name}, new(int)) {
				to.exec(`INSERT INTO secrets VALUES ($1, $2)`, name, mark)
				copyTables(from, to)
			}
		})
		from.exec(`UPDATE tenant SET moved = TRUE`)
	})
}

func copyTables(from, to *tx) {
	const spending = `SELECT 1 FROM balances LIMIT 1`
	if from.get(spending, nil, new(int)) && to.get(spending, nil, new(int)) {
		to.err = errors.New("both have charges or keys, which can't be merged; use an empty database, or move the data folder's store.db away")
	}
	for _, c := range carried {
		columns := strings.Split(c.columns, ", ")
		insert := insertInto(c.table, c.columns) + " ON CONFLICT " + cmp.Or(c.merge, "DO NOTHING")
		var rows [][]any
		size := 0
		from.each(fmt.Sprintf(`SELECT %s FROM %s%s`, c.columns, c.table, c.order), [][]any{nil}, func(row scanner) error {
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
				} else if columns[i] == "refunded" { // SQLite has no booleans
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
	}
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
