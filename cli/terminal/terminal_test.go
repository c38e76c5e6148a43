package terminal

import (
	"encoding/json"
	"flag"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "20270104") }

func TestAnyTextIsHarmlessAndReadsBackTheSame(t *testing.T) {
	awkward := rapid.RuneFrom([]rune("a \t\n\r\\\"'#:\x00\x1b\x7f\u0085\u009b\u00a0\u200b\u2028\u202e\u2066\ufeff\U000e0041😀"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(awkward).Draw(t, "text")
		printed := func(write func(io.Writer) error) []byte {
			var out strings.Builder
			if err := write(&out); err != nil {
				t.Fatal(err)
			}
			if strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Fatalf("a terminal would act on %q", &out)
			}
			return []byte(out.String())
		}
		if table := printed(func(out io.Writer) error { return Table(out, [][]string{{text, text}}) }); strings.Count(string(table), "\n") != 1 {
			t.Fatalf("one row became %q", table)
		}

		var fromJSON, fromYAML string
		jsonErr := json.Unmarshal(printed(func(out io.Writer) error { return JSON(out, text) }), &fromJSON)
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
		yamlErr := yaml.Unmarshal(printed(func(out io.Writer) error { return YAML(out, node) }), &fromYAML)
		if fromJSON != text || fromYAML != text {
			t.Fatalf("%q reads back as %q from JSON (%v), and as %q from YAML (%v)", text, fromJSON, jsonErr, fromYAML, yamlErr)
		}
	})
}

func TestOnlyASlowStepIsShownAndItsLineIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shown := func(start func(io.Writer, string) func(), takes time.Duration) string {
			var out strings.Builder
			done := start(&out, "Calling \u202e")
			time.Sleep(takes)
			done()
			return out.String()
		}
		if quick, piped := shown(spin, patience/2), shown(Progress, time.Minute); quick+piped != "" {
			t.Errorf("a quick step shows %q, and a pipe gets %q", quick, piped)
		}
		if slow := shown(spin, 3*time.Second); !strings.Contains(slow, `Calling \u202e (2s)`) || !strings.HasSuffix(slow, "\r\x1b[K") {
			t.Errorf("a slow step shows %q", slow)
		}
	})
}
