package cli

import (
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/store"
)

func newUsageCommand() *cobra.Command {
	var (
		report reportFlags
		held   bool
		refund string
	)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the credits that were spent and are left, and refund held ones",
		Long: `Show what each caller and grant has spent: in its cap's period, or ever if it has no cap.

A call that timed out or was cut off may have run, so its credits are held. They
count as spent until an admin who has found that it did not run refunds them.`,
		Example: `  grantway usage -n acme
  grantway usage --data grantway-data --held
  grantway usage --data grantway-data --refund ID`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case refund != "":
				return showChange(cmd, &report, "/admin/held/"+url.PathEscape(refund)+"/refund", func(h store.Held) string {
					return fmt.Sprintf("Refunded %s to %s.", terminal.Counted(int(h.Credits), "credit"), h.Caller)
				})
			case held:
				return showList(cmd, &report, "/admin/held", "No credits are held.", heldColumns, heldRow)
			default:
				return showList(cmd, &report, "/admin/balances", "Nothing has been spent, and no cap is set.", balanceColumns, balanceRow)
			}
		},
	}
	cmd.Flags().BoolVar(&held, "held", false, "list the charges whose outcome is unknown")
	cmd.Flags().Var((*nonEmpty)(&refund), "refund", "refund the held charge with this `ID`")
	report.addTo(cmd)
	return cmd
}

var (
	balanceColumns = []string{"CALLER", "GRANT", "SPENT", "LIMIT", "LEFT", "RESETS"}
	heldColumns    = []string{"ID", "TIME", "CALLER", "GRANT", "TOOL", "CREDITS", "REQUEST"}
)

func balanceRow(b store.Balance) []string {
	if b.Limit == nil {
		return []string{b.Caller, b.Grant, fmt.Sprint(b.Spent), "", "", ""}
	}
	return []string{b.Caller, b.Grant, fmt.Sprint(b.Spent), fmt.Sprint(*b.Limit), fmt.Sprint(*b.Left), string(b.Resets)}
}

func heldRow(h store.Held) []string {
	return []string{h.ID, h.Time.Local().Format(time.RFC3339), h.Caller, h.Grant, h.Tool, fmt.Sprint(h.Credits), h.RequestID}
}
