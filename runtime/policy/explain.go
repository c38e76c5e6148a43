package policy

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Question asks whether a caller may call a tool.
type Question struct {
	Caller *Caller
	// Tool is the listed name.
	Tool string
	// Arguments is nil to ask about the tool as such. Otherwise it loses the gateway's own, as a call's do.
	Arguments *rawjson.Arguments
	// GrantID picks a grant, or is "".
	GrantID string
	Now     time.Time
}

// Factor is the kind of thing that decided.
type Factor string

// The factors. Those from ByPin on take more than a snapshot to know, so Explain gives none of them.
const (
	ByToken     Factor = "token"
	ByTool      Factor = "tool"
	ByAccess    Factor = "access"
	ByScope     Factor = "scope"
	ByGrant     Factor = "grant"
	ByCondition Factor = "condition"
	ByArguments Factor = "arguments"
	ByPin       Factor = "pin"
	ByLimit     Factor = "limit"
	ByCredits   Factor = "credits"
	ByApproval  Factor = "approval"
	ByServer    Factor = "server"
	ByStaleness Factor = "staleness"
)

// Explanation is an answer with its reason. It is for admins: it names what a refusal keeps from the caller.
type Explanation struct {
	Allowed bool   `json:"allowed"`
	By      Factor `json:"decided_by"`
	// Code is the error that the call would get, or "".
	Code   fault.Code `json:"code,omitempty"`
	Reason string     `json:"reason"`
	// Conditional marks a yes that holds only for arguments that meet the grant's condition.
	Conditional bool `json:"conditional,omitempty"`
	// NeedsApproval marks a yes for which a person must approve each call.
	NeedsApproval bool `json:"needs_approval,omitempty"`

	// Tool is nil if there is none. Grant is the one that allows the call, or the nearest miss, or nil.
	Tool  *Tool  `json:"-"`
	Grant *Grant `json:"-"`
	// Decision is what a call that is allowed would take to its admission.
	Decision Decision `json:"-"`
}

// Explain answers a question by the steps that a call takes, up to its admission. Without
// arguments it costs about as much as a call's decision, so it can be asked of every caller and tool.
func (s *Snapshot) Explain(q Question) Explanation {
	tool, _, err := s.Find(q.Caller, Target{Name: q.Tool})
	var e Explanation
	switch {
	case !q.Caller.Works(q.Now):
		e = q.Caller.explainToken()
	case err != nil:
		e = q.explainReach(tool, err)
	case q.Arguments != nil:
		e = q.explainCall(tool)
	case tool.Access == v1alpha1.AccessGrant:
		e = q.explainGrants(tool)
	default:
		e = allowed(tool, Decision{})
	}
	e.Tool = tool
	return e
}

// Refused is a no.
func Refused(by Factor, code fault.Code, format string, args ...any) Explanation {
	return Explanation{By: by, Code: code, Reason: fmt.Sprintf(format, args...)}
}

func (c *Caller) explainToken() Explanation {
	if c.disabled {
		return Refused(ByToken, fault.InvalidToken, "%s is disabled.", c.Name)
	}
	return Refused(ByToken, fault.InvalidToken, "The token %q has expired or been revoked.", c.Token)
}

func (q Question) explainReach(tool *Tool, err error) Explanation {
	switch code := fault.From(err).Code; {
	case tool == nil:
		return Refused(ByTool, code, "No tool named %.128q is served.", q.Tool)
	case q.Caller.Anonymous():
		return Refused(ByAccess, code, "The tool is not public, so it takes a token.")
	case covers(q.Caller.scopes, tool.Permission):
		return Refused(ByAccess, code, "The tool's access is %s, and this kind of caller can use only what it is granted.", tool.Access)
	default:
		return Refused(ByScope, code, "The token %q lacks the scope %q.", q.Caller.Token, tool.Permission)
	}
}

func allowed(tool *Tool, decision Decision) Explanation {
	e := Explanation{Allowed: true, By: ByAccess, Grant: decision.Grant, Decision: decision, NeedsApproval: len(decision.HeldBy) > 0}
	switch tool.Access {
	case v1alpha1.AccessGrant:
		e.By, e.Reason = ByGrant, fmt.Sprintf("The token has the scope %q, and the grant %q of %s allows it.", tool.Permission, e.Grant.Name, e.Grant.Owner)
	case v1alpha1.AccessToken:
		e.By, e.Reason = ByScope, fmt.Sprintf("The token has the scope %q, and the tool needs no grant.", tool.Permission)
	case v1alpha1.AccessPublic:
		e.Reason = "The tool is public."
	default:
		e.Reason = "The tool is built in."
	}
	if e.NeedsApproval {
		e.Reason += fmt.Sprintf(" The grant %q has each call wait for approval.", slices.Min(decision.HeldBy))
	}
	return e
}

