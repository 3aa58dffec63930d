package applytest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// sessions tests what happens while a group runs, both serial and batched.
func (s Subject) sessions(t *testing.T) {
	for _, test := range []struct {
		name, schema string
		run          func(*Fixture, apply.Tuning)
	}{
		{"retry until mended", plainTable, retryUntilMended},
		{"retry yields to a stop", plainTable, retryYieldsToStop},
		{"abend, mend and resume", plainTable, resumeAfterAbend},
		{"discard file", plainTable, discardFile},
		{"skipped transaction", plainTable, skipTransaction},
		{"MAXTRANSOPS and ABEND", plainTable, splitAbends},
		{"MAXTRANSOPS and TRANSDISCARD", plainTable, splitDiscards},
		{"MAXTRANSOPS and a stop", plainTable, splitStops},
		{"deposed owner", keylessTable, deposedOwner},
		{"twin sessions", keylessTable, twinSessions},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := s.Open(t, test.schema)
			for _, tuning := range []apply.Tuning{Serial, {}} {
				f.reset(nil)
				test.run(f, tuning)
			}
		})
	}
}

// Holds fails the test unless a table has just these rows, which are separated by spaces.
func (f *Fixture) Holds(table, rows string) {
	f.Helper()
	for _, difference := range (contents{table: f.Rows(table)}).differences(contents{table: strings.Fields(rows)}) {
		f.Error(difference)
	}
}

const withMiss = "insert t 1|a; commit; insert t 2|b; update t 9 9|x; insert t 3|c; commit; insert t 4|d"

// retrying starts a group, and returns once it waits to retry the update of withMiss.
func retrying(f *Fixture, rule string, tuning apply.Tuning) (wait, stop func() error) {
	g := f.Group(f.Trail(withMiss), rule, tuning)
	var waiting atomic.Bool
	g.OnProgress = func(p apply.Progress) {
		if p.Retry != nil && strings.EqualFold(p.Retry.Key, "id=9") {
			waiting.Store(p.Attempt > 0 && !p.Oldest.IsZero())
		}
	}
	wait, stop = g.Start()
	f.Await("a retry", waiting.Load)
	f.Holds("t", "1|a")
	return wait, stop
}

func retryUntilMended(f *Fixture, tuning apply.Tuning) {
	for _, rule := range []string{"REPERROR (1403, RETRYOP, RETRYDELAY 0)", "REPERROR (1403, TRANSABORT, DELAYCSECS 2)"} {
		f.reset(nil)
		wait, _ := retrying(f, rule, tuning)
		f.Exec("INSERT INTO t VALUES (9, 'o')")
		f.OK(wait())
		f.Holds("t", "1|a 2|b 3|c 4|d 9|x")
	}
}

func retryYieldsToStop(f *Fixture, tuning apply.Tuning) {
	for _, rule := range []string{"REPERROR (1403, RETRYOP, RETRYDELAY 3600)", "REPERROR (1403, TRANSABORT, DELAYSECS 3600)"} {
		f.reset(nil)
		_, stop := retrying(f, rule, tuning)
		f.OK(stop())
		f.Holds("t", "1|a")
	}
}

func resumeAfterAbend(f *Fixture, tuning apply.Tuning) {
	g := f.Group(f.Trail(withMiss), "REPERROR (1403, ABEND)", tuning)
	err := g.Run(f.Context())
	f.Fails(err, errpolicy.RowMissing)
	for _, part := range []string{"update on", "id=9", "csn 2", "rep.prm:4"} {
		if !strings.Contains(strings.ToLower(err.Error()), part) {
			f.Errorf("%q does not say %q", err, part)
		}
	}
	f.Exec("INSERT INTO t VALUES (9, 'o')")
	f.OK(g.Run(f.Context()))
	f.Holds("t", "1|a 2|b 3|c 4|d 9|x")
}

// journalIs compares the discard file with entries such as "2.1 kept".
func (g *Group) journalIs(want ...string) {
	g.fixture.Helper()
	var got []string
	for _, d := range g.journal {
		role := [...]string{apply.Replayable: "kept", apply.Context: "context", apply.Diagnostic: "cause"}[d.Role]
		at := g.trail.places[d.Record.Pos]
		got = append(got, fmt.Sprintf("%d.%d %s%s", at.txn, at.record, role, either(d.Partial, " in part", "")))
	}
	if !slices.Equal(got, want) {
		g.fixture.Errorf("the discard file has %q, want %q", got, want)
	}
}

