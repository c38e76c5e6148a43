package sqltools

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

// sqlToken finds parameters and statement ends, and the strings, names and comments in which they don't count.
var sqlToken = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\z)` +
	`|::|[:@$][\pL\pN_]+|\?\d*|[\pL\pN_][\pL\pN_$]*|\S`)

var gatewayParameters = []string{"@caller", "@owner", "@grant"}

// statement is a tool's SQL with its parameters numbered. The driver matches a name
// whatever its sigil, so an argument called "caller" could otherwise fill @caller.
type statement struct {
	sql        string
	parameters []string
}

func parseStatement(source string) (statement, error) {
	var s statement
	var problem error
	ended, empty := false, true
	s.sql = sqlToken.ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
			return " "
		case token == ";":
			ended = true
			return ""
		case ended:
			problem = errors.New("a tool has one statement; use a trigger or a WITH clause for more")
		case slices.Contains(gatewayParameters, token), token[0] == ':' && len(token) > 1 && token != "::":
			if !slices.Contains(s.parameters, token) {
				s.parameters = append(s.parameters, token)
			}
			token = fmt.Sprintf("$%d", slices.Index(s.parameters, token)+1)
		case token[0] == '?', len(token) > 1 && (token[0] == '@' || token[0] == '$'):
			problem = fmt.Errorf("%s is not a parameter; use :name for an argument, or @caller, @owner or @grant", token)
		}
		empty = false
		return token
	})
	if empty {
		problem = errors.New("it is empty")
	}
	return s, problem
}

// bind returns the parameters' values. What is absent is NULL.
func (s statement) bind(call *backend.Call) []any {
	values := make([]any, len(s.parameters))
	for i, name := range s.parameters {
		switch name {
		case "@caller":
			values[i] = call.Caller
		case "@owner":
			values[i] = nullIfEmpty(call.Owner)
		case "@grant":
			values[i] = nullIfEmpty(call.Grant)
		default:
			values[i] = sqlValue(call.Arguments, name[1:])
		}
	}
	return values
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func sqlValue(args rawjson.Arguments, name string) any {
	switch value := args.Values[name].(type) {
	case json.Number:
		number := rawjson.Number(value)
		if _, tooBig := number.(uint64); tooBig {
			return string(value) // text keeps every digit
		}
		return number
	case map[string]any, []any:
		members, _ := rawjson.ParseObject(args.Raw) // it has been read once
		return string(members.Get(name))
	default:
		return value
	}
}
