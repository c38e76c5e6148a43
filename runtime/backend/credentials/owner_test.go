package credentials_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/oidcprovider"
	"github.com/grantway/grantway/test/postgres"
)

// sessions numbers an upstream's sessions from 1, which is the gateway's own, and notes what each was shown.
type sessions struct {
	mu     sync.Mutex
	opened int
	shown  map[string]map[string]bool
	ended  map[string]string
}

func withSessions(up *gatewaytest.Upstream) *sessions {
	s := &sessions{shown: map[string]map[string]bool{}, ended: map[string]string{}}
	up.Script(func(turn *gatewaytest.Turn) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		id := turn.Request.Header.Get(protocol.HeaderSession)
		if turn.Method == "initialize" {
			s.opened++
			id = strconv.Itoa(s.opened)
			s.shown[id] = map[string]bool{}
			turn.Header().Set(protocol.HeaderSession, id)
		}
		if id != "" {
			s.shown[id][shown(turn.Request.Header)] = true
		}
		if turn.Request.Method == http.MethodDelete {
			s.ended[id] = shown(turn.Request.Header)
		}
		return turn.IsCall() && turn.Result(fmt.Sprintf(`{"content":[],"structuredContent":{"session":%q}}`, id))
	})
	return s
}

func (s *sessions) endedWith(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended[id]
}

func (s *sessions) expectNoneMixed(t *testing.T) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, credentials := range s.shown {
		if len(credentials) != 1 {
			t.Errorf("session %s was shown %v", id, credentials)
		}
	}
}

func sessionOf(t *testing.T, client gatewaytest.Client) string {
	t.Helper()
	return client.Call(t, "s_run", "{}").Expect(t, "ok").Text("result", "structuredContent", "session")
}

func TestNoSessionIsShownTwoSetsOfCredentials(t *testing.T) {
	db := postgres.Start(t)
	for _, mode := range []string{"PerCaller", "Shared"} {
		t.Run(mode, func(t *testing.T) {
			up := gatewaytest.NewUpstream(t, "run")
			sessions, database := withSessions(up), gatewaytest.OnDatabase(db.NewDatabase())
			manifests := func(first string) string {
				return atlas + secrets + gatewaytest.Remote("s", up.URL, "sessions: {mode: "+mode+"}, "+serversOwn) + gatewaytest.Grant("plain", "atlas", `"*"`, "owner: sales") +
					ownGrant("first", "") + gatewaytest.Secret("first", first) + ownGrant("second", "") + gatewaytest.Secret("second", "second-secret")
			}
			one, two := gatewaytest.Start(t, manifests("first-secret"), database), gatewaytest.Start(t, manifests("first-secret"), database)
			for grant, want := range map[string]string{
				"plain": "Bearer servers-secret|servers-secret|servers-inline|v2", "first": "Bearer first-secret|||v2", "second": "Bearer second-secret|||v2",
			} {
				must.Equal(t, "the other replica's session", sessionOf(t, under(two, grant)), sessionOf(t, under(one, grant)))
				must.Equal(t, "called with", lastShown(up, "tools/call"), want)
			}
			one.Apply(t, manifests("rotated-secret"))
			sessionOf(t, under(one, "first"))
			must.Equal(t, "called with", lastShown(up, "tools/call"), "Bearer rotated-secret|||v2")
			sessions.expectNoneMixed(t)
		})
	}
}

func TestASessionIsEndedWithItsOwnCredentials(t *testing.T) {
	up := gatewaytest.NewUpstream(t, "run")
	sessions := withSessions(up)
	g := gatewaytest.Start(t, atlas+secrets+gatewaytest.Remote("s", up.URL, serversOwn)+ownGrant("own", "")+gatewaytest.Secret("own", "owners-secret"))
	session := sessionOf(t, g.As("atlas"))
	g.Stop()
	must.Equal(t, "ended with", sessions.endedWith(session), "Bearer owners-secret|||v2")
}

