package postgres_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/applytest"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// eachTuning runs a test under serial, batched and overlapped apply, each time on new tables.
func eachTuning(t *testing.T, tables string, test func(*schema, *applytest.Fixture, apply.Tuning)) {
	t.Parallel()
	for name, tuning := range map[string]apply.Tuning{
		"serial": applytest.Serial, "batched": {}, "overlapped": {GroupOps: 4, Parallelism: 4},
	} {
		t.Run(name, func(t *testing.T) {
			s, subject := newSchema(t), subject(apply.TargetOptions{})
			subject.New = func(testing.TB) applytest.Database { return s.database(apply.TargetOptions{}) }
			test(s, subject.Open(t, tables), tuning)
		})
	}
}

// numbered repeats a format, in which %[1]d counts from 1.
func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i+1)
	}
	return b.String()
}

// replyDropper is a proxy that, once armed, lets one COMMIT through and cuts the connection in place of its reply.
type replyDropper struct {
	armed atomic.Bool
	url   string
}

func newReplyDropper(s *schema) *replyDropper {
	listener := rig.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.Cleanup(func() { listener.Close() })
	u := rig.Must(url.Parse(s.url))
	server := u.Host
	u.Host = listener.Addr().String()
	d := &replyDropper{url: u.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go d.serve(client, server)
		}
	}()
	return d
}

func (d *replyDropper) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	for reply := make([]byte, 1<<16); ; {
		n, err := server.Read(reply)
		if err != nil || bytes.Contains(reply[:n], []byte("COMMIT\x00")) && d.armed.CompareAndSwap(true, false) {
			return
		}
		if _, err := client.Write(reply[:n]); err != nil {
			return
		}
	}
}

func TestLostCommitReply(t *testing.T) {
	const tables = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE log (v int)"
	eachTuning(t, tables, func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		script := numbered(20, "insert t %[1]d; insert log %[1]d; delete t -%[1]d; commit;")
		g := f.Group(f.Trail(script), "REPERROR (DEFAULT, DISCARD)", tuning)
		proxy := newReplyDropper(s)
		g.Config.Target = rig.Must(postgres.New(apply.TargetOptions{URL: proxy.url, Group: g.Name}))
		var once atomic.Bool
		g.OnProgress = func(p apply.Progress) {
			if p.Records > 0 && once.CompareAndSwap(false, true) {
				proxy.armed.Store(true)
			}
		}
		if err := g.Run(f.Context()); apply.ClassOf(err) != errpolicy.ClassConnection {
			f.Fatalf("got %v, want a lost connection", err)
		}
		if len(f.Rows("t")) == 0 || len(g.Commits()) > 0 {
			f.Fatal("the first commit should have taken effect unseen")
		}
		f.OK(g.Run(f.Context()))
		f.Holds("t", numbered(20, "%d "))
		f.Holds("log", numbered(20, "%d "))
		g.Discarded(20)
	})
}

func TestReadersSeeOnlySourceStates(t *testing.T) {
	const tables = "CREATE TABLE total (id int PRIMARY KEY, n int);" +
		"CREATE TABLE entry (id int PRIMARY KEY); CREATE TABLE log (v int)"
	eachTuning(t, tables, func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		f.Exec("INSERT INTO total VALUES (1, 0)")
		script := numbered(200, "insert entry %[1]d; update total 1 1|%[1]d; insert log %[1]d; commit;")
		g := f.Group(f.Trail(script), "", tuning)
		reader, seen := s.connect(), ""
		wait, _ := g.Start()
		f.Await("the last transaction", func() bool {
			seen = s.query(reader, `SELECT n, (SELECT count(*) FROM entry), (SELECT coalesce(max(id), 0) FROM entry),
				(SELECT count(*) FROM log) FROM total`)[0]
			n, _, _ := strings.Cut(seen, "|")
			if seen != n+"|"+n+"|"+n+"|"+n {
				f.Fatalf("a reader saw the total, entries, last entry and log lines %s", seen)
			}
			return n == "200"
		})
		f.OK(wait())
	})
}

// awaitBlockedBy returns once some session waits for a lock that conn holds.
func (s *schema) awaitBlockedBy(f *applytest.Fixture, conn *pgconn.PgConn) {
	watcher := s.connect()
	sql := fmt.Sprintf("SELECT 1 FROM pg_locks WHERE NOT granted AND %d = ANY (pg_blocking_pids(pid))", conn.PID())
	f.Await("cairn to wait for a lock", func() bool { return len(s.query(watcher, sql)) > 0 })
}

func TestDeadlockWithAnotherWriter(t *testing.T) {
	const tables = "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE log (v int)"
	eachTuning(t, tables, func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		f.Exec("INSERT INTO t VALUES (1, 'old'), (2, 'old')")
		other := s.connect()
		// The victim is whoever looks for the deadlock first.
		s.query(other, "SET deadlock_timeout = '1h'; BEGIN; UPDATE t SET v = 'other' WHERE id = 2")
		trail := f.Trail("insert log 1; update t 1 1|new; update t 2 2|new; commit; insert log 2")
		g := f.Group(trail, "REPERROR (DEFAULT, DISCARD)", tuning)
		g.Config.Target = rig.Must(postgres.New(apply.TargetOptions{URL: s.url + "&deadlock_timeout=2s", Group: g.Name}))
		wait, _ := g.Start()
		s.awaitBlockedBy(f, other)
		s.query(other, "UPDATE t SET v = 'other' WHERE id = 1; COMMIT")
		f.OK(wait())
		f.Holds("t", "1|new 2|new")
		f.Holds("log", "1 2")
		g.Discarded(0)
	})
}

