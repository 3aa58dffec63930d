package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

// traffic changes a table like simple's until the returned function is called.
func (r *rig) traffic(table string) (stop func()) {
	conn := r.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for sleep(ctx, time.Millisecond) {
			_, err := conn.Exec(context.Background(), fmt.Sprintf(`DELETE FROM %[1]s WHERE id = %[2]d;
				INSERT INTO %[1]s VALUES (%[3]d, '%[4]d') ON CONFLICT (id) DO UPDATE SET v = excluded.v`,
				table, random.IntN(50), random.IntN(50), random.Int()))
			if err != nil {
				r.t.Error(err)
			}
		}
	})
	stop = func() { cancel(); writer.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// awaitMore waits for further transactions to reach the trail.
func (r *rig) awaitMore(n int64) {
	r.t.Helper()
	from, _ := r.seen.total()
	r.eventually("more transactions", func() bool { sum, _ := r.seen.total(); return sum.Transactions >= from.Transactions+n })
}

func TestLoadsAndRestartsUnderTraffic(t *testing.T) {
	r := newRig(t, withLoad, simple+"INSERT INTO t SELECT generate_series(1, 1000)")
	stopT := r.traffic("t")
	for range 3 {
		run := r.start()
		r.awaitMore(20)
		r.must(run.stop())
	}
	run := r.start()
	r.Exec("CREATE TABLE later (LIKE t INCLUDING ALL)")
	stopLater := r.traffic("later")
	r.eventually("the new table's load", func() bool { return r.seen.said("loading public.later") })
	r.reload("t", ReplaceRows)
	r.eventually("the reload", func() bool { _, counts := r.seen.total(); return counts.Truncates == 1 })
	r.awaitMore(20)
	r.must(run.stop())
	stopT()
	stopLater()
	r.replays("t", "later")
}

func TestInitialLoadIsOneTransactionWithParentsFirst(t *testing.T) {
	r := newRig(t, withLoad, `CREATE TABLE z (id int PRIMARY KEY); CREATE TABLE empty (id int PRIMARY KEY);
		CREATE TABLE a (id int PRIMARY KEY REFERENCES z, boss int REFERENCES a); INSERT INTO z VALUES (1); INSERT INTO a VALUES (1, 1)`)
	r.expectDefined("z(id integer*)", "a(id integer*, boss integer)", "empty(id integer*)")
	r.read = trail.Position{}
	r.expect("insert z 1", "insert a 1|1", "commit")
	r.reload("z", ReplaceRows)
	r.expect("truncate z", "truncate a", "insert z 1", "insert a 1|1", "commit")
	r.expect()
}

func TestAnInterruptedInitialLoadStartsOver(t *testing.T) {
	r := newRig(t, withLoad, simple+"INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 40000) i")
	ctx, cancel := context.WithCancel(t.Context())
	r.seen.onProgress = func(p capture.Progress) {
		if p.Message == "loading public.t (table 1 of 1): 16384 rows" {
			cancel()
		}
	}
	r.must(Run(ctx, r.cfg))
	if records, _ := r.records(trail.Position{}); len(records) > 0 {
		t.Fatalf("the trail shows %d records of a load that did not end", len(records))
	}
	r.Exec("DELETE FROM t WHERE id < 10")
	r.replays("t")
}

func TestTablesComeAndGo(t *testing.T) {
	r := started(t, allPublic, "SELECT")
	r.each(simple, "INSERT INTO t VALUES (1, 'a'), (2, 'b')", "DELETE FROM t WHERE id = 2")
	r.expect("insert t 1|a", "commit")
	r.each("UPDATE t SET v = 'c'", "DROP TABLE t", simple, "INSERT INTO t VALUES (1, 'new')")
	r.expect("update t 1|c", "commit", "truncate t", "insert t 1|new", "commit")

	r.each("ALTER TABLE t RENAME TO u", "UPDATE u SET v = 'renamed'")
	r.refused("public.t has been renamed to public.u")
	r.reload("t", KeepRows)
	r.expect("update u 1|renamed", "commit")
	r.Exec("ALTER TABLE u RENAME TO w")
	r.refused("renamed to public.w")
	r.reload("w", ReplaceRows)
	r.expect("truncate w", "insert w 1|renamed", "commit")
}

func TestANewTableMayGetItsKeyAMomentLater(t *testing.T) {
	r := started(t, allPublic, "SELECT")
	r.Exec("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, 'a'); UPDATE t SET v = 'b'")
	r.refused("ALTER TABLE public.t REPLICA IDENTITY FULL;")
	conn := r.Connect()
	r.seen.onProgress = func(p capture.Progress) {
		if p.Message != "" && conn != nil {
			if _, err := conn.Exec(context.Background(), "ALTER TABLE t ADD PRIMARY KEY (id)"); err != nil {
				t.Error(err)
			}
			conn = nil
		}
	}
	run := r.start()
	r.awaitInserts(1)
	r.must(run.stop())
	r.expect("insert t 1|b", "commit")
}

func TestAnOpenTransactionHoldsUpOnlyTheLoad(t *testing.T) {
	r := started(t, allPublic, simple)
	open, err := r.Connect().Begin(t.Context())
	r.must(err)
	_, err = open.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	r.must(err)
	r.Exec("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
	run := r.start()
	r.eventually("the load to wait", func() bool { return r.seen.said("waiting for the source's open transactions") })
	r.Exec("INSERT INTO t VALUES (2)")
	r.awaitInserts(1)
	r.must(open.Commit(t.Context()))
	r.awaitInserts(3)
	r.must(run.stop())
	r.replays("t", "later")
}

func TestAnIdleExtractBeatsAndMovesItsSlot(t *testing.T) {
	r := started(t, "TABLE public.t;", simple+"CREATE TABLE noise (v text)")
	run := r.start()
	r.Exec("INSERT INTO noise SELECT md5(i::text) FROM generate_series(1, 10000) i")
	now, end := time.Now(), r.Rows("SELECT pg_current_wal_lsn()")[0]
	r.eventually("the slot to let go", func() bool {
		r.Exec("CHECKPOINT")
		return r.Rows("SELECT restart_lsn >= '" + end + "' FROM pg_replication_slots WHERE database = current_database()")[0] == "t"
	})
	r.eventually("a fresh heartbeat", func() bool {
		records, _ := r.records(trail.Position{})
		last := records[len(records)-1]
		return last.Op == trail.OpHeartbeat && last.Txn.Time.After(now)
	})
	r.must(run.stop())
	r.expect()
}
