package apply

import (
	"context"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

var errRowDiffers = Errorf(errpolicy.RowMissing, "no row was found with the before values that COMPARECOLS compares")

// discardedConflict is a conflict whose resolution is DISCARD, whatever REPERROR says.
type discardedConflict struct{ err *Error }

func (d discardedConflict) Error() string { return d.err.Error() }
func (d discardedConflict) Unwrap() error { return d.err }

func (r *route) resolves(c Conflict) bool {
	return r.Conflicts != nil && len(r.Conflicts.Resolve[c]) > 0
}

// compare applies an update or delete whose row exists, unless that row differs from the before image.
func (a *applier) compare(ctx context.Context, o *op, r *route, c *Change, old trail.Row) error {
	verb, conflict, compare := Update, UpdateRowExists, r.Conflicts.OnUpdate
	if c.Op == trail.OpDelete {
		verb, conflict, compare = Delete, DeleteRowExists, r.Conflicts.OnDelete
	}
	columns, err := r.compared(compare, c)
	if err != nil {
		return err
	}
	same := true
	if len(columns) > 0 {
		if same, err = a.store.holds(ctx, r, old, columns); err != nil {
			return err
		}
	}
	switch {
	case same:
		return a.put(ctx, o, r, verb, old, c.After)
	case r.resolves(conflict):
		return a.resolve(ctx, o, r, conflict, c, old)
	default:
		return errRowDiffers
	}
}

// compared returns the columns, besides the key, whose before values must match.
func (r *route) compared(compare Compare, c *Change) ([]int, error) {
	var columns []int
	for i := range r.Target.Columns {
		col, before, after := &r.Target.Columns[i], c.Before.At(i), c.After.At(i)
		modified := compare.Modified && after.State != trail.Absent && after != before
		if col.Incomparable || r.findsBy(c.Before, i) || !modified && !slices.Contains(compare.Columns, i) {
			continue
		}
		if before.State == trail.Absent {
			return nil, mappingError("COMPARECOLS needs the before value of column %q, which the record lacks; "+
				"log whole rows on the source (cairn add trandata)", col.Name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// resolve settles a conflict as RESOLVECONFLICT says.
func (a *applier) resolve(ctx context.Context, o *op, r *route, conflict Conflict, c *Change, old trail.Row) error {
	resolutions := r.Conflicts.Resolve[conflict]
	if slices.ContainsFunc(resolutions, func(res Resolution) bool { return res.Method == DiscardConflict }) {
		return discardedConflict{r.conflictError(conflict)}
	}
	a.tally.count(r, resolved+outcome(conflict))
	if conflict == InsertRowExists || conflict == UpdateRowExists {
		return a.merge(ctx, o, r, resolutions, c, old)
	}
	switch {
	case resolutions[0].Method != Overwrite || conflict == DeleteRowMissing:
		return nil
	case conflict == DeleteRowExists:
		return a.put(ctx, o, r, Delete, old, nil)
	}
	whole, ok := r.wholeRow(c, old)
	if !ok {
		return errRowMissing
	}
	other, err := a.occupant(ctx, r, whole)
	if err != nil {
		return err
	}
	return a.insertInstead(ctx, o, r, whole, other)
}

func (r *route) conflictError(conflict Conflict) *Error {
	switch conflict {
	case InsertRowExists:
		return r.errDuplicate()
	case UpdateRowExists, DeleteRowExists:
		return errRowDiffers
	default:
		return errRowMissing
	}
}

// merge updates an existing row with those columns of a change that their resolutions let through.
func (a *applier) merge(ctx context.Context, o *op, r *route, resolutions []Resolution, c *Change, old trail.Row) error {
	var current trail.Row
	if needed := neededColumns(resolutions, len(r.Target.Columns), r.Key); len(needed) > 0 {
		var err error
		if current, err = a.store.read(ctx, r, old, needed); err != nil {
			return err
		}
	}
	values, wins := make(trail.Row, len(c.After)), false
	for i, v := range c.After {
		res := resolutionFor(resolutions, i)
		if v.State == trail.Absent || res == nil && slices.Contains(r.Key, i) {
			continue
		}
		if res == nil {
			return mappingError("no resolution covers column %q; add a DEFAULT one", r.Target.Columns[i].Name)
		}
		var err error
		if values[i], err = r.settle(res, i, c, current); err != nil {
			return err
		}
		wins = wins || values[i].State != trail.Absent
	}
	if !wins {
		return nil
	}
	return a.put(ctx, o, r, Update, old, values)
}

// resolutionFor returns the resolution that names a column, or else the default one.
func resolutionFor(resolutions []Resolution, column int) *Resolution {
	var fallback *Resolution
	for i := range resolutions {
		if res := &resolutions[i]; res.Columns == nil {
			fallback = res
		} else if slices.Contains(res.Columns, column) {
			return res
		}
	}
	return fallback
}

// neededColumns returns the columns whose values in the target the resolutions depend on.
func neededColumns(resolutions []Resolution, width int, key []int) []int {
	var needed []int
	for c := range width {
		res := resolutionFor(resolutions, c)
		switch {
		case res == nil || res.Method < UseMax:
		case res.Method != UseDelta:
			needed = append(needed, res.Column)
		case !slices.Contains(key, c):
			needed = append(needed, c)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// settle returns a column's new value under a resolution, absent if the target's stays.
func (r *route) settle(res *Resolution, column int, c *Change, current trail.Row) (trail.Value, error) {
	v := c.After[column]
	switch res.Method {
	case Overwrite:
		return v, nil
	case IgnoreConflict, DiscardConflict:
		return trail.Value{}, nil
	case UseDelta:
		if slices.Contains(r.Key, column) {
			return v, nil
		}
		return addDelta(&r.Target.Columns[column], current.At(column), c.Before.At(column), v)
	}
	col := &r.Target.Columns[res.Column]
	ours, theirs := overlay(c.After, c.Before).At(res.Column), current.At(res.Column)
	order, ok := compareValues(ours, theirs)
	if !ok {
		return v, mappingError("the conflict cannot be resolved: column %q must be a number or a time in both the record and the row",
			col.Name)
	}
	if res.Method == UseMin || res.Method == UseMinEq {
		order = -order
	}
	if order > 0 || order == 0 && (res.Method == UseMaxEq || res.Method == UseMinEq) {
		return v, nil
	}
	return trail.Value{}, nil
}

// compareValues orders two numbers or two times.
func compareValues(a, b trail.Value) (int, bool) {
	if ta, ok := parseTime(a.Text); ok {
		tb, ok := parseTime(b.Text)
		return ta.Compare(tb), ok
	}
	da, okA := parseFinite(a)
	db, okB := parseFinite(b)
	if !okA || !okB {
		return 0, false
	}
	return da.Cmp(db), true
}

func parseFinite(v trail.Value) (*apd.Decimal, bool) {
	d, _, err := apd.NewFromString(v.Text)
	return d, err == nil && d.Form == apd.Finite
}

// addDelta returns current + after - before, exactly.
func addDelta(col *Column, current, before, after trail.Value) (trail.Value, error) {
	if before == after {
		return trail.Value{}, nil
	}
	sum, okSum := parseFinite(current)
	from, okFrom := parseFinite(before)
	to, okTo := parseFinite(after)
	if okSum && okFrom && okTo {
		exact := apd.MakeErrDecimal(&apd.BaseContext)
		exact.Sub(sum, exact.Add(sum, sum, to), from)
		if exact.Err() == nil {
			return trail.Text(sum.Text('f')), nil
		}
	}
	return after, mappingError("USEDELTA needs numbers in column %q of the before image, the after image and the row", col.Name)
}
