package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

const balanceColumns = `caller, grant_name, total, day, in_day, month, in_month, stored`

var saveBalance = insertInto("balances", balanceColumns) + ` ON CONFLICT (caller, grant_name) DO UPDATE SET total = excluded.total,
	day = excluded.day, in_day = excluded.in_day, month = excluded.month, in_month = excluded.in_month, stored = excluded.stored`

// balance is a row of the balances. All three periods are always kept, so a cap can be set or changed at any time.
type balance struct {
	policy.Account
	amounts
	asRead amounts
}

type amounts struct{ total, day, inDay, month, inMonth, stored int64 }

func (b *balance) fields() []any {
	return []any{&b.Caller, &b.Grant, &b.total, &b.day, &b.inDay, &b.month, &b.inMonth, &b.stored}
}

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

func monthOf(t time.Time) int64 { return int64(t.UTC().Year())*12 + int64(t.UTC().Month()) }

// add charges, or refunds, at a time. A refund for a period that has ended gives the next one nothing.
func (b *balance) add(credits int64, at time.Time) {
	addIn := func(period, spent *int64, now int64) {
		if now > *period {
			*period, *spent = now, 0
		}
		if now == *period {
			*spent += credits
		}
	}
	b.total += credits
	addIn(&b.day, &b.inDay, dayOf(at))
	addIn(&b.month, &b.inMonth, monthOf(at))
}

// Balance is what an account has spent in its cap's period, or ever if it has none. Held charges count.
type Balance struct {
	policy.Account
	Spent int64 `json:"spent"`
	// These are set if there is a cap.
	Limit  *int64          `json:"limit,omitempty"`
	Resets v1alpha1.Resets `json:"resets,omitempty"`
	Left   *int64          `json:"left,omitempty"`
}

func (b balance) against(limit policy.Cap, now time.Time) Balance {
	b.add(0, now)
	spent := b.total
	switch limit.Resets {
	case v1alpha1.ResetsDaily:
		spent = b.inDay
	case v1alpha1.ResetsMonthly:
		spent = b.inMonth
	default:
	}
	return Balance{Account: limit.Account, Spent: spent, Limit: &limit.Limit, Resets: limit.Resets, Left: new(max(0, limit.Limit-spent))}
}

func (t *tx) balance(account policy.Account) *balance {
	b := t.balances[account]
	if b == nil {
		b = &balance{Account: account}
		t.get(`SELECT `+balanceColumns+` FROM balances WHERE caller = $1 AND grant_name = $2`, []any{account.Caller, account.Grant}, b.fields()...)
		b.asRead, t.balances[account] = b.amounts, b
	}
	return b
}

// spend charges an entry's caller, its grant, and the two together.
func (t *tx) spend(e *entry, credits int64) {
	if credits == 0 {
		return
	}
	t.balance(policy.Account{Caller: e.Caller}).add(credits, e.Time)
	if e.Grant != "" {
		t.balance(policy.Account{Grant: e.Grant}).add(credits, e.Time)
		t.balance(policy.Account{Caller: e.Caller, Grant: e.Grant}).add(credits, e.Time)
	}
}

func (t *tx) writeBalances() {
	var rows [][]any
	for _, b := range t.balances {
		if b.amounts != b.asRead {
			rows = append(rows, []any{b.Caller, b.Grant, b.total, b.day, b.inDay, b.month, b.inMonth, b.stored})
		}
	}
	t.each(saveBalance, rows, nil)
}

// Standing returns how much is left under each cap.
func (s *Store) Standing(ctx context.Context, caps []policy.Cap) (standing []Balance, err error) {
	if len(caps) == 0 {
		return nil, nil
	}
	err = s.change(ctx, func(t *tx) {
		for _, limit := range caps {
			standing = append(standing, t.balance(limit.Account).against(limit, t.now))
		}
	})
	return standing, err
}

// SaveCaps replaces the copy of the caps that Balances reports by.
func (s *Store) SaveCaps(ctx context.Context, caps []policy.Cap) error {
	rows := make([][]any, len(caps))
	for i, c := range caps {
		rows[i] = []any{c.Caller, c.Grant, c.PerCaller, c.Limit, string(c.Resets)}
	}
	return s.change(ctx, func(t *tx) {
		t.exec(`DELETE FROM caps`)
		t.each(`INSERT INTO caps VALUES ($1, $2, $3, $4, $5)`, rows, nil)
	})
}

// Balances returns every caller and grant that has spent something or has a cap, and each caller under a grant that caps each.
func (s *Store) Balances(ctx context.Context) ([]Balance, error) {
	rows, err := collect(ctx, s.reader, (*balance).fields, `SELECT `+balanceColumns+` FROM balances WHERE total > 0`)
	if err != nil {
		return nil, err
	}
	caps, err := collect(ctx, s.reader, func(c *policy.Cap) []any { return []any{&c.Caller, &c.Grant, &c.PerCaller, &c.Limit, &c.Resets} },
		`SELECT caller, grant_name, per_caller, amount, resets FROM caps`)

	now, report, capOf := time.Now(), map[policy.Account]Balance{}, map[policy.Account]policy.Cap{}
	for _, limit := range caps {
		if capOf[limit.Account] = limit; !limit.PerCaller {
			report[limit.Account] = balance{}.against(limit, now)
		}
	}
	for _, b := range rows {
		own, capped := capOf[b.Account]
		switch each := capOf[policy.Account{Grant: b.Grant}]; {
		case b.Caller != "" && each.PerCaller:
			each.Caller = b.Caller
			report[b.Account] = b.against(each, now)
		case capped && !own.PerCaller:
			report[b.Account] = b.against(own, now)
		case b.Caller == "" || b.Grant == "":
			report[b.Account] = Balance{Account: b.Account, Spent: b.total}
		}
	}
	return slices.SortedFunc(maps.Values(report), func(a, b Balance) int {
		return cmp.Or(cmp.Compare(a.Grant, b.Grant), cmp.Compare(a.Caller, b.Caller))
	}), err
}
