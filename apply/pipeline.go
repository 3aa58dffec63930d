package apply

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const (
	defaultParallelism = 2
	// stallLimit is how long a group keeps its locks while it waits for the one before.
	// If that one is waiting for these locks, the server cannot see the deadlock.
	stallLimit = time.Second
)

// errOvertaken says that a flight gave up because an earlier one failed.
var errOvertaken = errors.New("an earlier group failed")

// flight is a planned batch on its way through a target transaction.
type flight struct {
	batch *batch
	plan  *plan
	// worker is the index of its connection.
	worker int
	cancel context.CancelFunc
	result *landing
}

// landing is how a flight ended. Its other fields are set when done is closed.
type landing struct {
	done chan struct{}
	at   Checkpoint
	err  error
}

// run plans each batch as it comes, and starts it on a worker while earlier ones are still open.
func (s *session) run(ctx context.Context) error {
	for {
		b, err := s.next(ctx)
		switch {
		case b != nil:
			err = s.dispatch(ctx, b)
		case errors.Is(err, errStopped):
			return cmp.Or(s.drain(ctx), err)
		case err == nil && len(s.flights) == 0:
			return s.feed.err
		case err == nil:
			// The feed has ended, but a flight that fails may leave more to do.
			err = s.drain(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// next returns the next batch, or nil at the end of the feed. Meanwhile it lands the flights that finish.
func (s *session) next(ctx context.Context) (*batch, error) {
	var deferred *batch
	for {
		select {
		case <-s.stopBetween():
			return nil, errStopped
		default:
		}
		var landed <-chan struct{}
		batches := s.feed.batches
		if n := len(s.flights); n > 0 {
			landed = s.flights[0].result.done
			// One flight more than there are workers is planned ahead. Without a
			// backlog none is, so that what arrives meanwhile gathers into one batch.
			if last := s.flights[n-1]; n > len(s.workers) || !last.batch.full || last.plan.barrier {
				batches = nil
			}
		}
		if batches != nil && len(s.queue) > 0 {
			b := s.queue[0]
			s.queue = s.queue[1:]
			return b, nil
		}
		s.showProgress(deferred)
		select {
		case b, ok := <-batches:
			if !ok {
				return nil, nil
			}
			if len(b.spans) > 0 {
				return b, nil
			}
			deferred = b
		case <-landed:
			if err := s.land(ctx); err != nil {
				return nil, err
			}
		case <-s.stopBetween():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *session) showProgress(deferred *batch) {
	var p Progress
	if len(s.flights) > 0 {
		p = s.flights[0].batch.progress()
	} else if deferred != nil {
		p.Oldest, p.Until = deferred.held, deferred.due
	}
	s.Observer.Progress(p)
}

// progress describes work on the batch. Heartbeats are not work.
func (b *batch) progress() Progress {
	var p Progress
	for i := range b.spans {
		if s := &b.spans[i]; !s.heartbeat && p.Oldest.IsZero() {
			p.Oldest = s.txn.Time
		}
		p.Records += int64(b.spans[i].records)
	}
	return p
}

// dispatch starts a batch as a flight, or where it cannot be planned whole, settles it by itself.
func (s *session) dispatch(ctx context.Context, b *batch) error {
	if len(s.flights) == 0 {
		s.Observer.Progress(b.progress())
	}
	var err error
	if len(b.ops) > 0 && (b.mapErrors || time.Now().After(s.checked)) {
		err = s.checkSchema(ctx)
	}
	if err != nil {
		return cmp.Or(s.drain(ctx), err)
	}
	if !s.Tuning.Serial && !s.skip && !b.piece() {
		req := planRequest{batch: b, borrow: s.binder.borrow, spent: s.spent}
		s.spent = nil
		req.lo, req.hi = b.bounds()
		for _, f := range s.flights {
			req.open = append(req.open, f.plan)
		}
		p, err := s.habits.makePlan(ctx, req)
		if err == nil {
			if err := s.checkRefusals(ctx, &p.tally); err != nil {
				return cmp.Or(s.drain(ctx), err)
			}
			return s.launch(ctx, b, p)
		}
		if lost(ctx, err) {
			return err
		}
		s.Observer.FellBack(err)
	}
	// A flight that fails puts those after it back in the queue, ahead of this batch.
	s.queue = append([]*batch{b}, s.queue...)
	if err := s.drain(ctx); err != nil || len(s.queue) == 0 || s.queue[0] != b {
		return err
	}
	s.queue = s.queue[1:]
	return s.settle(ctx, b)
}

func (s *session) launch(ctx context.Context, b *batch, p *plan) error {
	f := &flight{batch: b, plan: p, result: &landing{done: make(chan struct{})}}
	previous := &landing{done: make(chan struct{}), at: s.at}
	close(previous.done)
	// turn is the flight that must end before this one has its connection.
	turn := previous
	if n := len(s.flights); n > 0 {
		f.worker, previous = (s.flights[n-1].worker+1)%len(s.workers), s.flights[n-1].result
		if n >= len(s.workers) {
			turn = s.flights[n-len(s.workers)].result
		}
	}
	conn, err := s.worker(ctx, f.worker)
	if err != nil {
		return cmp.Or(s.drain(ctx), err)
	}
	ctx, f.cancel = context.WithCancel(ctx)
	s.flights = append(s.flights, f)
	go func() {
		defer close(f.result.done)
		f.result.at, f.result.err = s.fly(ctx, conn, f, turn, previous)
	}()
	return nil
}

// fly writes what no open group can affect, waits for the previous commit, then writes the rest and commits.
func (e *engine) fly(ctx context.Context, conn Conn, f *flight, turn, previous *landing) (Checkpoint, error) {
	statements, early := f.plan.statements(e.Tuning.StatementRows)
	if <-turn.done; turn.err != nil {
		return Checkpoint{}, errOvertaken
	}
	t, err := begin(ctx, conn)
	if err != nil {
		return Checkpoint{}, err
	}
	if early > 0 && !previous.finished() {
		if failed, err := t.write(ctx, statements[:early]); err != nil {
			return Checkpoint{}, e.rollback(ctx, t, Checkpoint{}, statementError{err, statements[failed].Table})
		}
		select {
		case <-previous.done:
			statements = statements[early:]
		case <-time.After(stallLimit):
			if err := conn.Rollback(ctx); err != nil {
				return Checkpoint{}, bookkeeping(err)
			}
			if t, err = begin(ctx, conn); err != nil {
				return Checkpoint{}, err
			}
		}
	}
	if <-previous.done; previous.err != nil {
		return Checkpoint{}, e.rollback(ctx, t, Checkpoint{}, errOvertaken)
	}
	at, err := e.commit(ctx, t, previous.at, ending{statements: statements, tally: &f.plan.tally, batch: f.batch})
	if err != nil {
		return Checkpoint{}, e.rollback(ctx, t, previous.at, err)
	}
	return at, nil
}

func (l *landing) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// drain waits for every flight.
func (s *session) drain(ctx context.Context) error {
	for len(s.flights) > 0 {
		s.showProgress(nil)
		<-s.flights[0].result.done
		if err := s.land(ctx); err != nil {
			return err
		}
	}
	return nil
}

// land takes the oldest flight, which has finished. If it failed, the later
// ones are rolled back and queued, and it is tried again alone, so that no rule
// sees an error that overlap or batching caused.
func (s *session) land(ctx context.Context) error {
	f := s.flights[0]
	s.flights[0], s.flights = nil, s.flights[1:]
	f.cancel()
	err := f.result.err
	if err == nil {
		s.at, s.spent = f.result.at, f.plan
		return nil
	}
	var later []*batch
	for _, f := range s.flights {
		later = append(later, f.batch)
	}
	s.abandonFlights()
	if lost(ctx, err) {
		return err
	}
	s.queue = append(later, s.queue...)
	s.Observer.FellBack(err)
	if failed, ok := errors.AsType[statementError](err); ok {
		s.habits.learn(failed.table, err)
	}
	if err := s.checkSchema(ctx); err != nil {
		return err
	}
	return s.settle(ctx, f.batch)
}

// abandonFlights waits for the flights to roll back, and interrupts those that take long over it.
func (s *session) abandonFlights() {
	flights := s.flights
	impatient := time.AfterFunc(stallLimit, func() {
		for _, f := range flights {
			f.cancel()
		}
	})
	for _, f := range s.flights {
		<-f.result.done
	}
	interrupted := !impatient.Stop()
	for _, f := range s.flights {
		f.cancel()
		if conn := s.workers[f.worker]; conn != nil && (interrupted || lost(context.Background(), f.result.err)) {
			conn.Close()
			s.workers[f.worker] = nil
		}
	}
	s.flights = nil
}
