package param

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// As in go/parser, a fault unwinds to where reading can go on, by a panic that
// never leaves the package.
type (
	failed struct{} // abandons an option or a statement
	gaveUp struct{} // abandons the file
)

// catch runs a function, and says whether it ended in a panic of type T.
func catch[T failed | gaveUp](f func()) (caught bool) {
	defer func() {
		r := recover()
		if _, caught = r.(T); !caught && r != nil {
			panic(r)
		}
	}()
	f()
	return false
}

// report records a problem, and reading goes on.
func (p *parser) report(at Pos, message, suggestion string) {
	if p.src.macro != "" && at == p.src.pos {
		message += " (in macro " + p.src.macro + ")"
	}
	p.problems = append(p.problems, Problem{at, message, suggestion})
	if len(p.problems) == maxProblems {
		p.giveUp(at, fmt.Sprintf("reading stops after %d problems", maxProblems), "is this a parameter file?")
	}
}

func (p *parser) note(at Pos, message string) {
	if len(p.file.Notes) < maxProblems {
		p.file.Notes = append(p.file.Notes, Problem{Pos: at, Message: message})
	}
}

func (p *parser) failAt(at Pos, message, suggestion string) {
	p.report(at, message, suggestion)
	panic(failed{})
}

func (p *parser) fail(message, suggestion string) {
	at := p.here()
	if p.peek() == endOfInput {
		at = p.lastEnd
	}
	p.failAt(at, message, suggestion)
}

func (p *parser) expected(what string) {
	where := ""
	if p.keyword != "" {
		where = " in " + p.keyword
	}
	p.fail(fmt.Sprintf("expected %s%s, found %s", what, where, p.found()), "")
}

func (p *parser) giveUp(at Pos, message, suggestion string) {
	p.problems = append(p.problems, Problem{at, message, suggestion})
	panic(gaveUp{})
}

// startsStatement says whether a text starts with a parameter or a macro call, or is empty.
func (p *parser) startsStatement(text string) bool {
	word := prefix(text, isWordRune)
	if name, _ := p.macroName(text); name != "" || text == "" {
		return true
	}
	after := strings.TrimLeftFunc(text[len(word):], isBlank)
	return p.grammar.root.find(strings.ToUpper(word), 0) != nil && !strings.HasPrefix(after, "=")
}

// atNextMap says whether the next token begins another MAP or TABLE, though the one in hand has not ended.
func (p *parser) atNextMap() bool {
	if word := p.word(); !p.lineStart || word != "MAP" && word != "TABLE" {
		return false
	}
	after := p.afterWord()
	return wildName(after) != "" || strings.HasPrefix(after, `"`)
}

// atNextStatement says whether the next token begins a line and a statement,
// and could not be part of the one in hand.
func (p *parser) atNextStatement() bool {
	switch word := p.word(); {
	case !p.lineStart || word == "":
		return false
	case p.spansLines && p.depth > 0:
		return p.atNextMap()
	case p.spansLines && p.grammar.mapOptions.find(word, 0) != nil:
		return false
	case word == "INCLUDE" && p.keyword != "":
		return !ddlClauseStart.MatchString(p.ahead())
	default:
		return p.startsStatement(p.ahead())
	}
}

// skipToken passes over one token, and keeps count of parentheses.
func (p *parser) skipToken() {
	switch r := p.peek(); {
	case r == '\'' || r == '"':
		n := quotedLen(p.src.rest)
		if strings.Contains(p.src.rest[:n], "\n") {
			n = 0
		}
		p.take(max(n, 1))
	case isWordRune(r):
		p.takeWord()
	default:
		if r == '(' {
			p.depth++
		} else if r == ')' && p.depth > 0 {
			p.depth--
		}
		_, size := utf8.DecodeRuneInString(p.src.rest)
		p.take(size)
	}
}

// skipTo passes over tokens until, outside parentheses, reading can resume, or
// until the statement ends.
func (p *parser) skipTo(resumes func() bool) {
	for {
		r := p.peek()
		// On a line that was not understood, a semicolon may be part of a password.
		semicolon := r == ';' && (p.spansLines || endsLine(p.src.rest[1:]))
		if r == endOfInput || r == '\n' || semicolon || p.atNextStatement() || p.depth == 0 && resumes() {
			p.depth = 0
			return
		}
		if r == ',' && p.depth == 0 {
			p.commas()
		} else {
			p.skipToken()
		}
	}
}

// skipStatement passes over what is left of a bad statement.
func (p *parser) skipStatement() {
	if p.keyword == "" && p.peek() != endOfInput {
		p.skipToken() // nothing of an unknown parameter has been taken
	}
	p.skipTo(func() bool { return false })
}

// skipValue passes over the one value or list of an option that has no effect.
func (p *parser) skipValue() {
	if p.peek() != '(' {
		p.value("a value")
		return
	}
	p.parens(func() {
		for depth := p.depth; p.peek() != ')' || p.depth > depth; p.skipToken() {
			if r := p.peek(); r == endOfInput || r == ';' || p.atNextMap() {
				return
			}
		}
	})
}

// skipArguments passes over the rest of a parameter that has no effect. It
// fails on a word that would have had one on a line of its own.
func (p *parser) skipArguments() {
	for first := true; p.more(); first = false {
		row := p.grammar.root.find(p.word(), p.kind)
		if !first && row != nil && row.treatment != noted && p.word() == strings.ToUpper(prefix(p.ahead(), isGraphic)) {
			p.endLine()
		}
		p.skipValue()
	}
}

func isGraphic(r rune) bool { return r > ' ' }
