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
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// file is a database, seen both through the target and as another program sees it.
type file struct {
	*rig.Session
	path  string
	other *sql.DB
}

func open(t testing.TB, schema string) *file { return openWith(t, apply.TargetOptions{}, schema) }

func openWith(t testing.TB, options apply.TargetOptions, schema string) *file {
	path := filepath.Join(t.TempDir(), "target.db")
	other := rig.Must(sql.Open("sqlite", path))
	other.SetMaxOpenConns(1)
	t.Cleanup(func() { other.Close() })
	rig.Must(other.Exec(schema))
	options.URL, options.Group = "sqlite:"+path, "rep1"
	return &file{rig.Open(t, rig.Must(sqlite.New(options))), path, other}
}

func (f *file) exec(sql string) {
	f.Helper()
	_, err := f.other.Exec(sql)
	f.OK(err)
}

// holds compares an expression's values over some rows, joined by spaces.
func (f *file) holds(expression, from, want string) {
	f.Helper()
	var got sql.NullString
	f.OK(f.other.QueryRow("SELECT group_concat(x, ' ') FROM (SELECT " + expression + " AS x FROM " + from + ")").Scan(&got))
	if got.String != want {
		f.Errorf("%s FROM %s is %q, want %q", expression, from, got.String, want)
	}
}

func TestUnusableFileIsASetupError(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "notes"), []byte(strings.Repeat("plain text\n", 50)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"missing.db", "notes", "."} {
		path := filepath.Join(dir, name)
		_, err := rig.Must(sqlite.New(apply.TargetOptions{URL: "sqlite:" + path})).Connect(t.Context())
		if apply.ClassOf(err) != errpolicy.ClassSetup || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want a setup error that names the file", name, err)
		}
	}
	if entries := rig.Must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("connecting made files: %v", entries)
	}
}

func TestOnlyWritingSwitchesToWAL(t *testing.T) {
	f := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY)")
	table := f.Table("t")
	f.holds("journal_mode", "pragma_journal_mode", "delete")
	f.OK(f.Do(rig.Insert(table, rig.Row("1"))))
	f.holds("id", "t", "1")
	f.holds("journal_mode", "pragma_journal_mode", "wal")
	if got := rig.Must(f.Query(t.Context(), apply.Query{Parts: []string{"PRAGMA synchronous"}})); got.Row[0].Text != "2" {
		t.Errorf("synchronous is %v, want FULL", got.Row)
	}
}

func TestClaimLastsAsLongAsTheSession(t *testing.T) {
	f := open(t, "CREATE TABLE t(id)")
	second := f.Another()
	for range 2 {
		if !rig.Must(f.Claim(t.Context())) || rig.Must(second.Claim(t.Context())) {
			t.Fatal("want only the first session to hold the lock")
		}
	}
	f.OK(f.Close())
	if !rig.Must(second.Claim(t.Context())) {
		t.Error("closing did not free the lock")
	}
}

func TestSavepointsNest(t *testing.T) {
	f, ctx := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY)"), t.Context()
	table := f.Table("t")
	f.OK(f.Begin(ctx))
	for _, id := range []string{"1", "2", "3"} {
		f.OK(f.Savepoint(ctx))
		f.OK(f.Do(rig.Insert(table, rig.Row(id))))
	}
	f.OK(f.Release(ctx))
	f.OK(f.Undo(ctx))
	f.holds("id", "t", "")
	f.OK(f.Commit(ctx))
	f.holds("id", "t", "1")
}

func TestWaitsForAnotherWriter(t *testing.T) {
	f := open(t, "PRAGMA journal_mode = WAL; CREATE TABLE t(id INTEGER PRIMARY KEY)")
	f.exec("BEGIN IMMEDIATE; INSERT INTO t VALUES (1)")
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, waiting := make(chan error), make(chan error)
	second, table := f.Another(), f.Table("t")
	go func() { cancelled <- second.Begin(ctx) }()
	go func() { waiting <- f.Do(rig.Insert(table, rig.Row("2"))) }()
	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the wait to be cancelled", err)
	}
	f.exec("COMMIT")
	f.OK(<-waiting)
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
	f.OK(os.Rename(f.path, f.path+".old"))
	f.Fails(f.Begin(t.Context()), errpolicy.ConnectionLost)
}

func TestNothingCommitsAfterSQLiteRollsBack(t *testing.T) {
	f := openWith(t, apply.TargetOptions{FireTriggers: true}, `CREATE TABLE t(id INTEGER PRIMARY KEY);
		CREATE TRIGGER no BEFORE INSERT ON t WHEN new.id = 2 BEGIN SELECT RAISE(ROLLBACK, 'not 2'); END`)
	table, ctx := f.Table("t"), t.Context()
	f.OK(f.Begin(ctx))
	f.OK(f.Do(rig.Insert(table, rig.Row("1"))))
	f.OK(f.Savepoint(ctx))
	f.Fails(f.Do(rig.Insert(table, rig.Row("2"))), errpolicy.UserRaised)
	f.Fails(f.Undo(ctx), errpolicy.Internal)
	f.Fails(f.Do(rig.Insert(table, rig.Row("3"))), errpolicy.Internal)
	f.Fails(f.Commit(ctx), errpolicy.Internal)
	f.OK(f.Do(rig.Insert(table, rig.Row("4"))))
	f.holds("id", "t", "4")
}

func TestFullDatabaseIsAStorageError(t *testing.T) {
	f := open(t, "CREATE TABLE t(v TEXT)")
	rig.Must(f.Query(t.Context(), apply.Query{Parts: []string{"PRAGMA max_page_count = 4"}}))
	f.Fails(f.Do(rig.Insert(f.Table("t"), rig.Row(strings.Repeat("x", 1<<17)))), errpolicy.StorageFull)
}

func TestQuery(t *testing.T) {
	f, ctx := open(t, "CREATE TABLE t(id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'it''s')"), t.Context()
	got := rig.Must(f.Query(ctx, apply.Query{
		Parts: []string{"SELECT id + 1 AS n, v FROM t WHERE v = ", "; -- done"},
		Args:  []apply.Argument{{Value: trail.Text("it's")}},
	}))
	if got.Columns[0].Name != "n" || got.Columns[0].Kind != trail.KindInt || got.Row[0].Text != "3" {
		t.Errorf("got %+v", got)
	}
	for _, sql := range []string{"/* c */ commit", "DELETE FROM t; DELETE FROM t", "SELEC 1"} {
		_, err := f.Query(ctx, apply.Query{Parts: []string{sql}})
		f.Fails(err, errpolicy.Syntax)
	}
	rig.Must(f.Query(ctx, apply.Query{Parts: []string{"UPDATE t SET id = id + 10 RETURNING id"}}))
	f.holds("id", "t", "11 12")
}

func TestLedger(t *testing.T) {
	f := open(t, "CREATE TABLE t(id)")
	ledger := rig.Must(apply.OpenLedger(t.Context(), f.Target, apply.LedgerOptions{Group: "rep1"}))
	defer ledger.Close()
	if got := rig.Must(ledger.Acquire(t.Context(), apply.AcquireOptions{Owner: apply.NewOwner()})); got.Epoch == 0 {
		t.Errorf("got %+v, want a raised epoch", got)
	}
}
