// Package verify compares a Replicat's target with its PostgreSQL source.
//
// Each side is read once, in any order. Source rows go through their MAP, and
// values are reduced to their meaning. Keys are divided into ranges by their
// hash, so no collation matters, and only a range whose sums differ is looked
// into. The rows' digests wait on disk, so memory does not grow with a table.
//
// A row is in flight if the trail changes it between the checkpoint that the
// target had before the scans and the source's last commit after them. Every
// other row had one value all that time, so a difference in it is real.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/migrate"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Options describe one verification.
type Options struct {
	Replicat group.Group
	// Source may be empty if the trail's Extract is in the same home.
	Source param.Secret
	// Tables, if there are any, select the target tables by their own or their sources' names.
	Tables []param.Pattern
	// MaxKeys is how many of a table's differing keys are listed. All are counted.
	MaxKeys int
	// Compared is told of each table when it is done, and Waiting, again and again, of each wait.
	Compared func(Table)
	Waiting  func(what string)
}

// Report is what a verification found.
type Report struct {
	// Equal says that some table was compared, and that none differs.
	Equal       bool      `json:"equal"`
	Tables      []Table   `json:"tables"`
	NotCompared []Omitted `json:"not_compared"`
	// Notes say why differences may only be changes that have yet to be applied.
	Notes []string `json:"notes"`
}

// Table is the comparison of one target table with all its sources.
type Table struct {
	Sources []string `json:"sources"`
	Target  string   `json:"target"`
	// Problem, if set, is a difference that kept the rows from being compared.
	Problem    string `json:"problem,omitempty"`
	SourceRows int64  `json:"source_rows"`
	TargetRows int64  `json:"target_rows"`
	// Key is empty for a table that was compared as a bag of rows.
	Key []string `json:"key"`
	// LeftOut are the columns that a MAP fills from something other than the row.
	LeftOut []string `json:"columns_left_out,omitempty"`
	// InFlight counts the keys that differed while a change to them was on its way.
	InFlight    int64        `json:"in_flight"`
	Differing   int64        `json:"differing"`
	Differences []Difference `json:"differences"`
}

// Differs reports whether the target is wrong.
func (t Table) Differs() bool { return t.Problem != "" || t.Differing > 0 }

// Difference is one key that differs, or in a bag one row.
type Difference struct {
	// Key is as in "id=7". Long values are cut.
	Key string `json:"key"`
	// Kind is "missing" from the target, "extra" in it, or "different".
	Kind       string `json:"kind"`
	SourceRows int64  `json:"source_rows"`
	TargetRows int64  `json:"target_rows"`
}

