package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// probation is how long a session that follows a fault must last, if it commits nothing, to count as a recovery.
const probation = 10 * time.Second

// replicat is what a Replicat keeps from one connection to the next.
type replicat struct {
	p     *process
	owner apply.Owner
	sql   rootSQL
	// limit is the end of the trail when a run with Once began.
	limit *trail.Position
	// skipAt is the checkpoint at which the transaction to skip was asked for.
	skipAt *trail.Position
	// discards and fallbacks count those of this process.
	discards, fallbacks atomic.Int64
	// begun says that a transaction has been committed, so that the start options are spent.
	begun atomic.Bool
	// purged says that DISCARDFILE's PURGE has been done.
	purged bool
}

func newReplicat(p *process) *replicat {
	return &replicat{p: p, owner: apply.NewOwner(), sql: rootSQL{p: p, ran: map[sqlKey]time.Time{}}}
}

// run is one tenure: it connects, waits until it owns the group, and applies
// until it has to let go. It outlasts the faults that leave its connection sound.
func (r *replicat) run() error {
	p := r.p
	t, err := p.connect(p.stopping, p.plan().Settings, apply.LedgerOptions{})
	if err != nil {
		return err
	}
	defer t.ledger.Close()
	if t.acquired, err = r.acquire(p.stopping, t.ledger); err != nil {
		return err
	}

	ctx, lose := context.WithCancelCause(p.aborting)
	defer lose(nil)
	stopBeating := background(ctx, func(beating context.Context) { lose(p.beat(beating, t.ledger)) })
	defer stopBeating()
	for {
		err = p.inSession(func(s *session) error { return r.apply(ctx, s, t) })
		if cause := context.Cause(ctx); cause != nil && err != nil {
			err = cause
		}
		if errors.Is(err, apply.ErrFenced) || apply.ClassOf(err) == errpolicy.ClassConnection {
			return err
		}
		if ctx.Err() != nil || !p.outlast(err) {
			break
		}
	}
	if err == nil {
		err = r.sql.onExit(ctx, t.target, p.plan().File.Replicat.SQL)
	}
	p.noteFailure(err)
	stopBeating()
	p.release(t.ledger, p.ending(err))
	return err
}

// acquire waits as a standby until the group is this process's.
func (r *replicat) acquire(ctx context.Context, ledger *apply.Ledger) (apply.Checkpoint, error) {
	p, pl := r.p, r.p.plan()
	id, err := trailID(pl.Trail())
	if err != nil {
		return apply.Checkpoint{}, err
	}
	if err := r.findStart(ctx, ledger, pl, id); err != nil {
		return apply.Checkpoint{}, err
	}
	from, err := ledger.Acquire(ctx, apply.AcquireOptions{Owner: r.owner, Trail: id, Waiting: func(other apply.PublishedState) {
		if c, err := ledger.Checkpoint(ctx); err == nil {
			p.standAt(c)
		}
		p.enter(standingBy(other))
	}})
	if err == nil {
		err = p.own()
	}
	if err == nil {
		p.standAt(from)
	}
	return from, err
}

// findStart gives a group that has no checkpoint the one that "cairn add" or
// BEGIN asked for, and notes which transaction a skip is meant for.
func (r *replicat) findStart(ctx context.Context, ledger *apply.Ledger, pl *plan, id trail.ID) error {
	first := pl.defined.First
	if begin := pl.File.Replicat.Begin; begin.Given() && first == (Point{}) {
		first.Begin = begin.Value
	}
	if first == (Point{}) && !r.p.options.Start.SkipTransaction {
		return nil
	}
	c, err := ledger.Checkpoint(ctx)
	if errors.Is(err, apply.ErrNoCheckpoint) {
		if c.Position, err = first.find(pl.Trail()); err == nil {
			c, err = ledger.Move(ctx, id, c.Position)
		}
	}
	if _, raced := errors.AsType[*apply.OwnedError](err); raced {
		return nil
	}
	if err == nil && r.skipAt == nil {
		r.skipAt = &c.Position
	}
	return err
}

// standAt shows a checkpoint that was read from the target.
func (p *process) standAt(c apply.Checkpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.Position != p.status.Position || p.status.Checkpointed.IsZero() {
		p.status.Place = placeOf(c, time.Now())
		p.changed()
	}
}

