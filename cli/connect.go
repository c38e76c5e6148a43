package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/clients"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/visible"
)

// notInName is what Codex refuses in a server's name.
var notInName = regexp.MustCompile(`[^-\w]`)

func newConnectCommand() *cobra.Command {
	var (
		tenant     tenantFlags
		connection clients.Connection
		names      []string
	)
	for _, client := range clients.All {
		names = append(names, client.Name)
	}
	cmd := &cobra.Command{
		Use:   "connect CLIENT",
		Short: "Print the configuration that connects an MCP client to the gateway",
		Long: "Print the entry for a client's configuration file. It holds no token.\n" +
			"CLIENT is one of " + strings.Join(names, ", ") + ".",
		Example: `  grantway connect claude-code -n acme
  grantway connect codex --data grantway-data >> ~/.codex/config.toml

  # For people who sign in at the tenant's issuer
  grantway connect vscode --oauth --url https://acme.mcp.example.com`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(oneOf(names...)),
		RunE: func(cmd *cobra.Command, args []string) error {
			i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(letters(name), letters(args[0])) })
			if i < 0 {
				return fmt.Errorf("the client must be one of %s, not %q", strings.Join(names, ", "), args[0])
			}
			about := ops.About{URL: connection.URL, Tenant: "grantway"}
			if about.URL == "" {
				if err := tenant.ask(cmd, http.MethodGet, "/admin/about", nil, &about); err != nil {
					return err
				}
			}
			connection.URL, connection.Name = about.URL, notInName.ReplaceAllString(cmp.Or(connection.Name, about.Tenant), "-")
			client := clients.All[i]
			text, err := client.Config(connection)
			if err != nil {
				return err
			}
			if connection.OAuth {
				client.Token = "It has you sign in at the tenant's issuer."
			}
			terminal.Say(cmd.ErrOrStderr(), "Add this to %s. %s", client.File, client.Token)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), visible.Text(string(text)))
			return err
		},
	}
	cmd.Flags().StringVar(&connection.Name, "name", "", "the server's `NAME` in the client (default: the tenant's)")
	cmd.Flags().BoolVar(&connection.OAuth, "oauth", false, "have the client sign its user in, and send no agent's token")
	tenant.addTo(cmd)
	addURLFlag(cmd, &connection.URL)
	return cmd
}

// letters makes "VS Code", vs-code and vscode one name.
var letters = strings.NewReplacer("-", "", " ", "").Replace
