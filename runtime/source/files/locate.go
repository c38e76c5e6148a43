package files

import (
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/grantway/grantway/runtime/policy"
)

// Locate returns the files that define a resource, among all that Open would read.
func Locate(paths []string, ref policy.Ref) (holders []string) {
	for _, path := range find(paths).files {
		text, _ := os.ReadFile(path) // a file that can't be read defines nothing
		readDocuments(path, text, func(document document) {
			if raw := (unstructured.Unstructured{Object: document.fields}); raw.GetKind() == ref.Kind && raw.GetName() == ref.Name {
				holders = append(holders, path)
			}
		})
	}
	return holders
}
