package tooldef

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/grantway/grantway/runtime/rawjson"
)

// The validator can't be interrupted, tries every branch of every choice, and keeps
// every error, so a small value can cost it exponential time and memory under a
// recursive schema. Its work is therefore counted first, by a far cheaper walk. A step is about a microsecond.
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
	case string:
		m.visitString(s, value)
	}
	if s.Enum != nil {
		m.compare(value, len(s.Enum.Values))
	}
	if s.Const != nil {
		m.compare(value, 1)
	}
	m.nesting--
}

// compare counts the comparisons of a value with some others.
func (m *meter) compare(value any, others int) {
	if text, ok := value.(string); ok {
		m.steps += others * (1 + len(text)/256) / 128
	} else {
		m.steps += others * countValues(value) // a number is parsed anew each time
	}
}

func (m *meter) visitString(s *jsonschema.Schema, text string) {
	if s.MinLength != nil || s.MaxLength != nil {
		m.steps += len(text) / 1024
	}
	if s.Format != nil {
		m.steps += len(text) / 32
	}
	if s.Format != nil && s.Format.Name == "regex" {
		m.steps += 10 * len(text)
	}
	m.match(s.Pattern, text)
}

// match can tell what a backtracking pattern costs only by trying it.
func (m *meter) match(pattern jsonschema.Regexp, text string) {
	switch pattern := pattern.(type) {
	case linear:
		m.steps += len(text) * pattern.size / 200
	case backtracking:
		if started := time.Now(); m.steps <= maxSteps {
			pattern.MatchString(text)
			m.steps += int(time.Since(started).Microseconds())
		}
	}
}

func (m *meter) visitObject(s *jsonschema.Schema, object map[string]any) {
	// Passing over a key costs far less than checking it.
	m.steps += (len(object) + len(s.Required) + len(s.Dependencies) + len(s.DependentSchemas) + len(s.DependentRequired)) / 16
	for key, member := range object {
		if m.steps > maxSteps {
			return
		}
		if property := s.Properties[key]; property != nil {
			m.visit(property, member)
		} else {
			m.visit(s.AdditionalProperties, member)
			m.visit(s.UnevaluatedProperties, member)
		}
		for pattern, matching := range s.PatternProperties {
			m.match(pattern, key)
			m.visit(matching, member)
		}
		if s.PropertyNames != nil {
			m.visit(s.PropertyNames, key)
		}
		names, _ := s.Dependencies[key].([]string)
		m.steps += (len(names) + len(s.DependentRequired[key])) / 16
		m.visit(s.DependentSchemas[key], object)
		m.visit(s.Dependencies[key], object)
	}
}

func (m *meter) visitArray(s *jsonschema.Schema, array []any) {
	m.steps += len(array) / 16
	if s.UniqueItems {
		m.findTwins(array)
	}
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

// findTwins counts the search for equal elements. The validator compares all that have the same leaves, however nested.
func (m *meter) findTwins(array []any) {
	var leaves maphash.Hash
	seen := map[uint64]int{}
	for _, element := range array {
		leaves.Reset()
		writeLeaves(&leaves, element, &m.steps)
		m.compare(element, 1+seen[leaves.Sum64()])
		if seen[leaves.Sum64()]++; m.steps > maxSteps {
			return
		}
	}
}

func writeLeaves(leaves *maphash.Hash, value any, steps *int) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			writeLeaves(leaves, key, steps)
			writeLeaves(leaves, value[key], steps)
		}
	case []any:
		for _, element := range value {
			writeLeaves(leaves, element, steps)
		}
	case json.Number:
		fmt.Fprint(leaves, rawjson.Number(value))
	case string:
		*steps += len(value) / 4096
		leaves.WriteString(value)
	default:
		fmt.Fprint(leaves, value)
	}
}

// redirectsReferences reports whether the validator may follow a reference to somewhere else than the
// meter does. That takes a dynamic anchor, and a second resource: one with an $id, or a metaschema.
func redirectsReferences(schema map[string]any) bool {
	objects := func(passes func(map[string]any) bool) int {
		return count(schema, func(value any) bool {
			object, _ := value.(map[string]any)
			return passes(object)
		})
	}
	hasText := func(object map[string]any, key string) bool {
		text, _ := object[key].(string)
		return text != "" && text[0] != '#'
	}
	others := objects(func(o map[string]any) bool { return hasText(o, "$id") }) +
		objects(func(o map[string]any) bool {
			return hasText(o, "$ref") || hasText(o, "$dynamicRef") || hasText(o, "$recursiveRef")
		})
	if hasText(schema, "$id") {
		others--
	}
	return others > 0 && objects(func(o map[string]any) bool { return hasText(o, "$dynamicAnchor") || o["$recursiveAnchor"] == true }) > 0
}

func countValues(value any) int { return count(value, func(any) bool { return true }) }

func countObjects(value any) int {
	return count(value, func(value any) bool {
		_, isObject := value.(map[string]any)
		return isObject
	})
}

// count returns how many of a value and those within it pass a test.
func count(value any, passes func(any) bool) (total int) {
	if passes(value) {
		total++
	}
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			total += count(member, passes)
		}
	case []any:
		for _, element := range value {
			total += count(element, passes)
		}
	}
	return total
}
