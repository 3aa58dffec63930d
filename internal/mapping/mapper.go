// Package mapping turns a Replicat's MAP statements into routes: which target
// a source table's records go to, with which key, and as which changes.
//
// It does no I/O of its own. Names are resolved and expressions compiled once
// for a table, so the number of MAPs does not bear on the cost of a record,
// and a record whose layout is the target's is passed on as it is. A value is
// changed only as the MAP says, or to spell it as its target column needs; an
// absent column never becomes NULL.
package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Options are what a Mapper needs besides the parameter file.
type Options struct {
	Group string
	// Database, User and Server describe the target's login, for @GETENV.
	Database, User, Server string
	// Overrides are the live switches of HANDLECOLLISIONS. Of those that match a route, the last decides.
	Overrides []Override
	// Report, if set, is told of duplicate MAPs, and of SQLEXEC errors that do not fail their record.
	Report func(message string)
}

// Override is SEND's [NO]HANDLECOLLISIONS.
type Override struct {
	// Tables names sources or targets. The zero pattern means all.
	Tables param.Pattern
	Handle bool
}

// Mapper is an apply.Mapper for one parameter file. It is safe for concurrent use.
type Mapper struct {
	settings *param.Replicat
	options  Options
	// byTable indexes the MAPs by their source table's name in lower case, or by "" if that is a pattern.
	byTable map[string][]int
	// calls has the SQLEXECs of each MAP, which all its tables share.
	calls map[*param.Map][]*call
}

// New checks all that can be checked without a table. The error is param.Problems.
func New(settings *param.Replicat, options Options) (*Mapper, error) {
	m, problems := newMapper(settings, options)
	if problems != nil {
		return nil, problems
	}
	return m, nil
}

// newMapper returns a Mapper that is fit only for checks if there are problems.
func newMapper(settings *param.Replicat, options Options) (*Mapper, param.Problems) {
	m := &Mapper{settings: settings, options: options, byTable: map[string][]int{}, calls: map[*param.Map][]*call{}}
	for i, statement := range settings.Maps {
		name := strings.ToLower(statement.Source.Table.Name)
		if strings.ContainsAny(name, "*?") {
			name = ""
		}
		m.byTable[name] = append(m.byTable[name], i)
	}
	var problems param.Problems
	for _, statement := range slices.Concat(settings.Maps, settings.Procedures) {
		for ; statement != nil; statement = statement.Exceptions {
			calls, faults := prepareCalls(statement, options.Report)
			m.calls[statement] = calls
			b := binder{mapper: m, statement: statement}
			b.checkForm()
			problems = slices.Concat(problems, faults, b.problems)
		}
	}
	return m, problems
}

// Bind returns a route for each MAP that matches the table, in file order.
func (m *Mapper) Bind(ctx context.Context, source *trail.Table, target apply.Dictionary) ([]*apply.Route, error) {
	bound, err := m.bind(ctx, source, target)
	var routes []*apply.Route
	for _, b := range bound {
		if b.repeats == nil {
			routes = append(routes, b.route)
		} else if report := m.options.Report; report != nil {
			report(fmt.Sprintf("duplicate MAP: %s goes to %s by the MAP at %s alone, and not by the one at %s",
				source.Name, b.route.TargetName, b.repeats.route.Origin, b.route.Origin))
		}
	}
	return routes, err
}

// bind resolves every MAP that matches, those that repeat an earlier one too.
func (m *Mapper) bind(ctx context.Context, source *trail.Table, dictionary apply.Dictionary) ([]*binder, error) {
	var bound []*binder
	for _, statement := range m.matching(source) {
		b, err := m.resolve(ctx, statement, source, dictionary)
		if err != nil {
			return nil, err
		}
		if err := b.findPartition(ctx, dictionary); err != nil {
			return nil, err
		}
		b.build()
		if statement.Exceptions != nil {
			if b.exceptions, err = m.resolve(ctx, statement.Exceptions, source, dictionary); err != nil {
				return nil, err
			}
			b.exceptions.serves = b
			b.exceptions.build()
			b.route.Exceptions = b.exceptions.route
		}
		same := func(earlier *binder) bool { return earlier.route.TargetName == b.route.TargetName }
		if i := slices.IndexFunc(bound, same); i >= 0 && !statement.AllowDupTargetMap {
			b.repeats = bound[i]
		}
		bound = append(bound, b)
	}
	return bound, nil
}

