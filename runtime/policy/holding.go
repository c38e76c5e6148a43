package policy

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// holding is the grants that name one subject, active or not. Its callers share it.
// It is indexed at its first use, so that a revocation does not wait for every subject's index.
type holding struct {
	grants []*Grant

	indexed sync.Once
	byName  map[string]*Grant
	shelves map[shelf][]*Grant
	// wildLengths are those of the prefixes that end in a *.
	wildLengths []int
}

// shelf is where a grant is found: under each of its permissions without any *. One that asks
// for approval is there a second time, under its owner.
type shelf struct{ approvingOwner, prefix string }

func (h *holding) index() {
	h.byName, h.shelves = make(map[string]*Grant, len(h.grants)), map[shelf][]*Grant{}
	for _, grant := range h.grants {
		h.byName[grant.Name] = grant
		for _, pattern := range grant.Spec.Permissions {
			prefix, wild := strings.CutSuffix(string(pattern), "*")
			if wild && !slices.Contains(h.wildLengths, len(prefix)) {
				h.wildLengths = append(h.wildLengths, len(prefix))
			}
			h.shelve(shelf{prefix: prefix}, grant)
			if grant.Spec.Approval != nil {
				h.shelve(shelf{grant.Owner, prefix}, grant)
			}
		}
	}
}

func (h *holding) shelve(at shelf, grant *Grant) { h.shelves[at] = append(h.shelves[at], grant) }

// find offers the grants that allow a tool, some more than once, until one is taken.
// The index only says where to look: Grant.allows has the last word.
func (c *Caller) find(approvingOwner string, tool *Tool, now time.Time, take func(*Grant) bool) bool {
	taken := func(g *Grant) bool { return g.allows(tool, now) && take(g) }
	for _, h := range c.holdings {
		h.indexed.Do(h.index)
		if slices.ContainsFunc(h.shelves[shelf{approvingOwner, tool.Permission}], taken) {
			return true
		}
		for _, n := range h.wildLengths {
			if n < len(tool.Permission) && slices.ContainsFunc(h.shelves[shelf{approvingOwner, tool.Permission[:n]}], taken) {
				return true
			}
		}
	}
	return false
}

// granted reports whether any of the caller's grants allows a tool.
func (c *Caller) granted(tool *Tool, now time.Time) bool {
	return c.find("", tool, now, func(*Grant) bool { return true })
}

// allowing returns the caller's grants that allow a tool, by name.
func (c *Caller) allowing(tool *Tool, now time.Time) []*Grant { return c.approving("", tool, now) }

// approving is allowing for those grants of one owner that have an approval.
func (c *Caller) approving(owner string, tool *Tool, now time.Time) (grants []*Grant) {
	c.find(owner, tool, now, func(g *Grant) bool {
		grants = append(grants, g)
		return false
	})
	return distinct(grants)
}

// grantNamed returns one of the caller's grants, active or not, or nil.
func (c *Caller) grantNamed(name string) *Grant {
	for _, h := range c.holdings {
		if h.indexed.Do(h.index); h.byName[name] != nil {
			return h.byName[name]
		}
	}
	return nil
}

// indexHoldings comes once all grants and limits are compiled, and before any caller is.
func (c *compilation) indexHoldings() {
	s := c.snapshot
	s.holdings = make(map[v1alpha1.Subject]*holding, len(s.grantsBySubject))
	for subject, grants := range s.grantsBySubject {
		s.holdings[subject] = &holding{grants: grants}
	}
	s.limitsBySubject = map[v1alpha1.Subject][]*rateLimit{}
	for _, limit := range s.rateLimits {
		subjects := limit.subjects
		if len(subjects) == 0 {
			subjects = []v1alpha1.Subject{everyone}
		}
		for _, subject := range subjects {
			s.limitsBySubject[subject] = append(s.limitsBySubject[subject], limit)
		}
	}
}

// everyone is the subject of a limit that names none.
var everyone v1alpha1.Subject

// limitsOn returns the limits that select any of a caller's subjects, by name.
func (s *Snapshot) limitsOn(subjects ...v1alpha1.Subject) []*rateLimit {
	limits := slices.Clone(s.limitsBySubject[everyone])
	for _, subject := range subjects {
		limits = append(limits, s.limitsBySubject[subject]...)
	}
	slices.SortFunc(limits, func(a, b *rateLimit) int { return strings.Compare(a.name, b.name) })
	return slices.Compact(limits)
}

// matching returns those of some sorted permissions that any of the patterns matches, sorted.
func matching(sorted []string, patterns []v1alpha1.Permission) (permissions []string) {
	for _, pattern := range patterns {
		at, _ := slices.BinarySearch(sorted, strings.TrimSuffix(string(pattern), "*"))
		for ; at < len(sorted) && matches(string(pattern), sorted[at]); at++ {
			permissions = append(permissions, sorted[at])
		}
	}
	slices.Sort(permissions)
	return slices.Compact(permissions)
}
