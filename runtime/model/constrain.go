package model

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// constraint is a schema cut down to the keywords that both providers can decode under. What is
// left out, such as a bound or a pattern, the model reads in its instructions, and validation enforces.
type constraint struct {
	schema jsontext.Value
	// closed is false if those keywords would forbid an output that the whole schema means to allow, such as a map.
	closed bool
	// allRequired is what OpenAI's strict mode asks beyond that.
	allRequired bool
}

func constrain(schema jsontext.Value) constraint {
	c := constraint{closed: true, allRequired: true}
	c.schema = c.reduce(schema)
	return c
}

func (c *constraint) reduce(text jsontext.Value) jsontext.Value {
	schema, _ := rawjson.ParseObject(text)
	var kept rawjson.Object
	for _, member := range schema {
		switch member.Key {
		case "type", "enum", "const", "description", "required", "$ref":
			kept.Set(member.Key, member.Value)
		case "items":
			kept.Set(member.Key, c.reduce(member.Value))
		case "properties", "$defs":
			named := schema.Object(member.Key)
			for i := range named {
				named[i].Value = c.reduce(named[i].Value)
			}
			kept.Set(member.Key, named.JSON())
		case "anyOf", "oneOf":
			branches := schema.Array(member.Key)
			for i := range branches {
				branches[i] = c.reduce(branches[i])
			}
			kept.Set("anyOf", rawjson.Array(branches))
		case "additionalProperties":
			c.closed = c.closed && member.Value.Kind() == 'f'
		case "allOf", "if", "patternProperties", "prefixItems", "definitions", "dependentSchemas":
			c.closed = false
		}
	}

	switch {
	case kept.Get("$ref") != nil:
		return rawjson.Object{{Key: "$ref", Value: kept.Get("$ref")}}.JSON() // it may have nothing beside it
	case kept.Get("properties") != nil:
		c.closeObject(&kept)
	case hasType(kept, "object"), hasType(kept, "array") && kept.Get("items") == nil:
		c.closed = false
	case !slices.ContainsFunc([]string{"type", "enum", "const", "anyOf"}, func(key string) bool { return kept.Get(key) != nil }):
		c.closed = false
	}
	return kept.JSON()
}

func (c *constraint) closeObject(schema *rawjson.Object) {
	properties, required := schema.Object("properties"), schema.Array("required")
	c.closed = c.closed && !slices.ContainsFunc(required, func(name jsontext.Value) bool { return properties.Get(rawjson.Text(name)) == nil })
	c.allRequired = c.allRequired && len(required) == len(properties)
	schema.Set("additionalProperties", jsontext.Value("false"))
}

func hasType(schema rawjson.Object, name string) bool {
	return schema.Text("type") == name || slices.ContainsFunc(schema.Array("type"), func(one jsontext.Value) bool { return rawjson.Text(one) == name })
}
