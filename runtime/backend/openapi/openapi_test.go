package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend/openapi"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
)

const document = "\uFEFF" + `openapi: 3.0.3
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, schema: {}}]
    get:
      parameters:
      - {name: id, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
      - {name: tags, in: query, style: pipeDelimited}
      - {name: deep, in: query, style: deepObject}
      - {name: X-Note, in: header}
      - {name: X-Key, in: header}
      responses: {200: {description: ok}}
    put:
      operationId: put
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    post: {operationId: form, requestBody: {content: {application/x-www-form-urlencoded: {}}}}
    patch: {requestBody: {required: true, content: {multipart/form-data: {}}}}
    delete: {parameters: [{$ref: "other.yaml#/p"}]}
  /pets/{id}/secrets: {get: {operationId: fail}}
components:
  schemas:
    Pet:
      type: object
      required: [id]
      properties: {id: {readOnly: true}, name: {type: string, nullable: true}, parent: {$ref: "#/components/schemas/Pet"}}
`

func TestOperationsBecomeTools(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/doc":
			fmt.Fprint(w, strings.ReplaceAll(document, "\n", "\r\n"))
		case strings.HasSuffix(r.URL.Path, "secrets"):
			http.Error(w, "bad key "+r.Header.Get("X-Key"), http.StatusForbidden)
		default:
			fmt.Fprintf(w, "[%q]", strings.TrimSpace(r.RequestURI+" "+r.Header.Get("Grantway-Caller")+" "+string(body)))
		}
	}))
	defer api.Close()
	for name, source := range map[string]string{
		"url":       fmt.Sprintf("url: %q", api.URL+"/doc"),
		"ConfigMap": fmt.Sprintf("configMapKeyRef: {name: doc, key: value}, baseURL: %q", api.URL),
	} {
		t.Run(name, func(t *testing.T) {
			g := gt.Start(t, gt.Atlas+gt.ConfigMap("doc", document)+
				gt.Manifest("McpServer", "api", `prefix: "", headers: [{name: X-Key, value: hunter2}], openapi: {%s}`, source))
			client := g.As("atlas")
			for _, c := range [][4]string{
				{"get_pets_id", `{"id":"a/b?#","query_id":9007199254740993}`, "ok", `{"result":["/pets/a%2Fb%3F%23?id=9007199254740993 agent:atlas"]}`},
				{"get_pets_id", `{"id":1,"tags":["a","b"],"deep":{"k":"&"}}`, "ok", "/pets/1?tags=a%7Cb&deep%5Bk%5D=%26 "},
				{"get_pets_id", `{"id":1,"query_id":0}`, "invalid_arguments", "query_id"},
				{"get_pets_id", `{"id":".."}`, "invalid_arguments", "segment"},
				{"get_pets_id", `{"id":""}`, "invalid_arguments", "empty"},
				{"get_pets_id", `{"id":"1/secrets"}`, "invalid_arguments", "another operation"},
				{"get_pets_id", `{"id":1,"X-Note":"a\r\nb: c"}`, "invalid_arguments", "line break"},
				{"get_pets_id", `{"id":1,"X-Key":"mine"}`, "invalid_arguments", "X-Key"},
				{"put", `{"id":1,"body":{"parent":{"name":null}}}`, "ok", `{\"parent\":{\"name\":null}}`},
				{"put", `{"id":1,"body":{"parent":{"name":1}}}`, "invalid_arguments", "body.parent.name"},
				{"form", `{"id":1,"body":{"a":["x y",2]}}`, "ok", "a=x%20y&a=2"},
				{"fail", `{"id":1}`, "tool_failed", "403 Forbidden: bad key [hidden]"},
			} {
				client.Post(t, c[0], c[1]).Expect(t, c[2], c[3])
			}
			if withheld := g.Observations(t).Catalog["api"].Withheld; len(withheld) != 2 {
				t.Errorf("want two withheld, got %v", withheld)
			}
		})
	}
}

func inConfigMap(text string) *policy.Source {
	return &policy.Source{OpenAPI: &policy.OpenAPI{OpenAPISource: &v1alpha1.OpenAPISource{}, Document: text}}
}

func TestAnUnusableDocumentSaysWhy(t *testing.T) {
	for text, want := range map[string]string{`swagger: "2.0"`: "Swagger 2.0", "a: &a [*a]": "anchors", "<html>": "not an OpenAPI", document: "baseURL"} {
		if faults, _ := openapi.Check(t.Context(), inConfigMap(text)); !strings.Contains(fmt.Sprint(faults), want) {
			t.Errorf("%.20q: want %q, got %v", text, want, faults)
		}
	}
}

func BenchmarkThousandOperations(b *testing.B) {
	var paths, schemas strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&paths, "  /r%d/{id}: {put: {parameters: [{name: dry, in: query, schema: {type: boolean}}], "+
			"requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/S%[1]d'}}}}}}\n", i)
		fmt.Fprintf(&schemas, "    S%d: {type: object, properties: {name: {type: string, maxLength: 80}, "+
			"tags: {type: array, items: {type: string}}, parent: {$ref: '#/components/schemas/S%d'}}}\n", i, i/10)
	}
	source := inConfigMap("openapi: 3.1.0\nservers: [{url: 'https://api.example.com'}]\npaths:\n" + paths.String() + "components:\n  schemas:\n" + schemas.String())
	for b.Loop() {
		if faults, warnings := openapi.Check(b.Context(), source); len(faults)+len(warnings) > 0 {
			b.Fatal(faults, warnings)
		}
	}
}
