package stats

import (
	"slices"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

var (
	orders = trail.Name{Schema: "public", Table: "orders"}
	// evening is in a zone whose hours do not begin with UTC's.
	evening = time.Date(2027, 1, 2, 22, 50, 0, 0, time.FixedZone("India", 5*3600+1800))
)

func inserts(n int64) apply.Commit {
	return apply.Commit{
		Transactions: 1, Records: n, Took: 3 * time.Millisecond,
		Tables: []apply.TableCounts{{Source: orders, Target: orders, Inserts: n}},
		Errors: []apply.ErrorCount{{Target: orders, Number: errpolicy.RowMissing, Action: errpolicy.Ignore, Count: 1}},
	}
}

func TestPeriodsAcrossRestarts(t *testing.T) {
	c, now := Resume(Snapshot{}, evening), evening
	for _, step := range []struct {
		name  string
		later time.Duration
		do    func()
		want  [4]int64 // total, daily, hourly, latest
	}{
		{"first commit", 0, func() { c.Add(inserts(1), now) }, [4]int64{1, 1, 1, 1}},
		{"next hour", 15 * time.Minute, func() { c.Add(inserts(2), now) }, [4]int64{3, 3, 2, 3}},
		{"reset", time.Minute, func() { c.Reset(now) }, [4]int64{3, 3, 2, 0}},
		{"restart", 40 * time.Minute, func() { c = Resume(c.Snapshot(now), now); c.Add(inserts(4), now) }, [4]int64{7, 7, 6, 4}},
		{"idle past midnight", 20 * time.Minute, func() {}, [4]int64{7, 0, 0, 4}},
	} {
		now = now.Add(step.later)
		step.do()
		tables := c.Snapshot(now).Tables
		row := tables[0]
		got := [4]int64{row.Total.Inserts, row.Daily.Inserts, row.Hourly.Inserts, row.Latest.Inserts}
		if got != step.want || len(tables) != 1 {
			t.Errorf("%s: got %v in %d tables, want %v", step.name, got, len(tables), step.want)
		}
	}
	s := c.Snapshot(now)
	if got := s.Since.Hourly.Format(time.DateTime); got != "2027-01-03 00:00:00" {
		t.Errorf("the hour began at %s", got)
	}
	if want := []Error{{"public.orders", 1403, "IGNORE", 3}}; !slices.Equal(s.Errors, want) {
		t.Errorf("errors are %v", s.Errors)
	}
	if h := s.BatchRecords; h.Count != 3 || h.Sum != 7 || h.Counts[0] != 1 || h.Counts[1] != 3 {
		t.Errorf("batch sizes are %+v", h)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	c, commit := Resume(Snapshot{}, evening), inserts(1)
	if n := testing.AllocsPerRun(100, func() { c.Add(commit, evening) }); n != 0 {
		t.Errorf("%v allocations for a commit", n)
	}
}

func TestRemark(t *testing.T) {
	for counts, want := range map[apply.Counts]bool{
		{Updates: 100, UpdateCollisions: 90}: true,
		{Updates: 100, UpdateCollisions: 9}:  false,
		{Inserts: 1, InsertCollisions: 1}:    false,
	} {
		if got := (Table{Daily: counts, Latest: counts}).Remark(); (got != "") != want {
			t.Errorf("%+v gives %q", counts, got)
		}
	}
}
