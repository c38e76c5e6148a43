package ops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Answer says whether a call would run, and for a no what to change.
type Answer struct {
	policy.Explanation
	Remedy string `json:"remedy,omitempty"`
	Caller string `json:"caller"`
	// Token is the name of the token that the answer is for.
	Token      string `json:"token,omitempty"`
	Permission string `json:"permission,omitempty"`
	GrantName  string `json:"grant,omitempty"`
}

// steps are the factors in the order in which a call meets them.
var steps = []policy.Factor{
	policy.ByToken, policy.ByTool, policy.ByAccess, policy.ByScope, policy.ByGrant, policy.ByArguments,
	policy.ByCondition, policy.ByServer, policy.ByCredits, policy.ByApproval, policy.ByLimit,
}

// canI takes the arguments, if there are any, as its body. Of several tokens, it answers for the one that gets furthest.
func (l Live) canI(r *http.Request, state *call.State) (any, error) {
	query := r.URL.Query()
	who := identityIn(query)
	callers, err := l.callers(state, who)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, frontend.MaxRequestBytes))
	if err != nil {
		return nil, invalid("the arguments may have %d MiB: %v", frontend.MaxRequestBytes>>20, err)
	}

	best := Answer{Explanation: policy.Refused(policy.ByToken, fault.InvalidToken, "%s has no token.", who.Caller), Caller: who.Caller}
	best.Remedy = "Check the Tenant's registration and delegation: the way in that this agent took is closed."
	if agent, ok := strings.CutPrefix(who.Caller, policy.AgentPrefix); ok {
		best.Remedy = fmt.Sprintf("Make one: grantway token create %s --scope PERMISSION", agent)
	}
	for i, caller := range callers {
		q := policy.Question{Caller: caller, Tool: query.Get("tool"), GrantID: query.Get("grant"), Now: time.Now()}
		if len(bytes.TrimSpace(body)) > 0 {
			arguments, err := rawjson.ParseArguments(body)
			if err != nil {
				return nil, invalid("the arguments must be one JSON object: %v", err)
			}
			q.Arguments = &arguments
		}
		answer, err := l.answer(r.Context(), state, q)
		if err != nil || answer.Allowed {
			return answer, err
		}
		if i == 0 || slices.Index(steps, answer.By) > slices.Index(steps, best.By) {
			best = answer
		}
	}
	if best.By == policy.ByTool {
		l.blamePins(&best, query.Get("tool"))
	}
	return best, nil
}

func (l Live) answer(ctx context.Context, state *call.State, q policy.Question) (a Answer, err error) {
	a = Answer{Caller: q.Caller.Name, Token: q.Caller.Token}
	a.Explanation, a.Remedy, err = l.Pipeline.Rehearse(ctx, state, q)
	a.Permission, a.GrantName = cmp.Or(a.Tool, &policy.Tool{}).Permission, cmp.Or(a.Grant, &policy.Grant{}).Name
	return a, err
}

// blamePins says so if a tool that is not served would be, but for its server's pins.
func (l Live) blamePins(a *Answer, name string) {
	resources, catalog := l.Resources(), l.Catalog()
	for _, server := range resources.Servers {
		if server.Spec.Pins == nil {
			continue
		}
		for _, tool := range resources.Offered(server, catalog) {
			if state := pinState(server, tool); tool.Name == name && state != Pinned {
				a.By, a.Permission = policy.ByPin, tool.Permission
				a.Reason = fmt.Sprintf("The pins of the McpServer %s withhold the tool, whose definition is %s.", server.Name, state)
				a.Remedy = fmt.Sprintf("Review it with `grantway pin %s --show`, and then pin it.", server.Name)
				return
			}
		}
	}
}
