package openapi

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

var (
	queryDelimiters = map[string]string{"form": ",", "spaceDelimited": "%20", "pipeDelimited": "%7C"}

	errNoRoom    = errors.New("it is too large once it is encoded")
	errDelimiter = errors.New("an element may not hold the character that separates them")
	errBracket   = errors.New(`a key may not hold "[" or "]"`)
)

// pairWriter builds a query or a form, escaped. A key is repeated for each element
// below it, so without a bound a small value could take any amount of memory.
type pairWriter struct {
	pairs []field
	room  int
}

func (w *pairWriter) String() string { return join(w.pairs, true, "=", "&") }

func (w *pairWriter) take(bytes int) error {
	if w.room -= bytes; w.room < 0 {
		return errNoRoom
	}
	return nil
}

func (w *pairWriter) add(pair field) error {
	w.pairs = append(w.pairs, pair)
	return w.take(len(pair.key) + len(pair.text) + len("=&"))
}

func (w *pairWriter) write(s style, name string, value jsontext.Value) error {
	name = escape(name, "")
	if s.name == "deepObject" && !s.asJSON {
		return w.writeDeep(s, name, value)
	}
	fields, keyed := s.fields(value, func(text string) string { return escape(text, s.unescaped) })
	if delimiter := queryDelimiters[s.name]; !s.explode && len(fields) > 0 {
		// A space or a pipe is written the same way within an element as between two.
		holds := func(f field) bool { return strings.Contains(f.key, delimiter) || strings.Contains(f.text, delimiter) }
		if s.name != "form" && !s.asJSON && (keyed || value.Kind() == '[') && slices.ContainsFunc(fields, holds) {
			return errDelimiter
		}
		return w.add(field{name, join(fields, keyed, delimiter, delimiter)})
	}
	for _, f := range fields {
		if !keyed {
			f.key = name
		}
		if err := w.add(f); err != nil {
			return err
		}
	}
	return nil
}

// writeDeep nests as a[b][0][c]. The specification stops at one level, and this is how APIs go on.
func (w *pairWriter) writeDeep(s style, name string, value jsontext.Value) error {
	var children rawjson.Object
	switch value.Kind() {
	case '{':
		children = object(value)
	case '[':
		elements, _ := rawjson.ParseArray(value)
		for i, element := range elements {
			children = append(children, rawjson.Member{Key: strconv.Itoa(i), Value: element})
		}
	case 'n':
	default:
		return w.add(field{name, escape(scalar(value), s.unescaped)})
	}
	// The name took time to build, even if nothing is written under it.
	if err := w.take(len(name)); err != nil {
		return err
	}
	for _, child := range children {
		if strings.ContainsAny(child.Key, "[]") {
			return errBracket
		}
		if err := w.writeDeep(s, name+"%5B"+escape(child.Key, "")+"%5D", child.Value); err != nil {
			return err
		}
	}
	return nil
}
