package openapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// build returns the target and body of the operation named op, or why there are none.
func build(t *testing.T, paths, arguments string) string {
	t.Helper()
	source := &policy.Source{OpenAPI: &policy.OpenAPI{OpenAPISource: &v1alpha1.OpenAPISource{BaseURL: "https://api.example.com"}}}
	a, err := convert(t.Context(), []byte("openapi: 3.1.0\npaths: {"+paths+"}"), source)
	if err != nil {
		t.Fatal(err)
	}
	r, err := a.operations["op"].request(object([]byte(arguments)), a.routes)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(r.target + " " + string(r.body))
}

// The rows are the specification's own examples.
func TestStyles(t *testing.T) {
	values := []string{`"blue"`, `["blue","black"]`, `{"R":100,"G":200}`}
	for fields, want := range map[string][]string{
		"in: path":                               {"/blue", "/blue,black", "/R,100,G,200"},
		"in: path, explode: true":                {"/blue", "/blue,black", "/R=100,G=200"},
		"in: path, style: label":                 {"/.blue", "/.blue,black", "/.R,100,G,200"},
		"in: path, style: label, explode: true":  {"/.blue", "/.blue.black", "/.R=100.G=200"},
		"in: path, style: matrix":                {"/;c=blue", "/;c=blue,black", "/;c=R,100,G,200"},
		"in: path, style: matrix, explode: true": {"/;c=blue", "/;c=blue;c=black", "/;R=100;G=200"},
		"in: query":                              {"/?c=blue", "/?c=blue&c=black", "/?R=100&G=200"},
		"in: query, explode: false":              {"/?c=blue", "/?c=blue,black", "/?c=R,100,G,200"},
		"in: query, style: spaceDelimited":       {"/?c=blue", "/?c=blue%20black", "/?c=R%20100%20G%20200"},
		"in: query, style: pipeDelimited":        {"/?c=blue", "/?c=blue%7Cblack", "/?c=R%7C100%7CG%7C200"},
	} {
		template := "/"
		if strings.HasPrefix(fields, "in: path") {
			template = "/{c}"
		}
		for i, value := range values {
			paths := fmt.Sprintf("%q: {get: {operationId: op, parameters: [{name: c, %s}]}}", template, fields)
			if got := build(t, paths, `{"c":`+value+"}"); got != want[i] {
				t.Errorf("%s, %s: got %s, want %s", fields, value, got, want[i])
			}
		}
	}
}

func TestAValueCannotReachAnotherOperation(t *testing.T) {
	const refused = "another operation"
	for _, c := range []struct{ own, other, id, want string }{
		{"/users/{id}", `"/users/admin": {get: {}}`, "admin", refused},
		{"/users/{id}", `"/users/admin": {get: {}}`, "ADMIN", refused},
		{"/users/{id}", `"/users/admin": {get: {}}`, "admin/", refused},
		{"/users/{id}", `"/users/admin": {$ref: other.yaml}`, "admin", refused},
		{"/users/{id}", `"/users/{id}/keys": {get: {}}`, `1\keys`, refused},
		{"/users/{id}/avatar", `"/users/{id}/{a}/{b}": {get: {}}`, "1/keys", refused},
		{"/users/{id}/posts", `"/users/me/{a}": {get: {}}`, "me", refused},
		{"/users/{id}", `"/users/admin": {put: {}}`, "admin", "/users/admin"},
		{"/users/{id}/posts", `"/users/{id}/{a}": {get: {}}`, "Me", "/users/Me/posts"},
		{"/files/{id}", `"/files/{id}/keys": {get: {}}`, "a/b", "/files/a%2Fb"},
	} {
		got := build(t, fmt.Sprintf("%q: {get: {operationId: op}}, %s", c.own, c.other), fmt.Sprintf(`{"id":%q}`, c.id))
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAValueCannotPassForOthersOrGrowWithoutBound(t *testing.T) {
	const paths = `"/{id}": {post: {operationId: op, parameters: [{name: free, in: query}, {name: owner, in: query},
		{name: deep, in: query, style: deepObject}, {name: tags, in: query, style: pipeDelimited}],
		requestBody: {content: {application/x-www-form-urlencoded: {encoding: {deep: {style: deepObject}}}}}}}`
	repeated := func(size int, element string) string {
		return fmt.Sprintf(`{%q:[%s]}`, strings.Repeat("k", size), strings.Repeat(element+",", size)+element)
	}
	for _, c := range [][2]string{
		{`"free":{"a":1,"b[]":2}`, "/1?a=1&b%5B%5D=2"},
		{`"free":{"Owner":1}`, "another parameter"},
		{`"free":{"owner[]":1}`, "another parameter"},
		{`"free":{"deep[a]":1}`, "another parameter"},
		{`"free":{"_method":"DELETE"}`, "another parameter"},
		{`"body":{"_method":"DELETE"}`, "the request's method"},
		{`"deep":{"a":{"b":[1]}}`, "/1?deep%5Ba%5D%5Bb%5D%5B0%5D=1"},
		{`"deep":{"a][b":1}`, "a key may not hold"},
		{`"tags":["a|b"]`, "separates"},
		{`"tags":"a|b"`, "/1?tags=a%7Cb"},
		{`"owner":"` + strings.Repeat("a", maxParameterBytes) + `"`, "larger than 64 KiB"},
		{`"deep":` + repeated(1000, "1"), "too large"},
		{`"body":` + repeated(10000, "1"), "too large"},
		{`"body":{"deep":` + repeated(10000, "null") + "}", "too large"},
	} {
		if got := build(t, paths, `{"id":1,`+c[0]+"}"); !strings.Contains(got, c[1]) {
			t.Errorf("%.60s: got %.100s, want %s", c[0], got, c[1])
		}
	}
}
