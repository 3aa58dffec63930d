package expr

import (
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

func choiceFunctions() []Function {
	return []Function{
		{"IF", "condition, then, else", "`then` if the condition is not zero, otherwise `else`.",
			"@IF(2 > 1, 'yes', 'no')", "yes", exactly(3), buildEval},
		{"CASE", "value, test, result, ... [, default]",
			"The result after the first test that equals the value; otherwise the default, or missing.",
			"@CASE('b', 'a', 1, 'b', 2, 0)", "2", atLeast(3), buildCase},
		{"EVAL", "condition, result, ... [, default]",
			"The result after the first true condition; otherwise the default, or missing.",
			"@EVAL(1 > 2, 'a', 2 > 1, 'b')", "b", atLeast(2), buildEval},
		{"VALONEOF", "value, choice, ...", "1 if the value equals one of the choices, otherwise 0.",
			"@VALONEOF('NY', 'CA', 'NY')", "1", atLeast(2), buildOneOf},
		{"COLSTAT", "NULL | MISSING | INVALID", "That state, as a value.",
			"@COLSTAT(NULL)", "NULL", exactly(1), buildState},
		{"COLTEST", "column, state, ...",
			"1 if the column is in one of the states `PRESENT` (and not NULL), `NULL`, `MISSING` or `INVALID`; otherwise 0.",
			"@COLTEST(1 / 0, NULL, INVALID)", "1", atLeast(2), buildStateTest},
	}
}

// choices compiles pairs of a test and a result, and the default that may follow them.
func (c *compiler) choices(args []param.Expr) (pairs []Func, otherwise Func) {
	pairs = c.all(args)
	if last := len(pairs) - 1; last%2 == 0 {
		return pairs[:last], pairs[last]
	}
	return pairs, constant(value.In(value.Missing))
}

func buildEval(c *compiler, e *param.Call) Func {
	pairs, otherwise := c.choices(e.Args)
	return func(f *Frame) value.Value {
		for i := 0; i < len(pairs); i += 2 {
			holds, v := pairs[i](f).Truth()
			if holds {
				return pairs[i+1](f)
			}
			if v.State() != value.Present {
				return v
			}
		}
		return otherwise(f)
	}
}

func buildCase(c *compiler, e *param.Call) Func {
	subject := c.compile(e.Args[0])
	pairs, otherwise := c.choices(e.Args[1:])
	return func(f *Frame) value.Value {
		v := subject(f)
		for i := 0; i < len(pairs); i += 2 {
			order, fault := value.Compare(v, pairs[i](f))
			if fault.State() != value.Present {
				return fault
			}
			if order == 0 {
				return pairs[i+1](f)
			}
		}
		return otherwise(f)
	}
}

func buildOneOf(c *compiler, e *param.Call) Func {
	subject, choices := c.compile(e.Args[0]), c.all(e.Args[1:])
	return func(f *Frame) value.Value {
		v, result := subject(f), value.Bool(false)
		for _, choice := range choices {
			order, fault := value.Compare(v, choice(f))
			if fault.State() == value.Present && order == 0 {
				return value.Bool(true)
			}
			result = value.Worse(result, fault)
		}
		return result
	}
}

var states = map[string]value.State{
	"PRESENT": value.Present, "NULL": value.Null, "MISSING": value.Missing, "INVALID": value.Invalid,
}

func buildState(c *compiler, e *param.Call) Func {
	state := states[c.keyword(e.Args[0], "NULL", "MISSING", "INVALID")]
	if state == value.Invalid {
		return constant(value.Invalidf(errpolicy.InvalidValue, "@COLSTAT(INVALID) at %s was chosen", e.Origin()))
	}
	return constant(value.In(state))
}

func buildStateTest(c *compiler, e *param.Call) Func {
	subject := c.compile(e.Args[0])
	var listed [value.Invalid + 1]bool
	for _, arg := range e.Args[1:] {
		listed[states[c.keyword(arg, "PRESENT", "NULL", "MISSING", "INVALID")]] = true
	}
	return func(f *Frame) value.Value { return value.Bool(listed[subject(f).State()]) }
}
