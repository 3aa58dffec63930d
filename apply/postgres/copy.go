package postgres

import (
	"encoding/binary"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// copyChunk is the size at which a CopyData message is closed, so that the server can start on it.
const copyChunk = 64 << 10

// binaryCopyHeader is the format's signature, then no flags and no extension.
const binaryCopyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// queueCopy queues an insert as a COPY: in binary if every value has a binary form, otherwise as text.
func (c *conn) queueCopy(s *apply.Statement) {
	sql := "COPY " + qualified(s.Table.Name) + " (" + commas(names(s.Table, "", s.Set)) + ") FROM STDIN"
	if forms := copyForms(s); forms != nil {
		before := c.mark()
		c.query(sql+" (FORMAT binary)", nil, nil)
		if c.copyRows(s, binaryCopyHeader, forms.appendRow) {
			// An altered column would take the same bytes for another value.
			c.relied[s.Table.Stamp] = struct{}{}
			return
		}
		c.retract(before)
	}
	c.query(sql, nil, nil)
	c.copyRows(s, "", appendTextRow)
}

// rowEncoder appends some columns of a row, or reports that it cannot.
type rowEncoder func(dst []byte, row trail.Row, columns []int) ([]byte, bool)

// copyRows queues the data of the COPY that was queued last.
func (w *wire) copyRows(s *apply.Statement, header string, appendRow rowEncoder) (ok bool) {
	start := w.open('d')
	w.out = append(w.out, header...)
	for i := range s.Rows {
		if len(w.out)-start >= copyChunk {
			w.seal(start)
			start = w.open('d')
		}
		if w.out, ok = appendRow(w.out, s.Rows[i].New, s.Set); !ok {
			return false
		}
	}
	w.seal(start)
	w.out = append(w.out, copyDoneMessage...)
	return true
}

// rowForms has a form for each column that a statement sets.
type rowForms []*form

// copyForms returns nil if a column takes only text, or if a change to the table would go unnoticed.
func copyForms(s *apply.Statement) rowForms {
	forms := make(rowForms, len(s.Set))
	for i, c := range s.Set {
		if forms[i] = formOf(&s.Table.Columns[c]); forms[i] == nil || s.Table.Stamp == "" {
			return nil
		}
	}
	return forms
}

func (forms rowForms) appendRow(dst []byte, row trail.Row, columns []int) (_ []byte, ok bool) {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(columns)))
	for i, c := range columns {
		if dst, ok = forms[i].appendField(dst, row.At(c)); !ok {
			return dst, false
		}
	}
	return dst, true
}

func appendTextRow(dst []byte, row trail.Row, columns []int) ([]byte, bool) {
	for _, c := range columns {
		dst = append(appendCopyValue(dst, row.At(c)), '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst, true
}

// copyEscapes has, for each byte that COPY's text format reserves, the letter that stands for it.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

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
