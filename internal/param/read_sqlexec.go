package param

import (
	"fmt"
	"slices"
	"strings"
)

// mapSQL reads a MAP's SQLEXEC.
func (p *parser) mapSQL() {
	s := SQLExec{Pos: p.keywordAt}
	var choice opChoice
	p.list(func() {
		if !choice.read(p) {
			p.sqlOption(&s)
		}
	})
	s.Ops = choice.ops()
	if s.ID.Name == "" {
		s.ID = s.Procedure.Table
	}
	switch {
	case (s.Query == "") == (s.Procedure.Table.Name == ""):
		p.failAt(s.Pos, "SQLEXEC needs either QUERY or SPNAME", "write SQLEXEC (ID name, QUERY 'sql', PARAMS (...))")
	case s.ID.Name == "":
		p.failAt(s.Pos, "a QUERY needs an ID, by which its results are known", "write SQLEXEC (ID name, QUERY ...)")
	case slices.ContainsFunc(p.mapping.SQL, func(other SQLExec) bool { return strings.EqualFold(other.ID.Name, s.ID.Name) }):
		p.failAt(s.Pos, fmt.Sprintf("the MAP has another SQLEXEC called %s", s.ID), "give each an ID of its own")
	}
	p.mapping.SQL = append(p.mapping.SQL, s)
}

func (p *parser) sqlOption(s *SQLExec) {
	switch word := p.choose("ID", "QUERY", "SPNAME", "PARAMS", "NOPARAMS", "ERROR", "EXEC", "BEFOREFILTER", "AFTERFILTER",
		"ALLPARAMS", "DBOP", "TRACE", "MAXVARCHARLEN", "PARAMBUFSIZE"); word {
	case "ID":
		s.ID = p.ident("a name")
	case "QUERY":
		s.Query = p.sql()
	case "SPNAME":
		if s.Procedure = p.pattern(); s.Procedure.Wild() {
			p.failAt(s.Procedure.Pos, "SPNAME takes no wildcards", "")
		}
	case "PARAMS":
		p.sqlParams(s)
	case "ERROR":
		s.OnError = SQLIgnore + pick[SQLError](p, "IGNORE", "REPORT", "RAISE", "FINAL", "FATAL")
	case "EXEC":
		s.Exec = pick[SQLFrequency](p, "MAP", "ONCE", "TRANSACTION", "SOURCEROW")
	case "BEFOREFILTER", "AFTERFILTER":
		s.BeforeFilter = word == "BEFOREFILTER"
	case "ALLPARAMS":
		s.ParamsRequired = p.choose("OPTIONAL", "REQUIRED") == "REQUIRED"
	case "DBOP":
		s.DBOp = true
	case "TRACE":
		p.note(p.lastEnd, "TRACE has no effect: "+noTrace)
		p.accept("ALL", "ERROR")
	case "MAXVARCHARLEN", "PARAMBUFSIZE":
		p.note(p.lastEnd, word+" has no effect: "+selfSizing)
		p.count(1)
	}
}

func (p *parser) sqlParams(s *SQLExec) {
	at, required := p.here(), 0
	p.list(func() {
		if p.secondWord() != "" && p.choose("OPTIONAL", "REQUIRED") == "REQUIRED" {
			required++
		}
		s.Params = append(s.Params, p.assignment("a parameter's name"))
	})
	if required > 0 && required < len(s.Params) {
		p.failAt(at, "REQUIRED is not supported for only some parameters", "use ALLPARAMS REQUIRED, or test the column in a FILTER")
	}
	s.ParamsRequired = s.ParamsRequired || required > 0
}

// rootSQL reads a SQLEXEC outside any MAP.
func (p *parser) rootSQL() {
	if p.peek() == '(' {
		p.fail("SQLEXEC (...) is an option of MAP, and stands outside one",
			"move it before the MAP's semicolon; on its own it is SQLEXEC 'sql'")
	}
	s := RootSQL{Pos: p.keywordAt, Text: p.sql()}
	if p.more() {
		if p.choose("EVERY", "ONEXIT") == "EVERY" {
			s.Every = p.duration(1)
		} else {
			s.OnExit = true
		}
	}
	p.replicat.SQL = append(p.replicat.SQL, s)
}
