package cluster

import (
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/apiserver"
)

func TestTheSecretsOfOAuthAndOfGrantsAreFollowed(t *testing.T) {
	f := newFixture(t, apiserver.Start(t))
	ref := func(name string) v1alpha1.SecretKeyRef { return v1alpha1.SecretKeyRef{Name: name, Key: "token"} }
	grant, header := f.grant("own"), f.secret("header")
	grant.Spec.Credentials = []v1alpha1.Credentials{
		{Server: "links", Headers: []v1alpha1.Header{{Name: "Authorization", SecretKeyRef: new(ref("header"))}}},
		{Server: "files", Env: []v1alpha1.EnvVar{{Name: "KEY", ValueFrom: &v1alpha1.SecretValue{SecretKeyRef: ref("variable")}}}},
	}
	f.create(grant, header, f.secret("variable"), f.secret("client"), &v1alpha1.McpServer{ObjectMeta: f.meta("links"), Spec: v1alpha1.McpServerSpec{
		Remote: &v1alpha1.RemoteSource{URL: "http://links/mcp"},
		OAuth: &v1alpha1.OAuth{TokenExchange: &v1alpha1.OAuthClient{
			TokenURL: "https://sso.test/token", ClientID: "gateway", ClientSecret: v1alpha1.SecretValue{SecretKeyRef: ref("client")},
		}},
	}})
	f.permitSecrets("header", "variable", "client")
	f.start()
	for _, name := range []string{"header", "variable", "client"} {
		f.awaitSecret(name, "value-of-"+name)
	}
	f.delete(header)
	f.awaitSecret("header", "")
}
