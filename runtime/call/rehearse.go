package call

import (
	"context"
	"fmt"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// Rehearse takes a call that the policy allows through its admission, and uses nothing up. For a no it
// also returns the thing to change. The question has no address, so limits by address are left out.
func (p *Pipeline) Rehearse(ctx context.Context, state *State, q policy.Question, allowed policy.Explanation) (policy.Explanation, string, error) {
	r := &Request{State: state, Caller: q.Caller, pipeline: p, now: q.Now}
	a := &attempt{Call: Call{Target: policy.Target{Name: q.Tool}}, tool: allowed.Tool, Decision: allowed.Decision}
	if q.Arguments != nil {
		a.args = *q.Arguments
	}
	admission := r.admission(a)
	for _, counter := range r.counters(nil, a) {
		if counter.Per != v1alpha1.PerIP {
			admission.Leases = append(admission.Leases, store.Lease{Counter: counter, Size: 1})
		}
	}
	verdict, err := p.Store.Rehearse(ctx, admission)
	if err != nil || verdict.Ruling == store.Admitted || verdict.Ruling == store.Repeated {
		return allowed, "", err
	}
	refused, remedy := explainVerdict(verdict, admission, allowed)
	refused.Tool, refused.Grant = allowed.Tool, allowed.Grant
	return refused, remedy, nil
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
