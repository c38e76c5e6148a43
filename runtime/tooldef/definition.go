// Package tooldef vets a tool's definition, checks arguments against it, and renders it for lists.
package tooldef

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxExcerptLength   = 4000
	maxNameLength      = 256
	maxDefinitionBytes = 1 << 20
)

// Definition is a tool as its source describes it. It is immutable.
type Definition struct {
	// Name is the tool's own name.
	Name string `json:"name"`
	// Digest changes with anything in the definition but white space and the order of keys.
	Digest string `json:"digest"`

	interfaceURI string
	members      rawjson.Object
	schema       *jsonschema.Schema
	// rootSchemas are those that describe the arguments as a whole.
	rootSchemas []*jsonschema.Schema
	mirrors     []Mirror
}

// shape has the fields whose types MCP fixes. Clients reject a whole list
// over one tool that breaks them, so such a tool is refused here.
type shape struct {
	Name         string `json:"name"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	OutputSchema struct {
		Properties struct{} `json:"properties"`
		Required   []string `json:"required"`
	} `json:"outputSchema"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
	Meta  *struct{} `json:"_meta"`
	Icons []struct {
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

	if fields.Execution.TaskSupport == "required" {
		return nil, errors.New("it runs only as a task, and the gateway does not relay tasks")
	}
	for _, icon := range fields.Icons {
		if icon.Src == "" {
			return nil, errors.New("one of its icons has no src")
		}
	}

	members, err := rawjson.ParseObject(text)
	if err != nil {
		return nil, malformed(err)
	}
	d := &Definition{Name: fields.Name, members: members.WithoutNulls(), Digest: digest(text), interfaceURI: interfaceURI(members.Object("_meta"))}
	if annotations := d.members.Object("annotations"); annotations != nil {
		d.members.Set("annotations", annotations.WithoutNulls().JSON())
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

func digest(text jsontext.Value) string {
	canonical, _ := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true)) // text is valid
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))
}

func interfaceURI(meta rawjson.Object) string {
	return cmp.Or(meta.Object("ui").Text("resourceUri"), meta.Text("ui/resourceUri"))
}

// InterfaceURI is the resource that holds the tool's user interface, or "".
func (d *Definition) InterfaceURI() string { return d.interfaceURI }

// Excerpt is the start of the definition, for a status. It is "" where only the name and digest are known.
func (d *Definition) Excerpt() string {
	if d.members == nil {
		return ""
	}
	return fmt.Sprintf("%.*s", maxExcerptLength, []byte(d.members.JSON()))
}

// Prose returns the words about the tool and about its arguments. A description that is not "" replaces the source's.
func (d *Definition) Prose(description string) (tool, arguments string) {
	var words []string
	for _, property := range d.members.Object("inputSchema").Object("properties") {
		schema, _ := rawjson.ParseObject(property.Value)
		words = append(words, property.Key, schema.Text("description"))
	}
	return d.members.Text("title") + " " + cmp.Or(description, d.members.Text("description")), strings.Join(words, " ")
}
