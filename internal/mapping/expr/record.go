package expr

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

func recordFunctions() []Function {
	return []Function{
		{"BEFORE", "column", "The column's old value. `BEFORE.column` is the same.", "", "", exactly(1), buildBefore},
		{"AFTER", "column", "The column's new value; missing if an update leaves it out.", "", "", exactly(1), imager(afterImage)},
		{"BEFOREAFTER", "column", "The old value if the record has one, otherwise the new.",
			"", "", exactly(1), imager(beforeElseAfter)},
		{"RANGE", "part, parts [, column]...",
			"1 if the row's old key, or the old values of these columns, hash to this part; otherwise 0. " +
				"A table with no key falls into one part as a whole.",
			"@RANGE(1, 1)", "1", atLeast(2), buildRange},
		{"TOKEN", "'name'", "A token that the source attached to the record, or missing.", "", "", exactly(1), buildToken},
		{"GETVAL", "id.name", "A result of the SQLEXEC with that ID; missing if it found no row. `id.name` is the same.",
			"", "", exactly(1), buildResult},
		{"GETENV", "'type' [, 'key']", "A fact about the record, its transaction, the last error or the process.",
			"", "", between(1, 4), buildEnvironment},
	}
}

func buildBefore(c *compiler, e *param.Call) Func {
	c.out.ReadsOld = true
	return c.imageOf(e, e.Args[0], beforeImage)
}

func imager(pick picker) func(*compiler, *param.Call) Func {
	return func(c *compiler, e *param.Call) Func { return c.imageOf(e, e.Args[0], pick) }
}

func (c *compiler) imageOf(e *param.Call, arg param.Expr, pick picker) Func {
	name, ok := arg.(*param.Column)
	if !ok || name.Qualifier.Name != "" {
		return c.fail(arg.At(), "", "@%s takes a column's name here", e.Name)
	}
	return c.image(name.Ident, pick)
}

// buildRange hashes with CRC-32, which must never change: groups that split a table rely on it.
func buildRange(c *compiler, e *param.Call) Func {
	c.out.Ranged, c.out.Volatile = true, true
	part, parts := wholeLiteral(e.Args[0]), wholeLiteral(e.Args[1])
	if part < 1 || part > parts {
		return c.fail(e.Pos, "write it as in @RANGE(1, 3)", "@RANGE takes two whole numbers, the first from 1 up to the second")
	}
	var columns []Func
	for _, arg := range e.Args[2:] {
		columns = append(columns, c.imageOf(e, arg, beforeElseAfter))
	}
	if columns == nil {
		return func(f *Frame) value.Value {
			base := len(f.stack)
			for _, i := range f.Key {
				f.stack = append(f.stack, value.Of(beforeElseAfter(f, i), f.Record.Table.Columns[i].Kind))
			}
			return inRange(f, base, part, parts)
		}
	}
	return func(f *Frame) value.Value {
		base := len(f.stack)
		for _, column := range columns {
			f.stack = append(f.stack, column(f))
		}
		return inRange(f, base, part, parts)
	}
}

// inRange pops the values above base, and says whether their hash falls into the part.
func inRange(f *Frame, base int, part, parts int64) value.Value {
	values := f.stack[base:]
	f.stack = f.stack[:base]
	// Each value is hashed alone and the hashes are added, since a source with
	// no definitions may list the key's columns in any order.
	var sum uint64
	for _, v := range values {
		if v.State() > value.Null {
			return v
		}
		f.scratch = append(f.scratch[:0], v.String(&f.Arena)...)
		sum += uint64(crc32.ChecksumIEEE(f.scratch))
	}
	const golden = 0x9E3779B97F4A7C15 // spreads the CRC's regular low bits
	return value.Bool(int64(sum*golden>>33)%parts == part-1)
}

func wholeLiteral(e param.Expr) int64 {
	if literal, ok := e.(*param.Number); ok {
		if n, whole := value.Text(literal.Text).Whole(); whole {
			return n
		}
	}
	return 0
}

func buildToken(c *compiler, e *param.Call) Func {
	c.out.Volatile = true
	name, ok := word(e.Args[0])
	if !ok {
		return c.fail(e.Pos, "write @TOKEN('name')", "@TOKEN takes a token's name")
	}
	return func(f *Frame) value.Value { return token(f, name) }
}

func token(f *Frame, name string) value.Value {
	for _, t := range f.Record.Tokens {
		if strings.EqualFold(t.Name, name) {
			return value.Of(trail.Text(t.Value), trail.KindText)
		}
	}
	return value.In(value.Missing)
}

func buildResult(c *compiler, e *param.Call) Func {
	if name, ok := e.Args[0].(*param.Column); ok && name.Qualifier.Name != "" {
		return c.name(name)
	}
	if call, ok := e.Args[0].(*param.Call); ok { // as in @GETVAL(@GETENV(...))
		return c.call(call)
	}
	return c.fail(e.Pos, "write @GETVAL(id.column)", "@GETVAL takes a SQLEXEC's ID and one of its results")
}

// result compiles id.column. Which columns a SQLEXEC gives is known only once it has run.
func (c *compiler) result(e *param.Column) Func {
	call := slices.IndexFunc(c.Calls, func(id param.Ident) bool { return e.Qualifier.Is(id.Name) })
	c.out.Calls, c.out.Results, c.out.Volatile = append(c.out.Calls, call), append(c.out.Results, e), true
	return func(f *Frame) value.Value {
		r := &f.Results[call]
		if r.Row == nil {
			return value.In(value.Missing)
		}
		i := FindResult(e.Ident, r.Columns)
		if i < 0 {
			return value.Invalidf(errpolicy.ColumnMissing, "SQLEXEC %s gives no column %s", e.Qualifier, e.Ident)
		}
		return value.Of(r.Row.At(i), r.Columns[i].Kind)
	}
}

// FindResult returns which of a SQLEXEC's columns a name means, or -1.
func FindResult(name param.Ident, columns []trail.Column) int {
	if len(columns) == 1 && name.Is("RETURN_VALUE") {
		return 0
	}
	return Find(name, len(columns), func(i int) string { return columns[i].Name })
}
