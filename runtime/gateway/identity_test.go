package gateway_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/oidcprovider"
)

type claims = oidcprovider.Claims

func issuer(name string, p *oidcprovider.Provider, moreFields string) string {
	return fmt.Sprintf("{name: %s, url: %q, %s}", name, p.URL, moreFields)
}

func bearing(g *gatewaytest.Gateway, token string) gatewaytest.Client {
	return g.As("").With("Authorization", "Bearer "+token)
}

func grantTo(name, kind, subject, permissions string) string {
	return manifest("ToolGrant", name, "subjects: [{kind: %s, name: %q}], permissions: [%s]", kind, subject, permissions)
}

func TestTheOfficialClientSignsInFromABareURL(t *testing.T) {
	const redirect = "http://127.0.0.1:7/callback"
	lent := auth.AuthorizationCodeHandlerConfig{DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
		Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{redirect}},
	}}
	own := auth.AuthorizationCodeHandlerConfig{PreregisteredClient: &oauthex.ClientCredentials{ClientID: oidcprovider.PublicClient}}
	for name, test := range map[string]struct {
		config           auth.AuthorizationCodeHandlerConfig
		path, issuer, at string
	}{
		"with no client id":        {lent, "/mcp", "clientID: " + oidcprovider.PublicClient, "Grant"},
		"with its own, by alias":   {own, "/api/mcp", "", "Grant"},
		"beside public tools, too": {own, "/mcp?auth=required", "", "Public"},
	} {
		t.Run(name, func(t *testing.T) {
			provider, up := oidcprovider.Start(t), upstream(t, "read", "write", "open")
			provider.AddUser("owner", "staff")
			g := start(t, tenant("mcp: {aliases: [/api/mcp]}, issuers: ["+issuer("sso", provider, `requestScopes: ["s:read"], `+test.issuer)+"]")+
				remote("s", up.URL, "toolRules: [{match: open, access: "+test.at+"}]")+grantTo("staff", "Group", "sso/staff", `"s:*"`))

			signIns := 0
			test.config.RedirectURL = redirect
			test.config.AuthorizationCodeFetcher = func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
				signIns++
				back, err := provider.SignIn(args.URL, "owner")
				if err != nil {
					return nil, err
				}
				return &auth.AuthorizationResult{Code: back.Query().Get("code"), State: back.Query().Get("state"), Iss: back.Query().Get("iss")}, nil
			}
			handler, err := auth.NewAuthorizationCodeHandler(&test.config)
			if err != nil {
				t.Fatal(err)
			}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.URL + test.path, OAuthHandler: handler}, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()

			// The second needs a scope that the client learns of from the challenge.
			for i, tool := range []string{"s_read", "s_write"} {
				if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool}); err != nil || result.IsError {
					t.Fatalf("%s: %v, %v", tool, result, err)
				}
				must.Equal(t, "sign-ins", signIns, i+1)
			}
			sent := up.Calls()[0].Request.Header
			must.Equal(t, "what the upstream learns", sent.Get("Grantway-Caller")+"|"+sent.Get("Authorization"), "user:sso/owner|")
		})
	}
}

func TestMetadataFollowsTheTenantsURL(t *testing.T) {
	provider := oidcprovider.Start(t)
	g := start(t, tenant(`url: "https://acme.example.com", issuers: [`+issuer("sso", provider, "requestScopes: [mcp]")+"]")+
		limit("tight", "operations: [List], limits: [{count: 1, window: 1h}]"))
	stranger := g.As("").With("X-Forwarded-Host", "other.example.com")
	for _, path := range []string{"", "/mcp", "", "/mcp"} {
		document := stranger.Get(t, "/.well-known/oauth-protected-resource"+path)
		must.Equal(t, "resource and issuer", document.Text("resource")+" "+document.Text("authorization_servers", "0"), "https://acme.example.com"+path+" "+provider.URL)
	}
	stranger.Get(t, "/.well-known/oauth-protected-resource/other").Expect(t, "not_found")
	must.Equal(t, "for 2025-03-26", stranger.Get(t, "/.well-known/oauth-authorization-server").Text("authorization_endpoint"), provider.URL+"/authorize")
	must.Equal(t, "challenge", stranger.RPC(t, "tools/list", "").Expect(t, "unauthenticated").Header.Get("WWW-Authenticate"),
		`Bearer realm="grantway", resource_metadata="https://acme.example.com/.well-known/oauth-protected-resource/mcp", scope="mcp"`)
}

