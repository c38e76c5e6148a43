package dashboard_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

const signIn = "/dashboard/sign-in"

func TestLinksAndSessionsHoldAcrossReplicas(t *testing.T) {
	g := start(t, gatewaytest.OnDatabase(postgres.Start(t).NewDatabase()))
	settings := strings.Replace(g.manifests(), "allowedOrigins", `url: "`+g.URL+`", allowedOrigins`, 1)
	replica := gatewaytest.Start(t, settings, g.SameData)

	here := visit(t, g.Gateway)
	there := here
	there.url = replica.URL
	path, form := g.newLink(t)
	for range 2 { // as a previewer would
		here.get(path).is(http.StatusOK, "Sign in as an admin")
	}
	here.get("/dashboard").leadsTo(signIn)
	there.post("/dashboard/link", form).leadsTo("/dashboard")
	visit(t, g.Gateway).post("/dashboard/link", form).is(http.StatusUnauthorized, "has been used")

	here.csrf = here.get("/dashboard/servers").is(http.StatusOK).find(`name="csrf" value="(\w+)"`)
	address, _ := url.Parse(g.URL + "/dashboard")
	copied := visit(t, replica).with("Cookie", here.client.Jar.Cookies(address)[0].String())
	copied.get("/dashboard").is(http.StatusOK)
	here.post("/dashboard/sign-out", "").is(http.StatusSeeOther)
	copied.get("/dashboard").leadsTo(signIn)

	there.get(here.callback(g.provider, "one", grants)).leadsTo(grants)
	here.get(grants).is(http.StatusOK, "user:sso/one")
}

func TestRightsFollowThePolicy(t *testing.T) {
	g := start(t)
	admin, owner := g.as(t, "admin"), g.as(t, "one")
	for _, path := range []string{"/dashboard/servers", "/dashboard/servers/s", "/dashboard/access"} {
		admin.get(path).is(http.StatusOK)
		owner.get(path).is(http.StatusForbidden)
		visit(t, g.Gateway).get(path).leadsTo(signIn + "?next=" + url.QueryEscape(path))
	}
	g.Apply(t, strings.Replace(g.manifests(), "sso/admins", "sso/others", 1))
	admin.get("/dashboard/servers").is(http.StatusForbidden)
	admin.get("/dashboard").is(http.StatusOK)

	g.Apply(t, strings.Replace(g.manifests(), "sso/admins", `"sso/*"`, 1))
	owner.get("/dashboard/servers").is(http.StatusOK)

	// Under each of these, the same user could be somebody else, or be kept out.
	for _, change := range [][2]string{
		{g.provider.URL, newProvider(t).URL},
		{"name: sso,", "name: sso, requiredClaims: {hd: acme.test},"},
		{"name: sso,", "name: sso, userClaim: oid,"},
		{"name: sso,", "name: sso, groupsClaim: roles,"},
		{"clientID: public", "clientID: confidential"},
	} {
		g.Apply(t, strings.Replace(g.manifests(), change[0], change[1], 1))
		admin.get("/dashboard").leadsTo(signIn)
	}
	g.Apply(t, "")
	owner.get("/dashboard").leadsTo(signIn)
	owner.get("/dashboard/login").is(http.StatusNotFound, "grantway dashboard")
}

