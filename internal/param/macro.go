package param

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// macro is a definition. Names are kept in lower case, without the macro character.
type macro struct {
	// params gives each parameter's place in a call.
	params map[string]int
	body   string
}

func isMacroRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// macroName returns the name after the macro character that a text starts with, and the length of both.
func (p *parser) macroName(text string) (string, int) {
	rest, ok := strings.CutPrefix(text, string(p.macroChar))
	if !ok {
		return "", 0
	}
	name := prefix(rest, isMacroRune)
	return strings.ToLower(name), len(text) - len(rest) + len(name)
}

func (p *parser) setMacroChar() {
	r := p.peek()
	if r == endOfInput || isMacroRune(r) || strings.ContainsRune("\n'\"(){},;", r) {
		p.expected("one punctuation character")
	}
	if len(p.macros) > 0 {
		p.fail("MACROCHAR comes after a macro", "move it above the first MACRO")
	}
	p.char(r)
	p.macroChar = r
}

// defineMacro reads MACRO. Nothing in it is expanded until it is called.
func (p *parser) defineMacro() {
	at := p.keywordAt
	p.spansLines, p.defining = true, true
	defer func() { p.defining = false }()
	takeName := func() string {
		name, n := p.macroName(p.ahead())
		if name == "" {
			p.expected("a name that starts with " + string(p.macroChar))
		}
		p.take(n)
		return name
	}
	name, m := takeName(), macro{params: map[string]int{}}
	if p.accept("PARAMS") {
		p.parens(func() {
			for p.more() {
				param := takeName()
				if _, twice := m.params[param]; twice {
					p.failAt(p.lastEnd, "the macro has two parameters of this name", "")
				}
				m.params[param] = len(m.params)
			}
		})
	}
	p.choose("BEGIN")
	body, n := macroBody(p.src.rest)
	if n == 0 {
		p.giveUp(at, fmt.Sprintf("macro %c%.64s has no END;", p.macroChar, name), "end its body with END and a semicolon")
	}
	p.take(n)
	m.body = body
	p.macros[name] = m
}

var macroEnd = regexp.MustCompile(`(?i)^END\s*;`)

// macroBody returns the text before END; without its comments, and the length up to the end of END;.
func macroBody(text string) (string, int) {
	var body strings.Builder
	for rest := text; rest != ""; {
		if end := macroEnd.FindString(rest); end != "" {
			return strings.TrimSpace(body.String()), len(text) - len(rest) + len(end)
		}
		piece := nextPiece(rest)
		if !isComment(piece) {
			body.WriteString(piece)
		}
		rest = rest[len(piece):]
	}
	return "", 0
}

var commentStart = regexp.MustCompile(`(?i)^(\s--|\n[ \t]*COMMENT[ \t]+[^-+*/\\=<>!,)\s])`)

func isComment(piece string) bool { return commentStart.MatchString(piece) }

// nextPiece returns the string, comment, word or character that some raw text
// starts with. A comment needs a blank before it, since a URL may hold "--".
func nextPiece(text string) string {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == '\'' || r == '"':
		size = max(size, quotedLen(text))
	case unicode.IsSpace(r) && isComment(text):
		size += len(restOfLine(text[size:]))
	case isMacroRune(r):
		size = len(prefix(text, isMacroRune))
	}
	return text[:size]
}

// expand replaces the macro call that is next, and says whether there was one.
func (p *parser) expand() bool {
	name, n := p.macroName(p.src.rest)
	m, defined := p.macros[name]
	if !defined || p.defining {
		return false
	}
	caller, called := p.src, string(p.macroChar)+name
	at := caller.pos
	if caller.macroDepth >= maxMacros {
		p.giveUp(at, fmt.Sprintf("macros are nested more than %d deep", maxMacros), "does "+called+" call itself?")
	}
	p.advance(n)
	args, n := macroArgs(caller.rest)
	if n < 0 {
		p.giveUp(at, "the call of "+called+" has no closing parenthesis", "")
	}
	p.advance(n)
	if len(args) != len(m.params) {
		p.report(at, fmt.Sprintf("%s takes %d arguments, not %d", called, len(m.params), len(args)),
			"put { } around an argument that has commas")
		return true
	}
	// What touches the call belongs to the expansion's last name, as in #schema().orders.
	joined := prefix(caller.rest, func(r rune) bool { return isMacroRune(r) || r == '.' || r == '*' })
	p.advance(len(joined))
	p.push(&source{
		rest: p.substitute(at, m, args) + joined, pos: at,
		macro: called, macroDepth: caller.macroDepth + 1, args: args, files: caller.files,
	})
	return true
}

// macroArgs returns the arguments in the parentheses that a text starts with,
// and their length: 0 if there are no parentheses, -1 if they are not closed.
func macroArgs(text string) ([]string, int) {
	rest, ok := strings.CutPrefix(strings.TrimLeftFunc(text, isBlank), "(")
	if !ok {
		return nil, 0
	}
	var args []string
	var arg strings.Builder
	for depth := 0; rest != ""; {
		piece := nextPiece(rest)
		rest = rest[len(piece):]
		switch {
		case depth == 0 && (piece == "," || piece == ")"):
			if value := strings.TrimSpace(arg.String()); value != "" || piece == "," || args != nil {
				args = append(args, unbrace(value))
			}
			if arg.Reset(); piece == ")" {
				return args, len(text) - len(rest)
			}
			continue
		case piece == "(" || piece == "{":
			depth++
		case piece == ")" || piece == "}":
			depth--
		case isComment(piece):
			continue
		}
		arg.WriteString(piece)
	}
	return nil, -1
}

func unbrace(arg string) string {
	if strings.HasPrefix(arg, "{") && strings.HasSuffix(arg, "}") {
		return arg[1 : len(arg)-1]
	}
	return arg
}

// substitute returns a macro's body with its arguments in place, outside quotes.
func (p *parser) substitute(at Pos, m macro, args []string) string {
	const leastCost = 16 // so that empty macros cannot be called without end
	p.spend(at, len(m.body)+leastCost)
	var out strings.Builder
	for rest := m.body; rest != ""; {
		name, n := p.macroName(rest)
		if i, isParam := m.params[name]; isParam {
			p.spend(at, len(args[i]))
			out.WriteString(args[i])
		} else {
			n = len(nextPiece(rest))
			out.WriteString(rest[:n])
		}
		rest = rest[n:]
	}
	return out.String()
}

// refuseUnknownMacro fails on what looks like a call, since peek has expanded every real one.
func (p *parser) refuseUnknownMacro() {
	name, _ := p.macroName(p.ahead())
	if name == "" || p.sensitive {
		return
	}
	hint := "define it with MACRO above this line; a comment starts with --"
	if near := Suggest(name, slices.Sorted(maps.Keys(p.macros))); near != "" {
		hint = strings.Replace(near, "mean ", "mean "+string(p.macroChar), 1)
	}
	p.fail(fmt.Sprintf("unknown macro %c%.64s", p.macroChar, name), hint)
}
