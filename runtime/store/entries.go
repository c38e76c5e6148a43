package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
)

// An entry is running from its admission until it is settled, as done or unknown.
// One that is still running at its deadline belongs to a gateway that has crashed.
const (
	stateRunning = "running"
	stateDone    = "done"
	stateUnknown = "unknown"
)

const entryColumns = `id, time, request_id, caller, token, owner, grant_name, server, tool, via, conversation, credits, ` +
	`approval, fingerprint, state, round, refunded, deadline, call_key, stored`

var saveEntry = insertInto("ledger", entryColumns+", result") + ` ON CONFLICT (id) DO UPDATE SET
	state = excluded.state, round = excluded.round, refunded = excluded.refunded, deadline = excluded.deadline, call_key = excluded.call_key, stored = excluded.stored,
	result = CASE WHEN excluded.call_key IS NOT NULL THEN COALESCE(excluded.result, ledger.result) END`

// entry is a row of the ledger. Its Credits are spent unless it is refunded.
type entry struct {
	audit.Record
	id, approval, fingerprint, state string
	refunded                         bool
	deadline                         time.Time
	key                              sql.NullString
	// round counts the times that the call has gone on after asking its client for input.
	round int64
	// stored is what it counts against its caller's quota while it has a key.
	stored int64

	result           []byte // only to be written
	changed, deleted bool
}

func (e *entry) fields() []any {
	return []any{
		&e.id, micros{&e.Time}, &e.RequestID, &e.Caller, &e.Token, &e.Owner, &e.Grant, &e.Server, &e.Tool, &e.Via, &e.Conversation, &e.Credits,
		&e.approval, &e.fingerprint, &e.state, &e.round, &e.refunded, micros{&e.deadline}, &e.key, &e.stored,
	}
}

// idsFrom is where the ids of entries from a time on begin.
func idsFrom(t time.Time) string { return fmt.Sprintf("%014x", max(0, t.UnixMicro())) }

// fetch reads entries into the transaction, and returns them.
func (t *tx) fetch(where string, arguments ...[]any) (found []*entry) {
	t.each(`SELECT `+entryColumns+` FROM ledger WHERE `+where, arguments, func(row scanner) error {
		e := &entry{}
		err := row.Scan(e.fields()...)
		if t.entries[e.id] == nil {
			t.track(e)
		}
		found = append(found, t.entries[e.id])
		return err
	})
	return found
}

func (t *tx) track(e *entry) {
	if t.entries[e.id] = e; e.key.Valid {
		t.keys[e.key.String] = e
	}
}

func (t *tx) fetchEntries(jobs []*job) {
	var ids, keys [][]any
	for _, j := range jobs {
		if j.id != "" {
			ids = append(ids, []any{j.id})
		}
		if j.key != "" {
			keys = append(keys, []any{j.key})
		}
	}
	t.fetch(`id = $1`, ids...)
	t.fetch(`call_key = $1`, keys...)
}

// setStored changes what an entry counts against its caller's quota.
func (t *tx) setStored(e *entry, size int64) {
	if size != e.stored {
		t.balance(policy.Account{Caller: e.Caller}).stored += size - e.stored
	}
	e.stored, e.changed = size, true
}

func (t *tx) dropKey(e *entry) {
	delete(t.keys, e.key.String)
	e.key = sql.NullString{}
	t.setStored(e, 0)
}

func (t *tx) writeEntries() {
	var deleted, saved [][]any
	// Those that give up a key come first, since another may be taking it.
	for _, e := range slices.SortedFunc(maps.Values(t.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(min(1, len(a.key.String)), min(1, len(b.key.String))), cmp.Compare(a.id, b.id))
	}) {
		if e.deleted {
			deleted = append(deleted, []any{e.id})
		} else if e.changed {
			saved = append(saved, []any{
				e.id, e.Time.UnixMicro(), e.RequestID, e.Caller, e.Token, e.Owner, e.Grant, e.Server, e.Tool, e.Via, e.Conversation, e.Credits,
				e.approval, e.fingerprint, e.state, e.round, e.refunded, e.deadline.UnixMicro(), e.key, e.stored, e.result,
			})
		}
	}
	t.each(`DELETE FROM ledger WHERE id = $1`, deleted, nil)
	t.each(saveEntry, saved, nil)
}
