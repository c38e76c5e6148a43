package policy

import (
	"cmp"
	"slices"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Account is whose spending is counted: a caller's, a grant's, or one caller's under one grant.
type Account struct {
	Caller string `json:"caller,omitempty"`
	Grant  string `json:"grant,omitempty"`
}

// Cap is the most that an account may spend in a period.
type Cap struct {
	Account
	Limit  int64
	Resets v1alpha1.Resets
	// PerCaller marks a grant's cap that each of its callers has for itself.
	PerCaller bool
}

// newCap returns nil for no cap.
func (c *compilation) newCap(account Account, credits *v1alpha1.Credits, per v1alpha1.Per) *Cap {
	if credits == nil {
		return nil
	}
	limit := Cap{account, credits.Limit, cmp.Or(credits.Resets, v1alpha1.ResetsNever), per == v1alpha1.PerCaller}
	c.snapshot.Caps = append(c.snapshot.Caps, limit)
	return &limit
}

func (c *compilation) sortCaps() {
	slices.SortFunc(c.snapshot.Caps, func(a, b Cap) int { return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Grant, b.Grant)) })
}

// Caps returns the caller's own cap and those that it is under in these grants, which may be nil.
func (c *Caller) Caps(grants ...*Grant) (caps []Cap) {
	if c.cap != nil {
		caps = append(caps, *c.cap)
	}
	for _, grant := range grants {
		if grant != nil && grant.cap != nil {
			limit := *grant.cap
			if limit.PerCaller {
				limit.Caller = c.Name
			}
			caps = append(caps, limit)
		}
	}
	return caps
}
