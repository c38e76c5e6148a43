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

// statement is one SQL statement with its parameters numbered. SQLite's driver matches a name
// whatever its sigil, so an argument called "caller" could otherwise fill @caller.
type statement struct {
	sql        string
	parameters []string
}

// parseStatements splits a tool's SQL at its semicolons.
func parseStatements(source string, dialect lexer) (all []statement, err error) {
	for source != "" {
		var next statement
		if next, source, err = cutStatement(source, dialect); err != nil {
			return nil, err
		}
		if strings.TrimSpace(next.sql) != "" {
			all = append(all, next)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("it is empty")
	}
	return all, nil
}

func cutStatement(source string, dialect lexer) (s statement, rest string, _ error) {
	var sql strings.Builder
	previous, brackets, ended := "", 0, false
	for source != "" && !ended {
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
			return s, "", fmt.Errorf("%s is not a parameter; use :name for an argument, or @caller, @owner or @grant", token)
		}
		sql.WriteString(token)
	}
	s.sql = sql.String()
	return s, source, nil
}

// bindings are what a call's statements can name.
type bindings struct {
	arguments   rawjson.Object
	fromGateway map[string]string
}

func bindingsOf(call *backend.Call) bindings {
	arguments, _ := rawjson.ParseObject(call.Arguments.Raw) // it has been read once
	return bindings{arguments, map[string]string{"@caller": call.Caller, "@owner": call.Owner, "@grant": call.Grant}}
}

// bind returns the parameters' values as JSON. What is absent or null is nil.
func (s statement) bind(from bindings) []jsontext.Value {
	values := make([]jsontext.Value, len(s.parameters))
	for i, name := range s.parameters {
		if text := from.fromGateway[name]; text != "" {
			values[i] = rawjson.String(text)
		} else if value := from.arguments.Get(name[1:]); name[0] == ':' && value.Kind() != 'n' {
			values[i] = value
		}
	}
	return values
}
