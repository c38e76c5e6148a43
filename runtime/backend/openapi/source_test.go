package openapi_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/openapi"
	"github.com/grantway/grantway/runtime/egress"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const onePath = "openapi: 3.1.0\npaths: {/a: {get: {operationId: op}}}\n"

// site serves a document at /doc, or 503 while it is "". Elsewhere it echoes the
// path, or answers with the status and location that the query names.
type site struct {
	*httptest.Server
	document, etag            atomic.Value
	requests, withKey, served atomic.Int64
}

func newSite(t *testing.T, document string) *site {
	s := &site{}
	s.document.Store(document)
	s.etag.Store("")
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.requests.Add(1); r.Header.Get("X-Key") != "" {
		s.withKey.Add(1)
	}
	switch document, etag, query := s.document.Load().(string), s.etag.Load().(string), r.URL.Query(); {
	case query.Has("to"):
		if query.Has("last") {
			_ = s.Listener.Close()
			w.Header().Set("Connection", "close")
		}
		w.Header().Set("Location", query.Get("to"))
		w.WriteHeader(map[string]int{"": http.StatusSeeOther, "307": http.StatusTemporaryRedirect}[query.Get("status")])
	case r.URL.Path != "/doc":
		fmt.Fprintf(w, `{"path":%q}`, r.URL.Path)
	case document == "":
		w.WriteHeader(http.StatusServiceUnavailable)
	case etag != "" && r.Header.Get("If-None-Match") == etag:
		w.WriteHeader(http.StatusNotModified)
	default:
		s.served.Add(1)
		w.Header().Set("ETag", etag)
		fmt.Fprint(w, document)
	}
}

