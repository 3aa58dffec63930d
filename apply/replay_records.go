package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// replayRecords makes the ops of entries when their turn comes: from the trail, or failing that from the list itself.
type replayRecords struct {
	open   trail.Opener
	binder *binder
	// last is the record that cursor returned last.
	cursor trail.Cursor
	last   trail.Record
	// definitions and unqueried serve entries that the trail no longer has.
	definitions map[string]*trail.Table
	unqueried   map[*route]*route
}

func newReplayRecords(open trail.Opener, b *binder) *replayRecords {
	return &replayRecords{open: open, binder: b, definitions: map[string]*trail.Table{}, unqueried: map[*route]*route{}}
}

func (s *replayRecords) close() {
	if s.cursor != nil {
		_ = s.cursor.Close()
	}
	s.cursor, s.last = nil, trail.Record{}
}

// makeOps gives the entries of some units their ops, and notes what stands in a unit's way.
func (p *replayPass) makeOps(ctx context.Context, entries []*replayEntry) error {
	var rows []trail.Row
	var err error
	if purged := slices.DeleteFunc(slices.Clone(entries), func(e *replayEntry) bool { return e.found }); len(purged) > 0 {
		if rows, err = p.fetchRows(ctx, purged, Lookup{Columns: ledgerSpan(0, discardWidth)}); err != nil {
			return err
		}
	}
	words := map[string]string{}
	for _, e := range entries {
		u := e.unit
		if e.found {
			err = p.records.reread(ctx, e)
		} else {
			u.doubt = cmp.Or(u.doubt, "the trail no longer reaches back to it, so a later change to its row cannot be ruled out")
			var stored *StoredDiscard
			if stored, err = p.Ledger.parseDiscard(rows[0], words); err == nil {
				rows, err = rows[1:], p.records.restore(ctx, e, stored)
			}
		}
		if err != nil {
			return fmt.Errorf("read discard %d: %w", e.ID, err)
		}
		if e.op.route == nil {
			u.obstacle = fmt.Sprintf("no current MAP, or more than one, leads from %s to %s", e.Source, e.Target)
		}
	}
	return nil
}

// seek makes last the record at an entry's position. It reads on if the entry lies ahead in the same file, and
// otherwise, or if damage lies between, begins again at the entry's transaction.
func (s *replayRecords) seek(ctx context.Context, e *replayEntry) error {
	ahead := s.cursor != nil && e.Position.Compare(s.last.Pos) >= 0 && e.Txn.Start.Seqno <= s.last.Pos.Seqno
	if ahead && s.readTo(ctx, e.Position) == nil {
		return nil
	}
	s.close()
	cursor, err := s.open(e.Txn.Start)
	if err != nil {
		return err
	}
	s.cursor = cursor
	return s.readTo(ctx, e.Position)
}

func (s *replayRecords) readTo(ctx context.Context, at trail.Position) error {
	for s.last.Table == nil || s.last.Op == trail.OpDefine || s.last.Pos.Compare(at) < 0 {
		if err := cmp.Or(ctx.Err(), s.cursor.Next(&s.last)); err != nil {
			return err
		}
	}
	return nil
}

// reread takes an entry's record from the trail.
func (s *replayRecords) reread(ctx context.Context, e *replayEntry) error {
	if err := s.seek(ctx, e); err != nil {
		return err
	}
	if !e.listing().is(&s.last) {
		return fmt.Errorf("the trail has just changed at %s", e.Position)
	}
	routes, err := s.binder.bind(ctx, s.last.Table)
	e.op = replayOp(ctx, detach(&s.last), e.kind().routeAmong(routes))
	return err
}

// detach copies a record, so that keeping it does not keep the reader's buffers.
func detach(rec *trail.Record) *trail.Record {
	own := *rec
	own.Before, own.After, own.Tokens = slices.Clone(rec.Before), slices.Clone(rec.After), slices.Clone(rec.Tokens)
	for _, image := range [...]trail.Row{own.Before, own.After} {
		for i := range image {
			image[i].Text = strings.Clone(image[i].Text)
		}
	}
	return &own
}

// restore makes an entry's op from its whole row in the list.
func (s *replayRecords) restore(ctx context.Context, e *replayEntry, stored *StoredDiscard) error {
	if s.definitions[stored.definition] == nil {
		table, err := parseStoredTable(stored.definition)
		if err != nil {
			return err
		}
		s.definitions[stored.definition] = table
	}
	rec, err := stored.parseRecord(s.definitions[stored.definition])
	if err != nil {
		return err
	}
	// Truncates of one transaction are known by their sharing its Txn.
	rec.Txn = &stored.Txn
	if first := e.unit.entries[0]; first != e {
		rec.Txn = first.op.rec.Txn
	}
	routes, err := s.binder.bind(ctx, rec.Table)
	if err != nil {
		return err
	}
	r := e.kind().routeAmong(routes)
	switch {
	case stored.Complete || r == nil:
		e.op = replayOp(ctx, rec, r)
	case stored.Changes == "":
		e.op = &op{rec: rec, route: r}
		e.unit.obstacle = "the trail no longer has its record, and the list lacks the values that the MAP keeps from the target; " +
			"restore the trail's files, or apply it by hand from the discard file"
	default:
		if s.unqueried[r] == nil {
			mapped := *r.Route
			mapped.Queries = false
			s.unqueried[r] = newRoute(&mapped, r.routePlace)
		}
		e.op = &op{rec: rec, route: s.unqueried[r]}
		e.op.changes, e.op.err = stored.parseChanges(r.Route)
	}
	return nil
}
