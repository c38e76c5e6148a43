package tooldef

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// The keywords by which an output schema draws on the arguments.
const (
	EnumFrom       = "x-enumFrom"
	PropertiesFrom = "x-propertiesFrom"
)

// The most that one call may draw.
const (
	maxDrawnProperties = 500
	maxDrawnValues     = 50_000
	maxDrawnBytes      = 1 << 20
)

var errDrawsTooMuch = fmt.Errorf("the output's choices are drawn from them, and may have %d members, %d values and %d MiB", maxDrawnProperties, maxDrawnValues, maxDrawnBytes>>20)

// The keywords that hold schemas: by name, or one or a list of them.
var (
	holdNamed = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	holdPlain = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
	}
	// Under these, a part that the listed schema leaves open could make it refuse a valid output.
	negating = []string{"oneOf", "not", "if"}
)

var bare = strings.NewReplacer("x-", "", "-", "", "_", "").Replace

// drawing turns a declared schema into a plain one.
type drawing struct {
	// arguments is nil for the schema that is listed.
	arguments map[string]any

	drawn                     bool
	properties, values, bytes int
}

// scope is where in the declared schema a drawing is.
type scope struct {
	// element is the one that a property is being made for, or nil.
	element *found
	// under is the negating keyword that holds this part, or "".
	under string
}

// propertiesRule is the value of x-propertiesFrom.
type propertiesRule struct {
	Each   string                    `json:"each"`
	Name   string                    `json:"name"`
	Schema jsontext.Value            `json:"schema"`
	By     string                    `json:"by"`
	Cases  map[string]jsontext.Value `json:"cases"`
}

// schema takes a schema or a list of them. What is neither is left for the compiler to refuse.
func (d *drawing) schema(text jsontext.Value, in scope) (_ jsontext.Value, err error) {
	if text.Kind() == '[' {
		list, _ := rawjson.ParseArray(text)
		for i := range list {
			if list[i], err = d.schema(list[i], in); err != nil {
				return nil, err
			}
		}
		return rawjson.Array(list), nil
	}
	if text.Kind() != '{' {
		return text, nil
	}

	schema, _ := rawjson.ParseObject(text)
	for i, member := range schema {
		if schema[i].Value, err = d.member(member, in); err != nil {
			return nil, err
		}
	}
	if schema.Get(EnumFrom) != nil {
		err = d.drawEnum(&schema, in)
	}
	if err == nil && schema.Get(PropertiesFrom) != nil {
		err = d.drawProperties(&schema, in)
	}
	return schema.JSON(), err
}

func (d *drawing) member(member rawjson.Member, in scope) (_ jsontext.Value, err error) {
	if slices.Contains(negating, member.Key) {
		in.under = member.Key
	}
	switch {
	case slices.Contains(holdPlain, member.Key):
		return d.schema(member.Value, in)
	case slices.Contains(holdNamed, member.Key) && member.Value.Kind() == '{':
		named, _ := rawjson.ParseObject(member.Value)
		for i := range named {
			if named[i].Value, err = d.schema(named[i].Value, in); err != nil {
				return nil, err
			}
		}
		return named.JSON(), nil
	}
	// JSON Schema ignores a keyword that it does not know, so a misspelt one would check nothing.
	for _, keyword := range []string{EnumFrom, PropertiesFrom} {
		if member.Key != keyword && strings.EqualFold(bare(member.Key), bare(keyword)) {
			return nil, fmt.Errorf("%q must be spelt %s", member.Key, keyword)
		}
	}
	return member.Value, nil
}

// take removes a drawing keyword, and checks that it may stand where it does.
func (d *drawing) take(schema *rawjson.Object, keyword string, in scope, replaces ...string) (jsontext.Value, error) {
	value := schema.Get(keyword)
	schema.Delete(keyword)
	if d.drawn = true; in.under != "" {
		return nil, fmt.Errorf("%s can't be used under %s; use anyOf", keyword, in.under)
	}
	for _, other := range replaces {
		if schema.Get(other) != nil {
			return nil, fmt.Errorf("%s can't stand beside %s", keyword, other)
		}
	}
	return value, nil
}

