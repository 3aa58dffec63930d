package applytest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// outcome is all that a user can see of a run.
type outcome struct {
	tables contents
	// discards are the target's, in order, and journal the file's entries of every role.
	discards []discard
	journal  []entry
	// counts are by target table.
	counts map[string]apply.Counts
	// errors are by target table, number and action.
	errors map[string]int64
	// applied is how many transactions lie before the checkpoint, or -1 if that is inside one.
	applied int
	// abend is the error that ended the run, if any, and failed its record, which is 0 for a commit.
	abend  errpolicy.Number
	failed place
}

type discard struct {
	place
	target string
	number errpolicy.Number
}

type entry struct {
	discard
	role apply.Role
}

// outcome gathers the state of a group whose last session returned end.
func (g *Group) outcome(end error) outcome {
	f := g.fixture
	f.Helper()
	o := outcome{tables: f.contents(), counts: map[string]apply.Counts{}, errors: map[string]int64{}, applied: -1}
	if n, ok := g.trail.bounds[g.checkpoint.Position]; ok {
		o.applied = n
	}
	for _, d := range g.discards {
		o.discards = append(o.discards, discard{g.trail.places[d.Position], bare(d.Target), d.Code.Number})
	}
	for _, d := range g.journal {
		o.journal = append(o.journal, g.entry(d))
	}
	for _, c := range g.commits {
		o.record(c)
	}
	if failure, ok := errors.AsType[*apply.Failure](end); ok {
		o.abend, o.failed.txn = failure.Err.Code.Number, g.trail.bounds[failure.Txn.Start]+1
		if failure.Record != nil {
			o.failed = g.trail.places[failure.Record.Pos]
		}
	} else {
		f.OK(end)
	}
	return o
}

func (g *Group) entry(d apply.Discard) entry {
	e := entry{discard{place: g.trail.places[d.Record.Pos]}, d.Role}
	if d.Route != nil {
		e.target = bare(d.Route.TargetName.Table)
	}
	if d.Err != nil {
		e.number = d.Err.Code.Number
	}
	return e
}

func (o *outcome) record(c apply.Commit) {
	for _, t := range c.Tables {
		o.count(bare(t.Target.Table), t.Counts)
	}
	for _, e := range c.Errors {
		o.errors[fmt.Sprint(bare(e.Target.Table), " ", e.Number, " ", e.Action)] += e.Count
	}
}

func (o *outcome) count(table string, more apply.Counts) {
	more.Add(o.counts[table])
	o.counts[table] = more
}

// bare returns a table's name without its schema, in lower case.
func bare(name string) string { return strings.ToLower(name[strings.LastIndex(name, ".")+1:]) }

// differences lists how an outcome differs from the wanted one in what the model predicts.
func (o outcome) differences(want outcome) (found []string) {
	if o.applied != want.applied || o.abend != want.abend || o.failed != want.failed {
		found = append(found, fmt.Sprintf("ended after %d transactions with error %d at %v, want %d, %d and %v",
			o.applied, o.abend, o.failed, want.applied, want.abend, want.failed))
	}
	found = append(found, o.tables.differences(want.tables)...)
	found = append(found, differ("discards", o.discards, want.discards)...)
	for _, table := range keysOf(o.counts, want.counts) {
		if o.counts[table] != want.counts[table] {
			found = append(found, fmt.Sprintf("counts of %s: got %+v, want %+v", table, o.counts[table], want.counts[table]))
		}
	}
	return found
}

func (c contents) differences(want contents) (found []string) {
	for _, table := range keysOf(c, want) {
		found = append(found, differ("rows of "+table, c[table], slices.Sorted(slices.Values(want[table])))...)
	}
	return found
}

// differ shows two lists from where they part, if they do.
func differ[T comparable](what string, got, want []T) []string {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same == len(got) && same == len(want) {
		return nil
	}
	return []string{fmt.Sprintf("%s: got %d, want %d; after the first %d, got %.200s, want %.200s",
		what, len(got), len(want), same, fmt.Sprint(got[same:]), fmt.Sprint(want[same:]))}
}

func keysOf[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Discarded fails the test unless the target and the discard file each have so many records.
func (g *Group) Discarded(want int) {
	g.fixture.Helper()
	if len(g.discards) != want || len(g.journal) != want {
		g.fixture.Errorf("the target has %d discards and the file %d, want %d", len(g.discards), len(g.journal), want)
	}
}
