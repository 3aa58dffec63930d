package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/pgtest"
	"github.com/cairn-cdc/cairn/trail"
)

// The databases: the source, the target's starting state, and the copy of that which a run changes.
const (
	sourceDB   = "source"
	templateDB = "start"
	targetDB   = "target"
)

// backlog is a workload's traffic, waiting in the source's slots and in a trail.
type backlog struct {
	*lab
	workload
	// captured has the whole trail. waiting are homes whose Extracts have a slot and have not read it.
	captured home
	waiting  []home
	// capturing is what the Extract took to write the trail.
	capturing usage
	// lastLSN lies inside the last transaction, which writes a row to the table "done".
	lastLSN   string
	changes   int
	tables    []string
	floorTime time.Duration
	// sums has the source's checksum for each condition asked so far.
	sums map[string]string
}

// prepare sets both servers up for a workload, and runs its traffic. It leaves some Extracts waiting.
func (l *lab) prepare(w workload, waiting int) (*backlog, error) {
	b := &backlog{lab: l, workload: w, sums: map[string]string{}}
	created := make(chan error)
	go func() { created <- b.create(l.target, templateDB) }()
	if err := errors.Join(b.create(l.source, sourceDB), <-created); err != nil {
		return nil, err
	}
	tables, err := l.value(b.sourceURL(), "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
	if err != nil {
		return nil, err
	}
	b.tables = strings.Fields(tables)
	for i := range waiting + 1 {
		h, err := b.newExtract("ext" + strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		b.waiting = append(b.waiting, h)
	}
	b.captured, b.waiting = b.waiting[0], b.waiting[1:]
	if err := l.exec(b.sourceURL(), "CREATE PUBLICATION peer FOR ALL TABLES", "CHECKPOINT",
		"SELECT pg_create_logical_replication_slot('peer', 'pgoutput')"); err != nil {
		return nil, err
	}
	if err := b.runTraffic(); err != nil {
		return nil, err
	}
	if b.lastLSN, err = l.value(b.sourceURL(), "INSERT INTO done VALUES (1) RETURNING pg_current_wal_insert_lsn()"); err != nil {
		return nil, err
	}
	// Vacuuming now keeps the source's autovacuum out of the timed runs.
	if err := l.exec(b.sourceURL(), "VACUUM ANALYZE", "CHECKPOINT"); err != nil {
		return nil, err
	}
	if b.capturing, err = b.captured.run("run", "ext0", "--once"); err != nil {
		return nil, err
	}
	b.changes, err = countChanges(b.captured.trail())
	return b, err
}

func (b *backlog) sourceURL() string { return b.source.URL(sourceDB) }
func (b *backlog) targetURL() string { return b.target.URL(targetDB) }

func (b *backlog) create(c *pgtest.Cluster, name string) error {
	if err := c.DropDatabase(name); err != nil {
		return err
	}
	url, err := c.CreateDatabase(b.ctx, name)
	if err != nil {
		return err
	}
	setup := b.setup
	if b.traffic == "" {
		setup = "ALTER TABLE pgbench_history REPLICA IDENTITY FULL"
		if err := b.pgbench("--initialize", "--quiet", "--scale=10", url); err != nil {
			return err
		}
	}
	return b.exec(url, setup, "CREATE TABLE done (id int PRIMARY KEY)", "CREATE EXTENSION pg_prewarm", "VACUUM ANALYZE")
}

func (b *backlog) pgbench(args ...string) error {
	if out, err := exec.CommandContext(b.ctx, b.source.Program("pgbench"), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("pgbench: %w\n%s", err, out)
	}
	return nil
}

func (b *backlog) newExtract(name string, params ...string) (home, error) {
	h, err := b.newHome()
	if err == nil {
		err = h.writeGroup(name, "EXTRACT "+name, "SOURCEDB '"+b.sourceURL()+"'", "EXTTRAIL dirdat/aa",
			strings.Join(params, "\n"), "TABLE public.*;")
	}
	if err == nil && len(params) == 0 {
		_, err = h.run("run", name, "--once")
	}
	return h, err
}

func (b *backlog) runTraffic() error {
	// Only the making of the backlog is hurried; it is not timed.
	if err := b.exec(b.sourceURL(), "ALTER DATABASE "+sourceDB+" SET synchronous_commit = off"); err != nil {
		return err
	}
	var err error
	if b.traffic == "" {
		err = b.pgbench("--no-vacuum", "--protocol=prepared", "--client=2", "--jobs=2", "--random-seed=1",
			"--transactions="+strconv.Itoa(b.transactions/2), b.sourceURL())
	} else {
		// A plan made while a table is empty would otherwise scan it for the whole run.
		err = b.exec(b.sourceURL(), "SELECT setseed(0.5)", "SET enable_seqscan = off", fmt.Sprintf(
			"DO $$ #variable_conflict use_variable\nDECLARE n int; k int; BEGIN FOR i IN 1..%d LOOP %s COMMIT; END LOOP; END $$",
			b.transactions, b.traffic))
	}
	return errors.Join(err, b.exec(b.sourceURL(), "ALTER DATABASE "+sourceDB+" RESET synchronous_commit"))
}

func countChanges(prefix string) (int, error) {
	r, err := trail.OpenReader(prefix, trail.Position{})
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var rec trail.Record
	for n := 0; ; {
		if err := r.Next(&rec); errors.Is(err, trail.ErrEnd) {
			return n, nil
		} else if err != nil {
			return 0, err
		}
		if rec.Op <= trail.OpDelete {
			n++
		}
	}
}

// freshTarget makes the target anew, changed by some statements, in memory and just after a checkpoint.
func (b *backlog) freshTarget(statements ...string) error {
	if err := b.target.DropDatabase(targetDB); err != nil {
		return err
	}
	create := "CREATE DATABASE " + targetDB + " TEMPLATE " + templateDB
	if b.exec(b.target.URL("postgres"), create+" STRATEGY file_copy") != nil {
		// Before version 15 that is the only strategy, and has no name.
		if err := b.exec(b.target.URL("postgres"), create); err != nil {
			return err
		}
	}
	return b.exec(b.targetURL(), append(statements,
		"SELECT count(pg_prewarm(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')",
		"CHECKPOINT")...)
}

// check compares the target with the source: all tables, or the rows of some queries.
func (b *backlog) check(queries ...string) error {
	if len(queries) == 0 {
		for _, table := range b.tables {
			queries = append(queries, "TABLE "+table)
		}
	}
	var sql string
	for _, q := range queries {
		sql += "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM (" + q + ") t;"
	}
	got, err := b.value(b.targetURL(), sql)
	if err == nil && b.sums[sql] == "" {
		b.sums[sql], err = b.value(b.sourceURL(), sql)
	}
	if err == nil && got != b.sums[sql] {
		err = fmt.Errorf("the target differs from the source: counts and sums are\n%s\nand not\n%s", got, b.sums[sql])
	}
	return err
}
