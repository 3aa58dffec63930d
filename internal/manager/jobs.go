package manager

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/statefile"
)

// Job is where a scheduled group stands. A date is nil if there is none.
type Job struct {
	Group string `json:"group"`
	group.Condition
	IntervalSeconds float64 `json:"interval_seconds"`
	// LastDate is when the latest successful run began, and ThisDate the one under way.
	LastDate *time.Time `json:"last_date"`
	ThisDate *time.Time `json:"this_date"`
	// NextDate is when the job is, or was, due. Only a success moves it.
	NextDate *time.Time `json:"next_date"`
	// RetryDate is when a failed job is tried again.
	RetryDate *time.Time `json:"retry_date"`
	Failures  int        `json:"failures"`
	Broken    bool       `json:"broken"`
	// Held says that an operator stopped the job, so it does not run until started.
	Held bool `json:"stopped_by_hand"`
}

// Jobs returns the home's scheduled groups in order of name, whether the manager runs or not.
func Jobs(ctx context.Context, h home.Home) ([]Job, error) {
	file, err := Settings(h)
	if err != nil {
		return nil, err
	}
	stored, err := readDates(h)
	if err != nil {
		return nil, err
	}
	jobs := []Job{}
	for _, schedule := range file.Manager.Schedules {
		g, err := group.Named(h, schedule.Group)
		if err != nil {
			return nil, err
		}
		status, err := g.Life(ctx)
		if err != nil {
			return nil, err
		}
		if err := g.Exists(); err != nil {
			status.Condition = group.Condition{State: group.InError, Substate: group.Misconfigured, Message: err.Error()}
		}
		w := ward{policy: policyFor(file.Manager, status.Kind, g.Name), dates: stored[g.Name]}
		w.observe(status, time.Now())
		jobs = append(jobs, w.job(g.Name))
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Group, b.Group) })
	return jobs, nil
}

func (w *ward) job(name string) Job {
	s := w.status
	job := Job{
		Group: name, Condition: s.Condition, IntervalSeconds: w.every.Seconds(), NextDate: new(w.nextDate()),
		Failures: s.Failures, Broken: s.State == group.Broken, Held: s.Held,
	}
	if !w.dates.Last.IsZero() {
		job.LastDate = new(w.dates.Last)
	}
	if s.Active {
		job.ThisDate = new(s.Started)
	}
	if act, due := w.plan(); act == launch && w.failed() {
		job.RetryDate = new(due)
	}
	return job
}

func datesPath(h home.Home) string { return h.Path("dirchk/mgr.jobs") }

// readDates takes a damaged file for an empty one, which only makes the jobs due now.
func readDates(h home.Home) (map[string]dates, error) {
	stored, err := statefile.Read[map[string]dates](datesPath(h))
	if errors.Is(err, statefile.ErrDamaged) {
		return nil, nil
	}
	return stored, err
}
