//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/oracle/internal/standin"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func TestURLs(t *testing.T) {
	const descriptor = "(DESCRIPTION=(ADDRESS=(PROTOCOL=tcp)(HOST=db2)(PORT=1521)))"
	for options, want := range map[apply.TargetOptions]string{
		{URL: "oracle://gg:p%40ss@db2:1521/shop?connect_timeout=9"}: "gg p@ss db2:1521/shop?connect_timeout=9",
		{URL: "oracle://gg:a@b/c@orcl"}:                             "gg a@b/c orcl",
		{URL: "oracle://gg:old@orcl", User: "me", Password: "new"}:  "me new orcl",
		{URL: "oracle://" + descriptor, User: "gg", Password: "pw"}: "gg pw " + descriptor,
		{URL: "oracle://wallet", User: "/"}:                         "  wallet",
	} {
		p := rig.Must(connectionParams(options))
		same(t, p.Username+" "+p.Password.Secret()+" "+p.ConnectString, want)
	}
	for options, want := range map[apply.TargetOptions]errpolicy.Class{
		{URL: "oracle://gg@orcl"}:                   errpolicy.ClassCredentials,
		{URL: "oracle://gg/s3cret@orcl"}:            errpolicy.ClassSetup,
		{URL: "oracle://gg:s3cret%@orcl"}:           errpolicy.ClassSetup,
		{URL: "oracle://gg:s3cret@orcl", Tag: "00"}: errpolicy.ClassSetup,
	} {
		if _, err := New(options); apply.ClassOf(err) != want || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want class %d and no password", options.URL, err, want)
		}
	}
}

func TestWithoutTheClientLibrary(t *testing.T) {
	// This descriptor has no address, so a machine with the library connects nowhere either.
	_, err := rig.Must(New(apply.TargetOptions{URL: "oracle://gg:s3cret@(DESCRIPTION=)"})).Connect(t.Context())
	if err == nil || !strings.Contains(err.Error(), "DPI-1047") {
		t.Skipf("Oracle's client library is installed: %v", err)
	}
	if apply.ClassOf(err) != errpolicy.ClassSetup || !strings.Contains(err.Error(), "Instant Client") ||
		strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want a setup error with a hint and no password", err)
	}
}

func ora(n int, words string) error {
	return fmt.Errorf("wrapped: %w", &standin.Error{Number: n, Words: words})
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		err    error
		number errpolicy.Number
		class  errpolicy.Class
	}{
		{ora(1, "unique constraint"), 1, errpolicy.ClassRecord},
		{ora(2091, "transaction rolled back\nORA-02291: integrity constraint"), 2291, errpolicy.ClassRecord},
		{ora(604, "recursive SQL\nORA-01653: unable to extend"), 1653, errpolicy.ClassStorage},
		{ora(20123, "no\nORA-06512: at line 1"), 20123, errpolicy.ClassRecord},
		{ora(1654, "unable to extend index"), 1654, errpolicy.ClassStorage},
		{ora(60, "deadlock"), 60, errpolicy.ClassDeadlock},
		{ora(30006, "resource busy"), 30006, errpolicy.ClassBusy},
		{ora(12514, "unknown service"), 12514, errpolicy.ClassConnection},
		{ora(28000, "locked"), 28000, errpolicy.ClassCredentials},
		{ora(32795, "identity"), 32795, errpolicy.ClassSetup},
		{ora(7445, "exception"), 7445, errpolicy.ClassOther},
		{ora(0, "DPI-1010: not connected"), 3113, errpolicy.ClassConnection},
		{driver.ErrBadConn, 3113, errpolicy.ClassConnection},
		{io.ErrUnexpectedEOF, 600, errpolicy.ClassOther},
	} {
		e, _ := errors.AsType[*apply.Error](classify(c.err))
		if e == nil || e.Code.Number != c.number || e.Code.Class != c.class || e.Code.SQLState == "" {
			t.Errorf("%v: got %#v", c.err, e)
		}
	}
}

func TestLOBsArriveWhole(t *testing.T) {
	s := newDatabase(t).open("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB, b BLOB, v VARCHAR2(9))")
	table := s.Table("t")
	rows := []trail.Row{rig.Row("0", "NULL", "NULL", "v")}
	for i, size := range []int{0, 1, 1999, 2001, 3999, 4001, 40000, 300000} {
		id := strconv.Itoa(2*i + 1)
		rows = append(rows, rig.Row(id, strings.Repeat("x", size), `\x`+strings.Repeat("00", size), "v"),
			rig.Row(strconv.Itoa(2*i+2), strings.Repeat("é", size), "NULL", "v"))
	}
	s.OK(s.Apply(rig.Insert(table, rows...)))
	same(t, s.All(table), rows)
	for _, r := range rows {
		changed := append(rig.Row("0"), r[1:]...)
		s.OK(s.Apply(rig.Update(table, rig.ByID, changed, changed)))
		same(t, rig.Must(s.Fetch(t.Context(), apply.Lookup{
			Table: table, Where: rig.ByID, Keys: []trail.Row{changed}, Columns: rig.First(4),
		}))[0], changed)
	}
}

