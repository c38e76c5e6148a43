package openapi

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

var unsafeInDefinitionName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// definitions holds the schemas that references point to, each converted once for all tools.
type definitions struct {
	document *document
	targets  map[string]*target
	names    map[string]bool
}

// target is the schema at the end of a $ref.
type target struct {
	// name is its key in $defs.
	name     string
	source   jsontext.Value
	readOnly bool
	// outline stands in for it in a tool that has no room for it.
	outline jsontext.Value
	err     error

	converted map[bool]*fragment // by whether it is abridged
}

// fragment is a converted schema.
type fragment struct {
	text jsontext.Value
	refs []string
	err  error
}

func newDefinitions(d *document) *definitions {
	return &definitions{document: d, targets: map[string]*target{}, names: map[string]bool{}}
}

func (d *definitions) target(ref string) *target {
	if known := d.targets[ref]; known != nil {
		return known
	}
	t := &target{converted: map[bool]*fragment{}}
	d.targets[ref] = t
	if t.source, t.err = d.document.lookup(ref); t.err != nil {
		return t
	}
	var schema rawjson.Object
	schema, t.err = d.document.resolve(t.source)
	t.readOnly = isTrue(schema.Get("readOnly"))
	t.name = claim(d.names, unsafeInDefinitionName.ReplaceAllString(path.Base(ref), "_"))

	var outline rawjson.Object
	if kind := schema.Get("type"); kind != nil {
		outline.Set("type", kind)
	}
	if isTrue(schema.Get("nullable")) {
		outline = allowNull(outline)
	}
	t.outline = outline.JSON()
	return t
}

// claim takes a name, or if it is taken the first of name_2, name_3 and so on that is free.
func claim(taken map[string]bool, name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

func (d *definitions) convert(source jsontext.Value, abridged bool) *fragment {
	c := converter{definitions: d, abridged: abridged}
	text, err := c.convert(source, nil, 0)
	return &fragment{text, c.refs, err}
}

func (d *definitions) convertTarget(t *target, abridged bool) *fragment {
	if t.converted[abridged] == nil {
		t.converted[abridged] = d.convert(t.source, abridged)
	}
	return t.converted[abridged]
}

// convertArgument writes out a schema that is only a $ref, since some clients look no further for an argument's type.
func (d *definitions) convertArgument(source jsontext.Value, abridged bool) *fragment {
	schema := object(source)
	if source == nil {
		return &fragment{text: jsontext.Value("{}")}
	} else if len(schema) != 1 || schema[0].Key != "$ref" {
		return d.convert(source, abridged)
	}
	t := d.target(schema.Text("$ref"))
	if t.err != nil {
		return &fragment{err: t.err}
	}
	return d.convertTarget(t, abridged)
}

// inputSchema returns a tool's schema with the definitions that it needs. If they take
// more than budget bytes, they are abridged, and those furthest away are only outlined.
func (d *definitions) inputSchema(arguments []argument, budget int) (jsontext.Value, error) {
	schema, whole, err := d.assemble(arguments, budget, false)
	if err == nil && !whole {
		schema, _, err = d.assemble(arguments, budget, true)
	}
	return schema, err
}

func (d *definitions) assemble(arguments []argument, budget int, abridged bool) (_ jsontext.Value, whole bool, _ error) {
	var properties rawjson.Object
	var required []jsontext.Value
	var refs []string
	for _, arg := range arguments {
		converted := d.convertArgument(arg.schema, abridged)
		if converted.err != nil {
			return nil, false, fmt.Errorf("%.100s: %w", arg.name, converted.err)
		}
		property := converted.text
		if members := object(property); arg.description != "" && property.Kind() == '{' {
			members.Set("description", rawjson.String(arg.description))
			property = members.JSON()
		}
		properties = append(properties, rawjson.Member{Key: arg.name, Value: property})
		if arg.required {
			required = append(required, rawjson.String(arg.name))
		}
		refs = append(refs, converted.refs...)
		budget -= len(property)
	}
	defs, whole, err := d.reachable(refs, budget, abridged)

	schema := rawjson.Object{{Key: "type", Value: rawjson.String("object")}, {Key: "properties", Value: properties.JSON()}}
	if len(required) > 0 {
		schema.Set("required", rawjson.Array(required))
	}
	// A misspelt filter must not be dropped in silence.
	schema.Set("additionalProperties", jsontext.Value("false"))
	if len(defs) > 0 {
		schema.Set("$defs", defs.JSON())
	}
	return schema.JSON(), whole, err
}

// reachable follows references breadth first, so that the nearest definitions get the room.
func (d *definitions) reachable(refs []string, room int, abridged bool) (defs rawjson.Object, whole bool, _ error) {
	whole = true
	seen := map[string]bool{}
	for queue := slices.Clone(refs); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		t := d.target(queue[0])
		converted := d.convertTarget(t, abridged)
		if converted.err != nil {
			return nil, false, fmt.Errorf("%.100s: %w", t.name, converted.err)
		}
		text := converted.text
		if len(text) <= room {
			queue = append(queue, converted.refs...)
		} else {
			text, whole = t.outline, false
		}
		room -= len(t.name) + len(text)
		defs = append(defs, rawjson.Member{Key: t.name, Value: text})
	}
	return defs, whole, nil
}
