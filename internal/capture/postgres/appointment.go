package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/capture"
)

const (
	// grace is how long a new table may lack a key, say, since that is often added a moment later.
	grace = 5 * time.Second
	// firstPatience is how long the stream pauses for a snapshot at first. It doubles with each failure.
	firstPatience = time.Second
)

// appointment is work that belongs at one place in the stream: following what a
// survey from before that place shows and, if there is a snapshot, loading tables.
type appointment struct {
	at     lsn
	survey *survey
	// snapshot has a transaction open that sees the commits before at, and no others.
	snapshot *database
	loads    []load
	// requests are those that were known when it was made.
	requests []request
}

func (a *appointment) release() {
	if a != nil && a.snapshot != nil {
		a.snapshot.close()
	}
}

// loaderState is what holds the next load up.
type loaderState struct {
	waiting string
	// unfitSince is when a table was first found unfit.
	unfitSince time.Time
	// A snapshot is not tried again until every transaction before gate has ended.
	gate     uint64
	failures int
}

func (s *session) makeAppointment(ctx context.Context) error {
	at, err := s.db.barrier(ctx)
	s.due = &appointment{at: at, survey: s.survey, requests: s.reloads()}
	return err
}

// keep does an appointment's work, and arranges a load if one is needed.
func (s *session) keep(ctx context.Context, a *appointment) error {
	defer a.release()
	if err := s.resurvey(ctx); err != nil {
		return err
	}
	if err := s.write(ctx, a); err != nil {
		return err
	}
	s.unbind()
	s.clock.advance(a.survey.at)
	if a.snapshot != nil {
		s.done, s.loader = s.Once, loaderState{}
		return s.fulfil(a.requests)
	}
	if len(s.loadsFor(a.survey)) > 0 {
		return s.arrangeLoad(ctx)
	}
	s.done, s.loader = s.Once, loaderState{}
	return s.fulfil(a.requests) // their tables are gone
}

// write puts an appointment's records in the trail, as one transaction.
func (s *session) write(ctx context.Context, a *appointment) error {
	s.out.ownTxn(a.at, a.survey.at)
	for _, c := range s.state.sorted() {
		if err := s.followTable(ctx, a, c); err != nil {
			return err
		}
	}
	if err := s.load(ctx, a); err != nil {
		return err
	}
	return s.out.commit(a.at)
}

// followTable brings a captured table into line with an appointment's survey.
func (s *session) followTable(ctx context.Context, a *appointment, c *captured) error {
	t := a.survey.tables[c.OID]
	if t != nil && c.matches(t) || s.requested(c) && t != nil {
		return nil
	}
	if err := s.upheaval(a.survey, c); err != nil && !s.requested(c) {
		return err
	}
	s.out.dirty = true
	if t == nil {
		s.Log.Warn("a table is gone from the source; the target keeps its copy", zap.Stringer("table", c.Name))
		s.state.forget(c)
		return nil
	}
	if i := slices.IndexFunc(t.leaves, func(n *node) bool { return !n.logged() }); i >= 0 {
		return refuse("%s", t.leafFault(t.leaves[i], s.db.version))
	}
	// The survey is older than this place in the stream. If a newer one agrees, it holds here too.
	if now := s.newer(a).tables[c.OID]; now != nil && now.same(t.shape) {
		if err := s.followShape(ctx, c, t); err != nil {
			return err
		}
	}
	return s.followPartitions(a.survey, c, t)
}

func (s *session) newer(a *appointment) *survey {
	if a.snapshot != nil {
		return a.survey
	}
	return s.survey
}

func (s *session) followShape(ctx context.Context, c *captured, t *table) error {
	if !c.same(t.shape) {
		for _, fault := range t.faults(s.db) {
			s.Log.Warn("a captured table needs attention", zap.String("cause", fault))
		}
		if _, err := s.define(ctx, c, t.shape); err != nil {
			return err
		}
	}
	for _, n := range t.leaves {
		if _, in := c.Leaves[n.oid]; in {
			c.Leaves[n.oid] = leafOf(n)
		}
	}
	return nil
}

