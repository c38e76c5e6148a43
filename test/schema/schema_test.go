// Package schema_test shows that a cluster and the files source judge manifests alike.
package schema_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/runtime/source/files"
	"github.com/grantway/grantway/test/apiserver"
)

func TestSchema(t *testing.T) {
	cluster := apiserver.Start(t).Admin
	t.Run("invalid", func(t *testing.T) { bothRefuseInvalidManifests(t, cluster) })
	t.Run("samples", func(t *testing.T) { bothAcceptTheSamples(t, cluster) })
	t.Run("immutable", func(t *testing.T) { immutableFieldsStay(t, cluster) })
}

func bothRefuseInvalidManifests(t *testing.T, cluster client.Client) {
	archive, err := txtar.ParseFile("testdata/invalid.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			comment, _, _ := strings.Cut(string(file.Data), "\n")
			want := strings.TrimPrefix(comment, "# ")

			err := cluster.Create(t.Context(), objects(t, file.Data)[0], client.DryRunAll)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the API server answered %v, want a refusal with %q", err, want)
			}
			findings := files.CheckText(t.Context(), "bad.yaml", file.Data)
			t.Log(findings)
			if got := fmt.Sprint(findings); findings.Count(files.Fault) == 0 || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
				t.Errorf("the files source answered %s, want a fault with %q and no password", got, want)
			}
		})
	}
}

func bothAcceptTheSamples(t *testing.T, cluster client.Client) {
	const samples = "../../config/samples"
	// The other folders are tenants of their own, which test/samples opens.
	acme := []string{samples + "/tenant.yaml", samples + "/hosted", samples + "/openapi", samples + "/remote"}
	if source, findings := files.Open(t.Context(), acme, logr.Discard()); source == nil || len(findings) > 0 {
		t.Errorf("the files source answered %v", findings)
	}

	top, _ := filepath.Glob(samples + "/*.yaml")
	nested, _ := filepath.Glob(samples + "/*/*.yaml")
	if len(top) == 0 || len(nested) == 0 {
		t.Fatal("found no samples")
	}
	for _, path := range append(top, nested...) {
		if filepath.Base(path) == "kustomization.yaml" {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range objects(t, text) {
			if err := cluster.Create(t.Context(), object, client.DryRunAll); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			if tokens, _, _ := unstructured.NestedSlice(object.Object, "spec", "tokens"); len(tokens) > 0 {
				t.Errorf("%s ships a token", path)
			}
		}
	}
}

func immutableFieldsStay(t *testing.T, cluster client.Client) {
	const grant = `subjects: [{kind: Agent, name: atlas}], permissions: [links_read]`
	for i, test := range []struct{ kind, spec, patch, want string }{
		{"Tenant", `namespace: a`, `{"namespace": "b"}`, "namespace is immutable"},
		{"Tenant", `namespace: a`, `{"namespace": null}`, "namespace is immutable"},
		{"Tenant", `namespace: a`, `null`, "namespace is immutable"},
		{"Tenant", ``, `{"namespace": "b"}`, "namespace is immutable"},
		{"Tenant", `namespace: a`, `{"instructions": "Be brief."}`, "<nil>"},
		{"ToolGrant", grant + `, owner: marketing`, `{"owner": "support"}`, "owner is immutable"},
		{"ToolGrant", grant + `, owner: marketing`, `{"owner": null}`, "owner is immutable"},
		{"ToolGrant", grant, `{"owner": "support"}`, "owner is immutable"},
		{"ToolGrant", grant + `, owner: marketing`, `{"revoked": true}`, "<nil>"},
	} {
		object := objects(t, fmt.Appendf(nil, "apiVersion: grantway.dev/v1alpha1\nkind: %s\nmetadata: {name: case-%d}\nspec: {%s}", test.kind, i, test.spec))[0]
		if err := cluster.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
		err := cluster.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+test.patch+`}`)))
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s {%s} patched with %s: got %v, want %s", test.kind, test.spec, test.patch, err, test.want)
		}
	}
}

// objects reads manifests as kubectl does.
func objects(t *testing.T, text []byte) (all []*unstructured.Unstructured) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		object.SetNamespace("default")
		all = append(all, object)
	}
}
