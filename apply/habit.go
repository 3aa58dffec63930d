package apply

import (
	"errors"
	"slices"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// patience is how many plans a precaution outlasts the last sign that it is needed.
const patience = 16

// habit is what the planner knows of a table, and what it has learned about
// its traffic. It plans for the best case until a batch fails, and then takes
// the precaution that would have saved that batch. Habits affect speed only.
type habit struct {
	table *Table
	// key is that of the table's routes. If they disagree it is empty, and identity is nil.
	key      []int
	identity *Unique
	// bucket lists the columns that tell rows apart when they cannot be tracked.
	bucket []int
	// contested lists the columns of the enforced unique constraints besides the key.
	contested []int
	// enforced says that the database itself checks constraints between rows of different transactions.
	enforced bool
	// aliased says that its rows are also written under another name, as a partition's are.
	aliased bool
	// unbatched is NOBATCHSQL.
	unbatched bool
	// remembers says that planning needs the values of rows, not only their existence.
	remembers bool

	// appendOnly says that the table has had only inserts, which need no tracking.
	appendOnly bool
	// The precautions, each as the number of plans that it has left to run:
	// look rows up, test checks, keep source order, and distrust keys.
	probe, screen, strict, doubt int
	// rows is how many rows the last plan tracked.
	rows int
}

// habits has a habit for each table planned so far.
type habits map[*Table]*habit

// errReplan says that a habit has changed, and that planning must start again.
var errReplan = errors.New("plan again")

// of returns the habit of a route's table. Meeting a route may change habits, which gives errReplan.
func (hs habits) of(r *route) (*habit, error) {
	if r.habit != nil {
		return r.habit, nil
	}
	h, changed := hs[r.Target], false
	if h == nil {
		h = newHabit(r)
		for _, other := range hs {
			if slices.Contains(other.table.Ancestors, r.Target.Name) || slices.Contains(r.Target.Ancestors, other.table.Name) {
				h.aliased, other.aliased, changed = true, true, true
			}
		}
		hs[r.Target] = h
	} else if !slices.Equal(h.key, r.Key) {
		h.key, h.identity, h.bucket, changed = nil, nil, nil, true
		h.findContested()
	}
	if r.Conflicts != nil && !h.remembers {
		h.remembers, changed = true, true
	}
	r.habit = h
	if changed {
		return nil, errReplan
	}
	return h, nil
}

func newHabit(r *route) *habit {
	t := r.Target
	h := &habit{table: t, key: r.Key, identity: r.identity, appendOnly: true}
	for c := range t.Columns {
		if t.Columns[c].Exact && (len(r.Key) == 0 || slices.Contains(r.Key, c)) {
			h.bucket = append(h.bucket, c)
		}
	}
	if len(h.bucket) < len(h.key) {
		h.identity = nil
	}
	h.findContested()
	h.enforced = slices.ContainsFunc(slices.Concat(t.References, t.Referrers), func(k ForeignKey) bool { return !k.Audited }) ||
		slices.ContainsFunc(t.Uniques, func(u Unique) bool { return u.Deferrable && u.Audit == "" })
	h.remembers = len(h.contested) > 0 || len(t.Checks) > 0
	return h
}

func (h *habit) findContested() {
	h.contested = nil
	for i := range h.table.Uniques {
		if u := &h.table.Uniques[i]; !u.Deferrable && (u != h.identity || len(u.Columns) < len(h.key)) {
			h.contested = append(h.contested, u.Columns...)
		}
	}
	slices.Sort(h.contested)
	h.contested = slices.Compact(h.contested)
}

// ordered reports whether the table's writes must keep their place among all others.
func (h *habit) ordered() bool { return h.table.Reactive || h.aliased || h.unbatched || h.strict > 0 }

// learn takes the precaution against a batch's error on a table, and reports whether it is a new one.
func (hs habits) learn(t *Table, err error) bool {
	h := hs[t]
	if h == nil {
		return false
	}
	var number errpolicy.Number
	if e, ok := errors.AsType[*Error](err); ok {
		number = e.Code.Number
	}
	var precaution *int
	switch {
	case errors.Is(err, ErrMismatch) || number == errpolicy.DuplicateKey:
		precaution = &h.probe
	case number == errpolicy.CheckViolated:
		precaution = &h.screen
	case h.enforced && (number == errpolicy.ParentMissing || number == errpolicy.ChildrenExist):
		return hs.keepOrder()
	default:
		return false
	}
	fresh := *precaution == 0
	*precaution = patience
	return fresh
}

// keepOrder puts all tables with enforced foreign keys in source order.
func (hs habits) keepOrder() (fresh bool) {
	for _, h := range hs {
		if h.enforced {
			fresh = fresh || h.strict == 0
			h.strict = patience
		}
	}
	return fresh
}

// age lets a habit's precautions run down by one plan.
func (h *habit) age() {
	for _, precaution := range []*int{&h.probe, &h.screen, &h.strict, &h.doubt} {
		*precaution = max(*precaution-1, 0)
	}
}

// appendKey appends a spelling of some columns that two images share just when
// the target takes them as equal. It returns the first column where that is in doubt, or -1.
func appendKey(dst []byte, t *Table, image trail.Row, columns []int) ([]byte, int) {
	for _, c := range columns {
		v := image.At(c)
		if v.State == trail.Null {
			dst = append(dst, 0xff, 0xff, 0xff, 0xff)
			continue
		}
		text, ok := t.Columns[c].canonical(v.Text)
		if !ok || v.State == trail.Absent {
			return dst, c
		}
		n := len(text)
		dst = append(append(dst, byte(n), byte(n>>8), byte(n>>16), byte(n>>24)), text...)
	}
	return dst, -1
}
