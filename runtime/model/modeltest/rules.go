package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// pending has the ids of the calls that await their results, each of which must get exactly one.
type pending []string

func (p *pending) answer(id string) error {
	i := slices.Index(*p, id)
	if i < 0 {
		return fmt.Errorf("the result %q answers no call", id)
	}
	*p = slices.Delete(*p, i, i+1)
	return nil
}

func (p *pending) check() error {
	if len(*p) > 0 {
		return fmt.Errorf("the calls %q have no result", *p)
	}
	return nil
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (r *Request) addTool(name string, schema jsontext.Value) error {
	r.Tools, r.InputSchemas[name] = append(r.Tools, name), string(schema)
	members, _ := rawjson.ParseObject(schema)
	combines := slices.ContainsFunc(members, func(m rawjson.Member) bool { return m.Key == "allOf" || m.Key == "anyOf" || m.Key == "oneOf" })
	if !toolName.MatchString(name) || members.Text("type") != "object" || combines {
		return fmt.Errorf("the tool %q has a bad name, or a schema that is not a plain object at its top", name)
	}
	return nil
}

// checkConstraint allows only the keywords that both providers decode under.
func checkConstraint(text jsontext.Value, allRequired bool) error {
	schema, _ := rawjson.ParseObject(text)
	properties := schema.Object("properties")
	if schema.Text("type") == "object" && (schema.Get("additionalProperties").Kind() != 'f' || allRequired && len(schema.Array("required")) != len(properties)) {
		return errors.New("an object must have additionalProperties: false, and in OpenAI's strict mode require every property")
	}
	below := append(schema.Array("anyOf"), schema.Get("items"))
	for _, member := range slices.Concat(properties, schema.Object("$defs")) {
		below = append(below, member.Value)
	}
	var problems []error
	for _, member := range schema {
		if !slices.Contains([]string{"type", "enum", "const", "description", "properties", "required", "additionalProperties", "items", "anyOf", "$ref", "$defs"}, member.Key) {
			problems = append(problems, fmt.Errorf("the keyword %q is not supported", member.Key))
		}
	}
	for _, next := range below {
		if next != nil {
			problems = append(problems, checkConstraint(next, allRequired))
		}
	}
	return errors.Join(problems...)
}

// example returns the plainest value that fits a constraint, or nil for none.
func example(text jsontext.Value) jsontext.Value {
	schema, _ := rawjson.ParseObject(text)
	switch {
	case len(schema) == 0:
		return nil
	case schema.Get("const") != nil:
		return schema.Get("const")
	case schema.Get("enum") != nil:
		return schema.Array("enum")[0]
	case schema.Get("anyOf") != nil:
		return example(schema.Array("anyOf")[0])
	case schema.Get("properties") != nil:
		properties := schema.Object("properties")
		for i := range properties {
			properties[i].Value = example(properties[i].Value)
		}
		return properties.JSON()
	}
	plainest := map[string]string{"string": `"text"`, "number": "1", "integer": "1", "boolean": "true", "array": "[]"}
	return jsontext.Value(cmp.Or(plainest[schema.Text("type")], "null"))
}
