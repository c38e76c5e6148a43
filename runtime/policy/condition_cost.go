package policy

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/grantway/grantway/runtime/tooldef"
)

// A deadline stops loops, but CEL can't interrupt one operation. So each is paid for before it runs,
// in steps for each byte or value of its operands. A step is at most about 10 ns, or one byte of memory.
const (
	conditionSteps = 1 << 27
	stepsPerByte   = 2
	stepsPerPiece  = 64 // split may make a value of each byte
	stepsPerValue  = 16

	// maxPatternsSize bounds the memory that a condition keeps.
	maxPatternsSize = 8000

	// factsVariable is not a name that a condition can spell.
	factsVariable = "#facts"
)

// price is what an operand costs, for each byte of a string and each value within a list or map.
type price struct{ perByte, perValue int }

// prices holds the operands that must be paid for, by their expression's id.
type prices map[int64]price

// priceOperands refuses what can't be priced from the size of one operand.
func priceOperands(checked *ast.AST) (prices, error) {
	found, patternsSize := prices{}, 0
	for _, parent := range ast.MatchDescendants(ast.NavigateAST(checked), ast.AllMatcher()) {
		cost := price{stepsPerByte, stepsPerValue}
		if parent.Kind() == ast.CallKind {
			var err error
			if cost, err = priceCall(parent.AsCall(), &patternsSize); err != nil {
				return nil, err
			}
		} else if parent.Kind() != ast.ListKind && parent.Kind() != ast.MapKind {
			continue
		}
		for _, operand := range parent.Children() {
			if cost != (price{}) && operand.Kind() != ast.LiteralKind && operand.Kind() != ast.ListKind {
				found[operand.ID()] = cost
			}
		}
	}
	if patternsSize > maxPatternsSize {
		return nil, errors.New("its patterns' counted repeats are too long; use size() for a length")
	}
	return found, nil
}

func priceCall(call ast.CallExpr, patternsSize *int) (price, error) {
	switch name := call.FunctionName(); name {
	case "replace", "join", "format":
		return price{}, fmt.Errorf("%s() is not available, since its result can be far larger than the call", name)
	case "matches", "indexOf", "lastIndexOf":
		at := 0
		if !call.IsMemberFunction() {
			at = 1
		}
		sought, isLiteral := call.Args()[at].AsLiteral().(types.String)
		if !isLiteral {
			return price{}, fmt.Errorf("%s() must be given a string in quotes", name)
		}
		if name != "matches" {
			return price{perByte: stepsPerByte + len(sought)}, nil
		}
		size, err := tooldef.PatternSize(string(sought))
		*patternsSize += size
		return price{perByte: size}, err
	case "split":
		return price{perByte: stepsPerPiece}, nil
	case operators.Equals, operators.NotEquals, operators.In:
		return price{stepsPerByte, stepsPerValue}, nil
	case operators.Index, operators.OptIndex, operators.OptSelect, operators.Conditional, operators.LogicalAnd, operators.LogicalOr:
		return price{}, nil // these only pick or pass on a value
	default:
		return price{perByte: stepsPerByte}, nil
	}
}

func (p prices) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	cost, priced := p[step.ID()]
	if !priced {
		return step, nil
	}
	if attribute, ok := step.(interpreter.InterpretableAttribute); ok {
		return paidAttribute{attribute, paidOperand{step, cost}}, nil
	}
	return paidOperand{step, cost}, nil
}

// paidAttribute is still an attribute, as the planner demands.
type paidAttribute struct {
	interpreter.InterpretableAttribute
	paid paidOperand
}

func (a paidAttribute) Eval(variables interpreter.Activation) ref.Val { return a.paid.Eval(variables) }

func (a paidAttribute) Exec(frame *interpreter.ExecutionFrame) ref.Val { return a.paid.Exec(frame) }

type paidOperand struct {
	interpreter.InterpretableV2
	price
}

func (o paidOperand) Eval(variables interpreter.Activation) ref.Val {
	return o.pay(variables, o.InterpretableV2.Eval(variables))
}

func (o paidOperand) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return o.pay(frame, o.InterpretableV2.Exec(frame))
}

func (o paidOperand) pay(variables interpreter.Activation, value ref.Val) ref.Val {
	found, _ := variables.ResolveName(factsVariable)
	known, ok := found.(*facts)
	if !ok {
		return value // the planner is folding a constant
	}
	if known.steps <= conditionSteps {
		known.steps += o.of(value)
	}
	if known.steps > conditionSteps {
		return types.NewErr("the arguments are too large for this condition")
	}
	return value
}

func (p price) of(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value) * p.perByte
	case types.Bytes:
		return len(value) * p.perByte
	case *types.Optional:
		if value.HasValue() {
			return p.of(value.GetValue())
		}
		return 0
	default:
		if p.perValue == 0 || types.IsPrimitiveType(value) {
			return 0
		}
		return p.within(value.Value())
	}
}

func (p price) within(value any) int {
	steps := p.perValue
	switch value := value.(type) {
	case string:
		steps += len(value)
	case []any:
		for _, element := range value {
			steps += p.within(element)
		}
	case map[string]any:
		for _, member := range value {
			steps += p.within(member)
		}
	}
	return steps
}
