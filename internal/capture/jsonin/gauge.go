package jsonin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	// MaxMessage is the size in bytes of the largest message.
	MaxMessage = 1 << 30
	// largeValue is how much of a value is read into memory before it is known to be within the limit.
	largeValue = 4 << 20
)

var errTooLarge = errors.New("the message is larger than the limit of 1 GiB")

// gauge measures a large value on disk before the JSON library is given the
// rest of it, so that one past the limit is refused in little time and memory.
type gauge struct {
	source io.Reader
	// begun returns what the library has of the value that it is reading.
	begun func() []byte
	dir   string
	limit int
	// rest is a nameless file with the rest of a measured value, and perhaps a little more.
	rest *os.File
	// failed is the error that ends the input, once rest has been read.
	failed error
}

func (g *gauge) Read(p []byte) (int, error) {
	if g.rest != nil {
		if n, err := g.rest.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		g.close()
	}
	if g.failed != nil {
		return 0, g.failed
	}
	var value extent
	if begun := g.begun(); len(begun) < largeValue || value.ends(begun) {
		return g.source.Read(p)
	}
	if err := g.measure(&value); err != nil {
		g.close()
		if g.failed = err; !errors.Is(err, errTooLarge) {
			g.failed = fmt.Errorf("spool a large message: %w", err)
		}
	}
	return g.Read(p)
}

// measure copies the source to rest until the value or the source ends.
func (g *gauge) measure(value *extent) (err error) {
	if g.rest, err = os.CreateTemp(g.dir, ".message"); err != nil {
		return err
	}
	if err := os.Remove(g.rest.Name()); err != nil {
		return err
	}
	buffer := make([]byte, readSize)
	for ended := false; !ended && g.failed == nil; {
		var n int
		n, g.failed = g.source.Read(buffer)
		if ended = value.ends(buffer[:n]); value.size > g.limit {
			return errTooLarge
		}
		if _, err := g.rest.Write(buffer[:n]); err != nil {
			return err
		}
	}
	_, err = g.rest.Seek(0, io.SeekStart)
	return err
}

func (g *gauge) close() {
	if g.rest != nil {
		_ = g.rest.Close() // it has no name, and is not read again
		g.rest = nil
	}
}

// extent finds the end of a value that comes in parts. It checks no syntax.
type extent struct {
	size, depth             int
	scalar, quoted, escaped bool
}

// ends takes the next part, and says whether the value ends in it. A line break ends a string, as an error.
func (e *extent) ends(part []byte) bool {
	if e.quoted && !e.escaped && bytes.IndexByte(part, '"') < 0 && bytes.IndexByte(part, '\\') < 0 &&
		bytes.IndexByte(part, '\n') < 0 {
		e.size += len(part)
		return false
	}
	for i, c := range part {
		ended := false
		switch {
		case e.escaped:
			e.escaped = false
		case e.quoted:
			e.quoted, e.escaped = c != '"', c == '\\'
			ended = c == '\n' || c == '"' && e.depth == 0
		case c == '"':
			e.quoted = true
		case c == '{' || c == '[':
			e.depth++
		case c == '}' || c == ']':
			e.depth--
			ended = e.depth <= 0
		case c <= ' ' || c == ',' || c == ':':
			ended = e.scalar
		default:
			e.scalar = e.depth == 0
		}
		if ended {
			e.size += i + 1
			return true
		}
	}
	e.size += len(part)
	return false
}
