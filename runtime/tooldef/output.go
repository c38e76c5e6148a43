package tooldef

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// Output is the schema of what a model must answer, parts of which may be drawn from a call's arguments. It is immutable.
type Output struct {
	// Declared is the schema as its author wrote it.
	Declared jsontext.Value
	// Listed holds for every call, and so leaves open what is drawn.
	Listed *Schema
	// Draws is false if Listed is all there is to it.
	Draws bool
}

// Schema is a plain JSON Schema of an object.
type Schema struct {
	JSON    jsontext.Value
	checker Definition
}

// ParseOutput vets an output schema.
func ParseOutput(declared jsontext.Value) (*Output, error) {
	if declared = declared.Clone(); declared.Compact() != nil || declared.Kind() != '{' {
		return nil, errors.New("it must be a JSON Schema, written as an object")
	}
	var d drawing
	listed, err := d.compile(declared)
	if err != nil {
		return nil, err
	}
	return &Output{Declared: declared, Listed: listed, Draws: d.drawn}, nil
}

// For returns the schema of one call's output. Its error says what the arguments lack.
func (o *Output) For(arguments map[string]any) (*Schema, error) {
	if !o.Draws {
		return o.Listed, nil
	}
	return (&drawing{arguments: arguments}).compile(o.Declared)
}

func (d *drawing) compile(declared jsontext.Value) (*Schema, error) {
	text, err := d.schema(declared, scope{})
	if err != nil {
		return nil, err
	}
	s := &Schema{JSON: text, checker: Definition{members: rawjson.Object{{Key: "inputSchema", Value: text}}}}
	return s, s.checker.compileSchema()
}

// Validate checks an output. Its error names the fields at fault.
func (s *Schema) Validate(output map[string]any) error {
	if err := s.checker.Validate(output); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), "arguments: ", "output: "))
	}
	return nil
}
