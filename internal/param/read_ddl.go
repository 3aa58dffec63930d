package param

import (
	"regexp"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
)

var ddlClauseStart = regexp.MustCompile(`(?i)^(IN|EX)CLUDE\s+(MAPPED|UNMAPPED|OTHER|ALL|OPTYPE|OBJTYPE|OBJNAME|INSTR)\s`)

// moreDDL is more, and also takes a clause on the next line that lacks its &.
func (p *parser) moreDDL() bool {
	if !p.more() && p.peek() == '\n' && ddlClauseStart.MatchString(skipSpace(p.src.rest)) {
		for p.peek() == '\n' {
			p.takeNewline()
		}
	}
	return p.more()
}

func (p *parser) ddl() {
	d := &p.replicat.DDL
	if d.Pos.Line != 0 {
		p.failAt(p.keywordAt, "a file has one DDL statement, and there is one at "+d.Pos.Origin(), "join their clauses with &")
	}
	d.Pos = p.keywordAt
	for p.moreDDL() {
		d.filter = append(d.filter, p.ddlClause())
	}
}

func (p *parser) ddlClause() ddlClause {
	c := ddlClause{exclude: p.choose("INCLUDE", "EXCLUDE") == "EXCLUDE"}
	for {
		p.commas()
		at, word := p.here(), p.word()
		switch {
		case p.accept("MAPPED", "ALL"):
		case p.accept("UNMAPPED", "OTHER"):
			c.elsewhere = true
		case p.accept("OPTYPE"):
			c.op = DDLOp(strings.ToUpper(p.value("an operation such as CREATE")))
		case p.accept("OBJTYPE"):
			c.elsewhere = !strings.EqualFold(p.value("a type of object such as TABLE"), "TABLE") || c.elsewhere
		case p.accept("OBJNAME"):
			c.name = p.objectName()
		case p.accept("INSTR", "INSTRWORDS", "INSTRCOMMENTS", "INSTRCOMMENTSWORDS", "STAYMETADATA", "EVENTACTIONS"):
			p.report(at, "the DDL filter "+word+" is not supported: the trail has table definitions, not the text of statements",
				"filter by OPTYPE, OBJTYPE or OBJNAME")
			if word != "STAYMETADATA" {
				p.skipValue()
			}
		default:
			return c
		}
	}
}

// objectName reads OBJNAME's table, which old files put in quotes as a whole.
func (p *parser) objectName() *Pattern {
	at, rest := p.here(), p.ahead()
	if !p.atQuote() || !strings.Contains(rest[:quotedLen(rest)], ".") {
		name := p.sourcePattern()
		return &name
	}
	name, err := ParsePattern(p.quoted())
	if err != nil {
		p.failAt(at, err.Error(), "")
	}
	return &name
}

func (p *parser) ddlError() {
	var e DDLError
	p.optionalParens(func() {
		e.Rule = p.errorSpec("DEFAULT")
		e.Rule.Origin = p.keywordAt.Origin()
		if p.commas(); p.word() != "RETRYOP" {
			e.Rule.Action = pick[errpolicy.Action](p, plainActions...)
		}
		for p.moreDDL() {
			switch word := p.word(); {
			case word == "INCLUDE" || word == "EXCLUDE":
				e.filter = append(e.filter, p.ddlClause())
			case p.accept("IGNOREMISSINGOBJECTS", "ABENDONMISSINGOBJECTS", "IGNOREMISSINGTABLES", "ABENDONMISSINGTABLES"):
				p.missingObjects(word)
			case p.accept("RETRYDELAY"):
				e.Delay = p.times(unitOf("SECONDS"))
			default:
				p.choose("RETRYOP", "INCLUDE", "EXCLUDE")
				e.Retries, e.Delay = p.retryOptions(rootDelay)
			}
		}
	})
	p.replicat.DDL.Errors = append(p.replicat.DDL.Errors, e)
}

func (p *parser) missingObjects(word string) {
	if strings.HasPrefix(word, "IGNORE") {
		p.report(p.keywordAt, word+" is not supported: a change to a missing table is error 942",
			"use REPERROR (942, IGNORE), or MAPEXCLUDE")
	}
}
