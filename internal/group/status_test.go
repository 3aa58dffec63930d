package group

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/statefile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSilentProcessIsStaleThenAbortedThenBroken(t *testing.T) {
	g := Group{Home: home.At(t.TempDir()), Name: "rep1"}
	seat := must(g.takeSeat())
	last := time.Now().Add(-2 * time.Minute)
	err := statefile.Write(g.statusPath(), Status{Life: Life{}.enter(Condition{State: Running}, last), PID: 7, Updated: last})
	if err != nil {
		t.Fatal(err)
	}
	if s := must(g.Status(t.Context())); s.State != Running || !s.Stale || s.PID != 7 {
		t.Errorf("with its process: %+v", s)
	}
	if err := g.MarkBroken(); !errors.Is(err, ErrRunning) {
		t.Errorf("MarkBroken of a running group gives %v", err)
	}
	seat.leave()
	if s := must(g.Status(t.Context())); s.State != Aborted || s.Stale || s.PID != 0 || s.Failures != 1 {
		t.Errorf("without: %+v", s)
	}
	if err := errors.Join(g.MarkBroken(), g.Hold()); err != nil {
		t.Fatal(err)
	}
	if s := must(g.Status(t.Context())); s.State != Broken || s.Failures != 1 || !strings.Contains(s.Message, "cairn start rep1") {
		t.Errorf("given up: %+v", s)
	}
}

func TestSeizedSeat(t *testing.T) {
	g := Group{Home: home.At(t.TempDir()), Name: "rep1"}
	old := must(g.takeSeat())
	next := must(g.seizeSeat())
	if old.held() || !next.held() {
		t.Errorf("held by the old: %v, by the next: %v", old.held(), next.held())
	}
	old.leave()
	if !g.seatTaken() {
		t.Error("the old holder freed its successor's seat")
	}
	if next.leave(); g.seatTaken() {
		t.Error("the seat is still taken")
	}
}

func TestReportByTheClock(t *testing.T) {
	g := Group{Home: home.At(t.TempDir()), Name: "rep1"}
	r := &report{path: g.Home.Report(g.Name)}
	if err := r.begin(g); err != nil {
		t.Fatal(err)
	}
	defer r.close()
	at := func(hour, minute int) time.Time { return time.Date(2027, 1, 2, hour, minute, 0, 0, time.UTC) }
	r.schedule(param.Reporting{
		At: param.Calendar{{Hour: 11}}, Rollover: param.Calendar{{Hour: 12}},
		Count: param.Setting[param.ReportCount]{Value: param.ReportCount{Every: time.Hour, Rate: true}},
	}, at(10, 0))
	for _, step := range []struct {
		now               time.Time
		records           int64
		statistics, aging bool
	}{
		{at(10, 59), 100, false, false},
		{at(11, 0), 3600, true, false},
		{at(11, 1), 4000, false, false},
		{at(12, 0), 14400, false, true},
	} {
		r.count(step.records, step.now)
		if statistics, aging := r.due(step.now); statistics != step.statistics || aging != step.aging {
			t.Errorf("at %s: statistics %v, aging %v", step.now, statistics, aging)
		}
	}
	want := "*\n3600 records processed as of 2027-01-02 11:00:00 (rate 1,delta 1)\n" +
		"14400 records processed as of 2027-01-02 12:00:00 (rate 2,delta 3)\n"
	if text := string(must(os.ReadFile(r.path))); !strings.HasSuffix(text, want) {
		t.Errorf("the report is:\n%s", text)
	}
}
