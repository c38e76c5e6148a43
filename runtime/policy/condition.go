package policy

import (
	"context"
	"encoding/json"
	"fmt"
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

// conditionBudget bounds the loops of all of one call's conditions. It is a time
// because CEL's own cost tracking is quadratic in the length of a list.
const conditionBudget = time.Second

const maxConditionLength = 4096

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
	keys    keysRead
	loops   bool
}

// CheckCondition says what is wrong with a condition, which may be "" for none.
func CheckCondition(source string) (err error) {
	if len(source) > maxConditionLength {
		return fmt.Errorf("it may have %d characters", maxConditionLength)
	} else if source != "" {
		_, err = compileCondition(source)
	}
	return err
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

	operands, err := priceOperands(checked.NativeRep())
	if err != nil {
		return nil, err
	}
	c := &condition{source: source, keys: findKeysRead(checked.NativeRep().Expr())}
	c.loops = len(ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))) > 0
	c.program, err = env.Program(checked, cel.InterruptCheckFrequency(1), cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(operands.decorate))
	return c, err
}

// evaluate returns types.True, types.False, or anything else if the condition can't tell.
func (c *condition) evaluate(known *facts) ref.Val {
	if c == nil {
		return types.True
	}
	if key := c.keys.lookalike(known.args); key != "" {
		known.lookalike = key
		return nil
	}
	if !c.loops {
		result, _, _ := c.program.Eval(known) // an error is its result too
		return result
	}
	if known.deadline.IsZero() {
		known.deadline = time.Now().Add(conditionBudget)
	}
	ctx, cancel := context.WithDeadline(context.Background(), known.deadline)
	defer cancel()
	if result, _, _ := c.program.ContextEval(ctx, known); ctx.Err() == nil {
		return result
	}
	return nil
}

// holds is true only if the expression is, so an error denies.
func (c *condition) holds(known *facts) bool { return c.evaluate(known) == types.True }

// mayHold is false only if the expression is.
func (c *condition) mayHold(known *facts) bool { return c.evaluate(known) != types.False }

// facts are the variables of one call's conditions, and what their evaluations have in common.
type facts struct {
	args         map[string]any
	tool, caller string
	now          time.Time

	deadline time.Time
	steps    int
	// lookalike is a key for which a condition has denied the call.
	lookalike string
}

func (f *facts) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return exactNumbers{}.NativeToValue(f.args), true
	case factsVariable:
		return f, true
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
