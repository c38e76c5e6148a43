package call

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// Rehearse takes a call through its decision and its admission, and uses nothing up. For a no it
// also returns the thing to change. The question has no address, so limits by address are left out.
func (p *Pipeline) Rehearse(ctx context.Context, state *State, q policy.Question) (policy.Explanation, string, error) {
	if anyone := p.Begin("", netip.Addr{}); anyone.authenticateFresh() != nil {
		return policy.Refused(policy.ByStaleness, fault.PolicyStale, "The gateway has been cut off from its policy for over %s.", state.Settings.MaxStaleness),
			"Restore its contact with the API server and the store.", nil
	}
	allowed := state.Explain(q)
	if !allowed.Allowed {
		refused, remedy := state.Remedy(q, allowed)
		return refused, remedy, nil
	}

	r := &Request{State: state, Caller: q.Caller, pipeline: p, now: q.Now}
	if strings.HasPrefix(q.Caller.Name, policy.UserPrefix) {
		r.jwt = "supposed"
	}
	a := &attempt{Call: Call{Target: policy.Target{Name: q.Tool}, GrantID: q.GrantID}, tool: allowed.Tool, Decision: allowed.Decision}
	if q.Arguments != nil {
		a.args = *q.Arguments
	}
	if q.Arguments != nil && a.tool.Server == policy.BuiltinServer && a.tool.Name == policy.CallTool {
		return r.rehearseInner(ctx, a, q)
	}
	refused, remedy := r.serverObstacle(a)
	if remedy == "" {
		var err error
		if refused, remedy, err = r.admissionObstacle(ctx, a, allowed); remedy == "" {
			return allowed, "", err
		}
	}
	refused.Tool, refused.Grant = allowed.Tool, allowed.Grant
	return refused, remedy, nil
}

// rehearseInner answers for the tool that call_tool names.
func (r *Request) rehearseInner(ctx context.Context, a *attempt, q policy.Question) (policy.Explanation, string, error) {
	if err := a.unwrap(); err != nil {
		return refusedBy(policy.ByArguments, err), "Correct the arguments.", nil
	}
	inner, _ := a.arguments() // unwrap has read them
	q.Tool, q.Arguments, q.GrantID = a.Name, &inner, a.GrantID
	return r.pipeline.Rehearse(ctx, r.State, q)
}

func refusedBy(factor policy.Factor, err error) policy.Explanation {
	refusal := fault.From(err)
	return policy.Refused(factor, refusal.Code, "%s", refusal.Message)
}

// serverObstacle is what keeps the gateway from even trying the tool's server. The remedy is "" if nothing does.
func (r *Request) serverObstacle(a *attempt) (refused policy.Explanation, remedy string) {
	server := a.tool.Server
	switch _, err := r.credentialsFor(server, a.Grant); {
	case err != nil && a.Grant.CredentialsFor(server) != nil:
		return refusedBy(policy.ByServer, err), fmt.Sprintf("Repair the credentials of the grant %s; see `grantway status`.", a.Grant.Name)
	case err != nil:
		return refusedBy(policy.ByServer, err), "Call with a token from one of the Tenant's issuers, or give the grant credentials."
	case server != policy.BuiltinServer && r.State.Backends[server] == nil:
		return policy.Refused(policy.ByServer, fault.UpstreamUnavailable, "The McpServer %s can't be reached as it is set up.", server),
			"Repair it; see `grantway status`."
	default:
		return refused, ""
	}
}

// admissionObstacle is the limit, cap or approval that would stop the call. The remedy is "" if none would.
func (r *Request) admissionObstacle(ctx context.Context, a *attempt, allowed policy.Explanation) (refused policy.Explanation, remedy string, err error) {
	admission := r.admission(a)
	for _, counter := range r.counters(nil, a) {
		if counter.Per != v1alpha1.PerIP {
			admission.Leases = append(admission.Leases, store.Lease{Counter: counter, Size: 1})
		}
	}
	verdict, err := r.pipeline.Store.Rehearse(ctx, admission)
	if err == nil && verdict.Ruling != store.Admitted && verdict.Ruling != store.Repeated {
		refused, remedy = explainVerdict(verdict, admission, allowed)
	}
	return refused, remedy, err
}

func explainVerdict(verdict store.Verdict, admission *store.Admission, allowed policy.Explanation) (policy.Explanation, string) {
	refusal := fault.From(refusalOf(verdict, allowed.Tool))
	switch verdict.Ruling {
	case store.RateLimited:
		var full store.Lease
		for _, lease := range admission.Leases {
			if lease.Size == 0 && lease.EndsAt.After(full.EndsAt) {
				full = lease
			}
		}
		return policy.Refused(policy.ByLimit, refusal.Code, "The limit %q allows %d in %s, and is used up.", full.Policy, full.Count, full.Window),
			fmt.Sprintf("Wait until %s, or raise the count in the RateLimitPolicy %s.", full.EndsAt.UTC().Format(time.RFC3339), full.Policy)
	case store.OutOfCredits:
		balance, whose := verdict.Balance, verdict.Balance.Caller
		if balance.Grant != "" {
			whose = "the grant " + balance.Grant
		}
		return policy.Refused(policy.ByCredits, refusal.Code, "The call's cost is %d, and %s has %d of %d credits left (resets: %s).",
			allowed.Tool.Cost, whose, *balance.Left, *balance.Limit, balance.Resets), fmt.Sprintf("Raise credits.limit of %s.", whose)
	case store.ApprovalPending:
		return policy.Refused(policy.ByApproval, refusal.Code, "The grant %q has this call wait for approval.", allowed.Decision.HeldBy[0]),
			"Once the call has been made, find it with `grantway approvals list` and approve it."
	case store.ApprovalDenied:
		return policy.Refused(policy.ByApproval, refusal.Code, "This call has been denied."), "Change the decision: grantway approvals approve " + verdict.ID
	case store.TooManyApprovals:
		return policy.Refused(policy.ByApproval, refusal.Code, "%s", refusal.Message), "Decide the calls in `grantway approvals list`."
	case store.Conflicting:
		return policy.Refused(policy.ByArguments, refusal.Code, "%s", refusal.Message), "Use a new request_id."
	default:
		return policy.Refused(policy.ByLimit, refusal.Code, "%s", refusal.Message), "Wait for the stored results to end."
	}
}
