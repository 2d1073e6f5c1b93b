package transform

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
	"github.com/shopspring/decimal"

	"github.com/dray-sync/dray/engine"
)

const (
	// quotientDigits is how many digits after the point a division keeps.
	quotientDigits = 18
	// maxPowerDigits keeps one row's power from taking all memory.
	maxPowerDigits = 10_000
)

// exactOperators has an expression treat NULL as SQL's arithmetic does, and keeps
// it from turning decimals into floats or letting integers wrap around.
func exactOperators() []expr.Option {
	options := []expr.Option{expr.Patch(operatorCalls{}), expr.Function("$operator", func(args ...any) (any, error) {
		return operate(args[0].(string), args[1], args[2])
	})}
	for name, change := range map[string]func(d decimal.Decimal, places int32) any{
		"round":   func(d decimal.Decimal, places int32) any { return d.Round(places) },
		"floor":   func(d decimal.Decimal, _ int32) any { return d.Floor() },
		"ceil":    func(d decimal.Decimal, _ int32) any { return d.Ceil() },
		"abs":     func(d decimal.Decimal, _ int32) any { return d.Abs() },
		"int":     func(d decimal.Decimal, _ int32) any { return narrow(d.Truncate(0)) },
		"float":   func(d decimal.Decimal, _ int32) any { return d.InexactFloat64() },
		"decimal": func(d decimal.Decimal, _ int32) any { return d },
	} {
		options = append(options, expr.DisableBuiltin(name), expr.Function(name, func(args ...any) (any, error) {
			args = append(args, 0, 0)
			d, ok := asDecimal(args[0])
			if text, isText := args[0].(string); isText {
				d, ok = parseDecimal([]byte(strings.TrimSpace(text)))
			}
			places, isWhole := args[1].(int)
			switch {
			case args[0] == nil:
				return nil, nil
			case !ok || !isWhole || places > 1000 || places < -1000:
				return nil, fmt.Errorf("%s cannot take %.40v", name, args[:len(args)-2])
			}
			return change(d, int32(places)), nil
		}))
	}
	for name, choose := range map[string]func(decimal.Decimal, ...decimal.Decimal) decimal.Decimal{"min": decimal.Min, "max": decimal.Max} {
		options = append(options, expr.DisableBuiltin(name), expr.Function(name, func(args ...any) (any, error) {
			var numbers []decimal.Decimal
			for _, arg := range args {
				if d, ok := asDecimal(arg); ok {
					numbers = append(numbers, d)
				}
			}
			switch {
			case slices.Contains(args, nil):
				return nil, nil
			case len(numbers) == 0 || len(numbers) < len(args):
				return builtin.Builtins[builtin.Index[name]].Func(args...)
			}
			return narrow(choose(numbers[0], numbers[1:]...)), nil
		}))
	}
	return options
}

type operatorCalls struct{}

func (operatorCalls) Visit(node *ast.Node) {
	call := func(operator string, left, right ast.Node) {
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "$operator"}, Arguments: []ast.Node{&ast.StringNode{Value: operator}, left, right}})
	}
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		if slices.Contains([]string{"+", "-", "*", "/", "%", "**", "^", "<", ">", "<=", ">=", "==", "!=", "in"}, n.Operator) {
			call(n.Operator, n.Left, n.Right)
		}
	case *ast.UnaryNode:
		if n.Operator == "-" {
			call("-", &ast.IntegerNode{}, n.Node)
		}
	}
}

// parseDecimal refuses the exponents that would take long to spell out.
func parseDecimal(text []byte) (decimal.Decimal, bool) {
	parts, ok := engine.SplitDecimal(text)
	d, err := decimal.NewFromString(string(text))
	return d, ok && err == nil && parts.Exponent < 1000 && parts.Exponent > -1000
}

func asDecimal(value any) (decimal.Decimal, bool) {
	switch v := value.(type) {
	case decimal.Decimal:
		return v, true
	case int:
		return decimal.NewFromInt(int64(v)), true
	case int64:
		return decimal.NewFromInt(v), true
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return decimal.NewFromFloat(v), true
		}
	}
	return decimal.Decimal{}, false
}

// narrow gives an int where one will do, since functions take those.
func narrow(d decimal.Decimal) any {
	if whole, err := strconv.Atoi(d.String()); err == nil {
		return whole
	}
	return d
}

func operate(operator string, a, b any) (any, error) {
	compares := strings.ContainsAny(operator, "<=>")
	x, xOK := asDecimal(a)
	y, yOK := asDecimal(b)
	switch list, isList := b.([]any); {
	case operator == "in" && isList:
		return slices.ContainsFunc(list, func(item any) bool {
			same, _ := operate("==", a, item)
			return same == true
		}), nil
	case operator == "in":
		return runtime.In(a, b), nil
	case xOK && yOK && compares:
		return holds(operator, x.Cmp(y)), nil
	case xOK && yOK:
		return calculate(operator, x, y)
	case operator == "==" || operator == "!=":
		if _, isText := a.(string); isText && yOK || xOK && b != nil {
			return nil, errors.New("a number is compared with something else: use decimal() or string() on one side")
		}
		return runtime.Equal(a, b) == (operator == "=="), nil
	case (a == nil || b == nil) && compares:
		return false, nil
	case a == nil || b == nil:
		return nil, nil
	}
	return operateOnOthers(operator, a, b)
}

func calculate(operator string, x, y decimal.Decimal) (any, error) {
	switch {
	case operator == "+":
		return narrow(x.Add(y)), nil
	case operator == "-":
		return narrow(x.Sub(y)), nil
	case operator == "*":
		return narrow(x.Mul(y)), nil
	case operator == "**" || operator == "^":
		return power(x, y)
	case y.IsZero():
		return nil, errors.New("division by zero")
	case operator == "%":
		return narrow(x.Mod(y)), nil
	}
	return narrow(x.DivRound(y, quotientDigits)), nil
}

// power is exact for a whole exponent, up to maxPowerDigits, and otherwise a float.
func power(x, y decimal.Decimal) (any, error) {
	switch {
	case y.IsZero():
		return 1, nil
	case !y.IsInteger() || y.Abs().InexactFloat64()*float64(len(x.String())) > maxPowerDigits:
		return math.Pow(x.InexactFloat64(), y.InexactFloat64()), nil
	case y.IsNegative():
		return calculate("/", decimal.NewFromInt(1), x.Pow(y.Neg()))
	}
	return narrow(x.Pow(y)), nil
}

// operateOnOthers is for text and times. The machine turns a panic of these functions into an error.
func operateOnOthers(operator string, a, b any) (any, error) {
	switch operator {
	case "+":
		return runtime.Add(a, b), nil
	case "-":
		return runtime.Subtract(a, b), nil
	case "*":
		return runtime.Multiply(a, b), nil
	case "<", ">=":
		return runtime.Less(a, b) == (operator == "<"), nil
	case ">", "<=":
		return runtime.More(a, b) == (operator == ">"), nil
	}
	return nil, fmt.Errorf("%s needs two numbers: use decimal() on text", operator)
}
