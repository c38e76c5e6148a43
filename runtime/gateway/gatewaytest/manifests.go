package gatewaytest

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// Parse reads manifests without the schema's checks, so that a test can give the compiler a faulty one.
func Parse(t T, manifests string) policy.Resources {
	t.Helper()
	r := policy.Resources{Tenant: &v1alpha1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "acme"}}, Secrets: map[string]map[string][]byte{}}
	r.ConfigMaps = map[string]map[string]string{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var head metav1.TypeMeta
		if err := yaml.Unmarshal([]byte(document), &head); err != nil {
			t.Fatalf("%v in:\n%s", err, document)
		}
		switch head.Kind {
		case "":
		case v1alpha1.KindTenant:
			r.Tenant = decode[v1alpha1.Tenant](t, document)
		case v1alpha1.KindMcpServer:
			r.Servers = append(r.Servers, decode[v1alpha1.McpServer](t, document))
		case v1alpha1.KindAgent:
			r.Agents = append(r.Agents, decode[v1alpha1.Agent](t, document))
		case v1alpha1.KindToolGrant:
			r.Grants = append(r.Grants, decode[v1alpha1.ToolGrant](t, document))
		case v1alpha1.KindRateLimitPolicy:
			r.Limits = append(r.Limits, decode[v1alpha1.RateLimitPolicy](t, document))
		case v1alpha1.KindModelProfile:
			r.Profiles = append(r.Profiles, decode[v1alpha1.ModelProfile](t, document))
		case "Secret":
			secret := decode[corev1.Secret](t, document)
			r.Secrets[secret.Name] = map[string][]byte{}
			for key, value := range secret.StringData {
				r.Secrets[secret.Name][key] = []byte(value)
			}
		case "ConfigMap":
			configMap := decode[corev1.ConfigMap](t, document)
			r.ConfigMaps[configMap.Name] = configMap.Data
		default:
			t.Fatalf("unknown kind %q", head.Kind)
		}
	}
	return r
}

func decode[R any](t T, document string) *R {
	t.Helper()
	var resource R
	if err := yaml.UnmarshalStrict([]byte(document), &resource); err != nil {
		t.Fatalf("%v in:\n%s", err, document)
	}
	return &resource
}

// Manifest returns a resource whose spec has these fields, in YAML's flow style. Manifests can be joined with +.
func Manifest(kind, name, fields string, args ...any) string {
	return fmt.Sprintf("\n---\n{kind: %s, metadata: {name: %q}, spec: {%s}}\n", kind, name, fmt.Sprintf(fields, args...))
}

// Tenant returns the Tenant acme.
func Tenant(fields string) string { return Manifest(v1alpha1.KindTenant, "acme", "%s", fields) }

// Remote returns an McpServer for a URL.
func Remote(name, url, moreFields string) string {
	return Manifest(v1alpha1.KindMcpServer, name, "remote: {url: %q}, %s", url, moreFields)
}

// Agent returns an Agent whose one token, main, is Token(name). Scopes are a flow list without its brackets.
func Agent(name, scopes, moreFields string) string {
	return Manifest(v1alpha1.KindAgent, name, `tokens: [{name: main, sha256: "%x", scopes: [%s]}], %s`, policy.CredentialOf(Token(name)), scopes, moreFields)
}

// Token is the token of the Agent of that name.
func Token(agent string) string { return "test-token-of-" + agent }

// Grant returns a ToolGrant to one Agent.
func Grant(name, agent, permissions, moreFields string) string {
	return Manifest(v1alpha1.KindToolGrant, name, "subjects: [{kind: Agent, name: %s}], permissions: [%s], %s", agent, permissions, moreFields)
}

// Secret returns a Secret whose one key is "value".
func Secret(name, value string) string {
	return fmt.Sprintf("\n---\n{kind: Secret, metadata: {name: %q}, stringData: {value: %q}}\n", name, value)
}

// ConfigMap returns a ConfigMap whose one key is "value".
func ConfigMap(name, value string) string {
	return fmt.Sprintf("\n---\n{kind: ConfigMap, metadata: {name: %q}, data: {value: %q}}\n", name, value)
}

// Atlas is an agent that may call everything.
var Atlas = Agent("atlas", `"*"`, "") + Grant("everything", "atlas", `"*"`, "")
