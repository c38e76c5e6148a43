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

// warnUnmatched points out the patterns that would silently allow, or limit, nothing.
func (c *compilation) warnUnmatched(patterns []v1alpha1.Permission, status *Status, field string) {
	for i, pattern := range patterns {
		prefix := strings.TrimSuffix(string(pattern), "*")
		at, _ := slices.BinarySearch(c.permissions, prefix)
		if at < len(c.permissions) && matches(string(pattern), c.permissions[at]) || c.mayMatchUnknownTool(string(pattern)) {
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
