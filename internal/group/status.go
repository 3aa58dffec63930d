package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/control"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/internal/stats"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// staleAfter is how long a process may be silent before its status is in doubt.
	staleAfter = time.Minute
	// glance is how long a reader waits for a process before it falls back on the files.
	glance = time.Second
)

// Status is what is known of a group in this home.
type Status struct {
	Group string `json:"group"`
	Kind  Kind   `json:"type"`
	// Description is what "cairn add" was told.
	Description string `json:"description,omitempty"`
	Life
	// PID is 0 unless the group is active.
	PID  int    `json:"pid"`
	Host string `json:"host,omitempty"`
	// Updated is when the process was last heard of, and Stale says that this is over a minute ago.
	Updated time.Time `json:"updated,omitzero"`
	Stale   bool      `json:"stale"`

	// Trail is the path of the trail's files, without their numbers.
	Trail string `json:"trail"`
	// SingleFile says that Trail is the one file of an EXTFILE.
	SingleFile bool `json:"single_file,omitempty"`
	Place
	// Oldest is the commit time of the oldest transaction that waits, if one does.
	Oldest     time.Time `json:"oldest_unapplied,omitzero"`
	LagSeconds float64   `json:"lag_seconds"`
	// BacklogBytes is the trail that a Replicat has yet to apply, or the log that an Extract has yet to read.
	BacklogBytes int64 `json:"backlog_bytes"`
	// RetainedBytes is the WAL that an Extract's slot holds back.
	RetainedBytes int64 `json:"retained_wal_bytes,omitempty"`

	// Records counts those that the last process committed, and Pending those of its open transaction.
	Records int64 `json:"records"`
	Pending int64 `json:"pending_records"`
	// Stopping says that the process has been asked to stop.
	Stopping bool `json:"stopping"`
	// Held says that an operator stopped the group, as opposed to its work ending. Its next run clears it.
	Held bool `json:"stopped_by_hand"`
	// Finished says that the last run ended because it had done all that was waiting.
	Finished bool `json:"finished"`
	// Overrides are the commands sent to the process that hold until it ends.
	Overrides []string `json:"overrides,omitempty"`
}

// Place is how far a group has come.
type Place struct {
	// Position is a Replicat's checkpoint, or the end of what an Extract has written.
	trail.Position
	// TrailID is the identity of the trail that a Replicat's checkpoint is in.
	TrailID trail.ID  `json:"trail_id,omitempty"`
	CSN     trail.CSN `json:"csn"`
	// SourceTime is the time of the last transaction or heartbeat passed, and Checkpointed is when that was.
	SourceTime   time.Time `json:"source_time,omitzero"`
	Checkpointed time.Time `json:"checkpoint_time,omitzero"`
	// Heartbeats says that the trail is known to carry them.
	Heartbeats bool `json:"heartbeats"`
}

func placeOf(c apply.Checkpoint, now time.Time) Place {
	return Place{Position: c.Position, TrailID: c.Trail, CSN: c.CSN, SourceTime: c.Time, Checkpointed: now, Heartbeats: c.Heartbeat}
}

// PendingStop is the answer to a stop request that has to wait for a transaction.
func PendingStop(records int64) string {
	return fmt.Sprintf("STOP request pending end-of-transaction (%s records so far).", humanize.Comma(records))
}

// File returns the path of the trail file that the position is in.
func (s Status) File() string {
	return trail.Layout{Path: s.Trail, Lone: s.SingleFile}.FilePath(s.Seqno)
}

// Lag returns LagSeconds as a duration.
func (s Status) Lag() time.Duration { return time.Duration(s.LagSeconds * float64(time.Second)) }

// Status returns the group's status, whether it runs or not. It needs no
// database. Lag and backlog are measured against the trail at this moment.
func (g Group) Status(ctx context.Context) (Status, error) {
	s, err := g.Life(ctx)
	if err != nil {
		return s, err
	}
	if !s.Active || s.Trail == "" {
		g.describe(&s)
	}
	s.LagSeconds = g.measure(&s, time.Now()).Round(time.Millisecond).Seconds()
	return s, nil
}

// Life is Status without what takes a look at the parameters or the trail,
// such as lag and backlog. It is cheap enough to poll.
func (g Group) Life(ctx context.Context) (Status, error) {
	if r, err := g.glance(ctx, request{Verb: verbStatus}); err == nil {
		return r.Status, nil
	}
	// The seat is tested on both sides of the read, or a process that starts
	// or ends in between would look aborted.
	taken := g.seatTaken()
	s, err := g.storedStatus()
	switch {
	case err != nil:
		return s, err
	case taken || g.seatTaken():
		s.Stale = s.Active && time.Since(s.Updated) > staleAfter
	default:
		s = s.vanished()
	}
	return s, nil
}

func (s Status) vanished() Status {
	s.Life = s.vanish(s.PID, s.Updated)
	s.PID, s.Oldest, s.Pending, s.Stopping, s.Overrides = 0, time.Time{}, 0, false, nil
	return s
}

func (g Group) storedStatus() (Status, error) {
	s, err := statefile.Read[Status](g.statusPath())
	if err != nil && !errors.Is(err, statefile.ErrDamaged) {
		return s, err
	}
	if s.State == "" {
		s.Condition = Condition{State: Stopped, Message: "not started yet"}
	}
	s.Group = g.Name
	return s, nil
}

// Stats returns the group's counters, whether it runs or not.
func (g Group) Stats(ctx context.Context) (stats.Snapshot, error) {
	if r, err := g.glance(ctx, request{Verb: verbStats}); err == nil {
		return r.Stats, nil
	}
	counters, err := g.storedCounters()
	if err != nil {
		return stats.Snapshot{}, err
	}
	return counters.Snapshot(time.Now()), nil
}

func (g Group) storedCounters() (*stats.Counters, error) {
	stored, err := statefile.Read[stats.Snapshot](g.statsPath())
	if err != nil && !errors.Is(err, statefile.ErrDamaged) {
		return nil, err
	}
	return stats.Resume(stored, time.Now()), nil
}

func (g Group) glance(ctx context.Context, r request) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	return control.Call[reply](ctx, g.socketPath(), r)
}
