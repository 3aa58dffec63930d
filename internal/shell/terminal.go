package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/cairn-cdc/cairn/internal/statefile"
)

// Interact prompts on a terminal until EXIT or Ctrl-D, with line editing and
// the history of the home's earlier sessions. Ctrl-C ends only the current
// command, so ctx's end is not heeded; SIGTERM is.
func (s *Shell) Interact(ctx context.Context, tty *os.File) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	// The history is a convenience, and a session does without it in a home that is closed to it.
	historyPath := s.Home.Path("dirrpt/shell.history")
	s.history.lines, _ = statefile.Read[[]string](historyPath)

	editor := term.NewTerminal(console{tty, s.Err}, "")
	editor.History = &s.history
	host, _ := os.Hostname()
	for !s.done {
		editor.SetPrompt(fmt.Sprintf("cairn (%s) %d> ", host, s.history.next()))
		line, err := edit(ctx, editor, int(tty.Fd()))
		if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
			fmt.Fprintln(s.Err)
			return nil
		} else if err != nil {
			return fmt.Errorf("read from the terminal: %w", err)
		}
		lineCtx, cancel := signal.NotifyContext(ctx, os.Interrupt)
		s.report(s.line(lineCtx, line))
		cancel()
		_ = statefile.Cache(historyPath, s.history.lines)
	}
	return nil
}

// edit reads a line. The terminal is raw only meanwhile, so commands see it as usual.
func edit(ctx context.Context, editor *term.Terminal, fd int) (string, error) {
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }()
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	return await(ctx, editor.ReadLine)
}

// console is the line editor's terminal.
type console struct {
	keys io.Reader
	io.Writer
}

// Read turns Ctrl-C, which the editor takes for the end of input, into the keys that clear the line.
func (c console) Read(p []byte) (int, error) {
	const ctrlC, endAndErase = "\x03", "\x05\x15"
	n, err := c.keys.Read(p[:max(len(p)/len(endAndErase), 1)])
	return copy(p, bytes.ReplaceAll(p[:n], []byte(ctrlC), []byte(endAndErase))), err
}
