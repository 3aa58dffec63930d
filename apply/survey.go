package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// planRequest asks for a plan of ops[lo:hi] of a batch.
type planRequest struct {
	batch  *batch
	lo, hi int
	// open are the plans that the database does not show yet.
	open []*plan
	// spent is a committed plan whose memory may be reused.
	spent *plan
	// borrow lends the connection on which the planner's questions are asked.
	borrow       func(func(Conn) error) error
	condemned    map[site]*Error
	keepVersions bool
	unbatched    bool
}

// makePlan does the I/O around the planner: it surveys the tables whose habits
// ask for that, plans, and has the database test the versions that were skipped.
func (hs habits) makePlan(ctx context.Context, req planRequest) (*plan, error) {
	for {
		p := newPlanner(hs, req.open, req.hi-req.lo, req.spent)
		req.spent = nil
		p.condemned, p.keepVersions, p.unbatched = req.condemned, req.keepVersions, req.unbatched
		err := p.survey(ctx, req)
		if err == nil {
			err = p.run(ctx, req.batch, req.lo, req.hi)
		}
		if err == nil {
			err = p.screenSkipped(ctx, req)
		}
		if err == nil {
			p.conclude()
			return p.plan, nil
		}
		if !errors.Is(err, errReplan) {
			return nil, err
		}
	}
}

// questions are what a survey asks about one table.
type questions struct {
	table *tablePlan
	route *route
	// rows are indexes of the rows to look up, and images are those to screen.
	rows   []int32
	images []trail.Row
}

func (hs habits) wary() bool {
	for _, h := range hs {
		if h.probe > 0 || h.screen > 0 {
			return true
		}
	}
	return false
}

// survey looks up the rows, and screens the images, of the tables under those precautions.
func (p *planner) survey(ctx context.Context, req planRequest) error {
	if !p.habits.wary() {
		return nil
	}
	asked := map[*habit]*questions{}
	for i := req.lo; i < req.hi; i++ {
		o := &req.batch.ops[i]
		h := o.route.habit
		if o.rec.Op == trail.OpTruncate || o.rec.Op == trail.OpCall || h != nil && h.ordered() {
			break
		}
		if h == nil && o.route.Target != nil {
			h = p.habits[o.route.Target]
		}
		if h == nil || h.probe == 0 && h.screen == 0 {
			continue
		}
		t, err := p.table(o.route)
		if err != nil {
			return err
		}
		if asked[h] == nil {
			asked[h] = &questions{table: t, route: o.route}
		}
		for j := range o.changes {
			if err := p.question(asked[h], &o.changes[j]); err != nil {
				return err
			}
		}
	}
	return req.borrow(func(conn Conn) error {
		for _, q := range asked {
			if err := errors.Join(q.probe(ctx, conn), q.screen(ctx, conn)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *planner) question(q *questions, c *Change) error {
	t, r := q.table, q.route
	if t.screen > 0 && t.screenable(c.After) {
		q.images = append(q.images, c.After)
	}
	if t.probe == 0 || t.tracking != tracked {
		return nil
	}
	if t.shadowed && slices.ContainsFunc(p.open, func(open *plan) bool { return open.tables[t.habit] != nil }) && t.earlier == nil {
		return errUnsure
	}
	old := c.After
	if c.Op != trail.OpInsert {
		old = r.oldImage(c)
	}
	if !hasAll(old, t.key) {
		return nil
	}
	if err := p.ask(q, old); err != nil || !alters(c.After, old, t.key) {
		return err
	}
	return p.ask(q, overlay(c.After, old))
}

func (p *planner) ask(q *questions, image trail.Row) error {
	i, known, err := p.meet(q.table, image)
	if err == nil && !known {
		q.rows = append(q.rows, i)
	}
	return err
}

// screenable reports whether an image can be tested against all of the table's checks.
func (t *tablePlan) screenable(image trail.Row) bool {
	for i := range t.table.Checks {
		k := &t.table.Checks[i]
		for _, c := range k.Columns {
			if v := image.At(c); v.State == trail.Absent || !t.table.Columns[c].surelyTakes(v) {
				return false
			}
		}
		if k.Test == "" {
			return false
		}
	}
	return len(image) > 0 && len(t.table.Checks) > 0
}

func (q *questions) probe(ctx context.Context, conn Conn) error {
	if len(q.rows) == 0 {
		return nil
	}
	t := q.table
	sortByKey(q.rows, t.table, t.key[0], func(i int32) trail.Row { return t.rows[i].key })
	l := q.route.lookup(nil, nil, slices.DeleteFunc(slices.Clone(t.contested), func(c int) bool {
		return t.table.Columns[c].Incomparable
	}))
	l.Keys = make([]trail.Row, len(q.rows))
	for n, i := range q.rows {
		l.Keys[n] = t.rows[i].key
	}
	found, err := conn.Fetch(ctx, l)
	if err != nil {
		return err
	}
	for n, i := range q.rows {
		t.rows[i].exists, t.rows[i].known = found[n] != nil, found[n]
	}
	return nil
}

// severalChecks stands for an image that breaks more than one check, so that its error is in doubt.
var severalChecks = &Check{}

func (q *questions) screen(ctx context.Context, conn Conn) error {
	screener, ok := conn.(Screener)
	if !ok || len(q.images) == 0 {
		return nil
	}
	t := q.table
	t.verdicts = make(map[*trail.Value]*Check, len(q.images))
	for _, image := range q.images {
		t.verdicts[&image[0]] = nil
	}
	for i := range t.table.Checks {
		k := &t.table.Checks[i]
		broken, err := screener.Screen(ctx, t.table, k, q.images)
		if err != nil {
			return err
		}
		for _, n := range broken {
			if id := &q.images[n][0]; t.verdicts[id] == nil || t.verdicts[id] == k {
				t.verdicts[id] = k
			} else {
				t.verdicts[id] = severalChecks
			}
		}
	}
	return nil
}

// screenSkipped has the database test the versions that the plan does not write.
func (p *planner) screenSkipped(ctx context.Context, req planRequest) error {
	for _, t := range p.plan.tables {
		for i, versions := range t.skipped {
			if len(versions) == 0 {
				continue
			}
			var broken []int
			err := req.borrow(func(conn Conn) (err error) {
				screener, ok := conn.(Screener)
				if !ok {
					return errUnsure
				}
				broken, err = screener.Screen(ctx, t.table, &t.table.Checks[i], versions)
				return err
			})
			switch {
			case err != nil:
				return err
			case len(broken) == 0:
			case p.habits.learn(t.table, &Error{Code: errpolicy.CheckViolated.Code()}):
				return errReplan
			default:
				return errUnsure
			}
		}
		t.skipped, t.verdicts, t.earlier = nil, nil, nil
	}
	return nil
}
