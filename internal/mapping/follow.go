package mapping

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Follow returns what DDL asks of each target of a record's table. It judges
// by the target as it is, so a difference that the user has mended is gone.
func (m *Mapper) Follow(ctx context.Context, rec *trail.Record, target apply.Dictionary) ([]apply.SchemaStep, error) {
	source, ddl := rec.Table, m.settings.DDL
	if ddl.Pos.Line == 0 || source.Procedure || source.Partition != (trail.Name{}) {
		return nil, nil
	}
	bound, err := m.bind(ctx, source, target)
	var all []apply.SchemaStep
	for _, b := range bound {
		var steps []apply.SchemaStep
		op := param.DDLAlter
		if b.target == nil {
			op = param.DDLCreate
		}
		switch alterations := rec.Alterations(); {
		case b.repeats != nil || !ddl.Follows(op, source.Name):
		case b.target == nil:
			steps = append(steps, b.creation())
		default:
			steps = slices.Concat(b.refusals(alterations), b.additions(alterations), b.widenings(alterations))
		}
		for _, step := range steps {
			step.OnError = func(code errpolicy.Code) apply.SchemaRule {
				e := ddl.OnError(code, op, source.Name)
				return apply.SchemaRule{Rule: e.Rule, Retries: e.Retries, Pause: e.Delay}
			}
			all = append(all, step)
		}
	}
	return all, err
}

// creation returns the step that makes a missing target.
func (b *binder) creation() apply.SchemaStep {
	s, name := b.statement, b.route.TargetName
	name.Schema = newName(s.Target.Schema, name.Schema, "")
	name.Table = newName(s.Target.Table, name.Table, b.source.Name.Table)
	columns := slices.Clone(b.source.Columns)
	if s.InsertAllRecords || s.InsertUpdates || s.InsertDeletes {
		// A history has many rows for a key, and some that are only a key.
		for i := range columns {
			columns[i].Key, columns[i].NotNull = false, false
		}
	}
	step := apply.SchemaStep{
		What: "create table " + name.String(), Change: apply.Definition{Action: apply.CreateTable, Table: name, Columns: columns},
	}
	foreign := func(a param.Assignment) bool {
		return !slices.ContainsFunc(columns, func(c trail.Column) bool { return a.Name.Is(c.Name) })
	}
	switch {
	case isOpen(b.source):
		step.Refusal = apply.Errorf(errpolicy.TableMissing, "the trail does not give its columns' types; create it yourself")
	case !b.usesDefaults() || slices.ContainsFunc(b.assignments(), foreign):
		step.Refusal = apply.Errorf(errpolicy.TableMissing,
			"the COLMAP at %s gives it other columns than the source's; create it yourself", s.ColMap.Pos.Origin())
	}
	return step
}

// newName spells part of the name of a new table. Without quotes, the letter case of a MAP means nothing.
func newName(written param.Ident, name, source string) string {
	switch {
	case written.Quoted || written.Wild():
		return name
	case strings.EqualFold(name, source):
		return source
	}
	return strings.ToLower(name)
}

func (b *binder) alter(action apply.DefineAction, c trail.Column, format string) apply.SchemaStep {
	return apply.SchemaStep{
		What:   fmt.Sprintf(format, c.Name, b.target.Name, typeName(c)),
		Change: apply.Definition{Action: action, Table: b.target.Name, Columns: []trail.Column{c}},
	}
}

func typeName(c trail.Column) string {
	if c.Type == "" {
		return c.Kind.String()
	}
	return c.Type
}

func altered(alterations []trail.Alteration, verb trail.AlterVerb, column string) bool {
	return slices.ContainsFunc(alterations, func(a trail.Alteration) bool { return a.Verb == verb && a.Column == column })
}

// additions adds the columns that the target lacks. A COLMAP may leave one out on purpose, so it gets only new ones.
func (b *binder) additions(alterations []trail.Alteration) (steps []apply.SchemaStep) {
	for _, from := range b.unpaired() {
		c := b.source.Columns[from]
		if b.statement.ColMap != nil && (!b.usesDefaults() || !altered(alterations, trail.Added, c.Name)) {
			continue
		}
		step := b.alter(apply.AddColumn, c, "add column %q to %s as %s")
		switch {
		case c.Kind == trail.KindUnknown && c.Type == "":
			step.Refusal = apply.Errorf(errpolicy.ColumnMissing, "the trail does not give its type; add it yourself")
		case c.Backfill.State == trail.Absent:
			step.IfEmpty, step.Refusal = b.target, apply.Errorf(errpolicy.ColumnMissing,
				"the table has rows, and the trail does not say what the source gave them, as when a default is no constant; "+
					"add the column yourself, and fill it or reload the table")
		}
		steps = append(steps, step)
	}
	return steps
}

