//go:build e2e

package e2e

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
)

const (
	chart  = "../../charts/grantway"
	domain = "grantway.test"

	system = "grantway-e2e"
	acme   = "e2e-acme"
	globex = "e2e-globex"

	operatorApp = "grantway-operator"
	gatewayApp  = "grantway-gateway"

	// newestShortName is taken out of the chart that is installed first, for the upgrade to bring.
	newestShortName = "gwgrant"
	trustEveryProxy = "trustedProxies={0.0.0.0/0,::/0}"
)

//go:embed testdata/tenant.yaml
var tenantManifests string

var plurals = []string{"agents", "mcpservers", "modelprofiles", "ratelimitpolicies", "tenants", "toolgrants"}

func tenantManifest(name string) string { return `{kind: Tenant, metadata: {name: ` + name + `}}` }

func namespaceManifest(name string) string {
	return `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`
}

func crdManifest(plural string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ` + plural + `.grantway.dev}}`
}

func helm(t *testing.T, args ...string) {
	t.Helper()
	_, err := run(*kubeconfig, "helm", append(args, "--kubeconfig", *kubeconfig, "--namespace", system, "--wait", "--timeout", "3m")...)
	must.Succeed(t, err)
}

func chartValues() []string {
	colon := strings.LastIndex(*image, ":")
	return []string{"--set-string", fmt.Sprintf(
		"image.repository=%s,image.tag=%s,domain=%s,scheme=http,tenantDefaults.route.ingress.className=%s",
		(*image)[:max(colon, 0)], (*image)[colon+1:], domain, *ingressClass)}
}

// install leaves the cluster as it found it when the test ends.
func (s *suite) install(t *testing.T) {
	t.Helper()
	s.expectNoInstallation(t)
	t.Cleanup(func() { s.cleanUp(t) })
	s.apply(t, "", namespaceManifest(system))
	helm(t, append([]string{"install", "grantway", earlierChart(t)}, chartValues()...)...)

	// One namespace is there beforehand and enforces Pod Security. The operator makes the other.
	s.apply(t, "", namespaceManifest(acme), tenantManifest(acme), tenantManifest(globex))
	s.acme, s.globex = s.fillTenant(t, acme), s.fillTenant(t, globex)
	s.awaitServing(t, s.acme)
	s.awaitServing(t, s.globex)
}

func (s *suite) expectNoInstallation(t *testing.T) {
	t.Helper()
	if err := s.List(t.Context(), &v1alpha1.TenantList{}); !meta.IsNoMatchError(err) {
		t.Fatalf("the tests delete Grantway's CRDs when they end, so they need a cluster without them (listing Tenants gave: %v)", err)
	}
}

func (s *suite) awaitServing(t *testing.T, atlas agent) {
	t.Helper()
	s.awaitReason(t, v1alpha1.KindMcpServer, atlas.tenant, "notes", "Ready")
	atlas.awaitCall(t, "notes_echo")
}

// addTenant makes a Tenant that is removed with its namespace when the test ends.
func (s *suite) addTenant(t *testing.T, name, spec string) {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			s.logPods(t, name)
		}
		s.remove(t, "", tenantManifest(name))
		s.remove(t, "", namespaceManifest(name))
	})
	s.apply(t, "", fmt.Sprintf(`{kind: Tenant, metadata: {name: %s}, spec: {%s}}`, name, spec))
}

// startTenant returns the atlas of a tenant like acme, which is the test's own.
func (s *suite) startTenant(t *testing.T, name, spec string) agent {
	t.Helper()
	s.addTenant(t, name, spec)
	atlas := s.fillTenant(t, name)
	s.awaitServing(t, atlas)
	return atlas
}

func earlierChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS(chart)))
	path := filepath.Join(dir, "generated/crds/grantway.dev_toolgrants.yaml")
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(path, []byte(strings.Replace(string(text), newestShortName, "earlier", 1)), 0o600))
	return dir
}

// fillTenant returns atlas, who has a scope without a grant for stats and write, and a grant without a scope for erase.
func (s *suite) fillTenant(t *testing.T, tenant string) agent {
	t.Helper()
	s.awaitReason(t, v1alpha1.KindTenant, "", tenant, "Ready")
	s.apply(t, tenant, strings.NewReplacer("UPSTREAM_IMAGE", *upstreamImage, "TENANT", tenant).Replace(tenantManifests))
	token, err := run(*kubeconfig, "grantway", "token", "create", "atlas", "-n", tenant,
		"--scope", "notes:echo,notes:limited,notes:reach,notes:stats,notes:write,private:*,borrowed:*,piped:*,served:*,greeter:*,paid:*")
	must.Succeed(t, err)
	return agent{tenant, token}
}

func (s *suite) cleanUp(t *testing.T) {
	if t.Failed() {
		for _, namespace := range []string{system, acme, globex} {
			s.logPods(t, namespace)
		}
	}
	helm(t, "uninstall", "grantway", "--ignore-not-found")
	if s.List(context.WithoutCancel(t.Context()), &v1alpha1.TenantList{}) == nil {
		s.remove(t, "", tenantManifest(acme), tenantManifest(globex))
	}
	s.remove(t, "", namespaceManifest(acme), namespaceManifest(globex), namespaceManifest(system))
	for _, plural := range plurals {
		s.remove(t, "", crdManifest(plural))
	}
}

func (s *suite) crd(t *testing.T, plural string) *unstructured.Unstructured {
	t.Helper()
	crd := decode(t, "", crdManifest(plural))[0]
	must.Succeed(t, s.Get(t.Context(), client.ObjectKeyFromObject(crd), crd))
	return crd
}

func (s *suite) upgradeReachesCRDsAndGateways(t *testing.T) {
	upgraded := func() bool {
		return strings.Contains(fmt.Sprint(s.crd(t, "toolgrants").Object["spec"]), newestShortName)
	}
	awaitProxyWarning := func(want bool) {
		s.awaitStatus(t, v1alpha1.KindTenant, "", acme, func(ready metav1.Condition, warnings string) bool {
			s.acme.awaitCall(t, "notes_echo")
			return ready.Reason == "Ready" && strings.Contains(warnings, "trustedProxies") == want
		})
	}
	if upgraded() {
		t.Fatal("the earlier chart already has the newest CRD")
	}
	awaitProxyWarning(true)
	s.acme.mustBeRefused(t, "unknown_tool", "before_the_upgrade", nil)
	before := s.awaitPod(t, acme, gatewayApp, nil)

	helm(t, append([]string{"upgrade", "grantway", chart, "--set", trustEveryProxy}, chartValues()...)...)
	if !upgraded() {
		t.Error("the CRD was not upgraded")
	}
	s.awaitPod(t, acme, gatewayApp, before)
	awaitProxyWarning(false)
	awaitAudit(t, *kubeconfig, acme, "before_the_upgrade", "unknown_tool")
}

func (s *suite) uninstallKeepsCRDsAndGateways(t *testing.T) {
	helm(t, "uninstall", "grantway")
	s.awaitNoPod(t, system, operatorApp)
	for _, plural := range plurals {
		if s.crd(t, plural).GetDeletionTimestamp() != nil {
			t.Errorf("the CRD of %s is being deleted", plural)
		}
	}
	s.deletedGrantStopsTraffic(t)

	s.remove(t, "", tenantManifest(globex))
	s.awaitNoPod(t, globex, gatewayApp)

	gateway, calls := s.awaitPod(t, acme, gatewayApp, nil), s.acme.startTraffic(t, "notes_echo")
	helm(t, append([]string{"install", "grantway", chart, "--set", trustEveryProxy}, chartValues()...)...)
	s.apply(t, acme, grant("reinstalled", "atlas", "notes:write"))
	s.awaitReason(t, v1alpha1.KindToolGrant, acme, "reinstalled", "Ready")
	calls.finishWithoutFailure(t)
	s.expectNoRestart(t, gateway)
}
