package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// inquiry is an Audit that remembers which ops brought each value into it.
type inquiry struct {
	Audit
	index   map[string]int
	touches []touch
}

// touch is an op's part in one value of an inquiry.
type touch struct {
	value int
	site  site
	// removal says that the op took the value from the parent, rather than gave it to a row.
	removal bool
}

// docket collects inquiries, one for each constraint and way of finding rows.
type docket struct {
	list   []*inquiry
	byName map[string]*inquiry
	held   map[parentColumn]map[string]struct{}
	key    []byte
}

func (d *docket) inquiry(a Audit, by []Column) *inquiry {
	name := a.constraint()
	for _, c := range by {
		name += "\x00" + c.Name
	}
	q := d.byName[name]
	if q == nil {
		if d.byName == nil {
			d.byName = map[string]*inquiry{}
		}
		a.By, a.Values = by, nil
		q = &inquiry{Audit: a, index: map[string]int{}}
		d.byName[name], d.list = q, append(d.list, q)
	}
	return q
}

func (a *Audit) constraint() string {
	if a.Key != nil {
		return fmt.Sprintf("%q.%q", a.Key.Child.Table, a.Key.Name)
	}
	return fmt.Sprintf("%q.%q", a.Table.Name, a.Unique.Name)
}

// add puts an image's values for some columns into an inquiry.
func (d *docket) add(q *inquiry, image trail.Row, columns []int, t touch) {
	d.key = d.key[:0]
	for _, c := range columns {
		d.key = append(append(d.key, image[c].Text...), 0, byte(len(image[c].Text)))
	}
	i, ok := q.index[string(d.key)]
	if !ok {
		i = len(q.Values)
		values := image[columns[0] : columns[0]+1]
		if len(columns) > 1 {
			values = make(trail.Row, len(columns))
			for n, c := range columns {
				values[n] = image[c]
			}
		}
		q.index[string(d.key)], q.Values = i, append(q.Values, values)
	}
	t.value = i
	q.touches = append(q.touches, t)
}

func nulls(image trail.Row, columns []int) (n int) {
	for _, c := range columns {
		if image.At(c).State != trail.Present {
			n++
		}
	}
	return n
}

func pick(t *Table, columns []int) []Column {
	picked := make([]Column, len(columns))
	for i, c := range columns {
		picked[i] = t.Columns[c]
	}
	return picked
}

// addRows audits the rows that an insert or update writes, against a constraint on some of their columns.
func (d *docket) addRows(a Audit, s *Statement, columns []int) {
	t := s.Table
	if s.Verb == Update && !s.sets(columns) {
		return
	}
	// A plain constraint finds its rows by its own values, where the statement has them all.
	var direct *inquiry
	plain := a.Key != nil || a.Unique.Plain
	if plain && subset(columns, slices.Concat(s.Set, s.Match)) {
		direct = d.inquiry(a, pick(t, columns))
	}
	var held map[string]struct{}
	if a.Key != nil && len(columns) == 1 && t.Columns[columns[0]].Kind == a.Key.Parent.Columns[0].Kind {
		held = d.held[parentColumn{a.Key.Parent.Table, a.Key.Parent.Columns[0].Name}]
	}
	for _, w := range s.Rows {
		image := w.New
		if s.Verb == Update {
			image = overlay(w.New, w.Old)
		}
		switch n := nulls(image, columns); {
		case direct != nil && n == 0:
			if _, ok := held[image[columns[0]].Text]; !ok {
				d.add(direct, image, columns, touch{site: w.cause.site()})
			}
		case direct != nil && a.Key != nil && (!a.Key.MatchFull || n == len(columns)):
		case a.Key != nil && !a.Key.MatchFull && s.leavesNull(image, columns):
		default:
			d.addByRow(a, s, image, columns, w.cause)
		}
	}
}

// leavesNull reports whether a row is sure to have NULL in one of the columns.
func (s *Statement) leavesNull(image trail.Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(c int) bool {
		state := image.At(c).State
		return state == trail.Null && slices.Contains(s.Set, c) ||
			state == trail.Absent && s.Verb == Insert && s.Table.Columns[c].Default == NoDefault
	})
}

// addByRow audits a row that is found by its key, or else by what it has of the constraint's columns.
func (d *docket) addByRow(a Audit, s *Statement, image trail.Row, columns []int, cause *op) {
	t := s.Table
	by := slices.DeleteFunc(slices.Clone(columns), func(c int) bool {
		return image.At(c).State != trail.Present || !slices.Contains(s.Set, c) && !slices.Contains(s.Match, c)
	})
	if len(t.Uniques) > 0 && t.Uniques[0].Plain && nulls(image, t.Uniques[0].Columns) == 0 {
		by = t.Uniques[0].Columns
	}
	if q := d.inquiry(a, pick(t, by)); len(by) > 0 {
		d.add(q, image, by, touch{site: cause.site()})
	}
}

