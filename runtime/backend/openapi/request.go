package openapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	// maxParameterBytes bounds each parameter, and the query as a whole.
	maxParameterBytes = 64 << 10
	maxFormBytes      = 32 << 20

	// methodOverride is the key of a query or a form that many frameworks take for the request's true method.
	methodOverride = "_method"
)

// request is an HTTP request to the API's origin.
type request struct {
	method string
	// target is the path and query.
	target  string
	headers []field
	body    []byte
	shown   backend.Credentials
}

func (r *request) setHeader(name, value string) { r.headers = append(r.headers, field{name, value}) }

// request builds a call from arguments that have passed the schema. Its error is for the caller.
func (o *operation) request(arguments rawjson.Object, routes []route) (*request, error) {
	r := &request{method: o.method}
	r.setHeader("Accept", "application/json, */*;q=0.8")
	pathValues := map[string]string{}
	query := pairWriter{room: maxParameterBytes}
	for _, p := range o.parameters {
		value := arguments.Get(p.argument)
		switch {
		case len(value) > maxParameterBytes:
			return nil, fmt.Errorf("%s: it is larger than %d KiB", p.argument, maxParameterBytes>>10)
		case p.location == inPath:
			if isBlank(p.style, value) {
				return nil, fmt.Errorf("%s: it is part of the path, so it may not be empty", p.argument)
			}
			pathValues[p.name] = p.text(p.name, value, func(text string) string { return escape(text, "") })
		case value == nil || isNull(value):
		case p.location == inHeader:
			text := p.text(p.name, value, func(text string) string { return text })
			if !httpguts.ValidHeaderFieldValue(text) {
				return nil, fmt.Errorf("%s: it is a header, so it may not hold a line break or another control character", p.argument)
			}
			r.setHeader(p.name, text)
		default:
			before := len(query.pairs)
			if err := query.write(p.style, p.name, value); err != nil {
				return nil, fmt.Errorf("%s: %w", p.argument, err)
			}
			pairs := query.pairs[before:]
			if i := slices.IndexFunc(pairs, func(pair field) bool { return o.belongsToAnother(p, pair.key) }); i >= 0 {
				return nil, fmt.Errorf("%s: its key %.100q would set another parameter", p.argument, pairs[i].key)
			}
		}
	}

	path, err := o.expand(pathValues, routes)
	if err != nil {
		return nil, err
	}
	r.target = o.basePath + path
	if text := strings.Trim(escape(o.fixedQuery, fixedQueryCharacters)+"&"+query.String(), "&"); text != "" {
		r.target += "?" + text
	}
	if body := arguments.Get(bodyArgument); body != nil && o.mediaType != "" {
		r.setHeader("Content-Type", o.mediaType)
		r.body, err = o.encodeBody(body)
	}
	return r, err
}

// isBlank reports whether a value would leave its segment empty, which makes the path that of the collection.
func isBlank(s style, value jsontext.Value) bool {
	fields, _ := s.fields(value, func(text string) string { return strings.TrimFunc(text, isSlash) })
	return !slices.ContainsFunc(fields, func(f field) bool { return f != field{} })
}

// belongsToAnother keeps an exploded object from setting a parameter behind the back of its schema and of a grant's condition.
func (o *operation) belongsToAnother(p parameter, escapedKey string) bool {
	key, _ := url.PathUnescape(escapedKey)
	if key == p.name {
		return false
	}
	root, _, _ := strings.Cut(key, "[") // many servers read a[] and a[b] as a
	fixed, _ := url.ParseQuery(o.fixedQuery)
	return fixed.Has(root) || root == methodOverride || slices.ContainsFunc(o.parameters, func(other parameter) bool {
		return other.location == inQuery && (strings.EqualFold(other.name, key) || root != p.name && strings.EqualFold(other.name, root))
	})
}

func (o *operation) encodeBody(body jsontext.Value) ([]byte, error) {
	if o.formStyles == nil {
		return body, nil
	}
	members, err := rawjson.ParseObject(body)
	if err != nil {
		return nil, fmt.Errorf("%s: it is a form, so it must be an object", bodyArgument)
	}
	form := pairWriter{room: maxFormBytes}
	for _, member := range members {
		s, declared := o.formStyles[member.Key]
		if !declared {
			s = style{name: "form", explode: true, asJSON: member.Value.Kind() == '{'}
		}
		if isNull(member.Value) {
			continue
		}
		if err := form.write(s, member.Key, member.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", bodyArgument, err)
		}
	}
	if slices.ContainsFunc(form.pairs, func(pair field) bool { return pair.key == methodOverride }) {
		return nil, fmt.Errorf("%s: the field %s could change the request's method", bodyArgument, methodOverride)
	}
	return []byte(form.String()), nil
}
