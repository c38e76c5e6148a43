//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/grantway/grantway/test/must"
)

func TestInstallByKustomize(t *testing.T) {
	config := t.TempDir()
	must.Succeed(t, os.CopyFS(config, os.DirFS("../../config")))
	colon, file := strings.LastIndex(*image, ":"), filepath.Join(config, "default/kustomization.yaml")
	rewrite(t, file, file, `newName: \S+, newTag: [^}]+`, "newName: "+(*image)[:colon]+", newTag: "+(*image)[colon+1:])
	smokeTest(t, "--kustomize", filepath.Dir(file))
}

func TestInstallByPlainManifest(t *testing.T) {
	file := filepath.Join(t.TempDir(), "install.yaml")
	rewrite(t, "../../dist/install.yaml", file, `\bgrantway:dev\b`, *image)
	smokeTest(t, "--filename", file)
}

func rewrite(t *testing.T, from, to, pattern, replacement string) {
	t.Helper()
	text, err := os.ReadFile(from)
	must.Succeed(t, err)
	if !regexp.MustCompile(pattern).Match(text) {
		t.Fatalf("%s has nothing like %s", from, pattern)
	}
	must.Succeed(t, os.WriteFile(to, regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o600))
}

// smokeTest installs by kubectl, and runs the first steps of the chart's test.
func smokeTest(t *testing.T, flag, source string) {
	s := &suite{cluster: connectToCluster(t)}
	s.expectNoInstallation(t)
	t.Cleanup(func() {
		if t.Failed() {
			s.logPods(t, "grantway-system")
		}
		kubectl(t, "delete", "--ignore-not-found", flag, source)
	})
	kubectl(t, "apply", "--server-side", flag, source)
	kubectl(t, "wait", "--for=condition=Available", "--timeout=2m", "--namespace=grantway-system", "deployment/"+operatorApp)

	s.acme = s.startTenant(t, acme, `url: "http://`+acme+"."+domain+`", route: {ingress: {className: "`+*ingressClass+`"}}`)
	t.Run("the SDK lists and calls a pod's tools", s.listsAndCalls)
	t.Run("a call needs both a scope and a grant", s.needsScopeAndGrant)
	t.Run("a deleted grant stops traffic", s.deletedGrantStopsTraffic)
}