func TestLockTimeoutIsNotTheRecordsFault(t *testing.T) {
	eachTuning(t, "CREATE TABLE t (id int PRIMARY KEY, v text)", func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		f.Exec("INSERT INTO t VALUES (1, 'old')")
		other := s.connect()
		s.query(other, "BEGIN; UPDATE t SET v = 'other'")
		g := f.Group(f.Trail("insert t 2|a; commit; insert t 3|b; update t 1 1|new"), "REPERROR (DEFAULT, DISCARD)", tuning)
		g.Config.Target = rig.Must(postgres.New(apply.TargetOptions{URL: s.url + "&lock_timeout=50", Group: g.Name}))
		f.Fails(g.Run(f.Context()), errpolicy.LockTimeout)
		f.Holds("t", "1|old 2|a")
		s.query(other, "COMMIT")
		f.OK(g.Run(f.Context()))
		f.Holds("t", "1|new 2|a 3|b")
		g.Discarded(0)
	})
}

func TestAlterWhileRunning(t *testing.T) {
	const tables = "CREATE TABLE s (id int PRIMARY KEY, v text, n numeric, c int);" +
		"CREATE TABLE t (id int PRIMARY KEY, v varchar(1), n numeric(5,2))"
	eachTuning(t, tables, func(_ *schema, f *applytest.Fixture, tuning apply.Tuning) {
		trail := f.Trail("insert s 1|a|1|-")
		g := f.Group(trail, "REPERROR (DEFAULT, DISCARD)\nMAP src.s, TARGET tgt.t;", tuning)
		g.Config.Once = false
		_, stop := g.Start()
		for _, step := range [][2]string{
			{"ALTER TABLE t ALTER v TYPE varchar(3)", "insert s 2|abc|2|-"},
			{"ALTER TABLE t ADD c int", "insert s 3|c|3|30"},
			{"ALTER TABLE t ALTER id TYPE bigint", "update s 3 3000000000|-|-|-"},
			{"ALTER TABLE t ALTER n TYPE numeric(6,3)", "insert s 4|d|4.125|-"},
			{"ALTER TABLE t ADD CHECK (c < 50)", "update s 1 1|-|-|10; update s 2 2|-|-|99"},
			{"ALTER TABLE t ALTER n TYPE numeric(7,2) USING n * 10", "insert s 5|e|5.125|-"},
		} {
			f.Await("the trail's end", g.CaughtUp)
			f.Exec(step[0])
			trail.Append(step[1])
		}
		f.Await("the trail's end", g.CaughtUp)
		f.OK(stop())
		f.Holds("t", "1|a|10.00|10 2|abc|20.00|NULL 3000000000|c|30.00|30 4|d|41.25|NULL")
		g.Discarded(2)
	})
}

func TestSequencesAndTriggersShowSourceOrder(t *testing.T) {
	const tables = `CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE u (id int PRIMARY KEY);
		CREATE TABLE history (seq serial PRIMARY KEY, id int, v int); CREATE TABLE seen (id int, rows int);
		CREATE RULE counting AS ON INSERT TO u DO ALSO INSERT INTO seen SELECT NEW.id, (SELECT count(*) FROM t);
		ALTER TABLE u ENABLE ALWAYS RULE counting`
	eachTuning(t, tables, func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		script := numbered(30, "insert t %[1]d|-; insert t -%[1]d|1; update t %[1]d %[1]d|2; delete t -%[1]d; commit;") +
			numbered(5, "insert t 10%[1]d|3; insert u %[1]d; delete t 10%[1]d; insert u -%[1]d; commit;")
		const params = "MAP src.*, TARGET tgt.*;\nMAP src.t, TARGET tgt.history, INSERTALLRECORDS;"
		f.OK(f.Group(f.Trail(script), params, tuning).Run(f.Context()))
		f.Holds("seen", numbered(5, "%[1]d|31 -%[1]d|30 "))
		got := strings.Join(s.query(s.owner, "SELECT id FROM history ORDER BY seq"), " ") + " "
		if want := numbered(30, "%[1]d -%[1]d %[1]d -%[1]d ") + numbered(5, "10%[1]d 10%[1]d "); got != want {
			f.Errorf("the history's order is %s, want %s", got, want)
		}
	})
}

func TestRoundedTimesStillFindTheirRows(t *testing.T) {
	const tables = "CREATE TABLE t (id int PRIMARY KEY, at timestamp(0), n int); CREATE TABLE k (at timestamptz(1), n int)"
	eachTuning(t, tables, func(_ *schema, f *applytest.Fixture, tuning apply.Tuning) {
		const at = "2027-01-02T10:00:00.46"
		script := numbered(10, "insert t %[1]d|"+at+"|1; update t %[1]d|"+at+"|1 %[1]d|-|2;"+
			"insert k "+at+"+00|%[1]d; delete k "+at+"+00|%[1]d; commit;")
		g := f.Group(f.Trail(script), "MAP src.t, TARGET tgt.t, COMPARECOLS (ON UPDATE ALL);\nMAP src.k, TARGET tgt.k;", tuning)
		f.OK(g.Run(f.Context()))
		f.Holds("k", "")
		if rows := f.Rows("t"); len(rows) != 10 || rows[0] != "10|2027-01-02 10:00:00|2" {
			f.Errorf("t has %q", rows)
		}
	})
}

func TestTableAndItsPartitionKeepOrder(t *testing.T) {
	const tables = "CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF t DEFAULT"
	eachTuning(t, tables, func(_ *schema, f *applytest.Fixture, tuning apply.Tuning) {
		script := numbered(20, "insert t %[1]d|1; update part %[1]d %[1]d|2; commit; update t %[1]d %[1]d|3; commit;")
		f.OK(f.Group(f.Trail(script), "", tuning).Run(f.Context()))
		f.Holds("t", numbered(20, "%d|3 "))
	})
}
