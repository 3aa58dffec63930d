package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// rowWatch knows, for each target table, the rows that the discards met so far would write.
type rowWatch map[trail.Name]*watchedTable

type watchedTable struct {
	// route is one that leads to the table.
	route *route
	// keys are the distinct lists of columns by which the entries' routes find rows.
	keys [][]int
	// truncates take every row, and sets have the other entries.
	truncates []*replayUnit
	sets      map[watchKind]*watchedRows
}

// watchKind sorts entries by what can overtake them.
type watchKind struct{ onlyInserts, mapped bool }

type watchedRows struct {
	byTarget unitsByRow
	// bySource serves when either side cannot be mapped. It is by the names of the source's key columns.
	bySource map[string]unitsByRow
}

type unitsByRow map[string][]*replayUnit

// related returns the watched tables that share rows with a route's target.
func (w rowWatch) related(r *route) []*watchedTable {
	if !r.Target.Partitioned && len(r.Target.Ancestors) == 0 {
		return nil
	}
	var tables []*watchedTable
	for name, t := range w {
		if slices.Contains(r.Target.Ancestors, name) || slices.Contains(t.route.Target.Ancestors, r.TargetName) {
			tables = append(tables, t)
		}
	}
	return tables
}

func (w rowWatch) watches(r *route) bool {
	return r.Target != nil && (w[r.TargetName] != nil || w.related(r) != nil)
}

// watch starts looking out for changes to the rows of one of a unit's ops.
func (w rowWatch) watch(u *replayUnit, o *op) {
	r := o.route
	if r == nil || r.Target == nil || r.Target.Procedure || o.leftOut() {
		return
	}
	t := w[r.TargetName]
	if t == nil {
		t = &watchedTable{route: r, sets: map[watchKind]*watchedRows{}}
		w[r.TargetName] = t
	}
	if o.truncates() {
		t.truncates = append(t.truncates, u)
		return
	}
	kind := watchKind{o.onlyInserts(), o.mapped()}
	if t.sets[kind] == nil {
		t.sets[kind] = &watchedRows{byTarget: unitsByRow{}, bySource: map[string]unitsByRow{}}
	}
	set := t.sets[kind]
	i := slices.IndexFunc(t.keys, func(key []int) bool { return slices.Equal(key, r.Key) })
	if i < 0 {
		i, t.keys = len(t.keys), append(t.keys, r.Key)
	}
	set.byTarget.add(u, o.rowNames(i, r.Key))
	key, rows := o.sourceRowNames()
	if set.bySource[key] == nil {
		set.bySource[key] = unitsByRow{}
	}
	set.bySource[key].add(u, rows)
}

// changed casts doubt on the entries whose rows an op has changed, or may have.
func (w rowWatch) changed(o *op) {
	// A truncate names the partition, and other changes the whole table.
	for _, t := range w.related(o.route) {
		t.changedSomewhere(o)
	}
	t := w[o.route.TargetName]
	if t == nil {
		return
	}
	t.changedSomewhere(o)
	for kind, set := range t.sets {
		switch {
		case kind.onlyInserts && o.route.identity == nil && o.onlyInserts():
			// Where twin rows are allowed, one insert takes nothing from another.
		case kind.mapped && o.mapped():
			for i, key := range t.keys {
				set.byTarget.changed(o, o.rowNames(i, key))
			}
		default:
			set.changedAtSource(o)
		}
	}
}

// changedSomewhere draws the conclusions that do not depend on which row an op has changed.
func (t *watchedTable) changedSomewhere(o *op) {
	o.overtakes(t.truncates)
	t.truncates = nil
	if !o.truncates() {
		return
	}
	for _, set := range t.sets {
		for _, rows := range set.bySource {
			rows.allChanged(o)
		}
	}
	clear(t.sets)
}

// changedAtSource goes by the source's key. Rows of a source with another key cannot be told from the op's.
func (set *watchedRows) changedAtSource(o *op) {
	own, names := o.sourceRowNames()
	for key, rows := range set.bySource {
		if key == own {
			rows.changed(o, names)
		} else {
			rows.allChanged(o)
			delete(set.bySource, key)
		}
	}
}

func (rows unitsByRow) add(u *replayUnit, names []string) {
	for _, name := range names {
		rows[name] = append(rows[name], u)
	}
}

