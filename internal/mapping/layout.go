package mapping

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/trail"
)

// layout turns row images in the source's order into the target's.
type layout struct {
	source *trail.Table
	target *apply.Table
	copies []copied
	// converted are the copies whose values may need another spelling.
	converted []copied
	computed  []computed
	// aligned says that the copies are the first columns of both tables, and
	// that nothing is computed, so that an image can serve as it is.
	aligned bool
	// lacking are the source columns that no record may carry.
	lacking []int
	// keyCalls says that the key is computed from the results of a SQLEXEC.
	keyCalls bool
	imported imported
}

type copied struct {
	from, to int
	kind     trail.Kind
	fit      *fitting
}

type computed struct {
	to   int
	eval expr.Func
	fit  *fitting
	// key says that the column is in the key, old that its old value is needed, and fixed that it reads no column.
	key, old, fixed bool
}

func (b *binder) newLayout() layout {
	l := layout{source: b.source, target: b.target, lacking: b.lacking(), aligned: true}
	for to, f := range b.feeds {
		fit := &fitting{column: &b.target.Columns[to], named: f.named, badChar: b.mapper.settings.BadChar.Value}
		switch {
		case f.copied():
			fit.keepPadding, fit.trimText = b.statement.NoTrimSpaces, b.statement.TrimVarSpaces
			for _, from := range f.columns {
				fit.bits = b.source.Columns[from].Type == trail.BitString
				l.addCopy(copied{from: from, to: to, kind: b.source.Columns[from].Kind, fit: fit})
			}
		case f.expr != nil:
			key := slices.Contains(b.route.Key, to)
			l.computed = append(l.computed, computed{to, f.expr.Eval, fit, key, key || b.needsOld(f), len(f.columns) == 0})
			l.aligned = false
			l.keyCalls = l.keyCalls || key && len(f.expr.Calls) > 0
		}
	}
	l.imported = b.newImported(l.copies)
	return l
}

func (l *layout) addCopy(c copied) {
	l.aligned = l.aligned && c.from == c.to && c.to == len(l.copies)
	l.copies = append(l.copies, c)
	if c.fit.needed(c.kind) {
		l.converted = append(l.converted, c)
	}
}

// needsOld reports whether a computed column outside the key has an old value that helps to find or to compare a row.
func (b *binder) needsOld(f feed) bool {
	if f.volatile() || b.statement.UpdateDeletes && len(f.columns) == 0 {
		return false
	}
	return len(b.route.Key) == 0 || b.route.Conflicts != nil
}

// refuse returns an error if the record carries a column that the target lacks.
func (l *layout) refuse(rec *trail.Record) *apply.Error {
	for _, c := range l.lacking {
		if rec.After.At(c).State != trail.Absent || rec.Before.At(c).State != trail.Absent {
			return recordError(errpolicy.ColumnMissing, "target %s has no column %q; add it, or leave it out with COLMAP (USEDEFAULTS)",
				l.target.Name, l.source.Columns[c].Name)
		}
	}
	return l.imported.refuse(rec)
}

// copy returns the copied columns of an image. It is the image itself if that can serve.
func (l *layout) copy(row trail.Row) (trail.Row, *apply.Error) {
	var out trail.Row
	shared := l.aligned
	if shared {
		n := min(len(row), len(l.copies))
		out = row[:n:n]
	} else {
		out = make(trail.Row, len(l.target.Columns))
		for i := range l.copies {
			if c := &l.copies[i]; row.At(c.from).State != trail.Absent {
				out[c.to] = row[c.from]
			}
		}
	}
	for i := range l.converted {
		c := &l.converted[i]
		v := out.At(c.to)
		if v.State != trail.Present {
			continue
		}
		text, err := c.fit.convert(v.Text, c.kind)
		if err != nil {
			return nil, err
		}
		if text != v.Text {
			if shared {
				out, shared = slices.Clone(out), false
			}
			out[c.to].Text = text
		}
	}
	return out, nil
}

// newImage returns the row that a change writes. The frame may be nil if nothing is computed.
func (l *layout) newImage(f *expr.Frame, row trail.Row) (trail.Row, *apply.Error) {
	out, err := l.copy(row)
	for i := 0; i < len(l.computed) && err == nil; i++ {
		c := &l.computed[i]
		out[c.to], err = c.store(f)
	}
	return out, err
}

// oldImage returns the row that a change finds. For the key, rest supplies what the image leaves out.
func (l *layout) oldImage(f *expr.Frame, row, rest trail.Row) (trail.Row, *apply.Error) {
	if row == nil {
		return nil, nil
	}
	out, err := l.copy(row)
	for i := 0; i < len(l.computed) && err == nil; i++ {
		c := &l.computed[i]
		if !c.old {
			continue
		}
		f.Row, f.Rest, f.Old = row, nil, true
		if c.key {
			f.Rest = rest
		}
		out[c.to], err = c.store(f)
	}
	return out, err
}

// tellsRowsApart reports whether an old image has more than constants, which would find any row.
func (l *layout) tellsRowsApart(image trail.Row) bool {
	has := func(column int) bool { return image.At(column).State != trail.Absent }
	return slices.ContainsFunc(l.copies, func(c copied) bool { return has(c.to) }) ||
		slices.ContainsFunc(l.computed, func(c computed) bool { return !c.fixed && has(c.to) })
}

func (c *computed) store(f *expr.Frame) (trail.Value, *apply.Error) {
	v := c.eval(f)
	switch v.State() {
	case value.Missing:
		return trail.Value{}, nil
	case value.Null:
		return trail.NullValue(), nil
	case value.Invalid:
		n, reason := v.Fault()
		return trail.Value{}, recordError(n, "column %s: %s", c.fit.column.Name, reason)
	}
	text, err := c.fit.store(v, &f.Arena)
	return trail.Text(text), err
}

// merged returns row, with what it leaves out taken from rest.
func merged(row, rest trail.Row) trail.Row {
	out, shared := row, true
	for i, v := range rest {
		if v.State == trail.Absent || row.At(i).State != trail.Absent {
			continue
		}
		if shared {
			out, shared = make(trail.Row, max(len(row), len(rest))), false
			copy(out, row)
		}
		out[i] = v
	}
	return out
}
