package postgres

import (
	"time"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

// sink writes the trail, keeps the side file in step with it, and counts.
type sink struct {
	w        *trail.Writer
	prefix   string
	observer capture.Observer

	saved record
	state *state
	// dirty says that the state must be saved with the next mark; stale, that the next heartbeat will do.
	dirty, stale bool

	// txn is the current transaction. It is open once it has a record, so an empty one leaves no trace.
	txn  trail.Txn
	open bool
	// resume is the last mark's, and durable that of the last mark synced.
	resume, durable lsn
	unsynced        bool
	synced          time.Time

	// report gathers the next Sync. tallies has a table's counts; inTxn and inReport list those in use.
	report          capture.Sync
	tallies         map[trail.Name]*tally
	inTxn, inReport []*tally
}

// tally counts a table's records, by Op.
type tally struct {
	name            trail.Name
	open, committed [trail.OpDefine + 1]int64
	inTxn, inReport bool
}

func (o *sink) tally(name trail.Name) *tally {
	t := o.tallies[name]
	if t == nil {
		t = &tally{name: name}
		o.tallies[name] = t
	}
	return t
}

// ownTxn prepares a transaction of Extract's own, just before a position. No
// commit of the source can have its CSN, since WAL records start at even places.
func (o *sink) ownTxn(at lsn, now time.Time) {
	o.txn = trail.Txn{CSN: trail.CSNOf(uint64(at - 1)), XID: "0", Time: now, Mark: mark{resume: at}.String()}
}

func (o *sink) add(rec *trail.Record, t *tally) error {
	if !o.open {
		if err := o.w.Begin(o.txn); err != nil {
			return err
		}
		o.open = true
	}
	if !t.inTxn {
		t.inTxn, o.inTxn = true, append(o.inTxn, t)
	}
	t.open[rec.Op]++
	return o.w.Append(rec)
}

// emit adds a record that has no images.
func (o *sink) emit(op trail.Op, def *trail.Table) error {
	return o.add(&trail.Record{Op: op, Table: def}, o.tally(def.Name))
}

// commit ends the transaction, whose mark resumes at the given position, if it has records.
func (o *sink) commit(resume lsn) error {
	if !o.open {
		return nil
	}
	return o.pass(o.txn, resume, func() error {
		o.open = false
		o.report.CSN = o.txn.CSN
		o.report.Transactions++
		for _, t := range o.inTxn {
			for op, n := range t.open {
				t.committed[op] += n
			}
			clear(t.open[:])
			if t.inTxn = false; !t.inReport {
				t.inReport, o.inReport = true, append(o.inReport, t)
			}
		}
		o.inTxn = o.inTxn[:0]
		return o.w.Commit()
	})
}

// heartbeat notes that the trail has all that the source committed before a mark and a time.
func (o *sink) heartbeat(m mark, complete time.Time) error {
	txn := trail.Txn{Time: complete, Mark: m.String()}
	o.dirty = o.dirty || o.stale
	return o.pass(txn, m.resume, func() error { return o.w.Heartbeat(txn) })
}

// pass writes a mark, and with it the state if that has changed.
func (o *sink) pass(txn trail.Txn, resume lsn, write func() error) error {
	if o.dirty {
		o.state.Since = resume
		o.saved.Next, o.saved.NextMark = o.state, txn.Mark
		if err := o.saved.write(o.prefix); err != nil {
			return err
		}
	}
	if err := write(); err != nil {
		return err
	}
	o.resume, o.unsynced, o.report.Time = resume, true, txn.Time
	if !o.dirty {
		return nil
	}
	if err := o.sync(); err != nil {
		return err
	}
	o.saved, o.dirty, o.stale = o.saved.resolved(txn.Mark), false, false
	o.saved.Current = o.state.clone()
	return o.saved.write(o.prefix)
}

// sync makes what is committed durable, and reports it.
func (o *sink) sync() error {
	if !o.unsynced {
		return nil
	}
	if err := o.w.Sync(); err != nil {
		return err
	}
	o.durable, o.unsynced, o.synced = o.resume, false, time.Now()
	report := o.report
	report.Position = o.w.Position()
	for _, t := range o.inReport {
		n := t.committed
		report.Tables = append(report.Tables, capture.TableCounts{
			Table: t.name, Inserts: n[trail.OpInsert], Updates: n[trail.OpUpdate],
			Deletes: n[trail.OpDelete], Truncates: n[trail.OpTruncate],
		})
		*t = tally{name: t.name, open: t.open, inTxn: t.inTxn}
	}
	o.report, o.inReport = capture.Sync{CSN: report.CSN}, o.inReport[:0]
	o.observer.Synced(report)
	return nil
}
