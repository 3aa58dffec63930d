package mapping

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// binder resolves one MAP for one source table.
type binder struct {
	mapper    *Mapper
	statement *param.Map
	// source is nil while only the MAP's form is checked; target is nil then too, and if it is missing.
	source *trail.Table
	target *apply.Table
	route  *apply.Route
	// partition says that target is a partition of the table that the MAP names.
	partition bool
	// exceptions is this MAP's exceptions map, and serves the MAP for which this one is that.
	exceptions, serves *binder
	// repeats is the earlier MAP with the same source and target, if that makes this one idle.
	repeats *binder

	// feeds says, for each target column, where its value comes from.
	feeds     []feed
	transform *transform
	// unlisted are the columns that expressions name and an open source has not shown.
	unlisted []param.Ident
	// results are the expressions' uses of what a SQLEXEC gives.
	results []*param.Column
	// problems fail every record of the route.
	problems param.Problems
}

// feed is the origin of one target column. The zero feed supplies nothing.
type feed struct {
	// expr is set for a computed column. Otherwise columns has the source column that is
	// copied; two, if some calls give an argument by name and others by position.
	expr    *expr.Expr
	columns []int
	// named says that the COLMAP names the target column.
	named bool
}

func (f feed) supplied() bool { return f.expr != nil || f.columns != nil }
func (f feed) copied() bool   { return f.expr == nil && f.columns != nil }
func (f feed) volatile() bool { return f.expr != nil && f.expr.Volatile }

// label reports whether the feed reads no column, and gives a row the same value each time: a constant, or a site's name.
func (f feed) label() bool { return f.expr != nil && len(f.columns) == 0 && !f.expr.Passing }

func (b *binder) fail(at param.Pos, suggestion, format string, args ...any) {
	note(&b.problems, at, suggestion, format, args...)
}

// isOpen reports whether a source came with no definition, so that its columns are only those seen so far.
func isOpen(t *trail.Table) bool {
	untyped := func(c trail.Column) bool { return c.Kind == trail.KindUnknown && c.Type == "" }
	return len(t.Columns) == 0 || t.Traits&trail.Partial != 0 || slices.ContainsFunc(t.Columns, untyped)
}

// checkForm compiles every expression with no table in mind.
func (b *binder) checkForm() {
	b.bindSteps()
	for _, a := range b.assignments() {
		b.compile(a.Value, len(b.statement.SQL), 0)
	}
}

func (b *binder) assignments() []param.Assignment {
	if b.statement.ColMap == nil {
		return nil
	}
	return b.statement.ColMap.Columns
}

func (b *binder) usesDefaults() bool {
	return b.statement.ColMap == nil || b.statement.ColMap.UseDefaults
}

// compile compiles an expression that is evaluated when the first ran of the MAP's calls have run.
func (b *binder) compile(e param.Expr, ran, width int) *expr.Expr {
	scope := expr.Scope{Source: b.source, Target: b.target, Width: width}
	o := &b.mapper.options
	scope.Process = expr.Process{Group: o.Group, Database: o.Database, User: o.User, Server: o.Server}
	// One exceptions map serves all the tables of a wildcard, whatever columns each has.
	scope.Open = b.source != nil && (isOpen(b.source) || b.serves != nil && b.statement.Source.Wild())
	for _, c := range b.mapper.calls[b.statement][:ran] {
		scope.Calls = append(scope.Calls, c.ID)
	}
	compiled, problems := expr.Compile(e, scope)
	b.problems, b.unlisted = append(b.problems, problems...), append(b.unlisted, compiled.Unlisted...)
	b.results = append(b.results, compiled.Results...)
	return compiled
}

// build fills the route in.
func (b *binder) build() {
	t := &transform{route: b.route, toggles: b.statement.Toggles, exceptions: b.serves != nil, steps: b.bindSteps()}
	t.partition = b.partition
	b.transform, b.route.Transform, b.route.Queries = t, t, len(b.statement.SQL) > 0
	if len(b.problems) > 0 {
		t.steps = steps{} // they cannot run, and every record fails
	}
	if b.target != nil {
		b.bindColumns()
		b.route.Key = b.chooseKey()
		b.route.Conflicts = b.bindConflicts()
		t.layout = b.newLayout()
	}
	t.sourceKey = b.sourceKey()
	t.plain = t.steps.empty() && len(t.layout.computed) == 0
	b.route.Passes = b.passes()
	b.route.Collisions = b.collisions()
	if b.statement.ApplyNoOpUpdates {
		b.route.NoOps = apply.ApplyNoOps
	} else if b.statement.AllowNoOpUpdates {
		b.route.NoOps = apply.SkipNoOps
	}
	switch {
	case b.target == nil && b.source.Procedure:
		t.fault = recordError(errpolicy.ProcedureMissing, "the target has no procedure %s", b.route.TargetName)
	case b.target == nil:
		t.fault = recordError(errpolicy.TableMissing, "the target has no table %s", b.route.TargetName)
	case len(b.problems) > 0:
		t.fault = recordError(errpolicy.ColumnMissing, "%v", b.problems[0])
	}
}

