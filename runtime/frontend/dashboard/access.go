package dashboard

import (
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// The size of one page of the grid.
const gridCallers, gridTools = 25, 20

// accessPage is a grid of callers and tools or, once either is down to one, a list with the reasons.
type accessPage struct {
	Tools     []*policy.Tool
	Grid      [][]answer
	ToolPager pager

	List  []answer
	Pager pager
	// User is set if the caller is one of an issuer's, whose groups only a token would tell.
	User bool
}

type answer struct {
	Caller *policy.Caller
	policy.Explanation
}

// Verdict is the answer in a word or two.
func (a answer) Verdict() (verdict struct{ Text, Tone, Icon string }) {
	switch {
	case !a.Allowed:
		verdict.Text, verdict.Tone, verdict.Icon = "No", "plain", "minus"
	case a.NeedsApproval:
		verdict.Text, verdict.Tone, verdict.Icon = "If approved", "warn", "clock"
	case a.Conditional:
		verdict.Text, verdict.Tone, verdict.Icon = "On condition", "info", "filter"
	default:
		verdict.Text, verdict.Tone, verdict.Icon = "Yes", "good", "check"
	}
	return verdict
}

func (v *visit) showAccess() error {
	var page accessPage
	callers, now := v.State.Callers(), time.Now()
	anonymous, _ := v.State.Authenticate(policy.Credential{}, now) // no token always works
	callers = narrow(v, "caller", append(callers, anonymous), func(c *policy.Caller) string { return c.Name })
	if user, ok := policy.SubjectOf(v.param("caller")); ok && user.Kind == v1alpha1.SubjectUser && v.State.Knows(user) {
		person := policy.Person{Name: v.param("caller"), Groups: strings.Fields(strings.ReplaceAll(v.param("groups"), ",", " "))}
		page.User, callers = true, []*policy.Caller{v.State.User(person, "every scope", []permission{"*"}, time.Time{})}
	}
	tools := narrow(v, "tool", v.State.Tools(), func(t *policy.Tool) string { return t.Name })
	ask := func(caller *policy.Caller) (answers []answer) {
		for _, tool := range tools {
			answers = append(answers, answer{caller, v.State.Explain(policy.Question{Caller: caller, Tool: tool.Name, Now: now})})
		}
		return answers
	}

	if len(tools) <= 1 || len(callers) == 0 || callers[0].Name == callers[len(callers)-1].Name {
		var yes, no []answer
		for _, caller := range callers {
			for _, a := range ask(caller) {
				if a.Allowed {
					yes = append(yes, a)
				} else {
					no = append(no, a)
				}
			}
		}
		page.List, page.Pager = paginate(v, "page", "answer", slices.Concat(yes, no), pageSize)
		return v.show("access", "Access", page)
	}

	callers, page.Pager = paginate(v, "page", "token", callers, gridCallers)
	tools, page.ToolPager = paginate(v, "tools", "tool", tools, gridTools)
	page.Tools = tools
	for _, caller := range callers {
		page.Grid = append(page.Grid, ask(caller))
	}
	return v.show("access", "Access", page)
}

// narrow keeps those whose name is just what a parameter says, or if there are none, those whose name holds it.
func narrow[T any](v *visit, param string, items []T, name func(T) string) []T {
	text, wanted := v.param(param), v.search(param)
	if exact := filtered(items, func(item T) bool { return name(item) == text || shortName(name(item)) == text }); len(exact) > 0 {
		return exact
	}
	return filtered(items, func(item T) bool { return wanted(name(item)) })
}