func (s *session) followPartitions(v *survey, c *captured, t *table) error {
	// A partition that the survey lacks may also be newer than it.
	for _, oid := range c.dropped(v) {
		if s.survey.nodes[oid] != nil {
			continue
		}
		if !s.Params.TruncateDropped {
			return refuse("partition %s has been dropped from %s, which took its rows away; do the same on the target; then, %s "+
				"(TRANLOGOPTIONS TRUNCATEDROPPEDPARTITIONS empties such partitions on the target, and goes on)",
				c.Leaves[oid].Name, c.Name, s.remedies(c.Name))
		}
		s.Log.Info("a partition was dropped", zap.Stringer("partition", c.Leaves[oid].Name))
		if err := s.truncatePartition(c, c.Leaves[oid].Name); err != nil {
			return err
		}
		delete(c.Leaves, oid)
	}
	for _, n := range t.leaves {
		if _, in := c.Leaves[n.oid]; !in && s.needsNoLoad(v, c, n) {
			c.Leaves[n.oid] = leafOf(n)
		}
	}
	return nil
}

// arrangeLoad publishes the tables that need a load and takes a snapshot for
// it. If the source is not ready for that, a later round tries again.
func (s *session) arrangeLoad(ctx context.Context) error {
	var tables []*table
	var faults []string
	for _, l := range s.loadsFor(s.survey) {
		tables, faults = append(tables, l.table), slices.Concat(faults, l.faults(s.db), l.readFaults(s.db))
	}
	if len(faults) > 0 {
		return s.awaitMending(faults)
	}
	s.loader.unfitSince = time.Time{}
	err := s.survey.publication.publish(ctx, s.db, tables)
	if err == nil {
		err = s.snapshotForLoad(ctx)
	}
	switch {
	case !contended(err):
		return err
	case s.Once:
		return busy("a load is waiting for the source's open transactions: %w", err)
	}
	s.loader.waiting = fmt.Sprintf("waiting for the source's open transactions to end, to load %d tables", len(tables))
	return nil
}

func (s *session) awaitMending(faults []string) error {
	if s.loader.unfitSince.IsZero() {
		s.loader.unfitSince = time.Now()
	}
	if s.Once || time.Since(s.loader.unfitSince) >= grace {
		return refuseAll(faults)
	}
	s.loader.waiting = faults[0]
	return nil
}

// snapshotForLoad pauses the stream while it takes a snapshot, so that the stream cannot pass its place.
func (s *session) snapshotForLoad(ctx context.Context) error {
	var oldest, next uint64
	err := s.db.get(ctx, `SELECT pg_snapshot_xmin(s)::text::bigint, pg_snapshot_xmax(s)::text::bigint
		FROM pg_current_snapshot() s`, nil, &oldest, &next)
	if err != nil || oldest < s.loader.gate {
		return err
	}
	if err := s.out.sync(); err != nil {
		return err
	}
	s.report(capture.Progress{Message: "taking a snapshot for a load"})
	a, err := s.takeSnapshot(ctx, fmt.Sprintf("cairn_load_%d", s.wire.conn.PID()),
		pglogrepl.CreateReplicationSlotOptions{Temporary: true}, firstPatience<<min(s.loader.failures, 10))
	if err == nil {
		err = s.planLoad(ctx, a)
	}
	if err != nil {
		a.release()
		s.loader.gate = next
		s.loader.failures++
		return err
	}
	s.due = a
	return nil
}

// takeSnapshot makes a slot and returns an appointment at its position, with its snapshot.
func (s *session) takeSnapshot(
	ctx context.Context, slot string, opts pglogrepl.CreateReplicationSlotOptions, patience time.Duration,
) (*appointment, error) {
	w, err := dial(ctx, s.Source, patience)
	if err != nil {
		return nil, err
	}
	defer w.close()
	at, name, err := w.createSlot(ctx, slot, opts)
	if err != nil {
		return nil, err
	}
	a := &appointment{at: at}
	if a.snapshot, err = connect(ctx, s.Source); err != nil {
		return nil, err
	}
	err = a.snapshot.do(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+literal(name))
	if err == nil {
		a.survey, err = a.snapshot.surveyWithin(ctx, s.slot, s.scope)
	}
	if err != nil {
		a.release()
		return nil, fmt.Errorf("open the snapshot of slot %s: %w", slot, err)
	}
	return a, nil
}