// matching returns the MAPs that take a table or a procedure, in file order.
func (m *Mapper) matching(source *trail.Table) []*param.Map {
	statements := m.settings.Procedures
	if !source.Procedure {
		candidates := slices.Concat(m.byTable[strings.ToLower(source.Name.Table)], m.byTable[""])
		slices.Sort(candidates)
		statements = nil
		for _, i := range slices.Compact(candidates) {
			statements = append(statements, m.settings.Maps[i])
		}
	}
	return slices.DeleteFunc(slices.Clone(statements), func(s *param.Map) bool {
		return !s.Source.Selects(source.Name, m.settings.Excludes) || s.Source.Wild() && apply.IsOwnTable(source.Name)
	})
}

// targetName returns the name that a MAP gives to a source table's target.
func targetName(statement *param.Map, source trail.Name) trail.Name {
	p := statement.Target.For(source)
	return trail.Name{Schema: p.Schema.Name, Table: p.Table.Name}
}

// resolve looks a MAP's target up.
func (m *Mapper) resolve(ctx context.Context, s *param.Map, source *trail.Table, dictionary apply.Dictionary) (*binder, error) {
	name := targetName(s, source.Name)
	b := &binder{mapper: m, statement: s, source: source}
	b.route = &apply.Route{Source: source, TargetName: name, Origin: s.Pos.Origin(), Policy: policyOf(s)}
	describe := dictionary.Describe
	if source.Procedure {
		describe = dictionary.DescribeProcedure
	}
	target, err := describe(ctx, name)
	if isMissing(err) {
		return b, nil
	}
	if err != nil {
		return nil, fmt.Errorf("resolve the MAP at %s: %w", b.route.Origin, err)
	}
	// A dictionary falls back on another letter case, which quotes forbid.
	want := s.Target.For(source.Name)
	if (!want.Table.Quoted || want.Table.Is(target.Name.Table)) && (!want.Schema.Quoted || want.Schema.Is(target.Name.Schema)) {
		b.target, b.route.Target, b.route.TargetName = target, target, target.Name
	}
	return b, nil
}

func isMissing(err error) bool {
	e, ok := errors.AsType[*apply.Error](err)
	return ok && (e.Code.Number == errpolicy.TableMissing || e.Code.Number == errpolicy.ProcedureMissing)
}

// findPartition points the route of a partition's truncate at the target's partition of that name, if there is one.
func (b *binder) findPartition(ctx context.Context, dictionary apply.Dictionary) error {
	name := b.source.Partition
	if name.Table == "" || b.target == nil {
		return nil
	}
	for _, schema := range []string{b.target.Name.Schema, name.Schema} {
		t, err := dictionary.Describe(ctx, trail.Name{Schema: schema, Table: name.Table})
		if err != nil && !isMissing(err) {
			return fmt.Errorf("look for partition %s of %s: %w", name.Table, b.target.Name, err)
		}
		if err == nil && slices.Contains(t.Ancestors, b.target.Name) {
			b.target, b.route.Target, b.partition = t, t, true
			break
		}
	}
	return nil
}

// policyOf returns a MAP's rules. A record that a filter cannot judge is discarded, unless a rule names that error.
func policyOf(s *param.Map) errpolicy.Policy {
	if s.Where == nil && len(s.Filters) == 0 {
		return s.Policy
	}
	undecided := errpolicy.Rule{Number: errpolicy.ColumnAbsent, Action: errpolicy.Discard, Origin: s.Pos.Origin()}
	return append(errpolicy.Policy{undecided}, s.Policy...)
}

func (o Override) matches(name trail.Name) bool {
	return o.Tables.Table.Name == "" || o.Tables.Match(name)
}

// Describe returns a line that says where a route leads, and by which key.
func Describe(r *apply.Route) string {
	text := fmt.Sprintf("%s -> %s (%s)", r.Source.Name, r.TargetName, r.Origin)
	switch {
	case r.Target == nil:
		return text + ", which is missing"
	case r.Source.Procedure:
		return text
	case len(r.Key) == 0:
		return text + ", no key: rows are found by all their old values"
	}
	return text + ", key " + strings.Join(columnNames(r.Target, r.Key), ", ")
}

func columnNames(t *apply.Table, columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = t.Columns[c].Name
	}
	return names
}
