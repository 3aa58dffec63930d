package param

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cairn-cdc/cairn/trail"
)

// Ident is a column's name, or one part of a table's, as written but without quotes.
type Ident struct {
	Pos
	Name string
	// Quoted says that it stood in double quotes, which make its case exact.
	Quoted bool
}

// String returns the name as a parameter file would spell it.
func (i Ident) String() string {
	if i.Quoted {
		return `"` + strings.ReplaceAll(i.Name, `"`, `""`) + `"`
	}
	return i.Name
}

// Is says whether a name is this one, with no regard to wildcards: in any
// case, unless it is quoted.
func (i Ident) Is(name string) bool {
	return i.Name == name || !i.Quoted && strings.EqualFold(i.Name, name)
}

// The wildcards, as runes that no name holds.
const (
	anyRun  rune = -1
	anyRune rune = -2
)

// glob returns the name's characters, with each * and ? that no backslash escapes as a wildcard.
func (i Ident) glob() []rune {
	var out []rune
	for _, r := range i.Name {
		switch last := len(out) - 1; {
		case (r == '*' || r == '?') && last >= 0 && out[last] == '\\':
			out[last] = r
		case r == '*':
			out = append(out, anyRun)
		case r == '?':
			out = append(out, anyRune)
		default:
			out = append(out, r)
		}
	}
	return out
}

// Wild says whether the name has a wildcard.
func (i Ident) Wild() bool {
	return slices.ContainsFunc(i.glob(), func(r rune) bool { return r < 0 })
}

// Match is like Is, but * stands for any run of characters and ? for any one.
func (i Ident) Match(name string) bool {
	if !strings.ContainsAny(i.Name, "*?") {
		return i.Is(name)
	}
	glob, text := i.glob(), []rune(name)
	g, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case g < len(glob) && glob[g] == anyRun:
			star, resume = g, t
			g++
		case g < len(glob) && i.sameRune(glob[g], text[t]):
			g++
			t++
		case star >= 0:
			resume++
			g, t = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(glob[g:], func(r rune) bool { return r != anyRun })
}

func (i Ident) sameRune(pattern, r rune) bool {
	return pattern == anyRune || pattern == r || !i.Quoted && unicode.ToLower(pattern) == unicode.ToLower(r)
}

// fill puts a whole name in the place of each *.
func (i Ident) fill(name string) Ident {
	var out strings.Builder
	for _, r := range i.glob() {
		if r < 0 {
			out.WriteString(name)
		} else {
			out.WriteRune(r)
		}
	}
	i.Name = out.String()
	return i
}

// Pattern is a table's or a procedure's name of one to three parts, any of
// which may have wildcards. A part that was left out has an empty Name.
type Pattern struct {
	Pos
	Catalog, Schema, Table Ident
}

// String returns the pattern as a parameter file would spell it.
func (p Pattern) String() string {
	var parts []string
	for _, part := range []Ident{p.Catalog, p.Schema, p.Table} {
		if part.Name != "" {
			parts = append(parts, part.String())
		}
	}
	return strings.Join(parts, ".")
}

// Wild says whether the schema or the table has a wildcard.
func (p Pattern) Wild() bool { return p.Schema.Wild() || p.Table.Wild() }

// Match says whether a source table fits the pattern. A part that the pattern
// leaves out matches anything, and so does its catalog if the source names none.
func (p Pattern) Match(n trail.Name) bool {
	return p.Table.Match(n.Table) &&
		(p.Schema.Name == "" || p.Schema.Match(n.Schema)) &&
		(p.Catalog.Name == "" || n.Catalog == "" || p.Catalog.Match(n.Catalog))
}

// For returns the name that a TARGET pattern gives to a source table: each *
// becomes the whole of the source's part. Compare the result with Is, not Match.
func (p Pattern) For(source trail.Name) Pattern {
	p.Catalog = p.Catalog.fill(source.Catalog)
	p.Schema = p.Schema.fill(source.Schema)
	p.Table = p.Table.fill(source.Table)
	return p
}

// Selects says whether a pattern takes a table in spite of the exclusions,
// which bear only on wildcards.
func (p Pattern) Selects(n trail.Name, excludes []Pattern) bool {
	return p.Match(n) && (!p.Wild() || !slices.ContainsFunc(excludes, func(x Pattern) bool { return x.Match(n) }))
}

// Captures says whether TABLE and TABLEEXCLUDE select a table. A Kafka source
// with no TABLE takes every table.
func (e *Extract) Captures(n trail.Name) bool {
	if e.Kafka != nil && len(e.Tables) == 0 {
		return Pattern{Table: Ident{Name: "*"}}.Selects(n, e.Excludes)
	}
	return slices.ContainsFunc(e.Tables, func(p Pattern) bool { return p.Selects(n, e.Excludes) })
}
