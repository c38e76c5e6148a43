package policy_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/grantway/grantway/runtime/gateway/gatewaytest" //nolint:revive // The cases are mostly manifests.
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

var now = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)

func catalog() policy.Catalog {
	found := policy.Listing{Checked: true, Tools: []*tooldef.Definition{{Name: "read"}}}
	return policy.Catalog{"docs": found, "wiki": found, "down": {Checked: true, Problem: "no route"}}
}

func TestStatusSaysWhyAndWhatToDo(t *testing.T) {
	docs := Remote("docs", "http://docs", "") + Agent("atlas", "docs:read", "")
	header := func(secret string) string {
		return Remote("wiki", "http://wiki", "headers: [{name: X-Key, secretKeyRef: {name: "+secret+", key: value}}]")
	}
	for _, c := range []struct{ manifests, ref, reason, says string }{
		{"", "McpServer/docs", "Ready", "Tools served: 1"},
		{Remote("down", "http://down", ""), "McpServer/down", "Unreachable", "no route"},
		{Remote("new", "http://new", ""), "McpServer/new", "Pending", "not checked"},
		{Remote("wiki", "http://wiki", "prefix: docs_"), "McpServer/wiki", "Conflicted", `taken by the tool "read" of "docs"`},
		{Remote("wiki", "http://wiki", "toolRules: [{match: raed, access: Hidden}]"), "McpServer/wiki", "Ready", `"raed" matches no tool`},
		{Remote("wiki", "http://wiki", "caBundle: nonsense"), "McpServer/wiki", "Invalid", "spec.caBundle"},
		{header("key"), "McpServer/wiki", "SecretUnavailable", "kubectl label secret key -n acme grantway.dev/allow=true"},
		{header("key") + Secret("key", "private\r\nX: y"), "McpServer/wiki", "Invalid", "line break"},
		{header("grantway-admin") + Secret("grantway-admin", "private"), "McpServer/wiki", "SecretUnavailable", "belongs to"},
		{header("tls") + Secret("tls", "private") + Tenant("route: {ingress: {tlsSecretName: tls}}"), "McpServer/wiki", "SecretUnavailable", "belongs to"},
		{Agent("off", "", "disabled: true"), "Agent/off", "Disabled", ""},
		{Manifest("Agent", "bare", ""), "Agent/bare", "NoActiveToken", "grantway token create bare"},
		{Agent("a", "docs_read", ""), "Agent/a", "Ready", `the tool of that name needs "docs:read"`},
		{Grant("g", "atlas", "docs:raed", ""), "ToolGrant/g", "Ready", `spec.permissions[0]: "docs:raed" matches no tool`},
		{Grant("g", "altas", "docs:read", ""), "ToolGrant/g", "Ready", `no Agent matches Agent "altas"`},
		{Grant("g", "atlas", "docs:read", "condition: arg.x"), "ToolGrant/g", "Invalid", "undeclared reference to 'arg'"},
		{Grant("g", "atlas", "docs:read", "condition: tool"), "ToolGrant/g", "Invalid", "must give a bool"},
		{Grant("g", "atlas", "docs:read", "revoked: true"), "ToolGrant/g", "Revoked", ""},
		{Grant("g", "atlas", "docs:read", `expiresAt: "2027-01-02T00:00:00Z"`), "ToolGrant/g", "Expired", ""},
		{Grant("g", "atlas", "docs:read", `notBefore: "2027-01-03T00:00:00Z"`), "ToolGrant/g", "NotYetValid", "2027-01-03"},
		{Manifest("RateLimitPolicy", "l", "permissions: [nothing], limits: [{count: 1, window: 1m}]"), "RateLimitPolicy/l", "Ready", "matches no tool"},
	} {
		resources := Parse(t, docs+c.manifests)
		resources.InCluster = true
		_, report := new(policy.Compiler).Compile(resources, catalog(), now)
		kind, name, _ := strings.Cut(c.ref, "/")
		status := report.Statuses[policy.Ref{Kind: kind, Name: name}]
		if text := fmt.Sprint(status.Message, status.Warnings); status.Reason != c.reason || !strings.Contains(text, c.says) || strings.Contains(text, "private") {
			t.Errorf("%s: want %s and %q, got %+v", c.manifests, c.reason, c.says, status)
		}
	}
}

func TestNoWarningAboutToolsThatAreNotKnownYet(t *testing.T) {
	_, report := new(policy.Compiler).Compile(Parse(t, Remote("down", "http://down", "")+Agent("atlas", "down:anything", "")), catalog(), now)
	if warnings := report.Statuses[policy.Ref{Kind: "Agent", Name: "atlas"}].Warnings; len(warnings) > 0 {
		t.Fatal(warnings)
	}
}

func TestTheOlderServerKeepsAName(t *testing.T) {
	resources := Parse(t, Remote("docs", "http://docs", `prefix: "", access: Public`)+Remote("wiki", "http://wiki", `prefix: "", access: Public`))
	resources.Servers[0].CreationTimestamp.Time, resources.Servers[1].CreationTimestamp.Time = now, now.Add(-time.Hour)
	snapshot, _ := new(policy.Compiler).Compile(resources, catalog(), now)
	anonymous, _ := snapshot.Authenticate(policy.Credential{}, now)
	if tool, _, err := snapshot.Find(anonymous, policy.Target{Name: "read"}); err != nil || tool.Server != "wiki" {
		t.Fatal(tool, err)
	}
}

func TestTheReportSaysWhenTheClockChangesIt(t *testing.T) {
	_, report := new(policy.Compiler).Compile(Parse(t,
		Grant("a", "x", "p", `notBefore: "2027-01-01T00:00:00Z", expiresAt: "2027-01-05T00:00:00Z"`)+Grant("b", "x", "p", `notBefore: "2027-01-04T00:00:00Z"`)), nil, now)
	if want := now.AddDate(0, 0, 2); !report.ChangesAt.Equal(want) {
		t.Fatalf("got %s, want %s", report.ChangesAt, want)
	}
}

func TestOnlyTheNamespacesRealServicesAreOpen(t *testing.T) {
	resources := Parse(t, "")
	resources.InCluster, resources.Services = true, []policy.Service{{Name: "api", ClusterIPs: []string{"10.96.0.5"}}, {Name: "headless"}}
	snapshot, _ := new(policy.Compiler).Compile(resources, nil, now)
	for target, open := range map[string]bool{
		"api 10.96.0.5": true, "headless.acme.svc 10.244.0.9": true, "pod-0.headless.acme.svc.cluster.local 10.244.0.9": true,
		"alias.acme.svc 10.96.0.6": false, "api.acme.svc 10.96.0.6": false, "headless.acme.svc.example.com 10.244.0.9": false, "headless.globex.svc 10.244.0.9": false,
	} {
		host, address, _ := strings.Cut(target, " ")
		if err := snapshot.Settings.Egress.Check(host, netip.MustParseAddr(address)); (err == nil) != open {
			t.Errorf("%s: got %v", target, err)
		}
	}
}
