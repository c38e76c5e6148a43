package dashboard_test

import (
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/frontend/dashboard"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/oidcprovider"
)

const (
	grants   = "/dashboard/settings/agent-grants"
	newGrant = grants + "/new"
)

// tenant is a gateway whose staff, the users one, two and admin, may grant s:read and s:write.
type tenant struct {
	*gatewaytest.Gateway
	provider *oidcprovider.Provider
	upstream *gatewaytest.Upstream
	store    *store.Store
}

func newProvider(t testing.TB) *oidcprovider.Provider {
	provider := oidcprovider.Start(t)
	provider.AddUser("one", "staff")
	provider.AddUser("two", "staff")
	provider.AddUser("admin", "staff", "admins")
	return provider
}

func signInFields(provider *oidcprovider.Provider) string {
	return fmt.Sprintf(`issuers: [{name: sso, url: %q}], dashboard: {issuer: sso, clientID: public, adminGroups: [sso/admins]}`, provider.URL)
}

func start(t *testing.T, adjust ...func(*gateway.Options)) *tenant {
	g := &tenant{provider: newProvider(t), upstream: gatewaytest.NewUpstream(t, "read", "write", "wipe")}
	g.Gateway = gatewaytest.Start(t, g.manifests(), adjust...)
	g.store = openStore(t, g.Options)
	return g
}

func (g *tenant) manifests() string {
	return gatewaytest.Remote("s", g.upstream.URL, "") + gatewaytest.Agent("atlas", `"*"`, "") + gatewaytest.Tenant(signInFields(g.provider)+
		`, allowedOrigins: ["https://app.test"], delegation: {rules: [{groups: [sso/staff], permissions: ["s:read", "s:write"]}]}`)
}

func openStore(t testing.TB, options gateway.Options) *store.Store {
	s, err := store.Open(t.Context(), store.Location{Dir: options.DataDir, Database: options.Database}, "acme")
	must.Succeed(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// visitor keeps cookies as a browser does, and follows no redirect.
type visitor struct {
	t      testing.TB
	url    string
	client *http.Client
	header http.Header
	csrf   string
}

func visit(t testing.TB, g *gatewaytest.Gateway) visitor {
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return visitor{t: t, url: g.URL, client: client}
}

func (v visitor) with(name, value string) visitor {
	v.header = http.Header{name: {value}}
	return v
}

func (v visitor) send(method, path, body string) page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body))
	must.Succeed(v.t, err)
	maps.Copy(request.Header, v.header)
	response, err := v.client.Do(request)
	must.Succeed(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must.Succeed(v.t, err)
	return page{v.t, response.StatusCode, response.Header, string(text)}
}

func (v visitor) get(path string) page {
	v.t.Helper()
	return v.send(http.MethodGet, path, "")
}

// post sends a form, written as a query.
func (v visitor) post(path, form string) page {
	v.t.Helper()
	return v.send(http.MethodPost, path, form+"&csrf="+v.csrf)
}

// callback goes to the issuer, and returns the path that it sends the user back to.
func (v visitor) callback(provider *oidcprovider.Provider, user, next string) string {
	v.t.Helper()
	back, err := provider.SignIn(v.get("/dashboard/login?next="+url.QueryEscape(next)).is(http.StatusSeeOther).Get("Location"), user)
	must.Succeed(v.t, err)
	return back.RequestURI()
}

func (v visitor) signIn(provider *oidcprovider.Provider, user string) visitor {
	v.t.Helper()
	v.get(v.callback(provider, user, "")).is(http.StatusSeeOther)
	v.csrf = v.get("/dashboard").find(`name="csrf" value="(\w+)"`)
	return v
}

func (g *tenant) as(t *testing.T, user string) visitor {
	t.Helper()
	return visit(t, g.Gateway).signIn(g.provider, user)
}

func (g *tenant) newLink(t *testing.T) (path, form string) {
	path, err := dashboard.NewLink(t.Context(), g.store)
	must.Succeed(t, err)
	_, form, _ = strings.Cut(path, "?")
	return path, form
}

type page struct {
	t      testing.TB
	status int
	http.Header
	body string
}

// is fails unless the page has a status, and shows each of the texts.
func (p page) is(status int, texts ...string) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("want HTTP %d, got %d: %s", status, p.status, p.main())
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(p.body), text) {
			p.t.Fatalf("want %q in: %s", text, p.main())
		}
	}
	return p
}

// lacks fails if the page's source has any of the texts.
func (p page) lacks(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.body, text) {
			p.t.Fatalf("do not want %q in: %s", text, p.main())
		}
	}
}

func (p page) leadsTo(location string) {
	p.t.Helper()
	if got := p.is(http.StatusSeeOther).Get("Location"); got != location {
		p.t.Fatalf("want a redirect to %s, got one to %s", location, got)
	}
}

func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.body)
	if match == nil {
		p.t.Fatalf("want %s in: %s", pattern, p.main())
	}
	return html.UnescapeString(match[1])
}

func (p page) main() string {
	return fmt.Sprintf("%.3000s", p.body[max(0, strings.Index(p.body, "<main")):])
}
