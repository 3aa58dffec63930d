package mapping

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// chooseKey returns the target columns that find a row. None means the whole before image.
func (b *binder) chooseKey() []int {
	if len(b.statement.KeyCols) > 0 {
		return b.targetColumns(b.statement.KeyCols)
	}
	if key := b.uniqueKey(b.carried); key != nil && !b.drawn(key) {
		return key
	}
	primary := b.primaryKey()
	declared := declaredKey(b.source)
	if primary != nil && primary.Deferrable && (b.source.FullBefore || declared == nil) {
		return nil
	}
	if key := b.mappedKey(declared); key != nil {
		return append(key, b.origins()...)
	}
	if b.source.FullBefore {
		return nil
	}
	// The records may or may not have the old values. One that lacks them is an error, which is safer than a guess.
	if key := b.uniqueKey(func(column int) bool { return b.feeds[column].supplied() }); key != nil {
		return key
	}
	if primary != nil {
		return primary.Columns
	}
	return nil
}

// drawn reports whether a key is nothing but the results of calls that read no column, such as a sequence's next value.
func (b *binder) drawn(key []int) bool {
	return !slices.ContainsFunc(key, func(column int) bool {
		f := b.feeds[column]
		return !f.label() || f.expr.Calls == nil
	})
}

// origins returns the labels that tell this source's rows from others' in a target that several sources share.
func (b *binder) origins() []int {
	s := b.statement
	shares := func(other *param.Map) bool {
		from, to := other.Source, other.Target
		merges := from.Table.Wild() && !to.Table.Wild() || from.Schema.Wild() && !to.Schema.Wild()
		return sameName(targetName(other, b.source.Name), targetName(s, b.source.Name)) && (merges || !from.Match(b.source.Name))
	}
	var columns []int
	for i, f := range b.feeds {
		if f.label() && !f.volatile() && f.expr.Unlisted == nil {
			columns = append(columns, i)
		}
	}
	if columns == nil || s.UpdateDeletes || !slices.ContainsFunc(b.mapper.settings.Maps, shares) {
		return nil
	}
	return columns
}

func (b *binder) primaryKey() *apply.Unique {
	if uniques := b.target.Uniques; len(uniques) > 0 && uniques[0].Primary {
		return &uniques[0]
	}
	return nil
}

// uniqueKey returns the first of the target's keys that identifies rows and has only usable columns.
func (b *binder) uniqueKey(usable func(column int) bool) []int {
	for i := range b.target.Uniques {
		u := &b.target.Uniques[i]
		if u.Identifies(b.target) && !slices.ContainsFunc(u.Columns, func(c int) bool { return !usable(c) }) {
			return u.Columns
		}
	}
	return nil
}

// carried reports whether every update and delete has what it takes to compute a target column's old value.
func (b *binder) carried(column int) bool {
	f := b.feeds[column]
	if isOpen(b.source) && declaredKey(b.source) == nil {
		// Which columns such a source has shown so far must not sway the choice of a key.
		return f.supplied() || b.usesDefaults() && b.target.Columns[column].Default <= apply.SomeDefault
	}
	if !f.supplied() || len(f.columns) == 0 && !f.label() {
		return false
	}
	return b.source.FullBefore || !slices.ContainsFunc(f.columns, func(c int) bool { return !b.source.Columns[c].Key })
}

func declaredKey(t *trail.Table) []int {
	var key []int
	for i, c := range t.Columns {
		if c.Key {
			key = append(key, i)
		}
	}
	return key
}

// mappedKey returns the target columns that are made of the source's key, if they use all of it.
func (b *binder) mappedKey(declared []int) []int {
	var key []int
	for _, from := range declared {
		if b.source.FullBefore && !b.source.Columns[from].NotNull {
			return nil
		}
		to := slices.IndexFunc(b.feeds, func(f feed) bool { return f.copied() && f.columns[0] == from })
		if to < 0 {
			to = slices.IndexFunc(b.feeds, func(f feed) bool {
				return !f.volatile() && slices.Contains(f.columns, from) &&
					!slices.ContainsFunc(f.columns, func(c int) bool { return !slices.Contains(declared, c) })
			})
		}
		if to < 0 {
			return nil
		}
		if !slices.Contains(key, to) {
			key = append(key, to)
		}
	}
	return key
}

// sourceKey returns the source columns that identify a row: those that it declares, or else those that make the target's key.
func (b *binder) sourceKey() []int {
	if b.serves != nil {
		return b.serves.transform.sourceKey
	}
	key := declaredKey(b.source)
	if key != nil {
		return key
	}
	for _, to := range b.route.Key {
		key = append(key, b.feeds[to].columns...)
	}
	slices.Sort(key)
	return slices.Compact(key)
}
