package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxDocumentBytes = 32 << 20
	maxRefHops       = 32
	// maxResolvedBytes bounds the reading that references cause, since each reads its target anew.
	maxResolvedBytes = 256 << 20

	// A value takes far more memory than its text, and in the YAML parser most.
	maxJSONValues = 4 << 20
	maxYAMLValues = 1 << 20
)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// document is an OpenAPI document as raw JSON. A part is taken apart only when a tool needs it.
type document struct {
	rawjson.Object
	text jsontext.Value
	is30 bool
	// resolved counts towards maxResolvedBytes.
	resolved int
	// children indexes the objects and arrays that references have passed through, by pointer.
	children map[string]map[string]jsontext.Value
}

func parseDocument(text []byte) (*document, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	values := estimateValues(text)
	if values > maxJSONValues {
		return nil, fmt.Errorf("it holds more than %d values", maxJSONValues)
	}
	root, err := rawjson.ParseObject(text)
	if err != nil {
		if values > maxYAMLValues {
			return nil, fmt.Errorf("it is not JSON, and YAML may hold only %d values", maxYAMLValues)
		}
		if text, err = yamlToJSON(text); err != nil {
			return nil, err
		}
		root = object(text)
	}

	// Unquoted in YAML, 3.0 is a number.
	version := strings.Trim(string(root.Get("openapi")), `"`)
	d := &document{Object: root, text: text, is30: strings.HasPrefix(version+".", "3.0."), children: map[string]map[string]jsontext.Value{}}
	switch {
	case d.is30 || strings.HasPrefix(version+".", "3.1."):
		return d, nil
	case root.Get("swagger") != nil:
		return nil, errors.New("it is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1")
	case version == "":
		return nil, errors.New(`it is not an OpenAPI document: it has no "openapi" field`)
	default:
		return nil, fmt.Errorf("it is OpenAPI %.10q, and only 3.0 and 3.1 are read", version)
	}
}

// estimateValues counts the characters that can start a value in JSON or YAML, those in strings too.
func estimateValues(text []byte) (count int) {
	for i, b := range text {
		switch b {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			if i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf) { // white space, some of which is not ASCII
				count++
			}
		}
	}
	return count
}

// object returns a value's members, or none if it is not an object.
func object(value jsontext.Value) rawjson.Object {
	members, _ := rawjson.ParseObject(value)
	return members
}

func isTrue(value jsontext.Value) bool { return value.Kind() == 't' }

// lookup returns what a $ref points to.
func (d *document) lookup(ref string) (jsontext.Value, error) {
	if !strings.HasPrefix(ref, "#") {
		return nil, fmt.Errorf("$ref %.100q is outside the document, and is not fetched", ref)
	}
	pointer, err := url.PathUnescape(ref[1:])
	if err != nil || !strings.HasPrefix(pointer, "/") {
		return nil, fmt.Errorf("$ref %.100q is not a JSON pointer", ref)
	}
	value, at := d.text, ""
	for step := range strings.SplitSeq(pointer[1:], "/") {
		if value = d.childrenOf(at, value)[pointerEscapes.Replace(step)]; value == nil {
			return nil, fmt.Errorf("$ref %.100q points to nothing", ref)
		}
		at += "/" + step
	}
	return value, nil
}

func (d *document) childrenOf(pointer string, value jsontext.Value) map[string]jsontext.Value {
	if known, ok := d.children[pointer]; ok {
		return known
	}
	children := map[string]jsontext.Value{}
	for _, member := range object(value) {
		children[member.Key] = member.Value
	}
	elements, _ := rawjson.ParseArray(value)
	for i, element := range elements {
		children[strconv.Itoa(i)] = element
	}
	d.children[pointer] = children
	return children
}

// resolve returns an object, or what its $ref points to. Members beside a $ref win over the target's.
func (d *document) resolve(value jsontext.Value) (rawjson.Object, error) {
	members := object(value)
	for hops := 0; members.Get("$ref") != nil; hops++ {
		ref := members.Text("$ref")
		if hops == maxRefHops {
			return nil, fmt.Errorf("$ref %.100q leads only to itself", ref)
		}
		target, err := d.lookup(ref)
		if err != nil {
			return nil, err
		}
		if d.resolved += len(target); d.resolved > maxResolvedBytes {
			return nil, fmt.Errorf("the document's $refs stand for more than %d MiB", maxResolvedBytes>>20)
		}
		beside := members
		beside.Delete("$ref")
		members = object(target)
		for _, member := range beside {
			members.Set(member.Key, member.Value)
		}
	}
	return members, nil
}
