package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// Owner returns the name of the Extract from PostgreSQL that writes a trail, or "" if none does.
func Owner(prefix string) (string, error) {
	rec, err := readRecord(prefix)
	if rec.Deleted {
		return "", err
	}
	return rec.Group, err
}

// AwaitTrail waits until an Extract's trail has all that the source has
// committed by now, and calls waiting, which may end the wait, while it has
// not. If cfg.Params is given, the Extract need not run as long as there
// is nothing left for it to do.
func AwaitTrail(ctx context.Context, cfg Config, waiting func() error) error {
	_, err := using(ctx, cfg.Source, func(db *database) (lsn, error) {
		goal, err := db.barrier(ctx)
		if err != nil {
			return 0, err
		}
		w := &trailWatch{Config: cfg, db: db, goal: goal}
		defer w.close()
		for {
			if reached, err := w.look(ctx); reached || err != nil {
				return goal, err
			}
			if err := waiting(); err != nil || !sleep(ctx, 100*time.Millisecond) {
				return goal, cmp.Or(err, ctx.Err())
			}
		}
	})
	return err
}

// trailWatch follows the marks of a trail towards a goal.
type trailWatch struct {
	Config
	db     *database
	goal   lsn
	reader *trail.Reader
	last   mark
	// tried is the last mark from which a stopped Extract was found to have work.
	tried *mark
}

func (w *trailWatch) close() {
	if w.reader != nil {
		_ = w.reader.Close()
	}
}

func (w *trailWatch) look(ctx context.Context) (reached bool, err error) {
	rec, err := readRecord(w.Trail)
	if err != nil || rec.Current == nil {
		return false, err
	}
	var p publication
	if err := p.read(ctx, w.db, rec.Slot); err != nil {
		return false, err
	}
	if !rec.owns(p) {
		return false, refuse("database %s is not the source of Extract %s: it lacks publication %s", w.db.name, rec.Group, rec.Slot)
	}
	slot, err := w.db.slot(ctx, rec.Slot)
	if err == nil {
		reached, err = w.readMarks()
	}
	switch {
	case reached || err != nil:
		return reached, err
	case !slot.Exists || slot.Lost:
		return false, w.slotFault(slot, w.last.resume)
	case slot.Active || w.Params == nil || w.tried != nil && *w.tried == w.last:
		return false, nil
	}
	if err := w.slotFault(slot, w.last.resume); err != nil {
		return false, err
	}
	reached, err = w.nothingLeft(ctx, rec.resolved(w.last.String()))
	if sqlState(err) == stateInUse {
		return false, nil
	}
	w.tried = new(w.last)
	return reached, err
}

// readMarks reads on to the trail's end, beginning with the last file that has a mark.
func (w *trailWatch) readMarks() (reached bool, err error) {
	if w.reader == nil {
		end, err := trail.End(w.Trail)
		if err != nil {
			return false, err
		}
		if w.reader, err = trail.OpenReader(w.Trail, trail.Position{Seqno: end.Seqno}); err != nil {
			return false, err
		}
	}
	var rec trail.Record
	for !w.last.settled || w.last.resume < w.goal {
		if err := w.reader.Next(&rec); errors.Is(err, trail.ErrEnd) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if rec.Op == trail.OpCommit || rec.Op == trail.OpHeartbeat {
			w.last = parseMark(rec.Txn.Mark)
		}
	}
	return true, nil
}

// peekQuery says whether the slot has no change between two positions. It gives up, saying no, on a long stretch.
// A Begin message has the position of its commit in the 8 bytes after its kind.
const peekQuery = `
SELECT coalesce(sum(messages), 0) < $4::int AND NOT coalesce(bool_or(changes AND commit >= $2::bigint), false)
FROM (SELECT count(*) AS messages,
             max(('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::bigint)
                 FILTER (WHERE chr(get_byte(data, 0)) = 'B') AS commit,
             bool_or(chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')) AS changes
      FROM pg_logical_slot_peek_binary_changes($1::name, $3::text::pg_lsn, $4,
                                               'proto_version', '1', 'publication_names', $1::text)
      GROUP BY xid::text) transactions`

// nothingLeft says whether a stopped Extract would add nothing to its trail.
func (w *trailWatch) nothingLeft(ctx context.Context, rec record) (nothing bool, err error) {
	s := &session{
		Config: w.Config, db: w.db, out: &sink{saved: rec}, state: rec.Current,
		slot: rec.Slot, selection: selection{w.Params, w.db.name},
	}
	if err := s.resurvey(ctx); err != nil || !s.settled() {
		return false, err
	}
	const most = 100_000
	err = w.db.QueryRow(ctx, peekQuery, rec.Slot, int64(w.last.resume), w.goal.String(), most).Scan(&nothing)
	if err != nil {
		return false, fmt.Errorf("look into slot %s: %w", rec.Slot, err)
	}
	return nothing, nil
}
