package mapping

import (
	"context"
	"slices"
	"sync"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// transform is a route's apply.Transform.
type transform struct {
	route   *apply.Route
	toggles param.Toggles
	steps   steps
	layout  layout
	// sourceKey lists the source columns that identify a row.
	sourceKey []int
	// plain says that no expression is evaluated, and exceptions that this is an exceptions map.
	plain, exceptions bool
	// partition says that the route's target is the partition that the source's truncate names.
	partition bool
	// fault is what every record that passes the filters fails with.
	fault *apply.Error
}

// pass is one change in the making.
type pass struct {
	rec *trail.Record
	// op is what the target is to do.
	op trail.Op
	// row is the source image that is judged and written, and rest supplies what it leaves out.
	row, rest trail.Row
	// old says that row is a before image.
	old bool
}

var frames = sync.Pool{New: func() any { return new(expr.Frame) }}

// Map appends a record's changes, after the operation switches have had their say.
func (t *transform) Map(ctx context.Context, dst []apply.Change, rec *trail.Record, env apply.Env) ([]apply.Change, error) {
	on := &t.toggles
	p := pass{rec: rec, op: rec.Op, row: rec.After}
	switch rec.Op {
	case trail.OpInsert:
		if on.IgnoreInserts {
			return dst, nil
		}
		if on.UpdateInserts && !on.InsertAllRecords {
			p.op = trail.OpUpdate
		}
	case trail.OpUpdate:
		if on.IgnoreUpdates {
			return dst, nil
		}
		if on.InsertAllRecords || on.InsertUpdates {
			return t.insertUpdate(ctx, dst, rec, env)
		}
		if on.IgnoreUpdateAfters {
			return dst, nil
		}
		p.rest = rec.Before
	case trail.OpDelete:
		p.row, p.old = rec.Before, true
		switch {
		case on.IgnoreDeletes:
			return dst, nil
		case on.InsertAllRecords || on.InsertDeletes:
			p.op = trail.OpInsert
		case on.UpdateDeletes:
			p.op = trail.OpUpdate
		}
	case trail.OpTruncate:
		if !t.exceptions {
			return t.truncate(dst, rec)
		}
		p.op = trail.OpInsert
	}
	return t.run(ctx, dst, &p, env)
}

// insertUpdate turns an update into a row for its after image, and one before that for its before image if that is asked for.
func (t *transform) insertUpdate(
	ctx context.Context, dst []apply.Change, rec *trail.Record, env apply.Env,
) ([]apply.Change, error) {
	out := dst
	var err error
	if t.toggles.GetUpdateBefores {
		key := make(trail.Row, len(rec.After))
		for _, c := range t.sourceKey {
			if c < len(key) {
				key[c] = rec.After[c]
			}
		}
		out, err = t.run(ctx, out, &pass{rec: rec, op: trail.OpInsert, row: merged(rec.Before, key), old: true}, env)
	}
	if err == nil && !t.toggles.IgnoreUpdateAfters {
		out, err = t.run(ctx, out, &pass{rec: rec, op: trail.OpInsert, row: merged(rec.After, rec.Before)}, env)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// run takes a pass through the filters and SQLEXECs, and appends its change.
func (t *transform) run(ctx context.Context, dst []apply.Change, p *pass, env apply.Env) ([]apply.Change, error) {
	if t.plain {
		return t.change(ctx, dst, p, nil, env)
	}
	f, _ := frames.Get().(*expr.Frame)
	f.Record, f.Row, f.Rest, f.Old, f.Key, f.LastError = p.rec, p.row, p.rest, p.old, t.sourceKey, env.LastError
	keep, err := t.steps.run(ctx, f, env.DB)
	if keep {
		dst, err = t.change(ctx, dst, p, f, env)
	}
	frames.Put(f)
	return dst, err
}

func (t *transform) change(
	ctx context.Context, dst []apply.Change, p *pass, f *expr.Frame, env apply.Env,
) ([]apply.Change, error) {
	if t.fault != nil {
		return dst, t.fault
	}
	l := &t.layout
	change := apply.Change{Op: p.op}
	fault := l.refuse(p.rec)
	if fault == nil && p.op != trail.OpDelete {
		change.After, fault = l.newImage(f, p.row)
	}
	if fault == nil && (p.op == trail.OpUpdate || p.op == trail.OpDelete) {
		old := p.rec.Before
		if p.rec.Op == trail.OpInsert && len(t.route.Key) == 0 {
			old = p.rec.After
		}
		if l.keyCalls && p.rec.Op == trail.OpUpdate {
			if err := t.steps.rerun(ctx, f, env.DB); err != nil {
				return dst, err
			}
		}
		change.Before, fault = l.oldImage(f, old, p.rec.After)
		if len(t.route.Key) == 0 && !l.tellsRowsApart(change.Before) {
			change.Before = nil
		}
	}
	if fault != nil {
		return dst, fault
	}
	l.imported.restoreNulls(&change, p.rec.Op)
	return append(dst, change), nil
}

// truncate empties the target, unless that would take rows that the source's truncate did not.
func (t *transform) truncate(dst []apply.Change, rec *trail.Record) ([]apply.Change, error) {
	on, target, partition := &t.toggles, t.route.Target, rec.Table.Partition
	var why string
	switch {
	case on.IgnoreTruncates || on.InsertAllRecords || on.InsertDeletes:
		return dst, nil
	case target == nil:
		return dst, t.fault
	case partition != trail.Name{} && !t.partition:
		why = "the source emptied only its partition " + partition.String() + ", and the target has no partition of that name"
	case on.UpdateDeletes:
		why = "under UPDATEDELETES it keeps deleted rows"
	case slices.ContainsFunc(t.steps.filters, func(f filter) bool { return f.test.Ranged }):
		why = "@RANGE shares its rows out, so that others may have gone on to write new ones"
	default:
		return append(dst, apply.Change{Op: trail.OpTruncate}), nil
	}
	return dst, recordError(errpolicy.NoPartition,
		"%s is not truncated: %s; remove the rows by hand, and skip this record or set IGNORETRUNCATES",
		t.route.TargetName, why)
}
