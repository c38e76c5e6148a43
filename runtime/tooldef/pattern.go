package tooldef

import (
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const backtrackingBudget = 50 * time.Millisecond

// PatternSize is about how many instructions Go's engine makes of a pattern. The pattern's
// memory grows with them, and so does the time of a match, for each byte of its text.
func PatternSize(pattern string) (int, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	return instructions(parsed), nil
}

func instructions(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += instructions(part)
	}
	return size * max(pattern.Min, pattern.Max, 1)
}

// compilePattern prefers Go's linear-time engine. Look-arounds, which zod writes for an e-mail address, need a
// backtracking one with a time budget. So do long counted repeats, which Go's would write out in full.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if size, err := PatternSize(pattern); err == nil && size <= 128+8*len(pattern) {
		re, err := regexp.Compile(pattern)
		return linear{re, size}, err
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = backtrackingBudget
	return backtracking{re}, nil
}

type linear struct {
	*regexp.Regexp
	size int
}

type backtracking struct{ *regexp2.Regexp }

// overBudget unwinds a validation. The library's interface has no other way to stop one,
// and "no match" would both pass a `not` and let each further string cost the budget again.
type overBudget struct{ pattern string }

func (b backtracking) MatchString(s string) bool {
	matched, err := b.Regexp.MatchString(s)
	if err != nil {
		panic(overBudget{b.String()})
	}
	return matched
}
