package apply

import (
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// writeTracked plans a write to a row that is known by its key.
func (p *planner) writeTracked(t *tablePlan, w *write) error {
	expected := ExpectPresent
	if w.verb == Insert {
		expected = ExpectAbsent
		if err := t.foresee(w); err != nil {
			return err
		}
	}
	i, err := p.touch(t, w.route, w.old, expected)
	if err != nil {
		return err
	}
	if t.rows[i].exists != (expected == ExpectPresent) {
		return errUnsure
	}
	w.mover = len(t.contested) > 0
	if w.verb == Update {
		if err := t.foresee(w); err != nil {
			return err
		}
		w.mover = w.mover && p.movesContested(t, i, w)
		if alters(w.new, w.old, t.key) {
			return p.moveKey(t, i, w)
		}
	}
	row := &t.rows[i]
	p.undo.noteRow(t, i)
	if !p.fold(t, row, w) {
		w.level = row.level
		w.level = t.sequence(w)
		row.write, row.level = p.add(w), w.level+1
		p.undo.noteWrite(p, row.write, void)
	}
	row.exists = w.verb != Delete
	switch {
	case !t.remembers:
	case w.verb == Update:
		row.known = overlay(w.new, row.known)
	default:
		row.known = w.new
	}
	p.undo.noteVersion(t, w, row.known)
	return nil
}

// movesContested reports whether an update may change a contested column.
// Where the old value is unknown, it has the write prove that there is no change.
func (p *planner) movesContested(t *tablePlan, i int32, w *write) bool {
	for _, c := range t.contested {
		if before := w.old.At(c); before.State != trail.Absent && alters(w.new, w.old, []int{c}) {
			return true
		}
	}
	unknown, differs := t.unknownAmong(t.rows[i].known, w.new, t.contested)
	if differs && t.probe > 0 {
		t.probe = patience
	}
	return differs || len(unknown) > 0 && (t.probe > 0 || !p.assume(t, i, w.route, w.new, unknown))
}

// moveKey plans an update that gives a row another key. Nothing folds into it.
func (p *planner) moveKey(t *tablePlan, i int32, w *write) error {
	image := overlay(w.new, w.old)
	j, err := p.touch(t, w.route, image, ExpectAbsent)
	if err != nil {
		return err
	}
	from, to := &t.rows[i], &t.rows[j]
	if i != j && to.exists {
		return errUnsure
	}
	w.level = max(p.absorb(from), p.absorb(to))
	w.level = t.sequence(w)
	p.add(w)
	known := overlay(w.new, from.known)
	*from = row{key: from.key, write: none, level: w.level + 1}
	*to = row{key: image, write: none, level: w.level + 1, exists: true, known: known}
	p.undo.spoiled = true
	return nil
}

// absorb drops a row's bare expectation in favour of a write that proves as much, and returns that write's lowest level.
func (p *planner) absorb(r *row) int32 {
	if r.write != none {
		if last := &p.plan.writes[r.write]; (last.verb == ExpectPresent || last.verb == ExpectAbsent) && last.guard == nil {
			last.verb = void
			return last.level
		}
	}
	return r.level
}

// fold merges a write into its row's last one, if that changes nothing that
// serial apply would show. The merged write still demands of the row what the first one did.
func (p *planner) fold(t *tablePlan, r *row, next *write) bool {
	if r.write == none {
		return false
	}
	last := &p.plan.writes[r.write]
	verb, values := next.verb, next.new
	switch {
	case last.verb == ExpectPresent:
	case last.verb == ExpectAbsent:
		if next.draws() && int(r.write) != len(p.plan.writes)-1 {
			return false
		}
	case p.keepVersions || last.mover && next.mover:
		return false
	case last.verb == Delete:
		if !t.replaces(values) {
			return false
		}
		verb = Update
	case next.verb == Update && values == nil:
		verb, values = last.verb, last.new
	case !t.skips(last.verb, last.new, r.known, values):
		return false
	case next.verb == Update:
		verb, values = last.verb, overlay(values, last.new)
	case last.verb == Insert:
		verb = ExpectAbsent
	}
	p.undo.noteWrite(p, r.write, last.verb)
	if next.mover || last.verb == ExpectAbsent {
		next.level = last.level
		last.level = t.sequence(next)
		r.level, p.top = last.level+1, max(p.top, last.level)
	}
	last.verb, last.new, last.cause, last.mover = verb, values, next.cause, last.mover || next.mover
	return true
}

// replaces reports whether updating a row to some values equals deleting it and inserting them.
func (t *tablePlan) replaces(values trail.Row) bool {
	for c := range t.table.Columns {
		d := t.table.Columns[c].Default
		if d != Generated && values.At(c).State == trail.Absent || d == IdentityAlways && !slices.Contains(t.key, c) {
			return false
		}
	}
	return true
}

// skips reports whether a version of a row may go unwritten, which it may only
// if writing it could not have failed. values made the version, known is all that
// is known of it, and next replaces some of it, or all if nil. Checks that the
// version must pass are noted, for the database to test before the plan runs.
func (t *tablePlan) skips(verb Verb, values, known, next trail.Row) bool {
	if !t.surelyTakes(verb, values, next) {
		return false
	}
	if verdict, screened := t.verdict(known); len(t.table.Checks) == 0 || screened && verdict == nil {
		return true
	}
	return t.screenLater(known, next)
}

// surelyTakes reports whether the columns that next replaces, or all if it is nil, cannot refuse a write's values.
func (t *tablePlan) surelyTakes(verb Verb, values, next trail.Row) bool {
	columns := t.table.Columns
	for c := range columns {
		v, col := values.At(c), &columns[c]
		switch replacement := next.At(c); {
		case next != nil && (replacement.State == trail.Absent || replacement == v):
		case v.State != trail.Absent:
			if !col.surelyTakes(v) {
				return false
			}
		case verb == Insert && col.Default != Generated && (col.NotNull || col.Default != NoDefault || !col.surelyTakes(v)):
			return false
		}
	}
	return true
}

// surelyPasses reports whether a row is known to pass a check without asking the database.
func (k *Check) surelyPasses(row trail.Row) bool {
	if k.Passing == nil {
		return false
	}
	v := row.At(k.Columns[0])
	floor, ceiling, ok := wholeBounds(v.Text)
	return v.State == trail.Null || v.State == trail.Present && ok && k.Passing.Least <= floor && ceiling <= k.Passing.Most
}

func (t *tablePlan) screenLater(known, next trail.Row) bool {
	checks := t.table.Checks
	matters := func(k *Check) bool { return (next == nil || alters(next, known, k.Columns)) && !k.surelyPasses(known) }
	for i := range checks {
		if k := &checks[i]; matters(k) && (k.Test == "" || !hasAll(known, k.Columns)) {
			return false
		}
	}
	if t.skipped == nil {
		t.skipped = make([][]trail.Row, len(checks))
	}
	for i := range checks {
		if matters(&checks[i]) {
			t.skipped[i] = append(t.skipped[i], known)
		}
	}
	return true
}

// verdict returns the check that an image was found to break, and whether it was screened against all.
func (t *tablePlan) verdict(image trail.Row) (*Check, bool) {
	if t.verdicts == nil || len(image) == 0 {
		return nil, false
	}
	k, screened := t.verdicts[&image[0]]
	return k, screened
}

// foresee returns the error that a write is sure to meet from a check.
func (t *tablePlan) foresee(w *write) error {
	k, _ := t.verdict(w.new)
	if k == nil {
		return nil
	}
	t.screen = patience
	if k.Violation == nil || !t.surelyTakes(w.verb, w.new, nil) {
		return errUnsure
	}
	return k.Violation
}