func (q Question) explainCall(tool *Tool) Explanation {
	call := Call{Caller: q.Caller, Tool: tool, Arguments: q.Arguments, GrantID: q.GrantID, Now: q.Now}
	if tool.Idempotency == v1alpha1.IdempotencyRequired && q.Arguments.Values[tooldef.RequestArgument] == nil {
		call.Key = "any-new-key" // a client makes one up for each action
	}
	if !tool.Definition.Declares(tooldef.GrantArgument) {
		q.GrantID, _ = PickGrant(q.GrantID, q.Arguments.Values[tooldef.GrantArgument]) // Decide reports its error
	}

	decision, err := call.Decide()
	if err == nil {
		return allowed(tool, decision)
	}
	switch refusal := fault.From(err); refusal.Code {
	case fault.InvalidArguments:
		return Refused(ByArguments, refusal.Code, "%s", refusal.Message)
	case fault.GrantAmbiguous:
		return Refused(ByGrant, refusal.Code, "%s", refusal.Message)
	default:
		covering, _, err := call.coveringGrants(q.GrantID)
		if err != nil {
			return q.explainNoGrant(tool, err)
		}
		return unmetCondition(distinct(covering))
	}
}

// explainGrants says yes if some arguments may be allowed. It prefers a grant that allows all of them.
func (q Question) explainGrants(tool *Tool) Explanation {
	call := Call{Caller: q.Caller, Tool: tool, Now: q.Now}
	covering, _, err := call.coveringGrants(q.GrantID)
	if err != nil {
		return q.explainNoGrant(tool, err)
	}
	covering = distinct(covering)
	known := &facts{tool: tool.Name, caller: q.Caller.Name, now: q.Now}
	var certain, possible []*Grant
	for _, grant := range covering {
		switch grant.condition.withoutArguments(known) {
		case types.True:
			certain = append(certain, grant)
		case types.False:
		default:
			possible = append(possible, grant)
		}
	}
	if len(certain)+len(possible) == 0 {
		return unmetCondition(covering)
	}

	grant := slices.Concat(certain, possible)[0]
	_, heldBy := call.approval(grant.Owner, known)
	e := allowed(tool, Decision{Grant: grant, HeldBy: heldBy})
	if e.Conditional = len(certain) == 0; e.Conditional {
		e.By, e.Reason = ByCondition, e.Reason+" The arguments must meet its condition: "+grant.Spec.Condition
	} else if severalOwners(certain) {
		e.Reason += " Another owner's grant does too, so the call must pick one by grant_id."
	}
	return e
}

func (q Question) explainNoGrant(tool *Tool, err error) Explanation {
	e := Refused(ByGrant, fault.From(err).Code, "No active grant allows %q.", tool.Permission)
	if q.GrantID != "" {
		e.Reason = fmt.Sprintf("The caller holds no active grant %.128q that allows %q.", q.GrantID, tool.Permission)
	}
	return e.withMiss(q, tool, q.Caller.held())
}

// withMiss names the first of some grants that would allow the call if it were in force.
func (e Explanation) withMiss(q Question, tool *Tool, grants iter.Seq[*Grant]) Explanation {
	for grant := range grants {
		if covers(grant.Spec.Permissions, tool.Permission) && cmp.Or(q.GrantID, grant.Name) == grant.Name && (e.Grant == nil || grant.Name < e.Grant.Name) {
			e.Grant = grant
		}
	}
	if e.Grant != nil {
		e.Reason += fmt.Sprintf(" The grant %q would, but its state is %s.", e.Grant.Name, e.Grant.State(q.Now))
	}
	return e
}

func unmetCondition(covering []*Grant) Explanation {
	grant := covering[0]
	e := Refused(ByCondition, fault.PermissionDenied, "The condition of the grant %q is not met: %s", grant.Name, strings.TrimSpace(grant.Spec.Condition))
	e.Grant = grant
	return e
}

// withoutArguments returns types.True or types.False if the condition gives that for any arguments.
func (c *condition) withoutArguments(known *facts) ref.Val {
	if c == nil {
		return types.True
	}
	ctx := context.Background()
	if c.loops {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, conditionBudget)
		defer cancel()
	}
	result, _, _ := c.program.ContextEval(ctx, unknownArguments{known}) // an error is its result too
	return result
}

// unknownArguments makes each use of args an error, which && and || pass over if their other side decides.
type unknownArguments struct{ *facts }

func (u unknownArguments) ResolveName(name string) (any, bool) {
	if name == "args" {
		return nil, false
	}
	return u.facts.ResolveName(name)
}
