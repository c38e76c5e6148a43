package tooldef

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/textproto"
	"slices"
	"strconv"

	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const mirrorKeyword = "x-mcp-header"

// Mirror is an argument that a modern client must repeat in a header.
type Mirror struct {
	// Header is the whole name, such as Mcp-Param-Region.
	Header string
	path   []string
}

// Mirrors returns the arguments that the schema marks with x-mcp-header.
func (d *Definition) Mirrors() []Mirror { return d.mirrors }

// Value returns the argument as header text, before any wrapping. It reports false if there is none to send.
func (m Mirror) Value(args map[string]any) (string, bool) {
	switch value := m.argument(args).(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case json.Number:
		return fmt.Sprint(rawjson.Number(value)), true
	default:
		return "", false
	}
}

// Matches reports whether a header's decoded text says what the argument does. Integers compare as numbers.
func (m Mirror) Matches(args map[string]any, text string) bool {
	want, present := m.Value(args)
	if _, numeric := m.argument(args).(json.Number); numeric && text != want {
		if parsed, err := rawjson.ParseArguments([]byte(`{"n":` + text + `}`)); err == nil && len(parsed.Values) == 1 {
			number, ok := parsed.Values["n"].(json.Number)
			return ok && fmt.Sprint(rawjson.Number(number)) == want
		}
	}
	return present && text == want
}

func (m Mirror) argument(args map[string]any) any {
	var value any = args
	for _, key := range m.path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// findMirrors refuses the annotations for which MCP tells clients to drop a tool.
func findMirrors(schema map[string]any) ([]Mirror, error) {
	var mirrors []Mirror
	var walk func(node any, path []string, direct bool) error
	walk = func(node any, path []string, direct bool) error {
		if list, ok := node.([]any); ok {
			for _, element := range list {
				if err := walk(element, nil, false); err != nil {
					return err
				}
			}
		}
		object, _ := node.(map[string]any)
		for _, keyword := range slices.Sorted(maps.Keys(object)) {
			var err error
			switch value := object[keyword]; keyword {
			case mirrorKeyword:
				mirrors, err = addMirror(mirrors, object, path, direct)
			case "const", "default", "enum", "examples": // data, not schemas
			case "properties", "$defs", "definitions", "patternProperties", "dependentSchemas":
				named, _ := value.(map[string]any)
				for _, name := range slices.Sorted(maps.Keys(named)) {
					if err == nil {
						err = walk(named[name], append(slices.Clip(path), name), direct && keyword == "properties")
					}
				}
			default:
				err = walk(value, nil, false)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(schema, nil, true)
	return mirrors, err
}

func addMirror(mirrors []Mirror, property map[string]any, path []string, direct bool) ([]Mirror, error) {
	name, _ := property[mirrorKeyword].(string)
	header := textproto.CanonicalMIMEHeaderKey(protocol.HeaderParamPrefix + name)
	valueType, _ := property["type"].(string)
	var problem string
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		problem = "is not a header name"
	case !direct || len(path) == 0:
		problem = "is not reached through properties alone"
	case valueType != "string" && valueType != "integer" && valueType != "boolean":
		problem = "is not on a string, integer or boolean"
	case slices.ContainsFunc(mirrors, func(m Mirror) bool { return m.Header == header }):
		problem = "is used twice"
	default:
		return append(mirrors, Mirror{Header: header, path: path}), nil
	}
	return nil, fmt.Errorf("%s %.100q %s", mirrorKeyword, name, problem)
}
