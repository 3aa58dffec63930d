package apply

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// transaction is one open transaction on the target.
type transaction struct {
	conn    Conn
	auditor auditor
	// marks has the auditor's state at each open savepoint.
	marks  []int
	totals totals
	began  time.Time
	// discards counts the replayable ones; lastDiscard is the highest ID given out.
	discards, lastDiscard int64
	journaled             bool
}

func begin(ctx context.Context, conn Conn) (*transaction, error) {
	return &transaction{conn: conn, began: time.Now()}, conn.Begin(ctx)
}

// write runs statements, and notes what the constraints that cairn audits will need to know of them.
func (t *transaction) write(ctx context.Context, statements []Statement) (failed int, err error) {
	sent := 0
	send := func(upTo int) error {
		if sent == upTo {
			return nil
		}
		n, err := t.conn.Write(ctx, statements[sent:upTo])
		failed, sent = sent+n, upTo
		return err
	}
	for i := range statements {
		s := &statements[i]
		var old *Statement
		if lookup, needed := lostKeys(s); needed {
			if err := send(i); err != nil {
				return failed, err
			}
			if old, err = fetchOld(ctx, t.conn, s, lookup); err != nil {
				return i, err
			}
		}
		t.auditor.note(s, old)
	}
	err = send(len(statements))
	return failed, err
}

func (t *transaction) savepoint(ctx context.Context) error {
	t.marks = append(t.marks, len(t.auditor.written))
	return t.conn.Savepoint(ctx)
}

func (t *transaction) release(ctx context.Context) error {
	t.marks = t.marks[:len(t.marks)-1]
	return t.conn.Release(ctx)
}

func (t *transaction) undo(ctx context.Context) error {
	last := len(t.marks) - 1
	t.auditor.written, t.marks = t.auditor.written[:t.marks[last]], t.marks[:last]
	return t.conn.Undo(ctx)
}

// errTooManyDiscards says that a transaction would pass Config.MaxDiscards.
var errTooManyDiscards = errors.New("MAXDISCARDRECS is reached")

// discardError is a failure to keep a discard, which no rule may get around.
type discardError struct{ error }

func (e discardError) Unwrap() error { return e.error }

// account adds a tally to the transaction. It writes the discards to the
// journal, and returns the statements that put them in the target.
func (e *engine) account(t *transaction, from *Checkpoint, tally *tally) ([]Statement, error) {
	t.totals.add(tally.events)
	if len(tally.discards) == 0 {
		return nil, nil
	}
	t.lastDiscard = max(t.lastDiscard, from.LastDiscard)
	// The other roles share the ID of the next replayable entry, so that the IDs which users see have few gaps.
	used := true
	for i := range tally.discards {
		d := &tally.discards[i]
		if used && (d.Role != Context || t.lastDiscard == from.LastDiscard) {
			t.lastDiscard, used = t.lastDiscard+1, false
		}
		if d.ID = t.lastDiscard; d.Role == Replayable {
			t.discards, used = t.discards+1, true
		}
	}
	if limit := e.MaxDiscards; limit > 0 && e.discards.Load()+t.discards > limit {
		return nil, discardError{fmt.Errorf("%w: this run has made %d discards, and the limit is %d",
			errTooManyDiscards, e.discards.Load(), limit)}
	}
	statements, err := e.Ledger.record(tally.discards)
	if err == nil && e.Journal != nil {
		t.journaled = true
		err = e.Journal.Append(tally.discards)
	}
	if err != nil {
		return nil, discardError{err}
	}
	return statements, nil
}

// ending is what closes a target transaction.
type ending struct {
	// statements are the last of the rows.
	statements []Statement
	tally      *tally
	// batch is the last that the transaction covers, and records counts those of the batches before it.
	batch   *batch
	records int64
}

// statementError is the failure of a statement on a table.
type statementError struct {
	error
	table *Table
}

func (e statementError) Unwrap() error { return e.error }

// commit writes the rest of a transaction, its discards and the checkpoint,
// audits it, and commits. If it fails, the caller must call rollback.
func (e *engine) commit(ctx context.Context, t *transaction, from Checkpoint, end ending) (Checkpoint, error) {
	discards, err := e.account(t, &from, end.tally)
	if err != nil {
		return from, err
	}
	to := from.after(end.batch)
	to.LastDiscard = max(to.LastDiscard, t.lastDiscard)
	rows := len(end.statements)
	statements := append(append(end.statements[:rows:rows], discards...), e.Ledger.advance(from, to))
	switch failed, err := t.write(ctx, statements); {
	case err == nil:
	case failed < rows:
		return from, statementError{err, statements[failed].Table}
	case errors.Is(err, ErrMismatch) && failed == len(statements)-1:
		return from, ErrFenced
	default:
		return from, discardError{fmt.Errorf("write %s: %w", statements[failed].Table.Name, err)}
	}
	// A commit that MAXTRANSOPS asks for is no source commit, so its suspects wait for the last part.
	if end.batch.more {
		err = t.auditor.sift(ctx, t.conn)
	} else {
		err = t.auditor.judge(ctx, t.conn)
	}
	if err != nil {
		return from, err
	}
	if err := t.conn.Commit(ctx); err != nil {
		return from, err
	}
	e.discards.Add(t.discards)
	e.Observer.Committed(t.report(to, end))
	if t.journaled {
		t.journaled = false
		if err := e.Journal.Settle(to.LastDiscard); err != nil {
			return to, bookkeeping(err)
		}
	}
	return to, nil
}

// rollback ends a transaction that has failed with cause, and returns what to report.
func (e *engine) rollback(ctx context.Context, t *transaction, from Checkpoint, cause error) error {
	if lost(ctx, cause) {
		// A commit's outcome may be unknown. The next run rereads the checkpoint, and settles the journal by it.
		return cause
	}
	if err := t.conn.Rollback(ctx); err != nil {
		return bookkeeping(err)
	}
	if t.journaled {
		if err := e.Journal.Settle(from.LastDiscard); err != nil {
			return bookkeeping(err)
		}
	}
	return cause
}

func (t *transaction) report(at Checkpoint, end ending) Commit {
	c := Commit{Checkpoint: at, Records: end.records, Tables: t.totals.tables(), Errors: t.totals.errors, Took: time.Since(t.began)}
	for i := range end.batch.spans {
		switch s := &end.batch.spans[i]; {
		case s.duplicate:
			c.Duplicates++
		case s.commit != nil:
			c.Transactions++
		}
		c.Records += int64(end.batch.spans[i].records)
	}
	return c
}