func TestArraysAndProbes(t *testing.T) {
	db := newDatabase(t)
	s := db.open("CREATE TABLE t (id NUMBER PRIMARY KEY, v VARCHAR2(9))")
	table := s.Table("t")
	var rows, keys []trail.Row
	for i := range 2*arrayRows + 1 {
		rows = append(rows, rig.Row(fmt.Sprintf("1234567890123456789012345678901234%04d", i), "v"))
		keys = append(keys, rig.Row(rows[i][0].Text+".00"))
	}
	s.OK(s.Apply(rig.Insert(table, rows[1:]...)))
	queries := 0
	if db.standin != nil {
		db.standin.Intercept(func(string, []driver.NamedValue) (bool, error) {
			queries++
			return false, nil
		})
	}
	found := rig.Must(s.Fetch(t.Context(), apply.Lookup{Table: table, Where: rig.ByID, Keys: keys, Columns: rig.First(2)}))
	same(t, found, append([]trail.Row{nil}, rows[1:]...))
	if queries > 4 {
		t.Errorf("probing took %d queries", queries)
	}
	s.Misses(s.Apply(rig.Delete(table, rig.ByID, keys...)))
	s.Fails(s.Apply(rig.Insert(table, rows...)), errpolicy.DuplicateKey)
	s.OK(s.Apply(rig.Delete(table, rig.ByID, keys[1:]...)))
	same(t, len(s.All(table)), 0)
}

func TestNothingButCommitCommits(t *testing.T) {
	db, ctx := newDatabase(t), t.Context()
	s := db.open("CREATE TABLE p (id NUMBER(9) PRIMARY KEY)", "CREATE TABLE c (id NUMBER(9) REFERENCES p (id))",
		"INSERT INTO p VALUES (1)", "INSERT INTO c VALUES (1)")
	p, c := s.Table("p"), s.Table("c")
	s.OK(s.Begin(ctx))
	s.OK(s.Do(apply.Statement{Verb: apply.Truncate, Tables: []*apply.Table{p, c}}))
	for _, sql := range []string{"commit", "/* x */ TRUNCATE TABLE c", "alter table c add (v date)"} {
		_, err := s.Query(ctx, apply.Query{Parts: []string{sql}})
		s.Fails(err, errpolicy.Syntax)
	}
	s.Fails(s.Define(ctx, apply.Definition{Action: apply.AddColumn, Table: c.Name}), errpolicy.Internal)
	got := rig.Must(s.Query(ctx, apply.Query{
		Parts: []string{"-- rows\nselect count(*) n FROM p WHERE id = ", ";"}, Args: []apply.Argument{{Value: trail.Text("1")}},
	}))
	same(t, got.Row, rig.Row("0"))
	s.OK(s.Close())
	same(t, len(db.open().All(c)), 1)
}

func TestCommitErrors(t *testing.T) {
	db := newStandin(t)
	s := db.open("CREATE TABLE t (id NUMBER(9))")
	table := s.Table("t")
	answer := func(errs map[string]error) {
		db.standin.Intercept(func(sql string, _ []driver.NamedValue) (bool, error) { return errs[sql] != nil, errs[sql] })
	}
	answer(map[string]error{"COMMIT": ora(2091, "transaction rolled back\nORA-02292: child record found")})
	s.Fails(s.Apply(rig.Insert(table, rig.Row("1"))), errpolicy.ChildrenExist)
	same(t, len(s.All(table)), 0)
	answer(map[string]error{"COMMIT": ora(7445, "exception"), "ROLLBACK": driver.ErrBadConn})
	s.Fails(s.Apply(rig.Insert(table, rig.Row("1"))), errpolicy.ConnectionLost)
}

func TestTriggersAndCascadesAreRefused(t *testing.T) {
	db := newStandin(t)
	s := db.open("CREATE TABLE p (id NUMBER(9) PRIMARY KEY)", "CREATE TABLE c (id NUMBER(9) REFERENCES p (id) ON DELETE CASCADE)",
		"CREATE TABLE t (id NUMBER(9))",
		"INSERT INTO all_triggers VALUES ('CAIRN', 'AUDIT', 'CAIRN', 'T', 'ENABLED')",
		"INSERT INTO all_triggers VALUES ('CAIRN', 'OFF', 'CAIRN', 'C', 'DISABLED')")
	firing := rig.Open(t, db.target(apply.TargetOptions{FireTriggers: true}))
	for name, words := range map[string]string{"p": "ON DELETE CASCADE", "t": "ALTER TRIGGER CAIRN.AUDIT DISABLE"} {
		_, err := s.Describe(t.Context(), trail.Name{Table: name})
		if apply.ClassOf(err) != errpolicy.ClassSetup || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", name, err)
		}
		same(t, firing.Table(name).Reactive, true)
	}
	same(t, s.Table("c").Reactive, false)
}

