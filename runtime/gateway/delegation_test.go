package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/oidcprovider"
	"github.com/grantway/grantway/test/postgres"
)

// owners is a tenant whose staff may grant s:read and s:write, and whose interns s:read.
type owners struct {
	*gatewaytest.Gateway
	provider  *oidcprovider.Provider
	resources string
}

func startOwners(t *testing.T, adjust ...func(*gateway.Options)) *owners {
	o := &owners{provider: oidcprovider.Start(t), resources: remote("s", upstream(t, "read", "write", "wipe", "free").URL, "toolRules: [{match: free, access: Token}]") + agent("atlas", `"*"`, "")}
	o.Gateway = start(t, o.manifests(`"s:read", "s:write"`), adjust...)
	return o
}

func (o *owners) manifests(staffMay string) string {
	return o.resources + tenant(`url: "https://acme.test", issuers: [`+issuer("sso", o.provider, "")+`], dashboard: {issuer: sso, clientID: public, adminGroups: [sso/admins]},
		delegation: {maxDuration: 168h, rules: [{groups: [sso/staff], permissions: [`+staffMay+`]}, {groups: [sso/interns], permissions: ["s:read"]}]}`)
}

func (o *owners) user(t *testing.T, name, scope string, groups ...string) gatewaytest.Client {
	return bearing(o.Gateway, o.provider.Token(t, name, "https://acme.test", scope, claims{"groups": groups}))
}

func issue(t *testing.T, owner gatewaytest.Client, fields string) gatewaytest.Reply {
	t.Helper()
	return owner.Do(t, http.MethodPost, "/api/v1/grants", "{"+fields+"}")
}

func created(t *testing.T, reply gatewaytest.Reply, field string) string {
	t.Helper()
	if reply.Status != http.StatusCreated || reply.Text("data", field) == "" {
		t.Fatalf("want a new %s, got %s", field, reply)
	}
	return reply.Text("data", field)
}

func TestAnOwnerIssuesAndRevokesOnlyTheirOwnGrants(t *testing.T) {
	o := startOwners(t)
	staff, intern := o.user(t, "one", "grantway:owner", "staff"), o.user(t, "two", "grantway:owner", "interns")
	const forAtlas = `"caller":"agent:atlas","permissions":`

	o.As("").Get(t, "/api/v1/grants").Expect(t, "unauthenticated")
	o.As("atlas").Get(t, "/api/v1/grants").Expect(t, "insufficient_scope")
	o.user(t, "one", "* grantway:*", "staff").Get(t, "/api/v1/grants").Expect(t, "insufficient_scope")
	for fields, outcome := range map[string]string{
		forAtlas + `["s:write"]`:                         "permission_denied",
		forAtlas + `["s:*"]`:                             "permission_denied",
		forAtlas + `["s:read"],"duration":"169h"`:        "permission_denied",
		forAtlas + `["s:read"],"owner":"user:sso/one"`:   "invalid_arguments",
		forAtlas + `["s:read"],"condition":"args."`:      "invalid_arguments",
		forAtlas + `[]`:                                  "invalid_arguments",
		`"caller":"user:sso/*","permissions":["s:read"]`: "invalid_arguments",
		`"caller":"agent:soon","permissions":["s:read"]`: "invalid_arguments",
	} {
		issue(t, intern, fields).Expect(t, outcome)
	}
	o.As("atlas").Post(t, "s_read", "").Expect(t, "permission_denied")

	id := created(t, issue(t, staff, forAtlas+`["s:read","s:write"],"duration":"24h"`), "grant_id")
	o.As("atlas").Post(t, "s_write", "").Expect(t, "ok")
	o.As("atlas").Post(t, "s_wipe", "").Expect(t, "permission_denied")
	must.Equal(t, "owner", o.Audit(t)[1].Owner, "user:sso/one")
	listed := staff.Get(t, "/api/v1/grants").Expect(t, "ok", `"effective_permissions":["s:read","s:write"]`)
	must.Equal(t, "last use is known", listed.Text("data", "0", "last_used") != "", true)
	must.Equal(t, "another's list", intern.Get(t, "/api/v1/grants").Raw("data"), "[]")
	intern.Do(t, http.MethodDelete, "/api/v1/grants/"+id, "").Expect(t, "grant_not_found")

	o.Apply(t, o.manifests(`"s:read"`))
	o.As("atlas").Post(t, "s_write", "").Expect(t, "permission_denied")
	o.Stop()
	o.Gateway = start(t, o.manifests(`"s:*"`), o.SameData)
	o.As("atlas").Post(t, "s_write", "").Expect(t, "ok")
	o.As("atlas").Post(t, "s_wipe", "").Expect(t, "permission_denied")

	o.user(t, "one", "grantway:owner", "staff").Do(t, http.MethodDelete, "/api/v1/grants/"+id, "").Expect(t, "ok")
	o.As("atlas").Post(t, "s_read", "").Expect(t, "permission_denied")
}

