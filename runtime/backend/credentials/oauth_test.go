package credentials_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/oidcprovider"
)

func TestOneTokenServesAllUntilItIsRefused(t *testing.T) {
	up, issuer := gatewaytest.NewUpstream(t, "run"), newTokenEndpoint(t, nil)
	g := gatewaytest.Start(t, gatewaytest.Atlas+secrets+gatewaytest.Remote("s", up.URL, issuer.oauth("clientCredentials")))
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
	must.Equal(t, "listed with", lastShown(up, "tools/list"), "Bearer issued-token-1|||")
	must.Equal(t, "called with", lastShown(up, "tools/call"), "Bearer issued-token-1|||")
	must.Equal(t, "form", issuer.received()[0].Encode(), "audience=api&grant_type=client_credentials&resource=https%3A%2F%2Fapi.test&scope=read+write")

	up.Script(func(turn *gatewaytest.Turn) bool {
		token := turn.Request.Header.Get("Authorization")
		return token == "Bearer issued-token-1" && turn.Reply(http.StatusUnauthorized, "text/plain", token)
	})
	refused := g.As("atlas").Call(t, "s_run", "{}").Expect(t, "upstream_unavailable", "Nothing ran")
	var callers sync.WaitGroup
	for range 30 {
		callers.Go(func() { must.Equal(t, "outcome", g.As("atlas").Call(t, "s_run", "{}").Outcome(), "ok") })
	}
	callers.Wait()
	must.Equal(t, "tokens", len(issuer.received()), 2)
	keptSecret(t, g, refused.Body, "issued-token", clientSecret)
}

func TestAnExpiredTokenIsRenewedByAClientThatSignsTheForm(t *testing.T) {
	var issued, refused atomic.Int64
	up, issuer := gatewaytest.NewUpstream(t, "run"), newTokenEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.PostFormValue("client_secret") != clientSecret {
			refused.Add(1)
			return refuse(w, http.StatusBadRequest, "invalid_client", "")
		}
		fmt.Fprintf(w, `{"access_token":"brief-%d","token_type":"Bearer","expires_in":"1"}`, issued.Add(1))
		return true
	})
	g := gatewaytest.Start(t, gatewaytest.Atlas+secrets+gatewaytest.Remote("s", up.URL, issuer.oauth("clientCredentials")))
	must.Eventually(t, "a later token is used", func() bool {
		g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
		return lastShown(up, "tools/call") != "Bearer brief-1|||"
	})
	must.Equal(t, "tries with HTTP Basic", refused.Load(), 1)
}

func TestStatusSaysWhyThereIsNoToken(t *testing.T) {
	elsewhere := newTokenEndpoint(t, nil)
	answer := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for want, reply := range map[string]http.HandlerFunc{
		"HTTP 401 invalid_client; check clientID": func(w http.ResponseWriter, _ *http.Request) { refuse(w, 401, "invalid_client", clientSecret) },
		"HTTP 400 unauthorized_client":            func(w http.ResponseWriter, _ *http.Request) { refuse(w, 400, "unauthorized_client", "") },
		"HTTP 500":                                func(w http.ResponseWriter, _ *http.Request) { refuse(w, 500, clientSecret, "") },
		"redirects to": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
		"gave no token":            answer(clientSecret),
		"not Bearer":               answer(`{"access_token":"issued-token","token_type":"DPoP"}`),
		"does not fit in a header": answer(`{"access_token":"issued-token\r\nX-Admin: true"}`),
	} {
		t.Run(want, func(t *testing.T) {
			up, issuer := gatewaytest.NewUpstream(t, "run"), newTokenEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
				reply(w, r)
				return true
			})
			g := gatewaytest.Start(t, secrets+gatewaytest.Remote("s", up.URL, issuer.oauth("clientCredentials")))
			if got := g.Observations(t).Catalog["s"].Problem; !strings.Contains(got, want) {
				t.Errorf("the status says %q", got)
			}
			must.Equal(t, "requests without a token", len(up.Received("server/discover")), 0)
			keptSecret(t, g, "", clientSecret, "issued-token")
		})
	}
	must.Equal(t, "redirects followed", len(elsewhere.received()), 0)
}

func TestTheTokenEndpointIsUnderTheEgressGuard(t *testing.T) {
	up, issuer := gatewaytest.NewUpstream(t, "run"), newTokenEndpoint(t, nil)
	// A cluster's gateway may not dial loopback, but for the name that is listed.
	resources := gatewaytest.Parse(t, gatewaytest.Tenant("egress: {allow: [localhost]}")+secrets+
		gatewaytest.Remote("s", strings.Replace(up.URL, "127.0.0.1", "localhost", 1), issuer.oauth("clientCredentials")))
	resources.InCluster = true
	g := gatewaytest.Launch(t, resources)
	g.ApplyResources(t, resources)
	if got := g.Observations(t).Catalog["s"].Problem; !strings.Contains(got, "token endpoint") || !strings.Contains(got, "egress.allow") {
		t.Errorf("the status says %q", got)
	}
	must.Equal(t, "requests", len(issuer.received()), 0)
}

