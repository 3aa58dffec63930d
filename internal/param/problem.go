package param

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Pos is a place in a parameter file. Lines and columns count from 1, columns in characters.
type Pos struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// At returns the place itself, so that whatever embeds a Pos can give it.
func (p Pos) At() Pos { return p }

// Origin returns file:line, by which a rule or a MAP is known.
func (p Pos) Origin() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Place returns file:line:column, or only the file if there is no line.
func (p Pos) Place() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.Origin(), p.Column)
}

// Problem is a fault in a file, or a note about it.
type Problem struct {
	Pos
	Message string `json:"message"`
	// Suggestion says what to write or do instead. It may be empty.
	Suggestion string `json:"suggestion,omitempty"`
}

func (p Problem) Error() string {
	text := p.Place() + ": " + p.Message
	if p.Suggestion != "" {
		text += "; " + p.Suggestion
	}
	return text
}

// Problems is every fault found in a file, in the order of reading.
type Problems []Problem

// Error gives a line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Suggest returns "did you mean X?" for the choice nearest to a word, or "" if none is near.
func Suggest(word string, choices []string) string {
	const longestWord = 64
	if word == "" || len(word) > longestWord {
		return ""
	}
	word = strings.ToUpper(word)
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToUpper(choice)); d < least && d < len(word) {
			best, least = choice, d
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean " + best + "?"
}
