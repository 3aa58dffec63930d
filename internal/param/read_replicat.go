package param

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	megabyte       = 1 << 20
	maxParallelism = 64
	maxDefer       = 7 * day
)

func (p *parser) extTrail() {
	setOnce(p, &p.file.Trail, p.value("a trail's prefix, such as dirdat/aa"))
	for p.more() {
		p.keywordAt = p.here()
		switch p.keyword = p.choose("MEGABYTES", "KILOBYTES", "FORMAT"); p.keyword {
		case "MEGABYTES":
			set(p, &p.extract.FileBytes, p.number(1, anyCount)*megabyte)
		case "KILOBYTES":
			set(p, &p.extract.FileBytes, p.number(1, anyCount)<<10)
		default:
			p.failAt(p.keywordAt, "FORMAT is not supported: cairn writes only its own trail format", "remove it")
		}
	}
}

func (p *parser) batchSQL() {
	set(p, &p.replicat.NoBatch, p.keyword == "NOBATCHSQL")
	if !p.replicat.NoBatch.Value {
		p.options(p.grammar.batchOptions)
	}
}

func (p *parser) groupTransOps() {
	n := p.count(0)
	if n == 0 {
		p.note(p.keywordAt, "GROUPTRANSOPS 0 is taken as 1")
	}
	set(p, &p.replicat.GroupTransOps, max(n, 1))
}

func (p *parser) parallelism(s *Setting[int]) {
	n := p.count(1)
	if n > maxParallelism {
		p.note(p.keywordAt, fmt.Sprintf("%s %d is taken as %d, the most that cairn uses", p.keyword, n, maxParallelism))
	}
	set(p, s, min(n, maxParallelism))
}

// size reads a number of bytes, with or without a unit.
func (p *parser) size() int64 {
	n := p.number(1, math.MaxInt64>>30)
	for i, unit := range []string{"K", "M", "G"} {
		if p.accept(unit, unit+"B") {
			return n << (10 * (i + 1))
		}
	}
	return n
}

func (p *parser) checkpointTable() {
	name := p.pattern()
	if name.Wild() {
		p.failAt(name.Pos, "CHECKPOINTTABLE takes no wildcards", "")
	}
	if !name.Table.Is("cairn_checkpoint") {
		p.note(name.Pos, "only the schema of CHECKPOINTTABLE counts: the table is always called cairn_checkpoint")
	}
	if name.Schema.Name != "" {
		p.replicat.CheckpointSchema = Setting[Ident]{name.Schema, p.keywordAt}
	}
}

func (p *parser) discardFile() {
	d := &p.replicat.Discard
	d.Off = false
	if word := p.word(); p.peek() != ',' && word != "APPEND" && word != "PURGE" || strings.HasPrefix(p.afterWord(), ".") {
		set(p, &d.Path, p.value("a file's name"))
	}
	for p.more() {
		switch word := p.choose("APPEND", "PURGE", "MEGABYTES", "MAXBYTES"); word {
		case "MEGABYTES":
			d.MaxBytes = p.number(1, anyCount) * megabyte
		case "MAXBYTES":
			d.MaxBytes = p.size()
		default:
			d.Purge = word == "PURGE"
		}
	}
}

func (p *parser) reportCount() {
	p.accept("EVERY")
	n := p.number(1, math.MaxInt64)
	var c ReportCount
	if p.accept("RECORDS", "RECORD") || !p.more() || p.word() == "RATE" {
		c.Records = n
	} else {
		c.Every = p.withUnit(n)
	}
	c.Rate = p.accept("RATE")
	set(p, &p.file.Report.Count, c)
}

func (p *parser) deferApply() {
	at, d := p.here(), p.duration(0)
	if d > maxDefer {
		p.failAt(at, "DEFERAPPLYINTERVAL is at most 7 days", "")
	}
	set(p, &p.replicat.Defer, d)
}

func (p *parser) end() {
	if p.accept("RUNTIME") {
		set(p, &p.replicat.EndRuntime, true)
	} else {
		set(p, &p.replicat.End, p.timestamp())
	}
}

func (p *parser) replaceBadChar() {
	c := BadChar{Replace: true}
	switch at := p.here(); {
	case p.accept("ABORT", "NONE"):
		c.Replace = false
	case p.accept("SKIP", "NULL"):
	case p.accept("SPACE"):
		c.With = " "
	case p.accept("ESCAPE"):
		c.Escape = true
	case p.word() == "UNPRINTABLE":
		p.fail("REPLACEBADCHAR UNPRINTABLE is not supported", "use ABORT, SKIP, SPACE, ESCAPE or SUBSTITUTE 'text'")
	case p.accept("SUBSTITUTE"):
		c.With = p.value("the text to put in")
	default:
		if c.With = p.value("ABORT, SKIP, SPACE, ESCAPE or SUBSTITUTE"); utf8.RuneCountInString(c.With) != 1 {
			p.failAt(at, "expected ABORT, SKIP, SPACE, ESCAPE, SUBSTITUTE or one character",
				Suggest(c.With, []string{"ABORT", "SKIP", "SPACE", "ESCAPE", "SUBSTITUTE"}))
		}
	}
	for p.accept("FORCECHECK", "NOWARNING", "ENABLEFALLBACK") { // cairn always checks, and converts no character sets
		continue
	}
	set(p, &p.replicat.BadChar, c)
}

// refuseOverride reads ASSUMETARGETDEFS or SOURCEDEFS, which are harmless only without OVERRIDE.
func (p *parser) refuseOverride() {
	if p.keyword == "SOURCEDEFS" {
		p.value("a file's name")
	}
	if p.commas(); p.word() == "OVERRIDE" {
		p.fail(p.keyword+" OVERRIDE is not supported: columns are paired by the names in the trail",
			"use COLMAP for columns whose names differ")
	}
}

func (p *parser) utf8Only() {
	if p.keyword == "SOURCECHARSET" && p.accept("PASSTHRU") {
		return
	}
	p.accept("OVERRIDE")
	at := p.here()
	if name := strings.ToUpper(p.value("a character set")); name != "UTF-8" && name != "UTF8" && name != "AL32UTF8" {
		p.failAt(at, p.keyword+" is supported only for UTF-8", "save the file as UTF-8, and have the capture write UTF-8")
	}
}

func (p *parser) finishReplicat() {
	r := &p.replicat
	r.Policy = p.policy
	p.resolveDelays()
	if r.Parallelism.Given() && p.maxParallelism.Given() {
		p.report(p.maxParallelism.Pos, "MAX_APPLY_PARALLELISM does not go with APPLY_PARALLELISM", "keep one of them")
	} else if p.maxParallelism.Given() {
		r.Parallelism = p.maxParallelism
	}
	if r.ExtFile.Given() && p.file.Trail.Given() {
		p.report(r.ExtFile.Pos, "EXTFILE does not go with EXTTRAIL: a Replicat reads one trail", "keep one of them")
	}
	if r.Begin.Given() && r.End.Given() && r.End.Value.Before(r.Begin.Value) {
		p.report(r.End.Pos, "END is earlier than BEGIN, which is "+r.Begin.Value.Format(time.DateTime), "")
	}
	if size := p.extract.FileBytes; size.Given() {
		p.note(size.Pos, "the size of trail files has no effect here: the Extract sets it")
	}
}
