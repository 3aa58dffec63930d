package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

// open sets the Extract up if this is its first start, and starts the stream where the trail ends.
func (s *session) open(ctx context.Context) error {
	last := s.out.w.Last()
	found, err := readRecord(s.Trail)
	if err != nil {
		return refuse("%w; restore the file, or remove it and, %s", err, s.afresh())
	}
	rec := found.resolved(last.Mark)
	if found.Next != nil {
		if err := rec.write(s.Trail); err != nil {
			return err
		}
	}
	s.out.saved = rec
	switch {
	case rec.Group != "" && rec.Group != s.Group && !rec.Deleted:
		return refuse("trail %s belongs to Extract %s; give %s a trail of its own", s.Trail, rec.Group, s.Group)
	case rec.Current != nil:
		s.state = rec.Current.clone()
		s.out.state = s.state
		s.out.resume = parseMark(last.Mark).resume
		s.out.durable = s.out.resume
	case !last.Time.IsZero() && !rec.Deleted && !rec.Afresh:
		return refuse("trail %s has data, but %s, which says how far it goes, is missing; restore that file, "+
			"name an empty trail or, %s", s.Trail, recordPath(s.Trail), s.afresh())
	case !last.Time.IsZero() && rec.Deleted && s.Params.InitialLoad.Value:
		// After a cut-over the target has the only copy of its newer rows, and a manager may start the group unasked.
		return refuse("the Extract of trail %s was deleted, and another load would replace all the target's rows; "+
			"remove the parameter file if the move is over or, %s", s.Trail, s.afresh())
	default:
		if err := s.setUp(ctx); err != nil {
			return err
		}
	}
	return s.resume(ctx)
}

// setUp makes the publication and the slot, and writes the trail's first mark.
// Until that is durable, a new start throws both away and begins again.
func (s *session) setUp(ctx context.Context) error {
	s.state = &state{Tables: map[uint32]*captured{}, Loaded: s.Params.InitialLoad.Value || s.out.saved.Afresh}
	s.out.state = s.state
	if err := s.clearTheWay(ctx); err != nil {
		return err
	}
	if err := s.db.createPublication(ctx, s.slot, s.comment(s.out.saved.Token)); err != nil {
		return err
	}
	v, err := s.db.survey(ctx, s.slot, s.scope)
	if err != nil {
		return err
	}
	fit := slices.DeleteFunc(v.sorted(), func(t *table) bool { return len(t.faults(s.db)) > 0 })
	if err := v.publication.publish(ctx, s.db, fit); err != nil {
		return err
	}
	s.report(capture.Progress{
		Starting: true, Message: "creating slot " + s.slot + ", which waits for the source's open transactions",
	})
	first, err := s.takeSnapshot(ctx, s.slot, pglogrepl.CreateReplicationSlotOptions{}, 0)
	if err != nil {
		return err
	}
	defer first.release()
	s.report(capture.Progress{})
	s.Log.Info("created the slot and the publication", zap.String("name", s.slot), zap.Stringer("lsn", first.at))
	return s.firstMark(ctx, first)
}

func (s *session) firstMark(ctx context.Context, first *appointment) error {
	s.state.Stamp, s.out.dirty = first.survey.publication.stamp, true
	last := s.out.w.Last()
	used := !last.Time.IsZero()
	if trail.CSNOf(uint64(first.at)).Compare(last.CSN) <= 0 {
		err := refuse("trail %s has CSNs up to %s, which this source has not reached; name an empty trail", s.Trail, last.CSN)
		return errors.Join(err, s.db.dropSlotAndPublication(ctx, s.slot))
	}
	for _, t := range first.survey.sorted() {
		switch {
		case !first.survey.publication.covers(t):
		case !s.state.Loaded:
			s.state.admit(first.survey, t)
		case used || s.out.saved.Afresh:
			s.state.Former = append(s.state.Former, t.name)
		}
	}
	if used && !s.state.Loaded {
		s.Log.Warn("the trail is that of a deleted Extract, and lacks what was committed since then", zap.String("trail", s.Trail))
	}
	if err := s.planLoad(ctx, first); err != nil {
		return err
	}
	if err := s.write(ctx, first); err != nil {
		return err
	}
	return s.out.heartbeat(mark{resume: first.at}, first.survey.at)
}

