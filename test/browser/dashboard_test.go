//go:build browser

package browser

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/grantway/grantway/runtime/frontend/dashboard"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
)

func (b *browser) signIn(user string) {
	b.t.Helper()
	b.load(click("#sign-in"))
	b.load(typeIn("#username", user), click("#sign-in"))
}

func TestAnOwnerGrantsApprovesAndRevokes(t *testing.T) {
	g, data := startTenant(t, "")
	atlas, b := g.As("atlas"), newBrowser(t)
	const arguments = `{"url":"https://example.com/launch","campaign":9007199254740993}`
	atlas.Call(t, "links_resolve", "{}").Expect(t, "permission_denied")

	b.open(g.URL + "/dashboard/settings/agent-grants")
	b.inspect("sign-in")
	b.signIn("owner")
	b.sees("user:sso/owner", "No agent may act for you")
	b.inspect("grants-empty")

	b.load(click("#new-grant"))
	b.do(typeIn(`[name=caller]`, "atlas"))
	b.do(typeIn(`[name=allow][value="links:resolve"]`, " "), click(`[name=allow][value="links:shorten"]`), click(`[name=ask][value="links:shorten"]`))
	b.do(click(`[name=duration][value="168h0m0s"]`))
	b.inspect("new-grant")
	b.load(typeIn("#issue", kb.Enter))
	b.sees("The grant is in force.", "links:resolve", "links:shorten", "in 7 days", "not yet")
	if grants, err := data.IssuedGrants(t.Context()); err != nil || len(grants) != 1 || grants[0].Spec.ExpiresAt.Sub(grants[0].Time).Round(time.Minute) != 168*time.Hour {
		t.Fatalf("want a grant of a week, got %+v, %v", grants, err)
	}
	atlas.Call(t, "links_resolve", "{}").Expect(t, "ok")
	atlas.Call(t, "links_stats", "{}").Expect(t, "permission_denied")
	atlas.Call(t, "links_shorten", arguments).Expect(t, "approval_pending")

	b.load(click(`nav [href="/dashboard"]`))
	b.sees("1 call awaits your decision.")
	b.inspect("home")
	b.load(click(`main .notice`))
	b.sees("links_shorten", `"url": "https://example.com/launch"`, "9007199254740993")
	b.inspect("approvals")
	b.load(click(".approve"))
	b.sees("Approved.")
	atlas.Call(t, "links_shorten", arguments).Expect(t, "ok")
	atlas.Call(t, "links_shorten", arguments).Expect(t, "approval_pending")

	b.load(click(`nav [href="/dashboard/audit"]`))
	b.do(click(".records details:nth-of-type(2) summary"))
	if rows := result(b, chromedp.Evaluate[string](`[...document.querySelectorAll("summary.record")].map(row => row.children[2].innerText + " " + row.children[3].innerText).join(", ")`)); rows !=
		"links_shorten Approval pending, links_shorten OK, links_shorten Approval pending, links_resolve OK" {
		t.Fatalf("the log has: %s", rows)
	}
	b.inspect("activity")

	b.load(click(`nav [href="/dashboard/settings/agent-grants"]`))
	b.sees("2 credits")
	b.inspect("grants")
	b.load(click(".revoke"))
	b.sees("The grant is revoked.", "No agent may act for you")
	atlas.Call(t, "links_resolve", "{}").Expect(t, "permission_denied")
	b.load(click("#ended"))
	b.sees("Revoked")

	b.load(click("#new-grant"))
	b.do(click("#who-new"), typeIn(`[name=new_agent]`, "laptop"), click(`[name=allow][value="tickets:*"]`))
	b.do(click("#credentials"), typeIn(`[name="credential:tickets:Authorization"]`, "Bearer the-owner's"))
	b.inspect("new-agent")
	b.load(click("#issue"))
	laptop := g.As("").With("Authorization", "Bearer "+b.text("#token"))
	b.inspect("token")
	laptop.Call(t, "tickets_search", "{}").Expect(t, "ok")
	b.load(click(`nav [href="/dashboard/agents"]`))
	b.do(click(".confirm summary"))
	b.inspect("own-agents")
	b.load(click(".disable"))
	laptop.Call(t, "tickets_search", "{}").Expect(t, "invalid_token")

	b.open(g.URL + "/dashboard/servers")
	b.sees("This page is for the tenant's admins.")
	b.inspect("forbidden")
	b.load(click("#sign-out"))
	b.open(g.URL + "/dashboard")
	b.sees("Continue with sso")
}

func TestAnAdminSeesEveryPage(t *testing.T) {
	g, data := startTenant(t, "")
	b := newBrowser(t)
	link, err := dashboard.NewLink(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	b.open(g.URL + link)
	b.inspect("link")
	b.load(click("#sign-in"))
	b.sees("Signed in by link", "Median latency", "Upstream timeout")
	b.inspect("overview")

	g.As("triage").Call(t, "tickets_close", `{"ticket":4127,"reason":"duplicate"}`).Expect(t, "approval_pending")
	for _, page := range []struct{ name, path, text string }{
		{"all-grants", "/settings/agent-grants", "on behalf of support"},
		{"agents", "/agents", "release-notes"},
		{"servers", "/servers", "3 tools"},
		{"server", "/servers/links", "Make a short link for an address."},
		{"access", "/access", "tickets_close"},
		{"access-reasons", "/access?caller=triage", `lacks the scope "links:resolve"`},
		{"audit", "/audit?outcome=failed&caller=triage", "Rate limited"},
	} {
		b.open(g.URL + dashboard.Path + page.path)
		b.sees(page.text)
		b.inspect(page.name)
	}
	b.open(g.URL + link)
	b.sees("This link has been used")
}

func TestTroubleAndOddNamesAreShownAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	odd, down := gatewaytest.NewUpstream(t, tool(markup, "</p>"+markup), tool("unpinned", "New.")), gatewaytest.NewUpstream(t)
	down.Script(func(turn *gatewaytest.Turn) bool { return turn.Reply(http.StatusBadGateway, "text/plain", "") })
	g, _ := startTenant(t, gatewaytest.Remote("odd", odd.URL, "")+gatewaytest.Remote("pinned", odd.URL, "pins: {}")+gatewaytest.Remote("billing", down.URL, ""))
	g.As("atlas").Call(t, markup, "{}").Expect(t, "unknown_tool")

	b := newBrowser(t)
	b.open(g.URL + "/dashboard")
	b.signIn("admin")
	for _, page := range []struct{ name, path, text string }{
		{"trouble", "?period=1h", markup},
		{"servers-trouble", "/servers", "Unreachable"},
		{"server-odd", "/servers/odd", "</p>" + markup},
		{"server-pinned", "/servers/pinned", markup},
	} {
		b.open(g.URL + dashboard.Path + page.path)
		b.sees(page.text)
		if images := result(b, chromedp.Evaluate[int](`document.querySelectorAll("main img").length`)); images > 0 {
			t.Errorf("%s made an element of a name", page.name)
		}
		b.inspect(page.name)
	}
}
