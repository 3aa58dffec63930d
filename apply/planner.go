package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// errUnsure says that the planner cannot tell what serial apply would do.
var errUnsure = errors.New("the batch needs serial apply")

// planner is the store of batched apply: a cache of rows that turns ops into
// few writes. It does no I/O. What it does not know of a row it assumes, and
// it then plans a write that fails unless the assumption holds.
//
// Each write has a level. Levels run in order; within one, writes are
// independent and go as sets. Level 0 holds only what no open earlier group
// can affect, so it may run before that group commits.
type planner struct {
	applier
	habits habits
	// open are the plans not yet committed, oldest first.
	open []*plan
	plan *plan
	ops  int
	// spent are the tables of the plan whose memory this one reuses.
	spent map[*habit]*tablePlan
	// keepVersions turns folding off, so that each write has one cause.
	keepVersions bool
	// unbatched gives each op a statement of its own, in source order.
	unbatched bool

	// floor is the lowest level left open by the last barrier, and top the highest in use.
	floor, top int32
	// guessed is the table on which the current record rests on a guess that no write has yet proved.
	guessed *tablePlan
	// wrote says that the current record has a write.
	wrote bool
	undo  undoLog
	key   []byte
}

// plan is a batch's writes, and the state in which they leave its rows.
type plan struct {
	writes []write
	tables map[*habit]*tablePlan
	tally  tally
	// barrier says that the writes may change rows in ways that the planner cannot follow.
	barrier bool
}

// tracking is how closely a plan follows a table's rows.
type tracking uint8

const (
	// untracked tables get only inserts.
	untracked tracking = iota
	// bucketed rows are not known one by one: writes that may meet keep their order, and each proves itself.
	bucketed
	// tracked rows are known by key, so their changes fold.
	tracked
)

// tablePlan is a plan's state for one table.
type tablePlan struct {
	*habit
	tracking tracking
	index    map[string]int32
	rows     []row
	// era is the floor under which index was filled.
	era int32
	// earlier are the table's states in the open plans, newest first.
	earlier []*tablePlan
	// shadowed says that an open plan changes rows that cannot be told from this plan's.
	shadowed bool
	// The highest levels that take and free contested values, and that draw from a sequence.
	lastTake, lastFree, lastDraw int32
	// inserts and others count writes.
	inserts, others int
	// verdicts has the images screened against all checks, each with the one that it breaks, if any.
	verdicts map[*trail.Value]*Check
	// skipped has, for each check, the versions that were folded away and must pass it.
	skipped [][]trail.Row
	// guard is the last list of guarded columns, kept for sharing.
	guard []int
}

// newPlanner starts a plan for some number of ops. It takes over the memory of spent, a committed plan, if there is one.
func newPlanner(hs habits, open []*plan, ops int, spent *plan) *planner {
	if spent == nil {
		spent = &plan{}
	}
	clear(spent.writes)
	p := &planner{habits: hs, open: open, ops: ops, spent: spent.tables}
	p.plan = &plan{writes: slices.Grow(spent.writes[:0], ops/2), tables: map[*habit]*tablePlan{}}
	p.store, p.tally.events = p, slices.Grow(spent.tally.events[:0], ops)
	return p
}

// run plans ops[lo:hi] of a batch.
func (p *planner) run(ctx context.Context, b *batch, lo, hi int) error {
	for i := lo; i < hi && !p.undo.on; i++ {
		p.undo.on = b.ops[i].route.wholesale
	}
	for i := range b.spans {
		s := &b.spans[i]
		if s.hi <= lo || s.lo >= hi {
			continue
		}
		p.undo.begin(p)
		err := p.applyAll(ctx, b.ops[max(s.lo, lo):min(s.hi, hi)])
		if err == nil {
			continue
		}
		if f, ok := errors.AsType[*Failure](err); ok && f.setsAside() && s.lo >= lo && s.hi <= hi && !b.piece() {
			if err = p.takeBack(); err == nil {
				p.noteVerdict(f)
				err = p.setAside(ctx, b, s, f, false)
			}
		}
		if errors.Is(err, errReplan) {
			return err
		} else if err != nil {
			return errUnsure
		}
	}
	p.plan.tally = p.tally
	return nil
}

// conclude updates the habits from a finished plan.
func (p *planner) conclude() {
	const manyInserts = 1000
	for h, t := range p.plan.tables {
		h.age()
		h.rows = len(t.rows)
		h.appendOnly = h.appendOnly || t.others == 0 && t.inserts >= manyInserts && t.screen == 0 && !p.undo.on
	}
}

