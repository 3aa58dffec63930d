package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// replayHistory reads the trail once, from the oldest selected discard to the
// checkpoint. It finds the selected entries there, and casts doubt on those whose
// row a later record has changed. A record counts as applied unless it was
// discarded: the MAPs that leave it out now need not be those that the group had.
type replayHistory struct {
	open   trail.Opener
	binder *binder
	fed    map[string][]string
	// listed has the entries by position unless it is unsorted.
	listed   []listing
	unsorted bool
	// lastID is the highest ID among all that it was given.
	lastID int64
	// starts are the selected transactions at which the reading may still begin, or begin again after a gap.
	starts []trail.Position

	cursor trail.Cursor
	// ahead is a record that has been read, and lies past the checkpoint.
	ahead *trail.Record
	// setAside is the latest transaction that is known to have been discarded whole.
	setAside *trail.Txn
	// found are the units met since the last gap, and rows knows their rows.
	found []*replayUnit
	rows  rowWatch
}

// listing is as little of a discard as finds its record and its route.
type listing struct {
	pos  trail.Position
	csn  trail.CSN
	time int64
	kind unique.Handle[listingKind]
	// selected is nil for an entry that is not to be replayed.
	selected *replayEntry
}

// listingKind is what many discards have in common.
type listingKind struct {
	source, target, op string
	place              routePlace
	whole              bool
	// wasMissing says that the error was the target's absence.
	wasMissing bool
}

func (d *StoredDiscard) kind() listingKind {
	return listingKind{
		source: d.Source, target: d.Target, op: d.Op, place: d.place, whole: d.Whole,
		wasMissing: d.Code.Number == errpolicy.TableMissing || d.Code.Number == errpolicy.ProcedureMissing,
	}
}

func (d *StoredDiscard) listing() listing {
	return listing{pos: d.Position, csn: d.Txn.CSN, time: d.Txn.Time.UnixMicro(), kind: unique.Make(d.kind())}
}

func (h *replayHistory) add(d *StoredDiscard, selected *replayEntry) {
	l := d.listing()
	l.selected = selected
	h.listed, h.unsorted, h.lastID = append(h.listed, l), true, max(h.lastID, d.ID)
	if selected != nil {
		h.starts = append(h.starts, d.Txn.Start)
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
	if h.unsorted {
		slices.SortStableFunc(h.listed, func(a, b listing) int { return a.pos.Compare(b.pos) })
		slices.SortFunc(h.starts, trail.Position.Compare)
		h.unsorted = false
	}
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
		at := h.starts[0]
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
	for len(h.starts) > 0 && h.starts[0].Compare(at) < 0 {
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
	listed := h.listedAt(rec)
	var missed []*route
	for _, l := range listed {
		kind := l.kind.Value()
		if missed = append(missed, kind.routeAmong(routes)); kind.whole {
			h.setAside = rec.Txn
		}
	}
	for _, r := range routes {
		if slices.Contains(missed, r) || !h.rows.watches(r) {
			continue
		}
		// Of several MAPs to one target, those that leave out what another has discarded are taken at their word.
		sibling := func(m *route) bool { return m != nil && m.TargetName == r.TargetName }
		if o := replayOp(ctx, rec, r); !o.leftOut() || rec.Txn != h.setAside && !slices.ContainsFunc(missed, sibling) {
			h.rows.changed(o)
		}
	}
	h.meetUnmapped(rec, routes, listed)
	for i, l := range listed {
		if e := l.selected; e != nil {
			e.found, e.size = true, recordSize(rec)
			h.found = append(h.found, e.unit)
			h.rows.watch(e.unit, replayOp(ctx, rec, missed[i]))
		}
	}
	return nil
}

// listedAt returns the discards of a record.
func (h *replayHistory) listedAt(rec *trail.Record) (listed []listing) {
	i, _ := slices.BinarySearchFunc(h.listed, rec.Pos, func(l listing, at trail.Position) int { return l.pos.Compare(at) })
	for ; i < len(h.listed) && h.listed[i].pos == rec.Pos; i++ {
		if h.listed[i].is(rec) {
			listed = append(listed, h.listed[i])
		}
	}
	return listed
}

// meetUnmapped takes note of a record for the targets to which its table once had a MAP, and has none now.
func (h *replayHistory) meetUnmapped(rec *trail.Record, routes []*route, listed []listing) {
	for _, target := range h.fed[rec.Table.Name.String()] {
		if slices.ContainsFunc(routes, func(r *route) bool { return r.TargetName.String() == target }) ||
			slices.ContainsFunc(listed, func(l listing) bool { return l.kind.Value().target == target }) {
			continue
		}
		for name, t := range h.rows {
			if name.String() == target {
				h.rows.changed(&op{rec: rec, route: t.route})
			}
		}
	}
}

func recordSize(rec *trail.Record) (size int64) {
	for _, image := range [...]trail.Row{rec.Before, rec.After} {
		for _, v := range image {
			size += int64(len(v.Text))
		}
	}
	return size
}

// is tells the entry's record from one at the same place in a trail that was made anew.
func (l listing) is(rec *trail.Record) bool {
	kind, at := l.kind.Value(), rec.Txn.Time
	if ledgerTime(at).State == trail.Null {
		at = time.Time{}
	}
	return l.pos == rec.Pos && l.csn == rec.Txn.CSN && l.time == at.UnixMicro() &&
		kind.op == rec.Op.String() && kind.source == ledgerLine(rec.Table.Name.String()).Text
}

// routeAmong returns the current route to the target that the entry missed, or nil.
func (k listingKind) routeAmong(routes []*route) *route {
	var same []*route
	for _, r := range routes {
		if r.TargetName.String() == k.target {
			same = append(same, r)
		}
	}
	if same == nil {
		// A target that was missing, or is now, is spelled as the MAP has it.
		_, table, _ := strings.Cut(k.target, ".")
		for _, r := range routes {
			name := r.TargetName.String()
			if strings.EqualFold(name, k.target) || strings.EqualFold(r.TargetName.Table, k.target) ||
				r.Target == nil && strings.EqualFold(name, table) {
				same = append(same, r)
			}
		}
	}
	if len(same) == 1 {
		return same[0]
	}
	if i := slices.IndexFunc(same, func(r *route) bool { return r.routePlace == k.place }); i >= 0 {
		return same[i]
	}
	// A table's only MAP may have had its target's name put right.
	if k.wasMissing && len(routes) == 1 && k.place.fans == 1 {
		return routes[0]
	}
	return nil
}

// replayOp maps a record, unless that has to wait for its turn.
func replayOp(ctx context.Context, rec *trail.Record, r *route) *op {
	o := &op{rec: rec, route: r}
	if r != nil && !r.Queries {
		o.changes, o.err = r.transform(ctx, nil, rec, Env{})
	}
	return o
}
