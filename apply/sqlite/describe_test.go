package sqlite_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func screen(f *file, t *apply.Table, c apply.Check, rows ...trail.Row) []int {
	return rig.Must(f.Conn.(apply.Screener).Screen(f.Context(), t, &c, rows))
}

func TestDescribe(t *testing.T) {
	f := open(t, `CREATE TABLE "T (x)"(
			a INTEGER CHECK (a > 0), -- CHECK (b)
			[b, c] TEXT COLLATE NOCASE DEFAULT 'CHECK (a)' UNIQUE,
			d VARCHAR(5), e INT AS (a * 2), f INT AS (e + 1) STORED,
			PRIMARY KEY (d, a), CONSTRAINT named CHECK ("T (x)"."b, c" <> 'no'), CHECK (f < 100));
		CREATE UNIQUE INDEX x1 ON "T (x)"(lower(d));
		CREATE UNIQUE INDEX x2 ON "T (x)"(d) WHERE a > 5;
		CREATE UNIQUE INDEX x3 ON "T (x)"(d COLLATE NOCASE);
		CREATE UNIQUE INDEX x4 ON "T (x)"(f)`)
	table := f.Table("t (X)")
	var got []string
	for _, c := range table.Columns {
		got = append(got, fmt.Sprint(c.Name, " ", c.Exact, c.Default))
	}
	for _, u := range table.Uniques {
		got = append(got, fmt.Sprint(u.Columns, u.Plain))
	}
	for _, c := range table.Checks {
		got = append(got, fmt.Sprint(c.Name, c.Columns, c.Test != ""))
	}
	want := []string{
		"a true 0", "b, c false 1", "d true 0", "e true 4", "f true 4",
		"[2 0] true", "[1] true", "[2] false", "[0 2] false", "[2] false", "[0] false",
		"e[0] false", "f[0] false", "T (x)_check1[0] true", "T (x)_check2[1] true", "T (x)_check3[0] false",
		"x1[2] false", "x2[0 2] false",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	rows := []trail.Row{rig.Row("1", "NO"), rig.Row("-1", "yes"), rig.Row("NULL", "NULL")}
	rejected := slices.Concat(screen(f, table, table.Checks[2], rows[:2]...), screen(f, table, table.Checks[3], rows...))
	if !slices.Equal(rejected, []int{1, 0}) {
		t.Errorf("the checks reject rows %v", rejected)
	}
}

func TestStale(t *testing.T) {
	for _, c := range []struct {
		change string
		stale  bool
	}{
		{"CREATE TABLE other(id)", false},
		{"CREATE TABLE LATER(id)", true},
		{"ALTER TABLE t ADD COLUMN v", true},
		{"CREATE UNIQUE INDEX x ON t(id)", true},
		{"DROP TABLE t", true},
	} {
		f := open(t, "CREATE TABLE t(id)")
		f.Table("t")
		_, err := f.Describe(t.Context(), trail.Name{Schema: "MAIN", Table: "later"})
		f.Fails(err, errpolicy.TableMissing)
		before := rig.Must(f.Stale(t.Context()))
		f.exec(c.change)
		if after := rig.Must(f.Stale(t.Context())); before || after != c.stale {
			t.Errorf("%s: stale was %v, then %v", c.change, before, after)
		}
	}
}

func TestDroppedColumnIsNotTakenForAString(t *testing.T) {
	f := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a')")
	table := f.Table("t")
	f.exec("ALTER TABLE t DROP COLUMN v")
	f.Fails(f.Do(rig.Delete(table, rig.Keyless(2), rig.Row("1", "v"))), errpolicy.ColumnMissing)
}
