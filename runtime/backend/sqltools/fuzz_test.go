package sqltools

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var lexers = map[string]lexer{"SQLite": sqliteLexer, "PostgreSQL": postgresLexer}

// Each text that goes to the database is one statement, whose only parameters are those that will be bound.
func FuzzStatement(f *testing.F) {
	for _, seed := range []string{
		"SELECT :a, @caller, :a, ':b' -- :c\nLIMIT:n;", "SELECT 1; DROP TABLE t", "SELECT a[1:n], :x::text, b @> :y", "SELECT ?, $1, @x",
		"SELECT $q$ ; $q$, E'\\'', \"a;\" /* /* ; */ */", "SELECT [a;b], `c` /* open", "SELECT '", "-/**/-", "\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for name, dialect := range lexers {
			tokensOf(t, source, dialect)
			statements, _ := parseStatements(source, dialect)
			for _, parsed := range statements {
				var numbered, want []string
				for _, token := range tokensOf(t, parsed.sql, dialect) {
					if token == ";" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || slices.Contains(gatewayParameters, token) {
						t.Fatalf("%s: %q is left in %q", name, token, parsed.sql)
					}
					if dialect.foreign.MatchString(token) && !slices.Contains(numbered, token) {
						numbered = append(numbered, token)
					}
				}
				for i := range parsed.parameters {
					want = append(want, fmt.Sprint("$", i+1))
				}
				if !slices.Equal(numbered, want) {
					t.Fatalf("%s: %q has the parameters %q for %q", name, parsed.sql, numbered, parsed.parameters)
				}
			}
		}
	})
}

// No text within quotes is changed, or taken for a parameter or for the statement's end.
func FuzzQuotedText(f *testing.F) {
	for _, seed := range []string{":b", "@owner; --", `it's \`, `"/*`, "$$ ?\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, dialect := range lexers {
			for _, quote := range []string{`'`, `"`} {
				quoted := "SELECT " + quote + strings.ReplaceAll(text, quote, quote+quote) + quote + ","
				parsed, err := parseStatements(quoted+":a;", dialect)
				if err != nil || len(parsed) != 1 || parsed[0].sql != quoted+" $1" || !slices.Equal(parsed[0].parameters, []string{":a"}) {
					t.Fatalf("%s: got %q, %v", name, parsed, err)
				}
			}
		}
	})
}

func tokensOf(t *testing.T, text string, dialect lexer) (tokens []string) {
	for text != "" {
		token := dialect.next(text)
		rest, ok := strings.CutPrefix(text, token)
		if !ok || token == "" {
			t.Fatalf("the token %q does not move on in %q", token, text)
		}
		tokens, text = append(tokens, token), rest
	}
	return tokens
}
