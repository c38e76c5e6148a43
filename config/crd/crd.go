// Package crd embeds the generated CustomResourceDefinitions, so that manifests
// in files are checked by the schemas that a cluster uses.
package crd

import (
	"embed"
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

//go:embed bases/*.yaml
var bases embed.FS

// Definitions returns the definition of each kind.
func Definitions() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	names, err := fs.Glob(bases, "bases/*.yaml")
	if err != nil {
		return nil, err
	}
	definitions := make([]*apiextensionsv1.CustomResourceDefinition, len(names))
	for i, name := range names {
		text, err := bases.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(text, &definitions[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return definitions, nil
}

// Definition returns the definition of one kind, and reads no other.
func Definition(kind string) (definition *apiextensionsv1.CustomResourceDefinition, err error) {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	text, err := bases.ReadFile("bases/grantway.dev_" + plural.Resource + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &definition)
	}
	return definition, err
}
