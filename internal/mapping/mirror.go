package mapping

import (
	"context"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Mirror says how far a route's target can be told from its source's present rows.
type Mirror struct {
	*apply.Route
	Statement *param.Map
	// Opaque, if set, says why the target's rows depend on more than the source's.
	Opaque string
	// Lacks, if set, says what the target lacks for the route to work.
	Lacks string
	// Columns are the target columns that follow from a source row, each with
	// the source column that it copies, which is zero for a computed one.
	Columns map[int]trail.Column
	// Volatile are the target columns that the MAP fills from something else.
	Volatile []int
}

// Mirrors returns a Mirror for each of a table's routes.
func (m *Mapper) Mirrors(ctx context.Context, source *trail.Table, target apply.Dictionary) ([]Mirror, error) {
	bound, err := m.bind(ctx, source, target)
	var mirrors []Mirror
	for _, b := range bound {
		if b.repeats == nil {
			mirrors = append(mirrors, b.mirror())
		}
	}
	return mirrors, err
}

func (b *binder) mirror() Mirror {
	m := Mirror{Route: b.route, Statement: b.statement, Columns: map[int]trail.Column{}}
	for to, f := range b.feeds {
		switch {
		case f.copied():
			m.Columns[to] = b.source.Columns[f.columns[0]]
		case f.volatile():
			m.Volatile = append(m.Volatile, to)
		case f.supplied():
			m.Columns[to] = trail.Column{}
		}
	}
	if fault := b.transform.fault; fault != nil {
		m.Lacks = fault.Message
	} else if lacking := b.lacking(); lacking != nil {
		m.Lacks = `the target lacks column "` + b.source.Columns[lacking[0]].Name + `"`
	}
	switch s := b.statement; {
	case len(s.SQL) > 0:
		m.Opaque = "it runs SQLEXEC"
	case s.InsertAllRecords || s.InsertUpdates || s.InsertDeletes || s.UpdateDeletes || s.UpdateInserts:
		m.Opaque = "it turns one operation into another"
	case s.IgnoreInserts || s.IgnoreUpdates || s.IgnoreDeletes || s.IgnoreUpdateAfters:
		m.Opaque = "it ignores some operations"
	case slices.ContainsFunc(b.transform.steps.filters, func(f filter) bool { return f.test.Volatile || f.ops != param.RowOps }):
		m.Opaque = "its filter depends on more than the row, or shares the rows out with @RANGE"
	case m.Lacks == "" && len(m.Columns) == 0:
		m.Opaque = "it fills no column from the row"
	}
	return m
}
