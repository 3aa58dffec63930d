package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"
)

// peer is one way to drain a backlog into a fresh target.
type peer struct {
	name  string
	drain func(b *backlog, round int) (time.Duration, error)
}

var (
	builtIn  = peer{"built-in", (*backlog).subscribe}
	defaults = replicat{name: "cairn"}.peer()
	endToEnd = peer{"cairn with Extract", (*backlog).captureAndApply}
)

func (l *lab) mainPeers() []peer {
	serial := replicat{name: "NOBATCHSQL", params: "NOBATCHSQL"}.peer()
	return []peer{builtIn, defaults, endToEnd, serial, {"floor", (*backlog).floor}}
}

func (l *lab) shapePeers() []peer { return []peer{builtIn, defaults} }

// race runs peers in turn, round after round, and returns each one's median.
func (b *backlog) race(peers []peer) ([]time.Duration, error) {
	times := make([][]time.Duration, len(peers))
	for round := range b.rounds {
		for i, p := range peers {
			took, err := p.drain(b, round)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", b.name, p.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s %s, %s: %.2f s\n", time.Now().Format(time.TimeOnly), b.name, p.name, took.Seconds())
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(peers))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians, nil
}

// compare prints each peer's rate on each workload, and its ratio to the first peer's.
func (l *lab) compare(workloads []workload, all func() []peer) error {
	var peers []peer
	header, waiting := []string{"Workload", "Changes"}, 0
	for _, p := range all() {
		if !l.skip.MatchString(p.name) {
			peers, header = append(peers, p), append(header, p.name)
			if p.name == endToEnd.name {
				waiting = l.rounds
			}
		}
	}
	printHeader(header...)
	logSums, n := make([]float64, len(peers)), 0
	for _, w := range workloads {
		if !l.only.MatchString(w.name) {
			continue
		}
		b, err := l.prepare(w, waiting)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		medians, err := b.race(peers)
		if err != nil {
			return err
		}
		row := []string{w.name, strconv.Itoa(b.changes)}
		for i, took := range medians {
			ratio := medians[0].Seconds() / took.Seconds()
			logSums[i] += math.Log(ratio)
			row = append(row, fmt.Sprintf("%s (%.2fx)", rate(b.changes, took), ratio))
		}
		printRow(row...)
		n++
	}
	row := []string{"Geometric mean", ""}
	for _, sum := range logSums {
		row = append(row, fmt.Sprintf("%.2fx", math.Exp(sum/float64(n))))
	}
	printRow(row...)
	return nil
}

// rate spells row changes a second.
func rate(changes int, took time.Duration) string {
	perSecond := float64(changes) / took.Seconds()
	if perSecond < 10_000 {
		return fmt.Sprintf("%.0f/s", perSecond)
	}
	return fmt.Sprintf("%.0fk/s", perSecond/1000)
}

// subscribe times the built-in subscriber, from when its worker appears. It is
// polled from another database, since a snapshot in the target would slow it.
func (b *backlog) subscribe(int) (time.Duration, error) {
	if err := b.freshTarget(); err != nil {
		return 0, err
	}
	if err := b.exec(b.sourceURL(), "SELECT pg_copy_logical_replication_slot('peer', 'round')"); err != nil {
		return 0, err
	}
	if err := b.exec(b.targetURL(), "CREATE SUBSCRIPTION round CONNECTION '"+b.sourceURL()+
		"' PUBLICATION peer WITH (create_slot = false, copy_data = false)"); err != nil {
		return 0, err
	}
	times, err := b.await(b.target.URL("postgres"),
		"SELECT 1 FROM pg_stat_subscription WHERE pid IS NOT NULL",
		"SELECT 1 FROM pg_replication_origin_status WHERE remote_lsn > '"+b.lastLSN+"'")
	if err != nil {
		return 0, err
	}
	return times[1].Sub(times[0]), errors.Join(b.exec(b.targetURL(), "DROP SUBSCRIPTION round"), b.check())
}

// replicat is a way to run cairn on a backlog's trail.
type replicat struct {
	name, params, maps string
	// spoil changes the target first, and compared are then the queries whose rows must equal the source's.
	spoil, compared []string
	// delay is added to each round trip to the target.
	delay time.Duration
}

func (r replicat) home(l *lab, url, trail string) (home, error) {
	h, err := l.newHome()
	if err != nil {
		return h, err
	}
	return h, h.writeGroup("rep", "REPLICAT rep", "TARGETDB '"+url+"'", "EXTTRAIL "+trail, l.params, r.params,
		cmp.Or(r.maps, "MAP public.*, TARGET public.*;"))
}

// peer times `cairn run --once` from its start to its exit.
func (r replicat) peer() peer {
	return peer{r.name, func(b *backlog, _ int) (time.Duration, error) {
		if err := b.freshTarget(r.spoil...); err != nil {
			return 0, err
		}
		url := b.targetURL()
		if r.delay > 0 {
			p, err := startProxy(b.target.Port(), r.delay/2)
			if err != nil {
				return 0, err
			}
			defer p.Close()
			url = "postgres://postgres@" + p.Addr().String() + "/" + targetDB + "?sslmode=disable"
		}
		h, err := r.home(b.lab, url, b.captured.trail())
		if err != nil {
			return 0, err
		}
		u, err := h.run("run", "rep", "--once")
		if err != nil {
			return 0, err
		}
		fmt.Fprintf(os.Stderr, "  (cairn took %.2f s of CPU and %d MB)\n", u.cpu.Seconds(), u.resident)
		return u.wall, b.check(r.compared...)
	}}
}

// captureAndApply times an Extract and a Replicat that start together on a backlog that is still in the source.
func (b *backlog) captureAndApply(round int) (time.Duration, error) {
	if err := b.freshTarget(); err != nil {
		return 0, err
	}
	return b.follow(b.waiting[round], "ext"+strconv.Itoa(round+1))
}

// follow runs an Extract once, with a Replicat behind it, until the last row has arrived.
func (b *backlog) follow(source home, extract string) (time.Duration, error) {
	h, err := replicat{}.home(b.lab, b.targetURL(), source.trail())
	if err != nil {
		return 0, err
	}
	applying, err := h.start("run", "rep")
	if err != nil {
		return 0, err
	}
	_, err = source.run("run", extract, "--once")
	var times []time.Time
	if err == nil {
		times, err = b.await(b.targetURL(), "TABLE done")
	}
	if err = errors.Join(err, applying.stop()); err != nil {
		return 0, err
	}
	return times[0].Sub(applying.began), b.check()
}
