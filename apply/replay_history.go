package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// replayHistory reads the trail once, from the oldest selected discard to the
// checkpoint. It gives each selected entry its record, and casts doubt on those
// whose row a later record has changed. A record counts as applied unless it is
// filtered out or is itself in the list.
type replayHistory struct {
	open   trail.Opener
	binder *binder
	// listed has the entries that the reading has not passed, and lastID is the highest ID among all that it was given.
	listed map[trail.Position][]*replayEntry
	lastID int64
	// starts are the selected entries at whose transactions the reading may still begin, or begin again after a gap.
	starts []*replayEntry

	cursor trail.Cursor
	// ahead is a record that has been read, and lies past the checkpoint.
	ahead *trail.Record
	// found are the units met since the last gap, and rows knows their rows.
	found []*replayUnit
	rows  rowWatch

	// definitions and unqueried serve entries that the trail no longer has.
	definitions map[string]*trail.Table
	unqueried   map[*route]*route
}

func newReplayHistory(open trail.Opener, b *binder) *replayHistory {
	return &replayHistory{
		open: open, binder: b, listed: map[trail.Position][]*replayEntry{},
		rows: rowWatch{}, definitions: map[string]*trail.Table{}, unqueried: map[*route]*route{},
	}
}

func (h *replayHistory) add(e *replayEntry) {
	h.listed[e.Position], h.lastID = append(h.listed[e.Position], e), max(h.lastID, e.ID)
	if e.unit != nil {
		h.starts = append(h.starts, e)
	}
}

func (h *replayHistory) close() {
	if h.cursor != nil {
		_ = h.cursor.Close()
	}
	h.cursor, h.ahead = nil, nil
}

// read goes on up to a checkpoint.
func (h *replayHistory) read(ctx context.Context, to Checkpoint) error {
	h.lastID = max(h.lastID, to.LastDiscard)
	slices.SortFunc(h.starts, func(a, b *replayEntry) int { return a.Txn.Start.Compare(b.Txn.Start) })
	for h.cursor != nil || h.start() {
		gap, err := h.follow(ctx, to)
		if gap == nil {
			h.starts = nil
			return err
		}
		for _, u := range h.found {
			u.doubt = cmp.Or(u.doubt, fmt.Sprintf("the trail cannot be read from it to the checkpoint (%v), "+
				"so a later change to its row cannot be ruled out", gap))
		}
		h.skipGap(h.cursor.Position(), gap)
		h.found = nil
		h.close()
	}
	return nil
}

// start opens the trail at the first selected transaction that it may still have.
func (h *replayHistory) start() bool {
	for len(h.starts) > 0 {
		at := h.starts[0].Txn.Start
		cursor, err := h.open(at)
		if h.skipGap(trail.Position{Seqno: at.Seqno, RBA: at.RBA + 1}, err); err == nil {
			h.cursor = cursor
			return true
		}
	}
	return false
}

// skipGap forgets the starts before a position, and those that an error met there puts out of reach.
func (h *replayHistory) skipGap(at trail.Position, gap error) {
	if missing, ok := errors.AsType[*trail.MissingFileError](gap); ok && missing.Seqno >= at.Seqno {
		at = trail.Position{Seqno: missing.Seqno + 1}
	} else if errors.Is(gap, trail.ErrEnd) {
		h.starts = nil
	}
	for len(h.starts) > 0 && h.starts[0].Txn.Start.Compare(at) < 0 {
		h.starts = h.starts[1:]
	}
}

// follow reads to a checkpoint, or returns the gap that keeps it from there.
func (h *replayHistory) follow(ctx context.Context, to Checkpoint) (gap, err error) {
	rec := new(trail.Record)
	for ctx.Err() == nil {
		if h.ahead != nil {
			rec, h.ahead = h.ahead, nil
		} else if !to.Rewound && h.cursor.Position().Compare(to.Position) >= 0 {
			return nil, nil
		} else if gap := h.cursor.Next(rec); errors.Is(gap, trail.ErrEnd) && h.cursor.Position().Compare(to.Position) >= 0 {
			return nil, nil
		} else if gap != nil {
			return gap, nil
		}
		if rec.Table == nil || rec.Op == trail.OpDefine {
			continue
		}
		if to.Trail != "" && h.cursor.ID() != to.Trail {
			h.starts = nil
			return errors.New("it was made anew"), nil
		}
		// After a move back, what lies ahead may have been applied too.
		if rec.Pos.Compare(to.Position) >= 0 && (!to.Rewound || rec.Txn.CSN.Compare(to.CSN) > 0) {
			h.ahead = rec
			return nil, nil
		}
		if err := h.meet(ctx, rec); err != nil {
			return nil, fmt.Errorf("map %s at %s: %w", rec.Table.Name, rec.Pos, err)
		}
	}
	return nil, ctx.Err()
}

