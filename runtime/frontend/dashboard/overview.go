package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	recentCalls = 8
	maxProblems = 8
	// reasonWarning sorts after every fault.
	reasonWarning = "Warning"
)

type overviewPage struct {
	Recent []audit.Record

	// For an owner.
	Grants, Agents int
	MayGrant       bool

	// For an admin.
	Traffic      *traffic
	Problems     []problem
	MoreProblems int
}

// problem is a resource that needs somebody to do something.
type problem struct {
	policy.Ref
	Reason, Message string
}

func (v *visit) showOverview() (err error) {
	page := overviewPage{MayGrant: v.mayGrant()}
	if page.Recent, _, err = v.records(audit.Filter{Limit: recentCalls}, 0); err != nil {
		return err
	}
	if !v.person.Admin {
		page.Grants = len(filtered(v.State.Grants(), func(g *policy.Grant) bool { return g.Owner == v.person.Name && current(g) }))
		page.Agents = len(filtered(v.Owners.Agents(v.person), func(a policy.IssuedAgent) bool { return !a.Disabled }))
		return v.show("home", "Overview", page)
	}

	chosen := periods[max(0, slices.IndexFunc(periods, func(p period) bool { return p.Name == cmp.Or(v.param("period"), defaultPeriod) }))]
	start := chosen.start(time.Now())
	rows, err := v.Store.Traffic(v.ctx, start)
	if err != nil {
		return fault.StoreDown(err)
	}
	page.Traffic = newTraffic(chosen, start, rows)
	problems := v.problems()
	page.Problems, page.MoreProblems = problems[:min(len(problems), maxProblems)], max(0, len(problems)-maxProblems)
	return v.show("overview", "Overview", page)
}

// problems has the faults first, then the warnings.
func (v *visit) problems() (found []problem) {
	for ref, status := range v.Report().Statuses {
		switch {
		case len(status.Faults) > 0 || status.Reason == policy.ReasonUnreachable:
			found = append(found, problem{ref, status.Reason, status.Message})
		case len(status.Withheld) > 0:
			found = append(found, problem{ref, reasonWarning, "It withholds " + counted(len(status.Withheld), "tool") + "."})
		case len(status.Warnings) > 0 && (ref.Kind != v1alpha1.KindToolGrant || status.Ready()):
			found = append(found, problem{ref, reasonWarning, status.Warnings[0].String()})
		}
	}
	slices.SortFunc(found, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return found
}
