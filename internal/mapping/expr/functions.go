package expr

import (
	"slices"

	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

// Function is one line of the table that drives the compiler, its suggestions and docs/functions.md.
type Function struct {
	Name string
	// Args shows the arguments, and Doc says what the result is, in Markdown.
	Args, Doc string
	// Example gives Result, whatever the record.
	Example, Result string
	arity           arity
	build           func(c *compiler, call *param.Call) Func
}

// arity allows least arguments, and more in steps, up to most.
type arity struct{ least, most, step int }

const unlimited = -1

func exactly(n int) arity           { return arity{n, n, 1} }
func between(least, most int) arity { return arity{least, most, 1} }
func atLeast(n int) arity           { return arity{n, unlimited, 1} }
func thenPairs(n int) arity         { return arity{n, unlimited, 2} }

func (a arity) allows(n int) bool {
	return n >= a.least && (a.most == unlimited || n <= a.most) && (n-a.least)%a.step == 0
}

// Functions lists every function.
func Functions() []Function {
	return slices.Concat(choiceFunctions(), textFunctions(), numberFunctions(), dateFunctions(), recordFunctions())
}

func (c *compiler) call(e *param.Call) Func {
	functions := Functions()
	i := slices.IndexFunc(functions, func(f Function) bool { return f.Name == e.Name })
	switch {
	case e.Name == "DDL":
		return c.fail(e.Pos, "use a literal", "@DDL is not supported: no DDL statement passes through a MAP")
	case i < 0:
		names := make([]string, len(functions))
		for i, f := range functions {
			names[i] = "@" + f.Name
		}
		return c.fail(e.Pos, param.Suggest("@"+e.Name, names), "unknown function @%s", e.Name)
	case !functions[i].arity.allows(len(e.Args)):
		return c.fail(e.Pos, "write @"+e.Name+"("+functions[i].Args+")", "@%s cannot take %d arguments", e.Name, len(e.Args))
	}
	return functions[i].build(c, e)
}

// strict makes a function that is called only if all its arguments are present.
func strict(compute func(f *Frame, args []value.Value) value.Value) func(*compiler, *param.Call) Func {
	return func(c *compiler, e *param.Call) Func { return whenPresent(c.all(e.Args), compute) }
}

func whenPresent(args []Func, compute func(f *Frame, args []value.Value) value.Value) Func {
	return func(f *Frame) value.Value {
		base := len(f.stack)
		var result value.Value
		for _, arg := range args {
			v := arg(f)
			result = value.Worse(result, v)
			f.stack = append(f.stack, v)
		}
		if result.State() == value.Present {
			result = compute(f, f.stack[base:])
		}
		f.stack = f.stack[:base]
		return result
	}
}
