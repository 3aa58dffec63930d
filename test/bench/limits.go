package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

var hugeTransaction = workload{
	name:         "2 GB transaction",
	setup:        "CREATE TABLE blobs (id int PRIMARY KEY, body text)",
	traffic:      "INSERT INTO blobs SELECT g, repeat(md5(g::text), 32) FROM generate_series(1, 2100000) g;",
	transactions: 1,
}

var longBacklog = workload{
	name: "ten times the backlog",
	setup: `CREATE TABLE accounts (id int PRIMARY KEY, balance int, filler char(84));
		CREATE TABLE history (id int, account int, at timestamp); ALTER TABLE history REPLICA IDENTITY FULL;
		INSERT INTO accounts SELECT g, 0, '' FROM generate_series(1, 1000000) g`,
	traffic: `n := ` + pick(999_999) + `; UPDATE accounts SET balance = balance + 1 WHERE id IN (n, n + 1);
		INSERT INTO history VALUES (i, n, clock_timestamp()), (i, n + 1, clock_timestamp());`,
	transactions: 1_000_000,
}

func (l *lab) limits() error {
	return l.printMeasures([]measure{
		{hugeTransaction.name, func(l *lab) (string, error) { return l.footprint(hugeTransaction) }},
		{longBacklog.name, func(l *lab) (string, error) { return l.footprint(longBacklog) }},
		{"initial load of pgbench's tables", func(l *lab) (string, error) {
			return l.initialLoad(workload{name: "pgbench's tables", transactions: 2})
		}},
		{"initial load of the small inserts' table", func(l *lab) (string, error) { return l.initialLoad(smallInserts) }},
		{"initial load of order entry, with foreign keys", func(l *lab) (string, error) { return l.initialLoad(orderEntry) }},
	})
}

// footprint runs a workload once, for the memory that it takes, and times what else its trail is good for.
func (l *lab) footprint(w workload) (string, error) {
	b, err := l.prepare(w, 0)
	if err == nil {
		err = b.freshTarget()
	}
	if err != nil {
		return "", err
	}
	h, err := replicat{}.home(l, b.targetURL(), b.captured.trail())
	if err != nil {
		return "", err
	}
	applied, err := h.run("run", "rep", "--once")
	if err != nil {
		return "", err
	}
	if err := b.check(); err != nil {
		return "", err
	}
	restart, err := l.repeated(func() (time.Duration, error) {
		u, err := h.run("run", "rep", "--once")
		return u.wall, err
	})
	if err != nil {
		return "", err
	}
	read, err := l.repeated(func() (time.Duration, error) {
		began := time.Now()
		_, err := countChanges(b.captured.trail())
		return time.Since(began), err
	})
	return fmt.Sprintf("%d changes; Extract %d MB, Replicat %d MB at %s; reading alone %s; start and exit at the trail's end %d ms",
		b.changes, b.capturing.resident, applied.resident, rate(b.changes, applied.wall),
		rate(b.changes, read), restart.Milliseconds()), err
}

// initialLoad compares INITIALLOAD, from the start of both groups to the target's commit, with pg_dump piped to psql.
func (l *lab) initialLoad(w workload) (string, error) {
	b, err := l.prepare(w, 0)
	if err != nil {
		return "", err
	}
	empty := "TRUNCATE " + strings.Join(b.tables, ", ")
	medians, err := b.race([]peer{
		{"pg_dump", func(b *backlog, _ int) (time.Duration, error) {
			if err := b.freshTarget(empty); err != nil {
				return 0, err
			}
			began := time.Now()
			out, err := exec.CommandContext(b.ctx, "sh", "-c", `"$0" --data-only "$1" | "$2" --quiet "$3"`,
				b.source.Program("pg_dump"), b.sourceURL(), b.source.Program("psql"), b.targetURL()).CombinedOutput()
			if err != nil {
				return 0, fmt.Errorf("%w\n%s", err, out)
			}
			return time.Since(began), b.check()
		}},
		{"INITIALLOAD", func(b *backlog, round int) (time.Duration, error) {
			name := "load" + strconv.Itoa(round)
			source, err := b.newExtract(name, "INITIALLOAD")
			if err == nil {
				err = b.freshTarget(empty)
			}
			if err != nil {
				return 0, err
			}
			return b.follow(source, name)
		}},
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.2f s against %.2f s for pg_dump into psql (%.2fx)",
		medians[1].Seconds(), medians[0].Seconds(), medians[0].Seconds()/medians[1].Seconds()), nil
}