// meet takes note of one record.
func (h *replayHistory) meet(ctx context.Context, rec *trail.Record) error {
	routes, err := h.binder.bind(ctx, rec.Table)
	if err != nil {
		return err
	}
	var missed []*route
	var met []*replayEntry
	for _, e := range h.listed[rec.Pos] {
		if !e.is(rec) {
			continue
		}
		r := e.routeAmong(routes)
		if missed = append(missed, r); e.unit != nil {
			e.found, e.op = true, replayOp(ctx, detach(rec), r)
			met = append(met, e)
		}
	}
	for _, r := range routes {
		if !slices.Contains(missed, r) && h.rows.watches(r) {
			h.rows.changed(replayOp(ctx, rec, r))
		}
	}
	for _, e := range met {
		h.found = append(h.found, e.unit)
		h.rows.watch(e)
	}
	return nil
}

// is tells the entry's record from one at the same place in a trail that was made anew.
func (e *replayEntry) is(rec *trail.Record) bool {
	return e.Txn.CSN == rec.Txn.CSN && e.Op == rec.Op.String() && e.Source == ledgerLine(rec.Table.Name.String()).Text &&
		ledgerTime(e.Txn.Time) == ledgerTime(rec.Txn.Time)
}

// routeAmong returns the current route to the target that the entry missed, or nil.
func (e *replayEntry) routeAmong(routes []*route) *route {
	var same []*route
	for _, r := range routes {
		if r.TargetName.String() == e.Target {
			same = append(same, r)
		}
	}
	if same == nil {
		// A target that was missing is spelled as the MAP had it.
		for _, r := range routes {
			if strings.EqualFold(r.TargetName.String(), e.Target) || strings.EqualFold(r.TargetName.Table, e.Target) {
				same = append(same, r)
			}
		}
	}
	if len(same) == 1 {
		return same[0]
	}
	if i := slices.IndexFunc(same, func(r *route) bool { return r.routePlace == e.place }); i >= 0 {
		return same[i]
	}
	// A table's only MAP may have had its target's name put right.
	wasMissing := e.Code.Number == errpolicy.TableMissing || e.Code.Number == errpolicy.ProcedureMissing
	if wasMissing && len(routes) == 1 && e.place.fans == 1 {
		return routes[0]
	}
	return nil
}

// replayOp maps a record, unless that has to wait for its turn.
func replayOp(ctx context.Context, rec *trail.Record, r *route) op {
	o := op{rec: rec, route: r}
	if r != nil && !r.Queries {
		o.changes, o.err = r.transform(ctx, nil, rec, Env{})
	}
	return o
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

// restore completes a unit after the trail has been read: what that lacks must come from the list itself.
func (h *replayHistory) restore(ctx context.Context, u *replayUnit) error {
	for _, e := range u.entries {
		if !e.found {
			u.doubt = cmp.Or(u.doubt, "the trail no longer reaches back to it, so a later change to its row cannot be ruled out")
			if err := h.restoreEntry(ctx, e); err != nil {
				return fmt.Errorf("read discard %d: %w", e.ID, err)
			}
		}
		if e.op.route == nil {
			u.obstacle = fmt.Sprintf("no current MAP, or more than one, leads from %s to %s", e.Source, e.Target)
		}
	}
	return nil
}

func (h *replayHistory) restoreEntry(ctx context.Context, e *replayEntry) error {
	if h.definitions[e.definition] == nil {
		table, err := parseStoredTable(e.definition)
		if err != nil {
			return err
		}
		h.definitions[e.definition] = table
	}
	rec, err := e.parseRecord(h.definitions[e.definition])
	if err != nil {
		return err
	}
	// Truncates of one transaction are known by their sharing its Txn.
	if rec.Txn = &e.Txn; e.Whole {
		rec.Txn = &e.unit.entries[0].Txn
	}
	routes, err := h.binder.bind(ctx, rec.Table)
	if err != nil {
		return err
	}
	r := e.routeAmong(routes)
	switch {
	case e.Complete || r == nil:
		e.op = replayOp(ctx, rec, r)
	case e.Changes == "":
		e.op = op{rec: rec, route: r}
		e.unit.obstacle = "the trail no longer has its record, and the list lacks the values that the MAP keeps from the target; " +
			"restore the trail's files, or apply it by hand from the discard file"
	default:
		if h.unqueried[r] == nil {
			mapped := *r.Route
			mapped.Queries = false
			h.unqueried[r] = newRoute(&mapped, r.routePlace)
		}
		e.op = op{rec: rec, route: h.unqueried[r]}
		e.op.changes, e.op.err = e.parseChanges(r.Route)
	}
	return nil
}
