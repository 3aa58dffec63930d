package postgres

import (
	"cmp"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// array is one column of many rows, sent as a binary array: of its own type if
// that has a form for every value, else of text that the statement casts. Either
// way a value is one element, so an array-typed column is not flattened.
type array struct {
	column, count, nulls int
	form                 *form
	// fields has the encoded values.
	fields []byte
}

func newArray(c *apply.Column, rows []trail.Row, column int) *array {
	a := emptyArray(c, rows, column)
	fill(rows, a)
	return a
}

// emptyArray has room for a column of rows, if the first value is a usual one.
func emptyArray(c *apply.Column, rows []trail.Row, column int) *array {
	const fixedField, longestGuess = 12, 256
	a := &array{column: column, count: len(rows), form: cmp.Or(formOf(c), textForm)}
	if c.Kind == trail.KindInt {
		// A key that is too large for its column is then merely not found.
		a.form = bigintForm
	}
	field := fixedField
	if a.form.oid == pgtype.TextOID && len(rows) > 0 {
		field += min(len(rows[0].At(column).Text), longestGuess)
	}
	a.fields = make([]byte, 0, field*len(rows))
	return a
}

// fill encodes rows into their arrays. It goes a row at a time, since a column at a time misses the cache on wide rows.
func fill(rows []trail.Row, arrays ...*array) {
	for i, row := range rows {
		for _, a := range arrays {
			v := row.At(a.column)
			if v.State != trail.Present {
				a.nulls++
			}
			var ok bool
			if a.fields, ok = a.form.appendField(a.fields, v); !ok {
				a.form, a.fields, a.nulls = textForm, a.fields[:0], 0
				fill(rows[:i+1], a)
			}
		}
	}
}

// appendTo appends the array as a parameter, length first.
func (a *array) appendTo(dst []byte) []byte {
	const header = 5 * 4
	// The length, one dimension, whether there are NULLs, the element type, the count and the lower bound.
	for _, word := range [...]uint32{uint32(header + len(a.fields)), 1, uint32(min(a.nulls, 1)), a.form.oid, uint32(a.count), 1} {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	return append(dst, a.fields...)
}

// decodeRow puts a result's values at their columns' places in a row of some width.
func decodeRow(values [][]byte, columns []int, width int) trail.Row {
	if len(columns) == 0 {
		return trail.Row{}
	}
	row := make(trail.Row, width)
	for i, c := range columns {
		row[c] = decodeValue(values[i])
	}
	return row
}

func decodeValue(value []byte) trail.Value {
	if value == nil {
		return trail.NullValue()
	}
	return trail.Text(string(value))
}
