package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cairn-cdc/cairn/internal/statefile"
)

// answer serves one request from the control socket.
func (p *process) answer(r request) (answer reply, err error) {
	if r.Verb != verbStatus && r.Verb != verbStats {
		p.log.Info("command received: " + r.String())
	}
	switch r.Verb {
	case verbStatus:
	case verbStats:
		answer.Stats = p.count().Snapshot(time.Now())
		p.saveCounters() // so that a kill does not take back what has been shown
	case verbResetStats:
		p.mu.Lock()
		p.counters.Reset(time.Now())
		p.counted = true
		p.mu.Unlock()
		p.changed()
	case verbResetFailures:
		p.mu.Lock()
		p.status.Failures = 0
		p.mu.Unlock()
		p.changed()
	case verbStop, verbForceStop:
		p.mu.Lock()
		p.status.Held = true
		p.mu.Unlock()
		answer.Status = p.snapshot()
		p.requestStop("stopped on request")
		if r.Verb == verbForceStop {
			p.rollBack()
		}
		return answer, nil
	case verbReport:
		p.writeStatistics()
	case verbRefresh:
		err = p.refresh()
	case verbHandle, verbNoHandle:
		err = p.override(r)
	default:
		err = fmt.Errorf("the process does not know the request %q", r.Verb)
	}
	answer.Status = p.snapshot()
	return answer, err
}

// Report has the process write its statistics to the report file.
func (g Group) Report(ctx context.Context) (Status, error) {
	return g.send(ctx, request{Verb: verbReport})
}

// Refresh has the process read its parameters again. If they are bad, it keeps the old ones.
func (g Group) Refresh(ctx context.Context) (Status, error) {
	return g.send(ctx, request{Verb: verbRefresh})
}

// HandleCollisions turns collision handling on, until the process ends, for
// the target tables that match a pattern, or for all if that is empty.
func (g Group) HandleCollisions(ctx context.Context, tables string) (Status, error) {
	return g.send(ctx, request{Verb: verbHandle, Table: tables})
}

// NoHandleCollisions is the opposite of HandleCollisions.
func (g Group) NoHandleCollisions(ctx context.Context, tables string) (Status, error) {
	return g.send(ctx, request{Verb: verbNoHandle, Table: tables})
}

// ResetStats begins the latest period of the counters again, whether the group runs or not.
func (g Group) ResetStats(ctx context.Context) error {
	err := g.amend(func(*Status) error {
		counters, err := g.storedCounters()
		if err != nil {
			return err
		}
		counters.Reset(time.Now())
		return statefile.Write(g.statsPath(), counters.Snapshot(time.Now()))
	})
	if errors.Is(err, ErrRunning) {
		_, err = g.send(ctx, request{Verb: verbResetStats})
	}
	return err
}
