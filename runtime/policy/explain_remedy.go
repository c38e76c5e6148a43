package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
)

// Remedy returns a no with the one thing to change. It looks through all of the tenant's
// grants, for those that a caller does not hold because they are revoked or broken.
func (s *Snapshot) Remedy(q Question, e Explanation) (Explanation, string) {
	switch agent, isAgent := strings.CutPrefix(q.Caller.Name, AgentPrefix); {
	case e.By == ByToken && q.Caller.disabled && isAgent:
		return e, fmt.Sprintf("Remove spec.disabled and spec.disabledAt from the Agent %s.", agent)
	case e.By == ByToken && !isAgent:
		return e, "Register the agent anew."
	case e.By == ByTool:
		return e, "Check the name with `grantway tools`, and the server with `grantway status`. A tool whose access is Hidden is not served."
	case e.By == ByToken || e.By == ByScope && isAgent:
		permission := "PERMISSION"
		if e.Tool != nil {
			permission = e.Tool.Permission
		}
		return e, fmt.Sprintf("Give it a token with that scope: grantway token create %s --scope %s", agent, shellWord(permission))
	case e.By == ByScope && strings.HasPrefix(q.Caller.Name, UserPrefix):
		return e, fmt.Sprintf("Have the issuer put %q in the token, or add it to the issuer's impliedScopes. To suppose that the token has it, add --scope.", e.Tool.Permission)
	case e.By == ByScope:
		return e, fmt.Sprintf("Add %q to the Tenant's registration.scopes.", e.Tool.Permission)
	case e.By == ByAccess:
		return e, fmt.Sprintf("Call with an Agent's token, or change the tool's access in the McpServer %s.", e.Tool.Server)
	case e.By == ByCondition:
		return e, fmt.Sprintf("Change the arguments, or the condition of the grant %s.", e.Grant.Name)
	case e.By == ByArguments:
		return e, "Correct the arguments."
	case e.Code == fault.GrantAmbiguous:
		return e, "Pick a grant, by grant_id or --grant."
	default:
		return s.grantRemedy(q, e)
	}
}

func (s *Snapshot) grantRemedy(q Question, e Explanation) (Explanation, string) {
	if e.Grant == nil {
		subjects := subjectsOf(q.Caller.Name, q.Caller.Groups)
		own := slices.DeleteFunc(s.Grants(), func(g *Grant) bool { return !selects(g.Spec.Subjects, subjects) })
		e = e.withMiss(q, e.Tool, slices.Values(own))
	}
	switch {
	case e.Grant != nil && len(e.Grant.Status.Faults) > 0:
		return e, fmt.Sprintf("Repair the grant %s: %s", e.Grant.Name, e.Grant.Status.Message)
	case e.Grant != nil && e.Grant.State(q.Now) == ReasonNotYetValid:
		return e, fmt.Sprintf("Wait for the grant %s to start, or move its spec.notBefore.", e.Grant.Name)
	case e.Grant != nil && e.Grant.Issued:
		return e, fmt.Sprintf("Ask %s to issue a new grant.", e.Grant.Owner)
	case e.Grant != nil && e.Grant.State(q.Now) == ReasonExpired:
		return e, fmt.Sprintf("Move spec.expiresAt of the grant %s.", e.Grant.Name)
	case q.GrantID != "":
		return e, "Pick another grant, or none."
	default:
		return e, fmt.Sprintf("Grant it: grantway grant create NAME --to %s --permission %s", shellWord(q.Caller.Name), shellWord(e.Tool.Permission))
	}
}

// shellWord quotes a part of a command that is meant to be pasted, since upstreams choose their tools' names.
func shellWord(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return !safeInName(r) && !strings.ContainsRune(":./@", r) }) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Suppose returns a caller as it would be in more groups and, unless scopes is empty, with those scopes.
func (s *Snapshot) Suppose(caller *Caller, groups []string, scopes []v1alpha1.Permission) *Caller {
	if len(groups)+len(scopes) == 0 {
		return caller
	}
	supposed := s.newCaller(caller.Name, slices.Concat(caller.Groups, groups))
	supposed.UID, supposed.Token, supposed.cap, supposed.scopes = caller.UID, caller.Token, caller.cap, caller.scopes
	supposed.expiresAt, supposed.disabled, supposed.needsGrant = caller.expiresAt, caller.disabled, caller.needsGrant
	if len(scopes) > 0 {
		supposed.scopes = scopes
	}
	return supposed
}

// Offered returns the tools that one server would serve if it had no pins.
func (r *Resources) Offered(server *v1alpha1.McpServer, catalog Catalog) []*Tool {
	alone, unpinned := *r, *server
	unpinned.Spec.Pins = nil
	alone.Servers, alone.Agents, alone.Grants, alone.Issued = []*v1alpha1.McpServer{&unpinned}, nil, nil, Issued{}
	snapshot, _ := new(Compiler).Compile(alone, catalog, server.CreationTimestamp.Time)
	return slices.DeleteFunc(snapshot.sorted, func(tool *Tool) bool { return tool.Server != server.Name })
}

// PermissionOf returns what a call in the audit log needs today, or "" if that is no longer served.
func (s *Snapshot) PermissionOf(server, recorded string) string {
	target := Target{Name: recorded}
	// The name of a tool has no slash, and that of a method has.
	if method, name, _ := strings.Cut(recorded, ":"); strings.Contains(method, "/") {
		target = Target{Method: method, Name: name}
	}
	tool, _ := s.resolve(target)
	if target.Method != "" && target.Name == "" {
		tool = cmp.Or(s.uris.servers[server], &gates{}).read
	}
	if tool == nil || tool.Server != server {
		return ""
	}
	return tool.Permission
}
