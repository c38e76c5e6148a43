package policy

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/grantway/grantway/api/v1alpha1"
)

func TestANarrowedGrantAllowsWhatBothItAndTheRulesDo(t *testing.T) {
	patterns := rapid.SliceOf(rapid.Map(rapid.StringMatching(`[ab]{0,3}\*?`), func(text string) v1alpha1.Permission { return v1alpha1.Permission(text) }))
	rapid.Check(t, func(t *rapid.T) {
		granted, rules, permission := patterns.Draw(t, "granted"), patterns.Draw(t, "rules"), rapid.StringMatching(`[ab]{1,4}`).Draw(t, "permission")
		if left := narrow(granted, rules); covers(left, permission) != (covers(granted, permission) && covers(rules, permission)) {
			t.Fatalf("%q is left", left)
		}
	})
}

// BenchmarkCompileOneOwnersLargestGrants is what one owner can add to the time of every revocation.
func BenchmarkCompileOneOwnersLargestGrants(b *testing.B) {
	spec := v1alpha1.ToolGrantSpec{Owner: "user:sso/one", ExpiresAt: &metav1.Time{Time: time.Now().Add(time.Hour)}}
	for i := range 1000 {
		spec.Permissions = append(spec.Permissions, v1alpha1.Permission(fmt.Sprintf("s:tool%04d", i)))
	}
	resources := Resources{Tenant: &v1alpha1.Tenant{Spec: v1alpha1.TenantSpec{
		URL: "https://acme.test", Issuers: []v1alpha1.Issuer{{Name: "sso", URL: "https://sso.test"}},
		Delegation: &v1alpha1.Delegation{Rules: []v1alpha1.DelegationRule{{Groups: []string{"sso/*"}, Permissions: []v1alpha1.Permission{"s:*"}}}},
	}}}
	for i := range 400 {
		resources.Issued.Grants = append(resources.Issued.Grants, IssuedGrant{ToolGrant: &v1alpha1.ToolGrant{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("g_", i)}, Spec: spec}})
	}
	for b.Loop() {
		new(Compiler).Compile(resources, nil, time.Now())
	}
}
