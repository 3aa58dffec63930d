package postgres

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/pgtest"
)

func TestUnfitTablesAreRefusedBeforeAnythingIsMade(t *testing.T) {
	r := newRig(t, allPublic+"\nTABLE public.tpyo;", `CREATE TABLE "No Key" (x int); INSERT INTO "No Key" VALUES (1);
		CREATE TABLE late (id int PRIMARY KEY DEFERRABLE); CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
		CREATE TABLE none (id int PRIMARY KEY); ALTER TABLE none REPLICA IDENTITY NOTHING;
		CREATE TABLE k (id int, at int) PARTITION BY LIST (at); CREATE TABLE k1 PARTITION OF k (PRIMARY KEY (id)) DEFAULT`)
	r.refused(`ALTER TABLE public."No Key" REPLICA IDENTITY FULL;`, "public.late REPLICA", `public."none" REPLICA`,
		"public.k1 REPLICA", "public.scratch SET LOGGED", "public.tpyo names no table")
	r.Exec(`UPDATE "No Key" SET x = 2`)
	if r.slot().Exists || len(r.Rows("TABLE pg_publication")) > 0 {
		t.Error("a slot or a publication was left behind")
	}
}

func TestAChangedPublicationStopsExtractBeforeItAcknowledges(t *testing.T) {
	for name, c := range map[string]struct{ change, undo, message string }{
		"dropped":      {"DROP PUBLICATION @", "", "is gone"},
		"made anew":    {"DROP PUBLICATION @", "CREATE PUBLICATION @ FOR TABLE t", "made anew"},
		"options":      {"ALTER PUBLICATION @ SET (publish = 'update')", "", "altered"},
		"options back": {"ALTER PUBLICATION @ SET (publish = '')", "ALTER PUBLICATION @ SET (publish = 'insert')", "altered"},
		"table":        {"ALTER PUBLICATION @ DROP TABLE t", "", "public.t has been taken out"},
		"table back":   {"ALTER PUBLICATION @ DROP TABLE t", "ALTER PUBLICATION @ ADD TABLE t", "public.t has been taken out"},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, allPublic, simple)
			before := r.slot()
			named := strings.NewReplacer("@", before.Name).Replace
			r.each(named(c.change), "INSERT INTO t VALUES (1)", named(c.undo))
			r.refused(c.message, "cairn reload ext1")
			if after := r.slot(); after.confirmed != before.confirmed {
				t.Errorf("the slot moved from %s to %s", before.confirmed, after.confirmed)
			}
			if strings.HasPrefix(name, "table") {
				r.reload("t", ReplaceRows)
			} else {
				r.must(ReloadAll(r.cfg))
			}
			r.expect("truncate t", "insert t 1|NULL", "commit")
			r.Exec("DELETE FROM t")
			r.expect("delete t <1|_>", "commit")
		})
	}
}

func TestMaintenanceIsNoChange(t *testing.T) {
	r := started(t, allPublic, simple+partitioned)
	r.each("INSERT INTO p VALUES (1, 'a')", "VACUUM (FULL, FREEZE)", "REINDEX TABLE t", "ANALYZE", "UPDATE p SET v = 'b'")
	r.expect("insert p 1|a", "commit", "update p 1|b", "commit")
	r.expectDefined()
}

func TestAPublicationDroppedUnderARunningExtract(t *testing.T) {
	r := started(t, allPublic, simple)
	run := r.start()
	r.Exec("INSERT INTO t VALUES (1)")
	r.awaitInserts(1)
	r.Exec("DROP PUBLICATION " + r.slot().Name + "; INSERT INTO t VALUES (2)")
	r.isRefusal(run.wait(), "is gone")
}

func TestARowFilterStopsExtract(t *testing.T) {
	r := started(t, allPublic, simple)
	if r.version() < 15 {
		t.Skip("row filters came with PostgreSQL 15")
	}
	r.each("ALTER PUBLICATION "+r.slot().Name+" SET TABLE t WHERE (id > 5)", "INSERT INTO t VALUES (1)")
	r.refused("filtered")
	r.reload("t", ReplaceRows)
	r.expect("truncate t", "insert t 1|NULL", "commit")
}

func TestALostSlotIsNoFreshStart(t *testing.T) {
	r := started(t, allPublic, simple)
	r.each("SELECT pg_drop_replication_slot('"+r.slot().Name+"')", "INSERT INTO t VALUES (1)")
	r.refused("is gone from the source")
	r.refused("is gone from the source")
	r.must(ReloadAll(r.cfg))
	r.expect("truncate t", "insert t 1|NULL", "commit")
}

