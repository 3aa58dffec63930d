package manager

import (
	"cmp"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	// defaultRetries and defaultWait serve a job that no AUTORESTART names.
	defaultRetries = 16
	defaultWait    = time.Minute
	maxDelay       = time.Hour
	// defaultReset is how long a group must run for its next failure not to be "in a row".
	defaultReset = 20 * time.Minute
)

// policy is what mgr.prm says of one group.
type policy struct {
	autoStart bool
	// restarts says that a failed run is tried again.
	restarts    bool
	retries     int
	wait, reset time.Duration
	// every is a job's interval, and 0 for a group that runs all the time.
	every time.Duration
}

func policyFor(settings *param.Manager, kind group.Kind, name string) policy {
	// A group whose file does not say what it is may be either.
	kinds := cmp.Or(
		map[group.Kind]param.Kind{group.Extract: param.KindExtract, group.Replicat: param.KindReplicat}[kind],
		param.KindExtract|param.KindReplicat)
	p := policy{retries: defaultRetries, wait: defaultWait, reset: defaultReset}
	p.autoStart = slices.ContainsFunc(settings.AutoStart, func(g param.Groups) bool { return g.Match(kinds, name) })
	for _, rule := range settings.AutoRestart {
		if rule.Match(kinds, name) {
			p.restarts, p.retries, p.wait, p.reset = true, rule.Retries, rule.Wait, cmp.Or(rule.Reset, defaultReset)
		}
	}
	for _, schedule := range settings.Schedules {
		if schedule.Group == name {
			p.restarts, p.every = true, schedule.Every
		}
	}
	return p
}

func (p policy) isJob() bool { return p.every > 0 }

// delay returns the wait after the nth failure in a row. It doubles up to an
// hour, or to the first wait if that is longer, and never passes a job's interval.
func (p policy) delay(failures int) time.Duration {
	limit := max(maxDelay, p.wait)
	if p.isJob() {
		limit = min(limit, p.every)
	}
	delay := p.wait
	for n := 1; n < failures && delay < limit; n++ {
		delay *= 2
	}
	return min(delay, limit)
}

// action is what the manager does to a group.
type action uint8

const (
	leave action = iota
	launch
	giveUp // mark it BROKEN
	forget // clear its failures
)

// ward decides when one group runs. It does no I/O and reads no clock.
type ward struct {
	policy
	status group.Status
	dates  dates
	// boot is when AUTOSTART is due, and zero once the group has run.
	boot time.Time
	// launched is when the manager last started a process, and child says that this one has not ended.
	launched time.Time
	child    bool
	// alive is when the group was last seen busy, which dates a kill better than its status does.
	alive time.Time
}

// dates are what is stored of a job.
type dates struct {
	// Added is when the job was first scheduled, and Last when its latest successful run began.
	Added time.Time `json:"added"`
	Last  time.Time `json:"last,omitzero"`
}

// observe takes in the group's status.
func (w *ward) observe(status group.Status, now time.Time) {
	wasBusy := w.busy()
	w.status = status
	if wasBusy || w.busy() {
		w.alive, w.boot = now, time.Time{}
	}
	if !w.isJob() {
		w.dates = dates{}
		return
	}
	if w.dates.Added.IsZero() {
		w.dates.Added = now
	}
	if status.Finished && !status.Active && !status.Started.Before(w.dates.Added) {
		w.dates.Last = status.Started
	}
}

// busy says that the group has a process, or is about to.
func (w *ward) busy() bool { return w.status.Active || w.child && w.status.Started.Before(w.launched) }

func (w *ward) failed() bool {
	return w.status.State == group.Abended || w.status.State == group.Aborted
}

// nextDate is when a job is due. Only a success moves it.
func (w *ward) nextDate() time.Time {
	if w.dates.Last.IsZero() {
		return w.dates.Added
	}
	return w.dates.Last.Add(w.every)
}

// plan returns what to do to the group next, and when.
func (w *ward) plan() (action, time.Time) {
	s := w.status
	switch {
	case w.busy():
		if s.State == group.Running && s.Failures > 0 && !w.isJob() {
			return forget, s.Started.Add(w.reset)
		}
	case s.Held, s.State == group.InError, s.State == group.Broken:
	case w.failed() && w.restarts:
		if s.Failures > 0 && s.Failures >= w.retries {
			return giveUp, s.Since
		}
		return launch, later(s.Since, later(w.alive, w.launched)).Add(w.delay(s.Failures))
	case w.isJob():
		// A run may end with neither success nor failure, and must not then be repeated at full speed.
		return launch, later(w.nextDate(), w.launched.Add(w.delay(1)))
	case w.autoStart && !w.boot.IsZero():
		return launch, w.boot
	}
	return leave, time.Time{}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
