package store

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/grantway/grantway/runtime/fault"
)

// Restored names the access that a restore has put in force.
type Restored struct {
	Grants []string `json:"grants"`
	Agents []string `json:"agents"`
}

// Restore replaces what the store holds with the backup in a folder, all or nothing. Gateways may be running on it.
//
// The backup can't know what was revoked after it. What this store knows to have ended stays so,
// and the backup's other grants and agents end too, unless keepAccess is set.
func (s *Store) Restore(ctx context.Context, dir string, keepAccess bool) (restored Restored, err error) {
	var tenant string
	if err := s.reader.QueryRowContext(ctx, `SELECT name FROM tenant`).Scan(&tenant); err != nil {
		return restored, err
	}
	backup, err := connectSQLite(dir)
	if err != nil {
		return restored, err
	}
	defer backup.Close()
	if err := backup.prepare(ctx, tenant); err != nil {
		return restored, fmt.Errorf("the backup: %w", err)
	}
	err = backup.look(ctx, func(from *tx) {
		from.err = s.change(ctx, func(to *tx) {
			to.replaceWith(from, keepAccess)
			restored.Grants = firsts(to.rows(1, `SELECT name FROM issued_grants WHERE NOT revoked AND ends_at > $1 ORDER BY name`, to.now.UnixMicro()))
			restored.Agents = firsts(to.rows(1, `SELECT id FROM issued_agents WHERE NOT disabled ORDER BY id`))
		})
	})
	return restored, err
}

func (t *tx) replaceWith(backup *tx, keepAccess bool) {
	revoked, disabled := t.rows(1, `SELECT name FROM issued_grants WHERE revoked`), t.rows(1, `SELECT id FROM issued_agents WHERE disabled`)
	owners := t.rows(3, `SELECT `+ownerColumns+` FROM owners`)
	// A call that is running will find no entry to settle, and so gets its record now.
	for _, e := range t.fetch(`state = 'running'`, nil) {
		record := e.Record
		record.Outcome, record.Credits = string(fault.OutcomeUnknown), 0
		t.records = append(t.records, record)
	}

	t.prependAudit(backup)
	for _, c := range carried {
		if !slices.Contains(leftOut, c.table) && c.table != "audit" && c.table != "audit_marks" {
			t.exec(`DELETE FROM ` + c.table)
			copyRows(backup, t, c.table, c.columns, "TRUE")
		}
	}

	if !keepAccess {
		revoked, disabled = t.rows(1, `SELECT name FROM issued_grants WHERE ends_at > $1`, t.now.UnixMicro()), t.rows(1, `SELECT id FROM issued_agents`)
	}
	for _, name := range firsts(revoked) {
		t.exec(`UPDATE issued_grants SET revoked = TRUE, credentials = 'null', ends_at = CASE WHEN ends_at < $2 THEN ends_at ELSE $2 END WHERE name = $1`, name, t.now.UnixMicro())
	}
	t.each(`UPDATE issued_agents SET disabled = TRUE WHERE id = $1`, disabled, nil)
	// An owner who has left a group since does not get it back.
	t.each(insertInto("owners", ownerColumns)+` ON CONFLICT (name) DO UPDATE SET group_names = excluded.group_names, since = excluded.since
		WHERE excluded.since >= owners.since`, owners, nil)
	t.issuedChanged()
}

// prependAudit adds the backup's records that are older than the store's first. None is
// ever removed, or whoever may restore could erase the log by it.
func (t *tx) prependAudit(backup *tx) {
	var oldest, shift, nextID int64
	t.get(`SELECT COALESCE(MIN(time), $1) FROM audit`, []any{int64(math.MaxInt64)}, &oldest)
	older := fmt.Sprint("time < ", oldest)
	if !backup.get(`SELECT 1 FROM audit WHERE `+older+` LIMIT 1`, nil, new(int)) {
		return
	}
	// The store's own records move to ids past both logs'.
	const pastTheLast = `SELECT COALESCE(MAX(first_id), 0) FROM audit_marks`
	backup.get(pastTheLast, nil, &shift)
	t.get(pastTheLast, nil, &nextID)
	shift = max(shift, nextID) + blockSize
	t.exec(`UPDATE audit SET id = id + $1`, shift)
	t.exec(`UPDATE audit_marks SET first_id = first_id + $1`, shift)
	copyRows(backup, t, "audit", auditColumns, older)
	copyRows(backup, t, "audit_marks", markColumns, "TRUE")
}

// rows returns what a query finds, as arguments for another statement.
func (t *tx) rows(width int, query string, arguments ...any) (found [][]any) {
	t.each(query, [][]any{arguments}, func(row scanner) error {
		values, targets := make([]any, width), make([]any, width)
		for i := range values {
			targets[i] = &values[i]
		}
		found = append(found, values)
		return row.Scan(targets...)
	})
	return found
}

func firsts(rows [][]any) (texts []string) {
	for _, row := range rows {
		texts = append(texts, fmt.Sprint(row[0]))
	}
	return texts
}
