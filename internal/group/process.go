package group

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/control"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/internal/stats"
)

// process is one run of a group. The goroutine of Run does the work, one keeps
// the files up to date, and the control socket's answer requests.
type process struct {
	Group
	options Options
	began   time.Time
	// log writes to Options.Log and to the report.
	log    *zap.Logger
	report *report
	// dirty wakes the keeper of the files, and restated the heartbeat.
	dirty, restated chan struct{}

	// stopping ends on a request to stop, and aborting when the open transaction is to be rolled back.
	stopping, aborting context.Context
	stop, abort        context.CancelFunc

	// reloading orders the changes of plan.
	reloading sync.Mutex

	// files guards the seat and all that it gives the right to. It is taken before mu.
	files  sync.Mutex
	seat   *seat // nil while another process of this home has it
	server *control.Server
	// unsaved says that the last save failed.
	unsaved bool
	// marked is the mark last left beside the trail.
	marked Reader

	mu       sync.Mutex // guards all that follows, and is never held during I/O
	status   Status
	counters *stats.Counters
	// counted says that the counters have changed since they were saved.
	counted bool
	current *plan
	session *session
	// stopped is the condition to end in, once a stop has been asked for.
	stopped Condition
	// heldUp is since when the group has been unable to work, or zero.
	heldUp time.Time
	// doing is what the session is at, which shows while the group is RUNNING.
	doing Condition
	// moved is when the open work last showed progress.
	moved time.Time
	// events wait for a connection to the target's trace.
	events []apply.TraceEvent
}

