package group

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/logging"
)

// applying is the message of a Replicat that is at work and not held up.
const applying = "applying transactions"

// observer is the apply.Observer of one session.
type observer struct {
	*replicat
	plan *plan
	// resumed is what to log if a commit shows that a fault has passed.
	resumed string
	// seqno is the trail file of the last commit.
	seqno int64
}

func (o *observer) Bound(r *apply.Route) { o.p.report.route(r) }

func (o *observer) Followed(message string) { o.p.log.Info(message) }

func (o *observer) Committed(c apply.Commit) {
	o.p.resume(o.resumed)
	for i := range c.Tables {
		o.discards.Add(c.Tables[i].Discards)
	}
	if c.Transactions > 0 {
		o.begun.Store(true)
	}
	o.p.committed(c)
	if at := c.Checkpoint.Position; at.Seqno != o.seqno {
		o.seqno = at.Seqno
		o.p.report.note(fmt.Sprintf("Switched to trail file %d of %s.", at.Seqno, o.plan.TrailPath))
	}
}

func (o *observer) Progress(progress apply.Progress) {
	p, now := o.p, time.Now()
	substate, message := Processing, applying
	switch {
	case progress.Retry != nil:
		message = logging.Escape(fmt.Sprintf("retry %d under %s is due at %s, after %s",
			progress.Attempt, progress.Retry.Rule.Action, progress.Until.Format(time.TimeOnly), progress.Retry))
	case !progress.Until.IsZero():
		message = "waiting on deferred apply until " + progress.Until.Local().Format(time.DateTime)
	case progress.Oldest.IsZero():
		substate, message = Idle, idleMessages[Replicat]
	}
	p.mu.Lock()
	p.status.Oldest, p.status.Pending = progress.Oldest, progress.Records
	p.work(substate, message, now)
	p.mu.Unlock()
	p.changed()
	// Logging the 1st, 2nd, 4th... retry keeps a long wait from filling the log.
	if n := progress.Attempt; progress.Retry != nil && n&(n-1) == 0 {
		p.log.Warn(message)
	}
}

func (o *observer) FellBack(cause error) {
	o.p.mu.Lock()
	o.p.counters.AddFallback()
	o.p.counted = true
	o.p.mu.Unlock()
	if n := o.fallbacks.Add(1); n&(n-1) == 0 {
		o.p.report.note(fmt.Sprintf("Batch rolled back to be narrowed down (%s time): %v", humanize.Ordinal(int(n)), cause))
	}
}
