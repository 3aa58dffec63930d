package apply

import (
	"context"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// errRowMissing is the error of an update or delete that finds no row.
var errRowMissing = Errorf(errpolicy.RowMissing, "no row was found")

// change applies one change, getting around a duplicate or missing row where the route allows.
func (a *applier) change(ctx context.Context, o *op, r *route, c *Change) error {
	switch c.Op {
	case trail.OpInsert:
		a.tally.count(r, inserted)
		return a.insert(ctx, o, r, c.After)
	case trail.OpTruncate:
		a.tally.count(r, truncated)
		return a.store.write(ctx, &write{verb: Truncate, route: r, cause: o, tables: []*Table{r.Target}})
	case trail.OpCall:
		a.tally.count(r, called)
		return a.put(ctx, o, r, Call, nil, c.After)
	}
	old := r.oldImage(c)
	if err := r.checkFindable(old); err != nil {
		return err
	}
	if c.Op == trail.OpDelete {
		return a.delete(ctx, o, r, old)
	}
	return a.update(ctx, o, r, c, old)
}

func (r *route) checkFindable(image trail.Row) error {
	for _, c := range r.Key {
		if image.At(c).State == trail.Absent {
			return mappingError("the record has no value for key column %q", r.Target.Columns[c].Name)
		}
	}
	if len(r.Key) == 0 && len(r.finders(image)) == 0 {
		return mappingError("the table has no key and the record no before image; give KEYCOLS, or log whole rows on the source")
	}
	return nil
}

func mappingError(format string, args ...any) *Error {
	err := Errorf(errpolicy.InvalidValue, format, args...)
	err.Mapping = true
	return err
}

// put admits a write's values and hands it to the store.
func (a *applier) put(ctx context.Context, o *op, r *route, verb Verb, old, values trail.Row) error {
	if err := admit(r.Target, verb, values); err != nil {
		return err
	}
	if a.condemned != nil && r == o.route {
		if err := a.condemned[o.site()]; err != nil {
			return err
		}
	}
	a.scratch = write{verb: verb, route: r, cause: o, old: old, new: values}
	return a.store.write(ctx, &a.scratch)
}

// handles reports whether HANDLECOLLISIONS holds for an op.
func (r *route) handles(o *op) bool {
	c := &r.Collisions
	return c.Handle && (c.Until == "" || o.rec.Txn.CSN.Compare(c.Until) <= 0)
}

func (r *route) errDuplicate() *Error {
	if r.identity.Violation != nil {
		return r.identity.Violation
	}
	return Errorf(errpolicy.DuplicateKey, "duplicate key value violates unique constraint %q", r.identity.Name)
}

// occupant returns the key of the row that stands where an image would go, or nil.
func (a *applier) occupant(ctx context.Context, r *route, image trail.Row) (trail.Row, error) {
	if !r.watchful || r.identity == nil || !hasAll(image, r.Key) {
		return nil, nil
	}
	return a.store.find(ctx, r, image, ExpectAbsent)
}

func (a *applier) insert(ctx context.Context, o *op, r *route, row trail.Row) error {
	other, err := a.occupant(ctx, r, row)
	switch {
	case err != nil:
		return err
	case other == nil:
		return a.put(ctx, o, r, Insert, row, row)
	case r.resolves(InsertRowExists):
		return a.resolve(ctx, o, r, InsertRowExists, &Change{After: row}, row)
	case r.handles(o) || r.Collisions.OverrideDups:
		a.tally.count(r, insertCollided)
		return a.put(ctx, o, r, Update, row, row)
	default:
		return r.errDuplicate()
	}
}

func (a *applier) delete(ctx context.Context, o *op, r *route, old trail.Row) error {
	a.tally.count(r, deleted)
	if !r.watchful {
		return a.put(ctx, o, r, Delete, old, nil)
	}
	row, err := a.store.find(ctx, r, old, ExpectPresent)
	switch {
	case err != nil:
		return err
	case row != nil && r.Conflicts != nil:
		return a.compare(ctx, o, r, &Change{Op: trail.OpDelete, Before: old}, old)
	case row != nil:
		return a.put(ctx, o, r, Delete, old, nil)
	case r.resolves(DeleteRowMissing):
		return a.resolve(ctx, o, r, DeleteRowMissing, &Change{}, old)
	case r.handles(o):
		a.tally.count(r, deleteCollided)
		return nil
	default:
		return errRowMissing
	}
}

func (a *applier) update(ctx context.Context, o *op, r *route, c *Change, old trail.Row) error {
	a.tally.count(r, updated)
	if r.NoOps != CheckNoOps && r.setsNothing(c.After, old) {
		if r.NoOps == SkipNoOps && !r.handles(o) && !r.Collisions.InsertMissing && r.Conflicts == nil {
			return nil
		}
		c = &Change{Op: c.Op, Before: c.Before, After: only(old, r.finders(old))}
	}
	if !r.watchful {
		return a.put(ctx, o, r, Update, old, c.After)
	}
	row, err := a.store.find(ctx, r, old, ExpectPresent)
	if err != nil {
		return err
	}
	// other is a row that already has the key that the update moves to.
	var other trail.Row
	moves := alters(c.After, old, r.Key)
	if moves {
		if other, err = a.occupant(ctx, r, overlay(c.After, old)); err != nil {
			return err
		}
		if row != nil && other != nil && agree(row, other, r.Key) {
			other = nil
		}
	}
	switch {
	case row == nil:
		return a.updateMissing(ctx, o, r, c, old, other)
	case other == nil && r.Conflicts != nil:
		return a.compare(ctx, o, r, c, old)
	case other == nil:
		return a.put(ctx, o, r, Update, old, c.After)
	case !r.handles(o):
		return r.errDuplicate()
	}
	return a.replace(ctx, o, r, c, old, other)
}

// replace deletes an update's row, and gives its values to the other row that
// has the new key. That one is never deleted, since it may have children.
func (a *applier) replace(ctx context.Context, o *op, r *route, c *Change, old, other trail.Row) error {
	a.tally.count(r, updateCollided)
	values, whole := r.wholeRow(c, old)
	if !whole {
		kept, err := a.store.read(ctx, r, old, r.Collisions.Complete)
		if err != nil {
			return err
		}
		values = overlay(values, kept)
	}
	if err := a.put(ctx, o, r, Delete, old, nil); err != nil {
		return err
	}
	return a.put(ctx, o, r, Update, other, values)
}

// setsNothing reports whether an update's values are only those that find its row.
func (r *route) setsNothing(values, old trail.Row) bool {
	for c, v := range values {
		if v.State != trail.Absent && (v != old.At(c) || !r.findsBy(old, c)) {
			return false
		}
	}
	return true
}

// updateMissing deals with an update whose row is not there. other is the row that has its new key, if any.
func (a *applier) updateMissing(ctx context.Context, o *op, r *route, c *Change, old, other trail.Row) error {
	if r.resolves(UpdateRowMissing) {
		return a.resolve(ctx, o, r, UpdateRowMissing, c, old)
	}
	handles, moves := r.handles(o), alters(c.After, old, r.Key)
	if handles && other != nil {
		a.tally.count(r, updateCollided)
		return a.put(ctx, o, r, Update, other, overlay(c.After, old))
	}
	if r.Collisions.InsertMissing || handles && moves {
		if whole, ok := r.wholeRow(c, old); ok {
			a.tally.count(r, updateCollided)
			return a.insertInstead(ctx, o, r, whole, other)
		}
	}
	if handles && !moves {
		a.tally.count(r, updateCollided)
		return nil
	}
	return errRowMissing
}

// wholeRow returns the row after an update, and whether the record has all of it.
func (r *route) wholeRow(c *Change, old trail.Row) (trail.Row, bool) {
	whole := overlay(c.After, old)
	return whole, hasAll(whole, r.Collisions.Complete)
}

func (a *applier) insertInstead(ctx context.Context, o *op, r *route, whole, other trail.Row) error {
	if other != nil {
		return r.errDuplicate()
	}
	return a.put(ctx, o, r, Insert, whole, whole)
}
