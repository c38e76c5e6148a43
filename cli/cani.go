package cli

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
)

func newCanICommand() *cobra.Command {
	var (
		report           reportFlags
		who              ops.Identity
		arguments, grant string
	)
	cmd := &cobra.Command{
		Use:   "can-i TOOL --as CALLER",
		Short: "Say whether a call would run, and if not, what to change",
		Long: `Have the running gateway take a call through its decision and its admission, without running
it or using anything up. The answer is yes or no, with the scope, grant, condition, pin, limit,
credits or approval that decided. The exit status is 1 for no.

Without --args, a yes means that some arguments are allowed. Without --token, it means that one
of the agent's tokens is.`,
		Example: `  grantway can-i links_shorten --as atlas -n acme
  grantway can-i billing_refund --as atlas --args '{"amount": 250}' --data grantway-data
  grantway can-i wiki_search --as user:corp/1234 --group engineering --scope 'wiki:*' -n acme`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(report.toolNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			if who.Caller == "" {
				return errors.New("name the caller with --as: an Agent's name, user:ISSUER/ID, registered:ID or anonymous")
			}
			body, err := readArguments(cmd, arguments)
			if err != nil {
				return err
			}
			who.Caller = callerName(who.Caller)
			query := who.Query()
			query.Set("tool", args[0])
			query.Set("grant", grant)
			var answer ops.Answer
			if err := report.ask(cmd, http.MethodPost, "/admin/can-i?"+query.Encode(), body, &answer); err != nil {
				return err
			}
			if report.json() {
				err = printArray(cmd, answer)
			} else {
				printAnswer(cmd, answer)
			}
			if err == nil && !answer.Allowed {
				err = errReported
			}
			return err
		},
	}
	addIdentityFlags(cmd, &report.tenantFlags, &who, "ask about this `CALLER`")
	cmd.Flags().Var((*nonEmpty)(&arguments), "args", argumentsUsage)
	cmd.Flags().Var((*nonEmpty)(&grant), "grant", "ask about a call that picks this `GRANT`")
	report.addTo(cmd)
	completeFlag(cmd, "grant", report.grantNames())
	return cmd
}

func addIdentityFlags(cmd *cobra.Command, tenant *tenantFlags, who *ops.Identity, purpose string) {
	flags := cmd.Flags()
	flags.Var((*nonEmpty)(&who.Caller), "as", purpose+": an Agent's name, user:ISSUER/ID, registered:ID or anonymous")
	flags.StringVar(&who.Token, "token", "", "the `NAME` of one of the agent's tokens (default: any)")
	flags.StringArrayVar(&who.Groups, "group", nil, "suppose that the caller is in this `GROUP` too; may be repeated")
	flags.StringSliceVar(&who.Scopes, "scope", nil, "suppose that the caller's token has these `permissions`")
	completeFlag(cmd, "as", tenant.callerNames())
	completeFlag(cmd, "scope", tenant.permissionNames())
}

func printAnswer(cmd *cobra.Command, answer ops.Answer) {
	out := cmd.OutOrStdout()
	terminal.Say(out, "%s", map[bool]string{true: "yes", false: "no"}[answer.Allowed])
	terminal.Say(out, "%s: %s", answer.By, answer.Reason)
	if answer.Remedy != "" {
		terminal.Say(out, "%s", answer.Remedy)
	}
}