// table returns the plan's state for a route's table.
func (p *planner) table(r *route) (*tablePlan, error) {
	h, err := p.habits.of(r)
	if err != nil {
		return nil, err
	}
	t := p.plan.tables[h]
	if t == nil {
		h.unbatched = p.unbatched
		t = p.newTablePlan(h)
		p.plan.tables[h] = t
	}
	if t.era != p.floor {
		// A barrier has passed, and nothing is known any more.
		t.era, t.index, t.earlier, t.verdicts = p.floor, nil, nil, nil
	}
	return t, nil
}

func (p *planner) newTablePlan(h *habit) *tablePlan {
	t := &tablePlan{habit: h, tracking: bucketed, lastTake: -1, lastFree: -1, shadowed: h.enforced}
	keyed := h.identity != nil && h.doubt == 0 && !h.ordered()
	switch {
	case h.appendOnly && (h.probe == 0 || !keyed):
		t.tracking = untracked
	case keyed:
		t.tracking = tracked
		size := min(h.rows+h.rows/8, p.ops)
		if old := p.spent[h]; old != nil && len(old.index) <= 2*size {
			clear(old.index)
			clear(old.rows)
			t.index, t.rows = old.index, old.rows[:0]
		} else {
			t.index, t.rows = make(map[string]int32, size), make([]row, 0, size)
		}
	}
	for i := len(p.open) - 1; i >= 0; i-- {
		switch earlier := p.open[i].tables[h]; {
		case earlier == nil:
		case earlier.tracking == tracked && t.tracking == tracked:
			t.earlier = append(t.earlier, earlier)
		case earlier.tracking != untracked || t.tracking != untracked:
			t.shadowed, t.earlier = true, nil
			return t
		}
	}
	return t
}

// base returns the lowest level for a write to the table.
func (p *planner) base(t *tablePlan) int32 {
	if t.shadowed {
		return max(p.floor, 1)
	}
	return p.floor
}

// add appends a write, and returns its index.
func (p *planner) add(w *write) int32 {
	p.top = max(p.top, w.level)
	p.plan.writes = append(p.plan.writes, *w)
	return int32(len(p.plan.writes) - 1)
}

func (p *planner) start(context.Context, *route) error {
	p.guessed, p.wrote = nil, false
	return nil
}

func (p *planner) finish(_ context.Context, _ *route, failure error) error {
	switch {
	case p.guessed == nil && (failure == nil || !p.wrote) || errors.Is(failure, errReplan):
		return failure
	case p.guessed != nil:
		return cmp.Or(p.guessed.needRows(), errUnsure)
	default:
		return errUnsure
	}
}

func (p *planner) querier() (Querier, error) { return nil, errUnsure }

func (p *planner) read(context.Context, *route, trail.Row, []int) (trail.Row, error) {
	return nil, errUnsure
}

func (p *planner) find(_ context.Context, r *route, image trail.Row, expected Verb) (trail.Row, error) {
	t, err := p.table(r)
	if err != nil {
		return nil, err
	}
	if t.tracking != tracked {
		p.guessed = t
		if expected == ExpectAbsent {
			return nil, nil
		}
		return image, t.needRows()
	}
	i, err := p.touch(t, r, image, expected)
	if err != nil {
		return nil, err
	}
	row := &t.rows[i]
	if row.exists != (expected == ExpectPresent) && t.probe > 0 {
		t.probe = patience
	}
	if !row.exists {
		return nil, nil
	}
	return row.key, nil
}

// needRows ends a table's run of being only inserted into.
func (t *tablePlan) needRows() error {
	if t.tracking != untracked {
		return nil
	}
	t.appendOnly = false
	return errReplan
}

func (p *planner) holds(_ context.Context, r *route, image trail.Row, columns []int) (bool, error) {
	t, err := p.table(r)
	if err != nil || t.tracking != tracked {
		return false, errUnsure
	}
	i, err := p.touch(t, r, image, ExpectPresent)
	if err != nil {
		return false, err
	}
	unknown, differs := t.unknownAmong(t.rows[i].known, image, columns)
	if differs || !p.assume(t, i, r, image, unknown) {
		return false, errUnsure
	}
	t.rows[i].known = overlay(t.rows[i].known, only(image, unknown))
	return true, nil
}

