//go:build limits

package limits_test

import (
	"fmt"
	"strings"
	"testing"
)

func toolTaking(name, schema string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object","properties":{"v":%s}}}`, name, schema)
}

func TestStepsOfCheckingArguments(t *testing.T) {
	// Each element takes ten steps, and a sixteenth of one for passing over it.
	g := serveTools(t, small, quietUpstream(t, nil, toolTaking("run", `{"items":{"allOf":[`+numbered(`{"type":"null"}`, 9)+`]}}`)), "")
	for elements, within := range map[int]bool{49_000: true, 50_000: false, 500_000: false} {
		expect(t, g.Post(t, "s_run", `{"v":[`+numbered("null", elements)+`]}`), within, "invalid_arguments", "500000 steps")
	}
}

// lookalikes returns distinct arrays that differ only in where their brackets close.
func lookalikes(bits int) string {
	arrays := []string{"["}
	for range bits {
		var longer []string
		for _, start := range arrays {
			longer = append(longer, start+"[[]],", start+"[],[],")
		}
		arrays = longer
	}
	return strings.Join(arrays, "[]],") + "[]]"
}

// A validator left to itself would spend from seconds to hours on each of these.
func TestCostlyChecksAreAnsweredWithinTheCap(t *testing.T) {
	for name, c := range map[string]struct{ schema, value string }{
		"a long pattern":      {`{"pattern":"[a-z]{1,1000}@"}`, `"` + strings.Repeat("a", 4*mib) + `"`},
		"a pattern for keys":  {`{"patternProperties":{"[a-z]{1,1000}@":{}}}`, `{"` + strings.Repeat("a", 4*mib) + `":1}`},
		"backtracking":        {`{"pattern":"^(?!(a+)+b)"}`, `"` + strings.Repeat("a", 100) + `"`},
		"backtracking often":  {`{"items":{"pattern":"^(?!(a+)+b)"}}`, "[" + numbered(`"aaaaaaaaaaaaa"`, 100_000) + "]"},
		"an enum of numbers":  {`{"items":{"enum":[` + numbered("#", 500) + `]}}`, "[" + numbered("499", 100_000) + "]"},
		"an enum of strings":  {`{"items":{"enum":[` + numbered(`"#"`, 50_000) + `]}}`, "[" + numbered(`"49999"`, 200_000) + "]"},
		"unique items":        {`{"uniqueItems":true}`, "[" + lookalikes(14) + "]"},
		"many required names": {`{"items":{"required":[` + numbered(`"#"`, 5000) + `]}}`, "[" + numbered("{}", 200_000) + "]"},
		"many lengths":        {`{"allOf":[` + numbered(`{"minLength":1}`, 5000) + `]}`, `"` + strings.Repeat("é", 3*mib) + `"`},
	} {
		t.Run(name, func(t *testing.T) {
			g := serveTools(t, small, quietUpstream(t, nil, toolTaking("run", c.schema)), "")
			if outcome := g.Post(t, "s_run", `{"v":`+c.value+`}`).Outcome(); outcome != "ok" && outcome != "invalid_arguments" {
				t.Fatal(outcome)
			}
		})
	}
}

func TestPatternsWithLongRepeatsCompileWithinTheCap(t *testing.T) {
	patterns := numbered(`{"pattern":"#`+strings.Repeat("a{1000}", 300)+`"}`, 400)
	g := serveTools(t, small, quietUpstream(t, nil, toolTaking("run", `{"anyOf":[`+patterns+`]}`)), "")
	g.Post(t, "s_run", `{"v":"b"}`).Expect(t, "invalid_arguments", "pattern")
}
