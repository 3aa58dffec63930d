package group

import (
	"errors"
	"time"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// A heartbeat is overdue after missedBeats intervals, and never before leastOverdue.
	missedBeats  = 3
	leastOverdue = 5 * time.Second
	// maxPeek bounds the heartbeats that are read in search of a transaction.
	maxPeek = 1 << 20
)

// measure fills in the backlog, and returns the lag. That is the age of the
// oldest commit not yet applied or, with none, of an overdue heartbeat. It is
// taken from the trail, so it rises whatever has become of the process.
func (g Group) measure(s *Status, now time.Time) time.Duration {
	age := func(t time.Time) time.Duration {
		if t.IsZero() {
			return 0
		}
		return max(now.Sub(t), 0)
	}
	if s.Kind == Extract || s.Trail == "" {
		return age(s.SourceTime)
	}
	t := openTrail(s.Trail, s.SingleFile)
	s.BacklogBytes, _ = trail.Backlog(t, s.Position) // the group's state reports a faulty trail
	if !s.Oldest.IsZero() {
		return age(s.Oldest)
	}
	oldest, heartbeat, err := peek(t, s.Position)
	switch {
	case !oldest.IsZero():
		if s.Oldest = oldest; s.Substate == Idle { // the process has yet to notice
			s.Substate, s.Message = Processing, applying
		}
		return age(oldest)
	case err != nil && s.SourceTime.IsZero():
		return age(s.Since)
	case err != nil: // what cannot be read is no older than the last that could
		return age(s.SourceTime)
	case s.Substate == Idle && s.Position == (trail.Position{}) && unwritten(t):
		s.Message = noFileYet(s.Trail)
	case heartbeat.IsZero() && s.Heartbeats:
		heartbeat = s.SourceTime
	}
	if silence := age(heartbeat); silence > leastOverdue && silence > missedBeats*g.heartbeatInterval(s.Trail) {
		return silence
	}
	return 0
}

// unwritten reports whether a trail has no file, as when its name is mistyped.
func unwritten(t trail.Trail) bool {
	files, err := t.Files()
	return err == nil && len(files) == 0
}

func noFileYet(path string) string {
	return "the trail " + logging.Escape(path) + " has no file yet; start its Extract, or check EXTTRAIL"
}

// peek returns the time of the first transaction from a position on, or if there is none, of the last heartbeat.
func peek(t trail.Trail, from trail.Position) (transaction, heartbeat time.Time, err error) {
	cursor, err := t.Open(from)
	if err != nil {
		return transaction, heartbeat, err
	}
	defer cursor.Close()
	var rec trail.Record
	for range maxPeek {
		if err := cursor.Next(&rec); errors.Is(err, trail.ErrEnd) {
			return transaction, heartbeat, trail.LostEnd(cursor)
		} else if err != nil {
			return transaction, heartbeat, err
		}
		if rec.Op != trail.OpHeartbeat {
			return rec.Txn.Time, heartbeat, nil
		}
		heartbeat = rec.Txn.Time
	}
	return transaction, heartbeat, nil
}

// heartbeatInterval returns that of the home's Extract that writes a trail, or else the default.
func (g Group) heartbeatInterval(path string) time.Duration {
	groups, _ := List(g.Home, "*")
	for _, other := range groups {
		if status, _ := other.storedStatus(); status.Kind != Extract || status.Trail != path {
			continue
		}
		if s, err := other.readSettings(); err == nil && s.File.Extract != nil && s.File.Extract.Heartbeat.Given() {
			return s.File.Extract.Heartbeat.Value
		}
	}
	return capture.DefaultHeartbeat
}
