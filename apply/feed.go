package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	defaultGroupOps = 20_000
	// defaultSerialOps is lower, since each unfolded version of a hot row slows the next until the commit.
	defaultSerialOps  = 1000
	defaultGroupBytes = 8 << 20
	// valueBytes and recordBytes are what a value and a record cost in memory, besides their text.
	valueBytes  = 24
	recordBytes = 256
	slabSize    = 256
	// slabBytes is how much a slab may keep alive through the records that it has given out.
	slabBytes = 2 << 20
)

// feed reads and maps the trail ahead of the database, and cuts it into batches.
type feed struct {
	// batches is closed when the feed ends; err then says why, and is nil at a planned end.
	batches chan *batch
	err     error
	cancel  context.CancelFunc

	cfg    *Config
	binder *binder
	cursor trail.Cursor
	from   Checkpoint

	open *batch
	// span is the transaction being read; its txn is nil between transactions.
	span span
	// The sizes of the open batch and of its last span; sinceSplit counts toward MaxTransOps.
	records, bytes, spanBytes, sinceSplit int

	recordSlab []trail.Record
	changeSlab []Change
	// pinned is the size of the records read since the slabs were last let go.
	pinned int
}

func startFeed(ctx context.Context, cfg *Config, b *binder, from Checkpoint) *feed {
	ctx, cancel := context.WithCancel(ctx)
	f := &feed{batches: make(chan *batch), cancel: cancel, cfg: cfg, binder: b, from: from, open: &batch{}}
	go func() {
		defer close(f.batches)
		if f.cursor, f.err = cfg.Trail(from.Position); f.err != nil {
			return
		}
		defer f.cursor.Close()
		f.err = f.run(ctx)
		// What was read before an error is good, and is applied before the error is reported.
		if err := f.flush(ctx); f.err == nil {
			f.err = err
		}
	}()
	return f
}

// stop ends the feed and waits for it.
func (f *feed) stop() {
	f.cancel()
	for range f.batches {
	}
}

func (f *feed) run(ctx context.Context) error {
	if err := f.checkIdentity(); err != nil {
		return err
	}
	for {
		if len(f.recordSlab) == 0 {
			f.recordSlab = make([]trail.Record, slabSize)
		}
		rec := &f.recordSlab[0]
		err := f.cursor.Next(rec)
		if errors.Is(err, trail.ErrEnd) {
			if f.cfg.Once {
				return nil
			}
			if err := f.idle(ctx); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return cmp.Or(f.checkIdentity(), err)
		}
		size := rowBytes(rec.Before) + rowBytes(rec.After)
		f.recordSlab = f.recordSlab[1:]
		if f.pinned += size; f.pinned > slabBytes {
			f.recordSlab, f.changeSlab, f.pinned = nil, nil, size
		}
		if f.span.txn == nil {
			if more, err := f.begin(ctx, rec); !more {
				return err
			}
		}
		if err := f.add(ctx, rec, size); err != nil {
			return err
		}
	}
}

func (f *feed) idle(ctx context.Context) error {
	if len(f.open.spans) > 0 {
		return f.flush(ctx)
	}
	return f.cursor.Wait(ctx)
}

func (f *feed) checkIdentity() error {
	id := f.cursor.ID()
	if f.from.Trail == "" || id == "" || id == f.from.Trail {
		return nil
	}
	return &Error{Code: errpolicy.Code{Number: errpolicy.Internal, Class: errpolicy.ClassSetup}, Message: fmt.Sprintf(
		"the checkpoint belongs to trail %s, but these files are trail %s: it was made anew, or another group has this name; "+
			"to start on it, use `cairn alter GROUP --trail PREFIX`", f.from.Trail, id)}
}

// begin opens a span at its first record, unless the feed is to end before it.
func (f *feed) begin(ctx context.Context, rec *trail.Record) (bool, error) {
	cfg := f.cfg
	if cfg.Once && cfg.Limit != (trail.Position{}) && rec.Pos.Compare(cfg.Limit) >= 0 ||
		!cfg.End.IsZero() && rec.Txn.Time.After(cfg.End) {
		return false, nil
	}
	if err := f.checkIdentity(); err != nil {
		return false, err
	}
	heartbeat := rec.Op == trail.OpHeartbeat
	if cfg.Defer > 0 && !heartbeat {
		if due := rec.Txn.Time.Add(cfg.Defer); time.Now().Before(due) {
			if cfg.Once {
				return false, nil
			}
			if err := f.hold(ctx, rec.Txn.Time, due); err != nil {
				return false, err
			}
		}
	}
	f.span = span{
		txn: rec.Txn, lo: len(f.open.ops), heartbeat: heartbeat,
		resumed:   !heartbeat && !rec.First && rec.Op != trail.OpCommit,
		duplicate: !heartbeat && f.from.covers(rec.Txn),
	}
	if f.from.Rewound && !heartbeat && rec.Txn.CSN.Compare(f.from.CSN) > 0 {
		f.from.Rewound = false
	}
	f.spanBytes, f.sinceSplit = 0, 0
	return true, nil
}

