package param

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/internal/timetext"
)

// quotedLen returns the length of the quoted string that a text starts with, or 0 if it is not closed.
func quotedLen(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] != text[0] {
			continue
		}
		if i+1 == len(text) || text[i+1] != text[0] {
			return i + 1
		}
		i++
	}
	return 0
}

func (p *parser) atQuote() bool {
	r := p.peek()
	return r == '\'' || r == '"'
}

// quoted reads a string that closes on its line.
func (p *parser) quoted() string {
	n := quotedLen(p.ahead())
	if strings.Contains(p.src.rest[:n], "\n") {
		n = 0
	}
	return p.takeQuoted(n)
}

func (p *parser) takeQuoted(n int) string {
	at := p.here()
	if n == 0 {
		p.take(1)
		p.failAt(at, "this quote is not closed", "a quote inside a string is written twice")
	}
	text := p.validText(at, p.take(n))
	quote := text[:1]
	return strings.ReplaceAll(text[1:n-1], quote+quote, quote)
}

func (p *parser) validText(at Pos, text string) string {
	if !utf8.ValidString(text) {
		p.failAt(at, "this text is not UTF-8", "save the file as UTF-8")
	}
	return text
}

// sql reads SQL text: one or more strings, each of which may span lines.
func (p *parser) sql() string {
	if !p.atQuote() {
		p.expected("SQL text in quotes")
	}
	at := p.here()
	var parts []string
	for p.atQuote() {
		parts = append(parts, p.takeQuoted(quotedLen(p.ahead())))
	}
	text := strings.TrimSpace(strings.Join(parts, " "))
	if text == "" {
		p.failAt(at, "the SQL text is empty", "")
	}
	return text
}

// value reads a string, quoted or bare. A bare one ends at a blank, comma, semicolon or parenthesis.
func (p *parser) value(what string) string {
	return p.text(what, func(rest string) string {
		return prefix(rest, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(",;()", r) })
	})
}

// text reads a string that is not empty: a quoted one, or else as much as bare returns.
func (p *parser) text(what string, bare func(rest string) string) string {
	at := p.here()
	if p.atQuote() {
		text := p.quoted()
		if text == "" {
			p.failAt(at, "expected "+what+", found an empty string", "")
		}
		return text
	}
	n := len(bare(p.ahead()))
	if n == 0 || strings.ContainsRune("‘“", p.peek()) {
		p.expected(what)
	}
	return p.validText(at, p.take(n))
}

// anyCount is the bound of a number that has no natural one.
const anyCount = math.MaxInt32

var thousands = regexp.MustCompile(`^,\d{3}\b`)

// number reads a whole number within bounds.
func (p *parser) number(least, most int64) int64 {
	at, digits := p.here(), prefix(p.ahead(), isDigit)
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most >= anyCount {
		what = fmt.Sprintf("a whole number, %d or more", least)
	}
	if digits == "" {
		p.expected(what)
	}
	n, err := strconv.ParseInt(p.take(len(digits)), 10, 64)
	if err != nil || n < least || n > most {
		p.failAt(at, fmt.Sprintf("%.24s is out of range for %s", digits, p.keyword), fmt.Sprintf("give %d to %d", least, most))
	}
	if p.depth == 0 && thousands.MatchString(p.src.rest) {
		p.fail("a number takes no thousands separator", "remove the comma")
	}
	return n
}

func (p *parser) count(least int) int { return int(p.number(int64(least), anyCount)) }

const (
	day      = 24 * time.Hour
	longTime = 100 * 365 * day
)

// times reads a number of some unit.
func (p *parser) times(unit time.Duration) time.Duration {
	return time.Duration(p.number(0, int64(longTime/unit))) * unit
}

var units = map[string]time.Duration{
	"MILLISECOND": time.Millisecond, "MSEC": time.Millisecond, "CSEC": 10 * time.Millisecond,
	"SECOND": time.Second, "SEC": time.Second, "MINUTE": time.Minute, "MIN": time.Minute,
	"HOUR": time.Hour, "HR": time.Hour, "DAY": day,
}

// unitOf returns the unit that a keyword such as WAITMINUTES ends with.
func unitOf(keyword string) time.Duration {
	keyword = strings.TrimSuffix(keyword, "S")
	for i := range keyword {
		if unit, ok := units[keyword[i:]]; ok {
			return unit
		}
	}
	return 0
}

// duration reads a number, from least up, and its unit.
func (p *parser) duration(least int64) time.Duration { return p.withUnit(p.number(least, anyCount)) }

func (p *parser) withUnit(n int64) time.Duration {
	unit, ok := units[strings.TrimSuffix(p.word(), "S")]
	if !ok {
		p.choose("SECONDS", "MINUTES", "HOURS", "DAYS")
	}
	if n > int64(longTime/unit) {
		p.fail("the interval is longer than a hundred years", "")
	}
	p.takeWord()
	return time.Duration(n) * unit
}

