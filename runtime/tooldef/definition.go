// Package tooldef vets a tool's definition, checks arguments against it, and renders it for lists.
package tooldef

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxNameLength      = 256
	maxDefinitionBytes = 1 << 20
)

// Definition is a tool as its source describes it. It is immutable.
type Definition struct {
	// Name is the tool's own name.
	Name string `json:"name"`

	members rawjson.Object
	schema  *jsonschema.Schema
	mirrors []Mirror
}

// shape has the fields whose types MCP fixes. Clients reject a whole list
// over one tool that breaks them, so such a tool is refused here.
type shape struct {
	Name         string    `json:"name"`
	Title        string    `json:"title"`
	Description  string    `json:"description"`
	OutputSchema *struct{} `json:"outputSchema"`
	Meta         *struct{} `json:"_meta"`
	Icons        []struct {
		Src string `json:"src"`
	} `json:"icons"`
	Annotations struct {
		Title       string `json:"title"`
		ReadOnly    bool   `json:"readOnlyHint"`
		Destructive bool   `json:"destructiveHint"`
		Idempotent  bool   `json:"idempotentHint"`
		OpenWorld   bool   `json:"openWorldHint"`
	} `json:"annotations"`
}

// Parse vets one entry of a tools/list result.
func Parse(text jsontext.Value) (*Definition, error) {
	if len(text) > maxDefinitionBytes {
		return nil, fmt.Errorf("its definition is larger than %d MiB", maxDefinitionBytes>>20)
	}
	text = text.Clone()
	var fields shape
	if err := errors.Join(text.Compact(), json.Unmarshal(text, &fields)); err != nil {
		return nil, malformed(err)
	}
	if fields.Name == "" || len(fields.Name) > maxNameLength || strings.ContainsFunc(fields.Name, unicode.IsControl) {
		return nil, fmt.Errorf("its name must be 1 to %d bytes, without control characters", maxNameLength)
	}

	members, err := rawjson.ParseObject(text)
	if err != nil {
		return nil, malformed(err)
	}
	d := &Definition{Name: fields.Name, members: withoutNulls(members)}
	if annotations := d.members.Object("annotations"); annotations != nil {
		d.members.Set("annotations", withoutNulls(annotations).JSON())
	}
	if err := d.compileSchema(); err != nil {
		return nil, fmt.Errorf("inputSchema: %w", err)
	}
	return d, nil
}

// Declare returns the definition of a tool that the gateway itself provides.
// With no schema, it takes any object.
func Declare(name, description string, inputSchema []byte, readOnly bool) jsontext.Value {
	if len(inputSchema) == 0 {
		inputSchema = []byte(`{"type":"object"}`)
	}
	var tool rawjson.Object
	tool.Set("name", rawjson.String(name))
	if description != "" {
		tool.Set("description", rawjson.String(description))
	}
	tool.Set("inputSchema", inputSchema)
	if readOnly {
		tool.Set("annotations", jsontext.Value(`{"readOnlyHint":true}`))
	}
	return tool.JSON()
}

// malformed words the error itself, since the JSON library varies its wording from run to run.
func malformed(err error) error {
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("its definition has the wrong type of value at %.200q", string(mismatch.JSONPointer))
	}
	return fmt.Errorf("its definition is not valid JSON: %w", err)
}

// withoutNulls drops the nulls that some servers write for absent fields, and that strict clients refuse.
func withoutNulls(object rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(object, func(member rawjson.Member) bool { return member.Value.Kind() == 'n' })
}