// Omitted is a MAP, or one table of it, that cannot be compared.
type Omitted struct {
	// Map is its file and line.
	Map    string `json:"map"`
	Source string `json:"source"`
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// verifier is one Run.
type verifier struct {
	Options
	settings group.Settings
	mapper   *mapping.Mapper
	extract  postgres.Config
	source   *postgres.Inventory
	target   apply.Target
	conn     apply.Conn
	report   Report
}

// Run compares every mapped table. It writes no row to either database.
func Run(ctx context.Context, options Options) (Report, error) {
	v := &verifier{Options: options, report: Report{Tables: []Table{}, NotCompared: []Omitted{}, Notes: []string{}}}
	err := v.prepare()
	if err != nil {
		return Report{}, err
	}
	if v.source, err = postgres.OpenInventory(ctx, v.extract.Source); err != nil {
		return Report{}, fmt.Errorf("log in to the source: %w", err)
	}
	defer v.source.Close()
	if v.conn, err = v.target.Connect(ctx); err != nil {
		return Report{}, fmt.Errorf("log in to the target: %w", err)
	}
	defer v.conn.Close()

	from, err := v.checkpoint(ctx)
	if err != nil {
		return Report{}, err
	}
	pairs, omitted, err := v.pairs(ctx)
	if err != nil {
		return Report{}, err
	}
	v.report.NotCompared = append(v.report.NotCompared, omitted...)
	for _, p := range pairs {
		table, err := v.settle(ctx, p, from)
		if err != nil {
			return Report{}, fmt.Errorf("compare %s: %w", p.name, err)
		}
		v.report.Tables = append(v.report.Tables, table)
		v.Compared(table)
	}
	v.report.Equal = len(pairs) > 0 && !slices.ContainsFunc(v.report.Tables, Table.Differs)
	return v.report, nil
}

func (v *verifier) prepare() (err error) {
	g := v.Replicat
	if v.settings, err = g.Settings(); err != nil {
		return apply.Setupf("%v", err)
	}
	if v.settings.Kind() != group.Replicat {
		return apply.Setupf("%s is an Extract; name the Replicat", g)
	}
	if v.mapper, err = mapping.New(v.settings.File.Replicat, g.MappingOptions(v.settings)); err != nil {
		return apply.Setupf("%v", err)
	}
	if v.extract, err = migrate.ExtractOf(g.Home, v.settings, v.Source); err != nil {
		return err
	}
	v.target, err = connect.Target(g.Home, v.settings.File)
	return err
}

// settle compares a pair, and again after each truncate, load or change of definition that it finds in flight.
// The pair was described when the target's checkpoint was at or past described.
func (v *verifier) settle(ctx context.Context, p *pair, described trail.Position) (Table, error) {
	const attempts = 5
	for range attempts {
		table, err := v.compare(ctx, p, described)
		upheaval, ok := errors.AsType[upheavalError](err)
		if !ok {
			return table, err
		}
		if described, err = v.awaitTarget(ctx, upheaval.at); err != nil {
			return table, err
		}
		pairs, _, err := v.pairs(ctx)
		if err != nil {
			return table, err
		}
		i := slices.IndexFunc(pairs, func(q *pair) bool { return q.mirrors[0].Source.Name == p.mirrors[0].Source.Name && q.is(p) })
		if i < 0 {
			return table, errors.New("its source has gone")
		}
		p = pairs[i]
	}
	return Table{}, fmt.Errorf("it was truncated or altered during each of %d attempts", attempts)
}

// compare makes one attempt at a pair.
func (v *verifier) compare(ctx context.Context, p *pair, described trail.Position) (Table, error) {
	table := p.heading()
	from, err := v.checkpoint(ctx)
	if err != nil {
		return table, err
	}
	digests, err := newDigests(v.Replicat.Home.Path("dirtmp"))
	if err != nil {
		return table, err
	}
	defer digests.close()
	applying := v.applying(ctx)
	if table.Problem == "" {
		if err := v.scan(ctx, p, digests, &table); err != nil {
			return table, err
		}
	}
	if table.Problem == "" && digests.equal() {
		return table, nil
	}
	if applying || v.applying(ctx) {
		if err := v.markInFlight(ctx, p, window{described, from}, digests.changed); err != nil {
			return table, err
		}
	} else {
		v.note("%s is not running, so changes that it has yet to apply count as differences.", v.Replicat)
	}
	if table.Problem != "" {
		return table, nil
	}
	return table, digests.explain(&table, v.MaxKeys)
}

// scan reads both sides at once. A row that cannot be mapped is the table's Problem.
func (v *verifier) scan(ctx context.Context, p *pair, d *digests, table *Table) error {
	scanned := make(chan error)
	go func() {
		h := p.newHasher()
		scan := apply.Scan{Table: p.target, Columns: p.compared}
		scanned <- v.conn.Scan(ctx, scan, func(row trail.Row) error { return d.target.add(h.digest(row)) })
	}()
	var errSource error
	for i := 0; i < len(p.mirrors) && errSource == nil; i++ {
		errSource = v.scanSource(ctx, p.mirrors[i], p.newHasher(), d.source)
	}
	errTarget := <-scanned
	table.SourceRows, table.TargetRows = d.source.rows, d.target.rows
	if e, ok := errors.AsType[*apply.Error](errSource); ok && e.Mapping {
		table.Problem, errSource = "a source row does not fit the target: "+e.Message, nil
	}
	return errors.Join(errSource, errTarget)
}

func (v *verifier) scanSource(ctx context.Context, m mapping.Mirror, h *hasher, to *spool) error {
	rec := trail.Record{Op: trail.OpInsert, Table: m.Source, Txn: &trail.Txn{}}
	var changes []apply.Change
	return v.source.Scan(ctx, m.Source, func(row trail.Row) (err error) {
		rec.After = row
		changes, err = m.Transform.Map(ctx, changes[:0], &rec, apply.Env{})
		if len(changes) > 0 {
			return to.add(h.digest(changes[0].After))
		}
		if e, ok := errors.AsType[*apply.Error](err); ok && e.Filter {
			return nil // the row does not reach the target
		}
		return err
	})
}

func (v *verifier) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(v.report.Notes, note) {
		v.report.Notes = append(v.report.Notes, note)
	}
}
