// Package expr compiles the expressions of COLMAP, FILTER, WHERE and SQLEXEC
// into closures, once for a source table.
//
// Names, keywords and constant formats are resolved when compiling. A compiled
// expression is safe for concurrent use, each goroutine with its own Frame. An
// input that is NULL, missing or invalid makes the result the same, except
// where a function exists to test for that.
package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Frame is what an expression is evaluated against.
type Frame struct {
	Record *trail.Record
	// Row is the image that a column's name means. Rest supplies the columns that it leaves out.
	Row, Rest trail.Row
	// Old says that Row is a before image.
	Old bool
	// Key lists the source columns that identify a row.
	Key       []int
	LastError *apply.Error
	// Results has an element for each SQLEXEC, with no Row if it gave none.
	Results []apply.Result
	Arena   value.Arena
	// stack holds the arguments of the calls under way.
	stack   []value.Value
	scratch []byte
}

// Func computes a value.
type Func func(*Frame) value.Value

// Scope is what the names in an expression can mean.
type Scope struct {
	// Source is nil when only the expression's form is checked.
	Source *trail.Table
	// Open says that the source may have columns that its definition does not list.
	Open bool
	// Target may be nil. It helps to tell a quoted column of an open source from a literal.
	Target *apply.Table
	// Width is the size of the column that receives the result, or 0.
	Width int
	// Calls are the IDs of the SQLEXECs that have run by then.
	Calls   []param.Ident
	Process Process
}

// Expr is a compiled expression.
type Expr struct {
	Eval Func
	// Columns lists the source columns that it reads, and Calls the SQLEXECs.
	Columns, Calls []int
	// Copy is the source column, if the expression is no more than that; otherwise -1.
	Copy int
	// Unlisted are the names that an open source's definition lacks.
	Unlisted []param.Ident
	// Results are the uses of a SQLEXEC's results.
	Results []*param.Column
	// Volatile says that the result depends on more than the row's values and its table.
	// Passing says that it is also sure to differ among the records of one row, as a time does.
	Volatile, Passing bool
	// ReadsOld says that it uses @BEFORE, and Ranged that it uses @RANGE.
	ReadsOld, Ranged bool
}

// Compile returns the expression's code, which must not be run if there are problems.
func Compile(e param.Expr, scope Scope) (*Expr, param.Problems) {
	c := &compiler{Scope: scope, out: &Expr{Copy: -1}}
	c.out.Eval = c.compile(e)
	if name, ok := e.(*param.Column); ok && name.Qualifier.Name == "" && len(c.out.Columns) == 1 {
		c.out.Copy = c.out.Columns[0]
	}
	return c.out, c.problems
}

type compiler struct {
	Scope
	out      *Expr
	problems param.Problems
}

// fail notes a problem, and returns code to stand in for what could not be compiled.
func (c *compiler) fail(at param.Pos, suggestion, format string, args ...any) Func {
	c.problems = append(c.problems, param.Problem{Pos: at, Message: fmt.Sprintf(format, args...), Suggestion: suggestion})
	return constant(value.In(value.Missing))
}

func constant(v value.Value) Func { return func(*Frame) value.Value { return v } }

func (c *compiler) compile(e param.Expr) Func {
	switch e := e.(type) {
	case *param.Number:
		n := value.Text(e.Text).Number()
		if n.State() != value.Present {
			return c.fail(e.Pos, "", "the number %.40s is out of range", e.Text)
		}
		return constant(n)
	case *param.String:
		return c.literal(e.Pos, e.Value)
	case *param.Column:
		return c.name(e)
	case *param.State:
		if e.Name == "NULL" {
			return constant(value.In(value.Null))
		}
		return c.fail(e.Pos, "write column = @"+e.Name, "@%s is not a value", e.Name)
	case *param.Call:
		return c.call(e)
	case *param.Unary:
		return c.unary(e)
	case *param.Binary:
		return c.binary(e)
	}
	return c.fail(e.At(), "", "this is not an expression")
}

func (c *compiler) all(args []param.Expr) []Func {
	out := make([]Func, len(args))
	for i, arg := range args {
		out[i] = c.compile(arg)
	}
	return out
}

