package policy

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// keysRead is what a condition may look up in the arguments. Many upstreams ignore the
// case of keys, and would act on a "Path" where the condition saw only "path", or nothing.
type keysRead struct {
	// paths are the lookups that lead straight from args.
	paths [][]string
	// anywhere are keys whose place can't be told, such as those read in a loop.
	anywhere []string
}

func findKeysRead(root ast.Expr) (keys keysRead) {
	var literals []string
	dynamic := false
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		if text, ok := e.AsLiteral().(types.String); ok {
			literals = append(literals, string(text))
		}
		// A loop over keys, or a computed one, can compare any string with any key.
		call := e.AsCall()
		indexes := call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex
		dynamic = dynamic || e.Kind() == ast.ComprehensionKind || indexes && call.Args()[1].Kind() != ast.LiteralKind
		if path, ok := pathFromArgs(e); ok {
			keys.paths = append(keys.paths, path)
		} else if _, key, ok := lookup(e); ok {
			keys.anywhere = append(keys.anywhere, key)
		}
	}))
	if dynamic {
		keys.anywhere = append(keys.anywhere, literals...)
	}
	return keys
}

// lookup takes apart a.key, a["key"] and "key" in a, and their optional forms.
func lookup(e ast.Expr) (holder ast.Expr, key string, ok bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().Operand(), e.AsSelect().FieldName(), true
	}
	var named ast.Expr
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		holder, named = call.Args()[0], call.Args()[1]
	case operators.In:
		holder, named = call.Args()[1], call.Args()[0]
	default:
		return nil, "", false
	}
	text, ok := named.AsLiteral().(types.String)
	return holder, string(text), ok
}

func pathFromArgs(e ast.Expr) ([]string, bool) {
	holder, key, ok := lookup(e)
	if !ok {
		return nil, e.AsIdent() == "args"
	}
	path, ok := pathFromArgs(holder)
	return append(path, key), ok
}

// lookalike returns a key of args that differs only in case from one that may be read, or "".
func (k keysRead) lookalike(args map[string]any) string {
	for _, path := range k.paths {
		object := args
		for _, name := range path {
			for key := range object {
				if differsInCase(key, name) {
					return key
				}
			}
			object, _ = object[name].(map[string]any)
		}
	}
	if len(k.anywhere) == 0 {
		return ""
	}
	return k.lookalikeWithin(args)
}

func (k keysRead) lookalikeWithin(value any) string {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if key := k.lookalikeWithin(element); key != "" {
				return key
			}
		}
	case map[string]any:
		for key, member := range value {
			if slices.ContainsFunc(k.anywhere, func(name string) bool { return differsInCase(key, name) }) {
				return key
			}
			if key := k.lookalikeWithin(member); key != "" {
				return key
			}
		}
	}
	return ""
}

func differsInCase(a, b string) bool { return a != b && strings.EqualFold(a, b) }
