package policy

import (
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/tooldef"
)

// View is what one caller can use, from one moment until one of its grants starts or ends.
type View struct {
	// Tools and Grants are sorted by name.
	Tools  []*Tool
	Grants []*Grant

	severalOwners bool
	from, until   time.Time
}

// View lists what the caller can use now, by the same two tests that a call must pass.
func (s *Snapshot) View(caller *Caller, now time.Time) *View {
	if view := caller.view.Load(); view != nil && !now.Before(view.from) && !reached(view.until, now) {
		return view
	}

	view := &View{from: now}
	for grant := range caller.held() {
		view.until = earliestAfter(now, earliestAfter(now, view.until, grant.notBefore), grant.ExpiresAt)
		if grant.active(now) {
			view.Grants = append(view.Grants, grant)
		}
	}
	view.Grants = distinct(view.Grants)
	view.severalOwners = severalOwners(view.Grants)

	for _, tool := range s.sorted {
		granted := func(g *Grant) bool { return g.allows(tool, now) }
		if caller.tokenAllows(tool) && (tool.Access != v1alpha1.AccessGrant || slices.ContainsFunc(view.Grants, granted)) {
			view.Tools = append(view.Tools, tool)
		}
	}
	caller.view.Store(view)
	return view
}

// Style is how this caller's tools are listed.
func (v *View) Style(legacy bool) tooldef.Style {
	return tooldef.Style{Legacy: legacy, OfferGrant: v.severalOwners}
}

// Permissions returns what the caller can really use under one of its grants: the
// permissions of existing tools that both the grant and the token's scopes hold.
func (v *View) Permissions(grant *Grant) []string {
	var permissions []string
	for _, tool := range v.Tools {
		if tool.Access == v1alpha1.AccessGrant && grant.allows(tool, v.from) {
			permissions = append(permissions, tool.Permission)
		}
	}
	slices.Sort(permissions)
	return slices.Compact(permissions)
}
