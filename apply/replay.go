package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// ReplayConfig is all that Replay needs. The ledger need not own the group.
type ReplayConfig struct {
	Target    Target
	Trail     trail.Opener
	Mapper    Mapper
	Ledger    *Ledger
	Selection Selection
	// Force replays entries that might undo a newer change.
	Force bool
	// DryRun rolls everything back, and fills in each result's SQL.
	DryRun bool
}

// Fate is what a replay made of a discard.
type Fate string

// The fates. Only Failed and Held entries stay in the list.
const (
	Replayed    Fate = "replayed"
	FilteredOut Fate = "filtered" // the current MAP filters the record out
	Failed      Fate = "failed"
	Held        Fate = "held" // not tried
	Gone        Fate = "gone" // another process has replayed or dropped it meanwhile
)

// ReplayResult is the outcome for one discard.
type ReplayResult struct {
	Entry *StoredDiscard
	// Fate is empty if an error ended the replay first.
	Fate Fate
	// Err is set if it Failed, and Reason if it is Held.
	Err    *Error
	Reason string
	SQL    []string
}

// Renderer is a Conn that can spell a statement for people to read.
type Renderer interface {
	// Render returns SQL for each of the statement's rows, with the values in place.
	Render(s Statement) []string
}

// errRaced says that another process has changed the list of discards.
var errRaced = errors.New("the discards have changed")

// Replay applies discards through the current MAPs, in the trail's order, each
// to the target that it missed. A discarded transaction is taken whole, even if
// only a part is selected. An entry leaves the list in the commit that applies
// it, and is held if the trail shows, or could hide, a later applied change to
// its row. REPERROR rules do not apply: an entry that fails keeps its new error.
// The results are by ID, and say what was committed before any error.
func Replay(ctx context.Context, cfg ReplayConfig) ([]*ReplayResult, error) {
	all, err := cfg.Ledger.Discards(ctx)
	if err != nil {
		return nil, err
	}
	picked, err := cfg.Selection.Pick(all)
	if err != nil || len(picked) == 0 {
		return nil, err
	}
	var results []*ReplayResult
	for _, entries := range wholeTransactions(all) {
		if slices.ContainsFunc(entries, func(e *StoredDiscard) bool { return findDiscard(picked, e.ID) }) {
			for _, e := range entries {
				results = append(results, &ReplayResult{Entry: e})
			}
		}
	}
	for deadlocks := 0; ; {
		err := replayOnce(ctx, &cfg, results)
		if ClassOf(err) == errpolicy.ClassDeadlock {
			deadlocks++
			wait, _ := errpolicy.Rule{}.Wait(deadlocks)
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return results, ctx.Err()
			}
		} else if !errors.Is(err, errRaced) {
			return results, err
		}
	}
}

// wholeTransactions cuts a list by ID into what is replayed as one: a discarded transaction, or a single entry.
func wholeTransactions(all []*StoredDiscard) [][]*StoredDiscard {
	var cuts [][]*StoredDiscard
	first := 0
	for i, e := range all {
		if i+1 < len(all) {
			next := all[i+1]
			// A transaction that was discarded again after a move back starts over.
			order := next.Position.Compare(e.Position)
			if e.Whole && next.Whole && e.Txn.Start == next.Txn.Start && e.Txn.CSN == next.Txn.CSN &&
				(order > 0 || order == 0 && next.place.fan > e.place.fan) {
				continue
			}
		}
		cuts, first = append(cuts, all[first:i+1]), i+1
	}
	return cuts
}

// replayUnit is discards that are applied together or not at all.
type replayUnit struct {
	entries []*replayEntry
	// doubt says why the unit needs Force, and obstacle why even that will not do.
	doubt, obstacle string
	// failure is the entry that the latest attempt failed on.
	failure *Discard
}

// replayEntry is a discard in the list. Only a selected one has a unit and a result.
type replayEntry struct {
	*StoredDiscard
	unit   *replayUnit
	result *ReplayResult
	// op has a record once the entry has been found in the trail, or restored, and a route if a MAP takes it.
	op    op
	found bool
}

// replayPass works from one view of the discards and the trail.
type replayPass struct {
	*ReplayConfig
	conn    Conn
	history *replayHistory
	habits  habits
	// replays is the count of replay commits that this view includes.
	replays int64
}

