package apply

import (
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// undoLog lets the planner take back the transaction that it is planning, for
// TRANSDISCARD and TRANSEXCEPTION. What the transaction assumed stays in the
// plan, since its error was the first only if those assumptions hold.
type undoLog struct {
	// on says that some route has such a rule.
	on bool
	// spoiled says that the transaction has a write that cannot be taken back.
	spoiled  bool
	tally    tallyMark
	rows     []savedRow
	writes   []savedWrite
	versions []version
}

type savedRow struct {
	table *tablePlan
	index int32
	row   row
}

type savedWrite struct {
	index int32
	write write
}

// version is a write of the transaction, with all that was then known of its row.
type version struct {
	table         *tablePlan
	verb          Verb
	mover         bool
	values, known trail.Row
}

func (u *undoLog) begin(p *planner) {
	if u.on {
		*u = undoLog{on: true, tally: p.tally.mark(), rows: u.rows[:0], writes: u.writes[:0], versions: u.versions[:0]}
	}
}

func (u *undoLog) noteRow(t *tablePlan, i int32) {
	if u.on {
		u.rows = append(u.rows, savedRow{t, i, t.rows[i]})
	}
}

// noteWrite saves a write that is about to change, or with void one that is new.
func (u *undoLog) noteWrite(p *planner, i int32, verb Verb) {
	if u.on {
		u.writes = append(u.writes, savedWrite{i, p.plan.writes[i]})
		u.writes[len(u.writes)-1].write.verb = verb
	}
}

func (u *undoLog) noteVersion(t *tablePlan, w *write, known trail.Row) {
	if u.on {
		u.versions = append(u.versions, version{t, w.verb, w.mover, w.new, known})
	}
}

// takeBack undoes the current transaction, if none of its writes could have failed first.
func (p *planner) takeBack() error {
	u := &p.undo
	if u.spoiled {
		return errUnsure
	}
	for _, v := range u.versions {
		t := v.table
		if t.identity != nil {
			if err := t.needRows(); err != nil {
				return err
			}
		}
		if t.enforced || t.tracking != tracked && v.verb != Insert ||
			v.verb != Delete && (v.mover || !t.skips(v.verb, v.values, v.known, nil)) {
			return errUnsure
		}
	}
	for _, saved := range slices.Backward(u.writes) {
		w := &p.plan.writes[saved.index]
		if saved.write.verb == void && w.guard != nil {
			return errUnsure
		}
		w.verb, w.new, w.cause, w.mover = saved.write.verb, saved.write.new, saved.write.cause, saved.write.mover
	}
	for _, saved := range slices.Backward(u.rows) {
		r := &saved.table.rows[saved.index]
		saved.row.level = r.level
		*r = saved.row
	}
	p.tally.cutBack(u.tally)
	return nil
}
