package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// What stays unescaped, beside letters, digits and "-._~".
const (
	fixedPathCharacters  = "/%:@!$&'()*+,;="
	fixedQueryCharacters = fixedPathCharacters + "?"
	// allowReserved does not cover "#&=+;", which would end the value or change it.
	reservedCharacters = ":/?@!$'()*,[]"
)

// stylesByLocation lists each location's default first.
var stylesByLocation = map[string][]string{
	inPath:   {"simple", "label", "matrix"},
	inQuery:  {"form", "spaceDelimited", "pipeDelimited", "deepObject"},
	inHeader: {"simple"},
}

// style is how a value is written.
type style struct {
	name    string
	explode bool
	// asJSON writes the whole value as one JSON text.
	asJSON bool
	// unescaped holds the reserved characters that are left as they are.
	unescaped string
}

// readStyle reads a parameter, or the encoding of a form's field.
func readStyle(spec rawjson.Object, location string) (style, error) {
	s := style{name: cmp.Or(spec.Text("style"), stylesByLocation[location][0])}
	if !slices.Contains(stylesByLocation[location], s.name) {
		return s, fmt.Errorf("the style %.40q does not apply in the %s", s.name, location)
	}
	s.explode = isTrue(spec.Get("explode")) || spec.Get("explode") == nil && s.name == "form"
	if isTrue(spec.Get("allowReserved")) && location == inQuery {
		s.unescaped = reservedCharacters
	}
	return s, nil
}

// field is one part of a value: an element, which has no key, or a member of an object.
type field struct{ key, text string }

func (s style) fields(value jsontext.Value, encode func(string) string) (fields []field, keyed bool) {
	switch kind := value.Kind(); {
	case s.asJSON:
		return []field{{text: encode(compact(value))}}, false
	case kind == '{':
		for _, member := range object(value) {
			if !isNull(member.Value) {
				fields = append(fields, field{encode(member.Key), encode(scalar(member.Value))})
			}
		}
		return fields, true
	case kind == '[':
		elements, _ := rawjson.ParseArray(value)
		for _, element := range elements {
			fields = append(fields, field{text: encode(scalar(element))})
		}
		return fields, false
	default:
		return []field{{text: encode(scalar(value))}}, false
	}
}

// join puts between after each key, and delimiter between fields.
func join(fields []field, keyed bool, between, delimiter string) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		if texts[i] = f.text; keyed {
			texts[i] = f.key + between + f.text
		}
	}
	return strings.Join(texts, delimiter)
}

// text writes a value for a path or a header.
func (s style) text(name string, value jsontext.Value, encode func(string) string) string {
	fields, keyed := s.fields(value, encode)
	prefix, delimiter := "", ","
	switch s.name {
	case "label":
		prefix, delimiter = ".", "."
	case "matrix":
		prefix = ";" + encode(name) + "="
		if keyed && s.explode {
			prefix = ";"
		}
		delimiter = prefix
	}
	if s.explode {
		return prefix + join(fields, keyed, "=", delimiter)
	}
	return prefix + join(fields, keyed, ",", ",")
}

// scalar returns a value as text. What no style can flatten is written as JSON.
func scalar(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		return rawjson.Text(value)
	case 'n':
		return ""
	case '0':
		return rawjson.NumberText(json.Number(value))
	default:
		return compact(value)
	}
}

func compact(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Compact() // it has been read once
	return string(value)
}

// escape percent-encodes all but the unreserved characters and those in keep.
func escape(text, keep string) string {
	const digits = "0123456789ABCDEF"
	out := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("-._~", b) >= 0 || strings.IndexByte(keep, b) >= 0 {
			out = append(out, b)
		} else {
			out = append(out, '%', digits[b>>4], digits[b&15])
		}
	}
	return string(out)
}