func recordError(n errpolicy.Number, format string, args ...any) *apply.Error {
	err := apply.Errorf(n, format, args...)
	err.Mapping = true
	return err
}

// targetColumn resolves a name that must be a column of the target, or notes a problem and returns -1.
func (b *binder) targetColumn(name param.Ident) int {
	columns := b.target.Columns
	i := expr.Find(name, len(columns), func(i int) string { return columns[i].Name })
	if i < 0 {
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = c.Name
		}
		b.fail(name.Pos, param.Suggest(name.Name, names), "target table %s has no column %s", b.target.Name, name)
	}
	return i
}

func (b *binder) targetColumns(names []param.Ident) []int {
	var columns []int
	for _, name := range names {
		if i := b.targetColumn(name); i >= 0 && !slices.Contains(columns, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// bindColumns pairs columns by name, and then lets the COLMAP's entries beat those pairs.
func (b *binder) bindColumns() {
	b.feeds = make([]feed, len(b.target.Columns))
	if b.usesDefaults() {
		for _, p := range b.pairs() {
			if b.target.Columns[p.to].Default != apply.Generated {
				b.feeds[p.to].columns = append(b.feeds[p.to].columns, p.from)
			}
		}
	}
	for _, a := range b.assignments() {
		to := b.targetColumn(a.Name)
		if to < 0 {
			b.compile(a.Value, len(b.statement.SQL), 0) // for its own problems
			continue
		}
		column := &b.target.Columns[to]
		e := b.compile(a.Value, len(b.statement.SQL), column.Size)
		switch {
		case column.Default == apply.Generated:
			b.fail(a.Name.Pos, "take it out of the COLMAP", "column %s of %s is generated", column.Name, b.target.Name)
		case e.Copy >= 0:
			b.feeds[to] = feed{columns: e.Columns, named: true}
		default:
			b.feeds[to] = feed{expr: e, columns: b.transform.steps.inputs(e), named: true}
		}
	}
	b.refuseDoubtfulPairs()
}

// passes says which source columns the MAP does not hide from the target.
func (b *binder) passes() []bool {
	passes := slices.Repeat([]bool{b.statement.ColMap == nil}, len(b.source.Columns))
	for _, f := range b.feeds {
		if f.copied() {
			passes[f.columns[0]] = true
		}
	}
	return passes
}

// mayHaveMore reports whether any target column may be supplied by a source column that no record has shown yet.
func (b *binder) mayHaveMore() bool { return isOpen(b.source) && b.usesDefaults() }

func (b *binder) collisions() apply.Collisions {
	s := b.statement
	c := apply.Collisions{
		Handle: s.HandleCollisions, Until: s.Until, InsertMissing: s.InsertMissingUpdates, OverrideDups: s.OverrideDups,
	}
	for _, o := range b.mapper.options.Overrides {
		if b.serves == nil && (o.matches(b.source.Name) || o.matches(b.route.TargetName)) {
			c.Handle, c.Until = o.Handle, ""
		}
	}
	mayHaveMore := b.mayHaveMore()
	for i, f := range b.feeds {
		if f.supplied() || mayHaveMore && b.target.Columns[i].Default <= apply.SomeDefault {
			c.Complete = append(c.Complete, i)
		}
	}
	return c
}

func (b *binder) bindConflicts() *apply.Conflicts {
	s := b.statement
	if !hasConflicts(s) {
		return nil
	}
	conflicts := &apply.Conflicts{OnUpdate: b.compared(s.OnUpdate), OnDelete: b.compared(s.OnDelete)}
	for _, resolve := range s.Resolves {
		for _, r := range resolve.Resolutions {
			resolution := apply.Resolution{Method: r.Method, Columns: b.targetColumns(r.Columns)}
			if r.Column.Name != "" {
				resolution.Column = max(b.targetColumn(r.Column), 0)
			}
			conflicts.Resolve[resolve.Conflict] = append(conflicts.Resolve[resolve.Conflict], resolution)
		}
	}
	return conflicts
}

// compared lists the columns, besides the key, whose old values must match.
func (b *binder) compared(c param.Compare) apply.Compare {
	named := b.targetColumns(c.Columns)
	compare := apply.Compare{Modified: c.Mode == param.CompareKeyAndMod}
	for i, f := range b.feeds {
		usable := f.supplied() && !f.volatile() && !b.target.Columns[i].Incomparable
		var wanted bool
		switch c.Mode {
		case param.CompareAll, param.CompareAllExcluding:
			wanted = usable && !slices.Contains(named, i)
		case param.CompareKeyIncluding:
			wanted = slices.Contains(named, i)
		}
		if wanted && !slices.Contains(b.route.Key, i) {
			compare.Columns = append(compare.Columns, i)
		}
	}
	return compare
}
