package tooldef

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/rawjson"
)

func list(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestWhatOneKeywordCostsIsCounted(t *testing.T) {
	number, name := func(i int) string { return fmt.Sprint(i) }, func(i int) string { return fmt.Sprintf(`"n%d"`, i) }
	always := func(text string) func(int) string { return func(int) string { return text } }
	long := `"` + strings.Repeat("a", 4<<20) + `"`
	// Each has twelve leaves, and cuts them up differently.
	cutUp := func(i int) string {
		return `["` + strings.NewReplacer("0", "a", "1", `a","`).Replace(fmt.Sprintf("%012b", i)) + `"]`
	}
	for _, test := range []struct {
		schema, value string
		costly        bool
	}{
		{`{"pattern":"^[A-Za-z0-9+/]*={0,2}$","maxLength":9000000}`, long, false},
		{`{"pattern":"^[a-z]{1,1000}$"}`, `"abc"`, false},
		{`{"uniqueItems":true}`, list(10_000, func(i int) string { return fmt.Sprintf(`{"id":%d}`, i) }), false},
		{`{"items":{"enum":` + list(250, name) + `}}`, list(10_000, always(`"n249"`)), false},

		{`{"pattern":"[a-z]{1,60}@"}`, long, true},
		{`{"propertyNames":{"pattern":"[a-z]{1,60}@"}}`, `{` + long + `:1}`, true},
		{`{"patternProperties":{"[a-z]{1,60}@":true}}`, `{` + long + `:1}`, true},
		{`{"items":{"enum":` + list(500, number) + `}}`, list(2000, always("499")), true},
		{`{"items":{"required":` + list(1000, name) + `}}`, list(20_000, always("{}")), true},
		{`{"allOf":` + list(500, always(`{"maxLength":9000000}`)) + `}`, long, true},
		{`{"uniqueItems":true}`, list(4096, cutUp), true},
	} {
		tool, err := Parse(Declare("t", "", []byte(`{"type":"object","properties":{"v":`+test.schema+`}}`), false))
		if err != nil {
			t.Fatalf("%.60s: %v", test.schema, err)
		}
		args, err := rawjson.ParseArguments([]byte(`{"v":` + test.value + `}`))
		if err == nil {
			err = tool.Validate(args.Values)
		}
		if test.costly != errors.Is(err, errTooCostly) || !test.costly && err != nil {
			t.Errorf("%.60s: got %.200v", test.schema, err)
		}
	}
}

func TestAReferenceThatTheMeterCantFollowIsRefused(t *testing.T) {
	for rest, accepted := range map[string]bool{
		`"properties":{"v":{"$dynamicRef":"#meta"}}`:                                 true,
		`"properties":{"v":{"$id":"in","$dynamicAnchor":"meta"}}`:                    false,
		`"properties":{"v":{"$ref":"https://json-schema.org/draft/2020-12/schema"}}`: false,
	} {
		_, err := Parse(Declare("t", "", []byte(`{"$id":"https://example.com/t","type":"object","$dynamicAnchor":"meta",`+rest+`}`), false))
		if accepted != (err == nil) || err != nil && !strings.Contains(err.Error(), "dynamic anchor") {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}
