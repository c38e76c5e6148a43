package crd

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Definition returns the definition of one kind, and reads no other.
func Definition(kind string) (definition *apiextensionsv1.CustomResourceDefinition, err error) {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	text, err := bases.ReadFile("bases/grantway.dev_" + plural.Resource + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &definition)
	}
	return definition, err
}