// clearTheWay checks that the Extract can start, and drops what an unfinished start of its own has left.
func (s *session) clearTheWay(ctx context.Context) error {
	if alone, err := s.db.tryLock(ctx, s.slot); !alone {
		return cmp.Or(err, busy("another Extract named %s is at work on this source", s.Group))
	}
	if err := s.dropLeftovers(ctx); err != nil {
		return err
	}
	_, faults, err := s.selection.startFaults(ctx, s.db)
	if err := cmp.Or(err, refuseAll(faults)); err != nil {
		return err
	}
	if err := s.db.do(ctx, "DROP PUBLICATION IF EXISTS "+quote(s.slot)); err != nil {
		return fmt.Errorf("drop publication %s, which has no slot: %w", s.slot, err)
	}
	rec := &s.out.saved
	rec.Group, rec.Slot, rec.Token = s.Group, s.slot, rand.Text()
	return rec.write(s.Trail)
}

func (s *session) dropLeftovers(ctx context.Context) error {
	if s.db.standby {
		return nil
	}
	slot, err := s.db.slot(ctx, s.slot)
	if err != nil || !slot.Exists {
		return err
	}
	var p publication
	if err := p.read(ctx, s.db, s.slot); err != nil {
		return fmt.Errorf("look at publication %s: %w", s.slot, err)
	}
	rec := s.out.saved
	if rec.owns(p) || rec.Afresh && (p.comment == "" || s.placed(p)) {
		return s.db.dropSlotAndPublication(ctx, s.slot)
	}
	if s.placed(p) {
		return refuse("replication slot %s has been feeding trail %s, which is now empty: the trail has lost data; "+
			"put its files back or, %s", s.slot, s.Trail, s.afresh())
	}
	return s.taken(p)
}

func (s *session) taken(p publication) error {
	return refuse("replication slot %[1]s belongs to another Extract named %[2]s (%[3]q); give this one another name or, "+
		"if that one is gone for good, run SELECT pg_drop_replication_slot('%[1]s'); on the source", s.slot, s.Group, p.comment)
}

// resume checks that the slot continues the trail, and starts the stream.
func (s *session) resume(ctx context.Context) error {
	s.position, s.clock.complete = s.out.resume, s.out.w.Last().Time
	switch {
	case s.position < s.state.Since:
		return refuse("trail %s ends at %s, but it has held changes up to %s at least: it has lost data, or something else "+
			"has written to it; put its files back or, %s", s.Trail, s.position, s.state.Since, s.afresh())
	case s.Params.InitialLoad.Value && !s.state.Loaded:
		return refuse("INITIALLOAD was added after the Extract's first start; remove it or, %s", s.afresh())
	case s.db.standby:
		return refuse("the source is a standby; Extract needs the primary")
	}
	if _, err := s.checkSlot(ctx); err != nil {
		return err
	}
	if err := s.reviewTables(ctx); err != nil {
		return err
	}
	if s.position > s.survey.flushed {
		return refuse("the source's WAL ends at %s, before the end of trail %s at %s: the source has been restored to an "+
			"earlier time; %s", s.survey.flushed, s.Trail, s.position, s.afresh())
	}
	if err := whileInUse(ctx, func() error { return s.startStream(ctx) }); err != nil {
		return err
	}
	// Only now that the slot is held can nothing else move it.
	slot, err := s.checkSlot(ctx)
	if err != nil {
		return err
	}
	s.wire.keepAlive(slot.confirmed)
	s.Log.Info("reading the slot", zap.String("slot", s.slot), zap.Stringer("lsn", s.position),
		zap.Int("tables", len(s.state.Tables)))
	return nil
}

func (s *session) startStream(ctx context.Context) error {
	w, err := dial(ctx, s.Source, 0)
	if err != nil {
		return err
	}
	if err := w.start(ctx, s.slot, s.position); err != nil {
		w.close()
		return err
	}
	s.wire = w
	return nil
}

func (s *session) checkSlot(ctx context.Context) (Slot, error) {
	slot, err := s.db.slot(ctx, s.slot)
	if err != nil {
		return slot, err
	}
	s.Observer.Held(slot.Held)
	return slot, s.slotFault(slot, s.out.durable)
}

// reviewTables brings the state and the publication into line with the TABLE lines.
func (s *session) reviewTables(ctx context.Context) error {
	for _, c := range s.state.sorted() {
		if !s.selection.selects(c.Name) {
			s.Log.Info("no longer capturing a table", zap.Stringer("table", c.Name))
			s.state.forget(c)
			s.out.dirty = true
		}
	}
	if err := s.resurvey(ctx); err != nil {
		return err
	}
	if err := refuseAll(s.selection.partitionFaults(s.survey)); err != nil {
		return err
	}
	for _, p := range s.selection.unmatched(s.survey) {
		s.Log.Warn("a TABLE line matches no table yet", zap.Stringer("pattern", p))
	}
	return s.survey.prune(ctx, s.db)
}
