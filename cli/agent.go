package cli

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

func newAgentCommand() *cobra.Command {
	return commandGroup("agent", "List and disable agents, registered ones too", newAgentListCommand(), newAgentDisableCommand())
}

func newAgentListCommand() *cobra.Command {
	var report reportFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List Agents and registered agents, with the tokens that work",
		Example: `  grantway agent list -n acme
  grantway agent list --data grantway-data -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			columns := []string{"CALLER", "STATE", "TOKENS", "GROUPS", "OWNER", "NAME"}
			return showList(cmd, &report, "/admin/agents", "There are no agents. Make one with: grantway token create", columns, func(a ops.Agent) []string {
				var tokens []string
				for _, token := range a.Tokens {
					tokens = append(tokens, token.Name)
				}
				return []string{a.Caller, a.State, listCell(tokens), listCell(a.Groups), a.Owner, terminal.Summary(a.Name)}
			})
		},
	}
	report.addTo(cmd)
	return cmd
}

func newAgentDisableCommand() *cobra.Command {
	var target changeFlags
	cmd := &cobra.Command{
		Use:   "disable AGENT",
		Short: "Refuse all of an agent's tokens",
		Long: `Refuse all of an agent's tokens. An Agent stays disabled if its manifest is applied
again, until spec.disabled and spec.disabledAt are removed. A registered agent is disabled for good.`,
		Example: `  grantway agent disable atlas -n acme
  grantway agent disable registered:crawler-k3m9x2pq7d --data grantway-data`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(target.agentNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch subject, _ := policy.SubjectOf(callerName(args[0])); subject.Kind {
			case v1alpha1.SubjectRegisteredAgent:
				return target.changeStored(cmd, args[0], "/admin/agents/"+url.PathEscape(subject.Name)+"/disable", "Disabled "+args[0])
			case v1alpha1.SubjectAgent:
				change := manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindAgent, Name: subject.Name}, Edit: switchOff("disabled")}
				done := agentIs(subject.Name, func(a ops.Agent) bool { return a.State == policy.ReasonDisabled })
				return target.apply(cmd, change, done, "Disabled the Agent "+subject.Name)
			default:
				return fmt.Errorf("%q is not an agent; write an Agent's name, or registered:ID", args[0])
			}
		},
	}
	target.addTo(cmd)
	return cmd
}

func agentIs(name string, test func(ops.Agent) bool) inForce {
	return lists("/admin/agents", func(a ops.Agent) bool { return a.Caller == policy.AgentPrefix+name && test(a) })
}
