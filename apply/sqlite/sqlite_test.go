package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// file is a database, seen both through the target and as another program sees it.
type file struct {
	testing.TB
	apply.Conn
	path   string
	target apply.Target
	other  *sql.DB
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, schema string) *file { return openWith(t, apply.TargetOptions{}, schema) }

func openWith(t testing.TB, options apply.TargetOptions, schema string) *file {
	f := &file{TB: t, path: filepath.Join(t.TempDir(), "target.db")}
	f.other = must(sql.Open("sqlite", f.path))
	f.other.SetMaxOpenConns(1)
	t.Cleanup(func() { f.other.Close() })
	f.exec(schema)
	options.URL, options.Group = "sqlite:"+f.path, "rep1"
	f.target = must(sqlite.New(options))
	f.Conn = f.connect()
	return f
}

func (f *file) connect() apply.Conn {
	c := must(f.target.Connect(f.Context()))
	f.Cleanup(func() { c.Close() })
	return c
}

func (f *file) exec(sql string) {
	f.Helper()
	_, err := f.other.Exec(sql)
	f.ok(err)
}

func (f *file) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *file) table(name string) *apply.Table {
	return must(f.Describe(f.Context(), trail.Name{Table: name}))
}

// holds compares an expression's values over some rows, joined by spaces.
func (f *file) holds(expression, from, want string) {
	f.Helper()
	var got sql.NullString
	f.ok(f.other.QueryRow("SELECT group_concat(x, ' ') FROM (SELECT " + expression + " AS x FROM " + from + ")").Scan(&got))
	if got.String != want {
		f.Errorf("%s FROM %s is %q, want %q", expression, from, got.String, want)
	}
}

func (f *file) write(statements ...apply.Statement) error {
	_, err := f.Write(f.Context(), statements)
	return err
}

func (f *file) fails(err error, want errpolicy.Number) *apply.Error {
	f.Helper()
	e, ok := errors.AsType[*apply.Error](err)
	if !ok || e.Code.Number != want {
		f.Fatalf("got %v, want error %d", err, want)
	}
	return e
}

func row(values ...string) trail.Row {
	r := make(trail.Row, len(values))
	for i, v := range values {
		if r[i] = trail.Text(v); v == "NULL" {
			r[i] = trail.NullValue()
		}
	}
	return r
}

func first(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

func insert(t *apply.Table, rows ...trail.Row) apply.Statement {
	s := apply.Statement{Verb: apply.Insert, Table: t, Set: first(len(rows[0]))}
	for _, r := range rows {
		s.Rows = append(s.Rows, apply.Write{New: r})
	}
	return s
}

var byID = apply.Where{Match: []int{0}, Unique: true}

func remove(t *apply.Table, where apply.Where, rows ...trail.Row) apply.Statement {
	s := apply.Statement{Verb: apply.Delete, Table: t, Where: where}
	for _, r := range rows {
		s.Rows = append(s.Rows, apply.Write{Old: r})
	}
	return s
}

func update(t *apply.Table, where apply.Where, before, after trail.Row) apply.Statement {
	return apply.Statement{Verb: apply.Update, Table: t, Where: where, Set: first(len(after)), Rows: []apply.Write{{Old: before, New: after}}}
}

func TestUnusableFileIsASetupError(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "notes"), []byte(strings.Repeat("plain text\n", 50)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"missing.db", "notes", "."} {
		path := filepath.Join(dir, name)
		_, err := must(sqlite.New(apply.TargetOptions{URL: "sqlite:" + path})).Connect(t.Context())
		if apply.ClassOf(err) != errpolicy.ClassSetup || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want a setup error that names the file", name, err)
		}
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("connecting made files: %v", entries)
	}
}

func TestOnlyWritingSwitchesToWAL(t *testing.T) {
	f := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY)")
	table := f.table("t")
	f.holds("journal_mode", "pragma_journal_mode", "delete")
	f.ok(f.write(insert(table, row("1"))))
	f.holds("id", "t", "1")
	f.holds("journal_mode", "pragma_journal_mode", "wal")
	if got := must(f.Query(t.Context(), apply.Query{Parts: []string{"PRAGMA synchronous"}})); got.Row[0].Text != "2" {
		t.Errorf("synchronous is %v, want FULL", got.Row)
	}
}

func TestClaimLastsAsLongAsTheSession(t *testing.T) {
	f := open(t, "CREATE TABLE t(id)")
	second := f.connect()
	if !must(f.Claim(t.Context())) || !must(f.Claim(t.Context())) || must(second.Claim(t.Context())) {
		t.Fatal("want only the first session to hold the lock")
	}
	f.ok(f.Close())
	if !must(second.Claim(t.Context())) {
		t.Error("closing did not free the lock")
	}
}

