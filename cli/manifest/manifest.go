// Package manifest changes one resource, in a cluster or in the files of a standalone gateway, by the same edit.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/grantway/grantway/cli/yamltext"
	"github.com/grantway/grantway/runtime/policy"
)

// Change is what to do to one resource.
type Change struct {
	policy.Ref
	// New is created if the resource is missing. If it is nil, the resource must exist.
	New *yaml.Node
	// Edit changes the spec of one that exists. If it is nil, the resource must be missing.
	Edit func(spec *yaml.Node) error
}

// Result is a resource after a change.
type Result struct {
	Manifest *yaml.Node
	// Where is its file, or its namespace in words.
	Where string
}

func (c Change) edit(manifest *yaml.Node) error {
	if c.Edit == nil {
		return fmt.Errorf("the %s %s exists already; choose another name", c.Kind, c.Name)
	}
	spec, err := Own(manifest, "spec", yaml.MappingNode)
	if err != nil {
		return err
	}
	return c.Edit(spec)
}

func (c Change) missing(where string) error {
	return fmt.Errorf("there is no %s %s in %s", c.Kind, c.Name, where)
}

// Node returns a value as kubectl would write it.
func Node(value any) (*yaml.Node, error) {
	text, err := kubeyaml.Marshal(value)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	return root.Content[0], nil
}

// Checked is Node for a resource, which must pass its schema.
func Checked(ctx context.Context, resource any) (*yaml.Node, error) {
	node, err := Node(resource)
	if err != nil {
		return nil, err
	}
	text, err := yamltext.Encode(node)
	return node, errors.Join(err, Check(ctx, "", text))
}

// ValueOf returns a mapping's value for the key, or else a node of kind 0.
func ValueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// Own returns the value under a key, which is added if it is missing, ready to be changed.
// It refuses one that YAML shares with another resource, which would be changed as well.
func Own(mapping *yaml.Node, key string, kind yaml.Kind) (*yaml.Node, error) {
	value := ValueOf(mapping, key)
	if value.Kind == yaml.AliasNode || value.Anchor != "" || mapping.Anchor != "" || ValueOf(mapping, "<<").Kind != 0 {
		return nil, fmt.Errorf("line %d: %s is shared by an anchor or a merge; change it by hand", mapping.Line, key)
	}
	if value.Kind == 0 {
		name, err := Node(key)
		if err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, name, value)
	}
	if len(value.Content) == 0 && kind != yaml.ScalarNode {
		*value = yaml.Node{Kind: kind, HeadComment: strings.TrimSpace(value.HeadComment + "\n" + value.LineComment), FootComment: value.FootComment}
	}
	return value, nil
}

// Set gives a key a scalar value. Its comments stay.
func Set(mapping *yaml.Node, key string, value any) error {
	old, ownErr := Own(mapping, key, yaml.ScalarNode)
	fresh, err := Node(value)
	if err := errors.Join(ownErr, err); err != nil {
		return err
	}
	old.Kind, old.Tag, old.Style, old.Value = fresh.Kind, fresh.Tag, fresh.Style, fresh.Value
	return nil
}