func TestDescribe(t *testing.T) {
	db := newDatabase(t)
	s := db.open(`CREATE TABLE "Mixed" (id NUMBER(9) GENERATED ALWAYS AS IDENTITY, a NUMBER(5,2) NOT NULL, b VARCHAR2(3 CHAR),
		twice NUMBER GENERATED ALWAYS AS (a * 2), CONSTRAINT z_key PRIMARY KEY (id), CONSTRAINT pair UNIQUE (a, b),
		CONSTRAINT positive CHECK (a > 0))`, `CREATE UNIQUE INDEX alone ON "Mixed" (b)`, `CREATE SYNONYM other FOR "Mixed"`)
	table := s.Table("mixed")
	same(t, db.open().Table("other"), table)
	var got []string
	for _, c := range table.Columns {
		got = append(got, fmt.Sprint(c.Type, " ", c.Default))
	}
	for _, u := range table.Uniques {
		got = append(got, fmt.Sprint(u.Name, u.Columns, u.Plain))
	}
	for _, c := range table.Checks {
		if c.Test == "" {
			got = append(got, fmt.Sprint(c.Name, c.Columns))
		}
	}
	same(t, got, []string{"NUMBER(9,0) 3", "NUMBER(5,2) 0", "VARCHAR2(3 CHAR) 0", "NUMBER 4",
		"Z_KEY[0] true", "ALONE[2] true", "PAIR[1 2] false", "TWICE[0 1 2]", "POSITIVE[1]"})
	same(t, rig.Must(s.Stale(t.Context())), false)
	db.exec("DROP SYNONYM other", `ALTER TABLE "Mixed" ADD (c DATE)`)
	same(t, rig.Must(s.Stale(t.Context())), true)
}

func TestClaimAndEvict(t *testing.T) {
	db, ctx := newStandin(t), t.Context()
	old, next := db.open("CREATE TABLE t (id NUMBER(9) PRIMARY KEY)"), db.open()
	table := old.Table("t")
	same(t, []bool{rig.Must(old.Claim(ctx)), rig.Must(old.Claim(ctx)), rig.Must(next.Claim(ctx))}, []bool{true, true, false})
	old.OK(old.Begin(ctx))
	old.OK(old.Do(rig.Insert(table, rig.Row("1"))))
	next.OK(next.Evict(ctx))
	same(t, rig.Must(next.Claim(ctx)), true)
	next.OK(next.Apply(rig.Insert(table, rig.Row("1"))))
	same(t, apply.ClassOf(old.Commit(ctx)), errpolicy.ClassConnection)
	db.exec("DELETE FROM t") // another group's session has survived

	db.standin.Intercept(func(sql string, _ []driver.NamedValue) (bool, error) {
		if strings.Contains(sql, "DBMS_LOCK") {
			return true, ora(6550, "PLS-00201: identifier 'DBMS_LOCK' must be declared")
		}
		return true, ora(942, "table or view does not exist")
	})
	same(t, rig.Must(next.Claim(ctx)), false)
	next.OK(next.Evict(ctx))
}

func TestDeadlineInterruptsAWait(t *testing.T) {
	db := newDatabase(t)
	holder, waiter := db.open("CREATE TABLE t (id NUMBER(9) PRIMARY KEY)", "INSERT INTO t VALUES (1)"), db.open()
	remove := rig.Delete(holder.Table("t"), rig.ByID, rig.Row("1"))
	holder.OK(holder.Begin(t.Context()))
	holder.OK(holder.Do(remove))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	waiter.OK(waiter.Begin(ctx))
	if _, err := waiter.Write(ctx, []apply.Statement{remove}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestLedger(t *testing.T) {
	target, ctx := newDatabase(t).target(apply.TargetOptions{Group: "rep1"}), t.Context()
	ledger := rig.Must(apply.OpenLedger(ctx, target, apply.LedgerOptions{Group: "rep1"}))
	defer ledger.Close()
	same(t, rig.Must(ledger.Acquire(ctx, apply.AcquireOptions{Owner: apply.NewOwner()})).Epoch, 1)
	if err := ledger.Beat(ctx, apply.GroupState{Status: "RUNNING"}); err != nil {
		t.Fatal(err)
	}
	same(t, rig.Must(ledger.State(ctx)).Status, "RUNNING")
}
