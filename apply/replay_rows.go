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
	// ancestors are the tables that it is a partition of.
	ancestors []trail.Name
	// keys are the distinct lists of columns by which the entries' routes find rows.
	keys [][]int
	// byRow has the entries by the target's key, and bySource by the source's, for when either side cannot be mapped.
	byRow, bySource map[string][]*replayEntry
	// all are the table's entries, and truncates those that take every row.
	all, truncates []*replayEntry
}

// related returns the watched tables that share rows with a route's target.
func (w rowWatch) related(r *route) []*watchedTable {
	if !r.Target.Partitioned && len(r.Target.Ancestors) == 0 {
		return nil
	}
	var tables []*watchedTable
	for name, t := range w {
		if slices.Contains(r.Target.Ancestors, name) || slices.Contains(t.ancestors, r.TargetName) {
			tables = append(tables, t)
		}
	}
	return tables
}

func (w rowWatch) watches(r *route) bool {
	return r.Target != nil && (w[r.TargetName] != nil || w.related(r) != nil)
}

// watch starts looking out for changes to an entry's rows.
func (w rowWatch) watch(e *replayEntry) {
	o, r := &e.op, e.op.route
	if r == nil || r.Target == nil || r.Target.Procedure || o.mapped() && len(o.changes) == 0 {
		return
	}
	t := w[r.TargetName]
	if t == nil {
		t = &watchedTable{ancestors: r.Target.Ancestors, byRow: map[string][]*replayEntry{}, bySource: map[string][]*replayEntry{}}
		w[r.TargetName] = t
	}
	t.all = append(t.all, e)
	if o.truncates() {
		t.truncates = append(t.truncates, e)
		return
	}
	i := slices.IndexFunc(t.keys, func(key []int) bool { return slices.Equal(key, r.Key) })
	if i < 0 {
		i, t.keys = len(t.keys), append(t.keys, r.Key)
	}
	for _, row := range o.rowNames(i, r.Key) {
		t.byRow[row] = append(t.byRow[row], e)
	}
	for _, row := range o.sourceRowNames() {
		t.bySource[row] = append(t.bySource[row], e)
	}
}

// changed casts doubt on the entries whose rows an applied op has changed.
func (w rowWatch) changed(o op) {
	if o.mapped() && len(o.changes) == 0 {
		return
	}
	// A truncate names the partition, and other changes the whole table.
	for _, t := range w.related(o.route) {
		if t.truncates = o.overtakes(t.truncates); o.truncates() {
			t.all = o.overtakes(t.all)
		}
	}
	t := w[o.route.TargetName]
	if t == nil {
		return
	}
	if t.truncates = o.overtakes(t.truncates); o.truncates() {
		t.all = o.overtakes(t.all)
		return
	}
	index := t.bySource
	var rows []string
	if !o.mapped() {
		rows = o.sourceRowNames()
	} else {
		index = t.byRow
		for i, key := range t.keys {
			rows = append(rows, o.rowNames(i, key)...)
		}
	}
	for _, row := range rows {
		if entries := index[row]; entries != nil {
			index[row] = o.overtakes(entries)
		}
	}
}

// overtakes casts doubt on entries, and returns those that it leaves alone.
func (o *op) overtakes(entries []*replayEntry) []*replayEntry {
	if len(entries) == 0 {
		return nil
	}
	doubt := fmt.Sprintf("a later %s of its row has been applied (%s, CSN %s)", o.rec.Op, o.rec.Pos, o.rec.Txn.CSN)
	return slices.DeleteFunc(entries, func(e *replayEntry) bool {
		// Where twin rows are allowed, one insert takes nothing from another.
		if o.route.identity == nil && o.onlyInserts() && e.op.onlyInserts() {
			return false
		}
		e.unit.doubt = cmp.Or(e.unit.doubt, doubt)
		return true
	})
}

// mapped reports whether the op's changes are known.
func (o *op) mapped() bool { return o.err == nil && !o.route.Queries }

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

// sourceRowNames does the same in the source's terms. Without a key there, the target's key stands in by name,
// and if that cannot, all rows of the source are one.
func (o *op) sourceRowNames() []string {
	source, target := o.rec.Table, o.route.Target
	keyed := slices.ContainsFunc(source.Columns, func(c trail.Column) bool { return c.Key })
	loose := &Column{}
	old := overlay(o.rec.Before, o.rec.After)
	return appendRowNames(nil, source.Name.String(), old, o.rec.After, len(source.Columns), func(c int) *Column {
		named := func(k int) bool { return strings.EqualFold(target.Columns[k].Name, source.Columns[c].Name) }
		if source.Columns[c].Key || !keyed && slices.ContainsFunc(o.route.Key, named) {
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
