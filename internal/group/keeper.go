package group

import (
	"context"
	"errors"
	"time"

	"github.com/cairn-cdc/cairn/internal/statefile"
)

const (
	// A change reaches the files at once, but after each save the keeper rests
	// for saveEvery, or longer if saving would take over a restShare'th of its time.
	saveEvery = 100 * time.Millisecond
	restShare = 50
	maxRest   = time.Second
	// aliveEvery is how often the status is saved when nothing changes.
	aliveEvery = 10 * time.Second
)

// keep saves the status and counters off the path of commits, and does what is due by the clock.
func (p *process) keep(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	var (
		saved  time.Time
		took   time.Duration // by the last save
		rested = time.After(saveEvery)
		dirty  <-chan struct{}
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.options.Refresh:
			go func() { _ = p.refresh() }() // it logs its own outcome
		case <-rested:
			dirty = p.dirty
		case <-dirty:
			saved = time.Now()
			p.files.Lock()
			if p.seated() {
				p.save()
			}
			p.files.Unlock()
			before := took
			took = time.Since(saved)
			cost := min(before, took) // one slow save shows a busy machine, not a large file
			dirty, rested = nil, time.After(min(max(saveEvery, restShare*cost), maxRest))
		case now := <-tick.C:
			p.losePatience()
			p.succeed()
			p.reportWhenDue(now)
			if now.Sub(saved) >= aliveEvery {
				p.changed()
			}
		}
	}
}

// saveCounters saves counters that have changed, unless the files are in use.
// It must not wait for them: their holder may be waiting for the control socket to close.
func (p *process) saveCounters() {
	if !p.files.TryLock() {
		return
	}
	defer p.files.Unlock()
	p.mu.Lock()
	counted := p.counted
	p.mu.Unlock()
	if counted && p.seat != nil && p.seat.held() {
		p.save()
	}
}

// succeed takes the seat if the process that had it has gone.
func (p *process) succeed() {
	p.files.Lock()
	defer p.files.Unlock()
	if p.seated() {
		return
	}
	if seat, err := p.takeSeat(); err == nil {
		if err := p.sit(seat); err != nil {
			p.log.Warn("cannot show this process's status: " + err.Error())
		}
	}
}

// save writes the status, and the counters if they have changed. The caller
// holds files and the seat. A failure, as on a full disk, holds up nothing else.
func (p *process) save() {
	p.mu.Lock()
	counted := p.counted
	p.counted = false
	p.mu.Unlock()
	var err error
	if counted {
		snapshot := p.count().Snapshot(time.Now())
		err = statefile.Cache(p.statsPath(), snapshot)
		for _, t := range snapshot.Tables {
			if remark := t.Remark(); remark != "" && p.report.lacks("collisions in "+t.Target) {
				p.log.Warn(remark)
			}
		}
	}
	status := p.snapshot()
	p.mark(status)
	if err = errors.Join(err, statefile.Cache(p.statusPath(), status)); err != nil {
		p.mu.Lock()
		p.counted = true
		p.mu.Unlock()
		if !p.unsaved {
			p.log.Warn("cannot save the status and counters: " + err.Error())
		}
	}
	p.unsaved = err != nil
}
