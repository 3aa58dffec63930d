package param

import (
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
)

var (
	conflictNames = []string{"INSERTROWEXISTS", "UPDATEROWEXISTS", "UPDATEROWMISSING", "DELETEROWEXISTS", "DELETEROWMISSING"}
	methodNames   = []string{"OVERWRITE", "IGNORE", "DISCARD", "USEMAX", "USEMAXEQ", "USEMIN", "USEMINEQ", "USEDELTA"}
	// methodsFor is the stretch of methodNames that can settle each conflict.
	methodsFor = [...][]string{
		InsertRowExists:  methodNames[:apply.UseDelta],
		UpdateRowExists:  methodNames,
		UpdateRowMissing: methodNames[:apply.UseMax],
		DeleteRowExists:  methodNames[:apply.UseMax],
		DeleteRowMissing: methodNames[apply.IgnoreConflict:apply.UseMax],
	}
)

func (c Conflict) String() string { return conflictNames[c] }

func (p *parser) compareCols() {
	p.list(func() {
		p.choose("ON")
		half := &p.mapping.OnUpdate
		if p.choose("UPDATE", "DELETE") == "DELETE" {
			half = &p.mapping.OnDelete
		}
		p.once(half.Mode != CompareNone)
		half.Mode = CompareAll + pick[CompareMode](p, "ALL", "KEY", "KEYANDMOD", "KEYINCLUDING", "ALLEXCLUDING")
		if half.Mode == CompareKeyIncluding || half.Mode == CompareAllExcluding {
			half.Columns = p.columns()
		}
	})
}

func (p *parser) resolveConflict() {
	p.list(func() {
		r := Resolve{Pos: p.here(), Conflict: pick[Conflict](p, conflictNames...)}
		if slices.ContainsFunc(p.mapping.Resolves, func(other Resolve) bool { return other.Conflict == r.Conflict }) {
			p.failAt(r.Pos, fmt.Sprintf("a second RESOLVECONFLICT for %s", r.Conflict), "put all its resolutions in one")
		}
		for p.commas(); r.Resolutions == nil || p.peek() == '('; p.commas() {
			p.parens(func() { r.Resolutions = append(r.Resolutions, p.resolution(r)) })
		}
		p.mapping.Resolves = append(p.mapping.Resolves, r)
	})
}

func (p *parser) resolution(r Resolve) Resolution {
	res := Resolution{Name: p.ident("DEFAULT or a name for the resolution")}
	p.commas()
	at, word, allowed := p.here(), p.word(), methodsFor[r.Conflict]
	if word == "USELATESTVERSION" {
		p.fail("there is no resolution USELATESTVERSION", "use USEMAX (column), on a timestamp or version column")
	}
	if slices.Contains(methodNames, word) && !slices.Contains(allowed, word) {
		p.failAt(at, fmt.Sprintf("%s cannot settle %s", word, r.Conflict), "use "+alternatives(allowed))
	}
	res.Method = apply.Method(slices.Index(methodNames, p.choose(allowed...)))
	if apply.UseMax <= res.Method && res.Method <= apply.UseMinEq {
		p.parens(func() { res.Column = p.ident("a column's name") })
	}
	if p.accept("COLS") {
		res.Columns = p.columns()
	}
	if res.Columns == nil && slices.ContainsFunc(r.Resolutions, func(other Resolution) bool { return other.Columns == nil }) {
		p.failAt(res.Name.Pos, "two resolutions have no COLS, so both claim the remaining columns", "add COLS (...) to one")
	}
	return res
}
