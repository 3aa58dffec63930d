package jsonin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cairn-cdc/cairn/trail"
)

const (
	// MaxMessage is the size in bytes of the largest message.
	MaxMessage = 1 << 30

	readSize = 64 << 10
	// readAhead is how many batches of messages may wait for the Decoder.
	readAhead = 16
	// syncEvery is how long commits may stay unseen while the input keeps coming.
	syncEvery = 100 * time.Millisecond
)

var errTooLarge = errors.New("the message is larger than the limit of 1 GiB")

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
	go (&splitter{ctx: ctx, input: input, out: batches}).run()
	sink := NewSink(w, prefix)
	defer sink.Close()
	in := inbox{batches: batches, mayPause: mayPause(input), sync: w.Sync, synced: time.Now()}
	decoder, resume := format.New(sink), 1
	for {
		m := in.next(ctx)
		if sink.Pending() == 0 {
			resume = m.line
		}
		if m.err == nil {
			m.err = decoder.Decode(m.text)
		} else if errors.Is(m.err, io.EOF) {
			if m.err = decoder.End(); m.err == nil && sink.Pending() == 0 {
				return Result{Counts: sink.Counts}, nil
			}
			m.line = resume
			m.err = cmp.Or(m.err, errors.New("the input ends before the commit of the transaction that starts here"))
		}
		if m.err != nil {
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
	line int
	err  error
}

// inbox hands out the splitter's messages, and syncs the trail before it waits for more.
type inbox struct {
	batches  <-chan []message
	batch    []message
	last     message
	mayPause bool
	sync     func() error
	synced   time.Time
}

func (in *inbox) next(ctx context.Context) message {
	for len(in.batch) == 0 {
		err := ctx.Err()
		if err == nil && (in.mayPause && len(in.batches) == 0 || time.Since(in.synced) > syncEvery) {
			err = in.sync()
			in.synced = time.Now()
		}
		if err != nil {
			return message{line: in.last.line + strings.Count(string(in.last.text), "\n") + 1, err: err}
		}
		select {
		case in.batch = <-in.batches:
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
	// taken counts the bytes read since the last message ended.
	taken  int
	failed error
}

func (s *splitter) run() {
	text := transform.NewReader(bufio.NewReaderSize(s, readSize), unicode.BOMOverride(transform.Nop))
	json := jsontext.NewDecoder(text, syntax)
	for line := 1; ; {
		json.PeekKind() // buffers the space before the message
		unread := json.UnreadBuffer()
		line += bytes.Count(unread[:len(unread)-len(bytes.TrimLeft(unread, " \t\r\n"))], []byte("\n"))
		value, err := json.ReadValue()
		if s.failed != nil && errors.Is(err, s.failed) {
			err = s.failed // without the JSON library's words
		}
		s.batch, s.taken = append(s.batch, message{text: JSON(value), line: line, err: syntaxError(err)}), 0
		if err != nil {
			s.send()
			return
		}
		if len(value) > readAhead*readSize {
			for range readAhead + 1 {
				s.send() // fills the queue, so that large messages do not pile up in it
			}
		}
		line += bytes.Count(value, []byte("\n"))
	}
}

// Read passes on the messages so far before it reads, as that may take any time.
func (s *splitter) Read(p []byte) (int, error) {
	if len(s.batch) > 0 {
		s.send()
	}
	if s.taken > MaxMessage {
		s.failed = errTooLarge
		return 0, s.failed
	}
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.input.Read(p)
	s.taken, s.failed = s.taken+n, err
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
