package files

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// valueKind is a core kind that maps keys to values, in one field as text and in another as base64.
type valueKind struct {
	textField, base64Field string
	otherFields            []string
}

var valueKinds = map[string]*valueKind{
	kindSecret:    {"stringData", "data", []string{"apiVersion", "kind", "metadata", "immutable", "type"}},
	kindConfigMap: {"data", "binaryData", []string{"apiVersion", "kind", "metadata", "immutable"}},
}

// check returns a manifest's faults. No message quotes a value.
func (k *valueKind) check(fields map[string]any) (faults []policy.Finding) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name == k.textField || name == k.base64Field {
			faults = append(faults, k.checkValues(name, fields[name])...)
		} else if !slices.Contains(k.otherFields, name) {
			faults = append(faults, unknownFields([]string{name})...)
		}
	}
	return faults
}

func (k *valueKind) checkValues(field string, section any) (faults []policy.Finding) {
	values, isMapping := section.(map[string]any)
	if !isMapping && section != nil {
		return []policy.Finding{{Field: field, Message: "must map keys to values"}}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text, isString := values[key].(string)
		_, notBase64 := base64.StdEncoding.DecodeString(text)
		switch {
		case len(validation.IsConfigMapKey(key)) > 0:
			// The key is not shown: in `{token:abc}`, it holds the value.
			faults = append(faults, policy.Finding{Field: field, Message: "a key may hold only letters, digits, '-', '_' and '.'"})
		case !isString && values[key] != nil:
			faults = append(faults, policy.Finding{Field: field + "." + key, Message: "must be a string; put it in quotes"})
		case field == k.base64Field && notBase64 != nil:
			faults = append(faults, policy.Finding{Field: field + "." + key, Message: "must be base64; plain text belongs in " + k.textField})
		}
	}
	return faults
}

// secretData merges as the API server does: stringData wins.
func secretData(secret *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, text := range secret.StringData {
		data[key] = []byte(text)
	}
	return data
}