func TestAnInvalidatedSlotAndAnOutage(t *testing.T) {
	cluster := pgtest.NewCluster(t, pgtest.Settings{"max_slot_wal_keep_size": "1MB"})
	r := rigOn(t, cluster.NewDatabase(t), allPublic, simple)
	r.once()
	run := r.start()
	r.Exec("INSERT INTO t VALUES (1)")
	r.awaitInserts(1)
	r.must(cluster.Stop())
	for _, err := range []error{run.wait(), r.try()} {
		if apply.ClassOf(err) != errpolicy.ClassConnection {
			t.Errorf("got %v, want a lost connection", err)
		}
	}
	r.must(cluster.Start())
	r.Exec("INSERT INTO t VALUES (2)")
	r.replays("t")

	r.eventually("the slot to be invalidated", func() bool {
		r.each("UPDATE t SET v = 'x'", "SELECT pg_switch_wal()", "CHECKPOINT")
		return r.slot().Lost
	})
	r.refused("invalidated")
}

func TestATrailThatLostDataStopsExtract(t *testing.T) {
	r := started(t, allPublic, simple)
	r.Exec("INSERT INTO t VALUES (1)")
	r.once()
	dir, backup := filepath.Dir(r.cfg.Trail), t.TempDir()
	r.must(os.CopyFS(backup, os.DirFS(dir)))
	r.Exec("INSERT INTO t VALUES (2)")
	r.once()

	r.must(os.RemoveAll(dir))
	r.must(os.CopyFS(dir, os.DirFS(backup)))
	r.refused("ahead of trail")
	r.must(os.Rename(recordPath(r.cfg.Trail), filepath.Join(backup, "aside")))
	r.refused("aa.extract", "is missing")
	r.must(os.RemoveAll(dir))
	r.refused("now empty")
	r.must(os.Rename(filepath.Join(backup, "aside"), recordPath(r.cfg.Trail)))
	r.refused("has lost data")
}

func TestASlotMovedByAnotherReaderStopsExtract(t *testing.T) {
	r := started(t, allPublic, simple)
	r.each("INSERT INTO t VALUES (1)", "SELECT pg_replication_slot_advance('"+r.slot().Name+"', pg_current_wal_lsn())")
	r.refused("ahead of trail")
}

func TestANamesakeElsewhereIsRefused(t *testing.T) {
	r := started(t, allPublic, simple)
	r.Exec("INSERT INTO t VALUES (1)")
	other := rigOn(t, r.Database, allPublic, "SELECT")
	other.refused("belongs to another Extract named ext1", r.cfg.Trail)
	r.must(Drop(t.Context(), other.cfg))
	r.expect("insert t 1|NULL", "commit")

	started(t, allPublic, simple).expect() // in another database the name is free
	other.cfg.Group, other.cfg.Trail = "ext2", r.cfg.Trail
	other.refused("belongs to Extract ext1")
}

func TestDropLeavesNothingOnTheSource(t *testing.T) {
	r := newRig(t, withLoad, simple+"INSERT INTO t VALUES (1)")
	r.must(Drop(t.Context(), r.cfg))
	r.expect("insert t 1|NULL", "commit")
	r.must(Drop(t.Context(), r.cfg))
	if r.slot().Exists || len(r.Rows("TABLE pg_publication")) > 0 {
		t.Error("a slot or a publication was left behind")
	}
	r.refused("was deleted", "cairn reload ext1 --all")
	if r.slot().Exists {
		t.Error("a deleted Extract made a slot unasked")
	}
	r.must(ReloadAll(r.cfg))
	r.expect("truncate t", "insert t 1|NULL", "commit")
}

func TestPrivileges(t *testing.T) {
	r := newRig(t, withLoad, simple+"INSERT INTO t VALUES (1)")
	role := r.Name + "_user"
	r.Exec("CREATE ROLE " + role + " LOGIN PASSWORD 'secret'")
	r.cfg.Source = r.cfg.Source.Copy()
	r.cfg.Source.User, r.cfg.Source.Password = role, "wrong"
	if err := r.try(); apply.ClassOf(err) != errpolicy.ClassCredentials {
		t.Errorf("got %v, want a rejected login", err)
	}
	r.cfg.Source.Password = "secret"
	r.refused("ALTER ROLE "+role+" REPLICATION;", "GRANT CREATE ON DATABASE",
		"ALTER TABLE public.t OWNER TO", "GRANT SELECT ON public.t")
	r.each("ALTER ROLE "+role+" REPLICATION", "GRANT CREATE ON DATABASE "+r.Name+" TO "+role, "ALTER TABLE t OWNER TO "+role,
		"ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	r.refused("row-level security")
	r.Exec("ALTER TABLE t NO FORCE ROW LEVEL SECURITY")
	r.expect("insert t 1|NULL", "commit")
}

func TestInitialLoadCannotBeAddedLater(t *testing.T) {
	r := started(t, allPublic, simple)
	r.setParams(withLoad)
	r.refused("INITIALLOAD was added", "--all")
}

func TestTheLastMarkChoosesTheState(t *testing.T) {
	older, newer := &state{Since: 1}, &state{Since: 2}
	rec := record{Current: older, Next: newer, NextMark: "0/2"}
	if got := rec.resolved("0/1"); got.Current != older || got.Next != nil {
		t.Errorf("before the mark is written: %+v", got)
	}
	if got := rec.resolved("0/2"); got.Current != newer || got.Next != nil {
		t.Errorf("after the mark is written: %+v", got)
	}
}
