package rest

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// fromQuery types a query by the tool's schema. An array is a repeated key, or JSON.
func fromQuery(rawQuery string, tool *tooldef.Definition) (rawjson.Arguments, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return rawjson.Arguments{}, frontend.Unreadable(err)
	}
	var object rawjson.Object
	for _, name := range slices.Sorted(maps.Keys(query)) {
		texts := query[name]
		if !utf8.ValidString(name + " " + strings.Join(texts, " ")) {
			return rawjson.Arguments{}, fault.New(fault.InvalidArguments, "The argument %.100q is not UTF-8.", name)
		}
		types, itemTypes := tool.ArgumentTypes(name)
		value := typed(texts[0], types)
		switch isArray := slices.Contains(types, "array"); {
		case len(texts) > 1 && !isArray:
			return rawjson.Arguments{}, fault.New(fault.InvalidArguments, "The argument %.100q is given twice, and is not an array.", name)
		case len(texts) > 1, isArray && value.Kind() == '"' && !slices.Contains(types, "string"):
			value = rawjson.AppendArray(nil, texts, func(dst []byte, text string) []byte { return append(dst, typed(text, itemTypes)...) })
		}
		object = append(object, rawjson.Member{Key: name, Value: value})
	}
	args, err := rawjson.ParseArguments(object.JSON())
	if err != nil {
		return args, frontend.Unreadable(err)
	}
	return args, nil
}

var typesByKind = map[jsontext.Kind][]string{
	'0': {"integer", "number"}, 't': {"boolean"}, 'f': {"boolean"}, 'n': {"null"}, '[': {"array"}, '{': {"object"},
}

// typed reads text as JSON only if the schema wants that type and no string.
// Anything else stays text, for validation to judge.
func typed(text string, types []string) jsontext.Value {
	value := jsontext.Value(text)
	wanted := slices.ContainsFunc(typesByKind[value.Kind()], func(name string) bool { return slices.Contains(types, name) })
	if wanted && !slices.Contains(types, "string") && value.IsValid() {
		return value
	}
	return rawjson.String(text)
}