func discardFile(f *Fixture, tuning apply.Tuning) {
	g := f.Group(f.Trail(withMiss), "REPERROR (1403, TRANSDISCARD)\nMAP src.t, TARGET tgt.t, WHERE (id <> 3);", tuning)
	for range 2 {
		f.OK(g.Run(f.Context()))
		g.journalIs("2.2 cause", "2.1 kept", "2.2 kept", "2.3 context", "2.4 context")
	}
	f.Holds("t", "1|a 4|d")
}

func skipTransaction(f *Fixture, tuning apply.Tuning) {
	g := f.Group(f.Trail(withMiss), "", tuning)
	f.Fails(g.Run(f.Context()), errpolicy.RowMissing)
	g.journalIs("2.2 cause")
	g.Config.Start.SkipTransaction = true
	f.OK(g.Run(f.Context()))
	g.journalIs("2.2 cause", "2.1 kept", "2.2 kept", "2.3 kept", "2.4 context")
	f.Holds("t", "1|a 4|d")
}

const longMiss = "insert t 1|a; insert t 2|b; insert t 3|c; update t 9 9|x; insert t 4|d; commit; insert t 5|e"

func splitAbends(f *Fixture, tuning apply.Tuning) {
	tuning.MaxTransOps = 2
	g := f.Group(f.Trail(longMiss), "", tuning)
	f.Fails(g.Run(f.Context()), errpolicy.RowMissing)
	f.Holds("t", "1|a 2|b")
	f.Exec("INSERT INTO t VALUES (9, 'o')")
	f.OK(g.Run(f.Context()))
	f.Holds("t", "1|a 2|b 3|c 4|d 5|e 9|x")
}

func splitDiscards(f *Fixture, tuning apply.Tuning) {
	tuning.MaxTransOps = 2
	g := f.Group(f.Trail(longMiss), "REPERROR (1403, TRANSDISCARD)", tuning)
	f.OK(g.Run(f.Context()))
	f.Holds("t", "1|a 2|b 5|e")
	g.journalIs("1.4 cause", "1.3 kept in part", "1.4 kept in part", "1.5 kept in part", "1.6 context in part")
}

func splitStops(f *Fixture, tuning apply.Tuning) {
	tuning.MaxTransOps = 1
	g := f.Group(f.Trail("insert t 1|a; insert t 2|b; insert t 3|c; commit; insert t 4|d"), "", tuning)
	stop := make(chan struct{})
	ask := sync.OnceFunc(func() { close(stop) })
	g.Config.Stop, g.OnCommit = stop, func(apply.Commit) { ask() }
	f.OK(g.Run(f.Context()))
	f.Holds("t", "1|a 2|b 3|c")
}

// deposedOwner resumes a process that was paused while another took its group, and which finds the position unmoved.
func deposedOwner(f *Fixture, tuning apply.Tuning) {
	for _, script := range []string{"insert t 1|a", "delete t 1|a"} {
		g := f.Group(f.Trail(script), "", tuning)
		paused, err := g.acquire(f.Context())
		f.OK(err)
		f.OK(paused.Ledger.Release(f.Context(), apply.GroupState{}))
		f.OK(paused.Ledger.Close())
		g.owner = apply.NewOwner()
		successor, err := g.acquire(f.Context())
		f.OK(err)
		if err := apply.Run(f.Context(), paused); !errors.Is(err, apply.ErrFenced) {
			f.Errorf("%s: the deposed owner got %v, want it fenced", script, err)
		}
		f.OK(successor.Ledger.Close())
		f.Holds("t", "")
		g.journalIs()
	}
}

// twinSessions races two sessions that both believe that they own the group.
func twinSessions(f *Fixture, tuning apply.Tuning) {
	var script, want string
	for i := range 30 {
		script, want = script+fmt.Sprintf("insert t %d|a; commit;", i), want+fmt.Sprintf("%d|a ", i)
	}
	tuning.GroupOps = max(tuning.GroupOps, 3)
	g := f.Group(f.Trail(script), "", tuning)
	cfg, err := g.acquire(f.Context())
	f.OK(err)
	defer cfg.Ledger.Close()
	ends := make(chan error)
	for range 2 {
		go func() { ends <- apply.Run(f.Context(), cfg) }()
	}
	if a, b := <-ends, <-ends; a != nil && b != nil || !errors.Is(errors.Join(a, b), apply.ErrFenced) {
		f.Errorf("the sessions ended with %v and %v, want one done and one fenced", a, b)
	}
	f.Holds("t", want)
}
