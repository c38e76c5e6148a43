package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/cli/terminal"
)

// tenantFlags find a tenant: in a cluster as kubectl would, or by a standalone gateway's data folder.
type tenantFlags struct {
	kubeconfig, context, namespace, dataDir string
}

func (f *tenantFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: $KUBECONFIG or ~/.kube/config)")
	flags.StringVar(&f.context, "context", "", "`NAME` of the kubeconfig's context (default: the current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the tenant's `NAMESPACE` (default: the context's)")
	flags.Var((*nonEmpty)(&f.dataDir), "data", "use the standalone gateway whose data folder is `DIR`, and not a cluster")
	cmd.MarkFlagsMutuallyExclusive("data", "namespace")
	_ = cmd.MarkFlagDirname("data") // the flag is there
}

// nonEmpty is a flag that an unset shell variable must not turn off, which would send the command to a cluster.
type nonEmpty string

func (v *nonEmpty) String() string { return string(*v) }
func (*nonEmpty) Type() string     { return "string" }

func (v *nonEmpty) Set(text string) error {
	if *v = nonEmpty(text); text == "" {
		return errors.New("it is empty")
	}
	return nil
}

var errNoKubeconfig = errors.New("found no kubeconfig")

// cluster returns the cluster and the namespace. standalone tells a user who has no cluster what to do.
func (f *tenantFlags) cluster(standalone string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("%w; without a cluster, %s", errNoKubeconfig, standalone)
	} else if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout = 30 * time.Second
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}

// gateway returns the tenant's gateway, which must be closed.
func (f *tenantFlags) gateway(ctx context.Context) (*reach.Gateway, error) {
	if f.dataDir != "" {
		return reach.Folder(ctx, f.dataDir)
	}
	config, namespace, err := f.cluster("use --data DIR")
	if err != nil {
		return nil, err
	}
	return reach.Pod(ctx, config, namespace)
}

// ask calls one admin route.
func (f *tenantFlags) ask(cmd *cobra.Command, method, route string, body []byte, reply any) error {
	defer terminal.Progress(cmd.ErrOrStderr(), "Asking the gateway")()
	gateway, err := f.gateway(cmd.Context())
	if err != nil {
		return err
	}
	defer gateway.Close()
	return gateway.Ask(cmd.Context(), method, route, body, reply)
}
