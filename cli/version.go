package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/gateway"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  grantway version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "grantway", gateway.Version)
			return err
		},
	}
}
