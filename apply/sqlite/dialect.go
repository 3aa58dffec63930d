package sqlite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// quote uses backticks, because SQLite takes an unknown name in double quotes for a string.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// dialect compares as the columns' collations do, which suits a unique key.
type dialect struct{}

func (dialect) Quote(name string) string { return quote(name) }

// Value leaves its placeholder unnumbered, since SQLite takes quadratic time over many numbered ones.
func (dialect) Value(_ *apply.Column, next func() int) string {
	next()
	return "?"
}

func (dialect) Equal(c *apply.Column, next func() int) string {
	if c.Base == baseAny {
		return quote(c.Name) + " IN (" + placeholder(next) + ", " + placeholder(next) + ")"
	}
	return quote(c.Name) + " = " + placeholder(next)
}

// Same tells 'a' from 'A' whatever the collation. Its first test is for an index to use.
func (dialect) Same(c *apply.Column, next func() int) string {
	same := func() string {
		test := quote(c.Name) + " IS " + placeholder(next)
		if c.Exact {
			return test
		}
		return test + " AND " + test + " COLLATE BINARY"
	}
	if c.Base == baseAny {
		return "(" + same() + " OR " + same() + ")"
	}
	return same()
}

func placeholder(next func() int) string { return "?" + strconv.Itoa(next()) }

// appendValues appends the arguments that go with Value for some columns of a row.
func appendValues(args []capi.Value, t *apply.Table, columns []int, row trail.Row) ([]capi.Value, error) {
	for _, i := range columns {
		c := &t.Columns[i]
		v, err := encode(c, row.At(i))
		if err != nil {
			return args, err
		}
		// Left to itself, SQLite would replace NULL in an INTEGER PRIMARY KEY with a number.
		if v.Class == capi.Null && len(t.Uniques) > 0 && t.Uniques[0].Primary && slices.Contains(t.Uniques[0].Columns, i) {
			return args, apply.Errorf(errpolicy.NullInserted, "NOT NULL constraint failed: %s.%s", t.Name.Table, c.Name)
		}
		args = append(args, v)
	}
	return args, nil
}

// appendTests appends the arguments that go with Equal and Same. It reports
// false for a value that its column cannot hold, and that so finds no row.
func appendTests(args []capi.Value, t *apply.Table, w apply.Where, row trail.Row) ([]capi.Value, bool) {
	for _, columns := range [...][]int{w.Match, w.Guard} {
		for _, i := range columns {
			c := &t.Columns[i]
			v, err := encode(c, row.At(i))
			if err != nil {
				return args, false
			}
			if args = append(args, v); c.Base == baseAny {
				args = append(args, otherForm(row.At(i), v))
			}
		}
	}
	return args, true
}
