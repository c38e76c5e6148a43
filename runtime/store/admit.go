package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// KeyLifetime is how long a key and its result are kept.
	KeyLifetime = 24 * time.Hour
	// ResultQuota is how much one caller's keys and results may take. Past it, no new key is admitted.
	ResultQuota = 256 << 20
	keyOverhead = 512

	// settleGrace is how long after its timeout a call may still be settling.
	settleGrace = commitTimeout
)

// Admission asks leave to run a call that has a cost, a key or an approval. It gets all that it needs, or takes nothing.
type Admission struct {
	// ID names the ledger's entry. Record says whose it is, and its Credits what it costs.
	ID     string
	Record audit.Record
	// Key is "" for none. Under one key, every call must have the same Fingerprint.
	Key, Fingerprint string
	Timeout          time.Duration
	Caps             []policy.Cap
	Approval         *ApprovalRequest
	// Leases are drawn as Draw does at Record.Time.
	Leases []Lease
}

// NewID returns an id for an entry of the ledger.
func NewID(now time.Time) string { return idsFrom(now) + "-" + rand.Text()[:10] }

// Ruling is what became of an Admission.
type Ruling int

// The rulings. All but the first take nothing.
const (
	Admitted Ruling = iota + 1
	Repeated
	Conflicting
	OverQuota
	OutOfCredits
	ApprovalPending
	ApprovalDenied
	TooManyApprovals
	RateLimited
)

// Verdict is a ruling, with what the caller needs to know about it.
type Verdict struct {
	Ruling Ruling
	// ID is that of the entry that has the key, or of the approval.
	ID string
	// Balance is the one that has no room.
	Balance Balance
}

// Admit decides on a call. After an error it may have been admitted all the same, so it must be settled as NotRun.
func (s *Store) Admit(a *Admission) (verdict Verdict, err error) {
	err = s.share(&job{key: a.Key, work: func(t *tx) { verdict = t.admit(a) }})
	return verdict, err
}

var errRehearsal = errors.New("a rehearsal is never committed")

// Rehearse returns the verdict that Admit would give, and changes nothing.
func (s *Store) Rehearse(ctx context.Context, a *Admission) (verdict Verdict, err error) {
	err = s.change(ctx, func(t *tx) {
		t.fetchEntries([]*job{{key: a.Key}})
		if verdict = t.admit(a); t.err == nil {
			t.err = errRehearsal
		}
	})
	if errors.Is(err, errRehearsal) {
		err = nil
	}
	return verdict, err
}

// Recall is the part of Admit that looks for the key. Its ruling is zero if there is none.
func (s *Store) Recall(a *Admission) (verdict Verdict, err error) {
	err = s.share(&job{key: a.Key, work: func(t *tx) { verdict = t.recall(a) }})
	return verdict, err
}

func (t *tx) recall(a *Admission) Verdict {
	switch first := t.keys[a.Key]; {
	case first == nil:
	case t.now.Sub(first.Time) >= KeyLifetime && first.state != stateRunning:
		t.dropKey(first)
	case first.fingerprint != a.Fingerprint:
		return Verdict{Ruling: Conflicting}
	default:
		return Verdict{Ruling: Repeated, ID: first.id}
	}
	return Verdict{}
}

func (t *tx) admit(a *Admission) Verdict {
	if verdict := t.recall(a); verdict.Ruling != 0 {
		return verdict
	}
	if a.Key != "" && t.balance(policy.Account{Caller: a.Record.Caller}).stored >= ResultQuota {
		return Verdict{Ruling: OverQuota}
	}
	for _, limit := range a.Caps {
		if standing := t.balance(limit.Account).against(limit, t.now); *standing.Left < a.Record.Credits {
			return Verdict{Ruling: OutOfCredits, Balance: standing}
		}
	}
	var approval Verdict
	if a.Approval != nil {
		if approval = t.findApproval(a); approval.Ruling != Admitted {
			return approval
		}
	}
	if !t.draw(a.Record.Time, a.Leases) {
		return Verdict{Ruling: RateLimited}
	}

	e := &entry{
		Record: a.Record, id: a.ID, approval: approval.ID, fingerprint: a.Fingerprint, state: stateRunning,
		deadline: t.now.Add(a.Timeout + settleGrace), key: sql.NullString{String: a.Key, Valid: a.Key != ""}, changed: true,
	}
	e.Time = t.now
	if t.track(e); e.key.Valid {
		t.setStored(e, keyOverhead)
	}
	t.spend(e, e.Credits)
	t.setApproval(e.approval, approvalUsed)
	return Verdict{Ruling: Admitted}
}

// Continue lets a call that has asked its client for input run the round after one, once and at no further cost.
// It reports false if that round has been run, or if the call has since come to need an approval.
func (s *Store) Continue(id string, after int64, timeout time.Duration, needsApproval bool) (found bool, err error) {
	err = s.share(&job{id: id, work: func(t *tx) {
		e := t.entries[id]
		if found = e != nil && e.state == stateDone && e.round == after && !e.refunded && (e.approval != "" || !needsApproval); found {
			e.state, e.round, e.deadline, e.changed = stateRunning, after+1, t.now.Add(timeout+settleGrace), true
		}
	}})
	return found, err
}
