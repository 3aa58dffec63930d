package sqlite_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func TestConflictClausesLoseNothing(t *testing.T) {
	for _, clause := range []string{"REPLACE", "IGNORE", "ROLLBACK", "FAIL"} {
		f := open(t, fmt.Sprintf(`CREATE TABLE t(id INTEGER PRIMARY KEY ON CONFLICT %[1]s, u TEXT UNIQUE ON CONFLICT %[1]s,
			v NOT NULL ON CONFLICT %[1]s DEFAULT 'd'); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)`, clause))
		table := f.Table("t")
		f.OK(f.Begin(t.Context()))
		for i, s := range []apply.Statement{
			rig.Insert(table, rig.Row("1", "c", "3")), rig.Update(table, rig.ByID, rig.Row("2"), rig.Row("2", "a")),
		} {
			got, want := f.Do(s), table.Uniques[i].Violation
			if f.Fails(got, errpolicy.DuplicateKey); got.Error() != want.Error() {
				t.Errorf("got %v, but the table foretold %v", got, want)
			}
		}
		f.Fails(f.Do(rig.Insert(table, rig.Row("3", "c", "NULL"))), errpolicy.NullInserted)
		f.OK(f.Commit(t.Context()))
		f.holds("id || u", "t", "1a 2b")
	}
}

const family = `CREATE TABLE p(id INTEGER PRIMARY KEY); CREATE TABLE log(id);
	CREATE TABLE c(id INTEGER PRIMARY KEY, p REFERENCES P ON DELETE CASCADE);
	CREATE TABLE d(p INTEGER REFERENCES p(id) DEFERRABLE INITIALLY DEFERRED);
	CREATE VIEW v AS SELECT id FROM p;
	INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (10, 1), (20, 2), (30, NULL);
	CREATE TRIGGER logged AFTER DELETE ON p BEGIN INSERT INTO log VALUES (old.id); END;
	CREATE TRIGGER through INSTEAD OF DELETE ON v BEGIN DELETE FROM p WHERE id = old.id; END`

func audit(f *file, a apply.Audit, want ...int) {
	f.Helper()
	if got := rig.Must(f.Conn.(apply.Auditor).Audit(f.Context(), []apply.Audit{a}))[0]; !slices.Equal(got, want) {
		f.Errorf("the audit found %v, want %v", got, want)
	}
}

func TestTriggersAndCascadesAreSuppressed(t *testing.T) {
	f := open(t, family)
	p, c := f.Table("p"), f.Table("c")
	if p.Reactive || len(p.Referrers) != 2 || !p.Referrers[0].Audited || !p.Referrers[1].Audited {
		t.Fatalf("got %+v", p)
	}
	key := &c.References[0]
	audit(f, apply.Audit{Key: key})
	f.OK(f.Do(rig.Delete(p, rig.ByID, rig.Row("1"))))
	f.holds("id", "c", "10 20 30")
	f.holds("id", "log", "")
	audit(f, apply.Audit{Key: key}, 0)
	audit(f, apply.Audit{Key: key, By: key.Child.Columns, Values: []trail.Row{rig.Row("2"), rig.Row("NULL"), rig.Row("1")}}, 2)
	audit(f, apply.Audit{Key: key, By: c.Columns[:1], Values: []trail.Row{rig.Row("10"), rig.Row("20"), rig.Row("30")}}, 0)
	if _, err := f.Describe(t.Context(), trail.Name{Table: "v"}); apply.ClassOf(err) != errpolicy.ClassSetup {
		t.Errorf("a view without its triggers: got %v", err)
	}
}

func TestAuditUsesTheParentsCollation(t *testing.T) {
	f := open(t, `CREATE TABLE p(k TEXT COLLATE NOCASE PRIMARY KEY); CREATE TABLE c(k TEXT REFERENCES p);
		INSERT INTO p VALUES ('A'); INSERT INTO c VALUES ('a'), ('b')`)
	key := &f.Table("c").References[0]
	audit(f, apply.Audit{Key: key, By: key.Child.Columns, Values: []trail.Row{rig.Row("a"), rig.Row("B")}}, 1)
}

