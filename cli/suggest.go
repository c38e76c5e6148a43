package cli

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/visible"
)

func newGrantSuggestCommand() *cobra.Command {
	var (
		tenant tenantFlags
		output choice
		since  = moment{past: true}
	)
	cmd := &cobra.Command{
		Use:   "suggest AGENT",
		Short: "Print the narrowest grant that covers what an agent really used",
		Long: `Read the audit log, and print a ToolGrant for each grant that the agent's calls ran under.
It has only this agent and the permissions that were used, and keeps the original's owner,
end, condition, approval, credits and credentials. Nothing is changed.`,
		Example: `  grantway grant suggest atlas --since 30d -n acme > atlas-narrow.yaml
  kubectl apply -f atlas-narrow.yaml && grantway grant revoke atlas-everything -n acme`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(tenant.agentNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			var suggestions []ops.Suggestion
			query := url.Values{"caller": {callerName(args[0])}, "since": {since.Format(time.RFC3339Nano)}}
			switch err := tenant.ask(cmd, http.MethodGet, "/admin/suggestions?"+query.Encode(), nil, &suggestions); {
			case err != nil:
				return err
			case output.value == "json":
				return printArray(cmd, suggestions...)
			case len(suggestions) == 0:
				terminal.Say(cmd.ErrOrStderr(), "The audit log has no call that %s ran under a grant.", callerName(args[0]))
			}
			return printSuggestions(cmd, suggestions, tenant.namespace)
		},
	}
	cmd.Flags().Var(&since, "since", "look only from this `TIME` on: 24h, 30d or 2030-01-31T09:00:00Z (default: the whole log)")
	tenant.addTo(cmd)
	addOutputFlag(cmd, &output, "yaml", "json")
	return cmd
}

func printSuggestions(cmd *cobra.Command, suggestions []ops.Suggestion, namespace string) error {
	var documents []*yaml.Node
	for _, s := range suggestions {
		if s.Grant == nil {
			terminal.Say(cmd.ErrOrStderr(), "%s", strings.Join(s.Notes, " "))
			continue
		}
		s.Grant.Namespace = namespace
		document, err := manifest.Node(s.Grant)
		if err != nil {
			return err
		}
		comments := []string{fmt.Sprintf("In place of %s, under which these calls ran:", s.Replaces)}
		for _, permission := range slices.Sorted(maps.Keys(s.Calls)) {
			comments = append(comments, fmt.Sprintf("  %s: %d", permission, s.Calls[permission]))
		}
		for _, comment := range slices.Concat(comments, s.Notes) {
			document.HeadComment += "# " + visible.Line(comment) + "\n"
		}
		document.HeadComment = strings.TrimSpace(document.HeadComment)
		documents = append(documents, document)
	}
	return terminal.YAML(cmd.OutOrStdout(), documents...)
}