// apply runs one session.
func (r *replicat) apply(ctx context.Context, s *session, t *tenure) error {
	from, err := t.begin(ctx)
	if err != nil {
		return err
	}
	cfg, statements := r.config(s), s.plan.File.Replicat.SQL
	cfg.From = from
	cfg.Ledger, cfg.Target = t.ledger, withSessionSQL(t.target, statements)
	// Once the position has moved, be it by a commit whose reply was lost or
	// under another owner, the next transaction is not the one to skip.
	cfg.Start.SkipTransaction = cfg.Start.SkipTransaction && r.skipAt != nil && *r.skipAt == cfg.From.Position

	journal, err := r.openJournal(s.plan)
	if err != nil {
		return err
	}
	defer journal.Close()
	cfg.Journal = journal

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	message := fmt.Sprintf("applying %s from %s", s.plan.TrailPath, cfg.From.Position)
	defer r.showRunning(ctx, message)()
	if err := r.sql.runDue(ctx, t.target, statements); err != nil {
		return err
	}
	defer background(ctx, func(ctx context.Context) {
		if err := r.sql.repeat(ctx, t.target, statements); err != nil {
			fail(err)
		}
	})()

	cfg.Observer = &observer{replicat: r, plan: s.plan, resumed: message, seqno: cfg.From.Position.Seqno}
	if err := apply.Run(ctx, cfg); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return context.Cause(ctx)
}

// showRunning shows the group as RUNNING. After a fault, which the session may
// only meet again, it waits until the session is idle, moves on or has lasted.
func (r *replicat) showRunning(ctx context.Context, message string) (cancel func()) {
	if r.p.snapshot().State != Suspended {
		r.p.resume(message)
		return func() {}
	}
	return background(ctx, func(ctx context.Context) {
		began, pending := time.Now(), int64(0)
		for pause(ctx, time.Second) {
			s := r.p.snapshot()
			if s.Oldest.IsZero() || pending > 0 && s.Pending > pending || time.Since(began) > probation {
				r.p.resume(message)
				return
			}
			pending = s.Pending
		}
	})
}

// config turns the parameters and the options of the run into the engine's.
func (r *replicat) config(s *session) apply.Config {
	settings, source := s.plan.File.Replicat, s.plan.Trail()
	cfg := apply.Config{
		Trail: source.Open, Mapper: s.plan.mapper, Policy: settings.Policy,
		Tuning: tuning(settings), Start: r.p.options.Start, Stop: s.ending.Done(),
		Once: r.p.options.Once || settings.SpecialRun.Value || settings.EndRuntime.Value,
		End:  settings.End.Value, Defer: settings.Defer.Value,
	}
	if r.begun.Load() {
		cfg.Start = noStart
	}
	cfg.Start.NoFilterDuplicates = cfg.Start.NoFilterDuplicates || settings.NoFilterDuplicates.Value
	if limit := settings.Discard.MaxRecords.Value; limit > 0 {
		cfg.MaxDiscards = max(limit-r.discards.Load(), 1)
	}
	if settings.EndRuntime.Value {
		cfg.End = r.p.began
	}
	if cfg.Once && r.limit == nil {
		// A trail whose end cannot be found is read as far as it goes, and the reader names the fault.
		end, _ := source.End()
		r.limit = &end
	}
	if cfg.Once {
		cfg.Limit = *r.limit
	}
	return cfg
}

func tuning(r *param.Replicat) apply.Tuning {
	t := apply.Tuning{
		Serial: r.NoBatch.Value, GroupOps: r.GroupTransOps.Value,
		MaxTransOps: r.MaxTransOps.Value, Parallelism: r.Parallelism.Value,
	}
	if !t.Serial {
		t.GroupOps = cmp.Or(r.Batch.TransOps.Value, t.GroupOps)
		t.GroupBytes, t.StatementRows = r.Batch.BytesPerQueue.Value, r.Batch.OpsPerBatch.Value
	}
	return t
}

// trailID returns a trail's identity, or none if it has no file yet.
func trailID(t trail.Trail) (trail.ID, error) {
	cursor, err := openAtStart(t)
	if err != nil {
		return "", err
	}
	defer cursor.Close()
	return cursor.ID(), nil
}