// namesake returns the target column that gets a source column because of its name, or nil.
func (b *binder) namesake(from int) *apply.Column {
	to := slices.IndexFunc(b.feeds, func(f feed) bool { return f.copied() && !f.named && f.columns[0] == from })
	if to < 0 {
		return nil
	}
	return &b.target.Columns[to]
}

// widenings widens the columns that are too narrow. One of another kind is the user's choice, until the source changes.
func (b *binder) widenings(alterations []trail.Alteration) (steps []apply.SchemaStep) {
	for from, c := range b.source.Columns {
		to := b.namesake(from)
		if to == nil || c.Size == 0 && c.Type == "" {
			continue
		}
		has := trail.Column{Kind: to.Kind, Type: to.Type, Size: to.Size, Scale: to.Scale}
		if c.Holds(has) && !has.Holds(c) && (c.Kind == has.Kind || altered(alterations, trail.Widened, c.Name)) {
			c.Name = to.Name
			steps = append(steps, b.alter(apply.WidenColumn, c, "widen column %q of %s to %s"))
		}
	}
	return steps
}

// refusals names the alterations that cairn does not make, and that the target has not had.
func (b *binder) refusals(alterations []trail.Alteration) (steps []apply.SchemaStep) {
	for _, a := range alterations {
		var what string
		var refusal *apply.Error
		switch from := b.source.Column(a.Column); {
		case a.Verb == trail.Dropped && b.keeps(a.Column):
			what = fmt.Sprintf("drop column %q of %s", a.Column, b.target.Name)
			refusal = apply.Errorf(errpolicy.ColumnMissing,
				"the source has dropped or renamed it, and cairn never drops a column; do the same on the target")
		case a.Verb == trail.Retyped && from >= 0 && !retyped(b.namesake(from), b.source.Columns[from], a.Was):
			what = fmt.Sprintf("change column %q of %s from %s to %s", a.Column, b.target.Name, a.Was, b.source.Columns[from].Type)
			refusal = apply.Errorf(errpolicy.TypeMismatch, "that does not only widen it; do the same on the target")
		case a.Verb == trail.Rekeyed && !b.rekeyed():
			what = fmt.Sprintf("change the key of %s from (%s) to (%s)", b.target.Name, a.Was, strings.Join(b.source.KeyNames(), ", "))
			refusal = apply.Errorf(errpolicy.TypeMismatch, "cairn changes no key; do the same on the target")
		default:
			continue
		}
		steps = append(steps, apply.SchemaStep{What: what, Change: apply.Definition{Table: b.target.Name}, Refusal: refusal})
	}
	return steps
}

// keeps reports whether the target still has a column that a dropped one used to fill.
func (b *binder) keeps(dropped string) bool {
	for i, c := range b.target.Columns {
		if strings.EqualFold(c.Name, dropped) && !b.feeds[i].supplied() && c.Default != apply.Generated {
			return b.usesDefaults()
		}
	}
	return false
}

// retyped reports whether a target column, if there is one, has had the change of type that its source had.
func retyped(to *apply.Column, from trail.Column, was string) bool {
	switch {
	case to == nil || to.Untyped || strings.EqualFold(to.Type, from.Type):
		return true
	case to.Kind != from.Kind || to.Kind == trail.KindOther || to.Type == was:
		return false
	}
	return to.Kind != trail.KindDecimal || to.Size == from.Size && to.Scale == from.Scale
}

// rekeyed reports whether the target has the source's key, or has no use for it.
func (b *binder) rekeyed() bool {
	key := b.mappedKey(declaredKey(b.source))
	slices.Sort(key)
	return len(b.statement.KeyCols) > 0 || b.statement.ColMap != nil || b.primaryKey() == nil ||
		slices.ContainsFunc(b.target.Uniques, func(u apply.Unique) bool {
			return slices.Equal(slices.Sorted(slices.Values(u.Columns)), key)
		})
}
