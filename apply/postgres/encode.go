package postgres

import (
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// array is one column of many rows, sent as a binary array: of bigint if all
// its values are plain integers, else of text that the statement casts. Either
// way a value is one element, so an array-typed column is not flattened.
type array struct {
	rows   []trail.Row
	column int
	// ints has the parsed values, if they are integers.
	ints  []int64
	nulls int
}

func newArray(c *apply.Column, rows []trail.Row, column int) *array {
	a := &array{rows: rows, column: column}
	if c.Kind == trail.KindInt {
		a.ints = make([]int64, len(rows))
	}
	for i, row := range rows {
		v := row.At(column)
		if v.State != trail.Present {
			a.nulls++
		} else if a.ints != nil {
			var ok bool
			if a.ints[i], ok = parseInt(v.Text); !ok {
				a.ints = nil
			}
		}
	}
	return a
}

// parseInt reads an integer of up to 18 digits.
func parseInt(text string) (n int64, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	for i := range len(digits) {
		d := digits[i] - '0'
		if d > 9 {
			return 0, false
		}
		n = n*10 + int64(d)
	}
	if negative {
		n = -n
	}
	return n, digits != "" && len(digits) <= 18
}

// appendTo appends the array as a parameter, length first.
func (a *array) appendTo(dst []byte) []byte {
	start := len(dst)
	element := uint32(pgtype.TextOID)
	if a.ints != nil {
		element = pgtype.Int8OID
	}
	// The length to come, one dimension, whether there are NULLs, the element type, the count and the lower bound.
	for _, word := range [...]uint32{0, 1, uint32(min(a.nulls, 1)), element, uint32(len(a.rows)), 1} {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	for i, row := range a.rows {
		if a.ints != nil && (a.nulls == 0 || row.At(a.column).State == trail.Present) {
			dst = binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 8), uint64(a.ints[i]))
		} else {
			dst = appendValue(dst, row.At(a.column))
		}
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// copyChunk is the size at which a CopyData message is closed, so that the server can start on it.
const copyChunk = 64 << 10

// copyEscapes has, for each byte that COPY's text format reserves, the letter that stands for it.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// copyRows queues the data of the COPY that was queued last.
func (w *wire) copyRows(s *apply.Statement) {
	start := w.open('d')
	for i := range s.Rows {
		if len(w.out)-start >= copyChunk {
			w.seal(start)
			start = w.open('d')
		}
		out, row := w.out, s.Rows[i].New
		for _, c := range s.Set {
			out = append(appendCopyValue(out, row.At(c)), '\t')
		}
		out[len(out)-1] = '\n'
		w.out = out
	}
	w.seal(start)
	w.out = append(w.out, copyDoneMessage...)
}

func appendCopyValue(dst []byte, v trail.Value) []byte {
	if v.State != trail.Present {
		return append(dst, `\N`...)
	}
	text, from := v.Text, 0
	for i := range len(text) {
		if letter := copyEscapes[text[i]]; letter != 0 {
			dst = append(append(dst, text[from:i]...), '\\', letter)
			from = i + 1
		}
	}
	return append(dst, text[from:]...)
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
