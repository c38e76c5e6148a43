package openapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxSchemaDepth      = rawjson.MaxDepth / 2
	maxAbridgedSentence = 200
)

// copiedKeywords mean the same in OpenAPI and in JSON Schema 2020-12. What is neither here nor
// in convertKeyword is left out: extensions, xml, and $id, which would move the base of each $ref.
var copiedKeywords = []string{
	"const", "contentEncoding", "contentMediaType", "default", "dependentRequired", "deprecated", "enum", "format",
	"maxContains", "maxItems", "maxLength", "maxProperties", "maximum", "minContains", "minItems", "minLength",
	"minProperties", "minimum", "multipleOf", "pattern", "title", "type", "uniqueItems",
}

// exactKeywords could refuse a good value once a schema that they depend on is left out.
var exactKeywords = []string{"not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"}

// converter turns one OpenAPI schema into JSON Schema 2020-12, as it applies to a request.
type converter struct {
	definitions *definitions
	// abridged keeps the first sentence of each description, and nothing that needs the whole schema.
	abridged bool
	// refs are the references that the result holds.
	refs []string
}

// convert drops readOnly properties, which a request does not send. Those of an enclosing allOf are inherited.
func (c *converter) convert(value jsontext.Value, inherited map[string]bool, depth int) (jsontext.Value, error) {
	switch kind := value.Kind(); {
	case kind == 't' || kind == 'f':
		return value, nil
	case kind != '{':
		return nil, errors.New("a schema is not an object")
	case depth > maxSchemaDepth:
		return nil, errors.New("a schema is nested too deeply")
	}
	schema := object(value)
	if c.definitions.document.is30 && schema.Get("$ref") != nil {
		// 3.0 ignores what stands beside a $ref. These two can only help.
		schema = slices.DeleteFunc(schema, func(m rawjson.Member) bool {
			return m.Key != "$ref" && m.Key != "description" && m.Key != "nullable"
		})
	}
	readOnly := map[string]bool{}
	maps.Copy(readOnly, inherited)
	c.findReadOnly(schema, readOnly, map[string]bool{}, depth)

	var out rawjson.Object
	for _, keyword := range schema {
		if c.abridged && slices.Contains(exactKeywords, keyword.Key) {
			continue
		}
		converted, err := c.convertKeyword(keyword, readOnly, depth+1)
		if err != nil {
			return nil, err
		}
		if converted != nil {
			out.Set(keyword.Key, converted)
		}
	}
	convertBound(schema, &out, "exclusiveMinimum", "minimum")
	convertBound(schema, &out, "exclusiveMaximum", "maximum")
	if example := schema.Get("example"); example != nil && !c.abridged && out.Get("examples") == nil {
		out.Set("examples", rawjson.Array([]jsontext.Value{example}))
	}
	// Alternatives that a discriminator tells apart often overlap, and so do abridged ones.
	if choices := out.Get("oneOf"); choices != nil && (c.abridged || schema.Get("discriminator") != nil) {
		out.Delete("oneOf")
		if out.Get("anyOf") == nil {
			out.Set("anyOf", choices)
		}
	}
	if isTrue(schema.Get("nullable")) {
		out = allowNull(out)
	}
	return out.JSON(), nil
}

// convertKeyword returns nil for a keyword that is left out.
func (c *converter) convertKeyword(keyword rawjson.Member, readOnly map[string]bool, depth int) (jsontext.Value, error) {
	switch value := keyword.Value; keyword.Key {
	case "$ref":
		ref := rawjson.Text(value)
		target := c.definitions.target(ref)
		if target.err != nil {
			return nil, target.err
		}
		c.refs = append(c.refs, ref)
		return rawjson.String("#/$defs/" + target.name), nil
	case "additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties":
		return c.convert(value, nil, depth)
	case "allOf", "anyOf", "oneOf":
		return c.convertList(value, readOnly, depth)
	case "prefixItems":
		return c.convertList(value, nil, depth)
	case "properties":
		return c.convertMap(value, readOnly, depth)
	case "dependentSchemas", "patternProperties":
		return c.convertMap(value, nil, depth)
	case "required":
		return requiredInRequest(value, readOnly), nil
	case "description":
		if c.abridged {
			return rawjson.String(firstSentence(rawjson.Text(value))), nil
		}
		return rawjson.String(rawjson.Text(value)), nil
	case "examples":
		if value.Kind() == '[' && !c.abridged {
			return value, nil
		}
	default:
		if slices.Contains(copiedKeywords, keyword.Key) {
			return value, nil
		}
	}
	return nil, nil
}

