package param

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// mapStatement reads MAP.
func (p *parser) mapStatement() {
	m := &Map{Pos: p.keywordAt, Toggles: p.toggles, Policy: slices.Clip(p.policy), ColMatch: p.matches}
	p.mapping, p.exceptionsOnly, p.rulesFrom, p.likely = m, false, len(p.policy), KindReplicat
	defer func() { p.rulesFrom = len(p.policy) }()
	after := p.afterWord()
	procedure := p.word() == "PROCEDURE" && p.secondWord() != "TARGET" && !strings.HasPrefix(after, ",") &&
		!strings.HasPrefix(after, ".")
	if procedure {
		p.takeWord()
	}
	m.Source = p.sourcePattern()
	before := len(p.problems)
	p.optionsToSemicolon(p.grammar.mapOptions, m.Pos)
	switch {
	case m.Target.Table.Name == "":
		if len(p.problems) == before {
			p.report(m.Pos, fmt.Sprintf("MAP %s has no TARGET", m.Source), "write MAP source, TARGET target;")
		}
	case p.exceptionsOnly:
		p.attachExceptions(m)
	case procedure:
		p.replicat.Procedures = append(p.replicat.Procedures, m)
	default:
		p.replicat.Maps = append(p.replicat.Maps, m)
	}
}

// optionsToSemicolon reads the options of a MAP or TABLE, and reports each bad one.
func (p *parser) optionsToSemicolon(s *section, start Pos) {
	for {
		end := p.lastEnd
		if p.commas(); p.char(';') {
			return
		}
		if p.peek() == endOfInput || p.atNextStatement() || p.word() == s.parent {
			p.report(end, fmt.Sprintf("missing semicolon at the end of the %s that starts at line %d", s.parent, start.Line),
				`add ";"`)
			return
		}
		if !p.tryOption(s) {
			return // the fault may have hidden the semicolon
		}
	}
}

// once fails if the option in hand was given before.
func (p *parser) once(given bool) {
	if given {
		p.failAt(p.keywordAt, "a second "+p.keyword+" in one MAP", "join the two, or write another MAP")
	}
}

func (p *parser) target() {
	p.once(p.mapping.Target.Table.Name != "")
	name := p.pattern()
	for _, part := range []Ident{name.Catalog, name.Schema, name.Table} {
		if slices.Contains(part.glob(), anyRune) {
			p.report(part.Pos, "? is a wildcard only in a source's name", "use *, which stands for the source's whole name")
		}
	}
	p.mapping.Target = name
}

func (p *parser) keyCols() {
	p.once(p.mapping.KeyCols != nil)
	p.mapping.KeyCols = p.columns()
}

func (p *parser) colMap() {
	p.once(p.mapping.ColMap != nil)
	c := &ColMap{Pos: p.keywordAt}
	p.list(func() {
		if p.accept("USEDEFAULTS") {
			c.UseDefaults = true
		} else {
			c.Columns = append(c.Columns, p.assignment("a target column"))
		}
	})
	p.mapping.ColMap = c
}

func (p *parser) where() {
	p.once(p.mapping.Where != nil)
	p.parens(func() { p.mapping.Where = p.expr() })
}

var rowOpNames = []string{"INSERT", "UPDATE", "DELETE"}

// opChoice gathers ON and IGNORE clauses.
type opChoice struct{ on, ignore Ops }

// read consumes an ON or IGNORE clause if one is next.
func (c *opChoice) read(p *parser) bool {
	word := p.word()
	if word != "ON" && word != "IGNORE" || p.secondWord() == "" {
		return false
	}
	p.takeWord()
	op := Ops(1) << (trail.OpInsert + pick[trail.Op](p, rowOpNames...))
	if word == "ON" {
		c.on |= op
	} else {
		c.ignore |= op
	}
	return true
}

func (c *opChoice) ops() Ops {
	if c.on == 0 {
		return RowOps &^ c.ignore
	}
	return c.on &^ c.ignore
}

func (p *parser) filter() {
	f := Filter{Pos: p.keywordAt}
	var choice opChoice
	p.list(func() {
		switch {
		case choice.read(p):
		case p.accept("RAISEERROR"):
			f.Raise = p.raisedNumber()
		case f.Test != nil:
			p.fail(`expected ")" after the FILTER's test, found `+p.found(), "join tests with AND or OR")
		default:
			f.Test = p.expr()
		}
	})
	if f.Test == nil {
		p.failAt(f.Pos, "the FILTER has no test", "to drop a kind of operation, put IGNOREINSERTS or its like above the MAP")
	}
	f.Ops = choice.ops()
	p.mapping.Filters = append(p.mapping.Filters, f)
}

