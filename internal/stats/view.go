package stats

import (
	"fmt"
	"io"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/logging"
)

// Period is one of the spans over which a table's changes are counted.
type Period string

// The periods.
const (
	Total  Period = "Total"
	Daily  Period = "Daily"
	Hourly Period = "Hourly"
	Latest Period = "Latest"
)

// Periods lists them all, in the order that GGSCI shows them.
var Periods = []Period{Total, Daily, Hourly, Latest}

func (p Period) of(t Table, s Since) (apply.Counts, time.Time) {
	switch p {
	case Daily:
		return t.Daily, s.Daily
	case Hourly:
		return t.Hourly, s.Hourly
	case Latest:
		return t.Latest, s.Latest
	default:
		return t.Total, s.Total
	}
}

// View writes counters as GGSCI's STATS does.
type View struct {
	Periods []Period
	// Per, if set, shows rates for each span of this length instead of counts.
	Per time.Duration
}

// Write writes a block for each table.
func (v View) Write(w io.Writer, s Snapshot, now time.Time) {
	for _, t := range s.Tables {
		heading := fmt.Sprintf("Replicating from %s to %s:", t.Source, t.Target)
		if t.Target == "" {
			heading = fmt.Sprintf("Extracting from %s:", t.Source)
		}
		fmt.Fprintf(w, "\n%s\n", logging.Escape(heading))
		v.WritePeriods(w, t, s.Since, now)
		if remark := t.Remark(); remark != "" {
			fmt.Fprintf(w, "\nWARNING: %s\n", logging.Escape(remark))
		}
	}
}

// WritePeriods writes one table's counts.
func (v View) WritePeriods(w io.Writer, t Table, since Since, now time.Time) {
	for _, period := range v.Periods {
		counts, began := period.of(t, since)
		fmt.Fprintf(w, "\n*** %s statistics since %s ***\n", period, began.Local().Format(time.DateTime))
		unit, scale := "", 1.0
		if v.Per > 0 {
			unit, scale = units[v.Per], v.Per.Seconds()/max(now.Sub(began), time.Second).Seconds()
		}
		for _, l := range lines(counts) {
			if l.always || l.count != 0 {
				fmt.Fprintf(w, "        %-40s %16.2f\n", "Total "+l.name+unit, float64(l.count)*scale)
			}
		}
	}
}

var units = map[time.Duration]string{time.Second: "/second", time.Minute: "/minute", time.Hour: "/hour"}

type line struct {
	name   string
	count  int64
	always bool
}

func lines(c apply.Counts) []line {
	return []line{
		{name: "inserts", count: c.Inserts, always: true},
		{name: "updates", count: c.Updates, always: true},
		{name: "deletes", count: c.Deletes, always: true},
		{name: "upserts", always: true}, // a trail has none, but scripts that read GGSCI's output expect the line
		{name: "truncates", count: c.Truncates},
		{name: "procedure calls", count: c.Calls},
		{name: "discards", count: c.Discards, always: true},
		{name: "ignores", count: c.Ignores, always: true},
		{name: "operations", count: operations(c), always: true},
		{name: "exceptions", count: c.Exceptions},
		{name: "filtered", count: c.Filtered},
		{name: "insert collisions", count: c.InsertCollisions},
		{name: "update collisions", count: c.UpdateCollisions},
		{name: "delete collisions", count: c.DeleteCollisions},
		{name: "INSERTROWEXISTS conflicts", count: c.Conflicts[apply.InsertRowExists]},
		{name: "UPDATEROWEXISTS conflicts", count: c.Conflicts[apply.UpdateRowExists]},
		{name: "UPDATEROWMISSING conflicts", count: c.Conflicts[apply.UpdateRowMissing]},
		{name: "DELETEROWEXISTS conflicts", count: c.Conflicts[apply.DeleteRowExists]},
		{name: "DELETEROWMISSING conflicts", count: c.Conflicts[apply.DeleteRowMissing]},
	}
}

func operations(c apply.Counts) int64 {
	return c.Inserts + c.Updates + c.Deletes + c.Truncates + c.Calls
}

// Collisions are worth a remark from fewCollisions on, if they are highShare percent of the operations.
const (
	fewCollisions = 5
	highShare     = 25
)

// Remark points out a high share of collisions today or since the last reset, whichever is shorter. It is otherwise empty.
func (t Table) Remark() string {
	c := t.Latest
	if operations(t.Daily) < operations(c) {
		c = t.Daily
	}
	collisions, all := c.InsertCollisions+c.UpdateCollisions+c.DeleteCollisions, operations(c)
	if collisions < fewCollisions || collisions*100 < all*highShare {
		return ""
	}
	return fmt.Sprintf("high share of collisions on %s: %d%% of its recent operations (%d of %d). "+
		"The target has drifted from the source, and collision handling hides that.",
		t.Target, collisions*100/max(all, 1), collisions, all)
}

// Sum adds up all the tables.
func (s Snapshot) Sum() Table {
	var sum Table
	for _, t := range s.Tables {
		sum.Total.Add(t.Total)
		sum.Daily.Add(t.Daily)
		sum.Hourly.Add(t.Hourly)
		sum.Latest.Add(t.Latest)
	}
	return sum
}