func TestAMissingCredentialUsesUpNothingAndBorrowsNothing(t *testing.T) {
	up := gatewaytest.NewUpstream(t, "run")
	manifests := atlas + secrets + gatewaytest.Remote("s", up.URL, "cost: 1, "+serversOwn) + gatewaytest.Remote("other", up.URL, "") +
		ownGrant("own", "credits: {limit: 1}") + gatewaytest.Grant("plain", "atlas", `"*"`, "owner: sales") +
		gatewaytest.Manifest(v1alpha1.KindRateLimitPolicy, "once", "limits: [{count: 2, window: 1h}]")
	g := gatewaytest.Start(t, manifests)
	for range 3 {
		g.As("atlas").Post(t, "s_run", `{"request_id":"key-0001"}`).Expect(t, "upstream_unavailable", "owner's credentials")
	}
	must.Equal(t, "calls", len(up.Calls()), 0)
	under(g, "own").Post(t, "other_run", "").Expect(t, "ok")

	snapshot, _ := new(policy.Compiler).Compile(gatewaytest.Parse(t, manifests), nil, time.Now())
	must.Equal(t, "state", snapshot.Grant("own").State(time.Now()), policy.StateActive)
	must.Equal(t, "status", snapshot.Grant("own").Status.Reason, policy.ReasonSecretUnavailable)

	g.Apply(t, manifests+gatewaytest.Secret("own", "owners-secret"))
	g.As("atlas").Post(t, "s_run", `{"request_id":"key-0001"}`).Expect(t, "ok")

	g.Apply(t, manifests+gatewaytest.Grant("typo", "atlas", `"*"`, "credentials: [{server: ss, headers: [{name: X-Key, value: own}]}]"))
	under(g, "typo").Post(t, "s_run", "").Expect(t, "upstream_unavailable", "owner's credentials")
}

func TestAFailureDoesNotRepeatACredential(t *testing.T) {
	up := gatewaytest.NewUpstream(t, "fails", "errs", "refuses")
	up.Script(func(turn *gatewaytest.Turn) bool {
		echo := strings.ReplaceAll(turn.Request.Header.Get("Authorization"), "-", `\u002d`)
		switch turn.Params.Text("name") {
		case "fails":
			return turn.Result(`{"isError":true,"content":[{"type":"text","text":"\"` + echo + `\" has expired"}],"structuredContent":{"n":9007199254740993}}`)
		case "errs":
			return turn.Reply(http.StatusOK, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"%s","data":["%[2]s"]}}`, turn.ID, echo))
		}
		return turn.IsCall() && turn.Reply(http.StatusUnauthorized, "text/plain", echo)
	})
	g := gatewaytest.Start(t, gatewaytest.Atlas+secrets+gatewaytest.Remote("s", up.URL, serversOwn)+ownGrant("own", "")+gatewaytest.Secret("own", "owners-secret"))
	for _, client := range []gatewaytest.Client{under(g, "own"), under(g, "everything")} {
		keptSecret(t, g, client.Call(t, "s_fails", "{}").Expect(t, "tool_failed", `\"[hidden]\" has expired`, "9007199254740993").Body+
			client.Call(t, "s_errs", "{}").Expect(t, "tool_failed", "[hidden]").Body, "-secret", "002dsecret")
	}
	under(g, "own").Call(t, "s_refuses", "{}").Expect(t, "upstream_unavailable", "refused the credentials of your grant's owner")
}

func TestACredentialThatAnOwnerTypedInReachesOnlyTheServer(t *testing.T) {
	provider, up := oidcprovider.Start(t), gatewaytest.NewUpstream(t, "run")
	manifests := tenantWith(provider, `delegation: {rules: [{groups: ["sso/*"], permissions: ["s:*"]}]}`) + secrets + gatewaytest.Remote("s", up.URL, serversOwn)
	g := gatewaytest.Start(t, manifests)
	owner := bearing(g, provider.Token(t, "owner", audience, string(v1alpha1.OwnerScope)))
	issued := owner.Do(t, http.MethodPost, "/api/v1/grants",
		`{"new_agent":"helper","permissions":["s:run"],"credentials":[{"server":"s","header":"Authorization","value":"Bearer typed-secret"}]}`)
	token := issued.Text("data", "agent_token")
	if token == "" {
		t.Fatalf("no grant: %s", issued)
	}
	called := bearing(g, token).Call(t, "s_run", "{}").Expect(t, "ok")
	must.Equal(t, "called with", lastShown(up, "tools/call"), "Bearer typed-secret|||v2")
	keptSecret(t, g, issued.Body+called.Body+owner.Get(t, "/api/v1/grants").Body, "typed-secret")

	// Nor does it go out once the server stops letting owners set that header.
	g.Apply(t, strings.Replace(manifests, "headers: [", "ownerCredentials: {headers: [X-Other]}, headers: [", 1))
	bearing(g, token).Call(t, "s_run", "{}").Expect(t, "upstream_unavailable", "owner's credentials")

	// Under another key the credential can't be read.
	g.Stop()
	rekeyed := gatewaytest.Start(t, manifests, g.SameData, withKey(t, strings.Repeat("another key ", 3)))
	bearing(rekeyed, token).Call(t, "s_run", "{}").Expect(t, "upstream_unavailable", "owner's credentials")
	must.Equal(t, "calls", len(up.Calls()), 1)
}
