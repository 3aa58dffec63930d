package applytest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
)

// patience is how long anything may take on a busy machine before it counts as stuck.
const patience = 90 * time.Second

// Group is a Replicat. It lasts across sessions, and adds up what they report.
type Group struct {
	Name string
	// Config is what each session starts from, and may be changed between them.
	Config apply.Config
	// OnCommit and OnProgress, if set, hear what the Observer does.
	OnCommit   func(apply.Commit)
	OnProgress func(apply.Progress)

	fixture *Fixture
	trail   *Trail
	owner   apply.Owner
	// checkpoint and discards are what the target had after the last session.
	checkpoint apply.Checkpoint
	discards   []*apply.StoredDiscard

	mu        sync.Mutex
	commits   []apply.Commit
	fallbacks []error
	journal   []apply.Discard
	// settled is how many of the journal's entries are no longer provisional.
	settled int
}

var groups atomic.Int64

// Group returns a new group, at the start of a trail. In params, tgt stands for
// the database's schema. Without a MAP, each table goes to its namesake.
func (f *Fixture) Group(t *Trail, params string, tuning apply.Tuning) *Group {
	f.Helper()
	g := &Group{Name: fmt.Sprintf("g%d", groups.Add(1)), fixture: f, trail: t, owner: apply.NewOwner()}
	if !strings.Contains(params, "MAP src") {
		params += "\nMAP src.*, TARGET tgt.*;"
	}
	text := "REPLICAT rep\nTARGETDB sqlite:unused\nEXTTRAIL aa\n" + strings.ReplaceAll(params, "tgt.", f.db.Schema+".")
	file, err := param.Parse(home.At("."), "rep.prm", text)
	f.OK(err)
	mapper, err := mapping.New(file.Replicat, mapping.Options{Group: g.Name})
	f.OK(err)
	g.Config = apply.Config{
		Target: f.db.Target(g.Name), Trail: t.Open, Mapper: mapper, Policy: file.Replicat.Policy,
		Observer: observer{g}, Journal: journal{g}, Tuning: tuning, Once: true,
	}
	return g
}

// acquire takes the group, and returns the configuration for a session. The caller closes its Ledger.
func (g *Group) acquire(ctx context.Context) (apply.Config, error) {
	cfg := g.Config
	var err error
	if cfg.Ledger, err = apply.OpenLedger(ctx, cfg.Target, apply.LedgerOptions{Group: g.Name}); err != nil {
		return cfg, err
	}
	if cfg.From, err = cfg.Ledger.Acquire(ctx, apply.AcquireOptions{Owner: g.owner, Trail: g.trail.writer.ID()}); err != nil {
		cfg.Ledger.Close()
	}
	return cfg, err
}

// Run is one session, from the checkpoint in the target.
func (g *Group) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cfg, err := g.acquire(ctx)
	if err != nil {
		return err
	}
	defer cfg.Ledger.Close()
	end := apply.Run(ctx, cfg)
	if ctx.Err() != nil {
		return end
	}
	if g.checkpoint, err = cfg.Ledger.Checkpoint(ctx); err == nil {
		g.discards, err = cfg.Ledger.Discards(ctx)
	}
	return cmp.Or(err, end)
}

// Start runs a session in the background. Wait returns its result, and stop first asks it to end.
func (g *Group) Start() (wait, stop func() error) {
	stopping, done := make(chan struct{}), make(chan error, 1)
	g.Config.Stop = stopping
	go func() { done <- g.Run(g.fixture.Context()) }()
	wait = sync.OnceValue(func() error { return <-done })
	g.fixture.Cleanup(func() { _ = wait() })
	return wait, func() error {
		close(stopping)
		return wait()
	}
}

// Commits returns the commits reported so far.
func (g *Group) Commits() []apply.Commit {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.commits)
}

// Fallbacks returns why batches were rolled back.
func (g *Group) Fallbacks() []error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.fallbacks)
}

// CaughtUp reports whether the last commit reported was at the trail's end.
func (g *Group) CaughtUp() bool {
	commits := g.Commits()
	return len(commits) > 0 && g.trail.bounds[commits[len(commits)-1].Checkpoint.Position] == g.trail.count
}

// Await fails the test unless a condition comes to hold.
func (f *Fixture) Await(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("waited in vain for %s", what)
		}
	}
}

type observer struct{ *Group }

func (observer) Bound(*apply.Route) {}

func (o observer) Committed(c apply.Commit) {
	o.mu.Lock()
	o.commits = append(o.commits, c)
	o.mu.Unlock()
	if o.OnCommit != nil {
		o.OnCommit(c)
	}
}

func (o observer) Progress(p apply.Progress) {
	if o.OnProgress != nil {
		o.OnProgress(p)
	}
}

func (o observer) FellBack(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fallbacks = append(o.fallbacks, cause)
}

// journal is a discard file in memory.
type journal struct{ *Group }

func (j journal) Append(entries []apply.Discard) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range entries {
		rec := *e.Record
		e.Record = &rec
		j.journal = append(j.journal, e)
	}
	return nil
}

func (j journal) Settle(last int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := slices.DeleteFunc(j.journal[j.settled:], func(e apply.Discard) bool { return e.ID > last })
	j.settled += len(kept)
	j.journal = j.journal[:j.settled]
	return nil
}
