package group

import (
	"context"
	"errors"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/connect"
)

const (
	// silentAfter is how long the target may leave a heartbeat unanswered before the link counts as lost.
	silentAfter = 20 * time.Second
	// settling lets changes of state that come together share a commit. A short run then needs only its last.
	settling = 50 * time.Millisecond
	// partingPatience is how long a process that is ending waits for the target.
	partingPatience = 2 * time.Second
)

// tenure is a connection to the target, from taking the group until letting it go.
type tenure struct {
	target   apply.Target
	ledger   *apply.Ledger
	acquired apply.Checkpoint
	// used says that a session has begun, which may have moved the checkpoint.
	used bool
}

// connect logs in to a Replicat's target, and creates cairn's tables there unless o says Existing.
func (g Group) connect(ctx context.Context, s Settings, o apply.LedgerOptions) (*tenure, error) {
	target, err := connect.Target(g.Home, s.File)
	if err != nil {
		return nil, setup(err)
	}
	o.Group, o.Schema = g.Name, s.File.Replicat.CheckpointSchema.Value.Name
	ledger, err := apply.OpenLedger(ctx, target, o)
	return &tenure{target: target, ledger: ledger}, err
}

// begin returns the checkpoint from which a new session starts.
func (t *tenure) begin(ctx context.Context) (apply.Checkpoint, error) {
	if !t.used {
		t.used = true
		return t.acquired, nil
	}
	c, err := t.ledger.Checkpoint(ctx)
	if errors.Is(err, apply.ErrNoCheckpoint) || err == nil && c.Epoch != t.acquired.Epoch {
		err = apply.ErrFenced
	}
	return c, err
}

// beat publishes the state and the trace in the target until ctx ends, or the group or the connection is lost.
func (p *process) beat(ctx context.Context, ledger *apply.Ledger) error {
	// An interrupted call would spoil the ledger for the release, so one under way may finish.
	calls, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingPatience, interrupt) })()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(apply.BeatInterval - settling):
		case <-p.restated:
		}
		if !pause(ctx, settling) {
			return nil
		}
		call, cancel := context.WithTimeout(calls, silentAfter)
		err := ledger.Beat(call, p.snapshot().published())
		if err == nil {
			p.confirmCheckpoint()
			err = p.flushTrace(call, ledger)
		}
		if errors.Is(call.Err(), context.DeadlineExceeded) {
			err = apply.Errorf(errpolicy.ConnectionLost, "the target has not answered a heartbeat for %s", silentAfter)
		}
		cancel()
		class := apply.ClassOf(err)
		if err != nil && class != errpolicy.ClassBusy && class != errpolicy.ClassStorage && class != errpolicy.ClassDeadlock {
			return err
		}
	}
}

// confirmCheckpoint keeps "Time Since Chkpt" low on an idle group, as monitors written for GoldenGate expect.
func (p *process) confirmCheckpoint() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status.Substate == Idle {
		p.status.Checkpointed = time.Now()
	}
}

func (c Condition) published() apply.GroupState {
	return apply.GroupState{
		Status: string(c.State), Substatus: string(c.Substate), Message: c.Message,
		Active: c.State.Active(), Error: c.State.Faulty(),
	}
}

// flushTrace writes the queued events. If it cannot, they stay queued.
func (p *process) flushTrace(ctx context.Context, ledger *apply.Ledger) error {
	p.mu.Lock()
	events := p.events
	p.events = nil
	p.mu.Unlock()
	err := ledger.Trace(ctx, events...)
	if err != nil {
		p.mu.Lock()
		p.events = append(events, p.events...)
		p.mu.Unlock()
	}
	return err
}

// release publishes how the process ends, and frees the group for a standby.
func (p *process) release(ledger *apply.Ledger, end Condition) {
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	p.trace(end.event())
	errTrace := p.flushTrace(ctx, ledger)
	if err := errors.Join(errTrace, ledger.Release(ctx, end.published())); err != nil {
		p.log.Warn("cannot record the end in the target: " + err.Error())
	}
}
