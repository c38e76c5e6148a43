package owned

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const digestAnnotation = "grantway.dev/applied"

// Digest returns a short hash of a value's JSON.
func Digest(value any) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12]), nil
}

// intent is what the operator wants an object to hold, annotated with its own digest.
//
// Whether it holds can be told from metadata alone. The digest shows that this
// intent was the last one applied. And whoever changes or removes a field takes
// it out of the operator's entry in managedFields, so a field that is still
// listed there still has its value. Comparing values would instead trip over
// every default and mutating webhook, and need whole objects in the cache.
type intent struct{ *unstructured.Unstructured }

func newIntent(kind schema.GroupVersionKind, object runtime.Object) (intent, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return intent{}, err
	}
	delete(content, "status")
	wanted := intent{&unstructured.Unstructured{Object: content}}
	wanted.SetGroupVersionKind(kind)
	digest, err := Digest(content)
	if err != nil {
		return intent{}, err
	}
	return wanted, unstructured.SetNestedField(content, digest, "metadata", "annotations", digestAnnotation)
}

func (i intent) wasAppliedTo(object metav1.Object) bool {
	return object.GetAnnotations()[digestAnnotation] == i.GetAnnotations()[digestAnnotation]
}

func (i intent) holdsIn(object metav1.Object) bool {
	return i.wasAppliedTo(object) && Manages(object, i.manageableFields())
}

// Manages reports whether the operator applied each of these fields of an object, and nobody has changed one since.
func Manages(object metav1.Object, fields map[string]any) bool {
	entries := object.GetManagedFields()
	ours := slices.IndexFunc(entries, isOurs)
	if ours < 0 {
		return false
	}
	var managed fieldSet
	if json.NewDecoder(entries[ours].FieldsV1.GetRawReader()).Decode(&managed) != nil {
		return false
	}
	return managed.covers(fields)
}

// manageableFields leaves out the object's identity, which has no manager.
func (i intent) manageableFields() map[string]any {
	fields := maps.Clone(i.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "name")
	delete(metadata, "namespace")
	delete(fields, "apiVersion")
	delete(fields, "kind")
	fields["metadata"] = metadata
	return fields
}

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
}

// Trim is a cache transform that drops other managers' fields, which a Keeper never reads.
func Trim(cached any) (any, error) {
	if object, ok := cached.(metav1.Object); ok {
		object.SetManagedFields(slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return !isOurs(entry)
		}))
	}
	return cached, nil
}

// fieldSet is a tree in the FieldsV1 format: "f:<name>" is a field, "k:<JSON>" a
// list's item by its keys, and a node without children is managed as a whole.
type fieldSet map[string]fieldSet

// covers reports whether every field of a value is in the set.
func (s fieldSet) covers(value any) bool {
	if len(s) == 0 {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if node, found := s["f:"+name]; !found || !node.covers(child) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !s.coversItem(item) {
				return false
			}
		}
	}
	return true
}

func (s fieldSet) coversItem(item any) bool {
	fields, _ := item.(map[string]any)
	for path, node := range s {
		if keys, found := strings.CutPrefix(path, "k:"); found && hasKeys(fields, keys) {
			return node.covers(item)
		}
	}
	return false
}

func hasKeys(item map[string]any, encodedKeys string) bool {
	var keys map[string]any
	if json.Unmarshal([]byte(encodedKeys), &keys) != nil {
		return false
	}
	for name, key := range keys {
		// As text, since a port is a float64 on one side and an int64 on the other.
		if fmt.Sprint(item[name]) != fmt.Sprint(key) {
			return false
		}
	}
	return true
}
