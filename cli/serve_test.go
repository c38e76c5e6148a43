package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/test/must"
)

const statsGrant = `apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata: {name: sales-guest}
spec:
  owner: sales
  subjects: [{kind: Agent, name: guest}]
  permissions: [stats_read]
`

// serveSample serves a copy of the link shortener from a new current folder, and returns a token of scout's.
func serveSample(t *testing.T) (*process, string) {
	folder := t.TempDir()
	must.Succeed(t, os.CopyFS(filepath.Join(folder, "links"), os.DirFS("testdata/links")))
	t.Chdir(folder)
	token := run(t, "grantway", "token", "create", "scout", "--scope", "*", "-f", "links/agents.yaml")
	return start(t, "Serving tenant=default", "serve", "-f", ".", "--listen", "127.0.0.1:0", "--ops-listen", "127.0.0.1:0"), token
}

func auditRecords(t *testing.T, filters ...string) (records []audit.Record) {
	t.Helper()
	printed := run(t, "grantway", append([]string{"audit", "--data", "grantway-data", "-o", "json"}, filters...)...)
	must.Succeed(t, json.Unmarshal([]byte(printed), &records))
	return records
}

func TestReloadsAndSIGTERMUnderTraffic(t *testing.T) {
	gateway, scout := serveSample(t)

	// Scout's calls go on until the gateway stops answering them.
	var succeeded int
	ended := make(chan string, 1)
	go func() {
		for {
			if reply := gateway.call(scout, "link_stats", `{}`); !strings.Contains(reply, `"ok":true`) {
				ended <- reply
				return
			}
			succeeded++
			time.Sleep(2 * time.Millisecond)
		}
	}()

	guest := run(t, "grantway", "token", "create", "guest", "--scope", "stats_read", "-f", "guest.yaml")
	guestGets := func(want string) {
		t.Helper()
		must.Eventually(t, "the guest gets "+want, func() bool { return strings.Contains(gateway.call(guest, "link_stats", `{}`), want) })
	}
	save := func(path, text string) { must.Succeed(t, os.WriteFile(path, []byte(text), 0o600)) }
	guestGets("permission_denied")
	save("grant.yaml", statsGrant)
	guestGets(`"ok":true`)

	save("grant.yaml", statsGrant+"  revokd: true\n")
	guestGets("permission_denied")
	gateway.awaitOutput(t, "ToolGrant/sales-guest: spec.revokd: unknown field")

	save("links/server.yaml", "{")
	gateway.awaitOutput(t, "server.yaml:1: error: invalid YAML")
	save("grant.yaml", statsGrant)
	guestGets(`"ok":true`)
	must.Succeed(t, os.Remove("guest.yaml"))
	guestGets("invalid_token")

	select {
	case reply := <-ended:
		t.Fatalf("an unrelated call failed: %s", reply)
	default:
	}
	gateway.stop(t)
	<-ended
	if got := len(auditRecords(t, "--caller", "agent:scout", "--outcome", "ok", "--limit", "10000")); got != succeeded || got == 0 {
		t.Errorf("the audit log has %d of %d calls", got, succeeded)
	}
}

func TestAuditFiltersAndKeepsTextAsText(t *testing.T) {
	gateway, scout := serveSample(t)
	gateway.call(scout, "link_stats", `{}`)
	gateway.call(scout, "resolve_link", `{"code": "x"}`)
	gateway.call(scout, "a%1B%5B2J%0A%C2%9B%E2%80%AEb", `{}`)
	gateway.stop(t)

	for filters, want := range map[string]int{
		"--since 1h": 3, "--since 2999-01-01T00:00:00Z": 0, "--limit 1": 1, "--caller agent:atlas": 0,
		"--owner support": 2, "--grant support-scout --tool link_stats": 1, "--outcome unknown_tool": 1,
		"--failed": 1, "--until 1h": 0, "--search link_stats": 1,
	} {
		if got := auditRecords(t, strings.Fields(filters)...); got == nil || len(got) != want {
			t.Errorf("audit %s: got %v, want an array of %d", filters, got, want)
		}
	}
	for _, format := range []string{"table", "json"} {
		printed := run(t, "grantway", "audit", "--data", "grantway-data", "-o", format)
		if wantText(t, printed, `\u001b[2J`); strings.ContainsAny(printed, "\x1b\u009b\u202e") {
			t.Errorf("the %s holds control characters: %q", format, printed)
		}
	}
}

func TestAKilledGatewayKeepsItsCountersLinksAndAuditLog(t *testing.T) {
	gateway, scout := serveSample(t)
	const link, perMinute = `{"url": "https://example.com"}`, 30
	for range perMinute - 1 {
		wantText(t, gateway.call(scout, "shorten_link", link), `"ok":true`)
	}
	must.Eventually(t, "the records are written", func() bool { return len(auditRecords(t)) == perMinute-1 })
	must.Succeed(t, gateway.cmd.Process.Kill())
	_ = gateway.cmd.Wait()

	gateway = start(t, "Serving", "serve", "-f", "links", "--listen", "127.0.0.1:0", "--ops-listen", "")
	wantText(t, gateway.call(scout, "shorten_link", `{"url": "https://example.com", "code": "last"}`), `"ok":true`)
	wantText(t, gateway.call(scout, "shorten_link", link), "rate_limited")
	if links := strings.Count(gateway.call(scout, "link_stats", "{}"), "https://example.com"); links != perMinute {
		t.Errorf("%d links are left", links)
	}
	gateway.stop(t)
	if records := auditRecords(t, "--tool", "shorten_link"); len(records) != perMinute+1 {
		t.Errorf("%d records are left", len(records))
	}
}