func (c *converter) convertList(value jsontext.Value, readOnly map[string]bool, depth int) (jsontext.Value, error) {
	schemas, err := rawjson.ParseArray(value)
	for i := 0; err == nil && i < len(schemas); i++ {
		schemas[i], err = c.convert(schemas[i], readOnly, depth)
	}
	return rawjson.Array(schemas), err
}

func (c *converter) convertMap(value jsontext.Value, leaveOut map[string]bool, depth int) (_ jsontext.Value, err error) {
	schemas := slices.DeleteFunc(object(value), func(m rawjson.Member) bool { return leaveOut[m.Key] })
	for i := 0; err == nil && i < len(schemas); i++ {
		schemas[i].Value, err = c.convert(schemas[i].Value, nil, depth)
	}
	return schemas.JSON(), err
}

// findReadOnly adds the readOnly properties of a schema, and of those that it extends. A broken $ref is reported by convert.
func (c *converter) findReadOnly(schema rawjson.Object, names, seen map[string]bool, depth int) {
	if depth > maxSchemaDepth {
		return
	}
	for _, property := range schema.Object("properties") {
		members := object(property.Value)
		if ref := members.Text("$ref"); isTrue(members.Get("readOnly")) || ref != "" && c.definitions.target(ref).readOnly {
			names[property.Key] = true
		}
	}
	for _, raw := range schema.Array("allOf") {
		part := object(raw)
		if ref := part.Text("$ref"); ref != "" {
			if seen[ref] {
				continue
			}
			seen[ref] = true
			part, _ = c.definitions.document.resolve(raw)
		}
		c.findReadOnly(part, names, seen, depth+1)
	}
}

func requiredInRequest(value jsontext.Value, readOnly map[string]bool) jsontext.Value {
	listed, _ := rawjson.ParseArray(value) // some documents write `required: true` on a property
	seen := map[string]bool{}
	listed = slices.DeleteFunc(listed, func(raw jsontext.Value) bool {
		name := rawjson.Text(raw)
		again := seen[name]
		seen[name] = true
		return again || readOnly[name]
	})
	if len(listed) == 0 {
		return nil
	}
	return rawjson.Array(listed)
}

// convertBound reads an exclusive bound as 3.1's number, or as 3.0's flag on the inclusive one.
func convertBound(schema rawjson.Object, out *rawjson.Object, exclusive, inclusive string) {
	switch value, bound := schema.Get(exclusive), schema.Get(inclusive); {
	case value.Kind() == '0':
		out.Set(exclusive, value)
	case isTrue(value) && bound != nil:
		out.Delete(inclusive)
		out.Set(exclusive, bound)
	}
}

func allowNull(schema rawjson.Object) rawjson.Object {
	composed := slices.ContainsFunc(schema, func(m rawjson.Member) bool {
		return m.Key == "$ref" || m.Key == "allOf" || m.Key == "anyOf" || m.Key == "oneOf"
	})
	if composed {
		choices := []jsontext.Value{schema.JSON(), jsontext.Value(`{"type":"null"}`)}
		return rawjson.Object{{Key: "anyOf", Value: rawjson.Array(choices)}}
	}
	if name := schema.Get("type"); name.Kind() == '"' && string(name) != `"null"` {
		schema.Set("type", rawjson.Array([]jsontext.Value{name, jsontext.Value(`"null"`)}))
	}
	if values := schema.Array("enum"); values != nil && !slices.ContainsFunc(values, isNull) {
		schema.Set("enum", rawjson.Array(append(values, jsontext.Value("null"))))
	}
	return schema
}

func isNull(value jsontext.Value) bool { return value.Kind() == 'n' }

func firstSentence(text string) string {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	if end := strings.Index(text, ". "); end >= 0 {
		text = text[:end+1]
	}
	return fmt.Sprintf("%.*s", maxAbridgedSentence, text)
}
