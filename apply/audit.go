package apply

import (
	"context"
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// maxSuspects bounds the values kept for a transaction's final audit. Past
// it, a constraint is tested on its whole table instead.
const maxSuspects = 200_000

// auditor checks the constraints that the target has switched off: it turns
// the statements of a transaction into audits of the values that they touch.
type auditor struct {
	written []writtenRows
	// suspects are audits that failed part-way through the transaction, which may yet repair them.
	suspects []*inquiry
}

// writtenRows is a statement, and the same with the old values that it may take from a parent.
type writtenRows struct{ statement, old *Statement }

func (a *auditor) note(s, old *Statement) {
	t := s.Table
	if s.Verb == ExpectPresent || s.Verb == ExpectAbsent || s.Verb == Call {
		return
	}
	if s.Verb == Truncate || len(t.References)+len(t.Referrers) > 0 ||
		slices.ContainsFunc(t.Uniques, func(u Unique) bool { return u.Audit != "" }) {
		if old == nil {
			old = s
		}
		a.written = append(a.written, writtenRows{s, old})
	}
}

// indexes returns where a key's columns are in one of its tables.
func (side *KeySide) indexes(t *Table) []int {
	columns := make([]int, len(side.Columns))
	for i := range columns {
		columns[i] = t.Column(side.Columns[i].Name)
	}
	return columns
}

// removes reports whether a statement may take a parent's key away.
func (s *Statement) removes(parent []int) bool {
	return s.Verb == Delete || s.Verb == Update && s.sets(parent)
}

// sets reports whether a statement may change any of the columns.
func (s *Statement) sets(columns []int) bool {
	return slices.ContainsFunc(columns, func(c int) bool {
		return slices.Contains(s.Set, c) || s.Table.Columns[c].Default == Generated
	})
}

// lostKeys returns the lookup for the referenced values that a statement may remove and does not name.
func lostKeys(s *Statement) (Lookup, bool) {
	if s.Verb != Update && s.Verb != Delete {
		return Lookup{}, false
	}
	var columns []int
	for i := range s.Table.Referrers {
		k := &s.Table.Referrers[i]
		if parent := k.Parent.indexes(s.Table); k.Audited && s.removes(parent) && !subset(parent, slices.Concat(s.Match, s.Guard)) {
			columns = append(columns, parent...)
		}
	}
	slices.Sort(columns)
	return Lookup{Table: s.Table, Where: s.Where, Columns: slices.Compact(columns), Lock: true}, len(columns) > 0
}

// fetchOld returns a copy of a statement whose old images have the lookup's columns too.
func fetchOld(ctx context.Context, conn Conn, s *Statement, l Lookup) (*Statement, error) {
	for _, w := range s.Rows {
		l.Keys = append(l.Keys, w.Old)
	}
	found, err := conn.Fetch(ctx, l)
	if err != nil {
		return nil, err
	}
	old := *s
	old.Rows = slices.Clone(s.Rows)
	for i := range old.Rows {
		old.Rows[i].Old = overlay(found[i], old.Rows[i].Old)
	}
	return &old, nil
}

// sift audits what has been written, and keeps the violations as suspects.
func (a *auditor) sift(ctx context.Context, conn Conn) error {
	found, err := inquire(ctx, conn, gather(a.written))
	a.written, a.suspects = nil, append(a.suspects, found...)
	size := 0
	for _, q := range a.suspects {
		size += len(q.Values) + 1
	}
	if size > maxSuspects {
		wide := docket{}
		for _, q := range a.suspects {
			wide.inquiry(q.Audit, nil)
		}
		a.suspects = wide.list
	}
	return err
}

// judge audits all that is left, and returns a *violation if a constraint is broken.
func (a *auditor) judge(ctx context.Context, conn Conn) error {
	broken, err := inquire(ctx, conn, append(a.suspects, gather(a.written)...))
	a.written, a.suspects = nil, nil
	if err != nil || len(broken) == 0 {
		return err
	}
	return blame(broken)
}

// inquire runs audits, and returns them cut down to the values in violation.
func inquire(ctx context.Context, conn Conn, inquiries []*inquiry) ([]*inquiry, error) {
	auditor, ok := conn.(Auditor)
	if !ok || len(inquiries) == 0 {
		return nil, nil
	}
	audits := make([]Audit, len(inquiries))
	for i, q := range inquiries {
		audits[i] = q.Audit
	}
	results, err := auditor.Audit(ctx, audits)
	if err != nil {
		return nil, err
	}
	var broken []*inquiry
	for i, violating := range results {
		if len(violating) > 0 {
			broken = append(broken, inquiries[i].narrowedTo(violating))
		}
	}
	return broken, nil
}

// gather turns statements into the inquiries that cover them.
func gather(written []writtenRows) []*inquiry {
	d := docket{held: heldParents(written)}
	for _, w := range written {
		s := w.statement
		if s.Verb == Truncate {
			d.addTruncate(s)
			continue
		}
		for i := range s.Table.References {
			if k := &s.Table.References[i]; k.Audited && s.Verb != Delete {
				d.addRows(Audit{Key: k}, s, k.Child.indexes(s.Table))
			}
		}
		for i := range s.Table.Uniques {
			if u := &s.Table.Uniques[i]; u.Audit != "" && s.Verb != Delete {
				d.addRows(Audit{Table: s.Table, Unique: u}, s, u.Columns)
			}
		}
		for i := range s.Table.Referrers {
			if k := &s.Table.Referrers[i]; k.Audited {
				d.addRemovals(k, w.old)
			}
		}
	}
	return slices.DeleteFunc(d.list, func(q *inquiry) bool { return len(q.By) > 0 && len(q.Values) == 0 })
}

// parentColumn is a column that single-column foreign keys refer to.
type parentColumn struct {
	table  trail.Name
	column string
}

// heldParents returns the parent values that the statements wrote and did not
// remove. Those rows exist and are locked, so their children need no audit.
func heldParents(written []writtenRows) map[parentColumn]map[string]struct{} {
	held := map[parentColumn]map[string]struct{}{}
	var spoiled []parentColumn
	for _, w := range written {
		s := w.statement
		if s.Verb == Truncate || s.Table.Reactive || len(s.Table.Ancestors) > 0 {
			return nil
		}
		var done []int
		for i := range s.Table.Referrers {
			parent := s.Table.Referrers[i].Parent.indexes(s.Table)
			c := parent[0]
			if len(parent) > 1 || !s.Table.Columns[c].Exact || slices.Contains(done, c) {
				continue
			}
			done = append(done, c)
			id := parentColumn{s.Table.Name, s.Table.Columns[c].Name}
			if s.removes(parent) {
				spoiled = append(spoiled, id)
			} else if slices.Contains(s.Set, c) || slices.Contains(s.Match, c) {
				held[id] = addValues(held[id], s, c)
			}
		}
	}
	for _, id := range spoiled {
		delete(held, id)
	}
	return held
}

func addValues(values map[string]struct{}, s *Statement, column int) map[string]struct{} {
	if values == nil {
		values = make(map[string]struct{}, len(s.Rows))
	}
	for _, w := range s.Rows {
		if v := w.Old.At(column); v.State == trail.Present {
			values[v.Text] = struct{}{}
		}
	}
	return values
}
