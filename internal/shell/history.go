package shell

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/internal/logging"
)

// maxHistory is how many lines are remembered.
const maxHistory = 1000

// history is the lines typed so far, oldest first. It is a term.History.
type history struct {
	lines []string
	// dropped is how many older lines have been forgotten, so that a line keeps its number.
	dropped int
}

// secret matches a line that may hold a password.
var secret = regexp.MustCompile(`(?i)password|\bdblogin\b|\buserid\b|://[^/@]*:.*@`)

func (h *history) keep(line string) {
	if secret.MatchString(line) {
		return
	}
	if h.lines = append(h.lines, strings.TrimSpace(line)); len(h.lines) > maxHistory {
		h.lines = h.lines[1:]
		h.dropped++
	}
}

// Add does nothing: the shell keeps a line itself, once it has expanded a !.
func (h *history) Add(string) {}

// Len returns the number of lines.
func (h *history) Len() int { return len(h.lines) }

// At returns a line, counting back from the latest.
func (h *history) At(i int) string { return h.lines[len(h.lines)-1-i] }

// next returns the number that the next line will have.
func (h *history) next() int { return h.dropped + len(h.lines) + 1 }

// recall finds a line by its number, by counting back, by how it starts, or else the latest.
func (h *history) recall(which words) (string, error) {
	text := strings.ToUpper(strings.Join(which, " "))
	n, err := strconv.Atoi(text)
	for i, line := range slices.Backward(h.lines) {
		number := h.dropped + i + 1
		if err == nil && (n == number || n == number-h.next()) || err != nil && strings.HasPrefix(strings.ToUpper(line), text) {
			return line, nil
		}
	}
	return "", errors.New("the history has no such line")
}

func (h *history) show(w io.Writer, args words) (err error) {
	count := 30
	if len(args) > 0 {
		if count, err = strconv.Atoi(args[0]); err != nil || count < 0 || len(args) > 1 {
			return usageError{errors.New("the form is HISTORY [n]")}
		}
	}
	for i := max(0, len(h.lines)-count); i < len(h.lines); i++ {
		fmt.Fprintf(w, "%4d: %s\n", h.dropped+i+1, logging.Escape(h.lines[i]))
	}
	return nil
}
