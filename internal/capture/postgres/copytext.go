package postgres

import (
	"bytes"
	"errors"

	"github.com/cairn-cdc/cairn/trail"
)

var errCopyRow = errors.New("the source sent a malformed COPY row")

// copyParser reads the text form of COPY TO, of which the server sends one row at a time.
type copyParser struct {
	row trail.Row
	// unescaped holds the values of the row that had escapes.
	unescaped []byte
	emit      func(trail.Row) error
}

// newCopyParser returns a parser that passes each row to emit, which must keep nothing of it.
func newCopyParser(columns int, emit func(trail.Row) error) *copyParser {
	return &copyParser{row: make(trail.Row, columns), emit: emit}
}

// Write takes one row, with its newline.
func (p *copyParser) Write(line []byte) (int, error) {
	rest, whole := bytes.CutSuffix(line, []byte{'\n'})
	escapes := bytes.IndexByte(rest, '\\') >= 0
	p.unescaped = p.unescaped[:0]
	more := len(p.row) > 0 || len(rest) > 0
	for i := range p.row {
		if !more {
			return 0, errCopyRow
		}
		var field []byte
		if tab := bytes.IndexByte(rest, '\t'); tab >= 0 {
			field, rest = rest[:tab], rest[tab+1:]
		} else {
			field, more = rest, false
		}
		if p.row[i] = trail.Text(view(field)); escapes {
			p.row[i] = p.unescape(field)
		}
	}
	if more || !whole {
		return 0, errCopyRow
	}
	return len(line), p.emit(p.row)
}

// controls gives the character that a letter stands for after a backslash. COPY TO writes no numeric escapes.
var controls = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

func (p *copyParser) unescape(field []byte) trail.Value {
	if string(field) == `\N` {
		return trail.NullValue()
	}
	start := len(p.unescaped)
	for {
		i := bytes.IndexByte(field, '\\')
		if i < 0 || i == len(field)-1 {
			p.unescaped = append(p.unescaped, field...)
			return trail.Text(view(p.unescaped[start:]))
		}
		c := field[i+1]
		if control := controls[c]; control != 0 {
			c = control
		}
		p.unescaped, field = append(append(p.unescaped, field[:i]...), c), field[i+2:]
	}
}
