package hosted_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/test/must"
)

var agents = gatewaytest.Atlas + gatewaytest.Agent("scout", `"*"`, "") +
	gatewaytest.Grant("sales", "scout", `"*"`, "owner: sales") + gatewaytest.Grant("support", "scout", `"*"`, "owner: support")

func scoutFor(g *gatewaytest.Gateway, grant string) gatewaytest.Client {
	return g.As("scout").With("Grantway-Grant", grant)
}

func inBothEras(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{protocol.Rev20251125, protocol.Rev20260728} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

func running(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	must.Eventually(t, "the process has ended", func() bool { return !running(pid) })
}

func awaitLog(t *testing.T, g *gatewaytest.Gateway, text string) {
	t.Helper()
	must.Eventually(t, "the log has "+text, func() bool { return strings.Contains(g.Output.String(), text) })
}

func TestEachCallerAndOwnerHasAProcess(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "")+agents)
		if got := g.Observations(t).Catalog["child"]; got.Revision != revision || len(got.Tools) != 4 {
			t.Fatalf("the catalog has %+v", got)
		}
		var pids []int
		for _, client := range []gatewaytest.Client{g.As("atlas"), scoutFor(g, "sales"), scoutFor(g, "support")} {
			first, second := selfOf(t, client), selfOf(t, client.Speaking(protocol.Rev20260728))
			if first.Calls != 1 || second.Calls != 2 {
				t.Errorf("a caller's two calls were its process's calls %d and %d", first.Calls, second.Calls)
			}
			pids = append(pids, first.PID)
		}
		if g.Stop(); slices.ContainsFunc(pids, running) {
			t.Error("a process outlived the gateway")
		}
	})
}

func TestAnAnonymousCallHasAProcessOfItsOwn(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "access: Public"))
		for range 2 {
			got := selfOf(t, g.As(""))
			if got.Calls != 1 {
				t.Error("an anonymous call shared a process")
			}
			awaitExit(t, got.PID)
		}
	})
}

func TestManyCallersShareOneProcess(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "access: Public, sessions: {mode: Shared}")+agents)
		clients := []gatewaytest.Client{g.As("atlas"), g.As("scout"), g.As("")}
		var callers sync.WaitGroup
		for i := range 90 {
			callers.Go(func() {
				reply := clients[i%3].Call(t, "child_echo", fmt.Sprintf("{\n\"n\":\r\n90071992547409%03d}", i))
				if reply.Raw("result", "structuredContent", "n") != fmt.Sprintf("90071992547409%03d", i) {
					t.Errorf("call %d got %s", i, reply)
				}
			})
		}
		callers.Wait()
		for i, client := range clients {
			if got := selfOf(t, client).Calls; got != i+1 {
				t.Errorf("call %d was its process's call %d", i+1, got)
			}
		}
	})
}

func TestProcessesAreBoundedAndExpire(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "sessions: {maxSessions: 1}")+agents)
		evicted := selfOf(t, g.As("atlas")).PID
		selfOf(t, scoutFor(g, "sales"))
		awaitExit(t, evicted)

		g.Apply(t, child(revision, "", "sessions: {idleTimeout: 300ms}")+agents)
		awaitExit(t, selfOf(t, g.As("atlas")).PID)
		selfOf(t, g.As("atlas"))
	})
}

func TestADeadChildIsReplacedAndItsCallNotRepeated(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "")+agents)
		before := selfOf(t, g.As("atlas")).PID
		g.As("atlas").Call(t, "child_crash", "{}").Expect(t, "upstream_unavailable", "may have run")
		if selfOf(t, g.As("atlas")).PID == before {
			t.Error("the dead process answered")
		}
		if g.Stop(); strings.Count(g.Output.String(), "crashing") != 1 {
			t.Error("the call did not run exactly once")
		}
	})
}

func TestACallThatGetsNoProcessHasNotRun(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		server, program := child(revision, "", "access: Public"), filepath.Join(t.TempDir(), "program")
		target, err := os.Executable()
		if err := errors.Join(err, os.Symlink(target, program)); err != nil {
			t.Fatal(err)
		}
		g := gatewaytest.Start(t, strings.Replace(server, os.Args[0], program, 1))
		selfOf(t, g.As(""))
		if err := os.Remove(program); err != nil {
			t.Fatal(err)
		}
		g.As("").Call(t, "child_self", "{}").Expect(t, "upstream_unavailable", "Nothing ran")
	})
}

func TestATimeoutCancelsTheCall(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := gatewaytest.Start(t, child(revision, "", "toolRules: [{match: hang, timeout: 1s}]")+agents)
		selfOf(t, g.As("atlas"))
		g.As("atlas").Call(t, "child_hang", "{}").Expect(t, "upstream_timeout")
		awaitLog(t, g, "the call was cancelled")
		if got := selfOf(t, g.As("atlas")).Calls; got != 2 {
			t.Error("the timeout cost the caller its process")
		}
	})
}

func TestAChildGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("HOME", "/home/of-a-test")
	t.Setenv("THE_GATEWAYS_OWN", "private")
	server := child(protocol.Rev20251125, `args: ["--key=$(KEY)", "$$(KEY)", "$(THE_GATEWAYS_OWN)"],
		env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: value}}}, {name: URL, value: "db://$(KEY)@host"}]`, "")
	g := gatewaytest.Start(t, server+agents+gatewaytest.Secret("key", "hunter2\n"))

	got := selfOf(t, g.As("atlas"))
	if want := []string{"PATH=" + os.Getenv("PATH"), "HOME=/home/of-a-test", "KEY=hunter2", "URL=db://hunter2@host"}; !slices.Equal(got.Env, want) {
		t.Errorf("the environment is %q, want %q", got.Env, want)
	}
	if want := []string{"--key=hunter2", "$(KEY)", "$(THE_GATEWAYS_OWN)"}; !slices.Equal(got.Args, want) {
		t.Errorf("the arguments are %q, want %q", got.Args, want)
	}
	awaitLog(t, g, "my key is [hidden]")

	g.Apply(t, server+agents+gatewaytest.Secret("key", "rotated"))
	if got := selfOf(t, g.As("atlas")); !slices.Contains(got.Env, "KEY=rotated") {
		t.Errorf("after a rotation the environment is %q", got.Env)
	}
}

func TestStatusSaysWhyAServerDoesNotRun(t *testing.T) {
	for fields, want := range map[string]string{
		`command: [no-such-program]`:                          `"no-such-program": executable file not found`,
		`command: [sh, -c, "exit 3"]`:                         "exit status 3",
		`command: [sh], runAsUser: 1000, resources: {}`:       "only a cluster can enforce spec.hosted.resources, spec.hosted.runAsUser",
		`command: [sh], image: a, transport: HTTP, port: 800`: "only a cluster can enforce spec.hosted.transport",
	} {
		t.Run(want, func(t *testing.T) {
			g := gatewaytest.Start(t, gatewaytest.Manifest(v1alpha1.KindMcpServer, "bad", "hosted: {%s}", fields))
			must.Eventually(t, "the status says why", func() bool { return strings.Contains(g.Observations(t).Catalog["bad"].Problem, want) })
		})
	}
}

// The bridge can't import the limit, because it must stay small.
func TestTheBridgeHasTheGatewaysLimit(t *testing.T) {
	if bridge.MaxLineBytes != backend.MaxResultBytes {
		t.Errorf("the bridge admits %d bytes, and the gateway %d", bridge.MaxLineBytes, backend.MaxResultBytes)
	}
}
