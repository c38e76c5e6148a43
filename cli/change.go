package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
)

// reloadTimeout is far above the 5 s that a gateway takes to see a change where no event reports it.
const reloadTimeout = 30 * time.Second

// changeFlags say where a resource is kept, and whether to print it in place of changing it.
type changeFlags struct {
	tenantFlags
	path   string
	dryRun bool
	output choice
}

func (f *changeFlags) addTo(cmd *cobra.Command) {
	f.tenantFlags.addTo(cmd)
	cmd.Flags().VarP((*nonEmpty)(&f.path), "filename", "f", "change the manifests in this file or folder, at `PATH`, and not a cluster")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "change nothing, and print the resource as it would be")
	addOutputFlag(cmd, &f.output, "yaml", "json")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("output") && !f.dryRun {
			return errors.New("-o goes with --dry-run")
		}
		return nil
	}
}

// inForce reports whether a gateway has taken a change in.
type inForce func(context.Context, *reach.Gateway) (bool, error)

// lists is in force once an admin route's list has an item that passes a test.
func lists[T any](route string, test func(T) bool) inForce {
	return func(ctx context.Context, gateway *reach.Gateway) (bool, error) {
		var items []T
		err := gateway.Ask(ctx, http.MethodGet, route, nil, &items)
		return slices.ContainsFunc(items, test), err
	}
}

// apply makes a change and says so, or for a dry run prints the resource. With --data
// it returns only once the gateway enforces the change, so that a script's next call meets it.
func (f *changeFlags) apply(cmd *cobra.Command, change manifest.Change, done inForce, outcome string) error {
	stop := terminal.Progress(cmd.ErrOrStderr(), fmt.Sprintf("Changing the %s %s", change.Kind, change.Name))
	result, err := f.change(cmd.Context(), change, done)
	stop()
	switch {
	case err != nil:
		return err
	case f.dryRun:
		return printManifests(cmd, f.output, result.Manifest)
	default:
		terminal.Say(cmd.ErrOrStderr(), "%s, in %s.", outcome, result.Where)
		f.warnOf(cmd, change.Ref)
		return nil
	}
}

// warnOf shows what a standalone gateway has to say of a resource, such as that a permission matches no tool.
func (f *changeFlags) warnOf(cmd *cobra.Command, ref policy.Ref) {
	if f.dataDir == "" || f.path != "" {
		return
	}
	var statuses []ops.Status
	_ = f.ask(cmd, http.MethodGet, "/admin/status", nil, &statuses) // the change is made, and a new token is still to be shown
	if i := slices.IndexFunc(statuses, func(s ops.Status) bool { return s.Kind == ref.Kind && s.Name == ref.Name }); i >= 0 {
		for _, warning := range statuses[i].Warnings {
			terminal.Say(cmd.ErrOrStderr(), "Warning: %s", warning)
		}
	}
}

func (f *changeFlags) change(ctx context.Context, change manifest.Change, done inForce) (result manifest.Result, err error) {
	switch {
	case f.path != "":
		return manifest.Files{f.path}.Apply(ctx, change, f.dryRun)
	case f.dataDir != "":
		return f.changeServed(ctx, change, done)
	case f.dryRun && change.Edit == nil:
		return manifest.Result{Manifest: change.New}, nil // GitOps needs no cluster
	}
	standalone := "use -f PATH or --data DIR"
	if change.New != nil {
		standalone = "use -f PATH, --data DIR or --dry-run"
	}
	config, namespace, err := f.cluster(standalone)
	if errors.Is(err, errNoKubeconfig) && f.dryRun && change.New != nil {
		return manifest.Result{Manifest: change.New}, nil
	} else if err != nil {
		return result, err
	}
	return manifest.Cluster{Config: config, Namespace: namespace}.Apply(ctx, change, f.dryRun)
}

func (f *changeFlags) changeServed(ctx context.Context, change manifest.Change, done inForce) (result manifest.Result, err error) {
	gateway := reach.Running(ctx, f.dataDir)
	if gateway == nil {
		return result, fmt.Errorf("%w, or name its manifests with -f", reach.NotRunning(f.dataDir))
	}
	if result, err = manifest.Files(gateway.Manifests).Apply(ctx, change, f.dryRun); err != nil || f.dryRun {
		return result, err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, reloadTimeout, true, func(ctx context.Context) (bool, error) { return done(ctx, gateway) })
	if err != nil {
		err = fmt.Errorf("%s has been changed, but the gateway does not show it; see its log (%w)", result.Where, err)
	}
	return result, err
}

// changeStored is apply for what the gateway's store holds, which has no manifest.
func (f *changeFlags) changeStored(cmd *cobra.Command, name, route, outcome string) error {
	if f.dryRun || f.path != "" && f.dataDir == "" {
		return fmt.Errorf("%s is in the gateway's store and has no manifest, so --dry-run and -f do not apply; use -n or --data", name)
	}
	if err := f.ask(cmd, http.MethodPost, route, nil, new(any)); err != nil {
		return err
	}
	terminal.Say(cmd.ErrOrStderr(), "%s.", outcome)
	return nil
}

// printManifests prints several as JSON in a List, which kubectl reads too.
func printManifests(cmd *cobra.Command, output choice, manifests ...*yaml.Node) error {
	if output.value == "yaml" {
		return terminal.YAML(cmd.OutOrStdout(), manifests...)
	}
	items := make([]any, len(manifests))
	for i, node := range manifests {
		if err := node.Decode(&items[i]); err != nil {
			return err
		}
	}
	if len(items) == 1 {
		return terminal.JSON(cmd.OutOrStdout(), items[0])
	}
	return terminal.JSON(cmd.OutOrStdout(), map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}

// switchOff sets a flag of a spec, and the time beside it. Applying an earlier manifest can reset the flag, and leaves the time.
func switchOff(flag string) func(*yaml.Node) error {
	return func(spec *yaml.Node) error {
		err := manifest.Set(spec, flag, true)
		if err == nil && manifest.ValueOf(spec, flag+"At").Kind == 0 {
			err = manifest.Set(spec, flag+"At", metav1.Now())
		}
		return err
	}
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}
