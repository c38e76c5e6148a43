package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
)

const (
	defaultMaxRounds   = 8
	defaultTokenBudget = 200_000
)

func (c *compilation) compileAgentRun() {
	if c.Tenant.Spec.AgentRun == nil {
		return
	}
	run := *c.Tenant.Spec.AgentRun
	if c.snapshot.profiles[string(run.Profile)] == nil {
		// The Tenant is the cluster admin's, and stays Ready whatever its namespace lacks.
		c.report.Statuses[Ref{v1alpha1.KindTenant, c.Tenant.Name}].warn("spec.agentRun.profile", "the ModelProfile %q is missing or not Ready, so the agent loop is off", run.Profile)
		return
	}
	run.MaxRounds = cmp.Or(run.MaxRounds, defaultMaxRounds)
	run.TokenBudget = cmp.Or(run.TokenBudget, defaultTokenBudget)
	run.TreeTokenBudget = cmp.Or(run.TreeTokenBudget, 2*min(run.TokenBudget, math.MaxInt64/2))
	c.snapshot.Settings.AgentRun = &run
}

// RunProfile returns the profile of a caller's run, by its name, its model, both or neither.
// Of several that have the model, the Tenant's own comes first, and then the first by name.
func (s *Snapshot) RunProfile(caller *Caller, name, model string) (*Profile, error) {
	switch {
	case caller.Anonymous():
		return nil, Unauthenticated()
	case s.Settings.AgentRun == nil:
		return nil, fault.New(fault.AgentRunDisabled, "The agent loop is off here. Call the tools yourself, or ask the tenant's admin to set up agentRun.")
	}
	fits := func(p *Profile) bool { return cmp.Or(name, p.Name) == p.Name && cmp.Or(model, p.Model) == p.Model }
	if standard := s.profiles[string(s.Settings.AgentRun.Profile)]; fits(standard) {
		return standard, nil
	}
	own := subjectsOf(caller.Name, caller.Groups)
	for _, candidate := range slices.Sorted(maps.Keys(s.profiles)) {
		if profile := s.profiles[candidate]; fits(profile) && selects(profile.subjects, own) {
			return profile, nil
		}
	}
	// The same answer for one that does not exist, so that nobody learns the names of others'.
	return nil, fault.New(fault.PermissionDenied, "No model profile that you may use has that profile_name or model. Leave both out for the default.")
}
