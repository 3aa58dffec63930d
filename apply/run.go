package apply

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
)

// engine is one Run.
type engine struct {
	Config
	// at is the last checkpoint known to be committed.
	at Checkpoint
	// skip says that the next transaction is to be discarded.
	skip   bool
	vetted bool
	// discards counts those committed.
	discards atomic.Int64
	// suspects are the violations that committed parts of a split transaction have left open.
	suspects  []*inquiry
	following *following
	// midway says that the last commit split a transaction.
	midway bool
}

// stopBetween is Stop, unless that must wait for the end of a split transaction.
func (e *engine) stopBetween() <-chan struct{} {
	if e.midway {
		return nil
	}
	return e.Stop
}

// errStale says that the target's schema has changed under the routes.
var errStale = errors.New("the target's schema has changed")

// errStopped says that Config.Stop was closed while there was nothing to finish.
var errStopped = errors.New("stopped")

// Run applies the trail from a checkpoint until it is stopped, reaches the end
// that Config sets, or fails. All that it read before a failure's transaction
// is committed. After an error, the checkpoint must be read again before the
// next Run, since a commit may have succeeded unseen.
func Run(ctx context.Context, cfg Config) error {
	e := &engine{Config: cfg, at: cfg.From, skip: cfg.Start.SkipTransaction, following: newFollowing(cfg.Mapper)}
	if e.Journal != nil {
		if err := e.Journal.Settle(e.at.LastDiscard); err != nil {
			return err
		}
	}
	start := cfg.Start
	for {
		err := e.runSession(ctx, start)
		start = Start{}
		switch {
		case errors.Is(err, errStale):
		case errors.Is(err, errStopped):
			return nil
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		default:
			return err
		}
	}
}

// session is the part of a Run that has one view of the target's schema.
type session struct {
	*engine
	binder *binder
	feed   *feed
	habits habits
	// workers are the applying connections, each opened when it is first needed.
	workers []Conn
	// flights are the batches under way, oldest first, and queue has those waiting to be planned again.
	flights []*flight
	queue   []*batch
	// spent is the last plan to have been committed.
	spent *plan
	// checked is when the schema is next due for a check.
	checked time.Time
}

func (e *engine) runSession(ctx context.Context, start Start) error {
	conn, err := e.Target.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s := &session{
		engine: e, binder: newBinder(e.Mapper, e.Observer, conn), habits: habits{},
		workers: make([]Conn, max(1, min(cmp.Or(e.Tuning.Parallelism, defaultParallelism), e.Target.Writers()))),
		checked: time.Now().Add(minCheckInterval),
	}
	defer s.close()
	if err := e.vet(ctx, conn); err != nil {
		return err
	}
	if to := e.at.starting(start); to.CSN != e.at.CSN || to.Rewound != e.at.Rewound || start.AfterCSN != "" {
		if err := s.rewrite(ctx, to); err != nil {
			return err
		}
	}
	s.binder.following = e.following
	s.feed = startFeed(ctx, &e.Config, s.binder, e.at)
	// The feed reads the first batch meanwhile.
	if _, err := s.worker(ctx, 0); err != nil {
		return err
	}
	err = s.run(ctx)
	if outdated, ok := errors.AsType[outdatedError](err); ok {
		return cmp.Or(s.follow(ctx, conn, outdated.txn), errStale)
	}
	return err
}

// vet refuses to start if a trigger or cascade would fire a second time on a mapped table.
func (e *engine) vet(ctx context.Context, conn Conn) error {
	vetter, ok := e.Mapper.(Vetter)
	if c, can := conn.(Suppressor); !ok || can && c.Suppresses() || e.vetted {
		return nil
	}
	e.vetted = true
	return vetter.Vet(ctx, conn)
}

func (s *session) close() {
	s.abandonFlights()
	if s.feed != nil {
		s.feed.stop()
	}
	for _, conn := range s.workers {
		if conn != nil {
			conn.Close()
		}
	}
}

// worker returns an applying connection.
func (s *session) worker(ctx context.Context, i int) (Conn, error) {
	if s.workers[i] == nil {
		conn, err := s.Target.Connect(ctx)
		if err != nil {
			return nil, err
		}
		s.workers[i] = conn
	}
	return s.workers[i], nil
}

// rewrite commits a checkpoint by itself, and returns ErrFenced if the group is no longer this process's.
func (s *session) rewrite(ctx context.Context, to Checkpoint) error {
	conn, err := s.worker(ctx, 0)
	if err != nil {
		return err
	}
	t, err := begin(ctx, conn)
	if err != nil {
		return err
	}
	if _, err = t.write(ctx, []Statement{s.Ledger.advance(s.at, to)}); errors.Is(err, ErrMismatch) {
		err = ErrFenced
	}
	if err == nil {
		err = conn.Commit(ctx)
	}
	if err != nil {
		return s.rollback(ctx, t, s.at, err)
	}
	s.at = to
	return nil
}

// minCheckInterval is the least time between routine checks of the schema.
const minCheckInterval = 100 * time.Millisecond

// checkSchema returns errStale if a table in use has been altered.
func (s *session) checkSchema(ctx context.Context) error {
	return s.binder.borrow(func(conn Conn) error {
		began := time.Now()
		stale, err := conn.Stale(ctx)
		// Routine checks get a fiftieth of the time at most.
		s.checked = time.Now().Add(max(minCheckInterval, 50*time.Since(began)))
		if stale {
			return errStale
		}
		return err
	})
}

// checkRefusals checks the schema if a rule has acted on more than a missing
// row, so that no record is set aside for a limit that the user has just lifted.
func (s *session) checkRefusals(ctx context.Context, t *tally) error {
	for i := range t.events {
		if e := &t.events[i]; e.outcome == decided && e.number != int32(errpolicy.RowMissing) {
			return s.checkSchema(ctx)
		}
	}
	return nil
}

// reread starts the feed again at the checkpoint.
func (s *session) reread(ctx context.Context) {
	s.feed.stop()
	s.queue, s.feed = nil, startFeed(ctx, &s.Config, s.binder, s.at)
}

// fail ends the run on a failure that a rule has made final.
func (s *session) fail(ctx context.Context, f *Failure) error {
	if f.Rule.Action != errpolicy.Abend {
		return f
	}
	// A deposed owner meets its successor's rows as errors, which are not the records' fault.
	if err := s.rewrite(ctx, s.at); lost(ctx, err) {
		return err
	}
	if f.Record != nil && s.Journal != nil {
		if err := s.Journal.Append([]Discard{f.diagnostic()}); err != nil {
			return errors.Join(f, err)
		}
	}
	return f
}
