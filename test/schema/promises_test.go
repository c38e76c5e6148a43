package schema_test

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEachPromiseNamesATestThatExists(t *testing.T) {
	declaration, declared := regexp.MustCompile(`(?m)^func (Test\w+)\(`), map[string]bool{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		} else if err != nil || !strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		for _, found := range declaration.FindAllSubmatch(text, -1) {
			declared[string(found[1])] = true
		}
		return err
	})
	named := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(manual(t)["docs/security.md"], -1)
	if err != nil || len(named) == 0 {
		t.Fatalf("the page names %d tests: %v", len(named), err)
	}
	for _, found := range named {
		if !declared[found[1]] {
			t.Errorf("docs/security.md names %s, and there is no such test", found[1])
		}
	}
}
