package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

func newTokenCommand() *cobra.Command {
	return commandGroup("token", "Make and revoke agents' tokens", newTokenCreateCommand(), newTokenRevokeCommand())
}

func newTokenCreateCommand() *cobra.Command {
	var (
		target  changeFlags
		scopes  []string
		name    string
		expires moment
	)
	cmd := &cobra.Command{
		Use:   "create AGENT --scope S...",
		Short: "Make a token for an agent, and show it once",
		Long: `Make a token and add its hash to the Agent, which is created if it is missing.
The token is shown once, alone on standard output, and is kept nowhere.`,
		Example: `  # In a cluster
  TOKEN=$(grantway token create atlas --scope 'links:*' -n acme)

  # In a file that "grantway serve" reads
  grantway token create atlas --scope links_read,stats_read --name laptop --expires 30d -f agents.yaml

  # For GitOps: the manifest goes to standard output, and the token to standard error
  grantway token create atlas --scope 'links:*' -n acme --dry-run -o yaml > atlas.yaml`,
		Args:              takes(anyNumber),
		ValidArgsFunction: inTurn(target.agentNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(scopes) == 0 {
				return errors.New("say what the token may use with --scope, as in --scope 'links:*'")
			}
			text, entry := newToken(name, permissions(slices.Concat(scopes, args[1:])))
			entry.ExpiresAt = expires.field()
			agent := newAgent(strings.TrimPrefix(args[0], policy.AgentPrefix), target.namespace, entry)
			change, err := tokenAddition(cmd.Context(), agent)
			if err != nil {
				return err
			}
			done := agentIs(agent.Name, func(a ops.Agent) bool { return a.State == policy.ReasonDisabled || hasToken(a, entry.Name) })
			if err := target.apply(cmd, change, done, fmt.Sprintf("Added the token %q to the Agent %s", entry.Name, agent.Name)); err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if target.dryRun {
				out = cmd.ErrOrStderr()
				fmt.Fprintln(out, "This token works once the manifest is applied, and is not shown again:")
			}
			_, err = fmt.Fprintln(out, text)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&scopes, "scope", nil, "`permissions` that the token may use; a trailing * matches any rest")
	flags.StringVar(&name, "name", "", "the token's `NAME` in the audit log (default: a generated one)")
	flags.Var(&expires, "expires", "when the token stops working: after 30m, 12h or 30d, or at a `TIME` (default: never)")
	target.addTo(cmd)
	completeFlag(cmd, "scope", target.permissionNames())
	return cmd
}

// newToken returns a token of 256 random bits, and the entry that holds only its hash.
func newToken(name string, scopes []v1alpha1.Permission) (string, v1alpha1.Token) {
	text := policy.NewToken()
	credential := policy.CredentialOf(text)
	hash := hex.EncodeToString(credential[:])
	return text, v1alpha1.Token{Name: cmp.Or(name, "token-"+hash[:8]), Scopes: scopes, SHA256: hash}
}

// newAgent returns an Agent with one token: what is created, or else merged into the Agent that exists.
func newAgent(name, namespace string, token v1alpha1.Token) *v1alpha1.Agent {
	return &v1alpha1.Agent{
		TypeMeta:   typeOf(v1alpha1.KindAgent),
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
		Spec:       v1alpha1.AgentSpec{Tokens: []v1alpha1.Token{token}},
	}
}

// tokenAddition adds the agent's one token to the Agent of its name, or else creates the agent.
func tokenAddition(ctx context.Context, agent *v1alpha1.Agent) (manifest.Change, error) {
	fresh, err := manifest.Checked(ctx, agent)
	name := agent.Spec.Tokens[0].Name
	return manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindAgent, Name: agent.Name}, New: fresh, Edit: func(spec *yaml.Node) error {
		tokens, err := manifest.Own(spec, "tokens", yaml.SequenceNode)
		switch {
		case err != nil:
			return err
		case slices.Contains(namesOf(tokens), name):
			return fmt.Errorf("the Agent %s already has a token named %q; choose another --name", agent.Name, name)
		case isRevoked(spec, name):
			return fmt.Errorf("the Agent %s had a token named %q, and that name stays revoked; choose another --name", agent.Name, name)
		}
		tokens.Content = append(tokens.Content, manifest.ValueOf(manifest.ValueOf(fresh, "spec"), "tokens").Content[0])
		return nil
	}}, err
}

func addTokenToFile(ctx context.Context, path string, agent *v1alpha1.Agent) error {
	change, err := tokenAddition(ctx, agent)
	if err == nil {
		_, err = manifest.Files{path}.Apply(ctx, change, false)
	}
	return err
}

func newTokenRevokeCommand() *cobra.Command {
	var (
		target changeFlags
		names  []string
	)
	cmd := &cobra.Command{
		Use:   "revoke AGENT NAME...",
		Short: "Revoke some of an agent's tokens, by name",
		Long: `Take tokens out of an Agent, and put their names in its spec.revokedTokens.
They stay refused even if a manifest that still lists them is applied again.`,
		Example: `  grantway token revoke atlas laptop -n acme
  grantway token revoke atlas laptop ci --data grantway-data`,
		Args:              takes(anyNumber),
		ValidArgsFunction: inTurn(target.agentNames(), target.tokenNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			agent, names := strings.TrimPrefix(args[0], policy.AgentPrefix), slices.Concat(args[1:], names)
			if strings.HasPrefix(agent, policy.RegisteredPrefix) {
				return errors.New("a registered agent has one token, which `grantway agent disable` ends")
			}
			change := manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindAgent, Name: agent}, Edit: func(spec *yaml.Node) error { return revokeTokens(spec, names) }}
			done := agentIs(agent, func(a ops.Agent) bool {
				return !slices.ContainsFunc(names, func(name string) bool { return hasToken(a, name) })
			})
			return target.apply(cmd, change, done, fmt.Sprintf("Revoked %s of the Agent %s", terminal.Counted(len(names), "token"), agent))
		},
	}
	cmd.Flags().StringSliceVar(&names, "name", nil, "a token's `NAME`, as for token create")
	target.addTo(cmd)
	return cmd
}

func revokeTokens(spec *yaml.Node, names []string) error {
	tokens, tokensErr := manifest.Own(spec, "tokens", yaml.SequenceNode)
	revoked, err := manifest.Own(spec, "revokedTokens", yaml.MappingNode)
	if err := cmp.Or(tokensErr, err); err != nil {
		return err
	}
	known := namesOf(tokens)
	// What was given is not quoted back, since it may be the token itself.
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) && !isRevoked(spec, name) }) {
		return fmt.Errorf("name tokens that the Agent has: %s", cmp.Or(strings.Join(known, ", "), "it has none"))
	}
	for _, name := range names {
		if !isRevoked(spec, name) {
			err = errors.Join(err, manifest.Set(revoked, name, metav1.Now()))
		}
	}
	tokens.Content = slices.DeleteFunc(tokens.Content, func(entry *yaml.Node) bool { return slices.Contains(names, manifest.ValueOf(entry, "name").Value) })
	return err
}

func namesOf(tokens *yaml.Node) (names []string) {
	for _, entry := range tokens.Content {
		names = append(names, manifest.ValueOf(entry, "name").Value)
	}
	return names
}

func isRevoked(spec *yaml.Node, token string) bool {
	return manifest.ValueOf(manifest.ValueOf(spec, "revokedTokens"), token).Kind != 0
}

func hasToken(agent ops.Agent, name string) bool {
	return slices.ContainsFunc(agent.Tokens, func(token ops.Token) bool { return token.Name == name })
}
