package sqltools

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

var (
	gatewayParameters = []string{"@caller", "@owner", "@grant"}
	endsOperand       = regexp.MustCompile(`[\pL\pN_)\]"]$`)
)

// statement is a tool's SQL with its parameters numbered. SQLite's driver matches a name
// whatever its sigil, so an argument called "caller" could otherwise fill @caller.
type statement struct {
	sql        string
	parameters []string
}

func parseStatement(source string, dialect lexer) (statement, error) {
	var s statement
	var sql strings.Builder
	previous, brackets, ended := "", 0, false
	for source != "" {
		token := dialect.next(source)
		// The colon of a[low:high] is the only one that touches an operand within brackets.
		isSlice := brackets > 0 && endsOperand.MatchString(previous)
		source, previous = source[len(token):], token
		switch {
		case strings.TrimSpace(token) == "":
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
			token = " "
		case token == ";":
			token, ended = "", true
		case ended:
			return s, errors.New("a tool has one statement; use a trigger or a WITH clause for more")
		case token == "[":
			brackets++
		case token == "]":
			brackets--
		case slices.Contains(gatewayParameters, token), token[0] == ':' && len(token) > 1 && token != "::" && !isSlice:
			if !slices.Contains(s.parameters, token) {
				s.parameters = append(s.parameters, token)
			}
			// Without the space, LIMIT:n would become the name LIMIT$1.
			token = fmt.Sprintf(" $%d", slices.Index(s.parameters, token)+1)
		case dialect.foreign.MatchString(token):
			return s, fmt.Errorf("%s is not a parameter; use :name for an argument, or @caller, @owner or @grant", token)
		}
		sql.WriteString(token)
	}
	if s.sql = sql.String(); strings.TrimSpace(s.sql) == "" {
		return s, errors.New("it is empty")
	}
	return s, nil
}

// bind returns the parameters' values as JSON. What is absent or null is nil.
func (s statement) bind(call *backend.Call) []jsontext.Value {
	arguments, _ := rawjson.ParseObject(call.Arguments.Raw) // it has been read once
	fromGateway := map[string]string{"@caller": call.Caller, "@owner": call.Owner, "@grant": call.Grant}
	values := make([]jsontext.Value, len(s.parameters))
	for i, name := range s.parameters {
		if text := fromGateway[name]; text != "" {
			values[i] = rawjson.String(text)
		} else if value := arguments.Get(name[1:]); name[0] == ':' && value.Kind() != 'n' {
			values[i] = value
		}
	}
	return values
}
