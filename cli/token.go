package cli

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

func newTokenCommand() *cobra.Command {
	cmd := commandGroup(&cobra.Command{
		Use:   "token",
		Short: "Manage agents' tokens",
	})
	cmd.AddCommand(newTokenCreateCommand())
	return cmd
}

type tokenCreateOptions struct {
	cluster clusterFlags
	scopes  []string
	name    string
	expires time.Duration
	file    string
	dryRun  bool
	output  string
}

func newTokenCreateCommand() *cobra.Command {
	var o tokenCreateOptions
	cmd := &cobra.Command{
		Use:   "create AGENT --scope S...",
		Short: "Make a token for an agent, and show it once",
		Long: `Make a token and add its hash to the Agent, which is created if it is missing.
The token is shown once, alone on standard output, and is kept nowhere.`,
		Example: `  # In a cluster
  TOKEN=$(grantway token create atlas --scope 'links:*' -n acme)

  # In a file that "grantway serve" reads
  grantway token create atlas --scope links_read,stats_read --name laptop --expires 720h -f agents.yaml

  # For GitOps: the manifest goes to standard output, and the token to standard error
  grantway token create atlas --scope 'links:*' -n acme --dry-run -o yaml > atlas.yaml`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.scopes, "scope", nil, "`permissions` that the token may use; a trailing * matches any rest")
	flags.StringVar(&o.name, "name", "", "the token's `NAME` in the audit log (default: a generated one)")
	flags.DurationVar(&o.expires, "expires", 0, "how long the token works, such as 30m or 720h (default: for ever)")
	flags.StringVarP(&o.file, "filename", "f", "", "change the Agent in this YAML `FILE`, and not in a cluster")
	flags.BoolVar(&o.dryRun, "dry-run", false, "change nothing, and print an Agent with this one token")
	flags.StringVarP(&o.output, "output", "o", "", "`FORMAT` for --dry-run: yaml")
	o.cluster.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("filename", "dry-run")
	return cmd
}

func (o *tokenCreateOptions) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("name the agent, as in: token create atlas --scope 'links:*'")
	case len(o.scopes) == 0:
		return errors.New("say what the token may use with --scope, as in --scope 'links:*'")
	case cmd.Flags().Changed("expires") && o.expires <= 0:
		return errors.New("--expires must be positive")
	case cmd.Flags().Changed("filename") && o.file == "":
		return errors.New("-f needs a file's name")
	case o.output != "" && (o.output != "yaml" || !o.dryRun):
		return errors.New("-o takes only yaml, and only with --dry-run")
	}
	var scopes []v1alpha1.Permission
	for _, scope := range slices.Concat(o.scopes, args[1:]) {
		scopes = append(scopes, v1alpha1.Permission(strings.TrimSpace(scope)))
	}
	text, entry := newToken(o.name, scopes)
	if o.expires > 0 {
		entry.ExpiresAt = new(metav1.NewTime(time.Now().Add(o.expires)))
	}
	agent := newAgent(args[0], o.cluster.namespace, entry)
	manifest, err := yaml.Marshal(agent)
	if err != nil {
		return err
	}
	if err := checkManifests(cmd.Context(), "", manifest); err != nil {
		return err
	}

	where := o.file
	switch {
	case o.dryRun:
		fmt.Fprintf(cmd.ErrOrStderr(), "This token works once the manifest is applied, and is not shown again:\n%s\n", text)
		_, err = cmd.OutOrStdout().Write(manifest)
		return err
	case o.file != "":
		err = addTokenToFile(cmd.Context(), o.file, agent)
	default:
		where, err = addTokenInCluster(cmd.Context(), o.cluster, agent)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Added the token %q to Agent %s in %s. It is not shown again.\n", entry.Name, agent.Name, where)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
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
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindAgent},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
		Spec:       v1alpha1.AgentSpec{Tokens: []v1alpha1.Token{token}},
	}
}

func tokenNameTaken(agent *v1alpha1.Agent) error {
	return fmt.Errorf("the Agent %s already has a token named %q; choose another --name", agent.Name, agent.Spec.Tokens[0].Name)
}
