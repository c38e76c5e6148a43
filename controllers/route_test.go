package controllers

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
)

func installHTTPRouteCRD(t *testing.T) {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	must.Succeed(t, err)
	path := filepath.Join(strings.TrimSpace(string(module)), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml")
	_, err = envtest.InstallCRDs(apiServer, envtest.CRDInstallOptions{Paths: []string{path}, ErrorIfPathMissing: true})
	must.Succeed(t, err)
}

func TestRouteKindCanBeSwitched(t *testing.T) {
	operator := startOperator(t)
	const byIngress = `{kind: Tenant, metadata: {name: routed}, spec: {route: {ingress: {className: public}}}}`
	apply(t, byIngress)
	await[networkingv1.Ingress](t, "routed", gatewayName)

	apply(t, `{kind: Tenant, metadata: {name: routed}, spec: {route: {httpRoute: {parentRefs: [{name: edge, namespace: infra, port: 443}]}}}}`)
	awaitReason[v1alpha1.Tenant](t, "", "routed", "GatewayAPIMissing", "install")
	awaitGone[networkingv1.Ingress](t, "routed", gatewayName)

	// The operator notices the CRD without a restart.
	installHTTPRouteCRD(t)
	route := await[gatewayv1.HTTPRoute](t, "routed", gatewayName).Spec
	if parent := route.ParentRefs[0]; parent.Name != "edge" || *parent.Namespace != "infra" || *parent.Port != 443 ||
		route.Hostnames[0] != "routed.mcp.example.com" || route.Rules[0].BackendRefs[0].Name != gatewayName {
		t.Errorf("route: %+v", route)
	}
	expectRepair(t, "routed", gatewayName, `{"spec": {"hostnames": ["other.test"]}}`, func(r *gatewayv1.HTTPRoute) any { return r.Spec })
	operator.expectNoWrites(t, "routed")

	apply(t, byIngress)
	await[networkingv1.Ingress](t, "routed", gatewayName)
	awaitGone[gatewayv1.HTTPRoute](t, "routed", gatewayName)
}

func TestRefusedRouteIsReported(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: refused}, spec: {url: "http://192.0.2.1"}}`)
	awaitReason[v1alpha1.Tenant](t, "", "refused", "ApplyFailed", "Ingress", "DNS name")
}
