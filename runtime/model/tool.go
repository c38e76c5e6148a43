package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// Tool is a tool that the model may call.
type Tool struct {
	name, description string
	parameters        jsontext.Value
}

// propertyName is what Anthropic takes at the top of a schema, up to 64 long.
var propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]+$`)

// NewTool loosens what a provider would refuse in a schema, since one tool would
// fail the whole request. Whoever runs the call must enforce the original.
func NewTool(name, description string, inputSchema jsontext.Value) Tool {
	schema, _ := rawjson.ParseObject(inputSchema)
	var properties, odd rawjson.Object
	seen := map[string]bool{}
	for _, part := range slices.Concat([]jsontext.Value{inputSchema}, schema.Array("allOf"), schema.Array("anyOf"), schema.Array("oneOf")) {
		members, _ := rawjson.ParseObject(part)
		for _, property := range members.Object("properties") {
			switch {
			case seen[property.Key]:
			case len(property.Key) <= 64 && propertyName.MatchString(property.Key):
				properties = append(properties, property)
			default:
				odd = append(odd, property)
			}
			seen[property.Key] = true
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "enum"} {
		schema.Delete(keyword)
	}
	if schema.Set("properties", properties.JSON()); odd != nil {
		schema.Delete("additionalProperties")
		schema.Set("description", rawjson.String(strings.TrimSpace(schema.Text("description")+" It also has these properties: "+string(odd.JSON()))))
	}
	return Tool{name, description, withItems(schema.JSON())}
}

// withItems gives each array in a schema, or in a list of them, the items that OpenAI insists on.
func withItems(text jsontext.Value) jsontext.Value {
	if text.Kind() == '[' {
		list, _ := rawjson.ParseArray(text)
		return rawjson.AppendArray(nil, list, func(dst []byte, one jsontext.Value) []byte { return append(dst, withItems(one)...) })
	}
	if text.Kind() != '{' {
		return text
	}
	schema, _ := rawjson.ParseObject(text)
	for i, member := range schema {
		switch member.Key {
		case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf":
			schema[i].Value = withItems(member.Value)
		case "properties", "$defs", "definitions":
			named := schema.Object(member.Key)
			for j := range named {
				named[j].Value = withItems(named[j].Value)
			}
			schema[i].Value = named.JSON()
		}
	}
	if hasType(schema, "array") && schema.Get("items") == nil {
		schema.Set("items", jsontext.Value("{}"))
	}
	return schema.JSON()
}