func TestTheCookieAndTokensKeepToTheirOwnRoutes(t *testing.T) {
	g := start(t)
	g.Apply(t, strings.Replace(g.manifests(), "allowedOrigins", `url: "https://acme.test", allowedOrigins`, 1))
	_, form := g.newLink(t)
	cookie, err := http.ParseSetCookie(visit(t, g.Gateway).post("/dashboard/link", form).Get("Set-Cookie"))
	must.Succeed(t, err)
	if cookie.Name != "__Host-grantway-session" || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/" {
		t.Fatalf("the cookie is %v", cookie)
	}

	holder := g.As("").With("Cookie", cookie.Name+"="+cookie.Value)
	if reply := holder.Get(t, "/dashboard/servers"); !strings.Contains(reply.Body, "Signed in by link") {
		t.Fatalf("the cookie does not work on the dashboard: %s", reply)
	}
	holder.Call(t, "s_read", "{}").Expect(t, "unauthenticated")
	holder.Post(t, "s_read", "{}").Expect(t, "unauthenticated")
	holder.Get(t, "/api/v1/grants").Expect(t, "unauthenticated")
	g.As("").With("Authorization", "Bearer "+cookie.Value).Post(t, "s_read", "{}").Expect(t, "invalid_token")
	visit(t, g.Gateway).with("Authorization", "Bearer "+gatewaytest.Token("atlas")).get("/dashboard").leadsTo(signIn)
	if strings.Contains(g.Output.String(), cookie.Value) || strings.Contains(g.Output.String(), strings.TrimPrefix(form, "code=")) {
		t.Fatal("a secret is in the log")
	}
}

func TestOnlyItsOwnPagesCanSendFormsOrReadIt(t *testing.T) {
	g := start(t)
	owner := g.as(t, "one")
	const form = "caller=atlas&allow=s:read"
	tokenless, borrowed := owner, owner
	tokenless.csrf, borrowed.csrf = "", g.as(t, "two").csrf
	for _, other := range []visitor{
		tokenless, borrowed, owner.with("Origin", "https://app.test"), owner.with("Origin", "https://unknown.test"),
		owner.with("Origin", "null"), owner.with("Sec-Fetch-Site", "same-site"),
	} {
		other.post(newGrant, form).is(http.StatusForbidden)
	}
	if records := g.Audit(t); len(records) > 0 {
		t.Errorf("forms were audited as calls: %v", records)
	}
	g.As("atlas").Post(t, "s_read", "{}").Expect(t, "permission_denied")
	_, link := g.newLink(t)
	owner.with("Sec-Fetch-Site", "cross-site").post("/dashboard/link", link).is(http.StatusForbidden)
	owner.with("Origin", g.URL).post(newGrant, form).is(http.StatusSeeOther)

	for _, path := range []string{"/dashboard", "/dashboard/audit.csv", "/dashboard/nowhere"} {
		got := owner.with("Origin", "https://app.test").get(path)
		if policy := got.Get("Content-Security-Policy"); got.Get("Access-Control-Allow-Origin") != "" || got.Get("Cache-Control") != "no-store" ||
			!strings.Contains(policy, "script-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%s has the headers %v", path, got.Header)
		}
	}
}

func TestASignInIsItsBrowsersAloneAndStaysOnTheDashboard(t *testing.T) {
	g := start(t)
	first, second := visit(t, g.Gateway), visit(t, g.Gateway)
	callback := first.callback(g.provider, "one", "")
	second.get(callback).is(http.StatusUnauthorized, "another browser")
	second.get("/dashboard/login")
	second.get(callback).is(http.StatusUnauthorized)
	first.get(callback).leadsTo("/dashboard")
	first.get(callback).is(http.StatusUnauthorized)

	for _, next := range []string{"https://elsewhere.test/dashboard/", "//elsewhere.test", `/dashboard/..//elsewhere.test`, `/dashboard/%2e%2e/mcp`, `/dashboard/\x`} {
		first.get(first.callback(g.provider, "one", next)).leadsTo("/dashboard")
	}

	cookie, err := http.ParseSetCookie(second.get("/dashboard/login").Get("Set-Cookie"))
	must.Succeed(t, err)
	repeating := visit(t, g.Gateway).with("Cookie", cookie.Name+"="+cookie.Value)
	for tries := 0; repeating.get("/dashboard/callback?code=wrong").status != http.StatusTooManyRequests; tries++ {
		if tries == 500 {
			t.Fatal("failed sign-ins are not limited")
		}
	}
}
