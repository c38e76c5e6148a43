package sqltools

import (
	"regexp"
	"strings"
)

// lexer is what cutStatement must know of a dialect.
type lexer struct {
	// next returns the token that text starts with. Strings, quoted names and comments are one token each.
	next func(text string) string
	// foreign matches the database's own parameters, which nothing would bind.
	foreign *regexp.Regexp
}

const (
	commonTokens = `'[^']*'|"[^"]*"|--[^\r\n]*|::|[\pL\pN_][\pL\pN_$]*|\s+|.`
	dollarTag    = `\$(?:[\pL_][\pL\pN_]*)?\$`
)

var sqliteLexer = lexer{
	next:    regexp.MustCompile("(?s)^(?:`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\z)|[:@$][\pL\pN_]+|\?\d*|` + commonTokens + `)`).FindString,
	foreign: regexp.MustCompile(`^(\?|[@$].)`),
}

// In PostgreSQL ? and @ are operators, or parts of some, and brackets are not quotes.
var postgresLexer = lexer{next: nextPostgresToken, foreign: regexp.MustCompile(`^\$\d`)}

var (
	postgresToken = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|\\.|'')*'|` + dollarTag + `|\$\d+|/\*|@@+|[<^]@|[:@][\pL_][\pL\pN_]*|` + commonTokens + `)`)
	commentMark   = regexp.MustCompile(`/\*|\*/`)
)

func nextPostgresToken(text string) string {
	token := postgresToken.FindString(text)
	switch {
	case token == "/*":
		for depth, end := 0, 0; ; {
			mark := commentMark.FindStringIndex(text[end:])
			if mark == nil {
				return text
			}
			if end += mark[1]; text[end-1] == '*' {
				depth++
			} else if depth--; depth == 0 {
				return text[:end]
			}
		}
	case len(token) > 1 && token[0] == '$' && strings.HasSuffix(token, "$"):
		if quoted, _, closed := strings.Cut(text[len(token):], token); closed {
			return text[:len(quoted)+2*len(token)]
		}
		return text
	}
	return token
}
