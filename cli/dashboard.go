package cli

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
)

const linkRoute = "/admin/dashboard/link"

func newDashboardCommand() *cobra.Command {
	var report reportFlags
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a one-time link that signs a browser in as an admin",
		Long: `Print a link to the tenant's dashboard. It works once, so share it with nobody.
It takes the right to read the tenant's admin Secret, or a standalone gateway's data folder.`,
		Example: `  grantway dashboard -n acme
  open "$(grantway dashboard --data grantway-data)"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return showChange(cmd, &report, linkRoute, func(link ops.Link) string {
				terminal.Say(cmd.ErrOrStderr(), "This link signs one browser in as an admin, until %s:", link.ExpiresAt.Local().Format(time.Kitchen))
				return link.URL
			})
		},
	}
	report.addTo(cmd)
	return cmd
}

// dashboardLink asks the gateway that runs on a data folder.
func dashboardLink(ctx context.Context, dataDir string) (string, error) {
	gateway := reach.Running(ctx, dataDir)
	if gateway == nil {
		return "", reach.NotRunning(dataDir)
	}
	var link ops.Link
	err := gateway.Ask(ctx, http.MethodPost, linkRoute, nil, &link)
	return link.URL, err
}
