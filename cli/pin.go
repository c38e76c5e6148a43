package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

func newPinCommand() *cobra.Command {
	var (
		target changeFlags
		show   bool
	)
	cmd := &cobra.Command{
		Use:   "pin SERVER [TOOL[@DIGEST]...]",
		Short: "Pin a server's tools as they are now, so that a change is withheld",
		Long: `Put the digests of a server's tools, or of some by their own names, in its spec.pins.
From then on, a tool that is new or whose definition has changed is withheld until it is pinned.`,
		Example: `  grantway pin wiki -n acme

  # After a change: read it, then pin just what was read
  grantway pin wiki --show -n acme
  grantway pin wiki search@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 -n acme`,
		Args:              takes(anyNumber),
		ValidArgsFunction: inTurn(target.serverNames()),
		RunE: func(cmd *cobra.Command, args []string) error {
			if target.path != "" && target.dataDir == "" && target.namespace == "" {
				return errors.New("the digests come from a running gateway; name it with --data or -n")
			}
			server, route := args[0], "/admin/servers/"+url.PathEscape(args[0])+"/pins"
			var offered []ops.Pin
			if err := target.ask(cmd, http.MethodGet, route, nil, &offered); err != nil {
				return err
			}
			chosen, err := choosePins(offered, server, args[1:])
			if err != nil {
				return err
			}
			if show {
				return printArray(cmd, slices.DeleteFunc(chosen, func(pin ops.Pin) bool { return len(args) == 1 && pin.State == ops.Pinned })...)
			}
			change := manifest.Change{Ref: policy.Ref{Kind: v1alpha1.KindMcpServer, Name: server}, Edit: setPins(chosen)}
			outcome := fmt.Sprintf("Pinned %s of the McpServer %s", terminal.Counted(len(chosen), "tool"), server)
			if err := target.apply(cmd, change, arePinned(route, chosen), outcome); err != nil || target.dryRun {
				return err
			}
			return printPins(cmd, offered, chosen)
		},
	}
	cmd.Flags().BoolVar(&show, "show", false, "change nothing, and print as JSON the whole definitions that are not pinned")
	target.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("show", "dry-run")
	return cmd
}

func choosePins(offered []ops.Pin, server string, names []string) (chosen []ops.Pin, err error) {
	if len(offered) == 0 {
		return nil, fmt.Errorf("the gateway knows no tools of the McpServer %s; see `grantway status`", server)
	} else if len(names) == 0 {
		return slices.Clone(offered), nil
	}
	for _, name := range names {
		name, digest, exact := strings.Cut(name, "@sha256:")
		switch i := slices.IndexFunc(offered, func(pin ops.Pin) bool { return pin.Tool == name }); {
		case i < 0:
			return nil, fmt.Errorf("the McpServer %s offers no tool whose own name, without the prefix, is %q", server, name)
		case exact && offered[i].Digest != "sha256:"+digest:
			return nil, fmt.Errorf("the tool %q does not have that digest now, so nothing was pinned; read it again with --show", name)
		default:
			chosen = append(chosen, offered[i])
		}
	}
	return chosen, nil
}

func setPins(chosen []ops.Pin) func(*yaml.Node) error {
	return func(spec *yaml.Node) error {
		pins, err := manifest.Own(spec, "pins", yaml.MappingNode)
		for i := 0; err == nil && i < len(chosen); i++ {
			err = manifest.Set(pins, chosen[i].Tool, chosen[i].Digest)
		}
		return err
	}
}

func digestsOf(pins []ops.Pin) map[string]string {
	digests := make(map[string]string, len(pins))
	for _, pin := range pins {
		digests[pin.Tool] = pin.Digest
	}
	return digests
}

func arePinned(route string, chosen []ops.Pin) inForce {
	digests := digestsOf(chosen)
	waiting := lists(route, func(pin ops.Pin) bool { return pin.Digest == digests[pin.Tool] && pin.State != ops.Pinned })
	return func(ctx context.Context, gateway *reach.Gateway) (bool, error) {
		found, err := waiting(ctx, gateway)
		return !found, err
	}
}

// printPins shows what the command has let through, and what stays withheld.
func printPins(cmd *cobra.Command, offered, chosen []ops.Pin) error {
	rows, digests := [][]string{{"TOOL", "WAS", "IS", "DIGEST"}}, digestsOf(chosen)
	for _, pin := range offered {
		now := ops.Pinned
		if pin.State != ops.Pinned && digests[pin.Tool] == "" {
			now = "withheld"
		}
		rows = append(rows, []string{pin.Tool, pin.State, now, pin.Digest})
	}
	return terminal.Table(cmd.OutOrStdout(), rows)
}