func TestAGrantEndsWhenItsOwnerLeavesTheGroup(t *testing.T) {
	o := startOwners(t)
	before := o.user(t, "one", "grantway:owner", "staff")
	created(t, issue(t, before, `"caller":"agent:atlas","permissions":["s:write"]`), "grant_id")

	later := o.provider.Token(t, "one", "https://acme.test", "grantway:owner", claims{"iat": time.Now().Add(30 * time.Second).Unix()})
	bearing(o.Gateway, later).Get(t, "/api/v1/grants").Expect(t, "ok", "NotDelegated")
	issue(t, before, `"caller":"agent:atlas","permissions":["s:write"]`) // an older token brings nothing back
	o.As("atlas").Post(t, "s_write", "").Expect(t, "permission_denied")
}

func TestAnOwnersAgentAsksForApproval(t *testing.T) {
	o := startOwners(t)
	owner, other := o.user(t, "one", "grantway:owner", "staff"), o.user(t, "two", "grantway:owner", "staff")
	made := issue(t, owner, `"new_agent":"helper","permissions":["s:read","s:write"],"approval":["s:write"]`)
	token := created(t, made, "agent_token")
	helper := bearing(o.Gateway, token)
	must.Equal(t, "caching", made.Header.Get("Cache-Control"), "no-store")
	sameList(t, "tools", helper.Tools(t), "owner_grants_list", "s_read", "s_write", "usage_summary")
	helper.Post(t, "s_free", "").Expect(t, "insufficient_scope")

	approval := "/api/v1/approvals/" + helper.Post(t, "s_write", `{"n":1}`).Expect(t, "approval_pending").Text("error", "approval_id")
	must.Equal(t, "another's approvals", other.Get(t, "/api/v1/approvals").Raw("data"), "[]")
	other.Do(t, http.MethodPost, approval+"/approve", "").Expect(t, "not_found")
	owner.Get(t, "/api/v1/approvals").Expect(t, "ok", `{"n":1}`)
	owner.Do(t, http.MethodPost, approval+"/approve", "").Expect(t, "ok")
	helper.Post(t, "s_write", `{"n":1}`).Expect(t, "ok")
	helper.Post(t, "s_write", `{"n":1}`).Expect(t, "approval_pending")

	agents := owner.Get(t, "/api/v1/agents")
	route := "/api/v1/agents/" + agents.Text("data", "0", "id")
	other.Do(t, http.MethodDelete, route, "").Expect(t, "not_found")
	o.user(t, "three", "grantway:owner", "admins").Do(t, http.MethodDelete, route, "").Expect(t, "ok")
	helper.Post(t, "s_read", "").Expect(t, "invalid_token")
	must.Equal(t, "the token is shown again", strings.Contains(agents.Body+owner.Get(t, "/api/v1/grants").Body+o.Output.String(), token), false)
}

