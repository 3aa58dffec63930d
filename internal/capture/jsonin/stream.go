package jsonin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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

	readSize  = 64 << 10
	readAhead = 16
	// syncEvery is how long commits may stay unseen while the input keeps coming.
	syncEvery = 200 * time.Millisecond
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
	sink := NewSink(w, prefix)
	defer sink.Close()
	source := newFeed(ctx, input, w.Sync)
	text := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	s := stream{feed: source, json: jsontext.NewDecoder(text, syntax), line: 1}
	decoder, resume := format.New(sink), 1
	for {
		message, line, err := s.next()
		if sink.Pending() == 0 {
			resume = line
		}
		if err == nil {
			err = decoder.Decode(message)
		} else if errors.Is(err, io.EOF) {
			if err = decoder.End(); err == nil && sink.Pending() == 0 {
				return Result{Counts: sink.Counts}, nil
			}
			line, err = resume, cmp.Or(err, errors.New("the input ends before the commit of the transaction that starts here"))
		}
		if err != nil {
			return Result{Counts: sink.Counts, ResumeLine: resume}, &LineError{Line: line, Err: err}
		}
	}
}

// stream cuts text into messages, which may span lines.
type stream struct {
	feed *feed
	json *jsontext.Decoder
	// line is where the last message ended.
	line int
}

// next returns a message and the line on which it starts.
func (s *stream) next() (JSON, int, error) {
	s.feed.taken = 0
	s.json.PeekKind() // buffers the space before the message
	unread := s.json.UnreadBuffer()
	s.line += bytes.Count(unread[:len(unread)-len(bytes.TrimLeft(unread, " \t\r\n"))], []byte("\n"))
	line := s.line
	value, err := s.json.ReadValue()
	if err != nil {
		if s.feed.err != nil && !errors.Is(s.feed.err, io.EOF) {
			return "", line, s.feed.err
		}
		return "", line, syntaxError(err)
	}
	s.line += bytes.Count(value, []byte("\n"))
	return JSON(value), line, nil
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

// feed reads ahead of the decoder, so that it knows when the input has paused
// and can be interrupted while it waits.
type feed struct {
	ctx    context.Context
	chunks chan chunk
	rest   []byte
	err    error
	// taken counts the bytes given out for the current message.
	taken  int
	sync   func() error
	synced time.Time
}

type chunk struct {
	data []byte
	err  error
}

func newFeed(ctx context.Context, input io.Reader, sync func() error) *feed {
	f := &feed{ctx: ctx, chunks: make(chan chunk, readAhead), sync: sync, synced: time.Now()}
	go func() {
		buffer := make([]byte, readSize)
		for err := error(nil); err == nil; {
			var n int
			n, err = input.Read(buffer)
			select {
			case f.chunks <- chunk{bytes.Clone(buffer[:n]), err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return f
}

func (f *feed) Read(p []byte) (int, error) {
	if f.taken > MaxMessage {
		f.rest, f.err = nil, errTooLarge
	}
	for len(f.rest) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.rest, f.err = f.receive()
	}
	n := copy(p, f.rest)
	f.rest, f.taken = f.rest[n:], f.taken+n
	return n, nil
}

func (f *feed) receive() ([]byte, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	if len(f.chunks) == 0 || time.Since(f.synced) > syncEvery {
		if err := f.sync(); err != nil {
			return nil, err
		}
		f.synced = time.Now()
	}
	select {
	case c := <-f.chunks:
		return c.data, c.err
	case <-f.ctx.Done():
		return nil, f.ctx.Err()
	}
}
