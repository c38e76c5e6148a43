package policy

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/tooldef"
)

// View is what one caller can use, from one moment until one of its grants starts or ends.
// Its lists are sorted by name.
type View struct {
	Tools []*Tool
	// Listed is Tools, or the short list that stands in for them under tool search.
	Listed []*Tool
	Items  [itemKinds][]*Item
	Grants []*Grant
	// Until is when the view ends by the clock, or zero for never.
	Until time.Time
	// Fingerprints change when the lists do.
	Fingerprints func() Fingerprints

	usable        []bool // by position among the snapshot's sorted tools
	grantable     func() []string
	severalOwners bool
	from          time.Time
}

// Fingerprints has one for each list whose changes MCP announces.
type Fingerprints struct{ Tools, Resources, Prompts string }

// View lists what the caller can use now, by the same two tests that a call must pass.
func (s *Snapshot) View(caller *Caller, now time.Time) *View {
	if view := caller.view.Load(); view != nil && !now.Before(view.from) && !reached(view.Until, now) {
		return view
	}

	view := &View{from: now, usable: make([]bool, len(s.sorted))}
	for grant := range caller.held() {
		view.Until = earliestAfter(now, earliestAfter(now, view.Until, grant.notBefore), grant.ExpiresAt)
		if grant.active(now) {
			view.Grants = append(view.Grants, grant)
		}
	}
	view.Grants = distinct(view.Grants)
	view.severalOwners = severalOwners(view.Grants)

	usable := func(tool *Tool) bool {
		return caller.tokenAllows(tool) && (tool.Access != v1alpha1.AccessGrant || caller.granted(tool, now))
	}
	for i, tool := range s.sorted {
		if view.usable[i] = usable(tool); view.usable[i] {
			view.Tools = append(view.Tools, tool)
		}
	}
	for kind, items := range s.items {
		view.Items[kind] = slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return !usable(item.gate) })
	}
	view.Listed = s.shortList(view.Tools)
	view.Fingerprints, view.grantable = sync.OnceValue(view.fingerprints), sync.OnceValue(view.listGrantable)
	caller.view.Store(view)
	return view
}

func (v *View) fingerprints() Fingerprints {
	hash := func(items ...[]*Item) string {
		sum := sha256.New()
		for _, item := range slices.Concat(items...) {
			sum.Write(item.JSON)
		}
		return string(sum.Sum(nil))
	}
	prints := Fingerprints{fingerprint(v.Listed), hash(v.Items[ResourceItems], v.Items[TemplateItems]), hash(v.Items[PromptItems])}
	if v.severalOwners {
		prints.Tools += tooldef.GrantArgument
	}
	return prints
}

// Style is how this caller's tools are listed.
func (v *View) Style(legacy bool) tooldef.Style {
	return tooldef.Style{Legacy: legacy, OfferGrant: v.severalOwners}
}

// Permissions returns what the caller can really use under one of the view's Grants: the
// permissions of what exists that both the grant and the token's scopes hold.
func (v *View) Permissions(grant *Grant) []string {
	return matching(v.grantable(), grant.Spec.Permissions)
}

// listGrantable returns the permissions of all in the view that needs a grant, sorted.
func (v *View) listGrantable() []string {
	tools := slices.Clone(v.Tools)
	for _, item := range slices.Concat(v.Items[:]...) {
		tools = append(tools, item.gate)
	}
	var permissions []string
	for _, tool := range tools {
		if tool.Access == v1alpha1.AccessGrant {
			permissions = append(permissions, tool.Permission)
		}
	}
	slices.Sort(permissions)
	return slices.Compact(permissions)
}
