// Package postgres is the Extract for PostgreSQL: it reads a logical
// replication slot through pgoutput and writes a trail.
//
// Its promise is that the trail has every committed change of the selected
// tables once and in order, or Extract has stopped and said why. Three things
// keep it:
//
//   - Each transaction and heartbeat in the trail carries a mark, the place in
//     the WAL from which to go on. The source is told only of marks that are
//     synced, so a slot that is ahead of the trail proves a loss.
//   - A side file says which tables and partitions the trail accounts for, and
//     changes together with a mark. Changes of any other table are passed over
//     until a load has put its rows in the trail, at the place in the stream
//     where the load's snapshot belongs.
//   - The catalog is surveyed before each acknowledgement. A changed
//     publication stops Extract at once. Any other difference is acted on when
//     the stream has passed the moment of the survey.
package postgres

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

// session is one run of an Extract.
type session struct {
	Config
	db        *database
	wire      *wire
	out       *sink
	state     *state
	selection selection
	// slot names the publication too.
	slot string

	stream
	// survey is the newest, and surveyed when it ended.
	survey   *survey
	surveyed time.Time
	// due is the next thing to do at a place in the stream, or nil.
	due *appointment
	// requests are the reloads asked for and not yet done.
	requests []request
	loader   loaderState
	clock    clock
	progress capture.Progress
	// done says that Once is fulfilled.
	done bool
}

// Run is one session of an Extract. It returns nil when ctx ends or Once is
// done. For any other end, apply.ClassOf(err) says what to do: try again after
// ClassConnection, ClassBusy (the trail or the slot has another owner) and
// ClassStorage; enter an ERROR state after ClassCredentials and ClassSetup (a
// lost slot, for one); else abend.
func Run(ctx context.Context, cfg Config) error {
	w, err := cfg.lockTrail()
	if err != nil {
		return classify(err)
	}
	s := &session{Config: cfg, out: &sink{w: w, prefix: cfg.Trail, observer: cfg.Observer, tallies: map[trail.Name]*tally{}}}
	s.relations = map[uint32]*relation{}
	if err = s.run(ctx); ctx.Err() != nil {
		err = nil
	}
	err = cmp.Or(err, s.out.sync(), w.Close())
	s.due.release()
	if s.wire != nil {
		s.wire.close()
	}
	if s.done && err == nil {
		s.releaseWAL(ctx)
	}
	if s.db != nil {
		s.db.close()
	}
	s.report(capture.Progress{})
	return classify(err)
}

func (s *session) run(ctx context.Context) (err error) {
	if s.db, err = connect(ctx, s.Source); err != nil {
		return err
	}
	s.slot, s.selection = s.db.slotName(s.Group), selection{s.Params, s.db.name}
	if err := s.open(ctx); err != nil {
		return err
	}
	return s.follow(ctx)
}

// releaseWAL has the server let go of what a finished run has acknowledged, which it would else do only during the next.
func (s *session) releaseWAL(ctx context.Context) {
	err := s.db.do(ctx, `SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) FROM pg_replication_slots
		WHERE slot_name = $1 AND confirmed_flush_lsn - restart_lsn > $2::bigint`, s.slot, releaseBytes)
	if err == nil {
		_, err = s.checkSlot(ctx)
	}
	if err != nil {
		s.Log.Warn("the slot keeps its WAL until the next run", zap.Error(err))
	}
}

func (s *session) report(p capture.Progress) {
	if p != s.progress {
		s.progress = p
		s.Observer.Progress(p)
	}
}

// scope takes in the selected tables, and those that were captured under a name they no longer have.
func (s *session) scope(oid uint32, name trail.Name) bool {
	return s.state.Tables[oid] != nil || s.selection.selects(name)
}

// resurvey reads the catalog, and fails if the publication may have kept a change from the stream.
func (s *session) resurvey(ctx context.Context) error {
	v, err := s.db.survey(ctx, s.slot, s.scope)
	if err != nil {
		return err
	}
	s.survey, s.surveyed = v, time.Now()
	if s.requests, err = readRequests(s.Trail); err != nil {
		return err
	}
	return s.checkPublication(v)
}
