// Package rowsql holds what targets share that run one prepared statement for
// each row: the shapes of their SQL, and the keys by which they cache it.
//
// Names reach SQL only through Dialect.Quote, and values only as placeholders,
// which are numbered from left to right.
package rowsql

import (
	"encoding/binary"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// Dialect spells the parts of a statement that differ between databases.
// Each call of next takes one more placeholder and returns its number.
type Dialect interface {
	Quote(name string) string
	// Value is the expression for a value of the column.
	Value(c *apply.Column, next func() int) string
	// Equal tests the column against a value that is not NULL.
	Equal(c *apply.Column, next func() int) string
	// Same tests the column against a value, NULL being equal to NULL.
	Same(c *apply.Column, next func() int) string
}

// Name returns a quoted, qualified name.
func Name(d Dialect, n trail.Name) string {
	if n.Schema == "" {
		return d.Quote(n.Table)
	}
	return d.Quote(n.Schema) + "." + d.Quote(n.Table)
}

// Builder writes one statement about one table.
type Builder struct {
	text    strings.Builder
	dialect Dialect
	table   *apply.Table
	params  int
	tests   int
}

// On starts a statement.
func On(d Dialect, t *apply.Table) *Builder { return &Builder{dialect: d, table: t} }

func (b *Builder) String() string { return b.text.String() }

// Next takes a placeholder and returns its number.
func (b *Builder) Next() int {
	b.params++
	return b.params
}

// Add appends SQL as it is.
func (b *Builder) Add(sql ...string) *Builder {
	for _, s := range sql {
		b.text.WriteString(s)
	}
	return b
}

// Table appends words, then the table's name.
func (b *Builder) Table(words string) *Builder {
	return b.Add(words, " ", Name(b.dialect, b.table.Name))
}

// List appends the spelling of each column, with commas between.
func (b *Builder) List(columns []int, spell func(c *apply.Column) string) *Builder {
	for n, i := range columns {
		if n > 0 {
			b.Add(", ")
		}
		b.Add(spell(&b.table.Columns[i]))
	}
	return b
}

// Names appends the columns' names.
func (b *Builder) Names(columns []int) *Builder {
	return b.List(columns, func(c *apply.Column) string { return b.dialect.Quote(c.Name) })
}

// Values appends the column list and VALUES clause of an insert of some rows.
func (b *Builder) Values(set []int, rows int) *Builder {
	b.Add(" (").Names(set).Add(") VALUES ")
	for r := range rows {
		if r > 0 {
			b.Add(", ")
		}
		b.Add("(").List(set, func(c *apply.Column) string { return b.dialect.Value(c, b.Next) }).Add(")")
	}
	return b
}

// Set appends an update's SET clause.
func (b *Builder) Set(set []int) *Builder {
	return b.Add(" SET ").List(set, func(c *apply.Column) string {
		return b.dialect.Quote(c.Name) + " = " + b.dialect.Value(c, b.Next)
	})
}

// And appends one test to the WHERE clause, which it opens if need be.
func (b *Builder) And(test string) *Builder {
	if b.tests++; b.tests == 1 {
		return b.Add(" WHERE ", test)
	}
	return b.Add(" AND ", test)
}

// Where appends the tests of Match, then those of Guard.
func (b *Builder) Where(w apply.Where) *Builder {
	for _, i := range w.Match {
		b.And(b.dialect.Equal(&b.table.Columns[i], b.Next))
	}
	for _, i := range w.Guard {
		b.And(b.dialect.Same(&b.table.Columns[i], b.Next))
	}
	return b
}

// Scan appends all of a scan that follows its select list, except its limit.
func (b *Builder) Scan(s apply.Scan) *Builder {
	b.Table(" FROM")
	for _, cond := range s.Conditions {
		c := &b.table.Columns[cond.Column]
		b.And(b.dialect.Quote(c.Name) + " " + string(cond.Is) + " " + b.dialect.Value(c, b.Next))
	}
	if len(s.OrderBy) > 0 {
		b.Add(" ORDER BY ").Names(s.OrderBy)
	}
	return b
}

// Shape identifies a statement without the cost of writing its SQL.
type Shape struct {
	table   *apply.Table
	purpose string
	columns string
}

// ShapeOf returns the shape of a statement that has a purpose and depends on some lists of numbers.
func ShapeOf(t *apply.Table, purpose string, lists ...[]int) Shape {
	key := make([]byte, 0, 64)
	for _, list := range lists {
		key = binary.AppendUvarint(key, uint64(len(list)))
		for _, n := range list {
			key = binary.AppendUvarint(key, uint64(n))
		}
	}
	return Shape{t, purpose, string(key)}
}
