package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/source/files"
	"github.com/grantway/grantway/runtime/visible"
)

func newValidateCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "validate -f PATH...",
		Short: "Check manifests without serving them",
		Long: `Check one tenant's manifests as a cluster and a gateway would, and print every
fault and warning with its file, resource and field. No upstream is contacted.
The exit status is 1 if there is a fault.`,
		Example: `  grantway validate -f config/samples/swarm
  grantway validate -f tenant.yaml grants/*.yaml
  kubectl kustomize overlays/prod | grantway validate -f /dev/stdin`,
		RunE: func(cmd *cobra.Command, morePaths []string) error {
			source, err := openFiles(cmd.Context(), slices.Concat(paths, morePaths), cmd.OutOrStdout(), logr.Discard())
			if err != nil {
				return err
			}
			r := source.Initial()
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Tenant %s is valid: %s, %s, %s, %s, %s.\n", r.Tenant.Name,
				terminal.Counted(len(r.Servers), "server"), terminal.Counted(len(r.Agents), "agent"), terminal.Counted(len(r.Grants), "grant"),
				terminal.Counted(len(r.Limits), "rate limit"), terminal.Counted(len(r.Secrets), "secret"))
			return err
		},
	}
	addPathsFlag(cmd, &paths)
	return cmd
}

func addPathsFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVarP(paths, "filename", "f", nil, "`PATH` of a file or folder of manifests; more may follow")
}

// openFiles prints the findings to out, and fails if a fault is among them.
func openFiles(ctx context.Context, paths []string, out io.Writer, log logr.Logger) (*files.Source, error) {
	// An unset shell variable must not come to mean the current folder.
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, errors.New("name the manifests with -f, as files or folders")
	}
	done := terminal.Progress(out, "Checking the manifests")
	source, findings := files.Open(ctx, paths, log)
	done()
	for _, finding := range findings {
		fmt.Fprintln(out, visible.Line(finding.String()))
	}
	if source == nil {
		return nil, fmt.Errorf("the manifests have %s", terminal.Counted(findings.Count(files.Fault), "fault"))
	}
	return source, nil
}
