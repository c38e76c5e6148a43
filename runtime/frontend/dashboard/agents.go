package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	agentsOnPage = 25
	usageDays    = 7
)

type agentsPage struct {
	Agents   []agentRow
	Pager    pager
	MayGrant bool
}

type agentRow struct {
	Caller, State string
	// Problem says why an Agent is not ready.
	Problem string
	// Registered is nil for an Agent.
	Registered *policy.IssuedAgent
	Tokens     []*policy.Caller
	// Usage is over usageDays. It is for admins, since an agent may also act for other owners.
	Usage store.Usage
}

func (v *visit) showAgents() error {
	wanted := v.search("q")
	rows := filtered(v.agentRows(), func(row agentRow) bool {
		return wanted(row.Caller) || row.Registered != nil && wanted(row.Registered.Name, row.Registered.Owner)
	})
	slices.SortFunc(rows, func(a, b agentRow) int { return cmp.Compare(a.Caller, b.Caller) })
	page := agentsPage{MayGrant: v.mayGrant()}
	page.Agents, page.Pager = paginate(v, "page", "agent", rows, agentsOnPage)

	v.Audit.Flush(v.ctx)
	callers := v.State.Callers()
	for i := range page.Agents {
		row := &page.Agents[i]
		row.Tokens = filtered(callers, func(c *policy.Caller) bool { return c.Name == row.Caller })
		if row.State == policy.ReasonReady && len(row.Tokens) == 0 {
			row.State, row.Problem = policy.ReasonNoTokens, "The Tenant no longer allows the way in that this agent took."
		}
		if err := v.addUsage(row); err != nil {
			return fault.StoreDown(err)
		}
	}
	return v.show("agents", "Agents", page)
}

// agentRows has those that the person made, or for an admin all.
func (v *visit) agentRows() (rows []agentRow) {
	registered := v.Owners.Agents(v.person)
	if v.person.Admin {
		registered = v.State.Issued.Agents
		for ref, status := range v.Report().Statuses {
			if ref.Kind != v1alpha1.KindAgent {
				continue
			}
			row := agentRow{Caller: policy.AgentPrefix + ref.Name, State: status.Reason}
			if !status.Ready() && status.Reason != policy.ReasonDisabled {
				row.Problem = status.Message
			}
			rows = append(rows, row)
		}
	}
	for i, agent := range registered {
		row := agentRow{Caller: policy.RegisteredPrefix + agent.ID, State: policy.ReasonReady, Registered: &registered[i]}
		if agent.Disabled {
			row.State = policy.ReasonDisabled
		}
		rows = append(rows, row)
	}
	return rows
}

func (v *visit) addUsage(row *agentRow) error {
	if !v.person.Admin {
		return nil
	}
	byTool, err := v.Store.Usage(v.ctx, row.Caller, time.Now().Add((1-usageDays)*day))
	for _, usage := range byTool {
		row.Usage.Calls += usage.Calls
		row.Usage.Failed += usage.Failed
		row.Usage.Credits += usage.Credits
	}
	return err
}

func (v *visit) disableAgent() error {
	if err := v.Owners.Disable(v.ctx, v.person, v.HTTP.PathValue("id")); err != nil {
		return err
	}
	return v.done("disabled")
}
