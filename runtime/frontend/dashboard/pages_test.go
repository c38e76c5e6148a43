package dashboard_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

func TestAnOwnerSeesAndChangesOnlyWhatIsTheirs(t *testing.T) {
	g := start(t)
	one, two, admin := g.as(t, "one"), g.as(t, "two"), g.as(t, "admin")
	made := one.post(newGrant, "who=new&new_agent=private&allow=s:read&allow=s:write&ask=s:write&credential:s:Authorization=Bearer+of-one").is(http.StatusCreated)
	token, grant, id := made.find(`id="token"[^>]*>([^<]+)`), made.find(`(g_\w+)`), made.find(`registered:([\w-]+)`)
	agent := g.As("").With("Authorization", "Bearer "+token)
	agent.Post(t, "s_read", "{}").Expect(t, "ok")
	if got := g.upstream.Calls()[0].Request.Header.Get("Authorization"); got != "Bearer of-one" {
		t.Fatalf("the server got the credential %q", got)
	}
	approval := agent.Post(t, "s_write", `{"note":"private"}`).Expect(t, "approval_pending").Text("error", "approval_id")

	for _, path := range []string{
		"/dashboard", grants + "?owner=all", "/dashboard/approvals", "/dashboard/agents", "/dashboard/audit?owner=user:sso/one", "/dashboard/audit.csv?owner=user:sso/one",
	} {
		one.get(path).is(http.StatusOK, id).lacks(token, "of-one")
		admin.get(path).is(http.StatusOK, id).lacks(token, "of-one")
		two.get(path).is(http.StatusOK).lacks("private", grant)
	}
	two.get(newGrant).is(http.StatusOK, "atlas", "s:write").lacks("private", "s:wipe")
	two.get("/dashboard/approvals/" + approval).is(http.StatusNotFound)

	changes := []struct{ path, form, outcome string }{
		{"/dashboard/approvals/" + approval, "decision=deny", "approval_denied"},
		{grants + "/" + grant + "/revoke", "", "permission_denied"},
		{"/dashboard/agents/" + id + "/disable", "", "invalid_token"},
	}
	for _, change := range changes {
		two.post(change.path, change.form).is(http.StatusNotFound)
	}
	for _, change := range changes {
		admin.post(change.path, change.form).is(http.StatusSeeOther)
		agent.Post(t, "s_write", `{"note":"private"}`).Expect(t, change.outcome)
	}
}

func TestAGrantThatCouldReturnCanBeRevoked(t *testing.T) {
	g := start(t)
	owner := g.as(t, "one")
	owner.post(newGrant, "caller=atlas&allow=s:read").is(http.StatusSeeOther)
	g.Apply(t, strings.Replace(g.manifests(), "delegation: {", "delegation: {maxDuration: 1s, ", 1))
	must.Eventually(t, "the grant has ended", func() bool { return g.As("atlas").Post(t, "s_read", "{}").Outcome() == "permission_denied" })

	revoke := owner.get(grants+"?state=ended").is(http.StatusOK, "maxDuration has ended it early").find(`action="([^"]+/revoke)"`)
	owner.post(revoke, "").is(http.StatusSeeOther)
	owner.get(grants+"?state=ended").is(http.StatusOK, "Revoked").lacks(revoke)
	g.Apply(t, g.manifests())
	g.As("atlas").Post(t, "s_read", "{}").Expect(t, "permission_denied")
}

func TestAFaultyFormSaysWhyAndKeepsWhatWasTyped(t *testing.T) {
	g := start(t)
	owner := g.as(t, "one")
	for form, want := range map[string]string{
		"allow=s:read":                              "Name the agent",
		"caller=atlas&ask=s:read":                   "Tick at least one",
		"caller=nobody&allow=s:read":                "agent:nobody",
		"caller=%00%ff&allow=s:read":                "caller must be",
		"who=new&new_agent=a+b&allow=s:read":        "new_agent must be",
		"caller=atlas&allow=s:read&credits=1e99":    "whole number",
		"caller=atlas&allow=s:read&condition=args.": "condition:",
	} {
		owner.post(newGrant, form).is(http.StatusBadRequest, want)
	}
	owner.post(newGrant, "caller=atlas&allow=s:read&more=s:wipe&credits=70&credential:s:Authorization=typed-secret").
		is(http.StatusForbidden, `grant "s:wipe"`, `value="atlas"`, `value="s:read" checked`, `value="70"`, "Enter them again").lacks("typed-secret")
	owner.post(newGrant, "caller=%zz").is(http.StatusBadRequest, "can't be read")
	owner.post(newGrant, "condition="+strings.Repeat("x", 300<<10)).is(http.StatusRequestEntityTooLarge, "256 KiB")
	owner.get(grants).is(http.StatusOK, "No agent may act for you")

	owner.post(newGrant, "caller=+atlas+&allow=s:read&ask=s:write&credits=70&resets=Daily&duration=1h&condition=true%0D%0A%26%26+true").is(http.StatusSeeOther)
	owner.get(grants).is(http.StatusOK, "in 1 hour", "70 credits a day", "true\n&& true").lacks("With approval")
}

func TestOddQueriesBreakNoPage(t *testing.T) {
	g := start(t)
	admin := g.as(t, "admin")
	for _, odd := range []string{"\x00\xff", "-1", "99999999999999999999", "9223372036854775807", `"><b x='`, "user:sso/"} {
		query := url.Values{}
		for _, name := range []string{"q", "page", "tools", "from", "period", "caller", "groups", "tool", "owner", "grant", "outcome", "state", "done"} {
			query.Set(name, odd)
		}
		for _, path := range []string{"", "/settings/agent-grants", "/settings/agent-grants/new", "/approvals", "/agents", "/servers", "/servers/s", "/access", "/audit", "/audit.csv"} {
			admin.get("/dashboard"+path+"?"+query.Encode()).is(http.StatusOK).lacks("<b x", "\x00", "\xff")
		}
		for _, path := range []string{"/servers/", "/approvals/", "/assets/"} {
			admin.get("/dashboard" + path + url.PathEscape(odd)).is(http.StatusNotFound).lacks("<b x")
		}
	}
	admin.get("/dashboard/audit?since=yesterday").is(http.StatusBadRequest, "since must be a time")
}

