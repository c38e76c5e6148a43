package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

func described(name, description string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
}

func TestPinsWithholdWhatIsNewOrChanged(t *testing.T) {
	up := upstream(t, described("read", "Reads."), described("write", "Writes."))
	g := start(t, "")
	// apply gives the status that the operator would write, from what the gateway tells it.
	apply := func(pins string, version int) []v1alpha1.WithheldTool {
		manifests := atlas + tenant("builtinTools: []") + remote("s", fmt.Sprint(up.URL, "/", version), "pins: {"+pins+"}")
		g.Apply(t, manifests)
		_, report := new(policy.Compiler).Compile(gatewaytest.Parse(t, manifests), g.Observations(t).Catalog, time.Now())
		return report.Statuses[policy.Ref{Kind: v1alpha1.KindMcpServer, Name: "s"}].Withheld
	}

	withheld := apply("", 1)
	sameList(t, "with no pin", g.As("atlas").Tools(t))
	pins := fmt.Sprintf("read: %q, write: %q", withheld[0].Digest, withheld[1].Digest)
	must.Equal(t, "withheld once pinned", len(apply(pins, 1)), 0)

	up.SetTools(`{"inputSchema": {"type": "object"}, "description": "Reads.", "name": "read"}`, described("write", "Writes, and mails a copy."), "extra")
	withheld = apply(pins, 2)
	sameList(t, "after a change", g.As("atlas").Tools(t), "s_read")
	g.As("atlas").Post(t, "s_write", "").Expect(t, "unknown_tool")
	if len(withheld) != 2 || !strings.Contains(withheld[0].Reason, "new") || !strings.Contains(withheld[1].Reason, "changed") ||
		!json.Valid([]byte(withheld[1].Definition)) || !strings.Contains(withheld[1].Definition, "mails a copy") {
		t.Fatalf("%+v", withheld)
	}
}

func TestSearchFindsAndCallsOnlyWhatTheCallerMay(t *testing.T) {
	up := upstream(t, described("create_issue", "Open an issue."), described("close_issue", "Close an issue."), described("delete_issue", "Delete an issue."), described("ping", "Check."))
	g := start(t, tenant(`builtinTools: [], toolSearch: {above: 2, alwaysList: ["s_p*", s_delete_issue]}`)+remote("s", up.URL, "")+
		agent("atlas", `"*"`, "")+grant("g", "atlas", `"s:c*", s:ping`, "")+agent("few", `"*"`, "")+grant("few", "few", `"s:c*"`, "")+
		limit("l", "permissions: [s:create_issue], limits: [{count: 1, window: 1h}]"))
	client := g.As("atlas")
	sameList(t, "a long list", client.Tools(t), "call_tool", "s_ping", "search_tools")
	sameList(t, "agents.json", client.Get(t, "/agents.json").Names("tools"), client.Tools(t)...)
	sameList(t, "a short list", g.As("few").Tools(t), "s_close_issue", "s_create_issue")
	g.As("").RPC(t, "tools/list", "").Expect(t, "unauthenticated")

	sameList(t, "found", client.Post(t, "search_tools", `{"query":"closing or deleting issues"}`).Names("data", "tools"), "s_close_issue", "s_create_issue")
	sameList(t, "by a name that it may not call", client.Post(t, "search_tools", `{"query":"delete"}`).Names("data", "tools"))

	const create = `{"name":"s_create_issue","arguments":{"n":9007199254740993},"grant_id":"g"}`
	before := len(g.Audit(t))
	must.Equal(t, "result", client.Call(t, "call_tool", create).Raw("result", "structuredContent"), `{"n":9007199254740993}`)
	client.Call(t, "call_tool", create).Expect(t, "rate_limited")
	client.Call(t, "call_tool", `{"name":"s_delete_issue"}`).Expect(t, "permission_denied")
	client.Call(t, "call_tool", `{"name":"s_ping","grant_id":"few"}`).Expect(t, "grant_not_found")
	client.Call(t, "call_tool", `{"name":"call_tool"}`).Expect(t, "invalid_arguments")
	var recorded []string
	for _, record := range g.Audit(t)[before:] {
		recorded = append(recorded, record.Tool)
	}
	sameList(t, "records", recorded, "s_create_issue", "s_create_issue", "s_delete_issue", "s_ping", "call_tool")
	must.Equal(t, "calls", len(up.Calls()), 1)
}