func newProcess(g Group, o Options) (*process, error) {
	if err := g.Exists(); err != nil {
		return nil, err
	}
	now := time.Now()
	p := &process{
		Group: g, options: o, began: now, heldUp: now, report: &report{path: g.Home.Report(g.Name)},
		dirty: make(chan struct{}, 1), restated: make(chan struct{}, 1), counters: stats.Resume(stats.Snapshot{}, now),
	}
	p.log = logging.New(o.Log, p.report)
	p.aborting, p.abort = context.WithCancel(context.Background())
	p.stopping, p.stop = context.WithCancel(p.aborting)
	host, _ := os.Hostname() // only tells hosts apart
	p.status = Status{Group: g.Name, PID: os.Getpid(), Host: host}
	p.status.Life = Life{}.enter(Condition{State: Starting, Message: "reading the parameters and logging in"}, now)

	seat, err := g.awaitSeat()
	if errors.Is(err, ErrRunning) && !o.UnlessRunning {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	left, err := statefile.Read[apply.Start](g.startPath())
	if err != nil && !errors.Is(err, statefile.ErrDamaged) {
		seat.leave()
		return nil, err
	}
	if left != (apply.Start{}) {
		p.options.Start = left
		_ = os.Remove(g.startPath())
	}
	p.files.Lock()
	defer p.files.Unlock()
	return p, p.sit(seat)
}

// sit makes this the process that the home shows and steers. It goes on from
// the status and the counters that the last one left. The caller holds files.
func (p *process) sit(seat *seat) error {
	stored, errStatus := p.storedStatus()
	counters, errStats := p.storedCounters()
	if err := errors.Join(errStatus, errStats); err != nil {
		seat.leave()
		return err
	}
	p.mu.Lock()
	s := &p.status
	s.Life = stored.vanished().enter(s.Condition, time.Now())
	s.Place, s.RetainedBytes, p.counters = stored.Place, stored.RetainedBytes, counters
	plan := p.current
	p.mu.Unlock()

	// The socket comes first, so that whoever sees an active status can reach the process.
	server, err := control.Serve(p.socketPath(), p.answer)
	if err != nil {
		seat.leave()
		return err
	}
	p.seat, p.server = seat, server
	p.save()
	if err := p.report.begin(p.Group); err != nil {
		p.log.Warn("there will be no report: " + err.Error())
	}
	if plan != nil {
		p.report.parameters(plan.File)
	}
	if stored.Active {
		p.log.Warn(stored.vanished().Message)
		p.trace(apply.TraceEvent{Status: string(Aborted), Message: stored.vanished().Message})
	}
	return nil
}

// rise gives the seat up. The caller holds files.
func (p *process) rise() {
	p.report.close()
	p.server.Close()
	p.seat.leave()
	p.seat, p.server = nil, nil
}

// own takes the seat, for a process that has become the group's owner.
func (p *process) own() error {
	p.files.Lock()
	defer p.files.Unlock()
	if p.seated() {
		return nil
	}
	seat, err := p.seizeSeat()
	if err != nil {
		return err
	}
	return p.sit(seat)
}

// seated reports whether the process still has the seat. The caller holds files.
func (p *process) seated() bool {
	if p.seat != nil && !p.seat.held() {
		p.rise()
	}
	return p.seat != nil
}

// finish records how the process ended.
func (p *process) finish(end Condition) {
	p.abort()
	p.mu.Lock()
	s := &p.status
	s.Life = s.enter(end, time.Now())
	*s = s.vanished()
	s.Finished = end.State == Stopped && p.stopped.State == ""
	p.mu.Unlock()

	p.writeStatistics()
	if end.State == Stopped {
		p.log.Info(end.Label() + ": " + end.Message)
	} else { // the caller shows the error
		logging.New(p.report).Error(end.Label() + ": " + end.Message)
	}
	p.files.Lock()
	defer p.files.Unlock()
	if p.seated() {
		p.save()
		_ = os.Remove(p.socketPath())
		p.rise()
	}
}

// enter moves the group into a condition. A change of state is logged and traced.
func (p *process) enter(c Condition) {
	p.mu.Lock()
	same := c == p.status.Condition
	news := p.enterLocked(c)
	p.mu.Unlock()
	if !same {
		p.announce(c, news)
	}
}

func (p *process) enterLocked(c Condition) (news bool) {
	old, now := p.status.Condition, time.Now()
	p.status.Life = p.status.enter(c, now)
	if c.State == Running {
		p.heldUp = time.Time{}
		return old.State != Running
	}
	if p.heldUp.IsZero() {
		p.heldUp = now
	}
	p.status.Oldest, p.status.Pending = time.Time{}, 0
	return c.Label() != old.Label()
}

func (p *process) announce(c Condition, news bool) {
	p.changed()
	if !news {
		return
	}
	if c.State.Faulty() {
		p.log.Warn(c.Label() + ": " + c.Message)
	} else {
		p.log.Info(string(c.State) + ": " + c.Message)
	}
	p.trace(c.event())
}

func (c Condition) event() apply.TraceEvent {
	return apply.TraceEvent{Status: string(c.State), Substatus: string(c.Substate), Message: c.Message}
}

// maxEvents bounds the events that wait for the target; the oldest give way.
const maxEvents = 32

// trace queues an event for cairn_trace.
func (p *process) trace(e apply.TraceEvent) {
	e.Time = time.Now()
	p.mu.Lock()
	if e.Status != dataError {
		e.Position = p.status.Position
	}
	p.events = append(p.events[max(0, len(p.events)+1-maxEvents):], e)
	p.mu.Unlock()
	wake(p.restated)
}

func (p *process) changed() { wake(p.dirty) }

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// stallAfter is how long work may show no progress before the status says so.
const stallAfter = 3 * time.Second

// snapshot returns the status as of now.
func (p *process) snapshot() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.status
	s.Updated = time.Now()
	if still := s.Updated.Sub(p.moved); s.Message == applying && still > stallAfter {
		s.Message = "waiting for the target, which has not answered for " + still.Truncate(time.Second).String() +
			": look there for a lock or a slow statement"
	}
	return s
}

func (p *process) plan() *plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *process) count() *stats.Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counters
}