// name compiles a column, a SQLEXEC's result, or a literal in double quotes.
func (c *compiler) name(e *param.Column) Func {
	switch q := e.Qualifier; {
	case q.Name == "":
	case slices.ContainsFunc(c.Calls, func(id param.Ident) bool { return q.Is(id.Name) }):
		return c.result(e)
	case q.Is("BEFORE"):
		c.out.ReadsOld = true
		return c.image(e.Ident, beforeImage)
	case q.Is("AFTER"):
		return c.image(e.Ident, afterImage)
	default:
		return c.fail(q.Pos, "give a SQLEXEC that ID; one that a filter uses needs BEFOREFILTER",
			"no SQLEXEC named %s has run at this point", q)
	}
	if c.find(e.Ident) < 0 {
		if e.Is("NULL") && !e.Quoted {
			return constant(value.In(value.Null))
		}
		if e.Quoted && !c.mayBeColumn(e.Name) {
			return c.literal(e.Pos, e.Name)
		}
	}
	i, ok := c.column(e.Ident)
	if !ok {
		return constant(value.In(value.Missing))
	}
	kind := c.Source.Columns[i].Kind
	return func(f *Frame) value.Value {
		v := f.Row.At(i)
		if v.State == trail.Absent {
			v = f.Rest.At(i)
		}
		return value.Of(v, kind)
	}
}

// mayBeColumn reports whether a quoted name that is not exactly a source column could still be meant as one.
func (c *compiler) mayBeColumn(name string) bool {
	return c.find(param.Ident{Name: name}) >= 0 || c.Open && c.Target != nil && c.Target.Column(name) >= 0
}

func (c *compiler) find(name param.Ident) int {
	if c.Source == nil {
		return -1
	}
	return Find(name, len(c.Source.Columns), func(i int) string { return c.Source.Columns[i].Name })
}

// Find returns which of n names is meant: the exact one, else the first that differs only in case, else -1.
func Find(name param.Ident, n int, nameOf func(int) string) int {
	found := -1
	for i := range n {
		if nameOf(i) == name.Name {
			return i
		}
		if found < 0 && name.Is(nameOf(i)) {
			found = i
		}
	}
	return found
}

// column resolves a source column and notes its use.
func (c *compiler) column(name param.Ident) (int, bool) {
	i := c.find(name)
	switch {
	case i >= 0:
		if !slices.Contains(c.out.Columns, i) {
			c.out.Columns = append(c.out.Columns, i)
		}
	case c.Source == nil:
	case c.find(param.Ident{Name: name.Name}) >= 0:
		c.fail(name.Pos, "leave the quotes out for the column, or use single quotes for a literal",
			"%s differs only in case from a column of %s", name, c.Source.Name)
	case c.Open:
		c.out.Unlisted = append(c.out.Unlisted, name)
	default:
		names := make([]string, len(c.Source.Columns))
		for i, column := range c.Source.Columns {
			names[i] = column.Name
		}
		c.fail(name.Pos, param.Suggest(name.Name, names), "source table %s has no column %s", c.Source.Name, name)
	}
	return i, i >= 0
}

// picker chooses a column's value from a record's images.
type picker func(f *Frame, column int) trail.Value

func afterImage(f *Frame, i int) trail.Value { return f.Record.After.At(i) }

// beforeImage takes a key column that an update's before image leaves out from its after image, as it did not change.
func beforeImage(f *Frame, i int) trail.Value {
	v := f.Record.Before.At(i)
	if v.State == trail.Absent && f.Record.Op == trail.OpUpdate && slices.Contains(f.Key, i) {
		return afterImage(f, i)
	}
	return v
}

func beforeElseAfter(f *Frame, i int) trail.Value {
	if v := f.Record.Before.At(i); v.State != trail.Absent {
		return v
	}
	return afterImage(f, i)
}

func (c *compiler) image(name param.Ident, pick picker) Func {
	c.out.Volatile = true
	i, ok := c.column(name)
	if !ok {
		return constant(value.In(value.Missing))
	}
	kind := c.Source.Columns[i].Kind
	return func(f *Frame) value.Value { return value.Of(pick(f, i), kind) }
}

// word returns the text of a literal, in either kind of quotes, or of a bare keyword.
func word(e param.Expr) (string, bool) {
	switch e := e.(type) {
	case *param.String:
		return e.Value, true
	case *param.Column:
		return e.Name, e.Qualifier.Name == ""
	case *param.State:
		return e.Name, true
	}
	return "", false
}

// keyword returns which of the choices an argument is, in any letter case, or notes a problem and returns "".
func (c *compiler) keyword(e param.Expr, choices ...string) string {
	text, _ := word(e)
	if upper := strings.ToUpper(text); slices.Contains(choices, upper) {
		return upper
	}
	suggestion := param.Suggest(text, choices)
	if text == "" {
		c.fail(e.At(), suggestion, "expected one of %s", strings.Join(choices, ", "))
	} else {
		c.fail(e.At(), suggestion, "%q is not one of %s", text, strings.Join(choices, ", "))
	}
	return ""
}
