package credentials_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/oidcprovider"
)

const (
	clientSecret = "secret of the/client"
	audience     = "https://acme.test"

	// serversOwn are the headers of a server that has credentials of its own, and a setting.
	serversOwn = `headers: [{name: Authorization, prefix: "Bearer ", secretKeyRef: {name: server, key: value}},
		{name: X-Extra, secretKeyRef: {name: server, key: value}}, {name: X-Api-Key, value: servers-inline}, {name: X-Version, value: v2}]`
)

var (
	secrets = gatewaytest.Secret("server", "servers-secret") + gatewaytest.Secret("client", clientSecret)
	atlas   = gatewaytest.Agent("atlas", `"*"`, "")
)

// ownGrant is a grant of the owner sales to atlas, whose credential for the server s is in the Secret of the grant's name.
func ownGrant(name, moreFields string) string {
	return gatewaytest.Grant(name, "atlas", `"*"`, fmt.Sprintf(
		`owner: sales, credentials: [{server: s, headers: [{name: Authorization, prefix: "Bearer ", secretKeyRef: {name: %s, key: value}}]}], %s`, name, moreFields))
}

func under(g *gatewaytest.Gateway, grant string) gatewaytest.Client {
	return g.As("atlas").With("Grantway-Grant", grant)
}

func bearing(g *gatewaytest.Gateway, token string) gatewaytest.Client {
	return g.As("").With("Authorization", "Bearer "+token)
}

func tenantWith(provider *oidcprovider.Provider, moreFields string) string {
	return gatewaytest.Tenant(fmt.Sprintf("issuers: [{name: sso, url: %q, audiences: [%q]}], %s", provider.URL, audience, moreFields))
}

// shown is what a request has of serversOwn.
func shown(header http.Header) string {
	return strings.Join([]string{header.Get("Authorization"), header.Get("X-Extra"), header.Get("X-Api-Key"), header.Get("X-Version")}, "|")
}

func lastShown(up *gatewaytest.Upstream, method string) string {
	received := up.Received(method)
	return shown(received[len(received)-1].Request.Header)
}

// keptSecret fails the test if a text, the log, the audit log or a status holds one of the secrets.
func keptSecret(t *testing.T, g *gatewaytest.Gateway, text string, secrets ...string) {
	t.Helper()
	text += fmt.Sprint(g.Output, g.Audit(t), g.Observations(t))
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q has leaked into: %s", secret, text)
		}
	}
}

// tokenEndpoint numbers the tokens that it gives out.
type tokenEndpoint struct {
	*httptest.Server

	mu     sync.Mutex
	forms  []url.Values
	script func(http.ResponseWriter, *http.Request) bool
}

func newTokenEndpoint(t *testing.T, script func(http.ResponseWriter, *http.Request) bool) *tokenEndpoint {
	e := &tokenEndpoint{script: script}
	e.Server = httptest.NewServer(e)
	t.Cleanup(e.Close)
	return e
}

func (e *tokenEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	w.Header().Set("Content-Type", "application/json")
	e.mu.Lock()
	e.forms = append(e.forms, r.PostForm)
	number := len(e.forms)
	e.mu.Unlock()
	if e.script != nil && e.script(w, r) {
		return
	}
	if id, secret, _ := r.BasicAuth(); id != "gateway" || secret != url.QueryEscape(clientSecret) {
		refuse(w, http.StatusUnauthorized, "invalid_client", "")
		return
	}
	fmt.Fprintf(w, `{"access_token":"issued-token-%d","token_type":"bearer","expires_in":3600}`, number)
}

func refuse(w http.ResponseWriter, status int, code, description string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":%q,"error_description":%q}`, code, description)
	return true
}

func (e *tokenEndpoint) received() []url.Values {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.forms)
}

// oauth is a server's field.
func (e *tokenEndpoint) oauth(kind string) string {
	return fmt.Sprintf(`oauth: {%s: {tokenURL: %q, clientID: gateway, clientSecret: {secretKeyRef: {name: client, key: value}},
		scopes: [read, write], audience: api, resource: "https://api.test"}}`, kind, e.URL)
}

func withKey(t *testing.T, key string) func(*gateway.Options) {
	file := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(file, []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(options *gateway.Options) { options.KeyFile = file }
}