func TestAJWTMustBeSignedInDateAndForThisGateway(t *testing.T) {
	provider, other := oidcprovider.Start(t), oidcprovider.Start(t)
	g := start(t, tenant("issuers: ["+issuer("sso", provider, "")+"]")+remote("s", upstream(t, "run").URL, "access: Public"))
	token := func(more claims) string { return provider.Token(t, "owner", g.URL, "*", more) }
	parts := strings.Split(token(nil), ".")
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil)
	symmetric, _ := signer.Sign(payload)
	bySecret, _ := symmetric.CompactSerialize()

	bearing(g, token(nil)).Call(t, "s_run", "{}").Expect(t, "ok")
	for name, bad := range map[string]string{
		"expired":          token(claims{"exp": time.Now().Add(-time.Second).Unix()}),
		"endless":          token(claims{"exp": nil}),
		"early":            token(claims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"from the future":  token(claims{"iat": time.Now().Add(time.Hour).Unix()}),
		"another audience": token(claims{"aud": g.URL + "0"}),
		"no audience":      token(claims{"aud": nil}),
		"no user":          token(claims{"sub": nil}),
		"a two-line user":  token(claims{"sub": "owner\r\nGrantway-Owner: admin"}),
		"unsigned":         base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"by a secret":      bySecret,
		"altered":          parts[0] + "." + strings.Split(token(claims{"sub": "admin"}), ".")[1] + "." + parts[2],
		"another issuer":   other.Token(t, "owner", g.URL, "*"),
		"another's key":    other.Token(t, "owner", g.URL, "*", claims{"iss": provider.URL}),
	} {
		t.Run(name, func(t *testing.T) {
			must.Equal(t, "status", bearing(g, bad).Call(t, "s_run", "{}").Expect(t, "invalid_token").Status, http.StatusUnauthorized)
			bearing(g, bad).Post(t, "s_run", "").Expect(t, "invalid_token")
			must.Equal(t, "in the log", strings.Contains(g.Output.String(), bad), false)
		})
	}

	brief := bearing(g, token(claims{"exp": time.Now().Add(2 * time.Second).Unix()}))
	brief.Post(t, "s_run", "").Expect(t, "ok")
	must.Eventually(t, "a token that was seen before expires", func() bool { return brief.Post(t, "s_run", "").Outcome() == "invalid_token" })

	seen := bearing(g, token(nil))
	seen.Post(t, "s_run", "").Expect(t, "ok")
	g.Apply(t, tenant(""))
	seen.Post(t, "s_run", "").Expect(t, "invalid_token")
}

// The claims have the shapes that each provider's documentation gives.
func TestClaimsOfCommonProviders(t *testing.T) {
	provider, up := oidcprovider.Start(t), upstream(t, "read", "write")
	for name, test := range map[string]struct {
		issuer, group, caller string
		claims                claims
	}{
		"Keycloak": {"groupsClaim: realm_access.roles", "sso/staff", "user:sso/f81d4fae",
			claims{"sub": "f81d4fae", "aud": []string{"account", "https://acme.test"}, "scope": "profile s:read", "realm_access": claims{"roles": []string{"staff"}}}},
		"Entra": {"audiences: [6e74172b], userClaim: oid", "sso/0760b6cf", "user:sso/690222be",
			claims{"aud": "6e74172b", "oid": "690222be", "scp": "s:read", "groups": []string{"0760b6cf"}}},
		"GitHub Actions": {`groupsClaim: repository, impliedScopes: ["s:read"], requiredClaims: {repository_owner_id: "65"}`, "sso/acme/site", "user:sso/repo:acme/site:ref:refs/heads/main",
			claims{"sub": "repo:acme/site:ref:refs/heads/main", "repository": "acme/site", "repository_owner_id": "65"}},
		"everybody": {"userClaim: email, scopesClaim: roles", "sso/*", "user:sso/owner@acme.test",
			claims{"email": "owner@acme.test", "email_verified": true, "roles": []string{"s:read"}, "scope": "s:write"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, tenant(`url: "https://acme.test", issuers: [`+issuer("sso", provider, test.issuer)+"]")+remote("s", up.URL, "")+grantTo("g", "Group", test.group, `"*"`))
			user := bearing(g, provider.Token(t, "pairwise", "https://acme.test", "", test.claims))
			user.Post(t, "s_read", "").Expect(t, "ok")
			user.Post(t, "s_write", "").Expect(t, "insufficient_scope")
			must.Equal(t, "caller", g.Audit(t)[0].Caller, test.caller)
			if name == "GitHub Actions" || name == "everybody" {
				bearing(g, provider.Token(t, "x", "https://acme.test", "", test.claims, claims{"repository_owner_id": "66", "email_verified": false})).Post(t, "s_read", "").Expect(t, "invalid_token")
			}
		})
	}
}

