package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-logr/logr"
)

// A revocation waits this long if its file holds all the grants.
func BenchmarkReloadAFileOf5000Grants(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		text.WriteString(grant(fmt.Sprint("grant-", i)))
	}
	b.Chdir(b.TempDir())
	tree{"a.yaml": text.String()}.write(b)
	source, findings := Open(b.Context(), []string{"."}, logr.Discard())
	if source == nil {
		b.Fatal(findings)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		tree{"a.yaml": text.String() + grant(fmt.Sprint("extra-", i))}.write(b)
		source.loader.read(b.Context(), find(source.paths))
		if resources, _ := source.loader.reload(b.Context()); len(resources.Grants) != 5001 {
			b.Fatal(len(resources.Grants), "grants are in force")
		}
	}
}
