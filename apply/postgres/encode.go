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
	rows   []trail.Row
	column int
	nulls  int
	form   *form
	// fields has the values already encoded, unless they are text.
	fields []byte
}

func newArray(c *apply.Column, rows []trail.Row, column int) *array {
	a := &array{rows: rows, column: column, form: cmp.Or(formOf(c), textForm)}
	if c.Kind == trail.KindInt {
		// A key that is too large for its column is then merely not found.
		a.form = bigintForm
	}
	for _, row := range rows {
		if row.At(column).State != trail.Present {
			a.nulls++
		}
	}
	if a.form.oid != pgtype.TextOID {
		const usualField = 12
		var ok bool
		if a.fields, ok = a.appendFields(make([]byte, 0, usualField*len(rows))); !ok {
			a.form, a.fields = textForm, nil
		}
	}
	return a
}

func (a *array) appendFields(dst []byte) (_ []byte, ok bool) {
	for _, row := range a.rows {
		if dst, ok = a.form.appendField(dst, row.At(a.column)); !ok {
			return dst, false
		}
	}
	return dst, true
}

// appendTo appends the array as a parameter, length first.
func (a *array) appendTo(dst []byte) []byte {
	start := len(dst)
	// The length to come, one dimension, whether there are NULLs, the element type, the count and the lower bound.
	for _, word := range [...]uint32{0, 1, uint32(min(a.nulls, 1)), a.form.oid, uint32(len(a.rows)), 1} {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	if dst = append(dst, a.fields...); a.fields == nil {
		dst, _ = a.appendFields(dst)
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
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
