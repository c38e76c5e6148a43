package ops

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// grants lists ToolGrants and issued grants. A caller's are those that name it or one of its groups.
func (l Live) grants(r *http.Request, state *call.State) (any, error) {
	query := r.URL.Query()
	name, owner, caller := query.Get("name"), query.Get("owner"), query.Get("caller")
	names := []string{caller}
	for _, agent := range l.describeAgents(state) {
		for _, group := range agent.Groups {
			if agent.Caller == caller {
				names = append(names, policy.NameOf(v1alpha1.Subject{Kind: v1alpha1.SubjectGroup, Name: group}))
			}
		}
	}
	named := func(subject v1alpha1.Subject) bool { return slices.Contains(names, policy.NameOf(subject)) }
	return l.Owners.Describe(r.Context(), slices.DeleteFunc(state.Grants(), func(g *policy.Grant) bool {
		return cmp.Or(name, g.Name) != g.Name || cmp.Or(owner, g.Owner) != g.Owner || caller != "" && !slices.ContainsFunc(g.Spec.Subjects, named)
	}))
}

// Suggestion is the narrowest grant that covers what a caller has done under one of its grants.
type Suggestion struct {
	// Grant is nil if nothing that was used is still served.
	Grant *v1alpha1.ToolGrant `json:"grant,omitempty"`
	// Replaces names the grant that the calls ran under.
	Replaces string `json:"replaces"`
	// Calls counts them by permission.
	Calls map[string]int64 `json:"calls"`
	// Notes say what to check before applying it.
	Notes []string `json:"notes,omitempty"`
}

func (l Live) suggest(r *http.Request, state *call.State) (any, error) {
	query := r.URL.Query()
	subject, ok := policy.SubjectOf(query.Get("caller"))
	since, err := time.Parse(time.RFC3339Nano, query.Get("since"))
	if !ok || err != nil {
		return nil, invalid("a suggestion needs a time, and a caller written agent:NAME, user:ISSUER/ID or registered:ID")
	}
	used, err := l.Pipeline.Store.GrantedCalls(r.Context(), query.Get("caller"), since)
	suggestions := []Suggestion{}
	for len(used) > 0 {
		end := slices.IndexFunc(used, func(c store.GrantedCalls) bool { return c.Grant != used[0].Grant || c.Owner != used[0].Owner })
		if end < 0 {
			end = len(used)
		}
		suggestions, used = append(suggestions, narrow(state, subject, used[:end])), used[end:]
	}
	return suggestions, err
}

// narrow keeps every restriction of the grant that was used, or else the result would be wider in that respect.
func narrow(state *call.State, subject v1alpha1.Subject, used []store.GrantedCalls) Suggestion {
	s := Suggestion{Replaces: used[0].Grant, Calls: map[string]int64{}}
	note := func(format string, args ...any) { s.Notes = append(s.Notes, fmt.Sprintf(format, args...)) }
	original := state.Grant(s.Replaces)
	if original == nil || original.Owner != used[0].Owner || original.State(time.Now()) != policy.StateActive {
		note("The grant %s is no longer in force, so nothing is suggested in its place.", s.Replaces)
		return s
	}

	spec := original.Spec.DeepCopy()
	spec.Subjects, spec.Permissions, spec.NotBefore = []v1alpha1.Subject{subject}, nil, nil
	for _, calls := range used {
		permission := state.PermissionOf(calls.Server, calls.Tool)
		switch {
		case permission == "" || !policy.Within(v1alpha1.Permission(permission), original.Spec.Permissions):
			note("%s was used too, but is no longer served or granted.", calls.Tool)
		case strings.Contains(permission, "*"):
			note("%s was used too, but a grant can't name its permission alone. Give it another in toolRules.", calls.Tool)
		default:
			s.Calls[permission] += calls.Calls
			spec.Permissions = append(spec.Permissions, v1alpha1.Permission(permission))
		}
	}
	if len(spec.Permissions) == 0 {
		return s
	}
	slices.Sort(spec.Permissions)
	spec.Permissions = slices.Compact(spec.Permissions)

	if original.Issued {
		spec.Credentials = nil // they are in the clear here, and are the owner's alone
		note("%s issued the original. A ToolGrant has none of their credentials, and they can't revoke it, so better have them issue these permissions.", original.Owner)
	}
	if len(original.Spec.Subjects) > 1 || original.Spec.Subjects[0] != subject {
		note("The original has other callers too, so take this one out of it in place of revoking it.")
	}
	if spec.Credits != nil {
		note("Credits are counted by a grant's name, so this cap starts full.")
	}
	s.Grant = &v1alpha1.ToolGrant{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindToolGrant},
		ObjectMeta: metav1.ObjectMeta{Name: narrowedName(original, subject)}, Spec: *spec,
	}
	return s
}

// narrowedName tells apart the suggestions for the several callers of one grant.
func narrowedName(original *policy.Grant, subject v1alpha1.Subject) string {
	word := func(name string) string {
		parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		return strings.TrimRight(fmt.Sprintf("%.120s", strings.Join(parts, "-")), "-")
	}
	if name := word(original.Name); !strings.Contains(name, word(subject.Name)) {
		return name + "-" + word(subject.Name) + "-narrow"
	}
	return word(original.Name) + "-narrow"
}
