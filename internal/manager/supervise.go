package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/internal/systemd"
)

const (
	// lookEvery is how soon the manager sees a change in a group that is not its child.
	lookEvery = time.Second
	// restAfter is how long a group is left alone after an action failed, or was a unit's to take.
	restAfter = 10 * time.Second
)

// member is a group, with what the manager knows of it.
type member struct {
	group.Group
	ward
	kind group.Kind
	// unit is the one that supervised it when the manager last meant to act.
	unit systemd.Unit
	// unreadable says that its status could not be had, so nothing is done to it.
	unreadable bool
	resting    time.Time
	remark     string
}

// supervise does a round whenever something may be due.
func (m *manager) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		next := m.round(ctx)
		select {
		case <-ctx.Done():
		case <-m.changed:
		case <-time.After(time.Until(next)):
		}
	}
}

// awaitRound returns unless a round is stuck.
func (m *manager) awaitRound() {
	m.mu.Lock()
	defer m.mu.Unlock()
}

// round looks at every group, does what is due, oldest first, and returns when to look again.
func (m *manager) round(ctx context.Context) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enrol()
	members := slices.Collect(maps.Values(m.groups))
	now := time.Now()
	var looks sync.WaitGroup
	for _, g := range members {
		looks.Go(func() { m.look(ctx, g, now) }) // a paused process is slow to answer
	}
	looks.Wait()
	m.storeDates()

	slices.SortFunc(members, func(a, b *member) int {
		_, dueA := a.plan()
		_, dueB := b.plan()
		return cmp.Or(dueA.Compare(dueB), cmp.Compare(a.Name, b.Name))
	})
	next := now.Add(lookEvery)
	for _, g := range members {
		act, due := g.plan()
		switch due = later(due, g.resting); {
		case act == leave, g.unreadable, ctx.Err() != nil, act == launch && g.isJob() && m.queueIsFull():
		case due.After(now):
			if due.Before(next) {
				next = due
			}
		default:
			if err := m.perform(ctx, g, act); err != nil && ctx.Err() == nil && !errors.Is(err, group.ErrRunning) {
				m.complain(g, err.Error())
				g.resting = now.Add(restAfter)
			}
		}
	}
	return next
}

// enrol brings the members in line with the home's groups.
func (m *manager) enrol() {
	groups, err := group.List(m.home, "*")
	if err != nil {
		m.log.Error("cannot list the groups: " + err.Error())
		return
	}
	members := make(map[string]*member, len(groups))
	for _, g := range groups {
		members[g.Name] = cmp.Or(m.groups[g.Name], &member{Group: g, dates: m.stored[g.Name]})
	}
	m.groups = members
}

// look reads a group's status, and logs a change that the group may not have lived to log.
func (m *manager) look(ctx context.Context, g *member, now time.Time) {
	read := g.Life
	if g.kind == "" {
		read = g.Status // which finds the kind in the parameters
	}
	status, err := read(ctx)
	if g.unreadable = err != nil; g.unreadable {
		m.complain(g, err.Error())
		return
	}
	old := g.status
	g.kind = cmp.Or(status.Kind, g.kind)
	g.policy = policyFor(m.settings.Load(), g.kind, g.Name)
	g.observe(status, now)
	if status.Active || !status.Error || status.State == old.State && status.Started.Equal(old.Started) {
		return
	}
	news := fmt.Sprintf("%s is %s: %s", g.Group, status.Label(), status.Message)
	if retry, due := g.retry(); due {
		news = strings.TrimSuffix(news, ".") + "; " + retry.String()
	}
	m.log.Warn(news)
}

// retry returns the manager's plan for a group that has failed, if it has one.
func (g *member) retry() (_ Retry, due bool) {
	act, at := g.plan()
	return Retry{At: at, Failures: g.status.Failures, Limit: g.retries}, act == launch && g.failed() && g.restarts && g.unit == ""
}

// retries returns the restarts that the manager is counting down to, by group.
func (m *manager) retries() map[string]Retry {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]Retry{}
	for name, g := range m.groups {
		if retry, due := g.retry(); due {
			all[name] = retry
		}
	}
	return all
}

// complain logs a remark on a group, unless it is the same as the last.
func (m *manager) complain(g *member, remark string) {
	if remark != g.remark {
		m.log.Warn(g.String() + ": " + remark)
	}
	g.remark = remark
}

func (m *manager) queueIsFull() bool {
	limit, running := m.settings.Load().JobQueueProcesses, 0
	for _, g := range m.groups {
		if g.isJob() && g.busy() {
			running++
		}
	}
	return limit.Given() && running >= limit.Value
}

func (m *manager) perform(ctx context.Context, g *member, act action) error {
	if act == forget {
		return g.ResetFailures(ctx)
	}
	unit, err := systemd.GroupUnit(ctx, m.home, g.Name)
	if err != nil {
		return err
	}
	if g.unit = unit; unit != "" {
		g.boot = time.Time{}
		return fmt.Errorf("%s supervises it, so the manager does not", unit)
	}
	// An operator may have stopped or started the group since the round began.
	m.look(ctx, g, time.Now())
	if still, _ := g.plan(); still != act || g.unreadable {
		return nil
	}
	if act == giveUp {
		m.wake()
		return g.MarkBroken()
	}
	return m.launch(g)
}

func (m *manager) launch(g *member) error {
	var flags []string
	if g.isJob() {
		flags = []string{"--once"}
	}
	launched := time.Now()
	ended, err := g.Spawn(flags...)
	if err != nil {
		return err
	}
	g.launched, g.child, g.boot, g.remark = launched, true, time.Time{}, ""
	m.log.Info(strings.Join(append([]string{"starting", g.String()}, flags...), " "))
	go func() {
		err := <-ended
		m.mu.Lock()
		defer m.mu.Unlock()
		if g.launched.Equal(launched) {
			g.child = false
			if m.look(context.Background(), g, time.Now()); err != nil && g.status.Started.Before(launched) {
				m.complain(g, fmt.Sprintf("its process ended before it had a status (%v); see %s", err, g.OutputPath()))
			}
		}
		m.wake()
	}()
	return nil
}

// launchOnRequest starts a group for an operator. A job runs once, at once.
func (m *manager) launchOnRequest(ctx context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enrol()
	g := m.groups[name]
	if g == nil {
		return fmt.Errorf("there is no group %q", name)
	}
	if m.look(ctx, g, time.Now()); g.busy() {
		return nil
	}
	return m.launch(g)
}

// holdOnRequest holds a group down for an operator, unless it turns out to have a process.
func (m *manager) holdOnRequest(ctx context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	g := m.groups[name]
	if g == nil {
		return nil
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		if m.look(ctx, g, time.Now()); !g.busy() || g.status.Active || time.Since(g.launched) > restAfter {
			return g.Hold()
		}
	}
}

// storeDates saves the jobs' dates if they have changed.
func (m *manager) storeDates() {
	current := map[string]dates{}
	for name, g := range m.groups {
		if !g.dates.Added.IsZero() {
			current[name] = g.dates
		}
	}
	if maps.EqualFunc(current, m.stored, func(a, b dates) bool { return a.Added.Equal(b.Added) && a.Last.Equal(b.Last) }) {
		return
	}
	if err := statefile.Write(datesPath(m.home), current); err != nil {
		m.log.Error("cannot save the jobs' dates: " + err.Error())
	}
	m.stored = current
}
