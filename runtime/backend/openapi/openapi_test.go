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

const withServer = "openapi: 3.1.0\nservers: [{url: 'https://api.example.com'}]\n"

func TestAnUnusableDocumentSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`swagger: "2.0"`: "Swagger 2.0",
		"openapi: 4.0.0": "only 3.0 and 3.1",
		"a: &a [*a]":     "anchors",
		"<html>":         "not an OpenAPI",
		`{"openapi":`:    "neither JSON nor YAML",
		"# nothing":      "empty",
		withServer:       "no operations",
		document:         "baseURL",
		onePath + "servers: [{url: //api.example.com}]": "baseURL",
		"[" + strings.Repeat("1,", 4<<20) + "1]":        "more than 4194304 values",
		strings.Repeat("- 1\n", 1<<20+1):                "YAML may hold only",
	} {
		faults, _ := openapi.Check(t.Context(), inConfigMap(text))
		if len(faults) != 1 || faults[0].Field != "spec.openapi.configMapKeyRef" || !strings.Contains(faults[0].Message, want) {
			t.Errorf("%.20q: want %q, got %v", text, want, faults)
		}
	}
}

func TestABadOperationIsAWarningThatSaysWhy(t *testing.T) {
	for operation, want := range map[string]string{
		"trace: {}": `"trace_b" is withheld: TRACE`,
		"get: {parameters: [{$ref: '#/nowhere'}]}":                                 "points to nothing",
		"get: {parameters: [{$ref: 'https://example.com/p'}]}":                     "is not fetched",
		"get: {parameters: [{name: c, in: cookie, required: true}]}":               "set Cookie in spec.headers",
		"get: {parameters: [{name: q, in: query, style: label}]}":                  "does not apply in the query",
		"get: {parameters: [{name: q, in: query, schema: {type: file}}]}":          "inputSchema",
		"get: {parameters: [{name: " + strings.Repeat("q", 257) + ", in: query}]}": "longer than 256 bytes",
		"put: {requestBody: {required: true, content: {text/csv: {}}}}":            "only JSON and forms",
	} {
		faults, warnings := openapi.Check(t.Context(), inConfigMap(withServer+"paths: {/a: {get: {}}, /b: {"+operation+"}}"))
		if len(faults) != 0 || len(warnings) != 1 || !strings.Contains(warnings[0].Message, want) {
			t.Errorf("%.60s: want %q, got %v and %v", operation, want, faults, warnings)
		}
	}
}

func TestReferencesCannotMultiplyTheWork(t *testing.T) {
	var paths strings.Builder
	for i := range 300 {
		fmt.Fprintf(&paths, "  /%d: {$ref: '#/x-item'}\n", i)
	}
	text := withServer + "x-item: {x-padding: " + strings.Repeat("a", 1<<20) + "}\npaths:\n" + paths.String()
	if _, warnings := openapi.Check(t.Context(), inConfigMap(text)); !strings.Contains(fmt.Sprint(warnings), "more than 256 MiB") {
		t.Errorf("got %.200v", warnings)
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
	source := inConfigMap(withServer + "paths:\n" + paths.String() + "components:\n  schemas:\n" + schemas.String())
	for b.Loop() {
		if faults, warnings := openapi.Check(b.Context(), source); len(faults)+len(warnings) > 0 {
			b.Fatal(faults, warnings)
		}
	}
}
