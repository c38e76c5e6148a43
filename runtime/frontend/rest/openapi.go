package rest

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const schemasPointer = "#/components/schemas/"

type object = map[string]any

var (
	metaSchema  = record(object{"request_id": object{"type": "string"}})
	errorSchema = record(object{
		"ok":    object{"const": false},
		"error": record(object{"code": object{"type": "string"}, "status": object{"type": "integer"}, "message": object{"type": "string"}}),
		"meta":  metaSchema,
	})
)

// appendOpenAPI describes each of the caller's tools as one POST. The GET of a read-only tool
// is left out, since importers would offer a model the same tool twice.
func appendOpenAPI(dst []byte, x *frontend.Exchange, view *policy.View) []byte {
	paths, schemas := object{}, object{"Error": errorSchema}
	for _, tool := range view.Tools {
		listed := tool.Describe(view.Style(false))
		component := func(key string) any {
			if listed.Get(key) == nil {
				return object{}
			}
			name := tool.Name + "." + key
			schemas[name] = rebase(listed.Get(key), schemasPointer+name)
			return object{"$ref": schemasPointer + name}
		}
		success := record(object{"ok": object{"const": true}, "data": component("outputSchema"), "meta": metaSchema})
		paths[toolsPath+"/"+tool.Name] = object{"post": object{
			"operationId": tool.Name,
			"description": listed.Text("description"),
			"requestBody": object{"required": true, "content": asJSON(component("inputSchema"))},
			"responses": object{
				"200":     object{"description": "The tool's result.", "content": asJSON(success)},
				"default": object{"$ref": "#/components/responses/Error"},
			},
		}}
	}

	settings := &x.State.Settings
	security := []object{{"bearer": []string{}}, {"apiKey": []string{}}}
	if x.Caller.Anonymous() {
		security = append(security, object{})
	}
	return append(dst, rawjson.Marshal(object{
		"openapi":  "3.1.0",
		"info":     object{"title": settings.Tenant, "version": protocol.Version, "description": x.State.InstructionsFor(x.Caller)},
		"servers":  []object{{"url": settings.URL}},
		"security": security,
		"paths":    paths,
		"components": object{
			"schemas":   schemas,
			"responses": object{"Error": object{"description": "A refusal or a failure.", "content": asJSON(object{"$ref": schemasPointer + "Error"})}},
			"securitySchemes": object{
				"bearer": object{"type": "http", "scheme": "bearer"},
				"apiKey": object{"type": "apiKey", "in": "header", "name": "X-API-Key"},
			},
		},
	})...)
}

func asJSON(schema any) object { return object{"application/json": object{"schema": schema}} }

// record is the schema of an object that has all of these properties.
func record(properties object) object {
	return object{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(properties))}
}

// rebase points a schema's references to itself at its new place in the document.
// Under an $id they need no help.
func rebase(value jsontext.Value, pointer string) jsontext.Value {
	if !bytes.Contains(value, []byte(`"$ref"`)) {
		return value
	}
	if elements, err := rawjson.ParseArray(value); err == nil {
		for i, element := range elements {
			elements[i] = rebase(element, pointer)
		}
		return rawjson.Array(elements)
	}
	schema, err := rawjson.ParseObject(value)
	if err != nil || schema.Text("$id") != "" {
		return value
	}
	for i, member := range schema {
		if target := rawjson.Text(member.Value); member.Key == "$ref" && (target == "#" || strings.HasPrefix(target, "#/")) {
			schema[i].Value = rawjson.String(pointer + target[1:])
		} else {
			schema[i].Value = rebase(member.Value, pointer)
		}
	}
	return schema.JSON()
}
