package openapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/runtime/rawjson"
)

// request is an HTTP request to the API's origin.
type request struct {
	method string
	// target is the path and query.
	target  string
	headers []field
	body    []byte
}

func (r *request) setHeader(name, value string) { r.headers = append(r.headers, field{name, value}) }

// request builds a call from arguments that have passed the schema. Its error is for the caller.
func (o *operation) request(arguments rawjson.Object, routes []route) (*request, error) {
	r := &request{method: o.method}
	r.setHeader("Accept", "application/json, */*;q=0.8")
	pathValues := map[string]string{}
	var query []field
	for _, p := range o.parameters {
		value := arguments.Get(p.argument)
		switch {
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
			pairs := p.pairs(p.name, value)
			if i := slices.IndexFunc(pairs, func(pair field) bool { return o.belongsToAnother(p, pair.key) }); i >= 0 {
				return nil, fmt.Errorf("%s: its key %.100q is another parameter's name", p.argument, pairs[i].key)
			}
			query = append(query, pairs...)
		}
	}

	path, err := o.expand(pathValues, routes)
	if err != nil {
		return nil, err
	}
	r.target = o.basePath + path
	if text := strings.Trim(escape(o.fixedQuery, fixedQueryCharacters)+"&"+join(query, true, "=", "&"), "&"); text != "" {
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
	fixed, _ := url.ParseQuery(o.fixedQuery)
	return fixed.Has(key) || slices.ContainsFunc(o.parameters, func(other parameter) bool {
		return other.location == inQuery && strings.EqualFold(other.name, key)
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
	var pairs []field
	for _, member := range members {
		s, declared := o.formStyles[member.Key]
		if !declared {
			s = style{name: "form", explode: true, asJSON: member.Value.Kind() == '{'}
		}
		if !isNull(member.Value) {
			pairs = append(pairs, s.pairs(member.Key, member.Value)...)
		}
	}
	return []byte(join(pairs, true, "=", "&")), nil
}
