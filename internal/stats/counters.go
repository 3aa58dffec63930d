// Package stats counts what a group has committed, and shows the counts to Prometheus.
//
// Totals only rise, across restarts too. The daily and hourly counts begin
// again by the local clock, and the latest ones on request.
package stats

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Snapshot is a group's counters at one moment.
type Snapshot struct {
	Since  Since   `json:"since"`
	Tables []Table `json:"tables"`
	Errors []Error `json:"errors"`
	// Transactions and Records count what was read from the source, mapped or not.
	Transactions int64 `json:"transactions"`
	Records      int64 `json:"records"`
	// Duplicates counts the transactions passed over as applied before, or by a start option.
	Duplicates int64 `json:"duplicates"`
	// Fallbacks counts the batches that were rolled back to be narrowed down.
	Fallbacks int64 `json:"fallbacks"`
	// BatchRecords and CommitSeconds describe the commits that had records.
	BatchRecords  Histogram `json:"batch_records"`
	CommitSeconds Histogram `json:"commit_seconds"`
}

// Since says when each period began.
type Since struct {
	Total  time.Time `json:"total"`
	Daily  time.Time `json:"daily"`
	Hourly time.Time `json:"hourly"`
	Latest time.Time `json:"latest"`
}

// Table holds the counts for one pair of tables. An Extract's have no target.
type Table struct {
	Source string       `json:"source"`
	Target string       `json:"target"`
	Total  apply.Counts `json:"total"`
	Daily  apply.Counts `json:"daily"`
	Hourly apply.Counts `json:"hourly"`
	Latest apply.Counts `json:"latest"`
}

// Error is how often a rule has taken one action on one error.
type Error struct {
	Target string           `json:"target"`
	Code   errpolicy.Number `json:"code"`
	Action string           `json:"action"`
	Count  int64            `json:"count"`
}

// Counters adds up commits. It is safe for concurrent use.
type Counters struct {
	mu  sync.Mutex
	all Snapshot
	// tables and errors index all's lists. A pair seen before costs no allocation.
	tables   map[[2]trail.Name]int
	errors   map[apply.ErrorCount]int
	nextHour time.Time
}

// Resume returns counters that go on from a snapshot, which may be the zero one.
func Resume(from Snapshot, now time.Time) *Counters {
	if from.Since.Total.IsZero() {
		from.Since = Since{now, now, now, now}
	}
	from.BatchRecords = from.BatchRecords.withBounds(batchBounds)
	from.CommitSeconds = from.CommitSeconds.withBounds(secondsBounds)
	return &Counters{all: from.clone(), tables: map[[2]trail.Name]int{}, errors: map[apply.ErrorCount]int{}}
}

// Add counts one commit.
func (c *Counters) Add(commit apply.Commit, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.roll(now)
	c.all.Transactions += commit.Transactions
	c.all.Records += commit.Records
	c.all.Duplicates += commit.Duplicates
	if commit.Records > 0 {
		c.all.BatchRecords.observe(float64(commit.Records))
		c.all.CommitSeconds.observe(commit.Took.Seconds())
	}
	for _, counts := range commit.Tables {
		t := c.table(counts.Source, counts.Target)
		t.Total.Add(counts.Counts)
		t.Daily.Add(counts.Counts)
		t.Hourly.Add(counts.Counts)
		t.Latest.Add(counts.Counts)
	}
	for _, e := range commit.Errors {
		c.addError(e)
	}
}

// AddError counts an error that no commit reports, as one that ends the run.
func (c *Counters) AddError(e apply.ErrorCount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addError(e)
}

// AddFallback counts a batch that was rolled back.
func (c *Counters) AddFallback() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all.Fallbacks++
}

// Reset begins the latest period again.
func (c *Counters) Reset(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all.Since.Latest = now
	for i := range c.all.Tables {
		c.all.Tables[i].Latest = apply.Counts{}
	}
}

// Snapshot returns the counts, with tables in order of name.
func (c *Counters) Snapshot(now time.Time) Snapshot {
	c.mu.Lock()
	c.roll(now)
	s := c.all.clone()
	c.mu.Unlock()
	slices.SortFunc(s.Tables, func(a, b Table) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	})
	return s
}

func (s Snapshot) clone() Snapshot {
	s.Tables = append([]Table{}, s.Tables...)
	s.Errors = append([]Error{}, s.Errors...)
	s.BatchRecords.Counts = slices.Clone(s.BatchRecords.Counts)
	s.CommitSeconds.Counts = slices.Clone(s.CommitSeconds.Counts)
	return s
}

// roll begins a new hour or day if the clock has entered one.
func (c *Counters) roll(now time.Time) {
	if now.Before(c.nextHour) {
		return
	}
	// Truncate would round in UTC, and some zones are half an hour off it.
	intoHour := time.Duration(now.Minute()*60+now.Second())*time.Second + time.Duration(now.Nanosecond())
	hour := now.Round(0).Add(-intoHour)
	day := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	c.nextHour = hour.Add(time.Hour)
	if c.all.Since.Hourly.Before(hour) {
		c.all.Since.Hourly = hour
		for i := range c.all.Tables {
			c.all.Tables[i].Hourly = apply.Counts{}
		}
	}
	if c.all.Since.Daily.Before(day) {
		c.all.Since.Daily = day
		for i := range c.all.Tables {
			c.all.Tables[i].Daily = apply.Counts{}
		}
	}
}

func (c *Counters) table(source, target trail.Name) *Table {
	key := [2]trail.Name{source, target}
	i, known := c.tables[key]
	if !known {
		fresh := Table{Source: source.String(), Target: target.String()}
		i = slices.IndexFunc(c.all.Tables, func(t Table) bool { return t.Source == fresh.Source && t.Target == fresh.Target })
		if i < 0 {
			i, c.all.Tables = len(c.all.Tables), append(c.all.Tables, fresh)
		}
		c.tables[key] = i
	}
	return &c.all.Tables[i]
}

func (c *Counters) addError(e apply.ErrorCount) {
	key := apply.ErrorCount{Target: e.Target, Number: e.Number, Action: e.Action}
	i, known := c.errors[key]
	if !known {
		fresh := Error{Target: e.Target.String(), Code: e.Number, Action: e.Action.String()}
		i = slices.IndexFunc(c.all.Errors, func(old Error) bool { old.Count = 0; return old == fresh })
		if i < 0 {
			i, c.all.Errors = len(c.all.Errors), append(c.all.Errors, fresh)
		}
		c.errors[key] = i
	}
	c.all.Errors[i].Count += e.Count
}