func TestTriggersFireOnRequest(t *testing.T) {
	f := openWith(t, apply.TargetOptions{FireTriggers: true}, family)
	p, c, d, v := f.Table("p"), f.Table("c"), f.Table("d"), f.Table("v")
	if !p.Reactive || c.Reactive || !v.Reactive || p.Referrers[0].Audited {
		t.Fatalf("got %+v", p)
	}
	f.OK(f.Do(rig.Delete(v, rig.Keyless(1), rig.Row("1"))))
	f.Misses(f.Do(rig.Delete(v, rig.Keyless(1), rig.Row("1"))))
	f.holds("id", "c", "20 30")
	f.holds("id", "log", "1")
	f.Fails(f.Do(rig.Update(c, rig.ByID, rig.Row("20"), rig.Row("20", "9"))), errpolicy.ParentMissing)
	f.Fails(f.Do(rig.Update(p, rig.ByID, rig.Row("2"), rig.Row("9"))), errpolicy.ChildrenExist)
	f.Fails(f.Apply(rig.Insert(d, rig.Row("9"))), errpolicy.ParentMissing)
	f.OK(f.Apply(rig.Insert(d, rig.Row("9")), rig.Insert(p, rig.Row("9"))))
}

func TestKeylessRowsAreTakenOnce(t *testing.T) {
	for _, schema := range []string{
		"CREATE TABLE t(a INTEGER, b TEXT COLLATE NOCASE, n DEFAULT 0, rowid DEFAULT 0)",
		"CREATE TABLE t(a INTEGER, b TEXT COLLATE NOCASE, n DEFAULT (randomblob(16)) PRIMARY KEY) WITHOUT ROWID",
	} {
		// With many other rows, a scan takes over from the look-ups.
		for _, others := range []string{"1", "3000"} {
			f := open(t, schema+`; INSERT INTO t(a, b) WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < `+others+`)
				SELECT -i, 'other' FROM n; INSERT INTO t(a, b) VALUES (1, 'X'), (1, 'x'), (1, 'x'), (1, 'x'), (2, NULL), (3, 'y'), (4, 'y')`)
			table, where := f.Table("t"), rig.Keyless(2)
			f.OK(f.Do(rig.Update(table, where, rig.Row("3", "y"), rig.Row("4"), rig.Row("4", "y"), rig.Row("5"))))
			f.Misses(f.Do(rig.Delete(table, where, rig.Row("2", "NULL"), rig.Row("2", "NULL"))))
			f.OK(f.Do(rig.Delete(table, where, rig.Row("1", "x"), rig.Row("2", "NULL"), rig.Row("1.0", "x"), rig.Row("4", "y"))))
			f.holds("a || b", "t WHERE a > 0 ORDER BY a, b COLLATE BINARY", "1X 1x 5y")
		}
	}
}

func TestKeylessBatchScansOnce(t *testing.T) {
	// A scan for each row would visit a thousand million rows, and so outlast the test.
	f := open(t, `CREATE TABLE t(a INTEGER, b TEXT);
		INSERT INTO t WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) SELECT i, 'x' FROM n`)
	var images []trail.Row
	for i := range 20000 {
		images = append(images, rig.Row(strconv.Itoa(100000-i), "x"))
	}
	f.OK(f.Do(rig.Delete(f.Table("t"), rig.Keyless(2), images...)))
	f.holds("max(a)", "t", "80000")
}

func BenchmarkWrite(b *testing.B) {
	f := open(b, "CREATE TABLE t(id INTEGER PRIMARY KEY, n INTEGER, v TEXT)")
	table := f.Table("t")
	var rows, pairs []trail.Row
	for i := range 10000 {
		r := rig.Row(strconv.Itoa(i), "12345", "a value of an ordinary length")
		rows, pairs = append(rows, r), append(pairs, r, r)
	}
	update := rig.Update(table, rig.ByID, pairs...)
	update.Set = []int{1, 2}
	statements := []apply.Statement{rig.Insert(table, rows...), update, rig.Delete(table, rig.ByID, rows...)}
	for b.Loop() {
		f.OK(f.Apply(statements...))
	}
	b.ReportMetric(float64(3*len(rows)*b.N)/b.Elapsed().Seconds(), "rows/s")
}

func TestVirtualTable(t *testing.T) {
	f := open(t, "CREATE VIRTUAL TABLE docs USING fts5(title, body)")
	table := f.Table("docs")
	f.OK(f.Do(rig.Insert(table, rig.Row("a", "red pen"), rig.Row("b", "blue pen"), rig.Row("c", "ink"))))
	f.OK(f.Do(rig.Delete(table, rig.Keyless(2), rig.Row("a", "red pen"))))
	f.holds("title", "docs('pen')", "b")
	if names := rig.Must(f.Tables(t.Context())); !slices.Equal(names, []trail.Name{table.Name}) {
		t.Errorf("got %v, want no shadow table", names)
	}
}