func TestEachCallerHasItsTokenExchanged(t *testing.T) {
	provider, up := oidcprovider.Start(t), gatewaytest.NewUpstream(t, "run")
	first, second, unwanted := provider.Token(t, "first", audience, "s:run"), provider.Token(t, "second", audience, "s:run"), provider.Token(t, "third", audience, "s:run")
	renewed := provider.Token(t, "first", audience, "s:run", oidcprovider.Claims{"jti": "renewed"})
	issuer := newTokenEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		return r.PostFormValue("subject_token") == unwanted && refuse(w, http.StatusBadRequest, "invalid_grant", unwanted)
	})
	sessions := withSessions(up)
	g := gatewaytest.Start(t, tenantWith(provider, "")+atlas+secrets+
		gatewaytest.Remote("s", up.URL, "access: Token, cost: 1, sessions: {mode: Shared}, "+serversOwn+", "+issuer.oauth("tokenExchange")))
	must.Equal(t, "listed with", lastShown(up, "tools/list"), "Bearer servers-secret|servers-secret|servers-inline|v2")

	var used []string
	for _, call := range []struct{ jwt, want string }{{first, "1"}, {second, "2"}, {first, "1"}, {renewed, "3"}} {
		used = append(used, bearing(g, call.jwt).Call(t, "s_run", "{}").Expect(t, "ok").Text("result", "structuredContent", "session"))
		must.Equal(t, "called with", lastShown(up, "tools/call"), "Bearer issued-token-"+call.want+"|||v2")
	}
	must.Equal(t, "sessions", strings.Join(used, " "), "2 3 2 2")
	form := issuer.received()[0]
	must.Equal(t, "form", fmt.Sprint(form["grant_type"], form["subject_token_type"], form["audience"], form["subject_token"]),
		"[urn:ietf:params:oauth:grant-type:token-exchange] [urn:ietf:params:oauth:token-type:access_token] [api] ["+first+"]")

	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "permission_denied", "An API key will not do")
	must.Equal(t, "exchanges", len(issuer.received()), 3)
	refused := bearing(g, unwanted).Call(t, "s_run", "{}").Expect(t, "permission_denied", "invalid_grant")
	must.Equal(t, "calls", len(up.Calls()), 4)
	must.Equal(t, "credits", creditsSpent(t, g), 4)
	keptSecret(t, g, refused.Body, "issued-token", first, unwanted, clientSecret)

	g.Stop()
	must.Equal(t, "a session was ended with", sessions.endedWith("2"), "Bearer issued-token-3|||v2")
}

func TestAServerThatExchangesIsListedAsTheClientOrAsNobody(t *testing.T) {
	for want, refusal := range map[string]string{"Bearer issued-token-1|||": "", "|||": "unauthorized_client"} {
		up, issuer := gatewaytest.NewUpstream(t, "run"), newTokenEndpoint(t, func(w http.ResponseWriter, _ *http.Request) bool {
			return refusal != "" && refuse(w, http.StatusBadRequest, refusal, "")
		})
		g := gatewaytest.Start(t, secrets+gatewaytest.Remote("s", up.URL, "access: Public, "+issuer.oauth("tokenExchange")))
		must.Equal(t, "listed with", lastShown(up, "tools/list"), want)
		g.As("").Speaking(protocol.Rev20260728).Call(t, "s_run", "{}").Expect(t, "permission_denied")
	}
}

func TestAnAPIGetsTokensAndOwnersHeadersAndEchoesNone(t *testing.T) {
	const document = "openapi: 3.1.0\npaths: {/run: {get: {operationId: run}}}\n"
	api, documents, issuer := gatewaytest.NewUpstream(t), gatewaytest.NewUpstream(t), newTokenEndpoint(t, nil)
	documents.Script(func(turn *gatewaytest.Turn) bool { return turn.Reply(http.StatusOK, "application/yaml", document) })
	api.Script(func(turn *gatewaytest.Turn) bool {
		return turn.Reply(http.StatusUnauthorized, "text/plain", "refused: "+turn.Request.Header.Get("Authorization"))
	})
	g := gatewaytest.Start(t, gatewaytest.Atlas+secrets+ownGrant("own", "")+gatewaytest.Secret("own", "owners-secret")+gatewaytest.Manifest(v1alpha1.KindMcpServer, "s",
		"openapi: {url: %q, baseURL: %q}, headers: [{name: X-Extra, secretKeyRef: {name: server, key: value}}], %s", documents.URL, api.URL, issuer.oauth("clientCredentials")))
	must.Equal(t, "the document was fetched with", lastShown(documents, ""), "|||")

	for _, call := range []struct{ grant, want string }{
		{"everything", "Bearer issued-token-1|servers-secret||"}, {"everything", "Bearer issued-token-2|servers-secret||"}, {"own", "Bearer owners-secret|||"},
	} {
		reply := under(g, call.grant).Call(t, "s_run", "{}").Expect(t, "tool_failed", "refused: [hidden]")
		must.Equal(t, "called with", lastShown(api, ""), call.want)
		keptSecret(t, g, reply.Body, "issued-token", "owners-secret")
	}
}

func creditsSpent(t *testing.T, g *gatewaytest.Gateway) (credits int64) {
	for _, record := range g.Audit(t) {
		credits += record.Credits
	}
	return credits
}
