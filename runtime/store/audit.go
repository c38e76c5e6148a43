package store

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/audit"
)

const (
	auditColumns = `id, time, request_id, caller, token, owner, grant_name, server, tool, via, outcome, duration_us, credits, count, conversation`
	auditWidth   = 15
	// rowsTogether is how many records share an INSERT.
	rowsTogether = 16
)

// AppendAudit writes records, all or none.
func (s *Store) AppendAudit(ctx context.Context, records []audit.Record) error {
	return s.change(ctx, func(t *tx) { t.records = records })
}

func (t *tx) writeAudit() {
	if len(t.records) == 0 {
		return
	}
	firstID, blocks := t.mark(t.records)
	values := auditValues(firstID, t.records)
	together := len(t.records) / rowsTogether * rowsTogether * auditWidth
	t.run(
		t.insertAudit(values[:together], rowsTogether),
		t.insertAudit(values[together:], 1),
		step{statement: saveBlock, arguments: blocks},
		step{statement: saveLastUse, arguments: lastUseRows(t.records)},
		step{statement: addUsage, arguments: usageRows(t.records)},
		step{statement: addTraffic, arguments: trafficRows(t.records)},
	)
}

func auditValues(firstID int64, records []audit.Record) []any {
	values := make([]any, 0, len(records)*auditWidth)
	// Most texts are the row's above, and boxing each anew would be most of a call's allocations.
	text := func(value string) {
		if above := len(values) - auditWidth; above >= 0 && values[above] == value {
			values = append(values, values[above])
		} else {
			values = append(values, value)
		}
	}
	for i := range records {
		r := &records[i]
		values = append(values, firstID+int64(i), r.Time.UnixMicro())
		for _, value := range [...]string{r.RequestID, r.Caller, r.Token, r.Owner, r.Grant, r.Server, r.Tool, r.Via, r.Outcome} {
			text(value)
		}
		values = append(values, int64(math.Round(r.DurationMS*1000)), r.Credits, r.Count)
		text(r.Conversation)
	}
	return values
}

// insertAudit inserts values, that many rows to a statement.
func (t *tx) insertAudit(values []any, rows int) step {
	if len(values) == 0 {
		return step{}
	}
	tuples := make([]string, rows)
	for i := range tuples {
		tuples[i] = tuple(t.engine, 1+i*auditWidth, auditWidth)
	}
	return step{
		statement: `INSERT INTO audit (` + auditColumns + `) VALUES ` + strings.Join(tuples, ","),
		arguments: slices.Collect(slices.Chunk(values, rows*auditWidth)),
	}
}

// Audit returns the newest records that pass a filter, oldest first.
func (s *Store) Audit(ctx context.Context, filter audit.Filter) ([]audit.Record, error) {
	records, _, err := s.AuditPage(ctx, filter, 0)
	slices.Reverse(records)
	return records, err
}

// AuditPage returns the records that pass a filter, newest first. From is 0, or what the
// page before gave as next. Next is 0 on the last page.
func (s *Store) AuditPage(ctx context.Context, filter audit.Filter, from int64) (records []audit.Record, next int64, err error) {
	records = []audit.Record{}
	for ids, err := range s.candidates(ctx, filter, from) {
		if err != nil {
			return nil, 0, err
		}
		for some := range slices.Chunk(ids, min(max(filter.Size()+1, blockSize), maxListed)) {
			rows, err := s.auditRows(ctx, some)
			if err != nil {
				return nil, 0, err
			}
			for _, row := range rows {
				if !filter.Selects(&row.Record) {
					continue
				}
				if len(records) == filter.Size() {
					return records, row.id, nil
				}
				row.DurationMS = float64(row.duration) / 1000
				records = append(records, row.Record)
			}
		}
	}
	return records, 0, nil
}

type auditRow struct {
	audit.Record
	id, duration int64
}

func (s *Store) auditRows(ctx context.Context, ids []int64) ([]auditRow, error) {
	list, args := listOf(s.engine, ids)
	return collect(ctx, s.reader, func(r *auditRow) []any {
		return []any{
			&r.id, micros{&r.Time}, &r.RequestID, &r.Caller, &r.Token, &r.Owner, &r.Grant, &r.Server, &r.Tool, &r.Via, &r.Outcome,
			&r.duration, &r.Credits, &r.Count, &r.Conversation,
		}
	}, `SELECT `+auditColumns+` FROM audit WHERE id IN `+list+` ORDER BY id DESC`, args...)
}
