package jsonin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cairn-cdc/cairn/trail"
)

const (
	readSize = 256 << 10
	// readAhead is how many batches of messages may wait for the Decoder.
	readAhead = 8
	// syncEvery is how long commits may stay unseen while the input keeps coming.
	syncEvery = 100 * time.Millisecond
	// Quiet is how long a stream must be silent to end a transaction whose end it does not mark.
	Quiet = time.Second
)

// LineError says which line stopped an import.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// Result is what an import appended.
type Result struct {
	Counts
	// ResumeLine is, after an error, the first line of which nothing was imported.
	ResumeLine int `json:"-"`
}

// Import appends a stream's whole transactions to the trail with a prefix,
// whose Writer it is given. It syncs whenever the input pauses, and the caller
// does so at the end. After an error, all that was committed before stays.
func Import(ctx context.Context, input io.Reader, format Format, w *trail.Writer, prefix string) (Result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan []message, readAhead)
	sink := NewSink(w, prefix)
	defer sink.Close()
	in := inbox{batches: batches, mayPause: mayPause(input), sync: w.Sync, synced: time.Now()}
	decoder, resume := format.New(sink), 1
	in.quiet = decoder.End
	_, abridges := decoder.(abridgedDecoder)
	split := splitter{ctx: ctx, input: input, out: batches, spreads: format.spreads, text: abridger{enabled: abridges}}
	go split.run(filepath.Dir(prefix))
	for {
		m := in.next(ctx)
		if !decoder.Open() {
			resume = m.line
		}
		if m.err == nil {
			done := sink.Transactions + sink.Repeats
			if m.err = m.decode(decoder); sink.Transactions+sink.Repeats > done {
				resume = m.line
			}
		} else if errors.Is(m.err, io.EOF) {
			if m.err = decoder.End(); m.err == nil && !decoder.Open() {
				return Result{Counts: sink.Counts}, nil
			}
			m.line = resume
			m.err = cmp.Or(m.err, errors.New("the input ends before the commit of the transaction that starts here"))
		}
		if m.err != nil {
			if m.err = errors.Join(m.err, decoder.Salvage()); !decoder.Open() {
				resume = m.line
			}
			return Result{Counts: sink.Counts, ResumeLine: resume}, &LineError{Line: m.line, Err: m.err}
		}
	}
}

// mayPause is false for a plain file, whose next bytes never take long.
func mayPause(input io.Reader) bool {
	if f, ok := input.(*os.File); ok {
		info, err := f.Stat()
		return err != nil || !info.Mode().IsRegular()
	}
	return true
}

// message is one JSON value, which may span lines, or the error that ends the input.
type message struct {
	text JSON
	// schema is what the abridger has left out of the text.
	schema JSON
	line   int
	err    error
}

func (m *message) decode(d Decoder) error {
	if abridged, ok := d.(abridgedDecoder); ok && m.schema != "" {
		return abridged.decodeAbridged(m.text, m.schema)
	}
	return d.Decode(m.text)
}

// inbox hands out the splitter's messages, and syncs the trail before it waits for more.
type inbox struct {
	batches     <-chan []message
	batch       []message
	last        message
	mayPause    bool
	sync, quiet func() error
	synced      time.Time
}

func (in *inbox) next(ctx context.Context) message {
	var err error
	for len(in.batch) == 0 {
		err = cmp.Or(err, ctx.Err())
		if err == nil && (in.mayPause && len(in.batches) == 0 || time.Since(in.synced) > syncEvery) {
			err = in.sync()
			in.synced = time.Now()
		}
		if err != nil {
			return message{line: in.last.line + strings.Count(string(in.last.text), "\n") + 1, err: err}
		}
		select {
		case in.batch = <-in.batches:
		case <-time.After(Quiet):
			if in.mayPause && len(in.batches) == 0 {
				err = in.quiet()
			}
		case <-ctx.Done():
		}
	}
	in.last, in.batch = in.batch[0], in.batch[1:]
	return in.last
}

// splitter cuts the input into messages and checks their syntax, ahead of the Decoder.
type splitter struct {
	ctx   context.Context
	input io.Reader
	out   chan<- []message
	batch []message
	// failed is the input's last error.
	failed error

	spreads bool
	text    abridger
	json    *jsontext.Decoder
	line    int
}

