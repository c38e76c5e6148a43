package yamltext_test

import (
	"flag"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/grantway/grantway/cli/yamltext"
)

// The seed is fixed so that a run can be repeated; -rapid.seed tries others.
func init() {
	_ = flag.Set("rapid.seed", "20270104")
	_ = flag.Set("rapid.checks", "3000")
}

func TestAValueInAnyStyleReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "one two", "  FROM b", "\ttab", "end ", "# no comment", "😀"}), 0, 5).Draw(t, "lines")
		header := rapid.SampledFrom([]string{">2", ">2-", ">2+", "|2", "|2-", "|2+"}).Draw(t, "header")
		block := header + "\n  " + strings.Join(lines, "\n  ") + "\n"
		text := "key: " + block + "list:\n- " + block + "flow: {none: , scopes: [a:b]}\n"

		var root yaml.Node
		var before, after any
		if yaml.Unmarshal([]byte(text), &root) != nil || root.Decode(&before) != nil {
			t.Fatalf("this is not YAML:\n%s", text)
		}
		written, err := yamltext.Encode(&root)
		if err != nil || yaml.Unmarshal(written, &after) != nil || !reflect.DeepEqual(before, after) {
			t.Fatalf("%s\nbecame\n%s\n%v", text, written, err)
		}
	})
}
