package cli

import (
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/store"
)

func newApprovalsCommand() *cobra.Command {
	var report reportFlags
	list := &cobra.Command{
		Use:   "list",
		Short: "List the calls that await a decision, or have one that is still in force",
		Example: `  grantway approvals list -n acme
  grantway approvals list --data grantway-data -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			columns := []string{"ID", "STATE", "EXPIRES", "CALLER", "OWNER", "TOOL", "ARGUMENTS"}
			return showList(cmd, &report, "/admin/approvals", "No call awaits approval.", columns, func(a store.Approval) []string {
				return []string{a.ID, a.State, a.ExpiresAt.Local().Format(time.RFC3339), a.Caller, a.Owner, a.Tool, string(a.Arguments)}
			})
		},
	}
	report.addTo(list)
	return commandGroup("approvals", "Decide the calls that wait for a person", list,
		newDecisionCommand("approve", "Let the identical call run once", "Approved: %s may call %s once, with %s"),
		newDecisionCommand("deny", "Refuse the identical call until the approval expires", "Denied: %s may not call %s with %s"))
}

func newDecisionCommand(verb, short, outcome string) *cobra.Command {
	var report reportFlags
	cmd := &cobra.Command{
		Use:               verb + " ID",
		Short:             short,
		Example:           "  grantway approvals " + verb + " k3m9x2pq7d4a -n acme",
		Args:              takes(1),
		ValidArgsFunction: inTurn(report.approvalIDs()),
		RunE: func(cmd *cobra.Command, args []string) error {
			return showChange(cmd, &report, "/admin/approvals/"+url.PathEscape(args[0])+"/"+verb, func(a store.Approval) string {
				return fmt.Sprintf(outcome, a.Caller, a.Tool, a.Arguments)
			})
		},
	}
	report.addTo(cmd)
	return cmd
}
