package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// serialOps is the size at which a range of ops is no longer worth batching.
const serialOps = 2

// attempt is one try at a batch, in one target transaction.
type attempt struct {
	*session
	tx    *transaction
	trial *trial
	// serial applies ops one at a time. Its tally also gathers those of the plans.
	serial applier
	// splits says that the attempt ends inside its transaction.
	splits bool
	// ahead is the transaction's next piece, once it has been taken from the feed.
	ahead *upcoming
	// ready is the plan of the whole piece at hand, if it was made ahead.
	ready *readyPlan
	// spent is the last plan to have been written.
	spent *plan
}

// attempt applies a batch, and the further pieces of its transaction, and commits. It rolls back on any error.
func (s *session) attempt(ctx context.Context, b *batch, tr *trial) error {
	conn, err := s.worker(ctx, 0)
	if err != nil {
		return err
	}
	tx, err := begin(ctx, conn)
	if err != nil {
		return err
	}
	tx.auditor.suspects = slices.Clone(s.suspects)
	a := &attempt{session: s, tx: tx, trial: tr}
	a.serial = applier{store: &direct{tx: tx}, condemned: tr.condemned, grouped: len(b.spans) > 1}
	at, err := a.run(ctx, b)
	if err != nil {
		return s.rollback(ctx, tx, s.at, err)
	}
	s.at, s.suspects, s.midway = at, tx.auditor.suspects, a.splits
	return nil
}

func (a *attempt) run(ctx context.Context, b *batch) (Checkpoint, error) {
	verdict, partial := a.trial.verdict, b.spans[0].resumed
	if verdict != nil {
		a.serial.noteVerdict(verdict)
	}
	var records int64
	for {
		var err error
		if lo, hi := b.bounds(); verdict != nil {
			err = a.serial.setAside(ctx, b, &b.spans[0], verdict, partial)
		} else {
			a.noteRoutes(b.ops[lo:hi])
			err = a.narrow(ctx, b, lo, hi)
		}
		if err == nil {
			err = a.checkRefusals(ctx, &a.serial.tally)
		}
		if err != nil {
			return a.at, err
		}
		// A transaction that is set aside goes to its end, whatever MAXTRANSOPS says.
		if !b.more || b.split && verdict == nil {
			a.splits = b.more
			return a.commit(ctx, a.tx, a.at, ending{tally: &a.serial.tally, batch: b, records: records})
		}
		records += int64(b.spans[0].records)
		a.Observer.Progress(Progress{Oldest: b.spans[0].txn.Time, Records: records})
		if err := a.endPiece(ctx); err != nil {
			return a.at, err
		}
		if b, err = a.takePiece(ctx); err != nil {
			return a.at, err
		}
	}
}

func (a *attempt) noteRoutes(ops []op) {
	const mostNoted = 64
	for i := 0; i < len(ops) && len(a.trial.routes) < mostNoted; i++ {
		if r := ops[i].route; !slices.Contains(a.trial.routes, r) {
			a.trial.routes = append(a.trial.routes, r)
		}
	}
}

// endPiece writes a piece's discards and audits it, so that nothing of it need stay in memory.
func (a *attempt) endPiece(ctx context.Context) error {
	discards, err := a.account(a.tx, &a.at, &a.serial.tally)
	if err != nil {
		return err
	}
	a.serial.tally = tally{}
	if _, err := a.tx.write(ctx, discards); err != nil {
		return discardError{err}
	}
	return a.tx.auditor.sift(ctx, a.tx.conn)
}

// narrow applies ops[lo:hi] as a batch. If that fails it takes the batch back
// and halves it, down to serial apply, where the error is the record's own.
// Under NOBATCHSQL the batch is only a pipeline of single statements.
func (a *attempt) narrow(ctx context.Context, b *batch, lo, hi int) error {
	mid := b.middle(lo, hi)
	if a.Tuning.Serial && a.Tuning.GroupOps == 1 || hi-lo <= serialOps || mid == lo {
		return a.serial.applyAll(ctx, b.ops[lo:hi])
	}
	err := a.batch(ctx, b, lo, hi)
	if a.Tuning.Serial && err != nil && !lost(ctx, err) {
		return a.serial.applyAll(ctx, b.ops[lo:hi])
	}
	if failed, ok := errors.AsType[statementError](err); ok && a.habits.learn(failed.table, err) {
		err = a.batch(ctx, b, lo, hi)
	}
	if err == nil || lost(ctx, err) {
		return err
	}
	if err := a.narrow(ctx, b, lo, mid); err != nil {
		return err
	}
	return a.narrow(ctx, b, mid, hi)
}

// batch plans ops[lo:hi] and runs the plan under a savepoint.
func (a *attempt) batch(ctx context.Context, b *batch, lo, hi int) error {
	saved := false
	save := func() error {
		if saved {
			return nil
		}
		saved = true
		return bookkeeping(a.tx.savepoint(ctx))
	}
	var err error
	p := a.ready
	if a.ready = nil; p == nil {
		p, err = a.plan(ctx, b, lo, hi, func(use func(Conn) error) error {
			if err := save(); err != nil {
				return err
			}
			return use(a.tx.conn)
		})
	}
	if err == nil {
		err = save()
	}
	if err == nil {
		err = a.writeAndLookAhead(ctx, b, p.statements)
	}
	switch {
	case !saved || lost(ctx, err):
		return err
	case err != nil:
		return cmp.Or(bookkeeping(a.tx.undo(ctx)), err)
	}
	t := &a.serial.tally
	t.events, t.discards = append(t.events, p.tally.events...), append(t.discards, p.tally.discards...)
	a.spent = p.plan
	return bookkeeping(a.tx.release(ctx))
}

// readyPlan is a plan with its statements.
type readyPlan struct {
	*plan
	statements []Statement
}

func (a *attempt) plan(ctx context.Context, b *batch, lo, hi int, borrow func(func(Conn) error) error) (*readyPlan, error) {
	req := planRequest{
		batch: b, lo: lo, hi: hi, borrow: borrow, spent: a.spent,
		condemned: a.trial.condemned, keepVersions: a.trial.tracing, unbatched: a.Tuning.Serial,
	}
	a.spent = nil
	p, err := a.habits.makePlan(ctx, req)
	if err != nil {
		return nil, err
	}
	statements, _ := p.statements(a.Tuning.StatementRows)
	return &readyPlan{p, statements}, nil
}