// replayOnce settles the results that have no fate yet.
func replayOnce(ctx context.Context, cfg *ReplayConfig, results []*ReplayResult) error {
	dictionary, err := cfg.Target.Connect(ctx)
	if err != nil {
		return err
	}
	defer dictionary.Close()
	conn, err := cfg.Target.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	p := &replayPass{ReplayConfig: cfg, conn: conn, habits: habits{}}
	p.history = newReplayHistory(cfg.Trail, newBinder(replayMapper{cfg.Mapper}, nil, dictionary))
	defer p.history.close()
	units, err := p.load(ctx, results)
	if err != nil {
		return err
	}
	if cfg.DryRun {
		return p.rehearse(ctx, units)
	}
	for len(units) > 0 {
		n, size := 0, 0
		for ; n < len(units) && size < replayCommitSize; n++ {
			size += len(units[n].entries)
		}
		if err := p.catchUp(ctx, p.Ledger.readProgress); err != nil {
			return err
		}
		if err := p.settle(ctx, units[:n]); err != nil {
			return err
		}
		units = units[n:]
	}
	return nil
}

// load reads the discards, finds the selected ones in the trail, and returns them in the order to apply them in.
func (p *replayPass) load(ctx context.Context, results []*ReplayResult) ([]*replayUnit, error) {
	at, err := p.Ledger.readProgress(ctx, p.conn)
	if err != nil {
		return nil, err
	}
	p.replays = at.replays
	all, err := p.Ledger.readDiscards(ctx, p.conn, 0)
	if err != nil {
		return nil, err
	}
	open := map[int64]*ReplayResult{}
	for _, r := range results {
		switch {
		case r.Fate != "":
		case findDiscard(all, r.Entry.ID):
			open[r.Entry.ID] = r
		default:
			r.Fate = Gone
		}
	}
	var units []*replayUnit
	for _, stored := range wholeTransactions(all) {
		u := &replayUnit{}
		for _, d := range stored {
			e := &replayEntry{StoredDiscard: d, result: open[d.ID]}
			if e.result != nil {
				e.unit, u.entries = u, append(u.entries, e)
			}
			p.history.add(e)
		}
		if len(u.entries) > 0 {
			units = append(units, u)
		}
	}
	if err := p.history.read(ctx, at.Checkpoint); err != nil {
		return nil, err
	}
	for _, u := range units {
		if err := p.history.restore(ctx, u); err != nil {
			return nil, err
		}
	}
	// What the trail no longer has is older than what it has.
	slices.SortStableFunc(units, func(a, b *replayUnit) int { return a.place().Compare(b.place()) })
	return units, nil
}

func (u *replayUnit) place() trail.Position {
	if e := u.entries[0]; e.found {
		return e.Position
	}
	return trail.Position{}
}

// catchUp learns what the group has committed since it was last looked at.
func (p *replayPass) catchUp(ctx context.Context, read func(context.Context, Reader) (groupProgress, error)) error {
	at, err := read(ctx, p.conn)
	if err != nil {
		return err
	}
	if at.replays != p.replays {
		// An entry that this pass takes for unapplied may have been applied.
		return errRaced
	}
	if at.LastDiscard > p.history.lastID {
		added, err := p.Ledger.readDiscards(ctx, p.conn, p.history.lastID)
		if err != nil {
			return err
		}
		for _, d := range added {
			p.history.add(&replayEntry{StoredDiscard: d})
		}
	}
	return p.history.read(ctx, at.Checkpoint)
}

// hold returns why a unit may not be tried, or "".
func (p *replayPass) hold(u *replayUnit) string {
	if u.obstacle == "" && u.doubt != "" && !p.Force {
		return u.doubt + "; --force replays it anyway"
	}
	return u.obstacle
}

// conclude gives the entries of a unit their fates.
func (p *replayPass) conclude(u *replayUnit) {
	for _, e := range u.entries {
		switch r := e.result; {
		case p.hold(u) != "":
			r.Fate, r.Reason = Held, p.hold(u)
		case u.failure != nil:
			r.Fate, r.Err = Failed, u.failure.Err
		case len(e.op.changes) == 0:
			r.Fate = FilteredOut
		default:
			r.Fate = Replayed
		}
	}
}

// replayMapper gives the current MAPs one rule in place of their own: whatever
// is wrong with a record discards it, so that the engine hands it back.
type replayMapper struct{ Mapper }

func (m replayMapper) Bind(ctx context.Context, source *trail.Table, target Dictionary) ([]*Route, error) {
	bound, err := m.Mapper.Bind(ctx, source, target)
	routes := make([]*Route, len(bound))
	for i, r := range bound {
		own := *r
		own.Exceptions, own.Policy = nil, errpolicy.Policy{
			{Scope: errpolicy.Default, Action: errpolicy.Discard}, {Scope: errpolicy.Procedure, Action: errpolicy.Discard},
		}
		routes[i] = &own
	}
	return routes, err
}
