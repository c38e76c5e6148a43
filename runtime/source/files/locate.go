package files

import (
	"errors"
	"io/fs"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/grantway/grantway/runtime/policy"
)

// Locate returns the files that define a resource, among all that Open would read, and the faults of those that it can't tell of.
func Locate(paths []string, ref policy.Ref) (holders []string, unreadable Findings) {
	for _, path := range find(paths).files {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unreadable = append(unreadable, faultAt(Place{File: path}, "%v", errors.Unwrap(err)))
		}
		unreadable = append(unreadable, readDocuments(path, text, func(document document) {
			if raw := (unstructured.Unstructured{Object: document.fields}); raw.GetKind() == ref.Kind && raw.GetName() == ref.Name {
				holders = append(holders, path)
			}
		})...)
	}
	return holders, unreadable
}
