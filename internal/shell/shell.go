// Package shell reads GGSCI's commands, from a terminal or a script, and runs
// the cairn commands that they stand for. A line in cairn's own words runs as
// it is.
//
// A word that is not understood is an error, never dropped. A failed line does
// not end a script, as in GGSCI, but shows in the exit status. No line with a
// password is kept in the history.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	// maxLine bounds a line's bytes, and maxObeyDepth the nesting of OBEY files.
	maxLine      = 64 << 10
	maxObeyDepth = 16
)

// Shell is one session.
type Shell struct {
	Home     home.Home
	Out, Err io.Writer
	// Run runs a cairn command and returns its error.
	Run func(ctx context.Context, args []string) error
	// Commands are the names of cairn's own commands.
	Commands []string

	history history
	// obeying are the OBEY files that are open, outermost first.
	obeying  []os.FileInfo
	failures []error
	done     bool
}

// Script runs the lines of a text. Its error joins those of the lines that failed, which have been shown.
func (s *Shell) Script(ctx context.Context, in io.Reader) error {
	s.runAll(ctx, in, "")
	return errors.Join(s.failures...)
}

// runAll runs a script. A failure in a file, which has a name, says where it is.
func (s *Shell) runAll(ctx context.Context, in io.Reader, name string) {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	next := func() (string, error) {
		if lines.Scan() {
			return lines.Text(), nil
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return "", fmt.Errorf("a line is longer than %d bytes, so the rest is not run", maxLine)
		} else if lines.Err() != nil {
			return "", lines.Err()
		}
		return "", io.EOF
	}
	for n := 1; !s.done; n++ {
		line, readErr := await(ctx, next)
		if errors.Is(readErr, io.EOF) {
			return
		}
		err := readErr
		if err == nil {
			err = s.line(ctx, line)
		}
		if err != nil && name != "" {
			err = fmt.Errorf("%s:%d: %w", name, n, err)
		}
		if s.report(err); readErr != nil {
			return
		}
	}
}

// await gives up on a read when ctx ends.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var line string
	result := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		result <- err
	}()
	select {
	case err := <-result:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *Shell) report(err error) {
	if err == nil {
		return
	}
	s.failures = append(s.failures, err)
	prefix := "ERROR: "
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(s.Err, prefix+logging.Escape(line))
		prefix = "  "
	}
}

// usageError is a line that could not be understood.
type usageError struct{ error }

// Misused reports whether a script's error includes a line that could not be understood.
func Misused(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

// line runs one line.
func (s *Shell) line(ctx context.Context, line string) error {
	if !utf8.ValidString(line) {
		return usageError{errors.New("the line is not UTF-8")}
	}
	w, err := split(line)
	if err != nil {
		return usageError{err}
	}
	if w.accept("!") {
		if line, err = s.history.recall(w); err != nil {
			return usageError{err}
		}
		fmt.Fprintln(s.Out, logging.Escape(line))
		if w, err = split(line); err != nil {
			return usageError{err}
		}
	}
	if len(w) > 0 && len(s.obeying) == 0 {
		s.history.keep(line)
	}
	return s.dispatch(ctx, w)
}

func (s *Shell) dispatch(ctx context.Context, w words) error {
	if len(w) > 1 {
		w.accept("cairn")
	}
	switch w.peek() {
	case "":
	case "EXIT", "QUIT":
		s.done = true
	case "HISTORY", "H":
		return s.history.show(s.Out, w[1:])
	case "HELP", "?":
		return s.help(ctx, w[1:])
	case "OBEY":
		return s.obey(ctx, w[1:])
	default:
		return s.command(ctx, w)
	}
	return nil
}

func (s *Shell) command(ctx context.Context, w words) error {
	t, known, err := translate(w)
	name := strings.ToLower(w.peek())
	switch {
	case err != nil:
		return usageError{err}
	case t.reply != "":
		fmt.Fprintln(s.Out, t.reply)
		return nil
	case known:
		return s.Run(ctx, t.args)
	case len(forms(words{name})) > 0:
		return usageError{fmt.Errorf("the forms of %s are:\n%s", w.peek(), strings.Join(forms(words{name}), "\n"))}
	case slices.Contains(s.Commands, name):
		return s.Run(ctx, append([]string{name}, w[1:].plain()...))
	}
	return usageError{fmt.Errorf("%.40q is no command%s; HELP lists them", w[0], aside(param.Suggest(name, s.verbs())))}
}

// verbs returns the words that a line can start with.
func (s *Shell) verbs() []string {
	verbs := []string{"EXIT", "HELP", "HISTORY", "OBEY"}
	for _, c := range ggsci {
		verb, _, _ := strings.Cut(c.phrases[0], " ")
		verbs = append(verbs, verb)
	}
	return append(verbs, s.Commands...)
}

// forms returns the usage of the GGSCI commands that start with some words.
func forms(topic words) (usages []string) {
	for _, c := range ggsci {
		starts := func(phrase string) bool { return new(words(strings.Fields(phrase))).accept(strings.Join(topic, " ")) }
		if slices.ContainsFunc(c.phrases, starts) {
			usages = append(usages, c.usage)
		}
	}
	return usages
}

func (s *Shell) help(ctx context.Context, topic words) error {
	if usages := forms(topic); len(topic) > 0 && len(usages) > 0 {
		_, err := fmt.Fprintln(s.Out, strings.Join(usages, "\n"))
		return err
	}
	if slices.Contains(s.Commands, strings.ToLower(topic.peek())) {
		return s.Run(ctx, append(strings.Fields(strings.ToLower(strings.Join(topic, " "))), "--help"))
	}
	_, err := fmt.Fprintf(s.Out, "%s\nOBEY file\nHISTORY [n]\n! [n|text]\nEXIT\n\n"+
		"A group may be given as REPLICAT name, EXTRACT name or ER name, and with * in its name.\n"+
		"cairn's own commands and flags work too, as in: discards list rep1 --json\n", strings.Join(forms(nil), "\n"))
	return err
}

// obey runs a file's lines. A relative path starts at the home.
func (s *Shell) obey(ctx context.Context, args words) error {
	if len(args) != 1 {
		return usageError{errors.New("the form is OBEY file")}
	}
	name := unquote(args[0])
	f, err := os.Open(s.Home.Path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(s.obeying, func(open os.FileInfo) bool { return os.SameFile(open, info) }):
		return usageError{fmt.Errorf("%s obeys itself", name)}
	case len(s.obeying) == maxObeyDepth:
		return usageError{fmt.Errorf("OBEY files nest more than %d deep", maxObeyDepth)}
	}
	s.obeying = append(s.obeying, info)
	s.runAll(ctx, f, name)
	s.obeying = s.obeying[:len(s.obeying)-1]
	return nil
}
