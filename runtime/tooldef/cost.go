package tooldef

import (
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator can't be interrupted, tries every branch of every choice, and keeps
// every error, so a small value can cost it exponential time and memory under a
// recursive schema. Its work is therefore counted first, by a far cheaper walk.
const (
	maxSteps = 500_000
	// maxNesting stops a schema that refers to itself without going into the value.
	maxNesting = 2000

	// maxSchemaObjects bounds compiling, whose time is quadratic in them.
	maxSchemaObjects = 10_000
)

var errTooCostly = fmt.Errorf("arguments: checking them against the schema would take over %d steps; send fewer values, or nest them less", maxSteps)

// meter counts the pairs of a schema and a value that the validator may visit.
type meter struct{ steps, nesting int }

// visit takes any of the fields of a schema that can hold others.
func (m *meter) visit(held, value any) {
	s, _ := held.(*jsonschema.Schema)
	if s == nil || m.steps > maxSteps {
		return
	}
	if m.steps++; m.nesting == maxNesting {
		m.steps += maxSteps
	}
	m.nesting++
	for _, group := range [][]*jsonschema.Schema{{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		for _, next := range group {
			if next != nil {
				m.visit(next, value)
			}
		}
	}
	if s.DynamicRef != nil {
		m.visit(s.DynamicRef.Ref, value)
	}
	switch value := value.(type) {
	case map[string]any:
		m.visitObject(s, value)
	case []any:
		m.visitArray(s, value)
	}
	m.nesting--
}

func (m *meter) visitObject(s *jsonschema.Schema, object map[string]any) {
	m.steps += len(object) / 16 // passing over a key costs far less than checking it
	for key, member := range object {
		if property := s.Properties[key]; property != nil {
			m.visit(property, member)
		} else {
			m.visit(s.AdditionalProperties, member)
			m.visit(s.UnevaluatedProperties, member)
		}
		for _, matching := range s.PatternProperties {
			m.visit(matching, member)
		}
		m.visit(s.PropertyNames, nil)
		m.visit(s.DependentSchemas[key], object)
		m.visit(s.Dependencies[key], object)
	}
}

func (m *meter) visitArray(s *jsonschema.Schema, array []any) {
	m.steps += len(array) / 16
	positional, _ := s.Items.([]*jsonschema.Schema)
	if positional == nil {
		positional = s.PrefixItems
	}
	for i, element := range array {
		if i < len(positional) {
			m.visit(positional[i], element)
		}
		for _, held := range []any{s.Items, s.Items2020, s.AdditionalItems, s.UnevaluatedItems, s.Contains} {
			m.visit(held, element)
		}
	}
}

func countObjects(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		count++
		for _, member := range value {
			count += countObjects(member)
		}
	case []any:
		for _, element := range value {
			count += countObjects(element)
		}
	}
	return count
}
