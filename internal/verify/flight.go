package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	pollInterval = 200 * time.Millisecond
	// captureGrace is the time given to a capture whose place in the source cannot be known.
	captureGrace = 5 * time.Second
)

// upheavalError says that a change to a whole table is in flight.
type upheavalError struct{ at trail.Position }

func (e upheavalError) Error() string { return "the table is truncated or altered at " + e.at.String() }

var errNotCapturing = errors.New("the Extract is not running")

// checkpoint returns the position up to which the target has the trail.
func (v *verifier) checkpoint(ctx context.Context) (trail.Position, error) {
	ledger, err := apply.OpenLedger(ctx, v.target,
		apply.LedgerOptions{Group: v.Replicat.Name, Schema: v.settings.File.Replicat.CheckpointSchema.Value.Name, Existing: true})
	if err != nil {
		return trail.Position{}, err
	}
	defer ledger.Close()
	at, err := ledger.Checkpoint(ctx)
	if errors.Is(err, apply.ErrNoCheckpoint) {
		err = nil
	}
	return at.Position, err
}

func (v *verifier) applying(ctx context.Context) bool {
	life, err := v.Replicat.Life(ctx)
	return err == nil && life.State.Active()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// awaitTarget waits until the checkpoint has passed a position or the Replicat has ended, and returns the checkpoint.
func (v *verifier) awaitTarget(ctx context.Context, goal trail.Position) (trail.Position, error) {
	for {
		at, err := v.checkpoint(ctx)
		if err != nil || at.Compare(goal) > 0 || !v.applying(ctx) {
			return at, err
		}
		v.Waiting(fmt.Sprintf("%s to apply the truncate or definition at %s", v.Replicat, goal))
		if err := pause(ctx, pollInterval); err != nil {
			return at, err
		}
	}
}

// awaitTrail waits until the trail has all that the source has committed, unless nothing is there to capture it.
func (v *verifier) awaitTrail(ctx context.Context) error {
	if v.extract.Group == "" {
		v.note("No Extract writes the trail, so a change that takes over %s to reach it counts as a difference.", captureGrace)
		return pause(ctx, captureGrace)
	}
	extract, began := group.Group{Home: v.Replicat.Home, Name: v.extract.Group}, time.Now()
	err := postgres.AwaitTrail(ctx, v.extract, func() error {
		if life, err := extract.Life(ctx); v.extract.Params != nil && err == nil && !life.State.Active() {
			return errNotCapturing
		}
		if time.Since(began) > captureGrace {
			v.Waiting(fmt.Sprintf("%s to capture the source's last commit", extract))
		}
		return nil
	})
	if errors.Is(err, errNotCapturing) {
		v.note("%s is not running, so changes that it has yet to capture count as differences.", extract)
		return nil
	}
	return err
}

// window is the target's checkpoint before a pair was described, and before it was scanned.
type window struct{ described, scanned trail.Position }

// markInFlight adds the key of each of a pair's rows that the trail changes after the scan's checkpoint.
func (v *verifier) markInFlight(ctx context.Context, p *pair, w window, to *spool) error {
	if err := v.awaitTrail(ctx); err != nil {
		return err
	}
	end, err := v.settings.Trail().End()
	if err != nil {
		return err
	}
	cursor, err := v.settings.Trail().Open(w.described)
	if err != nil {
		return err
	}
	defer cursor.Close()
	m := marker{verifier: v, pair: p, to: to, routes: map[*trail.Table][]*apply.Route{}}
	var rec trail.Record
	for cursor.Position().Compare(end) < 0 && ctx.Err() == nil {
		if err := cursor.Next(&rec); errors.Is(err, trail.ErrEnd) {
			break
		} else if err != nil {
			return err
		}
		applied := rec.Pos.Compare(w.scanned) < 0
		switch {
		case rec.Table == nil || !p.reads(rec.Table.Name):
		case rec.Op == trail.OpDefine || rec.Op == trail.OpTruncate && !applied:
			return upheavalError{rec.Pos}
		case !applied && p.target != nil:
			if err := m.mark(ctx, &rec); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (p *pair) reads(source trail.Name) bool {
	return slices.ContainsFunc(p.mirrors, func(m mapping.Mirror) bool {
		return m.Source.Name.Schema == source.Schema && m.Source.Name.Table == source.Table
	})
}

// marker turns records into the keys that they touch.
type marker struct {
	*verifier
	pair   *pair
	to     *spool
	routes map[*trail.Table][]*apply.Route
	hasher *hasher
}

func (m *marker) mark(ctx context.Context, rec *trail.Record) error {
	routes, known := m.routes[rec.Table]
	if !known {
		all, err := m.mapper.Bind(ctx, rec.Table, m.conn)
		if err != nil {
			return err
		}
		routes = slices.DeleteFunc(all, func(r *apply.Route) bool { return r.TargetName != m.pair.name || r.Queries })
		m.routes[rec.Table], m.hasher = routes, m.pair.newHasher()
	}
	for _, r := range routes {
		// A record that cannot be mapped will not reach the target, so it excuses nothing.
		changes, _ := r.Transform.Map(ctx, nil, rec, apply.Env{})
		for _, c := range changes {
			old, next := m.hasher.keyOf(c.Before, c.After), m.hasher.keyOf(c.After, c.Before)
			if err := errors.Join(m.to.add(digest{key: old}), m.to.add(digest{key: next})); err != nil {
				return err
			}
		}
	}
	return nil
}