// addRemovals audits the children of the parent values that a statement may have taken away.
func (d *docket) addRemovals(k *ForeignKey, s *Statement) {
	columns := k.Parent.indexes(s.Table)
	if !s.removes(columns) {
		return
	}
	q := d.inquiry(Audit{Key: k}, k.Child.Columns)
	generated := slices.ContainsFunc(columns, func(c int) bool { return s.Table.Columns[c].Default == Generated })
	for _, w := range s.Rows {
		if nulls(w.Old, columns) == 0 && (s.Verb == Delete || generated || alters(w.New, w.Old, columns)) {
			d.add(q, w.Old, columns, touch{site: w.cause.site(), removal: true})
		}
	}
}

// addTruncate audits the whole of each child table that a truncate does not empty too.
func (d *docket) addTruncate(s *Statement) {
	for _, t := range s.Tables {
		for i := range t.Referrers {
			k := &t.Referrers[i]
			if k.Audited && !slices.ContainsFunc(s.Tables, func(t *Table) bool { return t.Name == k.Child.Table }) {
				d.inquiry(Audit{Key: k}, nil)
			}
		}
	}
}

// narrowedTo returns the inquiry for only some of its values, sharing no memory with the trail.
func (q *inquiry) narrowedTo(values []int) *inquiry {
	narrow := &inquiry{Audit: q.Audit}
	if len(q.By) == 0 {
		return narrow
	}
	narrow.Values = nil
	places := make(map[int]int, len(values))
	for _, i := range values {
		row := slices.Clone(q.Values[i])
		for c := range row {
			row[c].Text = strings.Clone(row[c].Text)
		}
		places[i], narrow.Values = len(narrow.Values), append(narrow.Values, row)
	}
	for _, t := range q.touches {
		if place, ok := places[t.value]; ok {
			t.value = place
			narrow.touches = append(narrow.touches, t)
		}
	}
	return narrow
}

// violation is a broken constraint, found before a commit.
type violation struct {
	// err describes one breach.
	err *Error
	// culprits has the error of each op that is to blame. It is empty if none can be named.
	culprits map[site]*Error
}

func (v *violation) Error() string { return v.err.Error() }
func (v *violation) Unwrap() error { return v.err }

func (a site) compare(b site) int { return cmp.Or(a.pos.Compare(b.pos), cmp.Compare(a.fan, b.fan)) }

// blame traces violations to ops, as a database that checked each op at once
// would have: the rows written since the parent was last removed, or else that
// removal. Of the rows that share a unique value, the last is to blame.
func blame(broken []*inquiry) *violation {
	v := &violation{culprits: map[site]*Error{}}
	// The same value can be in several inquiries, from several pieces of a transaction.
	type subject struct {
		q       *inquiry
		touches []touch
	}
	var subjects []*subject
	byValue := map[string]*subject{}
	for _, q := range broken {
		v.err = cmp.Or(v.err, q.error(false))
		for _, t := range q.touches {
			name := fmt.Sprintf("%s %q %v", q.constraint(), q.By[0].Name, q.Values[t.value])
			if byValue[name] == nil {
				byValue[name] = &subject{q: q}
				subjects = append(subjects, byValue[name])
			}
			byValue[name].touches = append(byValue[name].touches, t)
		}
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return strings.Compare(a.q.constraint(), b.q.constraint()) })
	for _, s := range subjects {
		slices.SortFunc(s.touches, func(a, b touch) int { return b.site.compare(a.site) })
		for i, t := range s.touches {
			if i > 0 && (t.removal || s.touches[0].removal || s.q.Key == nil) {
				break
			}
			if v.culprits[t.site] == nil {
				v.culprits[t.site] = s.q.error(t.removal)
			}
		}
	}
	return v
}

func (q *inquiry) error(removal bool) *Error {
	k := q.Key
	switch {
	case k == nil && q.Unique.Violation != nil:
		return q.Unique.Violation
	case k == nil:
		return Errorf(errpolicy.DuplicateKey, "duplicate key value violates unique constraint %q", q.Unique.Name)
	case removal:
		return Errorf(errpolicy.ChildrenExist, "update or delete on table %q violates foreign key constraint %q on table %q",
			k.Parent.Table.Table, k.Name, k.Child.Table.Table)
	default:
		return Errorf(errpolicy.ParentMissing, "insert or update on table %q violates foreign key constraint %q",
			k.Child.Table.Table, k.Name)
	}
}