func (d *drawing) drawEnum(schema *rawjson.Object, in scope) error {
	path, err := d.take(schema, EnumFrom, in, "enum", "const")
	if err != nil {
		return err
	}
	all, err := d.find(rawjson.Text(path), in.element)
	if err != nil || d.arguments == nil {
		return err
	}
	var values []jsontext.Value
	seen := map[string]bool{}
	for _, one := range all {
		value, err := one.scalar()
		if err != nil {
			return err
		}
		if d.bytes += len(value); d.bytes > maxDrawnBytes {
			return errDrawsTooMuch
		}
		if !seen[string(value)] {
			seen[string(value)], values = true, append(values, value)
		}
	}
	schema.Set("enum", rawjson.Array(values))
	return nil
}

func (d *drawing) drawProperties(schema *rawjson.Object, in scope) error {
	if schema.Get("additionalProperties").Kind() == 'f' {
		schema.Delete("additionalProperties") // it goes without saying
	}
	text, err := d.take(schema, PropertiesFrom, in, "properties", "required", "additionalProperties")
	if err != nil {
		return err
	}
	var rule propertiesRule
	if json.Unmarshal(text, &rule, json.RejectUnknownMembers(true)) != nil || (rule.By == "") != (len(rule.Cases) == 0) || (rule.By == "") == (rule.Schema == nil) {
		return fmt.Errorf("%s takes each, name, and either schema or by and cases", PropertiesFrom)
	}
	elements, err := d.find(rule.Each, in.element)
	if err != nil {
		return err
	}
	if d.arguments == nil {
		return d.listProperties(schema, &rule)
	}
	if d.properties += len(elements); d.properties > maxDrawnProperties {
		return errDrawsTooMuch
	}

	var properties rawjson.Object
	var names []string
	for _, element := range elements {
		property, err := d.property(&rule, &element)
		if err != nil {
			return err
		}
		if slices.Contains(names, property.Key) {
			return fmt.Errorf("%s: an earlier element has the same %s, %.100q", element.place, rule.Name, property.Key)
		}
		properties, names = append(properties, property), append(names, property.Key)
	}
	schema.Set("properties", properties.JSON())
	schema.Set("required", rawjson.Marshal(names))
	schema.Set("additionalProperties", jsontext.Value("false"))
	return nil
}

func (d *drawing) property(rule *propertiesRule, element *found) (property rawjson.Member, err error) {
	if property.Key, err = d.findText(rule.Name, element); err != nil {
		return property, err
	}
	declared := rule.Schema
	if rule.By != "" {
		kind, err := d.findText(rule.By, element)
		if err != nil {
			return property, err
		}
		if declared = rule.Cases[kind]; declared == nil {
			return property, fmt.Errorf("%s: its %s must be one of %s", element.place, rule.By, strings.Join(slices.Sorted(maps.Keys(rule.Cases)), ", "))
		}
	}
	if d.bytes += len(property.Key) + len(declared); d.bytes > maxDrawnBytes {
		return property, errDrawsTooMuch
	}
	property.Value, err = d.schema(declared, scope{element: element})
	return property, err
}

// listProperties allows any name, with a value of any of the cases.
func (d *drawing) listProperties(schema *rawjson.Object, rule *propertiesRule) error {
	element := &found{}
	_, err := d.find(rule.Name, element)
	cases := []jsontext.Value{rule.Schema}
	if rule.By != "" {
		_, byErr := d.find(rule.By, element)
		err, cases = errors.Join(err, byErr), nil
		for _, name := range slices.Sorted(maps.Keys(rule.Cases)) {
			cases = append(cases, rule.Cases[name])
		}
	}
	if err != nil {
		return err
	}
	listed, err := d.schema(rawjson.Array(cases), scope{element: element})
	schema.Set("additionalProperties", rawjson.Object{{Key: "anyOf", Value: listed}}.JSON())
	return err
}
