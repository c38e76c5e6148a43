package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/policy"
)

func newGrantCommand() *cobra.Command {
	return commandGroup("grant", "Make, list, narrow and revoke grants",
		newGrantCreateCommand(), newGrantListCommand(), newGrantRevokeCommand(), newGrantSuggestCommand())
}

type grantCreateOptions struct {
	target                    changeFlags
	to, permissions, approval []string
	owner, condition          string
	expires                   moment
	credits                   int64
	resets                    choice
}

func newGrantCreateCommand() *cobra.Command {
	o := grantCreateOptions{resets: choice{allowed: []string{string(v1alpha1.ResetsNever), string(v1alpha1.ResetsDaily), string(v1alpha1.ResetsMonthly)}}}
	cmd := &cobra.Command{
		Use:   "create NAME --to CALLER --permission P...",
		Short: "Let callers use tools on an owner's behalf",
		Long:  `Create a ToolGrant. A call also needs the permission among its token's scopes.`,
		Example: `  grantway grant create atlas-reads --to atlas --permission links:resolve,links:stats --expires 7d -n acme

  # Refunds up to 100, each approved by a person
  grantway grant create refunds --to group:support-bots --owner support --permission billing:refund \
    --condition 'args.amount <= 100' --approval billing:refund -f grants.yaml

  # For GitOps
  grantway grant create atlas-reads --to atlas --permission 'links:*' -n acme --dry-run -o yaml`,
		// A second word after --approval must not be taken for a permission, which would need no approval.
		Args:              takes(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.to, "to", nil, "`callers`: an Agent's name, group:NAME, user:ISSUER/ID or registered:ID")
	flags.StringSliceVar(&o.permissions, "permission", nil, "`permissions` that it allows; a trailing * matches any rest")
	flags.Var((*nonEmpty)(&o.owner), "owner", "the `OWNER` on whose behalf they act (default: the tenant)")
	flags.Var(&o.expires, "expires", "when the grant ends: after 90m, 24h or 7d, or at a `TIME` (default: never)")
	flags.Var((*nonEmpty)(&o.condition), "condition", "a `CEL` expression over args, tool, caller and now that each call must meet")
	flags.StringSliceVar(&o.approval, "approval", nil, "`permissions` whose calls a person must approve; * for all")
	flags.Int64Var(&o.credits, "credits", 0, "let at most `N` credits be spent under it (default: no cap)")
	flags.Var(&o.resets, "resets", "the `PERIOD` of --credits: Never, Daily or Monthly")
	o.target.addTo(cmd)
	completeFlag(cmd, "to", o.target.callerNames())
	completeFlag(cmd, "permission", o.target.permissionNames())
	completeFlag(cmd, "approval", o.target.permissionNames())
	completeFlag(cmd, "resets", oneOf(o.resets.allowed...))
	return cmd
}

func (o *grantCreateOptions) run(cmd *cobra.Command, args []string) error {
	switch given := cmd.Flags().Changed; {
	case len(o.to) == 0 || len(o.permissions) == 0:
		return errors.New("say who may do what, as in --to atlas --permission 'links:*'")
	case given("approval") && len(o.approval) == 0:
		return errors.New("--approval needs permissions, or * for all")
	case given("resets") && !given("credits"):
		return errors.New("--resets goes with --credits")
	}
	// A file with a condition that does not compile would lose all of its grants.
	if err := policy.CheckCondition(o.condition); err != nil {
		return fmt.Errorf("--condition: %w", err)
	}
	spec := v1alpha1.ToolGrantSpec{Owner: o.owner, Permissions: permissions(o.permissions), ExpiresAt: o.expires.field(), Condition: o.condition}
	for _, name := range o.to {
		name = strings.TrimSpace(name)
		subject, ok := policy.SubjectOf(callerName(name))
		if group, isGroup := strings.CutPrefix(name, "group:"); isGroup {
			subject = v1alpha1.Subject{Kind: v1alpha1.SubjectGroup, Name: group}
		} else if !ok {
			return fmt.Errorf("--to takes an Agent's name, group:NAME, user:ISSUER/ID or registered:ID, not %q", name)
		}
		spec.Subjects = append(spec.Subjects, subject)
	}
	if len(o.approval) > 0 {
		spec.Approval = &v1alpha1.Approval{Permissions: permissions(o.approval)}
	}
	if cmd.Flags().Changed("credits") {
		spec.Credits = &v1alpha1.GrantCredits{Credits: v1alpha1.Credits{Limit: o.credits, Resets: v1alpha1.Resets(o.resets.value)}}
	}

	name := args[0]
	fresh, err := manifest.Checked(cmd.Context(), &v1alpha1.ToolGrant{
		TypeMeta: typeOf(v1alpha1.KindToolGrant), ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: o.target.namespace}, Spec: spec,
	})
	if err != nil {
		return err
	}
	change := manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindToolGrant, Name: name}, New: fresh}
	return o.target.apply(cmd, change, grantIs(name, func(delegation.Grant) bool { return true }), "Created the ToolGrant "+name)
}

func newGrantListCommand() *cobra.Command {
	var (
		report        reportFlags
		owner, caller string
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List ToolGrants and the grants that owners issued, with their last use",
		Example: `  grantway grant list -n acme
  grantway grant list --caller atlas --owner marketing --data grantway-data -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			route := "/admin/grants?" + url.Values{"owner": {owner}, "caller": {callerName(caller)}}.Encode()
			columns := []string{"NAME", "STATE", "OWNER", "CALLERS", "PERMISSIONS", "EXPIRES", "LAST-USED", "SPENT"}
			return showList(cmd, &report, route, "No grants match.", columns, func(g delegation.Grant) []string {
				return []string{g.ID, g.State, g.Owner, listCell(g.Callers), listCell(g.Permissions), timeCell(g.ExpiresAt), timeCell(g.LastUsed), fmt.Sprint(g.Spent)}
			})
		},
	}
	cmd.Flags().StringVar(&owner, "owner", "", "only this `OWNER`'s")
	cmd.Flags().StringVar(&caller, "caller", "", "only those that name this `CALLER`, or a group of this agent's")
	report.addTo(cmd)
	completeFlag(cmd, "caller", report.callerNames())
	return cmd
}

func newGrantRevokeCommand() *cobra.Command {
	var target changeFlags
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a grant, and keep its record",
		Long: `End a ToolGrant, or a grant that an owner issued. A ToolGrant stays revoked if its
manifest is applied again, until spec.revoked and spec.revokedAt are removed.`,
		Example: `  grantway grant revoke atlas-reads -n acme
  grantway grant revoke g_k3m9x2pq7d --data grantway-data
  grantway grant revoke atlas-reads -n acme --dry-run -o yaml > atlas-reads.yaml`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(target.grantNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if strings.HasPrefix(name, "g_") { // no resource's name has an underscore
				return target.changeStored(cmd, name, "/admin/grants/"+url.PathEscape(name)+"/revoke", "Revoked the grant "+name)
			}
			change := manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindToolGrant, Name: name}, Edit: switchOff("revoked")}
			return target.apply(cmd, change, grantIs(name, func(g delegation.Grant) bool { return g.State == policy.ReasonRevoked }), "Revoked the ToolGrant "+name)
		},
	}
	target.addTo(cmd)
	return cmd
}

func grantIs(name string, test func(delegation.Grant) bool) inForce {
	return lists("/admin/grants?name="+url.QueryEscape(name), test)
}
