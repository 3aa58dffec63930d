package mapping

import (
	"context"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// steps is what a record goes through ahead of the COLMAP: the early calls, the filters, then the other calls.
type steps struct {
	calls   []boundCall
	early   int
	filters []filter
}

// filter is a WHERE or a FILTER.
type filter struct {
	// name is as in "WHERE at rep1.prm:4".
	name  string
	ops   param.Ops
	test  *expr.Expr
	raise errpolicy.Number
	// inputs are the source columns that the test depends on.
	inputs []int
}

func (b *binder) bindSteps() steps {
	var s steps
	for i, c := range b.mapper.calls[b.statement] {
		bound := boundCall{call: c}
		for _, p := range c.Params {
			bound.params = append(bound.params, b.compile(p.Value, i, 0))
		}
		s.calls = append(s.calls, bound)
		if c.BeforeFilter {
			s.early++
		}
	}
	add := func(clause string, f param.Filter) {
		test := b.compile(f.Test, s.early, 0)
		s.filters = append(s.filters, filter{clause + " at " + f.Pos.Origin(), f.Ops, test, f.Raise, s.inputs(test)})
	}
	if where := b.statement.Where; where != nil {
		add("WHERE", param.Filter{Pos: where.At(), Ops: param.RowOps, Test: where})
	}
	for _, f := range b.statement.Filters {
		add("FILTER", f)
	}
	return s
}

func (s *steps) empty() bool { return len(s.calls) == 0 && len(s.filters) == 0 }

// inputs returns the source columns that an expression depends on, through calls too.
func (s *steps) inputs(e *expr.Expr) []int {
	columns, used := slices.Clone(e.Columns), slices.Clone(e.Calls)
	for i, c := range slices.Backward(s.calls) {
		if slices.Contains(used, i) {
			for _, p := range c.params {
				columns, used = append(columns, p.Columns...), append(used, p.Calls...)
			}
		}
	}
	return columns
}

// run reports whether the frame's record is to be applied.
func (s *steps) run(ctx context.Context, f *expr.Frame, db apply.Querier) (bool, error) {
	if len(s.calls) == 0 {
		return s.keep(f)
	}
	f.Results = make([]apply.Result, len(s.calls))
	if err := s.runCalls(ctx, f, db, 0, s.early); err != nil {
		return false, err
	}
	if keep, err := s.keep(f); !keep {
		return false, err
	}
	err := s.runCalls(ctx, f, db, s.early, len(s.calls))
	return err == nil, err
}

func (s *steps) keep(f *expr.Frame) (bool, error) {
	op := f.Record.Op
	for i := range s.filters {
		filter := &s.filters[i]
		if !filter.ops.Has(op) && (op != trail.OpCall || filter.ops != param.RowOps) {
			continue
		}
		if holds, v := filter.test.Eval(f).Truth(); !holds {
			return false, filter.reject(f, v)
		}
	}
	return true, nil
}

// reject returns the error, if any, for a record on which the filter's test gave v, which is not true.
func (filter *filter) reject(f *expr.Frame, v value.Value) error {
	if v.State() == value.Invalid {
		n, reason := v.Fault()
		return filterError(n, "%s: %s", filter.name, reason)
	}
	if v.State() == value.Missing {
		// A look-up that finds no row, or a token that is not there, is an answer. An absent column is not.
		absent := filter.absent(f)
		if absent == nil && filter.test.Ranged {
			absent = []string{"its key"}
		}
		if absent != nil {
			return filterError(errpolicy.ColumnAbsent, "%s cannot judge the record, which leaves out %s; "+
				"have the source log whole rows, or test for the column first", filter.name, strings.Join(absent, ", "))
		}
	}
	if filter.raise == 0 {
		return nil
	}
	err := filterError(filter.raise, "%s raised error %d", filter.name, filter.raise)
	err.Code.Class = errpolicy.ClassRecord
	return err
}

func filterError(n errpolicy.Number, format string, args ...any) *apply.Error {
	err := recordError(n, format, args...)
	err.Filter = true
	return err
}

// absent names the columns that the filter reads and the record may lack.
func (filter *filter) absent(f *expr.Frame) []string {
	var names []string
	for _, name := range filter.test.Unlisted {
		names = append(names, name.Name)
	}
	for _, c := range filter.inputs {
		name := f.Record.Table.Columns[c].Name
		switch {
		case f.Row.At(c).State == trail.Absent && f.Rest.At(c).State == trail.Absent:
			names = append(names, name)
		case filter.test.ReadsOld && f.Record.Op == trail.OpUpdate && f.Record.Before.At(c).State == trail.Absent:
			names = append(names, "the old value of "+name)
		}
	}
	return names
}