func TestSavepointsNest(t *testing.T) {
	f, ctx := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY)"), t.Context()
	table := f.table("t")
	f.ok(f.Begin(ctx))
	for _, id := range []string{"1", "2", "3"} {
		f.ok(f.Savepoint(ctx))
		f.ok(f.write(insert(table, row(id))))
	}
	f.ok(f.Release(ctx))
	f.ok(f.Undo(ctx))
	f.holds("id", "t", "")
	f.ok(f.Commit(ctx))
	f.holds("id", "t", "1")
}

func TestWaitsForAnotherWriter(t *testing.T) {
	f := open(t, "PRAGMA journal_mode = WAL; CREATE TABLE t(id INTEGER PRIMARY KEY)")
	f.exec("BEGIN IMMEDIATE; INSERT INTO t VALUES (1)")
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, waiting := make(chan error), make(chan error)
	second, table := f.connect(), f.table("t")
	go func() { cancelled <- second.Begin(ctx) }()
	go func() { waiting <- f.write(insert(table, row("2"))) }()
	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the wait to be cancelled", err)
	}
	f.exec("COMMIT")
	f.ok(<-waiting)
	f.holds("id", "t", "1 2")
}

func TestEndlessQueryIsInterrupted(t *testing.T) {
	f := open(t, "CREATE VIEW v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n")
	ctx, cancel := context.WithCancel(t.Context())
	view := &apply.Table{Name: trail.Name{Table: "v"}}
	err := f.Scan(ctx, apply.Scan{Table: view}, func(trail.Row) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReplacedFileIsALostConnection(t *testing.T) {
	f := open(t, "CREATE TABLE t(id)")
	f.ok(os.Rename(f.path, f.path+".old"))
	f.fails(f.Begin(t.Context()), errpolicy.ConnectionLost)
}

func TestNothingCommitsAfterSQLiteRollsBack(t *testing.T) {
	f := openWith(t, apply.TargetOptions{FireTriggers: true}, `CREATE TABLE t(id INTEGER PRIMARY KEY);
		CREATE TRIGGER no BEFORE INSERT ON t WHEN new.id = 2 BEGIN SELECT RAISE(ROLLBACK, 'not 2'); END`)
	table, ctx := f.table("t"), t.Context()
	f.ok(f.Begin(ctx))
	f.ok(f.write(insert(table, row("1"))))
	f.ok(f.Savepoint(ctx))
	f.fails(f.write(insert(table, row("2"))), errpolicy.UserRaised)
	f.fails(f.Undo(ctx), errpolicy.Internal)
	f.fails(f.write(insert(table, row("3"))), errpolicy.Internal)
	f.fails(f.Commit(ctx), errpolicy.Internal)
	f.ok(f.write(insert(table, row("4"))))
	f.holds("id", "t", "4")
}

func TestFullDatabaseIsAStorageError(t *testing.T) {
	f := open(t, "CREATE TABLE t(v TEXT)")
	must(f.Query(t.Context(), apply.Query{Parts: []string{"PRAGMA max_page_count = 4"}}))
	f.fails(f.write(insert(f.table("t"), row(strings.Repeat("x", 1<<17)))), errpolicy.StorageFull)
}

func TestQuery(t *testing.T) {
	f, ctx := open(t, "CREATE TABLE t(id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'it''s')"), t.Context()
	got := must(f.Query(ctx, apply.Query{
		Parts: []string{"SELECT id + 1 AS n, v FROM t WHERE v = ", "; -- done"},
		Args:  []apply.Argument{{Value: trail.Text("it's")}},
	}))
	if got.Columns[0].Name != "n" || got.Columns[0].Kind != trail.KindInt || got.Row[0].Text != "3" {
		t.Errorf("got %+v", got)
	}
	for _, sql := range []string{"/* c */ commit", "DELETE FROM t; DELETE FROM t", "SELEC 1"} {
		_, err := f.Query(ctx, apply.Query{Parts: []string{sql}})
		f.fails(err, errpolicy.Syntax)
	}
	must(f.Query(ctx, apply.Query{Parts: []string{"UPDATE t SET id = id + 10 RETURNING id"}}))
	f.holds("id", "t", "11 12")
}

func TestLedger(t *testing.T) {
	f := open(t, "CREATE TABLE t(id)")
	ledger := must(apply.OpenLedger(t.Context(), f.target, apply.LedgerOptions{Group: "rep1"}))
	defer ledger.Close()
	if got := must(ledger.Acquire(t.Context(), apply.AcquireOptions{Owner: apply.NewOwner()})); got.Epoch == 0 {
		t.Errorf("got %+v, want a raised epoch", got)
	}
}