// run reads to the end of the input, or to an error. It measures large messages in dir.
func (s *splitter) run(dir string) {
	text := transform.NewReader(bufio.NewReaderSize(s, readSize), unicode.BOMOverride(transform.Nop))
	s.text.source = bufio.NewReaderSize(text, maxOpening)
	measured := gauge{source: &s.text, dir: dir, limit: MaxMessage}
	defer measured.close()
	s.json, s.line = jsontext.NewDecoder(&measured, syntax), 1
	measured.begun = s.json.UnreadBuffer
	var err error
	for err == nil {
		s.text.between = measured.rest == nil && len(bytes.TrimLeft(s.json.UnreadBuffer(), " \t\r\n")) == 0
		kind := s.peek()
		if s.text.between = false; kind == '{' && s.spreads && !bytes.HasPrefix(s.ahead(), []byte(`{"action"`)) {
			err = s.spread()
		} else {
			err = s.pass()
		}
	}
	if failed := cmp.Or(measured.failed, s.failed); failed != nil && errors.Is(err, failed) {
		err = failed // without the JSON library's words
	}
	s.batch = append(s.batch, message{line: s.line, err: syntaxError(err)})
	s.send()
}

// ahead returns what is buffered of the next token.
func (s *splitter) ahead() []byte { return bytes.TrimLeft(s.json.UnreadBuffer(), " \t\r\n,:") }

// peek counts the lines before the next token. Call it once for each.
func (s *splitter) peek() jsontext.Kind {
	kind, unread := s.json.PeekKind(), s.json.UnreadBuffer()
	s.line += bytes.Count(unread[:len(unread)-len(s.ahead())], []byte("\n"))
	return kind
}

// value reads what peek has found. It is valid until the next peek.
func (s *splitter) value() (jsontext.Value, error) {
	value, err := s.json.ReadValue()
	s.line += bytes.Count(value, []byte("\n"))
	return value, err
}

// pass hands on the next value as a message.
func (s *splitter) pass() error {
	line := s.line
	value, err := s.value()
	if err == nil {
		s.emit(JSON(value), line)
	}
	return err
}

func (s *splitter) emit(text JSON, line int) {
	s.batch = append(s.batch, message{text: text, schema: s.text.passed(text), line: line})
	if len(text) > readAhead*readSize {
		for range readAhead + 1 {
			s.send() // fills the queue, so that large messages do not pile up in it
		}
	}
}

// spread hands on an object's array "change" as a begin, its elements and a commit, as
// wal2json's second format has them, so that no transaction is held whole. Other objects stay as they are.
func (s *splitter) spread() error {
	object, line, begun := []byte{'{'}, s.line, false
	_, err := s.json.ReadToken()
	for err == nil && s.peek() != '}' {
		var text jsontext.Value
		if text, err = s.value(); err != nil {
			break
		}
		if name := string(text); s.peek() == '[' && name == `"change"` && !begun {
			s.emit(JSON(object)+`"action":"B"}`, line)
			begun, err = true, s.passElements()
		} else if text, err = s.value(); len(object)+len(text) > MaxMessage {
			err = errTooLarge
		} else if err == nil {
			object = append(append(append(append(object, name...), ':'), text...), ',')
		}
	}
	if err == nil {
		_, err = s.json.ReadToken()
	}
	if err == nil && begun {
		s.emit(JSON(object)+`"action":"C"}`, s.line)
	} else if err == nil {
		s.emit(JSON(bytes.TrimSuffix(object, []byte(",")))+"}", line)
	}
	return err
}

func (s *splitter) passElements() error {
	_, err := s.json.ReadToken()
	for err == nil && s.peek() != ']' {
		err = s.pass()
	}
	if err == nil {
		_, err = s.json.ReadToken()
	}
	return err
}

// Read passes on the messages so far before it reads, as that may take any time.
func (s *splitter) Read(p []byte) (int, error) {
	if len(s.batch) > 0 {
		s.send()
	}
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.input.Read(p)
	s.failed = err
	return n, err
}

func (s *splitter) send() {
	select {
	case s.out <- s.batch:
	case <-s.ctx.Done():
	}
	s.batch = make([]message, 0, len(s.batch))
}

func syntaxError(err error) error {
	bad, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: the input ends inside this message")
	case strings.Contains(bad.Err.Error(), "UTF-8"):
		return fmt.Errorf("invalid JSON: %w; save the input as UTF-8", bad.Err)
	}
	return fmt.Errorf("invalid JSON: %w", bad.Err)
}
