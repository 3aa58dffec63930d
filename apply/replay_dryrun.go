package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// shownStore tells of each write before it is made.
type shownStore struct {
	store
	show func(*write)
}

func (s shownStore) write(ctx context.Context, w *write) error {
	s.show(w)
	return s.store.write(ctx, w)
}

// rehearse applies units one write at a time, notes their SQL, and rolls back.
func (p *replayPass) rehearse(ctx context.Context, units []*replayUnit) error {
	renderer, ok := p.conn.(Renderer)
	if !ok {
		return errors.New("this kind of target cannot show its SQL")
	}
	tx, err := begin(ctx, p.conn)
	if err != nil {
		return err
	}
	err = p.inParts(ctx, units, func(part []*replayUnit) error {
		for _, u := range part {
			if err := p.rehearseUnit(ctx, tx, renderer, u); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.conn.Rollback(ctx)
}

func (p *replayPass) rehearseUnit(ctx context.Context, tx *transaction, renderer Renderer, u *replayUnit) error {
	shown := map[*trail.Record][]string{}
	if p.hold(u) == "" {
		// An entry's writes are made again when a broken constraint is traced to its cause.
		var last *trail.Record
		show := func(w *write) {
			if rec := w.cause.rec; rec != last {
				last, shown[rec] = rec, nil
			}
			if sql := renderer.Render(w.statement()); !slices.Equal(sql, shown[last]) {
				shown[last] = append(shown[last], sql...)
			}
		}
		if _, err := p.try(ctx, tx, []*replayUnit{u}, show); err != nil {
			return err
		}
	}
	for _, e := range u.entries {
		if e.result.SQL = shown[e.op.rec]; e.result.SQL == nil && (u.failure != nil || p.hold(u) != "") {
			e.result.SQL = plainSQL(renderer, e.op)
		}
	}
	p.conclude(u)
	return nil
}

// plainSQL spells what an op that never came to be written would write if nothing stood in its way.
func plainSQL(renderer Renderer, o *op) []string {
	var sql []string
	for i := range o.changes {
		c, r := &o.changes[i], o.route
		w := write{route: r, new: c.After, tables: []*Table{r.Target}}
		switch c.Op {
		case trail.OpUpdate:
			w.verb, w.old = Update, r.oldImage(c)
		case trail.OpDelete:
			w.verb, w.old = Delete, r.oldImage(c)
		case trail.OpTruncate:
			w.verb = Truncate
		case trail.OpCall:
			w.verb = Call
		}
		if w.verb != Update && w.verb != Delete || r.checkFindable(w.old) == nil {
			sql = append(sql, renderer.Render(w.statement())...)
		}
	}
	return sql
}
