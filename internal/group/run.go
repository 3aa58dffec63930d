package group

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	// oncePatience is how long a run with Once waits for another owner or an outage.
	oncePatience = 30 * time.Second
	// The wait before another try doubles from firstRetry to lastRetry.
	firstRetry = 100 * time.Millisecond
	lastRetry  = 3 * time.Second
)

// Options are those of one run.
type Options struct {
	// Once does all that is waiting at the start, and then ends.
	Once  bool
	Start apply.Start
	// UnlessRunning does nothing if the group has a process in this home, instead of standing by for that.
	UnlessRunning bool
	// Log takes the log's lines.
	Log io.Writer
	// Refresh asks for the parameters to be read again.
	Refresh <-chan os.Signal
}

// EndError says that a run ended as ABENDED or in ERROR.
type EndError struct {
	Group Group
	Condition
	Cause error
}

func (e *EndError) Unwrap() error { return e.Cause }

func (e *EndError) Error() string {
	if problems, ok := errors.AsType[param.Problems](e.Cause); ok {
		return fmt.Sprintf("%s %s:\n%s", e.Group, e.Label(), problems)
	}
	return fmt.Sprintf("%s %s: %s", e.Group, e.Label(), e.Message)
}

// Run serves the group in this process, until it is stopped, has done its work
// or fails with an *EndError. The end of ctx is a request to stop.
func (g Group) Run(ctx context.Context, o Options) error {
	p, err := newProcess(g, o)
	if errors.Is(err, ErrRunning) {
		return nil
	} else if err != nil {
		return &EndError{g, verdict(g, setup(err)), err}
	}
	defer context.AfterFunc(ctx, func() { p.requestStop("stopped by a signal") })()

	err = p.prepare()
	stopKeeping := background(context.Background(), p.keep)
	if err == nil && !p.plan().File.CheckOnly {
		err = p.persevere()
	}
	end := p.ending(err)
	stopKeeping()
	p.finish(end)
	if end.State == Stopped {
		return nil
	}
	return &EndError{g, end, err}
}

// persevere runs the group's work, and again after each passing fault.
func (p *process) persevere() error {
	work := (&extract{p: p}).run
	if p.plan().File.Kind == param.KindReplicat {
		work = newReplicat(p).run
	}
	for {
		if err := work(); !p.outlast(err) {
			return err
		}
	}
}

// outlast shows a passing fault and waits a little. It reports false if the
// error is no such fault, or if the process is to stop.
func (p *process) outlast(err error) bool {
	if err == nil || p.stopping.Err() != nil {
		return false
	}
	c := verdict(p.Group, err)
	if !c.State.Active() {
		return false
	}
	p.enter(c)
	return pause(p.stopping, p.nextDelay())
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// nextDelay grows with the time for which the group has been held up.
func (p *process) nextDelay() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(firstRetry+time.Since(p.heldUp)/2, lastRetry)
}

// ending returns the condition in which the process ends, given how its work did.
func (p *process) ending(err error) Condition {
	if err != nil && (p.stopping.Err() == nil || !errors.Is(err, context.Canceled)) && p.aborting.Err() == nil {
		if c := verdict(p.Group, err); !c.State.Active() {
			return c
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.stopped.State != "":
		return p.stopped
	case p.current.File.CheckOnly:
		return Condition{State: Stopped, Message: "the parameters are valid; remove CHECKPARAMS to run the group"}
	case p.current.File.Replicat != nil && p.current.File.Replicat.End.Given():
		return Condition{State: Stopped, Message: "did all that was waiting before END"}
	default:
		return Condition{State: Stopped, Message: "did all that was waiting"}
	}
}

// requestStop lets the open transaction end, for up to stopGrace.
func (p *process) requestStop(message string) { p.stopAs(Condition{State: Stopped, Message: message}) }

func (p *process) stopAs(end Condition) {
	p.mu.Lock()
	if p.stopped.State == "" {
		p.stopped, p.status.Stopping = end, true
		time.AfterFunc(stopGrace, p.rollBack)
	}
	pending := p.status.Pending
	p.mu.Unlock()
	if pending > 0 {
		p.log.Info(PendingStop(pending))
	}
	p.stop()
	p.changed()
}

// rollBack interrupts whatever a stop request is still waiting for.
func (p *process) rollBack() {
	p.mu.Lock()
	if p.aborting.Err() == nil && p.status.Substate == Processing {
		p.stopped.Message += "; the open transaction was rolled back, and the next start does it again"
	}
	p.abort()
	p.mu.Unlock()
}

// losePatience ends a run with Once that has been held up for too long.
func (p *process) losePatience() {
	p.mu.Lock()
	c, waited := p.status.Condition, time.Since(p.heldUp)
	lost := p.options.Once && (c.State == Standby || c.State == Suspended) && waited >= oncePatience
	p.mu.Unlock()
	if lost && p.stopping.Err() == nil {
		p.stopAs(Condition{State: Abended, Message: fmt.Sprintf("gave up after %s as %s: %s", oncePatience, c.Label(), c.Message)})
		p.abort()
	}
}

// background runs work until the returned function is called, which waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
