package cli

import (
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
)

func newStatusCommand() *cobra.Command {
	var (
		report reportFlags
		all    bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the tenant and its servers fare, and what needs attention",
		Long: `Show each resource as the running gateway has it, with its warnings and the tools that
are withheld. The table leaves out Agents and grants that are ready and have no warning.`,
		Example: `  grantway status -n acme
  grantway status --data grantway-data -o json | jq '.[] | select(.ready | not)'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var statuses []ops.Status
			if err := report.ask(cmd, http.MethodGet, "/admin/status", nil, &statuses); err != nil {
				return err
			}
			if report.json() {
				return printArray(cmd, statuses...)
			}
			return printStatuses(cmd, statuses, all)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every Agent and grant")
	report.addTo(cmd)
	return cmd
}

func printStatuses(cmd *cobra.Command, statuses []ops.Status, all bool) error {
	quiet := map[string]int{}
	rows := [][]string{{"KIND", "NAME", "STATE", "MESSAGE"}}
	for _, s := range statuses {
		if !all && s.Ready && len(s.Warnings) == 0 && slices.Contains([]string{v1alpha1.KindAgent, v1alpha1.KindToolGrant}, s.Kind) {
			quiet[s.Kind]++
			continue
		}
		rows = append(rows, []string{s.Kind, s.Name, s.Reason, s.Message})
		for _, warning := range s.Warnings {
			rows = append(rows, []string{s.Kind, s.Name, "Warning", warning})
		}
		for _, tool := range s.Withheld {
			rows = append(rows, []string{s.Kind, s.Name, "Withheld", tool.Name + ": " + tool.Reason})
		}
	}
	err := terminal.Table(cmd.OutOrStdout(), rows)
	if len(quiet) > 0 {
		terminal.Say(cmd.ErrOrStderr(), "Also ready: %s and %s. --all shows them.",
			terminal.Counted(quiet[v1alpha1.KindAgent], "agent"), terminal.Counted(quiet[v1alpha1.KindToolGrant], "grant"))
	}
	return err
}
