package store

import (
	"context"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
)

// Ending is how an admitted call ended.
type Ending int

// The endings.
const (
	// Completed keeps the charge, and the result for retries.
	Completed Ending = iota
	// Failed refunds the charge, and keeps the failure for retries.
	Failed
	// MayHaveRun holds the charge, and the key is never run again.
	MayHaveRun
	// NotRun undoes the admission, so that a retry runs as new.
	NotRun
)

// Settlement ends a call in the ledger. It can be repeated after an error.
type Settlement struct {
	ID     string
	Round  int64
	Ending Ending
	Result []byte
	// Record is committed with it. Its Credits are what this round adds to the call's cost.
	Record *audit.Record
}

// Settle ends a call.
func (s *Store) Settle(end Settlement) error {
	return s.share(&job{id: end.ID, work: func(t *tx) { t.settle(end) }})
}

// SettleWithNext is Settle for a caller that is about to change the store again. The settlement waits for
// that commit. The result must be called, once: it returns when the settlement is committed, and asks for a commit if none has come.
func (s *Store) SettleWithNext(end Settlement) (commit func() error) {
	j := &job{id: end.ID, work: func(t *tx) { t.settle(end) }, done: make(chan error, 1)}
	s.mu.Lock()
	s.waiting = append(s.waiting, j)
	s.mu.Unlock()
	return func() error {
		if len(j.done) == 0 {
			_ = s.share(&job{work: func(*tx) {}}) // j gets the error too, if it is in this commit
		}
		return <-j.done
	}
}

func (t *tx) settle(end Settlement) {
	e := t.entries[end.ID]
	// An unknown one was given up on while its gateway could not reach the store, and has its record.
	if e == nil || e.deleted || e.round != end.Round || e.state == stateDone || e.state == stateUnknown && end.Ending == MayHaveRun {
		return
	}
	recorded := e.state == stateUnknown
	if end.Record != nil && !recorded {
		t.records = append(t.records, *end.Record)
	}

	e.state, e.changed = stateDone, true
	switch end.Ending {
	case MayHaveRun:
		e.state = stateUnknown
		return
	case NotRun:
		if e.round > 0 {
			e.round-- // the earlier rounds stand, and this one can be tried again
			return
		}
		t.refund(e, recorded)
		t.dropKey(e)
		t.setApproval(e.approval, approvalApproved)
		e.deleted = true
	case Failed:
		t.refund(e, recorded)
	case Completed:
	}
	if e.key.Valid {
		e.result = end.Result
		t.setStored(e, keyOverhead+int64(len(end.Result)))
	}
}

// refund gives the credits back. If they are in the usage totals already, it takes them out.
func (t *tx) refund(e *entry, recorded bool) {
	if e.refunded {
		return
	}
	e.refunded, e.changed = true, true
	if t.spend(e, -e.Credits); recorded {
		t.exec(addUsage, e.Caller, dayOf(e.Time), e.Tool, 0, 0, -e.Credits)
		t.exec(addTraffic, minuteOf(e.Time), string(fault.OutcomeUnknown), 0, 0, -e.Credits)
	}
}

// giveUp marks the calls of crashed gateways as unknown, and writes the records that those never did.
func (t *tx) giveUp() {
	for _, e := range t.fetch(`state <> 'done' AND state = 'running' AND deadline < $1`, []any{t.now.UnixMicro()}) {
		e.state, e.changed = stateUnknown, true
		record := e.Record
		record.Outcome = string(fault.OutcomeUnknown)
		if e.round > 0 {
			record.Credits = 0 // the first round's record has them
		}
		t.records = append(t.records, record)
	}
}

// Progress is how far the call that has a key has come.
type Progress struct {
	Running, Unknown bool
	// Result is nil if the entry is gone, and the key free.
	Result []byte
}

// Progress looks at an entry, without the store's lock.
func (s *Store) Progress(ctx context.Context, id string) (Progress, error) {
	found, err := collect(ctx, s.reader, func(p *Progress) []any { return []any{&p.Running, &p.Unknown, &p.Result} },
		`SELECT state = 'running', state = 'unknown' OR state = 'running' AND deadline < `+s.engine.clock()+`, result FROM ledger WHERE id = $1`, id)
	if len(found) == 0 {
		return Progress{}, err
	}
	return found[0], err
}
