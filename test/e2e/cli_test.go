//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/grantway/grantway/test/must"
)

// adminRunsEveryCommand has nothing but the tenant-admin ClusterRole, bound in one namespace.
func (s *suite) adminRunsEveryCommand(t *testing.T) {
	admin := s.kubeconfigFor(t, globex, "grantway-tenant-admin")
	grantway := func(args ...string) (string, error) { return run(admin, "grantway", append(args, "-n", globex)...) }
	do := func(args ...string) string {
		t.Helper()
		printed, err := grantway(args...)
		must.Succeed(t, err)
		return printed
	}
	// await repeats a command until its output or its error matches, and returns the pattern's last group.
	await := func(pattern string, args ...string) (found string) {
		t.Helper()
		eventually(t, func() error {
			printed, err := grantway(args...)
			match := regexp.MustCompile(pattern).FindStringSubmatch(fmt.Sprint(printed, "\n", err))
			if match == nil {
				return errors.Join(fmt.Errorf("grantway %s has no match for %s: %s", args[0], pattern, printed), err)
			}
			found = match[len(match)-1]
			return nil
		})
		return found
	}

	desk := fmt.Sprintf(`{kind: McpServer, metadata: {name: desk}, spec: {remote: {url: "http://upstream.%s.svc/mcp"}, cost: 2}}`, globex)
	s.apply(t, globex, desk)
	defer s.remove(t, globex, desk, `{kind: Agent, metadata: {name: clerk}}`, `{kind: ToolGrant, metadata: {name: clerk-desk}}`)
	await(`McpServer +desk +Ready`, "status")
	await(`desk_echo +desk +Grant +desk:echo +2`, "tools")
	await(`"url": "http://`+globex+`\.`+domain+`/mcp"`, "connect", "claude-code")

	laptop := do("token", "create", "clerk", "--scope", "desk:*", "--name", "laptop")
	ci := do("token", "create", "clerk", "--scope", "desk:*", "--name", "ci")
	await(`agent:clerk +Active +ci,laptop`, "agent", "list")
	await(`exit status 1: \z`, "can-i", "desk_echo", "--as", "clerk")
	do("grant", "create", "clerk-desk", "--to", "clerk", "--permission", "desk:*", "--approval", "desk:write", "--expires", "7d")
	await(`\Ayes\ngrant: .*"clerk-desk"`, "can-i", "desk_echo", "--as", "clerk")
	await(`"hello"`, "call", "desk_echo", "--args", `{"text": "hello"}`, "--token", laptop)

	await(`approval_pending`, "call", "desk_write", "--token", ci)
	id := await(`(\w+) +pending .*agent:clerk`, "approvals", "list")
	do("approvals", "deny", id)
	do("approvals", "approve", id)
	do("call", "desk_write", "--token", ci)
	await(`agent:clerk +- +4 `, "usage")
	do("usage", "--held")
	await(`desk_write +rest .* ok`, "audit", "--caller", "clerk")
	await(`permissions:\n +- desk:echo\n +- desk:write\n +subjects`, "grant", "suggest", "clerk")

	do("pin", "desk", "echo")
	await(`Withheld +write: it is new`, "status")
	await(`"tool": "write"`, "pin", "desk", "--show")

	link, err := http.NewRequestWithContext(t.Context(), http.MethodGet, do("dashboard"), nil)
	must.Succeed(t, err)
	page, err := throughIngress.RoundTrip(link)
	must.Succeed(t, err)
	if page.Body.Close(); page.StatusCode >= http.StatusBadRequest || !strings.HasPrefix(link.Host, globex) {
		t.Errorf("the dashboard's link leads to %s, which answers %s", link.Host, page.Status)
	}

	do("token", "revoke", "clerk", "laptop")
	await(`invalid_token`, "call", "desk_echo", "--token", laptop)
	do("grant", "revoke", "clerk-desk")
	await(`clerk-desk +Revoked`, "grant", "list", "--caller", "clerk")
	await(`permission_denied`, "call", "desk_echo", "--token", ci)
	do("agent", "disable", "clerk")
	await(`invalid_token`, "call", "desk_echo", "--token", ci)
}
