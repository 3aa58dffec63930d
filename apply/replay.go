package apply

import (
	"cmp"
	"context"
	"errors"
	"math"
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
	// Fed has, for each source table, the targets that the group is known to have written to from it,
	// whether a MAP still leads there or not. Tables are spelled schema.table.
	Fed map[string][]string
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
	// Entry says which change it is, and lacks the values and the earlier error's words.
	Entry *StoredDiscard
	// Fate is empty if an error ended the replay first.
	Fate Fate
	// Err is set if it Failed, and Reason if it is Held.
	Err    *Error
	Reason string
	// Culprit is the ID of the entry that caused Err: this one, another of its transaction, or 0 if none is known to.
	Culprit int64
	SQL     []string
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
// The results are by ID, and say what was committed before any error. Only one
// commit's records are in memory at a time.
func Replay(ctx context.Context, cfg ReplayConfig) ([]*ReplayResult, error) {
	results, err := cfg.choose(ctx)
	if err != nil || len(results) == 0 {
		return nil, err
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

// choose returns a blank result for each selected entry, and for the rest of its discarded transaction.
func (cfg *ReplayConfig) choose(ctx context.Context) ([]*ReplayResult, error) {
	l, picker := cfg.Ledger, cfg.Selection.picker()
	l.mu.Lock()
	defer l.mu.Unlock()
	// The latest unit is results[first:], and is taken back unless it is picked.
	var results []*ReplayResult
	first, picked := 0, true
	endUnit := func() {
		if !picked {
			results = results[:first]
		}
		first, picked = len(results), false
	}
	err := l.scanDiscards(ctx, l.conn, 0, discardHeading, func(e *StoredDiscard) {
		if len(results) == 0 || !e.continues(results[len(results)-1].Entry) {
			endUnit()
		}
		results, picked = append(results, &ReplayResult{Entry: e}), picker.picks(e) || picked
	})
	endUnit()
	return results, cmp.Or(err, picker.unmet())
}

// continues reports whether an entry belongs to the same discarded transaction as the one before it.
func (d *StoredDiscard) continues(previous *StoredDiscard) bool {
	// A transaction that was discarded again after a move back starts over.
	order := d.Position.Compare(previous.Position)
	return d.Whole && previous.Whole && d.Txn.Start == previous.Txn.Start && d.Txn.CSN == previous.Txn.CSN &&
		(order > 0 || order == 0 && d.place.fan > previous.place.fan)
}

// replayUnit is discards that are applied together or not at all.
type replayUnit struct {
	entries []*replayEntry
	// doubt says why the unit needs Force, and obstacle why even that will not do.
	doubt, obstacle string
	// failure is what the latest attempt failed on, and culprit that entry's ID if it is known.
	failure *Discard
	culprit int64
}

func entriesOf(units []*replayUnit) []*replayEntry {
	var entries []*replayEntry
	for _, u := range units {
		entries = append(entries, u.entries...)
	}
	return entries
}

// replayEntry is a selected discard.
type replayEntry struct {
	*StoredDiscard
	unit   *replayUnit
	result *ReplayResult
	// found says that the trail has its record, of so many bytes.
	found bool
	size  int64
	// op is set while it is the entry's turn. It has a route if a MAP takes the record.
	op *op
}

// replayPass works from one view of the discards and the trail.
type replayPass struct {
	*ReplayConfig
	conn    Conn
	history *replayHistory
	records *replayRecords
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
	binder := newBinder(replayMapper{cfg.Mapper}, nil, dictionary)
	p.history = &replayHistory{open: cfg.Trail, binder: binder, fed: cfg.Fed, rows: rowWatch{}}
	defer p.history.close()
	p.records = newReplayRecords(cfg.Trail, binder)
	defer p.records.close()
	units, err := p.load(ctx, results)
	if err != nil {
		return err
	}
	if cfg.DryRun {
		return p.rehearse(ctx, units)
	}
	return p.inParts(ctx, units, func(part []*replayUnit) error {
		if err := p.catchUp(ctx, p.Ledger.readProgress); err != nil {
			return err
		}
		return p.settle(ctx, part)
	})
}

// inParts calls use with one commit's worth of units at a time, whose entries have their ops meanwhile.
func (p *replayPass) inParts(ctx context.Context, units []*replayUnit, use func([]*replayUnit) error) error {
	for len(units) > 0 {
		n := 0
		for size := int64(0); n < len(units) && size < replayCommitSize; n++ {
			for _, e := range units[n].entries {
				size += 1 + e.size/replayEntryBytes
			}
		}
		entries := entriesOf(units[:n])
		if err := p.makeOps(ctx, entries); err != nil {
			return err
		}
		if err := use(units[:n]); err != nil {
			return err
		}
		for _, e := range entries {
			e.op, e.unit.failure = nil, nil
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
	var units []*replayUnit
	var last *replayEntry
	// passResults passes over the results below an ID, whose entries have left the list.
	passResults := func(id int64) {
		for ; len(results) > 0 && results[0].Entry.ID < id; results = results[1:] {
			results[0].Fate = cmp.Or(results[0].Fate, Gone)
		}
	}
	err = p.Ledger.scanDiscards(ctx, p.conn, 0, discardHeading, func(d *StoredDiscard) {
		if passResults(d.ID); len(results) == 0 || results[0].Entry.ID != d.ID || results[0].Fate != "" {
			p.history.add(d, nil)
			return
		}
		if last == nil || !d.continues(last.StoredDiscard) {
			units = append(units, &replayUnit{})
		}
		u := units[len(units)-1]
		last = &replayEntry{StoredDiscard: results[0].Entry, unit: u, result: results[0]}
		u.entries, results = append(u.entries, last), results[1:]
		p.history.add(d, last)
	})
	if err != nil {
		return nil, err
	}
	passResults(math.MaxInt64)
	if err := p.history.read(ctx, at.Checkpoint); err != nil {
		return nil, err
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
		err := p.Ledger.scanDiscards(ctx, p.conn, p.history.lastID, discardHeading, func(d *StoredDiscard) { p.history.add(d, nil) })
		if err != nil {
			return err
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
			r.Fate, r.Err, r.Culprit = Failed, u.failure.Err, u.culprit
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
