package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/policy"
)

// modelKeySecret is the Secret that the samples' ModelProfile names.
const modelKeySecret = "model-key"

const modelKeyStandIn = `# The demo keeps the model's key in memory, and puts it in place of this one.
apiVersion: v1
kind: Secret
metadata: {name: ` + modelKeySecret + `}
stringData: {key: stand-in}
`

type modelProvider struct {
	name                     v1alpha1.Provider
	keyVariable, urlVariable string
	defaultModel             string
}

var modelProviders = []modelProvider{
	{v1alpha1.ProviderOpenAI, "OPENAI_API_KEY", "OPENAI_BASE_URL", "gpt-5.4-mini"},
	{v1alpha1.ProviderAnthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "claude-haiku-4-5"},
}

// demoModel is the model that a sample asks.
type demoModel struct{ provider, name, url, key string }

func (m *demoModel) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&m.name, "model", "", "the model's `NAME` (default: a small one of the provider's)")
	flags.StringVar(&m.provider, "model-provider", "", "`PROVIDER`: openai, which covers compatible servers, or anthropic (default: the first whose variables are set)")
	flags.StringVar(&m.url, "model-url", "", "the base `URL` of the model's server, which gets no key from the environment")
	flags.StringVar(&m.key, "model-key", "", "the model's `KEY`; unlike a variable, it shows in the process list")
}

// resolve fills in what the flags leave out, and reports whether there is a model.
// It never sends a key to a server that the key may not be meant for.
func (m *demoModel) resolve(getenv func(string) string) (found bool, _ error) {
	chosen := slices.IndexFunc(modelProviders, func(p modelProvider) bool {
		if m.provider != "" {
			return strings.EqualFold(m.provider, string(p.name))
		}
		return m.url == "" && getenv(p.keyVariable)+getenv(p.urlVariable) != ""
	})
	switch {
	case m.provider != "" && chosen < 0:
		return false, errors.New("--model-provider takes openai or anthropic")
	case m.key != "" && m.provider == "" && m.url == "":
		return false, errors.New("say whose key --model-key is, with --model-provider or --model-url")
	case m.url != "" && m.name == "":
		return false, errors.New("name the model at --model-url with --model")
	}
	provider := modelProviders[max(chosen, 0)]
	if m.url == "" {
		m.url, m.key = getenv(provider.urlVariable), cmp.Or(m.key, getenv(provider.keyVariable))
	}
	m.provider, m.name, m.key = string(provider.name), cmp.Or(m.name, provider.defaultModel), strings.TrimSpace(m.key)
	// Either would be written to a manifest before the schema could refuse it.
	if strings.ContainsAny(m.url, "@?") {
		return false, errors.New("the model's URL may hold no user, password or query; give its key apart")
	}
	if m.url != "" && !strings.HasPrefix(m.url, "http://") && !strings.HasPrefix(m.url, "https://") {
		return false, errors.New("the model's URL must start with http:// or https://")
	}
	return m.url+m.key != "", nil
}

// String leaves the key out.
func (m *demoModel) String() string { return m.name + " at " + cmp.Or(m.url, m.provider) }

// writeTo points the ModelProfile of a sample's copy at the model.
func (m *demoModel) writeTo(manifests string) error {
	path := filepath.Join(manifests, "model.yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var profile v1alpha1.ModelProfile
	if err := yaml.Unmarshal(text, &profile); err != nil {
		return err
	}
	profile.Spec.Provider, profile.Spec.Model, profile.Spec.BaseURL = v1alpha1.Provider(m.provider), m.name, m.url
	if m.url != "" && m.key == "" {
		profile.Spec.APIKey = nil
	}
	if text, err = yaml.Marshal(profile); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, "---\n"+modelKeyStandIn...), 0o600)
}

// withModelKey gives the gateway the key that no file holds. Without one it withholds
// the Secret, which leaves the ModelProfile not Ready, as it would be in a cluster.
type withModelKey struct {
	gateway.Source
	key string
}

func (s withModelKey) Run(ctx context.Context, publish func(policy.Resources)) error {
	return s.Source.Run(ctx, func(resources policy.Resources) {
		resources.Secrets = maps.Clone(resources.Secrets)
		if delete(resources.Secrets, modelKeySecret); s.key != "" {
			resources.Secrets[modelKeySecret] = map[string][]byte{"key": []byte(s.key)}
		}
		publish(resources)
	})
}