var (
	clockText = regexp.MustCompile(`^([01]?\d|2[0-3]):([0-5]\d)\b`)
	timeText  = regexp.MustCompile(`(?i)^(\d{4})[-/](\d\d?)[-/](\d\d?)` +
		`(?:(?:[ \t]+|[T:])(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,9})?)?(?: ?(Z\b|[-+]\d\d(?::?\d\d)?))?)?`)
)

// calendar reads AT hh:mi, ON day, or both, in either order.
func (p *parser) calendar() Moment {
	var m Moment
	for first := true; first || p.more(); first = false {
		if p.choose("AT", "ON") == "ON" {
			m.Weekly = true
			m.Day = pick[time.Weekday](p, "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY")
			continue
		}
		clock := clockText.FindStringSubmatch(p.ahead())
		if clock == nil {
			p.expected("a time of day from 00:00 to 23:59")
		}
		p.take(len(clock[0]))
		m.Hour, _ = strconv.Atoi(clock[1]) // the pattern admits only digits
		m.Minute, _ = strconv.Atoi(clock[2])
	}
	return m
}

// timestamp reads a date and perhaps a time, which is local unless it has a zone.
func (p *parser) timestamp() time.Time {
	const what = "a time such as 2027-01-31 23:00:00, with the year first"
	at := p.here()
	text := p.text(what, timeText.FindString)
	if text == "" || timeText.FindString(text) != text {
		p.failAt(at, "expected "+what, "")
	}
	t, ok := timetext.Parse(text, cmp.Or(p.file.zone, time.Local))
	if !ok {
		p.failAt(at, "there is no such time as "+text, "write year-month-day hour:minute:second")
	}
	return t
}

// ident reads a name that has no wildcards.
func (p *parser) ident(what string) Ident {
	return p.namePart(what, func(rest string) string { return prefix(rest, isWordRune) })
}

// wildName returns the bare name, with wildcards and hyphens, that a text starts with.
func wildName(rest string) string {
	name, _, _ := strings.Cut(prefix(rest, func(r rune) bool { return isWordRune(r) || strings.ContainsRune("*?-", r) }), "--")
	return name
}

func (p *parser) namePart(what string, bare func(string) string) Ident {
	at := p.here()
	p.refuseUnknownMacro()
	if p.peek() == '\'' {
		p.fail("expected "+what+", found a string in single quotes", "a name is bare, or in double quotes")
	}
	quoted := p.peek() == '"'
	return Ident{Pos: at, Name: p.text(what, bare), Quoted: quoted}
}

// pattern reads a table's name.
func (p *parser) pattern() Pattern {
	const what = "a table's name"
	name := Pattern{Pos: p.here(), Table: p.namePart(what, wildName)}
	for strings.HasPrefix(p.src.rest, ".") {
		if name.Catalog.Name != "" {
			p.fail("a name has at most three parts", "write container.schema.table")
		}
		p.take(1)
		name.Catalog, name.Schema, name.Table = name.Schema, name.Table, p.namePart(what, wildName)
	}
	if name.Schema.Name == "" && strings.Contains(name.Table.Name, ".") {
		p.note(name.Pos, name.String()+` is one table's name, dot and all; to name a schema, quote each part: "a"."b"`)
	}
	return name
}

// ParsePattern reads a table's name that stands alone, as on a command line.
func ParsePattern(text string) (Pattern, error) { return parseAlone(text, (*parser).pattern) }

// ParseTime reads a time as BEGIN and END take it: year first, and local unless it has a zone.
func ParseTime(text string) (time.Time, error) { return parseAlone(text, (*parser).timestamp) }

func parseAlone[T any](text string, read func(*parser) T) (value T, err error) {
	p := newParser()
	p.src.rest = strings.TrimSpace(text) + "\n"
	if catch[failed](func() {
		if value = read(p); p.src.rest != "\n" {
			p.expected("nothing more")
		}
	}) {
		err = fmt.Errorf("%.80q: %s", text, p.problems[0].Message)
	}
	return value, err
}

// sourcePattern reads a source table's name, under SOURCECATALOG.
func (p *parser) sourcePattern() Pattern {
	name := p.pattern()
	if name.Catalog.Name == "" && name.Schema.Name != "" {
		name.Catalog = p.catalog
	}
	return name
}

func (p *parser) columns() []Ident {
	var names []Ident
	p.list(func() { names = append(names, p.ident("a column's name")) })
	return names
}

var hexTag = regexp.MustCompile(`^(?:0x)?([0-9a-f]+)$`)

// tag reads a tag in hex, or NULL, which it returns as "".
func (p *parser) tag() string {
	const what = "a tag in hex, such as 00"
	at := p.here()
	text := strings.ToLower(p.value(what))
	if text == "null" {
		return ""
	}
	m := hexTag.FindStringSubmatch(text)
	if m == nil {
		p.failAt(at, "expected "+what, "use only the digits 0 to 9 and A to F")
	}
	return strings.Repeat("0", len(m[1])%2) + m[1]
}
