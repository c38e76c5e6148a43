package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"github.com/grantway/grantway/runtime/rawjson"
)

// conditionBudget is the cost that Kubernetes allows one validation rule.
const conditionBudget = 1_000_000

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("tool", cel.StringType),
		cel.Variable("caller", cel.StringType),
		cel.Variable("now", cel.TimestampType),
		cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals()),
		ext.Strings(),
	)
})

// condition is a grant's compiled CEL expression.
type condition struct {
	source  string
	program cel.Program
	// names are the fields and strings that it mentions: every key that it could look up.
	names []string
}

func compileCondition(source string) (*condition, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if result := checked.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, fmt.Errorf("it must give a bool, not %s", result)
	}

	c := &condition{source: source}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.SelectKind {
			c.names = append(c.names, e.AsSelect().FieldName())
		} else if text, ok := e.AsLiteral().(types.String); ok {
			c.names = append(c.names, string(text))
		}
	}))
	c.program, err = env.Program(checked, cel.CostLimit(conditionBudget), cel.EvalOptions(cel.OptOptimize))
	return c, err
}

// holds is true only if the expression is. An error denies.
func (c *condition) holds(facts facts) bool {
	if c == nil {
		return true
	}
	if c.hasLookalike(facts.args) {
		return false
	}
	result, _, err := c.program.Eval(&facts)
	return err == nil && result == types.True
}

// hasLookalike reports whether a key differs only in case from one that the condition
// may read. Many upstreams ignore case, and would act on a value that it never saw.
func (c *condition) hasLookalike(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, c.hasLookalike)
	case map[string]any:
		for key, member := range value {
			lookalike := func(name string) bool { return name != key && strings.EqualFold(name, key) }
			if slices.ContainsFunc(c.names, lookalike) || c.hasLookalike(member) {
				return true
			}
		}
	}
	return false
}

// facts are the variables of one evaluation.
type facts struct {
	args         map[string]any
	tool, caller string
	now          time.Time
}

func (f *facts) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return exactNumbers{}.NativeToValue(f.args), true
	case "tool":
		return types.String(f.tool), true
	case "caller":
		return types.String(f.caller), true
	case "now":
		return types.Timestamp{Time: f.now}, true
	}
	return nil, false
}

func (*facts) Parent() interpreter.Activation { return nil }

// exactNumbers hands arguments to CEL as it reads them, with whole numbers as integers.
type exactNumbers struct{}

func (a exactNumbers) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	case []any:
		return types.NewDynamicList(a, value)
	case json.Number:
		return types.DefaultTypeAdapter.NativeToValue(rawjson.Number(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}
