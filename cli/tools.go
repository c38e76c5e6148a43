package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
)

func newToolsCommand() *cobra.Command {
	var (
		report reportFlags
		who    ops.Identity
	)
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the tools that are served, with the permission that each needs",
		Example: `  grantway tools -n acme

  # What one caller sees, with whole descriptions and input schemas
  grantway tools --as atlas --data grantway-data -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if who.Caller = callerName(who.Caller); who.Caller == "" && (who.Token != "" || len(who.Groups)+len(who.Scopes) > 0) {
				return errors.New("--token, --group and --scope go with --as")
			}
			columns := []string{"NAME", "SERVER", "ACCESS", "PERMISSION", "COST", "DESCRIPTION"}
			return showList(cmd, &report, "/admin/tools?"+who.Query().Encode(), "There are no tools. See: grantway status", columns, func(t ops.Tool) []string {
				return []string{t.Name, t.Server, string(t.Access), t.Permission, fmt.Sprint(t.Cost), terminal.Summary(t.Description)}
			})
		},
	}
	addIdentityFlags(cmd, &report.tenantFlags, &who, "only the tools of this `CALLER`")
	report.addTo(cmd)
	return cmd
}
