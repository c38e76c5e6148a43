package openapi

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/grantway/grantway/runtime/rawjson"
)

// Anchors can repeat each other, so a few lines may stand for any amount of text.
const (
	maxYAMLDepth = 2 * rawjson.MaxDepth
	maxYAMLNodes = 4 << 20
)

var errYAMLTooLarge = errors.New("it is too large or too deep once its anchors are expanded")

// yamlToJSON keeps the order of keys and every digit of a number, which the libraries' converters do not.
func yamlToJSON(text []byte) (jsontext.Value, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("it is neither JSON nor YAML: %w", err)
	}
	if len(root.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	var w yamlWriter
	err := w.write(root.Content[0], 0)
	return w.out, err
}

type yamlWriter struct {
	out   []byte
	nodes int
}

// visit counts a node against the limits, and follows it if it is an alias.
func (w *yamlWriter) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	if w.nodes++; w.nodes > maxYAMLNodes || depth > maxYAMLDepth || len(w.out) > maxDocumentBytes {
		return nil, errYAMLTooLarge
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias, nil
	}
	return node, nil
}

func (w *yamlWriter) write(node *yaml.Node, depth int) error {
	node, err := w.visit(node, depth)
	if err != nil {
		return err
	}
	switch node.Kind {
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err = w.writeMembers(node, map[string]bool{}, depth)
		w.out = append(w.out, '}')
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i := 0; err == nil && i < len(node.Content); i++ {
			w.separate()
			err = w.write(node.Content[i], depth+1)
		}
		w.out = append(w.out, ']')
	default:
		w.out = append(w.out, yamlScalar(node)...)
	}
	return err
}

// writeMembers writes a mapping's own keys, and then those that it merges with "<<".
func (w *yamlWriter) writeMembers(mapping *yaml.Node, written map[string]bool, depth int) error {
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, err := w.visit(mapping.Content[i], depth)
		if err != nil {
			return err
		}
		switch value := mapping.Content[i+1]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !written[key.Value]:
			written[key.Value] = true
			w.separate()
			w.out = append(rawjson.AppendString(w.out, key.Value), ':')
			if err := w.write(value, depth+1); err != nil {
				return err
			}
		}
	}
	for _, other := range merged {
		other, err := w.visit(other, depth)
		if err == nil {
			err = w.writeMembers(other, written, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *yamlWriter) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func yamlScalar(node *yaml.Node) jsontext.Value {
	switch node.ShortTag() {
	case "!!null":
		return jsontext.Value("null")
	case "!!int", "!!float", "!!bool":
		if literal := jsontext.Value(node.Value); literal.IsValid() {
			return literal
		}
		// Such as 0x1F, .5 or True. JSON has no form for .inf, which stays text.
		var value any
		if node.Decode(&value) == nil {
			if text, err := json.Marshal(value); err == nil {
				return text
			}
		}
	}
	return rawjson.String(node.Value)
}
