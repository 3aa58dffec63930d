package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// replayCommitSize is about how many entries one commit takes, an entry counting once more for each replayEntryBytes
// of its record. It bounds the records in memory, and how long a running group can be kept waiting.
const replayCommitSize, replayEntryBytes = 5000, 4096

// errNewerChange says that the group has committed a newer change to a row that is being replayed.
var errNewerChange = errors.New("a newer change has been applied")

// commitError is the target's refusal of a whole transaction.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// settle gives units their fates, in one commit unless that is refused.
func (p *replayPass) settle(ctx context.Context, units []*replayUnit) error {
	tried := slices.DeleteFunc(slices.Clone(units), func(u *replayUnit) bool { return p.hold(u) != "" })
	err := p.commit(ctx, tried, p.apply)
	if errors.Is(err, errNewerChange) {
		return p.settle(ctx, units)
	}
	if refusal, ok := errors.AsType[commitError](err); ok && verdictIn(refusal) != nil {
		if len(tried) > 1 {
			half := slices.Index(units, tried[len(tried)/2])
			if err := p.settle(ctx, units[:half]); err != nil {
				return err
			}
			return p.settle(ctx, units[half:])
		}
		tried[0].fail(verdictIn(refusal))
		if err = p.commit(ctx, tried, nil); errors.Is(err, errNewerChange) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	for _, u := range units {
		p.conclude(u)
	}
	return nil
}

// verdictIn returns the *Error in err's chain, unless that is a passing fault, which says nothing about a record.
func verdictIn(err error) *Error {
	switch ClassOf(err) {
	case errpolicy.ClassRecord, errpolicy.ClassOther, errpolicy.ClassSetup:
		e, _ := errors.AsType[*Error](err)
		return e
	default:
		return nil
	}
}

// fail notes an error that no one entry is known to have caused.
func (u *replayUnit) fail(err *Error) {
	d := u.entries[0].op.discard(Replayable, err, errpolicy.Rule{})
	u.failure, u.culprit = &d, 0
}

// commit runs apply, if it is set, and brings the list up to date in the same transaction.
func (p *replayPass) commit(ctx context.Context, units []*replayUnit, apply replayStep) error {
	if len(units) == 0 {
		return nil
	}
	tx, err := begin(ctx, p.conn)
	if err == nil {
		err = p.lockEntries(ctx, units)
	}
	if err == nil && apply != nil {
		err = apply(ctx, tx, units)
	}
	if err == nil {
		err = p.finish(ctx, units)
	}
	if err != nil && !lost(ctx, err) {
		return errors.Join(err, p.conn.Rollback(ctx))
	}
	return err
}

// lockEntries makes a second replay of the same entries wait, and then find them gone.
func (p *replayPass) lockEntries(ctx context.Context, units []*replayUnit) error {
	_, err := p.fetchRows(ctx, entriesOf(units), Lookup{Columns: []int{ledgerID}, Lock: true})
	return err
}

// fetchRows completes a lookup to find the entries' rows of cairn_discards, which must all be there.
func (p *replayPass) fetchRows(ctx context.Context, entries []*replayEntry, l Lookup) ([]trail.Row, error) {
	l.Table, l.Where = p.Ledger.discards, ledgerByID
	for _, e := range entries {
		l.Keys = append(l.Keys, trail.Row{p.Ledger.group, ledgerNumber(e.ID)})
	}
	found, err := p.conn.Fetch(ctx, l)
	if err == nil && slices.ContainsFunc(found, func(r trail.Row) bool { return r == nil }) {
		return nil, errRaced
	}
	return found, err
}

// finish takes the checkpoint's lock last, as the engine does, so that nothing
// can be committed between the last look at the trail and this commit.
func (p *replayPass) finish(ctx context.Context, units []*replayUnit) error {
	var done []int64
	failed := Statement{Verb: Update, Table: p.Ledger.discards, Set: ledgerSpan(discardNumber, discardWidth), Where: ledgerByID}
	now := ledgerTime(time.Now())
	for _, u := range units {
		var news trail.Row
		if u.failure != nil {
			news = make(trail.Row, discardWidth)
			kept := ledgerKeep(u.failure)
			kept.putError(news)
			news[discardRetried] = now
		}
		for _, e := range u.entries {
			if news == nil {
				done = append(done, e.ID)
			} else {
				failed.Rows = append(failed.Rows, Write{Old: trail.Row{p.Ledger.group, ledgerNumber(e.ID)}, New: news})
			}
		}
	}
	statements := p.Ledger.remove(p.Ledger.discards, done)
	if len(failed.Rows) > 0 {
		statements = append(statements, failed)
	}
	if _, err := p.conn.Write(ctx, statements); err != nil {
		return fmt.Errorf("write %s: %w", failed.Table.Name, err)
	}
	if err := p.catchUp(ctx, p.Ledger.lockProgress); err != nil {
		return err
	}
	if slices.ContainsFunc(units, func(u *replayUnit) bool { return p.hold(u) != "" }) {
		return errNewerChange
	}
	replays := p.replays
	if len(done) > 0 {
		replays++
		if _, err := p.conn.Write(ctx, []Statement{p.Ledger.countReplays(replays)}); err != nil {
			return fmt.Errorf("write %s: %w", p.Ledger.checkpoints.Name, err)
		}
	}
	if err := p.conn.Commit(ctx); err != nil {
		return commitError{err}
	}
	p.replays = replays
	return nil
}

// replayStep applies units in an open transaction, and notes the failure of each that it leaves out.
type replayStep func(context.Context, *transaction, []*replayUnit) error

// apply is the replayStep that batches. Single entries fail inside a batch.
// One that takes its transaction with it spoils the batch, which is then split.
func (p *replayPass) apply(ctx context.Context, tx *transaction, units []*replayUnit) error {
	spoiled, err := p.try(ctx, tx, units, nil)
	if err != nil || !spoiled || len(units) == 1 {
		return err
	}
	size, failures := (len(units)+1)/2, 0
	for _, u := range units {
		if u.failure != nil && len(u.entries) > 1 {
			failures++
		}
	}
	if 4*failures > len(units) {
		size = 1
	}
	for part := range slices.Chunk(units, size) {
		if err := p.apply(ctx, tx, part); err != nil {
			return err
		}
	}
	return nil
}

// try applies and audits units under a savepoint, which it takes back if a
// transaction among them fails. If show is set, each write goes through it.
func (p *replayPass) try(ctx context.Context, tx *transaction, units []*replayUnit, show func(*write)) (spoiled bool, _ error) {
	b, entries := replayBatch(units)
	s := &session{engine: &engine{}, habits: p.habits}
	if show != nil {
		s.Tuning = Tuning{Serial: true, GroupOps: 1}
	}
	var tr trial
	for {
		if err := tx.savepoint(ctx); err != nil {
			return true, err
		}
		a := &attempt{session: s, tx: tx, trial: &tr, serial: applier{store: &direct{tx: tx}, condemned: tr.condemned}}
		if show != nil {
			a.serial.store = shownStore{a.serial.store, show}
		}
		err := a.narrow(ctx, b, 0, len(b.ops))
		if err == nil {
			err = tx.auditor.judge(ctx, tx.conn)
		}
		if err != nil && (lost(ctx, err) || verdictIn(err) == nil) {
			return true, err
		}
		if !noteFailures(b, entries, a.serial.tally.discards) && err == nil {
			return false, tx.release(ctx)
		}
		if err := tx.undo(ctx); err != nil {
			return true, err
		}
		if tr.trace(err) {
			continue
		}
		if err != nil && len(units) == 1 {
			units[0].fail(verdictIn(err))
			if f, ok := errors.AsType[*Failure](err); ok {
				*units[0].failure = f.diagnostic()
			}
		}
		return true, nil
	}
}

// replayBatch returns the units as one batch, with the entry of each of its ops.
func replayBatch(units []*replayUnit) (*batch, []*replayEntry) {
	b, entries := &batch{}, entriesOf(units)
	for _, e := range entries {
		b.ops = append(b.ops, *e.op)
	}
	b.spans = []span{{txn: b.ops[0].rec.Txn, hi: len(b.ops)}}
	return b, entries
}

// noteFailures gives each unit its first discard, and reports whether one of them has other entries to be undone.
func noteFailures(b *batch, entries []*replayEntry, discards []Discard) (spoiled bool) {
	byRecord := make(map[*trail.Record]*Discard, len(discards))
	for i := range discards {
		byRecord[discards[i].Record] = &discards[i]
	}
	for i, e := range entries {
		if e == e.unit.entries[0] {
			e.unit.failure = nil
		}
		e.op.changes = b.ops[i].changes
		if d := byRecord[e.op.rec]; d != nil && e.unit.failure == nil {
			e.unit.failure, e.unit.culprit = d, e.ID
			spoiled = spoiled || len(e.unit.entries) > 1
		}
	}
	return spoiled
}
