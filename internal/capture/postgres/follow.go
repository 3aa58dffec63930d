package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/cairn-cdc/cairn/internal/capture"
)

const (
	// syncGap is the least time between two syncs. A commit that comes later than that is synced at once.
	syncGap = 5 * time.Millisecond
	// roundEvery is the most time between two rounds.
	roundEvery = time.Second
	// surveyShare keeps surveys to one part in so many of the time, however large the catalog.
	surveyShare = 10
	// releaseBytes of WAL that hold nothing for the trail bring a heartbeat forward, so that the slot lets them go.
	releaseBytes = 16 << 20
	// silenceLimit is how long the server may leave status updates unanswered.
	silenceLimit = 15 * time.Second
)

// clock is the session's timing.
type clock struct {
	// round is when the next round is due, and roundDue says that it waits for a transaction's end.
	round    time.Time
	roundDue bool
	// syncSet says that the stream will wake for a sync.
	syncSet bool
	beat    time.Time
	// heard says that a message has come since silentSince.
	heard       bool
	silentSince time.Time
	// complete is the source's time up to which the trail is complete. It moves to horizon's when the stream passes that.
	complete time.Time
	horizon  *survey
}

// follow handles the stream until ctx ends or Once is done.
func (s *session) follow(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.wire.wakeAt(time.Unix(1, 0)) })()
	err := s.round(ctx)
	for err == nil && !s.done {
		var data []byte
		switch data, err = s.wire.receive(); {
		case err == nil:
			err = s.handle(ctx, data)
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = s.wake(ctx)
		default:
			return s.explain(ctx, err)
		}
	}
	if err != nil {
		return err
	}
	return s.round(ctx)
}

// explain names the cause of an error that ended the stream, if the slot or the publication is to blame.
func (s *session) explain(ctx context.Context, err error) error {
	if state := sqlState(err); state == stateNoObject || state == statePrerequisite {
		if cause := s.resurvey(ctx); cause != nil {
			return cause
		}
	}
	return fmt.Errorf("read replication slot %s after %s: %w", s.slot, s.position, err)
}

func (s *session) handle(ctx context.Context, data []byte) (err error) {
	const header = 25 // the kind, two positions and a time
	s.clock.heard = true
	switch {
	case len(data) > header && data[0] == pglogrepl.XLogDataByteID:
		err = s.decode(ctx, data[header:])
	case len(data) > 8 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID && !s.inTxn:
		err = s.reach(ctx, lsn(binary.BigEndian.Uint64(data[1:])))
	}
	switch {
	case err != nil || s.inTxn:
		return err
	case s.clock.roundDue && !s.done:
		return s.round(ctx)
	case s.out.unsynced && !s.clock.syncSet:
		if next := s.out.synced.Add(syncGap); time.Now().Before(next) {
			s.clock.syncSet = true
			return s.sleepUntil(ctx, next)
		}
		return s.out.sync()
	}
	return nil
}

// reach notes, between transactions, that every commit before a position has been handled.
func (s *session) reach(ctx context.Context, at lsn) error {
	if due := s.due; due != nil && at >= due.at {
		s.due, s.position = nil, due.at
		if err := s.keep(ctx, due); err != nil {
			return err
		}
	}
	s.position = max(s.position, at)
	return nil
}

// sleepUntil sets when the stream next wakes, unless ctx has ended and set that already.
func (s *session) sleepUntil(ctx context.Context, t time.Time) error {
	s.wire.wakeAt(t)
	return ctx.Err()
}

// wake does what is due by the clock.
func (s *session) wake(ctx context.Context) error {
	s.clock.syncSet = false
	if err := s.out.sync(); err != nil {
		return err
	}
	now := time.Now()
	if now.Before(s.clock.round) {
		return s.sleepUntil(ctx, s.clock.round)
	}
	if err := s.checkSilence(ctx, now); err != nil {
		return err
	}
	if !s.inTxn {
		return s.round(ctx)
	}
	if s.clock.roundDue {
		s.report(capture.Progress{Message: fmt.Sprintf("writing transaction %s: %d changes so far", s.out.txn.XID, s.changes)})
	}
	s.clock.round, s.clock.roundDue = now.Add(roundEvery), true
	return s.sleepUntil(ctx, s.clock.round)
}

// checkSilence tells a dead link from a server that is too busy decoding to answer.
func (s *session) checkSilence(ctx context.Context, now time.Time) error {
	if s.clock.heard || s.clock.silentSince.IsZero() {
		s.clock.heard, s.clock.silentSince = false, now
	}
	if now.Sub(s.clock.silentSince) < silenceLimit {
		return nil
	}
	err := s.db.get(ctx, `SELECT wait_event_type IS DISTINCT FROM 'Client' FROM pg_stat_activity WHERE pid = $1`,
		[]any{s.wire.conn.PID()}, &s.clock.heard)
	if err == nil && !s.clock.heard {
		err = fmt.Errorf("%w, or the link is down: nothing has come for %s", errStreamEnded, silenceLimit)
	}
	return err
}

// round is the periodic work, done between transactions: survey, heartbeat, sync and acknowledge.
func (s *session) round(ctx context.Context) error {
	s.clock.roundDue = false
	s.report(capture.Progress{Message: s.loader.waiting})
	if s.done || s.clock.round.IsZero() || time.Since(s.surveyed) >= surveyShare*s.survey.took {
		if err := s.confirm(ctx); err != nil {
			return err
		}
	}
	s.clock.round, s.clock.syncSet = time.Now().Add(min(roundEvery, s.heartbeat())), false
	if err := s.out.sync(); err != nil {
		return err
	}
	return s.sleepUntil(ctx, s.clock.round)
}

// confirm acknowledges what has come, if a new survey shows the publication to be intact.
func (s *session) confirm(ctx context.Context) error {
	if err := s.resurvey(ctx); err != nil {
		return err
	}
	if err := s.acceptTables(ctx); err != nil {
		return err
	}
	settled := s.settled()
	if s.due == nil && !s.done && (s.Once || !settled) {
		if err := s.makeAppointment(ctx); err != nil {
			return err
		}
	}
	if err := s.beat(mark{s.position, settled}); err != nil {
		return err
	}
	if _, err := s.checkSlot(ctx); err != nil {
		return err
	}
	s.wire.acknowledge(s.out.durable)
	return nil
}

// beat writes a heartbeat if one is due, and syncs.
func (s *session) beat(m mark) error {
	c := &s.clock
	for _, v := range []*survey{c.horizon, s.survey} {
		if v != nil && s.position >= v.flushed {
			c.advance(v.at)
			c.horizon = nil
		}
	}
	if c.horizon == nil {
		c.horizon = s.survey
	}
	timely := time.Since(c.beat) >= s.heartbeat()-roundEvery/2
	if s.done || s.out.dirty || timely && !s.Once || s.position-s.out.resume >= releaseBytes {
		c.beat = time.Now()
		if err := s.out.heartbeat(m, c.complete); err != nil {
			return err
		}
	}
	return s.out.sync()
}

func (c *clock) advance(t time.Time) {
	if t.After(c.complete) {
		c.complete = t
	}
}
