package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const (
	// maxListingBytes bounds a document's tools together. Each repeats the schemas that it
	// uses, so without it a small document could take any amount of memory.
	maxListingBytes = 16 << 20
	maxDerivedName  = 200
)

// schemaBudgets are the sizes of one input schema. A document gets the first with which its listing fits.
var schemaBudgets = []int{64 << 10, 16 << 10, 4 << 10, 0}

var (
	methods      = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}
	notNameWords = regexp.MustCompile(`[^\pL\pN]+`)

	errListingTooLarge = fmt.Errorf("its tools take more than %d MiB; leave out the paths that are not needed", maxListingBytes>>20)
)

// api is a document, converted.
type api struct {
	base       *url.URL
	listing    backend.Listing
	operations map[string]*operation
	// routes has those of the withheld operations too.
	routes []route
}

// entry is an operation as the document has it.
type entry struct {
	route
	name           string
	pathItem, spec rawjson.Object

	arguments []argument
	problem   error
}

// Check reports on a document that is among the resources: a fault if it is of no use, and a warning for each operation that is withheld.
func Check(ctx context.Context, source *policy.Source) (faults, warnings []policy.Finding) {
	const field = "spec.openapi.configMapKeyRef"
	converted, err := convert(ctx, []byte(source.OpenAPI.Document), source)
	if err != nil {
		return []policy.Finding{{Field: field, Message: err.Error()}}, nil
	}
	withheld := converted.listing.Withheld
	for _, tool := range converted.listing.Tools {
		if _, err := tooldef.Parse(tool); err != nil {
			withheld = append(withheld, v1alpha1.WithheldTool{Name: object(tool).Text("name"), Reason: err.Error()})
		}
	}
	for _, tool := range withheld {
		warnings = append(warnings, policy.Finding{Field: field, Message: fmt.Sprintf("%q is withheld: %s", tool.Name, tool.Reason)})
	}
	return nil, warnings
}

func convert(ctx context.Context, text []byte, source *policy.Source) (_ *api, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the document can't be used: %w", err)
		}
	}()
	d, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	a := &api{operations: map[string]*operation{}}
	if a.base, err = d.baseURL(source.OpenAPI.OpenAPISource); err != nil {
		return nil, err
	}
	entries, err := d.entries()
	if err != nil {
		return nil, err
	}

	servers := serverURLs(d.Array("servers"))
	for _, e := range entries {
		if a.routes = append(a.routes, e.route); e.problem == nil {
			e.problem = a.addOperation(d, e, servers, source.Headers)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	schemas := newDefinitions(d)
	for _, budget := range schemaBudgets {
		if a.listing, err = list(ctx, entries, schemas, budget); !errors.Is(err, errListingTooLarge) {
			break
		}
	}
	for _, tool := range a.listing.Tools {
		if o := a.operations[object(tool).Text("name")]; o != nil {
			o.digest = sync.OnceValue(func() string { return digestOf(tool) })
		}
	}
	maps.DeleteFunc(a.operations, func(_ string, o *operation) bool { return o.digest == nil })
	return a, err
}

// digestOf returns "" for a tool that the catalog will withhold.
func digestOf(tool jsontext.Value) string {
	definition, err := tooldef.Parse(tool)
	if err != nil {
		return ""
	}
	return definition.Digest
}

// entries returns the operations in the document's order, each with a name of its own.
func (d *document) entries() ([]*entry, error) {
	var entries []*entry
	for _, item := range d.Object.Object("paths") {
		if strings.HasPrefix(item.Key, "x-") {
			continue
		}
		pathItem, err := d.resolve(item.Value)
		if err != nil {
			entries = append(entries, &entry{route: newRoute("", item.Key), problem: err})
		}
		for _, member := range pathItem {
			if slices.Contains(methods, member.Key) {
				spec, err := d.resolve(member.Value)
				entries = append(entries, &entry{route: newRoute(member.Key, item.Key), pathItem: pathItem, spec: spec, problem: err})
			}
		}
		if len(entries) > policy.MaxTools {
			return nil, fmt.Errorf("it has more than %d operations; leave out the paths that are not needed", policy.MaxTools)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("it has no operations")
	}

	taken := map[string]bool{"": true}
	for _, e := range entries {
		if id := scalar(e.spec.Get("operationId")); !taken[id] {
			e.name = claim(taken, id)
		}
	}
	for _, e := range entries {
		if e.name == "" {
			words := notNameWords.ReplaceAllString(strings.ToLower(e.method)+" "+e.template, "_")
			e.name = claim(taken, fmt.Sprintf("%.*s", maxDerivedName, strings.Trim(words, "_")))
		}
	}
	return entries, nil
}

func (a *api) addOperation(d *document, e *entry, documentServers []string, headers []policy.Header) (err error) {
	reader := operationReader{document: d, headers: headers, operation: operation{route: e.route}}
	servers := e.spec.Array("servers")
	if len(servers) == 0 {
		servers = e.pathItem.Array("servers")
	}
	if reader.basePath, err = basePath(a.base, documentServers, serverURLs(servers)); err != nil {
		return err
	}
	if e.method == http.MethodTrace {
		return errors.New("TRACE would show the caller the gateway's credentials")
	}
	if err := reader.read(e.pathItem, e.spec); err != nil {
		return err
	}
	a.operations[e.name], e.arguments = new(reader.operation), reader.arguments
	return nil
}

func list(ctx context.Context, entries []*entry, schemas *definitions, budget int) (listing backend.Listing, _ error) {
	size := 0
	for _, e := range entries {
		schema, err := schemas.inputSchema(e.arguments, budget)
		if err := cmp.Or(e.problem, err); err != nil {
			listing.Withheld = append(listing.Withheld, v1alpha1.WithheldTool{Name: fmt.Sprintf("%.256s", e.name), Reason: err.Error()})
			continue
		}
		tool := e.describe(schema)
		listing.Tools = append(listing.Tools, tool)
		if size += len(tool); size > maxListingBytes || ctx.Err() != nil {
			return backend.Listing{}, cmp.Or(ctx.Err(), errListingTooLarge)
		}
	}
	return listing, nil
}

func (e *entry) describe(inputSchema jsontext.Value) jsontext.Value {
	var paragraphs []string
	if isTrue(e.spec.Get("deprecated")) {
		paragraphs = append(paragraphs, "Deprecated.")
	}
	for _, key := range []string{"summary", "description"} {
		if text := strings.TrimSpace(cmp.Or(e.spec.Text(key), e.pathItem.Text(key))); text != "" {
			paragraphs = append(paragraphs, text)
		}
	}
	description := cmp.Or(strings.Join(slices.Compact(paragraphs), "\n\n"), e.String())

	tool := object(tooldef.Declare(e.name, description, inputSchema, e.method == http.MethodGet || e.method == http.MethodHead))
	// With the route in the definition, a pin also notices an operation that has moved.
	tool.Set("_meta", rawjson.Object{{Key: "grantway.dev/operation", Value: rawjson.String(e.String())}}.JSON())
	return tool.JSON()
}
