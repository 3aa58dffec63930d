package manager

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func parseSettings(t *testing.T, text string) *param.Manager {
	t.Helper()
	f, err := param.Parse("/home", "dirprm/mgr.prm", text)
	if err != nil {
		t.Fatal(err)
	}
	return f.Manager
}

// world is a ward with a fake clock, and a pretended Replicat, rep1.
type world struct {
	ward
	now time.Time
}

func newWorld(t *testing.T, settings string) *world {
	w := &world{ward{policy: policyFor(parseSettings(t, settings), group.Replicat, "rep1"), boot: dawn}, dawn}
	w.become(group.Stopped)
	return w
}

func (w *world) become(state group.State) {
	s := w.status
	s.State, s.Active, s.Since, s.Finished = state, state.Active(), w.now, state == group.Stopped && s.Active
	switch state {
	case group.Running:
		s.Started = w.now
	case group.Abended, group.Aborted:
		s.Failures++
	case group.Stopped:
		s.Failures = 0
	}
	w.observe(s, w.now)
}

// run waits for the next launch, and lets the run last a while and end in a state. It returns the wait.
func (w *world) run(t *testing.T, lasts time.Duration, end group.State) time.Duration {
	t.Helper()
	act, due := w.plan()
	if act != launch {
		t.Fatalf("after %d failures the action is %d, not a launch", w.status.Failures, act)
	}
	wait := max(due.Sub(w.now), 0)
	w.now = w.now.Add(wait)
	w.launched = w.now
	w.become(group.Running)
	if act, _ := w.plan(); act == launch {
		t.Fatal("a running group is to be launched again")
	}
	w.now = w.now.Add(lasts)
	w.become(end)
	return wait
}

func TestBackOffTable(t *testing.T) {
	const m, s = time.Minute, time.Second
	for _, c := range []struct {
		settings string
		unit     time.Duration
		waits    []time.Duration
	}{
		{"AUTOSTART ER *\nAUTORESTART ER *", m, []time.Duration{1, 2, 4, 8, 16, 32, 60, 60, 60, 60, 60, 60, 60, 60, 60}},
		{"AUTOSTART ER *\nAUTORESTART ER *, RETRIES 4, WAITSECONDS 3", s, []time.Duration{3, 6, 12}},
		{"AUTOSTART ER *\nAUTORESTART ER *, RETRIES 9\nAUTORESTART REPLICAT r*, RETRIES 3, WAITMINUTES 45", m, []time.Duration{45, 60}},
		{"AUTOSTART ER *\nAUTORESTART ER *, RETRIES 1", m, nil},
		{"SCHEDULE rep1, EVERY 5 MINUTES", m, []time.Duration{1, 2, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5}},
		{"SCHEDULE rep1, EVERY 10 SECONDS\nAUTORESTART ER *, RETRIES 3", s, []time.Duration{10, 10}},
	} {
		for _, end := range []group.State{group.Abended, group.Aborted} {
			w := newWorld(t, c.settings)
			if first := w.run(t, s, end); first != 0 {
				t.Errorf("%q: the first start waits %s", c.settings, first)
			}
			var waits []time.Duration
			for range c.waits {
				waits = append(waits, w.run(t, s, end)/c.unit)
			}
			if act, _ := w.plan(); !slices.Equal(waits, c.waits) || act != giveUp {
				t.Errorf("%q: waits %d and then action %d, want %d and giving up", c.settings, waits, act, c.waits)
			}
		}
	}
}