func TestAnApproverSeesAllOfTheArgumentsAsText(t *testing.T) {
	g := start(t)
	owner := g.as(t, "one")
	owner.post(newGrant, "caller=atlas&allow=s:write&ask=s:write")
	g.As("atlas").Post(t, "s_write", `{"run":"\u0072m </pre><b>`+"\u202egnp.exe\U000e0100"+`","n":9007199254740993}`).Expect(t, "approval_pending")
	owner.get("/dashboard/approvals").is(http.StatusOK, `"run": "rm </pre><b>\u202egnp.exe\udb40\udd00"`, "9007199254740993").lacks("</pre><b>", "\u202e")

	other := g.as(t, "two")
	other.post(newGrant, "caller=atlas&allow=s:read&ask=s:read")
	long := g.As("atlas").Post(t, "s_read", `{"text":"`+strings.Repeat("x", 20<<10)+`","last":"the end"}`).Text("error", "approval_id")
	other.get("/dashboard/approvals").is(http.StatusOK, "Read the arguments").lacks(`value="approve"`)
	other.get("/dashboard/approvals/"+long).is(http.StatusOK, "the end", `value="approve"`)
}

func TestTheExportIsWholeAndHoldsNoFormula(t *testing.T) {
	g := start(t)
	cells := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@a": "'@a", "  =1": "'  =1", "＝1": "'＝1", `"=1`: `'"=1`, "a;=1": "a;'=1",
		"\t=1": `\u0009=1`, "a\r\n=1": `a\u000d\u000a=1`, `a,"b"-c`: `a,"b"-c`,
	}
	records := slices.Repeat([]audit.Record{{Time: time.Now(), Tool: "plain", Outcome: "ok"}}, 5100)
	for name := range cells {
		records = append(records, audit.Record{Time: time.Now(), Caller: name, Token: name, Owner: name, Tool: name, Conversation: name, RequestID: fmt.Sprintf("%x", name)})
	}
	must.Succeed(t, g.store.AppendAudit(t.Context(), records))

	rows, err := csv.NewReader(strings.NewReader(g.as(t, "admin").get("/dashboard/audit.csv").is(http.StatusOK).body)).ReadAll()
	if err != nil || len(rows) != 1+len(records) {
		t.Fatalf("got %d rows: %v", len(rows), err)
	}
	for i, row := range rows[1 : 1+len(cells)] {
		want := cells[records[len(records)-1-i].Tool]
		if got := []string{row[2], row[3], row[4], row[7], row[12]}; !slices.Equal(got, slices.Repeat([]string{want}, 5)) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestTheOverviewAndTheLogAgree(t *testing.T) {
	g := start(t)
	now := time.Now()
	must.Succeed(t, g.store.AppendAudit(t.Context(), slices.Concat(
		slices.Repeat([]audit.Record{{Time: now.Add(-3 * 24 * time.Hour), Caller: "agent:atlas", Tool: "early", Outcome: "ok", DurationMS: 900, Credits: 10}}, 7),
		slices.Repeat([]audit.Record{{Time: now, Caller: "agent:atlas", Tool: "late", Outcome: "ok", DurationMS: 38, Credits: 2}}, 60),
		[]audit.Record{{Time: now, Outcome: "rate_limited", Count: 1000}, {Time: now, Outcome: "upstream_timeout"}},
	)))
	must.Succeed(t, g.store.Prune(t.Context(), 720*time.Hour))
	admin := g.as(t, "admin")
	admin.get("/dashboard").is(http.StatusOK, "<b>1,061</b>", "<b>1,000</b><small>and 1 failed", "<b>38 ms</b>", "<b>120</b>")
	admin.get("/dashboard?period=7d").is(http.StatusOK, "<b>1,068</b>", "<b>190</b>", "95% within 8")

	first := admin.get("/dashboard/audit?q=atlas").is(http.StatusOK)
	second := admin.get(first.find(`rel="next" href="([^"]+)"`)).is(http.StatusOK, "early")
	if second.lacks(`rel="next"`); strings.Count(first.body+second.body, `<summary class="record">`) != 67 {
		t.Fatal("the two pages do not have the 67 calls")
	}
	admin.get("/dashboard/audit?outcome=failed").is(http.StatusOK, "×1,000", "Upstream timeout").lacks("agent:atlas")
	admin.get("/dashboard/audit?until="+now.UTC().Add(-time.Hour).Format("2006-01-02T15:04")).is(http.StatusOK, "early").lacks(">late<")
}

func TestAccessGivesTheReasonForAUserToo(t *testing.T) {
	g := start(t)
	g.Apply(t, g.manifests()+gatewaytest.Manifest("ToolGrant", "staff-reads", `subjects: [{kind: Group, name: sso/staff}], permissions: ["s:read"]`))
	admin := g.as(t, "admin")
	admin.get("/dashboard/access?tool=s_read").is(http.StatusOK, `No active grant allows "s:read"`, "it takes a token")
	admin.get("/dashboard/access?tool=s_read&caller=user:sso/one").is(http.StatusOK, "No active grant")
	admin.get("/dashboard/access?tool=s_read&caller=user:sso/one&groups=sso/staff").is(http.StatusOK, `the grant "staff-reads"`)
}
