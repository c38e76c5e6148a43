// Package oidcprovider runs a real OpenID Connect provider, zitadel/oidc, on loopback for a test.
package oidcprovider

import (
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// The provider's clients. Both may be sent back to /callback and /dashboard/callback, at any port of 127.0.0.1.
const (
	PublicClient       = "public"
	ConfidentialClient = "confidential"
	ClientSecret       = "secret-of-a-test-client"
)

// T is the part of testing.TB that a benchmark program has too.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// Provider is a running provider. Its access tokens are JWTs for the resource that the client names.
type Provider struct {
	URL string
	// Down makes it answer 503.
	Down atomic.Bool
	// KeyReads counts the requests for its keys.
	KeyReads atomic.Int64

	directory *directory
}

// Start runs a provider until the test ends.
func Start(t T) *Provider {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	p := &Provider{URL: "http://" + server.Listener.Addr().String(), directory: newDirectory()}
	provider, err := op.NewProvider(&op.Config{CryptoKey: [32]byte{1}, CodeMethodS256: true}, p.directory, op.StaticIssuer(p.URL), op.WithAllowInsecure())
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", provider)
	mux.HandleFunc("GET /login/username", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><title>Sign in</title><form method="post"><input type="hidden" name="authRequestID" value="%s">
			<label>User <input id="username" name="username"></label><button id="sign-in">Sign in</button></form>`, html.EscapeString(r.FormValue("authRequestID")))
	})
	mux.HandleFunc("POST /login/username", func(w http.ResponseWriter, r *http.Request) {
		id := r.FormValue("authRequestID")
		if err := p.directory.CheckUsernamePassword(r.FormValue("username"), "", id); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		http.Redirect(w, r, op.AuthCallbackURL(provider)(op.ContextWithIssuer(r.Context(), p.URL), id), http.StatusFound)
	})
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			p.KeyReads.Add(1)
		}
		if p.Down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), resourceKey{}, r.FormValue("resource"))))
	})
	server.Start()
	t.Cleanup(server.Close)
	return p
}

// AddUser adds a user, or changes one's groups. The name is the user's sub, and there is no password.
// In a browser, type it into #username and press #sign-in.
func (p *Provider) AddUser(name string, groups ...string) { p.directory.groups.Store(name, groups) }

// Rotate signs with a new key from now on, and withdraws the old one.
func (p *Provider) Rotate() { p.directory.rotate() }

// SignIn does what a browser would from an authorization URL on, and returns where the provider sends it back to.
func (p *Provider) SignIn(authorizationURL, user string) (*url.URL, error) {
	browser := http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), p.URL+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	form, err := browser.Get(authorizationURL)
	if err != nil {
		return nil, err
	}
	defer form.Body.Close()
	back, err := browser.PostForm(form.Request.URL.String(), url.Values{"username": {user}})
	if err != nil {
		return nil, err
	}
	defer back.Body.Close()
	return back.Location()
}

// Claims are a token's.
type Claims map[string]any

// Token signs an access token that lasts an hour, without a sign-in. More claims replace its own, and nil removes one.
func (p *Provider) Token(t T, user, audience, scope string, more ...Claims) string {
	t.Helper()
	groups, _ := p.directory.groups.Load(user)
	claims := Claims{
		"iss": p.URL, "sub": user, "aud": audience, "scope": scope, "groups": groups,
		"iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(),
	}
	for _, others := range more {
		maps.Copy(claims, others)
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	key, _ := p.directory.SigningKey(context.Background())
	signer, err := op.SignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	token, err := crypto.Sign(claims, signer)
	if err != nil {
		t.Fatal(err)
	}
	return token
}
