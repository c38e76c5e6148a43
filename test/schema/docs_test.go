package schema_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/grantway/grantway/runtime/source/files"
)

var manifestBlock = regexp.MustCompile("(?s)```yaml\n(apiVersion: .*?)```")

func TestTheManualsManifestsAreValid(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	sources, _ := filepath.Glob("../../docs/sources/*.md")
	checked := 0
	for _, page := range slices.Concat(pages, sources, []string{"../../README.md"}) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range manifestBlock.FindAllSubmatch(text, -1) {
			checked++
			if findings := files.CheckText(t.Context(), page, block[1]); findings.Count(files.Fault) > 0 {
				t.Error(findings)
			}
		}
	}
	if checked == 0 {
		t.Fatal("found no manifest")
	}
}
