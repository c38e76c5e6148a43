package tooldef_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/tooldef"
)

// The seed is fixed so that a run can be repeated; -rapid.seed tries others.
func init() { _ = flag.Set("rapid.seed", "20270104") }

// Names and options that look like keywords, references or paths must stay plain text.
func TestAnAnswerIsValidOnlyAmongItsOwnOptions(t *testing.T) {
	output, err := tooldef.ParseOutput([]byte(`{"type":"object","x-propertiesFrom":{"each":"/questions/*","name":"id","schema":{"x-enumFrom":"options/*"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	word := rapid.SampledFrom([]string{"a", "A", "", "$ref", "$id", "x-enumFrom", "/questions/*", `"}`, "a/b~", "%zz", "é\x00", "#"})
	rapid.Check(t, func(t *rapid.T) {
		var questions []any
		answers, valid := map[string]any{}, true
		for _, id := range rapid.SliceOfNDistinct(word, 1, 3, rapid.ID).Draw(t, "ids") {
			options := rapid.SliceOfN(word.AsAny(), 1, 12).Draw(t, "options")
			questions, answers[id] = append(questions, map[string]any{"id": id, "options": options}), word.Draw(t, "answer")
			valid = valid && slices.Contains(options, answers[id])
		}
		schema, err := output.For(map[string]any{"questions": questions})
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(answers); (err == nil) != valid {
			t.Fatalf("want valid: %t, got %v under %s", valid, err, schema.JSON)
		}
		if err := output.Listed.Validate(answers); err != nil {
			t.Fatalf("the listed schema refuses it: %v", err)
		}
	})
}
