package tooldef

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// found is a value among the arguments, and its place as an error names it.
type found struct {
	value any
	place string
}

func (f found) below(key string, value any) found {
	return found{value, strings.TrimPrefix(f.place+"."+key, ".")}
}

// find returns the values at a path, of which there must be some. A path starts at the arguments if
// it starts with a slash, and otherwise at the element. With no arguments it only checks the path.
func (d *drawing) find(path string, element *found) ([]found, error) {
	rest, absolute := strings.CutPrefix(path, "/")
	steps := strings.Split(rest, "/")
	switch {
	case slices.Contains(steps, ""):
		return nil, fmt.Errorf("%q is not a path such as /candidates/*/id", path)
	case !absolute && element == nil:
		return nil, fmt.Errorf("the path %q must start with a slash, unless it is inside %s", path, PropertiesFrom)
	case d.arguments == nil:
		return nil, nil
	case absolute:
		element = &found{value: d.arguments}
	}

	level := []found{*element}
	for _, step := range steps {
		var next []found
		for _, parent := range level {
			children, err := d.step(parent, step)
			if err != nil {
				return nil, err
			}
			next = append(next, children...)
		}
		if len(next) == 0 {
			return nil, fmt.Errorf("%s: it must not be empty", level[0].place)
		}
		level = next
	}
	return level, nil
}

func (d *drawing) step(parent found, step string) (children []found, _ error) {
	list, isList := parent.value.([]any)
	if d.values += max(len(list), 1); d.values > maxDrawnValues {
		return nil, errDrawsTooMuch
	}
	switch {
	case step == ".":
		return []found{parent}, nil
	case step != "*":
		object, _ := parent.value.(map[string]any)
		child := parent.below(step, object[step])
		if child.value == nil {
			return nil, fmt.Errorf("%s: it is missing", child.place)
		}
		return []found{child}, nil
	case !isList:
		return nil, fmt.Errorf("%s: it must be a list", parent.place)
	}
	for i, value := range list {
		children = append(children, parent.below(strconv.Itoa(i), value))
	}
	return children, nil
}

func (d *drawing) findText(path string, element *found) (string, error) {
	all, err := d.find(path, element)
	if err != nil {
		return "", err
	}
	text, ok := all[0].value.(string)
	if !ok || len(all) > 1 {
		return "", fmt.Errorf("%s: it must be one string", all[0].place)
	}
	return text, nil
}

func (f found) scalar() (jsontext.Value, error) {
	switch value := f.value.(type) {
	case json.Number:
		return jsontext.Value(value), nil
	case string, bool:
		return rawjson.Marshal(value), nil
	default:
		return nil, fmt.Errorf("%s: it must be a string, a number or a boolean", f.place)
	}
}
