package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
)

// matches reports whether a name fits a pattern, in which a trailing * matches any rest.
func matches(pattern, name string) bool {
	prefix, wild := strings.CutSuffix(pattern, "*")
	return wild && strings.HasPrefix(name, prefix) || pattern == name
}

// covers reports whether any of the patterns matches a permission.
func covers(patterns []v1alpha1.Permission, permission string) bool {
	for _, pattern := range patterns {
		if matches(string(pattern), permission) {
			return true
		}
	}
	return false
}

// Within reports whether all that a pattern matches is matched by one of some others.
func Within(pattern v1alpha1.Permission, others []v1alpha1.Permission) bool {
	return covers(others, string(pattern))
}

// intersect returns patterns that match just what both lists do.
func intersect(a, b []v1alpha1.Permission) (both []v1alpha1.Permission) {
	for _, pattern := range slices.Concat(a, b) {
		if Within(pattern, a) && Within(pattern, b) && !Within(pattern, both) {
			both = append(both, pattern)
		}
	}
	return both
}

// Tools returns the tools that anybody can be shown, by name. The caller must not change the list.
func (s *Snapshot) Tools() []*Tool { return s.sorted }

// Grantable returns the permissions that some patterns match, of all that exists and needs a grant, sorted.
func (s *Snapshot) Grantable(patterns []v1alpha1.Permission) []string {
	return matching(s.grantable, patterns)
}

// warnUnmatched points out the patterns that would silently allow, or limit, nothing.
func (c *compilation) warnUnmatched(patterns []v1alpha1.Permission, status *Status, field string) {
	for i, pattern := range patterns {
		prefix := strings.TrimSuffix(string(pattern), "*")
		at, _ := slices.BinarySearch(c.permissions, prefix)
		if at < len(c.permissions) && matches(string(pattern), c.permissions[at]) || c.mayMatchUnknownTool(string(pattern)) || pattern == v1alpha1.OwnerScope {
			continue
		}
		hint := ""
		if tool := c.snapshot.tools[string(pattern)]; tool != nil {
			hint = fmt.Sprintf("; the tool of that name needs %q", tool.Permission)
		}
		status.warn(fmt.Sprintf("%s[%d]", field, i), "%q matches no tool's permission%s", pattern, hint)
	}
}

// mayMatchUnknownTool reports whether a pattern could be meant for a server whose tools have not been seen yet.
func (c *compilation) mayMatchUnknownTool(pattern string) bool {
	return slices.ContainsFunc(c.unlisted, func(server *v1alpha1.McpServer) bool {
		own := server.Name + ":"
		return strings.HasPrefix(pattern, own) || matches(pattern, own) ||
			slices.ContainsFunc(server.Spec.ToolRules, func(rule v1alpha1.ToolRule) bool {
				return rule.Permission != "" && matches(pattern, rule.Permission)
			})
	})
}
