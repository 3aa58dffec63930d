package jsonin

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
)

const (
	schemaStart = `{"schema":`
	// emptyOpening stands in for an opening: the start of a message, up to the end of its schema.
	emptyOpening = schemaStart + "{}"
	// maxOpenings and maxOpening bound how many openings are remembered, and the size of each.
	maxOpenings, maxOpening = 64, 128 << 10
)

// abridger spares the syntax check the schemas that it has already passed, as they are most of
// Debezium's text. What follows one well-formed object is as valid as after any other.
type abridger struct {
	source   *bufio.Reader
	openings []string
	// enabled says that the Decoder takes a schema apart from its message.
	enabled bool
	// between says that the next byte other than space starts a message.
	between bool
	// omitted is the opening that the current message has lost, and stub what is still to be read in its place.
	omitted, stub string
}

// abridgedDecoder is a Decoder that can be given a message whose schema has been emptied, and that schema.
type abridgedDecoder interface {
	decodeAbridged(message, schema JSON) error
}

// Read stops at the end of a line once there are openings, so that it is asked again where a message starts.
func (a *abridger) Read(p []byte) (int, error) {
	if len(a.openings) == 0 {
		return a.source.Read(p)
	}
	if a.between {
		a.omit()
	}
	if a.stub != "" {
		n := copy(p, a.stub)
		a.stub = a.stub[n:]
		return n, nil
	}
	if _, err := a.source.Peek(1); err != nil {
		return 0, err
	}
	line := a.buffered(len(p))
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line = line[:end+1]
	}
	a.between = a.between && len(bytes.TrimLeft(line, " \t\r\n")) == 0
	return a.source.Discard(copy(p, line))
}

func (a *abridger) buffered(limit int) []byte {
	b, _ := a.source.Peek(min(limit, a.source.Buffered())) // cannot fail within the buffer
	return b
}

// omit passes over a known opening. It waits for input only while the message is certain to be unfinished.
func (a *abridger) omit() {
	for _, opening := range a.openings {
		for b := a.buffered(len(opening)); string(b) == opening[:len(b)]; b = a.buffered(len(opening)) {
			if len(b) == len(opening) {
				_, _ = a.source.Discard(len(b)) // cannot fail within the buffer
				a.omitted, a.stub, a.between = opening, emptyOpening, false
				return
			}
			if _, err := a.source.Peek(len(b) + 1); err != nil {
				return // the source repeats its error
			}
		}
	}
}

// passed takes a message that has passed the check, and returns the schema that was left out of it, if any.
func (a *abridger) passed(message JSON) (schema JSON) {
	if opening := JSON(a.omitted); opening != "" {
		a.omitted = ""
		return opening[opening.skip(len(schemaStart)):]
	}
	if a.enabled && strings.HasPrefix(string(message), schemaStart) {
		if at := message.skip(len(schemaStart)); message[at] == '{' {
			a.remember(string(message[:message.valueEnd(at)]))
		}
	}
	return ""
}

func (a *abridger) remember(opening string) {
	if len(opening) <= maxOpening && !strings.Contains(opening, "\n") && !slices.Contains(a.openings, opening) {
		a.openings = append(a.openings[max(0, len(a.openings)+1-maxOpenings):], strings.Clone(opening))
	}
}
