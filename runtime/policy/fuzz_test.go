package policy

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/grantway/grantway/api/v1alpha1"
)

// validPattern is the schema's rule for a Permission.
var validPattern = regexp.MustCompile(`^[^*\x00-\x1f\x7f]*\*?$`)

func patternsIn(list string) (patterns []v1alpha1.Permission) {
	for pattern := range strings.SplitSeq(list, ",") {
		if pattern != "" && utf8.ValidString(pattern) && validPattern.MatchString(pattern) {
			patterns = append(patterns, v1alpha1.Permission(pattern))
		}
	}
	return patterns
}

// fitsLiterals reports whether text is the literals in their order, with anything between them.
func fitsLiterals(literals []string, text string) bool {
	var quoted []string
	for _, literal := range literals {
		quoted = append(quoted, regexp.QuoteMeta(literal))
	}
	return regexp.MustCompile(`(?s)^` + strings.Join(quoted, ".*") + `$`).MatchString(text)
}

// Narrowing a grant to a scope, or to what an owner may give, never widens it and loses nothing.
func FuzzPermissionPatterns(f *testing.F) {
	f.Add("links:*,wiki:read", "links:read,*", "links:read")
	f.Add("a*", "a", "ab")
	f.Add("ab*,a*", "abc*,b", "abc*")
	f.Add("a.c,[a]*", "*", "abc")
	f.Fuzz(func(t *testing.T, granted, scopes, permission string) {
		if !utf8.ValidString(permission) {
			return
		}
		allow := func(patterns ...v1alpha1.Permission) bool {
			return slices.ContainsFunc(patterns, func(p v1alpha1.Permission) bool { return fitsLiterals(strings.Split(string(p), "*"), permission) })
		}
		a, b := patternsIn(granted), patternsIn(scopes)
		if covers(a, permission) != allow(a...) {
			t.Fatalf("covers is %t", covers(a, permission))
		}
		if both := intersect(a, b); allow(both...) != (allow(a...) && allow(b...)) {
			t.Fatalf("the intersection is %q", both)
		}
		for _, pattern := range a {
			if Within(pattern, b) && allow(pattern) && !allow(b...) {
				t.Fatalf("%q is not within %q", pattern, b)
			}
		}
	})
}

// A link that the gateway hands out leads to the server that gave it, whatever another server lists.
func FuzzURIRouting(f *testing.F) {
	f.Add("file:///a", "file:///{path}", "file:///b", "file:///{x}/c", "file:///d/c")
	f.Add("ui://a", "{any}", "ui://a", "", "grantway://old/ui://a")
	f.Add("grantway://new/x", "a{x}a", "aa", "grantway://{server}/{uri}", "a")
	f.Add("", "db://{a}/{b}/", "db://1/2/", "db://{", "db://1//")
	f.Fuzz(func(t *testing.T, oldURI, oldTemplate, newURI, newTemplate, link string) {
		s := &Snapshot{uris: uriRoutes{servers: map[string]*gates{}, exact: map[string]*gates{}}}
		add := func(server, uri, template string) {
			listing := Listing{Resources: []Entry{{Key: uri, JSON: []byte("{}")}}, Templates: []Entry{{Key: template, JSON: []byte("{}")}}}
			(&compilation{snapshot: s}).addResources(&gates{read: &Tool{Server: server}}, listing)
		}
		expectRoute := func(server, own string, listed bool) {
			uri, routed := s.ListedURI(server, own)
			if claimant, there := s.uris.claimant(uri); (routed || listed) && (claimant == nil || claimant.read.Server != server || there != own) {
				t.Fatalf("%s's %q is given out as %q, which does not lead there", server, own, uri)
			}
		}
		add("old", oldURI, oldTemplate)
		before, _ := s.uris.claimant(link)
		add("new", newURI, newTemplate)

		expectRoute("old", oldURI, true)
		expectRoute("new", newURI, true)
		expectRoute("old", link, false)
		expectRoute("new", link, false)
		if after, _ := s.uris.claimant(link); before != nil && after != before {
			t.Fatalf("a newer server took %q", link)
		}
		if literals := templateExpression.Split(oldTemplate, -1); utf8.ValidString(oldTemplate) && utf8.ValidString(link) {
			if got := (uriTemplate{literals: literals}).matches(link); got != fitsLiterals(literals, link) {
				t.Fatalf("matches is %t", got)
			}
		}
	})
}
