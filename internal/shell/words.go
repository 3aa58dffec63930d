package shell

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// words is what is left of a line. Each word keeps its quotes.
type words []string

// pastedPrompt is how a line starts that was copied from a transcript.
var pastedPrompt = regexp.MustCompile(`^\s*(GGSCI|OGG|cairn) \([^)]*\) \d+>`)

// split cuts a line at spaces and commas, outside quotes. A ! is a word of its
// own, and a final semicolon and a comment, from # or "-- ", are dropped.
func split(line string) (words, error) {
	line = line[len(pastedPrompt.FindString(line)):]
	if strings.HasPrefix(strings.TrimSpace(line), "--") {
		return nil, nil
	}
	var all words
	var quote rune
	start := 0
	for i, r := range line + " " {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '\'' || r == '"':
			quote = r
		case r == '#' && i == start, line[start:i] == "--" && unicode.IsSpace(r):
			return all, nil
		case unicode.IsSpace(r) || r == ',' || r == '!':
			if word := strings.TrimRight(line[start:i], ";"); word != "" {
				all = append(all, word)
			}
			if r == '!' {
				all = append(all, "!")
			}
			start = i + len(string(r))
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return all, nil
}

// peek returns the next word in upper case, or "".
func (w words) peek() string {
	if len(w) == 0 {
		return ""
	}
	return strings.ToUpper(w[0])
}

// take removes and returns the next word, or "".
func (w *words) take() (word string) {
	if len(*w) > 0 {
		word, *w = (*w)[0], (*w)[1:]
	}
	return word
}

// accept removes the next words if they are those of a phrase, in any letter case.
func (w *words) accept(phrase string) bool {
	want := strings.Fields(phrase)
	if len(*w) < len(want) || !slices.EqualFunc((*w)[:len(want)], want, strings.EqualFold) {
		return false
	}
	*w = (*w)[len(want):]
	return true
}

// unquote strips the quotes around a word; inside them, a doubled one stands for itself.
func unquote(word string) string {
	if len(word) < 2 || word[0] != word[len(word)-1] || word[0] != '\'' && word[0] != '"' {
		return word
	}
	quote, inside := word[:1], word[1:len(word)-1]
	if strings.Contains(strings.ReplaceAll(inside, quote+quote, ""), quote) {
		return word // as in "Schema"."Table"
	}
	return strings.ReplaceAll(inside, quote+quote, quote)
}

// plain returns the words as the arguments of a cairn command.
func (w words) plain() []string {
	args := make([]string, len(w))
	for i, word := range w {
		args[i] = unquote(word)
	}
	return args
}