func TestAListOfApprovalsHoldsOnlySoManyArguments(t *testing.T) {
	o := startOwners(t)
	owner := o.user(t, "one", "grantway:owner", "staff")
	created(t, issue(t, owner, `"caller":"agent:atlas","permissions":["s:write"],"approval":["s:write"]`), "grant_id")
	var last, arguments string
	for i := range 4 {
		arguments = fmt.Sprintf(`{"n":%d,"text":%q}`, i, strings.Repeat("x", 600<<10))
		last = o.As("atlas").Post(t, "s_write", arguments).Expect(t, "approval_pending").Text("error", "approval_id")
	}
	list := owner.Get(t, "/api/v1/approvals")
	must.Equal(t, "the second's arguments", list.Raw("data", "1", "arguments", "n"), "1")
	must.Equal(t, "the last has none", list.Text("data", "3", "id") == last && list.Raw("data", "3", "arguments") == "null", true)
	must.Equal(t, "on its own it has", owner.Get(t, "/api/v1/approvals/"+last).Raw("data", "arguments") == arguments, true)
	o.user(t, "two", "grantway:owner", "staff").Get(t, "/api/v1/approvals/"+last).Expect(t, "not_found")
}

func TestNobodyApprovesTheirOwnCall(t *testing.T) {
	o := startOwners(t)
	owner := o.user(t, "one", "grantway:owner s:write", "staff", "admins")
	created(t, issue(t, owner, `"caller":"user:sso/one","permissions":["s:write"],"approval":["s:write"]`), "grant_id")
	id := owner.Post(t, "s_write", "").Expect(t, "approval_pending").Text("error", "approval_id")
	owner.Do(t, http.MethodPost, "/api/v1/approvals/"+id+"/approve", "").Expect(t, "not_found")
}

func TestAnOwnersChangeReachesEveryReplica(t *testing.T) {
	database := gatewaytest.OnDatabase(postgres.Start(t).NewDatabase())
	o := startOwners(t, database)
	other, owner := start(t, o.manifests(`"s:*"`), database).As("atlas"), o.user(t, "one", "grantway:owner", "staff")

	id := created(t, issue(t, owner, `"caller":"agent:atlas","permissions":["s:read"]`), "grant_id")
	must.Eventually(t, "the grant has arrived", func() bool { return other.Post(t, "s_read", "").Outcome() == "ok" })
	owner.Do(t, http.MethodDelete, "/api/v1/grants/"+id, "").Expect(t, "ok")
	must.Eventually(t, "the grant has ended", func() bool { return other.Post(t, "s_read", "").Outcome() == "permission_denied" })
}

func TestAgentsRegisterThemselves(t *testing.T) {
	tools := remote("s", upstream(t, "run", "other").URL, "access: Token, cost: 1")
	g := start(t, tools)
	register := func(id string, accepts bool) gatewaytest.Reply {
		return g.As("").Do(t, http.MethodPost, "/api/v1/agents/register", fmt.Sprintf(`{"name":"A <b>bot</b>","agent_id":%q,"accept_terms":%v}`, id, accepts))
	}
	register("bot", true).Expect(t, "not_found")

	g.Apply(t, tools+tenant(`registration: {scopes: ["s:run"], terms: Be kind., credits: {limit: 1}, maxAgents: 4}`))
	g.As("").Get(t, "/api/v1/agents/register").Expect(t, "ok", "Be kind.")
	register("bot", false).Expect(t, "invalid_arguments", "accept_terms")
	register("../bot", true).Expect(t, "invalid_arguments", "agent_id")
	first, second := register("bot", true), register("bot", true)
	must.Equal(t, "the ids are the same", created(t, first, "agent_id") == created(t, second, "agent_id"), false)
	must.Equal(t, "caching", first.Header.Get("Cache-Control"), "no-store")

	token := created(t, first, "agent_token")
	bot := bearing(g, token)
	bot.Post(t, "s_other", "").Expect(t, "insufficient_scope")
	bot.Post(t, "s_run", "").Expect(t, "ok")
	bot.Post(t, "s_run", "").Expect(t, "insufficient_credits")
	must.Equal(t, "the token is logged", strings.Contains(g.Output.String(), token), false)

	created(t, register("c", true), "agent_id")
	created(t, register("d", true), "agent_id")
	register("e", true).Expect(t, "permission_denied")
	register("f", true).Expect(t, "rate_limited")
	g.Apply(t, tools)
	bot.Post(t, "s_run", "").Expect(t, "invalid_token")
}