func TestKeysRotateAndAnIssuerThatIsDownAffectsOnlyItsOwn(t *testing.T) {
	first, second := oidcprovider.Start(t), oidcprovider.Start(t)
	second.Down.Store(true)
	g := start(t, tenant("issuers: ["+issuer("first", first, "")+","+issuer("second", second, "")+"]")+remote("s", upstream(t, "run").URL, "access: Token")+atlas)
	call := func(token string) gatewaytest.Reply { return bearing(g, token).Post(t, "s_run", "") }

	must.Equal(t, "status", call(second.Token(t, "a", g.URL, "*")).Expect(t, "policy_stale").Status, http.StatusServiceUnavailable)
	g.As("atlas").Post(t, "s_run", "").Expect(t, "ok")
	for _, user := range []string{"a", "b", "c"} {
		call(first.Token(t, user, g.URL, "*")).Expect(t, "ok")
	}
	must.Equal(t, "reads of the keys", first.KeyReads.Load(), 1)
	second.Down.Store(false)
	call(second.Token(t, "a", g.URL, "*")).Expect(t, "ok")

	byOldKey := first.Token(t, "d", g.URL, "*")
	first.Rotate()
	call(first.Token(t, "e", g.URL, "*")).Expect(t, "ok")
	call(byOldKey).Expect(t, "invalid_token")
	first.Down.Store(true)
	call(first.Token(t, "f", g.URL, "*")).Expect(t, "ok")
}

// apiServer stands in for a TokenReview, which the end-to-end tests make for real.
type apiServer struct {
	good    atomic.Value
	away    atomic.Bool
	reviews atomic.Int64
}

func (s *apiServer) ReviewToken(_ context.Context, token, _ string) (string, error) {
	if s.reviews.Add(1); s.away.Load() {
		return "", errors.New("it is away")
	}
	if s.good.Load() == token {
		return "system:serviceaccount:apps:bot", nil
	}
	return "", nil
}

func TestAServiceAccountActsAsItsAgent(t *testing.T) {
	cluster, signer := &apiServer{}, oidcprovider.Start(t)
	manifests := tenant("allowQueryToken: true") + remote("s", upstream(t, "run").URL, "") + grant("g", "bot", `"*"`, "")
	bot := func(more string) string {
		return manifest("Agent", "bot", `tokens: [{name: pod, scopes: ["s:*"], serviceAccount: {namespace: apps, name: bot}}], %s`, more)
	}
	g := start(t, manifests+bot(""), func(o *gateway.Options) { o.Reviewer = cluster })
	token := func(account, audience, id string) string {
		return signer.Token(t, "system:serviceaccount:apps:"+account, audience, "", claims{"jti": id})
	}
	good := token("bot", g.URL, "good")
	cluster.good.Store(good)

	bearing(g, good).Call(t, "s_run", "{}").Expect(t, "ok")
	must.Equal(t, "caller", g.Audit(t)[0].Caller+" "+g.Audit(t)[0].Token, "agent:bot pod")
	for _, bad := range []string{token("other", g.URL, ""), token("bot", "https://kubernetes.default.svc", ""), "system:serviceaccount:apps:bot"} {
		bearing(g, bad).Post(t, "s_run", "").Expect(t, "invalid_token")
	}
	must.Equal(t, "reviews", cluster.reviews.Load(), 1)
	bearing(g, token("bot", g.URL, "forged")).Post(t, "s_run", "").Expect(t, "invalid_token")

	cluster.away.Store(true)
	g.Apply(t, manifests+bot(""))
	bearing(g, good).Post(t, "s_run", "").Expect(t, "ok")
	bearing(g, token("bot", g.URL, "new")).Post(t, "s_run", "").Expect(t, "policy_stale")
	g.Apply(t, manifests+bot("disabled: true"))
	bearing(g, good).Post(t, "s_run", "").Expect(t, "invalid_token")
}

func TestATokenInTheQueryCountsOnlyIfAllowed(t *testing.T) {
	up := upstream(t, "run")
	manifests := remote("s", up.URL, "access: Public, toolRules: [{match: run, readOnly: true}]") + atlas
	query := "?token=" + gatewaytest.Token("atlas")
	g := start(t, manifests)
	client, body := g.As("").Prepare("tools/call", `"name":"s_run"`)
	client.Do(t, http.MethodPost, "/mcp"+query, body).Expect(t, "invalid_token", "allowQueryToken")
	for _, mistaken := range []string{"gw_mistaken", oidcprovider.Start(t).Token(t, "owner", g.URL, "*")} {
		g.As("").Get(t, "/api/v1/tools/s_run?token="+mistaken).Expect(t, "invalid_token")
	}
	g.As("").Get(t, "/api/v1/tools/s_run?token=page2").Expect(t, "ok", `{"token":"page2"}`)

	g.Apply(t, tenant("allowQueryToken: true")+manifests)
	client.Do(t, http.MethodPost, "/mcp"+query, body).Expect(t, "ok")
	g.As("").Post(t, "s_run"+query, "").Expect(t, "ok")
	g.As("").Get(t, "/api/v1/tools/s_run"+query+"&a=b").Expect(t, "ok", `{"a":"b"}`)
	for _, call := range up.Calls()[1:] {
		must.Equal(t, "caller", call.Request.Header.Get("Grantway-Caller"), "agent:atlas")
	}
	for _, bad := range []string{"?token=", "?token=wrong", query + "&token=other"} {
		g.As("").Post(t, "s_run"+bad, "").Expect(t, "invalid_token")
	}
	bearing(g, "other").Post(t, "s_run"+query, "").Expect(t, "invalid_token")
}
