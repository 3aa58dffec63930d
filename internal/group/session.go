package group

import (
	"context"
	"errors"
	"time"

	"github.com/cairn-cdc/cairn/apply"
)

// errReplanned ends a session so that the next can follow a new plan.
var errReplanned = errors.New("the parameters have changed")

var idleMessages = map[Kind]string{
	Extract:  "waiting for the source to commit",
	Replicat: "at the end of the trail, waiting for more",
}

var noStart apply.Start

// session is one call of an engine's Run.
type session struct {
	plan *plan
	// ending is done once the session is to end between transactions, which end asks for.
	ending context.Context
	end    context.CancelCauseFunc
	done   chan struct{}
}

// inSession calls run with a new session, and again for as long as new plans cut sessions short.
func (p *process) inSession(run func(*session) error) error {
	for {
		s := &session{done: make(chan struct{})}
		s.ending, s.end = context.WithCancelCause(p.stopping)
		p.mu.Lock()
		s.plan, p.session = p.current, s
		p.status.Oldest, p.status.Pending = time.Time{}, 0
		p.work(Idle, idleMessages[p.status.Kind], time.Now())
		p.mu.Unlock()

		err := run(s)
		s.end(nil)
		close(s.done)
		if err != nil || !errors.Is(context.Cause(s.ending), errReplanned) || p.stopping.Err() != nil {
			return err
		}
	}
}

// work shows a group that is RUNNING as idle or busy. The caller holds mu.
func (p *process) work(substate Substate, message string, now time.Time) {
	p.doing, p.moved = Condition{State: Running, Substate: substate, Message: message}, now
	if p.status.State == Running {
		p.status.Condition = p.doing
	}
}

// resume shows the group as RUNNING, if it is not yet.
func (p *process) resume(message string) {
	p.mu.Lock()
	if p.status.State == Running {
		p.mu.Unlock()
		return
	}
	p.enterLocked(p.doing)
	p.mu.Unlock()
	p.announce(Condition{State: Running, Message: message}, true)
}

// committed counts a commit, and moves the group's place. It does no I/O unless REPORTCOUNT is due.
func (p *process) committed(c apply.Commit) {
	now := time.Now()
	p.mu.Lock()
	p.status.Place, p.moved = placeOf(c.Checkpoint, now), now
	p.status.Records += c.Records
	p.counted = p.counted || c.Transactions > 0 || c.Records > 0 || c.Duplicates > 0 || len(c.Tables) > 0
	p.counters.Add(c, now)
	records := p.status.Records
	p.mu.Unlock()
	p.report.count(records, now)
	p.changed()
}
