package param

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// There is no separate lexer, because what a character means depends on what is
// wanted: -- starts a comment after a name, and is part of a bare URL.

// endOfInput is what peek returns when all is read.
const endOfInput rune = -1

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || r == '#' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isBlank(r rune) bool { return r != '\n' && unicode.IsSpace(r) || r == '\uFEFF' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// prefix returns the start of a text for as long as its characters fit.
func prefix(text string, fits func(rune) bool) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, fits))]
}

// restOfLine returns a text up to its first line end.
func restOfLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// endsLine says whether only blanks and a comment are left on a text's first line.
func endsLine(text string) bool {
	text = strings.TrimLeftFunc(text, isBlank)
	return text == "" || text[0] == '\n' || strings.HasPrefix(text, "--")
}

// advance passes over some bytes.
func (p *parser) advance(n int) {
	s := p.src
	for _, r := range s.rest[:n] {
		switch {
		case s.macro != "":
		case r == '\n':
			s.pos.Line, s.pos.Column = s.pos.Line+1, 1
		default:
			s.pos.Column++
		}
	}
	s.rest = s.rest[n:]
}

// take consumes a token of some bytes.
func (p *parser) take(n int) string {
	text := p.src.rest[:n]
	p.advance(n)
	p.lineStart, p.lastEnd = false, p.src.pos
	return text
}

func (p *parser) takeNewline() {
	p.advance(1)
	p.lineStart = true
}

// peek passes over blanks, comments and continued line ends, expands a macro
// call, and returns the next character. A line end is a blank inside
// parentheses, and in a statement that ends with a semicolon.
func (p *parser) peek() rune {
	for {
		rest := p.src.rest
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case rest == "" && len(p.outer) == 0:
			return endOfInput
		case rest == "":
			p.src, p.outer = p.outer[len(p.outer)-1], p.outer[:len(p.outer)-1]
		case isBlank(r):
			p.advance(size)
		case r == '\n' && (p.spansLines || p.depth > 0):
			p.takeNewline()
		case strings.HasPrefix(rest, "--"), p.lineStart && p.atOldComment():
			p.advance(len(restOfLine(rest)))
		case r == '&' && endsLine(rest[1:]):
			p.advance(len(rest) - len(skipSpace(rest[1:])))
			p.lineStart = true
		case r == p.macroChar && p.expand():
		default:
			return r
		}
	}
}

// skipSpace returns a text without the blanks, line ends and comments that it starts with.
func skipSpace(text string) string {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		if !strings.HasPrefix(text, "--") {
			return text
		}
		text = text[len(restOfLine(text)):]
	}
}

// columnUse is what follows a column that happens to be called COMMENT.
var columnUse = regexp.MustCompile(`(?i)^\s*([-+*/\\=<>!,)]|(AND|OR)\b)`)

func (p *parser) atOldComment() bool {
	const keyword = "COMMENT"
	rest := p.src.rest
	if len(rest) <= len(keyword) || !strings.EqualFold(rest[:len(keyword)], keyword) {
		return false
	}
	next := rune(rest[len(keyword)])
	return (unicode.IsSpace(next) || next == ':') && (p.depth == 0 || !columnUse.MatchString(rest[len(keyword):]))
}

// here returns the place of the next token.
func (p *parser) here() Pos {
	p.peek()
	return p.src.pos
}

// ahead returns the text from the next token on, as far as the present source goes.
func (p *parser) ahead() string {
	p.peek()
	return p.src.rest
}

// word returns the next word in upper case, or "", without consuming it.
func (p *parser) word() string { return strings.ToUpper(prefix(p.ahead(), isWordRune)) }

func (p *parser) takeWord() { p.take(len(prefix(p.ahead(), isWordRune))) }

// afterWord returns what follows the next word, from its first token on.
func (p *parser) afterWord() string { return skipSpace(strings.TrimLeftFunc(p.ahead(), isWordRune)) }

func (p *parser) secondWord() string { return strings.ToUpper(prefix(p.afterWord(), isWordRune)) }

// char consumes a character if it is next.
func (p *parser) char(r rune) bool {
	if p.peek() != r {
		return false
	}
	p.take(utf8.RuneLen(r))
	return true
}

// commas passes over commas, which are optional between options. One at the
// end of a line continues the statement, unless the next line starts another.
func (p *parser) commas() {
	for p.char(',') {
		if p.peek() == '\n' && !p.startsStatement(skipSpace(p.src.rest)) {
			for p.peek() == '\n' {
				p.takeNewline()
			}
		}
	}
}

// more says whether the statement, or the parentheses, hold another option.
func (p *parser) more() bool {
	p.commas()
	r := p.peek()
	return r != '\n' && r != ';' && r != endOfInput && (r != ')' || p.depth == 0)
}

// accept consumes a keyword, and any comma before it, if it is next.
func (p *parser) accept(keywords ...string) bool {
	p.commas()
	if !slices.Contains(keywords, p.word()) {
		return false
	}
	p.takeWord()
	return true
}

// choose consumes one of some keywords, and returns it.
func (p *parser) choose(keywords ...string) string {
	p.commas()
	word := p.word()
	if !p.accept(keywords...) {
		p.fail(fmt.Sprintf("expected %s, found %s", alternatives(keywords), p.found()), p.suggest(word, keywords))
	}
	return word
}

// pick is choose for an enumeration whose values are in the keywords' order.
func pick[T ~uint8 | ~int](p *parser, keywords ...string) T {
	return T(slices.Index(keywords, p.choose(keywords...)))
}

func alternatives(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// parens reads what a function reads, in parentheses.
func (p *parser) parens(read func()) {
	opened := p.here()
	if !p.char('(') {
		p.expected(`"("`)
	}
	if p.depth++; p.depth > maxNesting {
		p.giveUp(opened, fmt.Sprintf("parentheses are nested more than %d deep", maxNesting), "")
	}
	read()
	if p.commas(); p.peek() != ')' {
		p.fail(`expected ")", found `+p.found(), fmt.Sprintf(`the "(" at line %d, column %d is open`, opened.Line, opened.Column))
	}
	p.take(1)
	p.depth--
}

// optionalParens is parens where they may be left out.
func (p *parser) optionalParens(read func()) {
	if p.peek() == '(' {
		p.parens(read)
	} else {
		read()
	}
}

// list reads one or more items in parentheses.
func (p *parser) list(item func()) {
	p.parens(func() {
		for item(); p.more() && !p.atNextMap(); {
			item()
		}
	})
}

// commaList reads one or more items that only commas tell from what may follow.
func (p *parser) commaList(item func()) {
	for item(); p.peek() == ',' && p.more(); {
		item()
	}
}

// found describes the next token for a message. It never quotes a string, or
// anything from a statement that may hold a password.
func (p *parser) found() string {
	r := p.peek()
	switch {
	case r == endOfInput:
		return "the end of the file"
	case r == '\n':
		return "the end of the line"
	case p.sensitive:
		return "something else"
	case r == '\'' || r == '"':
		return "a quoted string"
	case r == utf8.RuneError:
		return "a byte that is not UTF-8"
	case strings.ContainsRune("‘’“”", r):
		return fmt.Sprintf("the typographic quote %c, where a straight one is needed", r)
	case isWordRune(r):
		return fmt.Sprintf("%.64s", p.word())
	default:
		return fmt.Sprintf("%q", string(r))
	}
}

func (p *parser) suggest(word string, choices []string) string {
	if p.sensitive {
		return "quote a value that has spaces in it"
	}
	return Suggest(word, choices)
}