func (rows unitsByRow) changed(o *op, names []string) {
	for _, name := range names {
		o.overtakes(rows[name])
		delete(rows, name)
	}
}

func (rows unitsByRow) allChanged(o *op) {
	for _, units := range rows {
		o.overtakes(units)
	}
}

// overtakes casts doubt on units.
func (o *op) overtakes(units []*replayUnit) {
	if len(units) == 0 {
		return
	}
	verdict := "has been applied"
	if o.leftOut() {
		verdict = "may have been applied, unless the MAPs left it out then as they do now"
	}
	doubt := fmt.Sprintf("a later %s of its row %s (%s, CSN %s)", o.rec.Op, verdict, o.rec.Pos, o.rec.Txn.CSN)
	for _, u := range units {
		u.doubt = cmp.Or(u.doubt, doubt)
	}
}

// mapped reports whether the op has changes to go by.
func (o *op) mapped() bool { return len(o.changes) > 0 }

// leftOut reports whether the op's MAP passes over it.
func (o *op) leftOut() bool { return !o.mapped() && o.err == nil && !o.route.Queries }

func (o *op) truncates() bool { return o.rec.Op == trail.OpTruncate }

func (o *op) onlyInserts() bool {
	if !o.mapped() {
		return o.rec.Op == trail.OpInsert
	}
	return !slices.ContainsFunc(o.changes, func(c Change) bool { return c.Op != trail.OpInsert })
}

// rowNames spells the rows that the op finds and leaves behind, by the n'th list of key columns.
func (o *op) rowNames(n int, key []int) []string {
	columns := o.route.Target.Columns
	var names []string
	for i := range o.changes {
		c := &o.changes[i]
		old := c.After
		if c.Op != trail.OpInsert {
			old = o.route.oldImage(c)
		}
		names = appendRowNames(names, strconv.Itoa(n), old, c.After, len(columns), func(c int) *Column {
			if len(key) == 0 && !columns[c].Incomparable || slices.Contains(key, c) {
				return &columns[c]
			}
			return nil
		})
	}
	return names
}

// sourceRowNames does the same in the source's terms, and names the key's columns. Without a key there, the target's
// key stands in by name, and if that cannot, all rows of the source are one.
func (o *op) sourceRowNames() (key string, rows []string) {
	source, target := o.rec.Table, o.route.Target
	keyed := slices.ContainsFunc(source.Columns, func(c trail.Column) bool { return c.Key })
	isKey := func(c int) bool {
		named := func(k int) bool { return strings.EqualFold(target.Columns[k].Name, source.Columns[c].Name) }
		return source.Columns[c].Key || !keyed && slices.ContainsFunc(o.route.Key, named)
	}
	for i, c := range source.Columns {
		if isKey(i) {
			key += strings.ToLower(c.Name) + "\x00"
		}
	}
	loose := &Column{}
	return key, appendRowNames(nil, "", overlay(o.rec.Before, o.rec.After), o.rec.After, len(source.Columns), func(c int) *Column {
		if isKey(c) {
			return loose
		}
		return nil
	})
}

// appendRowNames appends the names of a row before and after a change. keyColumn is nil for a column that is not of the key.
func appendRowNames(names []string, scope string, old, next trail.Row, width int, keyColumn func(int) *Column) []string {
	before, after := []byte(scope), []byte(scope)
	for i := range width {
		if c := keyColumn(i); c != nil {
			before = c.appendIdentity(before, old.At(i))
			after = c.appendIdentity(after, cmp.Or(next.At(i), old.At(i)))
		}
	}
	if names = append(names, string(before)); string(after) != string(before) {
		names = append(names, string(after))
	}
	return names
}

// appendIdentity spells a key's value as the engine compares it. Where that is
// in doubt, it errs towards taking two values for one, which only holds an entry.
func (c *Column) appendIdentity(dst []byte, v trail.Value) []byte {
	if v.State != trail.Present {
		return append(dst, '-')
	}
	text, sure := c.canonical(v.Text)
	if !sure {
		text = strings.ToLower(strings.TrimSpace(v.Text))
		if number, ok := plainNumber(text); ok {
			text = number
		} else if t, ok := parseTime(v.Text); ok {
			text = t.UTC().String()
		}
	}
	return strconv.AppendQuote(dst, text)
}
