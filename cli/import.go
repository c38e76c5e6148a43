package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/grantway/grantway/cli/clients"
	"github.com/grantway/grantway/cli/terminal"
)

// maxClientFile leaves room for ~/.claude.json, which holds much else.
const maxClientFile = 64 << 20

type importOptions struct {
	clients.Options
	secretsFile string
	output      choice
}

func newImportCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn an MCP client's list of servers into resources",
		Long: `Print an McpServer for each server in a configuration file of Claude Code, Claude Desktop,
Cursor, VS Code or Codex, or for - in standard input. Headers, variables and arguments that
may be secret go into a Secret beside it. Nothing is changed, started or contacted.
The exit status is 1 if a server had to be left out.`,
		Example: `  grantway import .vscode/mcp.json -n acme | kubectl apply -f -

  # The servers for Git, and their Secrets apart
  grantway import ~/.codex/config.toml --secrets secrets.yaml > servers.yaml`,
		Args: takes(1),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "put the resources in this `NAMESPACE`")
	flags.Var((*nonEmpty)(&o.secretsFile), "secrets", "write the Secrets to this new `FILE`, which only you can read, and not to standard output")
	flags.BoolVar(&o.KeepURLs, "keep-urls", false, "import a URL even if it seems to hold a credential")
	flags.Bool("dry-run", false, "has no effect, since the resources are only printed")
	addOutputFlag(cmd, &o.output, "yaml", "json")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "secrets")
	return cmd
}

func (o *importOptions) run(cmd *cobra.Command, args []string) error {
	in := cmd.InOrStdin()
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	text, err := readText(in, args[0], maxClientFile)
	if err != nil {
		return err
	}
	all, err := clients.Import(cmd.Context(), args[0], text, o.Options)
	if err != nil {
		return err
	}

	var secrets, servers []*yaml.Node
	var faults []error
	for _, imported := range all {
		for _, note := range imported.Notes {
			terminal.Say(cmd.ErrOrStderr(), "%s: %s", imported.Name, note)
		}
		if imported.Err != nil {
			faults = append(faults, fmt.Errorf("%q is left out: %w", imported.Name, imported.Err))
		}
		secrets, servers = appendNode(secrets, imported.Secret), appendNode(servers, imported.Server)
	}
	if o.secretsFile != "" {
		if err := writeSecrets(o.secretsFile, secrets); err != nil {
			return err
		}
		secrets = nil
	}
	return errors.Join(append(faults, printManifests(cmd, o.output, slices.Concat(secrets, servers)...))...)
}

func appendNode(nodes []*yaml.Node, node *yaml.Node) []*yaml.Node {
	if node == nil {
		return nodes
	}
	return append(nodes, node)
}

// writeSecrets replaces no file, which may hold values that were filled in by hand.
func writeSecrets(path string, secrets []*yaml.Node) error {
	var text bytes.Buffer
	if err := terminal.YAML(&text, secrets...); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = text.WriteTo(file)
	return errors.Join(err, file.Close())
}