func (p *planner) write(_ context.Context, w *write) error {
	if w.verb == Truncate || w.verb == Call {
		return p.barrier(w)
	}
	t, err := p.table(w.route)
	if err != nil {
		return err
	}
	if w.verb == Insert {
		t.inserts++
	} else {
		t.others++
	}
	switch {
	case t.ordered():
		return p.barrier(w)
	case t.tracking == tracked:
		err = p.writeTracked(t, w)
	default:
		err = p.writeUntracked(t, w)
	}
	if err == nil {
		p.guessed, p.wrote = nil, true
	}
	return err
}

// barrier plans a write after all before it, and before all after it.
func (p *planner) barrier(w *write) error {
	w.level = p.top + 1
	p.add(w)
	p.floor, p.top, p.plan.barrier = w.level+1, w.level+1, true
	p.guessed, p.wrote, p.undo.spoiled = nil, true, true
	return nil
}

// writeUntracked plans a write that proves itself, after those that it may meet.
func (p *planner) writeUntracked(t *tablePlan, w *write) error {
	if w.verb != Insert {
		if err := t.needRows(); err != nil {
			return err
		}
	}
	if err := t.foresee(w); err != nil {
		if w.verb != Insert {
			return errUnsure
		}
		return err
	}
	// In a bucketed table the key too is contested.
	w.mover = len(t.table.Uniques) > 0 && (w.verb != Update || w.movesUnmatched(t))
	w.level = p.base(t)
	if t.tracking == untracked {
		w.level = t.sequence(w)
	} else if err := p.placeInBuckets(t, w); err != nil {
		return err
	}
	p.undo.noteWrite(p, p.add(w), void)
	p.undo.noteVersion(t, w, w.new)
	return nil
}

// movesUnmatched reports whether an update may change a column of any unique constraint.
func (w *write) movesUnmatched(t *tablePlan) bool {
	for _, u := range t.table.Uniques {
		for _, c := range u.Columns {
			if v := w.new.At(c); !u.Deferrable && v.State != trail.Absent && (v != w.old.At(c) || !w.route.findsBy(w.old, c)) {
				return true
			}
		}
	}
	return false
}

// placeInBuckets gives a write a level above all earlier writes to the buckets of its images.
func (p *planner) placeInBuckets(t *tablePlan, w *write) error {
	from, err := p.bucket(t, w.old)
	if err != nil {
		return err
	}
	to := from
	if w.verb == Update && alters(w.new, w.old, t.bucket) {
		if to, err = p.bucket(t, overlay(w.new, w.old)); err != nil {
			return err
		}
	}
	a, b := &t.rows[from], &t.rows[to]
	w.level = max(w.level, a.level, b.level)
	if w.verb == Insert && a.exists {
		// Inserts into one bucket can share a statement, which keeps their order.
		w.level = max(p.base(t), a.level-1)
	}
	w.level = t.sequence(w)
	a.level, b.level, a.exists, b.exists = w.level+1, w.level+1, w.verb == Insert, w.verb == Insert
	return nil
}

// sequence returns a write's level, raised to keep the order that the table's
// other unique constraints and sequences demand.
//
// Freeing a value before an earlier write tries to take it would hide an error,
// so that never happens. Taking one before an earlier write frees it can only
// cause an error, so that is risked until the table is probed.
func (t *tablePlan) sequence(w *write) int32 {
	level := w.level
	if w.verb == Insert && w.draws() {
		level = max(level, t.lastDraw, 1)
	}
	switch {
	case !w.mover:
	case w.verb == Delete:
		level = max(level, t.lastTake, 1)
		t.lastFree = max(t.lastFree, level)
	case w.verb == Update:
		level = max(level, t.lastTake+1, t.lastFree+1, 1)
		t.lastTake, t.lastFree = level, level
	default:
		if t.probe > 0 && (len(t.contested) > 0 || t.tracking == bucketed) {
			level = max(level, t.lastFree+1, 1)
		}
		t.lastTake = max(t.lastTake, level)
	}
	if w.verb == Insert && w.draws() {
		t.lastDraw = level
	}
	return level
}

// draws reports whether an insert leaves a column to a sequence.
func (w *write) draws() bool {
	columns := w.route.Target.Columns
	for c := range columns {
		if d := columns[c].Default; (d == SequenceDefault || d == IdentityAlways) && w.new.At(c).State == trail.Absent {
			return true
		}
	}
	return false
}
