package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// fieldManager is this program's name in the objects that it changes.
const fieldManager = "grantway-cli"

// clusterFlags find a tenant as kubectl would.
type clusterFlags struct {
	kubeconfig, context, namespace string
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: $KUBECONFIG or ~/.kube/config)")
	flags.StringVar(&f.context, "context", "", "`NAME` of the kubeconfig's context (default: the current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the tenant's `NAMESPACE` (default: the context's)")
}

// load returns the cluster and the namespace. standalone tells a user who has no cluster what to do.
func (f *clusterFlags) load(standalone string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("found no kubeconfig; without a cluster, %s", standalone)
	} else if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout = 30 * time.Second
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}