func TestWhatStaysDown(t *testing.T) {
	for _, settings := range []string{"AUTOSTART ER *\nAUTORESTART ER *", "SCHEDULE rep1, EVERY 1 HOUR"} {
		for name, status := range map[string]group.Status{
			"stopped by hand": {Life: group.Life{Condition: group.Condition{State: group.Stopped}}, Held: true},
			"in error":        {Life: group.Life{Condition: group.Condition{State: group.InError}}},
			"broken":          {Life: group.Life{Condition: group.Condition{State: group.Broken}, Failures: 16}},
		} {
			w := newWorld(t, settings)
			w.observe(status, dawn)
			if act, _ := w.plan(); act != leave {
				t.Errorf("%q: a group that is %s gets action %d", settings, name, act)
			}
		}
	}
	for settings, end := range map[string]group.State{
		"AUTOSTART ER *":                        group.Aborted,
		"AUTOSTART ER *\nAUTORESTART EXTRACT *": group.Abended,
		"AUTOSTART ER *\nAUTORESTART ER *":      group.Stopped,
	} {
		w := newWorld(t, settings)
		w.run(t, time.Second, end)
		if act, _ := w.plan(); act != leave {
			t.Errorf("%q: a group that ended %s gets action %d", settings, end, act)
		}
	}
}

func TestFailuresAreForgottenAfterALongRun(t *testing.T) {
	w := newWorld(t, "AUTOSTART ER *\nAUTORESTART ER *, RESETMINUTES 7")
	w.run(t, time.Second, group.Abended)
	w.become(group.Running)
	if act, due := w.plan(); act != forget || due.Sub(w.now) != 7*time.Minute {
		t.Errorf("action %d after %s", act, due.Sub(w.now))
	}
}

func TestNextDateMovesOnlyOnSuccess(t *testing.T) {
	w := newWorld(t, "SCHEDULE rep1, EVERY 1 HOUR")
	expect := func(last, next time.Duration) {
		t.Helper()
		if job := w.job("rep1"); job.LastDate.Sub(dawn) != last || job.NextDate.Sub(dawn) != next {
			t.Errorf("last %s and next %s, want %s and %s after dawn", job.LastDate, job.NextDate, last, next)
		}
	}
	w.run(t, 10*time.Minute, group.Stopped)
	expect(0, time.Hour)
	w.run(t, 0, group.Abended)
	w.run(t, 0, group.Aborted)
	expect(0, time.Hour)
	w.run(t, 2*time.Hour, group.Stopped)
	expect(63*time.Minute, 123*time.Minute)
	if wait := w.run(t, 0, group.Stopped); wait != 0 {
		t.Errorf("an overdue job waits %s", wait)
	}
}

func TestProcessThatLeavesNoStatusIsNotLaunchedInALoop(t *testing.T) {
	w := newWorld(t, "SCHEDULE rep1, EVERY 1 HOUR")
	w.launched, w.child = dawn, true
	if act, _ := w.plan(); act != leave {
		t.Errorf("action %d while the process is on its way", act)
	}
	w.child = false
	if _, due := w.plan(); due.Sub(dawn) != time.Minute {
		t.Errorf("next launch after %s", due.Sub(dawn))
	}
}

func TestLagIsReportedOnCrossingAndThenEveryLagReport(t *testing.T) {
	settings := parseSettings(t, "LAGINFOMINUTES 1\nLAGCRITICALMINUTES 5\nLAGREPORTMINUTES 3")
	var watch lagWatch
	for minute, c := range []struct {
		lag  float64
		want string
	}{
		{10, ""}, {90, "info lag of REP1 (RUNNING) is 1m30s, over LAGINFO"}, {100, ""},
		{400, "warn lag of REP1 (RUNNING) is 6m40s, which is critical"}, {460, ""}, {520, ""}, {580, "warn lag"},
		{0, "info lag of REP1 (RUNNING) is 0s, back to normal"}, {0, ""}, {0, ""}, {0, ""},
	} {
		status := group.Status{Group: "rep1", LagSeconds: c.lag}
		status.State = group.Running
		level, remark := watch.remark(settings, status, dawn.Add(time.Duration(minute)*time.Minute))
		if (remark == "") != (c.want == "") || !strings.HasPrefix(level.String()+" "+remark, c.want) {
			t.Errorf("minute %d: %s %q, want %q", minute, level, remark, c.want)
		}
	}
}
