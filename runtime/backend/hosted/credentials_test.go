package hosted_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
)

const serversEnv = `env: [{name: KEY, valueFrom: {secretKeyRef: {name: server, key: value}}}, {name: DSN, valueFrom: {secretKeyRef: {name: server, key: value}}},
	{name: URL, value: "db://$(DSN)@host"}, {name: REGION, value: eu}]`

var serversSecret = gatewaytest.Secret("server", "servers-secret")

// grantWith is a grant of the owner sales to scout that sets one variable.
func grantWith(name, variable, value string) string {
	return gatewaytest.Secret(name, value) + gatewaytest.Grant(name, "scout", `"*"`, fmt.Sprintf(
		"owner: sales, credentials: [{server: child, env: [{name: %s, valueFrom: {secretKeyRef: {name: %s, key: value}}}]}]", variable, name))
}

func TestEachOfAnOwnersCredentialsHasAProcess(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		for _, mode := range []string{"PerCaller", "Shared"} {
			manifests := child(revision, serversEnv, "sessions: {mode: "+mode+"}") + agents + serversSecret + grantWith("second", "KEY", "second=secret")
			g := gatewaytest.Start(t, manifests+grantWith("first", "KEY", "first-secret"))
			expect := func(grant string, calls int, env ...string) {
				t.Helper()
				got := selfOf(t, scoutFor(g, grant))
				got.Env = slices.DeleteFunc(got.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") || strings.HasPrefix(v, "HOME=") })
				if got.Calls != calls || !slices.Equal(got.Env, env) {
					t.Errorf("%s, %s: got call %d with %q, want call %d with %q", mode, grant, got.Calls, got.Env, calls, env)
				}
			}
			for calls := 1; calls <= 2; calls++ {
				expect("first", calls, "REGION=eu", "KEY=first-secret")
				expect("second", calls, "REGION=eu", "KEY=second=secret")
				expect("sales", calls, "KEY=servers-secret", "DSN=servers-secret", "URL=db://servers-secret@host", "REGION=eu")
			}
			g.Apply(t, manifests+grantWith("first", "KEY", "rotated-secret"))
			expect("first", 1, "REGION=eu", "KEY=rotated-secret")
			if g.Stop(); strings.Contains(g.Output.String(), "secret") || strings.Count(g.Output.String(), "my key is [hidden]") != 7 {
				t.Errorf("the log is: %s", g.Output)
			}
		}
	})
}

func TestAnOwnersBadCredentialHoldsUpNobodyElse(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		// No Go program starts with this.
		g := gatewaytest.Start(t, child(revision, "", "")+agents+grantWith("bad", "GOMEMLIMIT", "plenty"))
		for _, other := range []gatewaytest.Client{g.As("atlas"), scoutFor(g, "sales"), scoutFor(g, "support")} {
			for range 3 {
				scoutFor(g, "bad").Call(t, "child_self", "{}").Expect(t, "upstream_unavailable")
			}
			selfOf(t, other)
		}
	})
}

func TestCredentialsThatCannotBeKeptApartAreRefused(t *testing.T) {
	for want, manifests := range map[string]string{
		"command or args hold its own credentials": child(protocol.Rev20251125, `args: ["$(URL)"], `+serversEnv, "") + grantWith("own", "KEY", "owners-secret"),
		"has a NUL": child(protocol.Rev20251125, serversEnv, "") + grantWith("own", "KEY", "a\x00LD_PRELOAD=b"),
		"a hosted stdio server takes env": child(protocol.Rev20251125, serversEnv, "") +
			gatewaytest.Grant("own", "scout", `"*"`, "credentials: [{server: child, headers: [{name: Authorization, value: a}]}]"),
	} {
		manifests += agents + serversSecret
		snapshot, _ := new(policy.Compiler).Compile(gatewaytest.Parse(t, manifests), nil, time.Now())
		if got := snapshot.Grant("own").Status.Message; !strings.Contains(got, want) {
			t.Errorf("the status says %q, want %q", got, want)
		}
		scoutFor(gatewaytest.Start(t, manifests), "own").Call(t, "child_self", "{}").Expect(t, "upstream_unavailable", "owner's credentials")
	}
}