func open(t *testing.T, url, baseURL string) *openapi.Server {
	t.Helper()
	guard := new(egress.Guard)
	guard.Set(egress.NewPolicy(false))
	server, err := openapi.New(&policy.Source{
		OpenAPI: &policy.OpenAPI{OpenAPISource: &v1alpha1.OpenAPISource{URL: url, BaseURL: baseURL}},
		Headers: []policy.Header{{Name: "X-Key", Value: "hunter2"}},
	}, guard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func discover(t *testing.T, server *openapi.Server) backend.Listing {
	t.Helper()
	listing, err := server.Discover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

// callFirst calls a listing's first tool.
func callFirst(t *testing.T, server *openapi.Server, listing backend.Listing, arguments string) (string, error) {
	t.Helper()
	tool, err := tooldef.Parse(listing.Tools[0])
	if err != nil {
		t.Fatal(err)
	}
	result, err := server.Call(t.Context(), &backend.Call{Tool: tool, Arguments: rawjson.Arguments{Raw: []byte(cmp.Or(arguments, "{}"))}})
	if err != nil {
		return "", err
	}
	return result.Message(), nil
}

func TestARestartWhileTheDocumentIsDown(t *testing.T) {
	api := newSite(t, onePath)
	manifests := gt.Atlas + gt.Manifest("McpServer", "api", "openapi: {url: %q}", api.URL+"/doc")
	before := gt.Start(t, manifests)
	before.As("atlas").Post(t, "api_op", "").Expect(t, "ok")
	before.Stop()

	api.document.Store("")
	client := gt.Start(t, manifests, before.SameData).As("atlas")
	client.Post(t, "api_op", "").Expect(t, "upstream_unavailable", "Nothing ran")
	api.document.Store(onePath)
	client.Post(t, "api_op", "").Expect(t, "ok", `"/a"`)
}

func TestOnlyTheListedDefinitionRuns(t *testing.T) {
	api := newSite(t, onePath)
	server := open(t, api.URL+"/doc", "")
	old := discover(t, server)
	api.document.Store(strings.Replace(onePath, "/a: {get", "/everything: {delete", 1))
	fresh := discover(t, server)
	for _, server := range []*openapi.Server{server, open(t, api.URL+"/doc", "")} {
		if got, err := callFirst(t, server, old, ""); !errors.Is(err, backend.ErrNotRun) {
			t.Errorf("the old definition gave %s, %v", got, err)
		}
		if got, err := callFirst(t, server, fresh, ""); got != `{"path":"/everything"}` {
			t.Errorf("the new definition gave %s, %v", got, err)
		}
	}
}

func TestAnUnchangedDocumentIsNotConvertedAgain(t *testing.T) {
	for etag, served := range map[string]int64{"": 2, `"1"`: 1} {
		api := newSite(t, onePath)
		api.etag.Store(etag)
		server := open(t, api.URL+"/doc", "")
		first := discover(t, server)
		if second := discover(t, server); &first.Tools[0] != &second.Tools[0] || api.served.Load() != served {
			t.Errorf("with the ETag %q, it was converted again, or served %d times", etag, api.served.Load())
		}

		api.etag.Store(strings.ReplaceAll(etag, "1", "2"))
		api.document.Store("swagger: '2.0'")
		for range 2 {
			if _, err := server.Discover(t.Context()); !strings.Contains(fmt.Sprint(err), "Swagger") {
				t.Errorf("a document that has gone bad: %v", err)
			}
		}
		if _, err := callFirst(t, server, first, ""); err != nil {
			t.Errorf("the last good document is lost: %v", err)
		}
	}
}

func TestHeadersGoOnlyToTheAPIsOrigin(t *testing.T) {
	api, docs := newSite(t, onePath), newSite(t, "")
	docs.document.Store(fmt.Sprintf("openapi: 3.1.0\npaths: {/a: {get: {}}, /b: {get: {servers: [{url: %q}]}}}", docs.URL))
	server := open(t, docs.URL+"/doc", api.URL)
	listing := discover(t, server)
	if _, err := callFirst(t, server, listing, ""); err != nil || !strings.Contains(fmt.Sprint(listing.Withheld), "not on the API's origin") {
		t.Errorf("the call gave %v, and %v is withheld", err, listing.Withheld)
	}
	discover(t, open(t, api.URL+"/doc", ""))

	api.document.Store(onePath + fmt.Sprintf("servers: [{url: %q}]", docs.URL))
	for target, want := range map[string]string{
		"/doc":                        "spec.openapi.baseURL",
		"/?to=" + docs.URL:            "redirects to another origin",
		"/?status=307&to=" + docs.URL: "redirects to another origin",
	} {
		if _, err := open(t, api.URL+target, "").Discover(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", target, err)
		}
	}
	if api.withKey.Load() != 5 || docs.withKey.Load() != 0 || docs.requests.Load() != 1 {
		t.Errorf("the key went to the API %d times, and elsewhere in %d of %d requests", api.withKey.Load(), docs.withKey.Load(), docs.requests.Load())
	}
}

func TestRedirects(t *testing.T) {
	elsewhere := newSite(t, "")
	api := newSite(t, "openapi: 3.1.0\npaths: {/go: {get: {parameters: [{name: q, in: query}]}}, /admin: {get: {}}}")
	server := open(t, api.URL+"/doc", "")
	listing := discover(t, server)
	for query, want := range map[string]string{
		`"to":"/moved"`:                             `{"path":"/moved"}`,
		`"to":"/admin"`:                             `{"status":303,"location":"/admin"}`,
		`"to":"` + elsewhere.URL + `"`:              `{"status":303,"location":"` + elsewhere.URL + `"}`,
		`"to":"` + elsewhere.URL + `","status":307`: `{"status":307,"location":"` + elsewhere.URL + `"}`,
	} {
		if got, err := callFirst(t, server, listing, `{"q":{`+query+"}}"); got != want {
			t.Errorf("%s: got %s, %v", query, got, err)
		}
	}
	if elsewhere.requests.Load() != 0 {
		t.Error("a redirect left the origin")
	}

	if _, err := callFirst(t, server, listing, `{"q":{"_method":1}}`); !errors.Is(err, backend.ErrNotRun) {
		t.Errorf("a refused argument: %v", err)
	}
	if _, err := callFirst(t, server, listing, `{"q":{"to":"/moved","last":1}}`); err == nil || errors.Is(err, backend.ErrNotRun) {
		t.Errorf("an API that stops after it has answered with a redirect: %v", err)
	}
	if _, err := callFirst(t, server, listing, ""); !errors.Is(err, backend.ErrNotRun) {
		t.Errorf("an API that is down: %v", err)
	}
}

func TestEachOperationHasANameOfItsOwn(t *testing.T) {
	api := newSite(t, `{"openapi":"3.0.0","paths":{"/a":{"get":{},"put":{"operationId":"x"},"post":{"operationId":"x"}},
		"/b":{"get":{"operationId":"get_a"}},"/c-d":{"get":{}},"/c/d":{"get":{}}}}`)
	g := gt.Start(t, gt.Atlas+gt.Manifest("McpServer", "api", `prefix: "", openapi: {url: %q}`, api.URL+"/doc"))
	for name, path := range map[string]string{"get_a": "/b", "get_a_2": "/a", "x": "/a", "post_a": "/a", "get_c_d": "/c-d", "get_c_d_2": "/c/d"} {
		g.As("atlas").Post(t, name, "").Expect(t, "ok", fmt.Sprintf("%q", path))
	}
}

func TestAServerWithNoSchemeHasTheDocuments(t *testing.T) {
	api := newSite(t, "")
	host := api.Listener.Addr().String()
	for server, want := range map[string]string{
		"//" + host + "/v1": "/v1/a", host + "/v1": "/v1/a", "/v1/": "/v1/a", "v1.0": "/v1.0/a",
		"//api.example.com": "spec.openapi.baseURL", "api.example.com/v1": "spec.openapi.baseURL",
	} {
		api.document.Store(onePath + fmt.Sprintf("servers: [{url: %q}]", server))
		source := open(t, api.URL+"/doc", "")
		listing, err := source.Discover(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			got, _ = callFirst(t, source, listing, "")
			want = fmt.Sprintf("%q", want)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", server, got, want)
		}
	}
}
