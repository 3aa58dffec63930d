package expr

import (
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

var arithmetic = map[param.Operator]func(a, b value.Value) value.Value{
	param.OpAdd: value.Add, param.OpSub: value.Subtract, param.OpMul: value.Multiply,
	param.OpDiv: value.Divide, param.OpRem: value.Remainder,
}

// comparisons has each operator's result when the left side is below, equal to and above the right.
var comparisons = map[param.Operator][3]bool{
	param.OpEq: {false, true, false}, param.OpNe: {true, false, true},
	param.OpLt: {true, false, false}, param.OpLe: {true, true, false},
	param.OpGt: {false, false, true}, param.OpGe: {false, true, true},
}

func (c *compiler) unary(e *param.Unary) Func {
	x := c.compile(e.X)
	if e.Op == param.OpNeg {
		return func(f *Frame) value.Value { return value.Subtract(value.Int(0), x(f)) }
	}
	return func(f *Frame) value.Value {
		holds, v := x(f).Truth()
		if v.State() != value.Present {
			return v
		}
		return value.Bool(!holds)
	}
}

func (c *compiler) binary(e *param.Binary) Func {
	if state, ok := e.Y.(*param.State); ok {
		return c.stateTest(e, e.X, state)
	}
	if state, ok := e.X.(*param.State); ok {
		return c.stateTest(e, e.Y, state)
	}
	x, y := c.compile(e.X), c.compile(e.Y)
	if op, ok := arithmetic[e.Op]; ok {
		return func(f *Frame) value.Value { return op(x(f), y(f)) }
	}
	results, ok := comparisons[e.Op]
	if !ok {
		return logic(e.Op, x, y)
	}
	return func(f *Frame) value.Value {
		order, v := value.Compare(x(f), y(f))
		if v.State() != value.Present {
			return v
		}
		return value.Bool(results[order+1])
	}
}

// logic compiles AND or OR. A side that settles the result does so even if the other is NULL or missing.
func logic(op param.Operator, x, y Func) Func {
	settles := op == param.OpOr
	return func(f *Frame) value.Value {
		holds, a := x(f).Truth()
		if a.State() == value.Invalid {
			return a
		}
		if a.State() == value.Present && holds == settles {
			return value.Bool(settles)
		}
		holds, b := y(f).Truth()
		if b.State() == value.Present && (holds == settles || a.State() == value.Present) {
			return value.Bool(holds)
		}
		return value.Worse(a, b)
	}
}

// stateTest compiles a comparison with @NULL, @PRESENT or @ABSENT. Here a NULL that the record carries is present.
func (c *compiler) stateTest(e *param.Binary, operand param.Expr, state *param.State) Func {
	if e.Op != param.OpEq && e.Op != param.OpNe {
		return c.fail(e.Pos, "", "@%s goes only with = and <>", state.Name)
	}
	x, want := c.compile(operand), e.Op == param.OpEq
	if state.Name != "NULL" {
		wantMissing := want == (state.Name == "ABSENT")
		return func(f *Frame) value.Value { return value.Bool(x(f).State() == value.Missing == wantMissing) }
	}
	return func(f *Frame) value.Value {
		v := x(f)
		if v.State() > value.Null {
			return v
		}
		return value.Bool(v.State() == value.Null == want)
	}
}