func (f *feed) hold(ctx context.Context, committed, due time.Time) error {
	if err := f.flush(ctx); err != nil {
		return err
	}
	if err := f.send(ctx, &batch{due: due, held: committed}); err != nil {
		return err
	}
	select {
	case <-time.After(time.Until(due)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *feed) add(ctx context.Context, rec *trail.Record, size int) error {
	switch {
	case rec.Op == trail.OpCommit || rec.Op == trail.OpHeartbeat:
		return f.end(ctx, rec)
	case f.span.duplicate:
		return nil
	}
	if err := f.binder.admit(ctx, rec); err != nil || rec.Op == trail.OpDefine {
		return err
	}
	routes, err := f.binder.bind(ctx, rec.Table)
	if err != nil {
		return fmt.Errorf("map %s at %s: %w", rec.Table.Name, rec.Pos, err)
	}
	for _, r := range routes {
		f.open.ops = append(f.open.ops, f.mapRecord(ctx, rec, r))
	}
	f.span.records++
	f.sinceSplit++
	f.spanBytes += recordBytes*(1+len(routes)/2) + size
	if rec.Last || rec.Op == trail.OpTruncate {
		return nil
	}
	limit := f.cfg.Tuning.MaxTransOps
	if split := limit > 0 && f.sinceSplit >= limit; split || f.spanBytes >= f.groupBytes() {
		return f.cut(ctx, split)
	}
	return nil
}

func (f *feed) groupOps() int {
	if f.cfg.Tuning.Serial {
		return cmp.Or(f.cfg.Tuning.GroupOps, defaultSerialOps)
	}
	return cmp.Or(f.cfg.Tuning.GroupOps, defaultGroupOps)
}

func (f *feed) groupBytes() int { return cmp.Or(f.cfg.Tuning.GroupBytes, defaultGroupBytes) }

func rowBytes(row trail.Row) int {
	n := len(row) * valueBytes
	for i := range row {
		n += len(row[i].Text)
	}
	return n
}

func (f *feed) mapRecord(ctx context.Context, rec *trail.Record, r *route) op {
	o := op{rec: rec, route: r}
	if r.Queries {
		return o
	}
	if cap(f.changeSlab) < 2 {
		f.changeSlab = make([]Change, 0, slabSize)
	}
	var changes []Change
	changes, o.err = r.transform(ctx, f.changeSlab, rec, Env{})
	o.changes, f.changeSlab = changes[:len(changes):len(changes)], changes[len(changes):]
	f.open.mapErrors = f.open.mapErrors || o.err != nil
	return o
}

// end closes the span at its commit or heartbeat, and the batch if that is full.
func (f *feed) end(ctx context.Context, rec *trail.Record) error {
	if rec.Op == trail.OpCommit {
		f.span.commit = rec
	}
	last := f.closeSpan()
	f.span = span{}
	f.records += max(last.records, 1)
	f.bytes += f.spanBytes
	f.open.full = f.records >= f.groupOps() || f.bytes >= f.groupBytes()
	if f.open.full || last.resumed {
		return f.flush(ctx)
	}
	return nil
}

func (f *feed) closeSpan() span {
	f.span.hi, f.span.end = len(f.open.ops), f.cursor.Position()
	f.open.spans = append(f.open.spans, f.span)
	return f.span
}

// cut sends the part of a transaction read so far as a batch of its own.
func (f *feed) cut(ctx context.Context, split bool) error {
	last := f.closeSpan()
	whole, n := f.open, len(f.open.spans)
	whole.trail = f.cursor.ID()
	f.reset()
	f.span = span{txn: last.txn, resumed: true}
	f.spanBytes = 0
	if split {
		f.sinceSplit = 0
	}
	if n > 1 {
		if err := f.send(ctx, whole.slice(0, n-1)); err != nil {
			return err
		}
	}
	piece := whole.slice(n-1, n)
	piece.more, piece.split = true, split
	return f.send(ctx, piece)
}

// flush sends the whole transactions that have been read.
func (f *feed) flush(ctx context.Context) error {
	b := f.open
	if len(b.spans) == 0 {
		return nil
	}
	b.trail = f.cursor.ID()
	f.reset()
	return f.send(ctx, b)
}

// reset opens a batch with room for a little more than the last one held.
func (f *feed) reset() {
	ops, spans := len(f.open.ops), len(f.open.spans)
	f.open = &batch{ops: make([]op, 0, ops+ops/8), spans: make([]span, 0, spans+spans/8)}
	f.records, f.bytes = 0, 0
}

func (f *feed) send(ctx context.Context, b *batch) error {
	select {
	case f.batches <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