func (p *parser) raisedNumber() errpolicy.Number {
	at := p.here()
	rule, err := errpolicy.ParseSpec(p.text("an error's number", wildName))
	if err != nil || rule.Scope != errpolicy.ByNumber {
		p.failAt(at, "RAISEERROR needs a number other than 0", "choose one that the database does not use, such as 21000")
	}
	return rule.Number
}

func (p *parser) mapException() {
	outer := p.mapping
	p.once(outer.Exceptions != nil)
	m := &Map{
		Pos: p.keywordAt, Source: outer.Source, ColMatch: outer.ColMatch,
		InsertAllRecords: p.toggles.InsertAllRecords, GetUpdateBefores: p.toggles.GetUpdateBefores,
		NoTrimSpaces: p.toggles.NoTrimSpaces, TrimVarSpaces: p.toggles.TrimVarSpaces,
	}
	p.mapping = m
	p.list(func() {
		if word := p.word(); word == "MAPEXCEPTION" || word == "EXCEPTIONSONLY" || word == "REPERROR" {
			p.fail(word+" cannot stand inside MAPEXCEPTION", "an error in an exceptions map always abends")
		}
		p.option(p.grammar.mapOptions)
	})
	p.mapping = outer
	if m.Target.Table.Name == "" {
		p.failAt(m.Pos, "MAPEXCEPTION has no TARGET", "write MAPEXCEPTION (TARGET table, INSERTALLRECORDS, COLMAP (...))")
	}
	outer.Exceptions = m
}

// attachExceptions gives an EXCEPTIONSONLY map to the nearest MAP above it
// that has the same source or, if there is none, to all that its wildcards cover.
func (p *parser) attachExceptions(x *Map) {
	if x.Exceptions != nil {
		p.report(x.Exceptions.Pos, "an EXCEPTIONSONLY map cannot have a MAPEXCEPTION", "remove one of the two")
		return
	}
	var covered []*Map
	for _, m := range slices.Backward(p.replicat.Maps) {
		name := trail.Name{Catalog: m.Source.Catalog.Name, Schema: m.Source.Schema.Name, Table: m.Source.Table.Name}
		if !x.Source.Match(name) {
			continue
		}
		if strings.EqualFold(m.Source.Schema.Name, x.Source.Schema.Name) && strings.EqualFold(name.Table, x.Source.Table.Name) {
			if m.Exceptions != nil {
				p.report(x.Pos, fmt.Sprintf("the MAP at %s already has an exceptions map", m.Pos.Origin()), "remove one of the two")
				return
			}
			m.Exceptions = x
			return
		}
		if m.Exceptions == nil {
			covered = append(covered, m)
		}
	}
	for _, m := range covered {
		own := *x
		own.Source, m.Exceptions = m.Source, &own
	}
	if covered == nil {
		p.report(x.Pos, fmt.Sprintf("this EXCEPTIONSONLY map follows no MAP for %s", x.Source),
			"put it after a MAP with the same source, or use MAPEXCEPTION in a wildcard MAP")
	}
}

// inForce returns the toggles that the keyword in hand changes: the MAP's own, or those for the MAPs below.
func (p *parser) inForce() *Toggles {
	if p.mapping != nil {
		return &p.mapping.Toggles
	}
	return &p.toggles
}

func (p *parser) handleCollisions() {
	t := p.inForce()
	t.HandleCollisions, t.Until = p.keyword == "HANDLECOLLISIONS", ""
	if !t.HandleCollisions || !p.accept("UNTIL") {
		return
	}
	p.choose("CSN", "SCN", "LSN")
	at := p.here()
	csn, err := trail.ParseCSN(p.value("a CSN"))
	if err != nil {
		p.failAt(at, err.Error(), "")
	}
	t.Until = csn
}

// exclude reads MAPEXCLUDE, TABLEEXCLUDE or SCHEMAEXCLUDE, for whichever kind the file turns out to be.
func (p *parser) exclude() {
	p.commaList(func() {
		if p.accept("NORENAME") {
			return
		}
		name := p.sourcePattern()
		if p.keyword == "SCHEMAEXCLUDE" {
			name.Catalog, name.Schema, name.Table = name.Schema, name.Table, Ident{Pos: name.Pos, Name: "*"}
		}
		p.replicat.Excludes = append(p.replicat.Excludes, name)
		p.extract.Excludes = append(p.extract.Excludes, name)
	})
}
