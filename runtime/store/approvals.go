package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// MaxPendingApprovals is how many of one caller's calls may await a decision.
const MaxPendingApprovals = 20

const (
	approvalPending  = "pending"
	approvalApproved = "approved"
	approvalDenied   = "denied"
	approvalUsed     = "used"

	approvalColumns = `id, fingerprint, state, time, ends_at, caller, owner, grant_name, tool, arguments, held_by`
)

// ApprovalRequest is a call's need for a person's consent.
type ApprovalRequest struct {
	// Fingerprint is the same only for the identical call.
	Fingerprint string
	Arguments   []byte
	TTL         time.Duration
	HeldBy      []string
}

// Approval is a call that awaits, or has had, a decision.
type Approval struct {
	ID string `json:"id"`
	// State is pending, approved or denied.
	State     string          `json:"state"`
	Time      time.Time       `json:"time"`
	ExpiresAt time.Time       `json:"expires_at"`
	Caller    string          `json:"caller"`
	Owner     string          `json:"owner"`
	Grant     string          `json:"grant"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// HeldBy names the grants that asked for it.
	HeldBy []string `json:"-"`
}

func (a *Approval) fields() []any {
	return []any{&a.ID, new(string), &a.State, micros{&a.Time}, micros{&a.ExpiresAt}, &a.Caller, &a.Owner, &a.Grant, &a.Tool, (*[]byte)(&a.Arguments), asJSON{&a.HeldBy}}
}

// findApproval rules Admitted if the call has been approved. If nobody has been asked, it asks.
func (t *tx) findApproval(a *Admission) Verdict {
	var id, state string
	now, r := t.now.UnixMicro(), &a.Record
	if t.get(`SELECT id, state FROM approvals WHERE fingerprint = $1 AND state <> 'used' AND ends_at > $2 ORDER BY state LIMIT 1`,
		[]any{a.Approval.Fingerprint, now}, &id, &state) {
		return Verdict{ID: id, Ruling: map[string]Ruling{approvalPending: ApprovalPending, approvalApproved: Admitted, approvalDenied: ApprovalDenied}[state]}
	}

	var pending int
	t.get(`SELECT count(*) FROM approvals WHERE caller = $1 AND state = 'pending' AND ends_at > $2`, []any{r.Caller, now}, &pending)
	if pending >= MaxPendingApprovals {
		return Verdict{Ruling: TooManyApprovals}
	}
	id = strings.ToLower(rand.Text()[:12])
	t.exec(insertInto("approvals", approvalColumns),
		id, a.Approval.Fingerprint, approvalPending, now, t.now.Add(a.Approval.TTL).UnixMicro(), r.Caller, r.Owner, r.Grant, r.Tool, a.Approval.Arguments, asJSON{a.Approval.HeldBy})
	return Verdict{ID: id, Ruling: ApprovalPending}
}

func (t *tx) setApproval(id, state string) {
	if id != "" {
		t.exec(`UPDATE approvals SET state = $2 WHERE id = $1`, id, state)
	}
}

// Approvals returns those that have neither expired nor been used, oldest first.
func (s *Store) Approvals(ctx context.Context) ([]Approval, error) {
	return s.openApprovals(ctx, approvalColumns)
}

// ApprovalsInBrief is Approvals without their arguments, which may be large.
func (s *Store) ApprovalsInBrief(ctx context.Context) ([]Approval, error) {
	return s.openApprovals(ctx, strings.Replace(approvalColumns, "arguments", "NULL", 1))
}

func (s *Store) openApprovals(ctx context.Context, columns string) ([]Approval, error) {
	return collect(ctx, s.reader, (*Approval).fields,
		`SELECT `+columns+` FROM approvals WHERE state <> 'used' AND ends_at > `+s.engine.clock()+` ORDER BY time, id`)
}

// ApprovalArguments returns nil for an approval that is gone.
func (s *Store) ApprovalArguments(ctx context.Context, id string) (json.RawMessage, error) {
	found, err := collect(ctx, s.reader, func(text *[]byte) []any { return []any{text} }, `SELECT arguments FROM approvals WHERE id = $1`, id)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Decide approves or denies a call. Until it is used or expires, a decision can be changed.
func (s *Store) Decide(ctx context.Context, id string, approve bool) (decided Approval, err error) {
	state := approvalDenied
	if approve {
		state = approvalApproved
	}
	err = s.change(ctx, func(t *tx) {
		t.get(`UPDATE approvals SET state = $2 WHERE id = $1 AND state <> 'used' AND ends_at > $3 RETURNING `+approvalColumns,
			[]any{id, state, t.now.UnixMicro()}, decided.fields()...)
	})
	if err == nil && decided.ID == "" {
		err = fmt.Errorf("the approval %q is unknown, has expired or has been used: %w", id, ErrNotFound)
	}
	return decided, err
}
