package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	grantsOnPage = 20
	// A card shows its first permissions, and more of them when it is asked to.
	shownPermissions, unfoldedPermissions = 10, 300
)

type grantsPage struct {
	Grants                     []grantCard
	Pager                      pager
	Everybody, Ended, MayGrant bool
}

type grantCard struct {
	delegation.Grant
	Shown, Folded []permissionChip
	// Rest counts all that are not Shown, and Unlisted those that are not Folded either.
	Rest, Unlisted int
}

type permissionChip struct {
	Name string
	Asks bool
}

// current reports whether a grant is in force, or may yet be.
func current(g *policy.Grant) bool {
	state := g.State(time.Now())
	return state != policy.ReasonRevoked && state != policy.ReasonExpired
}

func (v *visit) mayGrant() bool { return len(v.State.Delegable(v.person.Name, v.person.Groups)) > 0 }

func (v *visit) showGrants() error {
	page := grantsPage{
		Everybody: v.person.Admin && (v.person.Name == "" || v.param("owner") == "all"),
		Ended:     v.param("state") == "ended", MayGrant: v.mayGrant(),
	}
	wanted := v.search("q")
	grants := filtered(v.State.Grants(), func(g *policy.Grant) bool {
		if !page.Everybody && g.Owner != v.person.Name || current(g) == page.Ended {
			return false
		}
		found := wanted(g.Name, g.Owner)
		for i := 0; !found && i < len(g.Spec.Subjects); i++ {
			found = wanted(policy.NameOf(g.Spec.Subjects[i]))
		}
		return found
	})
	if !page.Everybody { // an owner thinks of agents, not of ids
		slices.SortStableFunc(grants, func(a, b *policy.Grant) int { return cmp.Compare(firstSubject(a), firstSubject(b)) })
	}
	grants, page.Pager = paginate(v, "page", "grant", grants, grantsOnPage)

	v.Audit.Flush(v.ctx) // so that the last use is known
	described, err := v.Owners.Describe(v.ctx, grants)
	if err != nil {
		return err
	}
	for _, grant := range described {
		page.Grants = append(page.Grants, newGrantCard(grant))
	}
	return v.show("grants", "Grants", page)
}

func firstSubject(g *policy.Grant) string {
	if len(g.Spec.Subjects) == 0 {
		return ""
	}
	return g.Spec.Subjects[0].Name
}

func newGrantCard(grant delegation.Grant) grantCard {
	chips := make([]permissionChip, min(len(grant.Effective), unfoldedPermissions))
	for i := range chips {
		chips[i] = permissionChip{grant.Effective[i], policy.Within(permission(grant.Effective[i]), grant.Approval)}
	}
	shown := min(len(chips), shownPermissions)
	return grantCard{
		Grant: grant, Shown: chips[:shown], Folded: chips[shown:], Rest: len(grant.Effective) - shown, Unlisted: len(grant.Effective) - len(chips),
	}
}

func (v *visit) revokeGrant() error {
	if err := v.Owners.Revoke(v.ctx, v.person, v.HTTP.PathValue("id")); err != nil {
		return err
	}
	return v.done("revoked")
}
