package metrics

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/stats"
)

// describe declares a metric. Its first label is the group.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cairn_"+name, help, append([]string{"group"}, labels...), nil)
}

var (
	info     = describe("group_info", "Always 1; says whether the group is an extract or a replicat.", "type")
	readable = describe("status_readable", "1 if the group's status and counters could be read.")
	state    = describe("state", "1 for the state that the group is in, and 0 for the others.", "status", "substatus")
	stale    = describe("state_stale", "1 if the group's process has been silent for over a minute.")
	failures = describe("failures", "Runs in a row that abended or were killed.")
	lag      = describe("lag_seconds", "Age of the oldest commit that waits, or of an overdue heartbeat.")
	backlog  = describe("backlog_bytes", "Trail that a Replicat has yet to apply, or log that an Extract has yet to read.")
	retained = describe("slot_retained_wal_bytes", "WAL that an Extract's replication slot holds back, as last seen.")

	operations = describe("operations_total", "Operations applied or captured.", "source_table", "target_table", "op")
	collisions = describe("collisions_total", "Operations that HANDLECOLLISIONS resolved.", "source_table", "target_table", "op")
	conflicts  = describe("conflicts_total", "Operations that RESOLVECONFLICT settled.", "source_table", "target_table")
	unapplied  = describe("unapplied_total", "Changes that a rule or filter kept from the target.",
		"source_table", "target_table", "reason")
	ruled = describe("errors_total", "Errors, by Oracle number and the action taken.", "target_table", "code", "action")

	transactions = describe("transactions_total", "Source transactions read.")
	duplicates   = describe("skipped_transactions_total", "Source transactions passed over as duplicates or by a start option.")
	discards     = describe("discards_total", "Changes discarded, in all tables.")
	fallbacks    = describe("batch_fallbacks_total", "Batches rolled back to find the transaction at fault.")
	batchSize    = describe("batch_size_records", "Records in one commit.")
	commitTime   = describe("commit_duration_seconds", "Time taken to write and commit one batch.")
)

type collector struct{ source Source }

// Describe names no metric, which makes the collector an unchecked one.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect asks the groups side by side, as a paused one is slow to answer.
func (c collector) Collect(out chan<- prometheus.Metric) {
	groups, err := c.source()
	if err != nil {
		out <- prometheus.NewInvalidMetric(info, err)
	}
	var asking sync.WaitGroup
	for _, g := range groups {
		asking.Go(func() {
			v := view{g.Name, out}
			status, statusErr := g.Status(context.Background())
			if statusErr == nil {
				v.status(status)
			}
			counters, err := g.Stats(context.Background())
			if err == nil {
				v.counters(counters)
			}
			v.gauge(readable, oneIf(statusErr == nil && err == nil))
		})
	}
	asking.Wait()
}

// view emits one group's metrics.
type view struct {
	group string
	out   chan<- prometheus.Metric
}

func (v view) status(s group.Status) {
	v.gauge(info, 1, strings.ToLower(string(s.Kind)))
	for _, c := range group.Conditions {
		v.gauge(state, oneIf(c.State == s.State && c.Substate == s.Substate), string(c.State), string(c.Substate))
	}
	v.gauge(stale, oneIf(s.Stale))
	v.gauge(failures, float64(s.Failures))
	v.gauge(lag, s.LagSeconds)
	v.gauge(backlog, float64(s.BacklogBytes))
	if s.Kind == group.Extract {
		v.gauge(retained, float64(s.RetainedBytes))
	}
}

func (v view) counters(s stats.Snapshot) {
	// A table has no series before its first change, so only a sum that starts at 0 shows a first discard as a rise.
	var discarded int64
	for _, t := range s.Tables {
		v.table(t)
		discarded += t.Total.Discards
	}
	v.counter(discards, discarded)
	for _, e := range s.Errors {
		v.counter(ruled, e.Count, e.Target, strconv.Itoa(int(e.Code)), e.Action)
	}
	v.counter(transactions, s.Transactions)
	v.counter(duplicates, s.Duplicates)
	v.counter(fallbacks, s.Fallbacks)
	v.histogram(batchSize, s.BatchRecords)
	v.histogram(commitTime, s.CommitSeconds)
}

// table emits zeros too, since Prometheus sees no increase in a series' first sample.
func (v view) table(t stats.Table) {
	n := t.Total
	for _, c := range []struct {
		metric *prometheus.Desc
		label  string
		count  int64
	}{
		{operations, "insert", n.Inserts}, {operations, "update", n.Updates}, {operations, "delete", n.Deletes},
		{operations, "truncate", n.Truncates}, {operations, "call", n.Calls},
		{collisions, "insert", n.InsertCollisions}, {collisions, "update", n.UpdateCollisions},
		{collisions, "delete", n.DeleteCollisions},
		{unapplied, "discard", n.Discards}, {unapplied, "ignore", n.Ignores},
		{unapplied, "exception", n.Exceptions}, {unapplied, "filter", n.Filtered},
	} {
		v.counter(c.metric, c.count, t.Source, t.Target, c.label)
	}
	var settled int64
	for _, count := range n.Conflicts {
		settled += count
	}
	v.counter(conflicts, settled, t.Source, t.Target)
}

func (v view) gauge(metric *prometheus.Desc, value float64, labels ...string) {
	v.out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, v.labels(labels)...)
}

func (v view) counter(metric *prometheus.Desc, value int64, labels ...string) {
	v.out <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, float64(value), v.labels(labels)...)
}

func (v view) histogram(metric *prometheus.Desc, h stats.Histogram) {
	buckets := make(map[float64]uint64, len(h.Bounds))
	for i, bound := range h.Bounds {
		buckets[bound] = h.Counts[i]
	}
	v.out <- prometheus.MustNewConstHistogram(metric, h.Count, h.Sum, buckets, v.group)
}

// labels puts the group first. A table's name may be any bytes, and a label must be UTF-8.
func (v view) labels(values []string) []string {
	labels := []string{v.group}
	for _, value := range values {
		labels = append(labels, strings.ToValidUTF8(value, "\uFFFD"))
	}
	return labels
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
