package policy_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// largeTenant has an agent for each 10 grants, and a tool for each 20. Every grant also names agent-0, and has its own owner.
func largeTenant(b *testing.B, grants int) (policy.Resources, policy.Catalog) {
	agents, tools := max(grants/10, 1), max(grants/20, 1)
	named := func(kind string, i int) metav1.ObjectMeta { return metav1.ObjectMeta{Name: fmt.Sprint(kind, "-", i)} }
	resources := policy.Resources{
		Tenant:  &v1alpha1.Tenant{ObjectMeta: named("tenant", 0)},
		Servers: []*v1alpha1.McpServer{{ObjectMeta: metav1.ObjectMeta{Name: "up"}, Spec: v1alpha1.McpServerSpec{Remote: &v1alpha1.RemoteSource{URL: "http://up"}}}},
	}
	listing := policy.Listing{Checked: true}
	for i := range tools {
		definition, err := tooldef.Parse(tooldef.Declare(named("tool", i).Name, "", nil, false))
		if err != nil {
			b.Fatal(err)
		}
		listing.Tools = append(listing.Tools, definition)
	}
	for i := range agents {
		agent := &v1alpha1.Agent{ObjectMeta: named("agent", i)}
		agent.Spec.Tokens = []v1alpha1.Token{{Name: "main", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(agent.Name))), Scopes: []v1alpha1.Permission{"up:*"}}}
		resources.Agents = append(resources.Agents, agent)
	}
	for i := range grants {
		resources.Grants = append(resources.Grants, &v1alpha1.ToolGrant{ObjectMeta: named("grant", i), Spec: v1alpha1.ToolGrantSpec{
			Owner:       named("owner", i).Name,
			Subjects:    []v1alpha1.Subject{{Kind: v1alpha1.SubjectAgent, Name: "agent-0"}, {Kind: v1alpha1.SubjectAgent, Name: named("agent", i%agents).Name}},
			Permissions: []v1alpha1.Permission{v1alpha1.Permission("up:" + named("tool", i%tools).Name)},
		}})
	}
	return resources, policy.Catalog{"up": listing}
}

func forEachSize(b *testing.B, run func(*testing.B, policy.Resources, policy.Catalog)) {
	for _, grants := range []int{1, 10_000, 100_000} {
		b.Run(fmt.Sprint(grants, " grants"), func(b *testing.B) {
			resources, catalog := largeTenant(b, grants)
			b.ReportAllocs()
			run(b, resources, catalog)
		})
	}
}

func holderOfAll(b *testing.B, resources policy.Resources, catalog policy.Catalog) (*policy.Snapshot, *policy.Caller) {
	snapshot, _ := new(policy.Compiler).Compile(resources, catalog, now)
	caller, err := snapshot.Authenticate(policy.CredentialOf("agent-0"), now)
	if err != nil {
		b.Fatal(err)
	}
	return snapshot, caller
}

func BenchmarkCompile(b *testing.B) {
	forEachSize(b, func(b *testing.B, resources policy.Resources, catalog policy.Catalog) {
		var compiler policy.Compiler
		for b.Loop() {
			compiler.Compile(resources, catalog, now)
		}
	})
}

func BenchmarkDecideForTheHolderOfAllGrants(b *testing.B) {
	forEachSize(b, func(b *testing.B, resources policy.Resources, catalog policy.Catalog) {
		snapshot, caller := holderOfAll(b, resources, catalog)
		tool, _, err := snapshot.Find(caller, policy.Target{Name: "up_tool-0"})
		if err != nil {
			b.Fatal(err)
		}
		decide := func() {
			if _, err := (policy.Call{Caller: caller, Tool: tool, Arguments: new(rawjson.NoArguments()), GrantID: "grant-0", Now: now}).Decide(); err != nil {
				b.Fatal(err)
			}
		}
		for decide(); b.Loop(); { // the first builds the index
			decide()
		}
	})
}

// This is what the first owner_grants_list after a change costs.
func BenchmarkViewForTheHolderOfAllGrants(b *testing.B) {
	forEachSize(b, func(b *testing.B, resources policy.Resources, catalog policy.Catalog) {
		for b.Loop() {
			b.StopTimer()
			snapshot, caller := holderOfAll(b, resources, catalog)
			b.StartTimer()
			view := snapshot.View(caller, now)
			for _, grant := range view.Grants {
				if len(view.Permissions(grant)) != 1 {
					b.Fatal(grant.Name, "should give one permission")
				}
			}
		}
	})
}
