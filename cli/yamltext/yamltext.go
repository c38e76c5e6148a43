// Package yamltext writes YAML that reads back as the same values.
package yamltext

import (
	"bytes"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Encode writes documents as kubectl indents them, with their comments. It restyles the nodes that need it.
func Encode(documents ...*yaml.Node) ([]byte, error) {
	if len(documents) == 0 {
		return nil, nil
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, document := range documents {
		restyle(document)
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// restyle avoids the forms in which the encoder changes a value, and those that would hide a character.
func restyle(node *yaml.Node) {
	invisible := strings.ContainsFunc(node.Value, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
	switch {
	case node.Kind != yaml.ScalarNode:
		for _, child := range node.Content {
			// Between braces or brackets, an empty null would be written as ''.
			if node.Style&yaml.FlowStyle != 0 && child.Tag == "!!null" {
				child.Value = "null"
			}
			restyle(child)
		}
	case invisible, strings.Contains(node.Value, "\n") && strings.ContainsAny(node.Value[:1], " \n"):
		node.Style = yaml.DoubleQuotedStyle // a block that starts with white space is indented wrongly in a list
	case node.Style&yaml.FoldedStyle != 0:
		node.Style = yaml.LiteralStyle // folding adds line breaks
	}
}
