//go:build cgo

package oracle

import (
	"database/sql"
	"database/sql/driver"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// These tests pin the SQL and its bindings, because H2 takes much that Oracle would not.

var update = flag.Bool("update", false, "rewrite the expected SQL in testdata")

// pin compares what work sends with a file in testdata.
func (db *database) pin(name string, work func()) {
	db.Helper()
	var got strings.Builder
	db.standin.Transcribe(&got)
	work()
	db.standin.Transcribe(nil)
	path := "testdata/" + name + ".txt"
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			db.Fatal(err)
		}
	}
	if want := string(rig.Must(os.ReadFile(path))); got.String() != want {
		db.Errorf("the SQL differs from %s; if that is right, run with -update:\n%s", path, &got)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %.900v\nwant %.900v", any(got), any(want))
	}
}

func TestSQLOfASession(t *testing.T) {
	db := newStandin(t)
	db.pin("session", func() {
		s := db.open()
		same(t, rig.Must(s.Claim(t.Context())), true)
		s.OK(s.Evict(t.Context()))
	})
}

func TestSQLOfTheDictionary(t *testing.T) {
	db := newStandin(t)
	s := db.open("CREATE TABLE t (id NUMBER(10) PRIMARY KEY)")
	db.pin("dictionary", func() {
		s.Table("t")
		same(t, rig.Must(s.Tables(t.Context())), []trail.Name{{Schema: "CAIRN", Table: "T"}})
	})
}

func TestSQLOfWrites(t *testing.T) {
	db, ctx := newStandin(t), t.Context()
	s := db.open(`CREATE TABLE t (code CHAR(4) PRIMARY KEY, doc CLOB, n NUMBER(12,2), born DATE, seen TIMESTAMP(3),
		sent TIMESTAMP(6) WITH TIME ZONE, "a""b" RAW(4), f BINARY_FLOAT)`, "COMMENT ON COLUMN t.code IS 'BYTE'")
	table := s.Table("t")
	a := rig.Row("é", "", "+1.50", "2027-01-02", "2027-01-02T10:00:00.12351", "2027-01-02 10:00:00+05:30", `\x00ff`, "0.1")
	b := rig.Row("ab", strings.Repeat("x", 4001), "NULL", "NULL", "NULL", "NULL", `\x`, "NULL")
	db.pin("writes", func() {
		s.OK(s.Begin(ctx))
		s.OK(s.Savepoint(ctx))
		s.OK(s.Do(rig.Insert(table, a, b)))
		s.OK(s.Release(ctx))
		s.OK(s.Savepoint(ctx))
		guarded := apply.Where{Match: []int{0}, Guard: []int{2, 3}, Unique: true}
		s.OK(s.Do(rig.Update(table, guarded, a, rig.Row("é", "short"), b, rig.Row("ab", "NULL")), rig.Delete(table, rig.ByID, a)))
		s.OK(s.Undo(ctx))
		found := rig.Must(s.Fetch(ctx, apply.Lookup{
			Table: table, Where: rig.ByID, Keys: []trail.Row{rig.Row("no"), a}, Columns: rig.First(8), Lock: true,
		}))
		same(t, found, []trail.Row{nil, rig.Row(
			"é   ", "", "1.5", "2027-01-02 00:00:00", "2027-01-02 10:00:00.124", "2027-01-02 04:30:00+00", `\x00ff`, "0.1")})
		s.OK(s.Do(apply.Statement{Verb: apply.Truncate, Tables: []*apply.Table{table}}))
		s.OK(s.Commit(ctx))
		s.OK(s.Scan(ctx, apply.Scan{
			Table: table, Columns: []int{2}, OrderBy: []int{3}, Limit: 5,
			Conditions: []apply.Condition{{Column: 3, Is: apply.LessThan, Value: "2027-01-02"}},
		}, nil))
	})
}

func TestSQLOfKeylessWrites(t *testing.T) {
	db := newStandin(t)
	s := db.open("CREATE TABLE t (a NUMBER(5), b VARCHAR2(5), c CLOB)")
	table, twin := s.Table("t"), rig.Row("1", "x", "long")
	s.OK(s.Apply(rig.Insert(table, twin, twin, twin, twin, rig.Row("2", "y", "z"), rig.Row("3", "", "z"))))
	db.pin("keyless", func() {
		s.OK(s.Apply(
			rig.Update(table, rig.Keyless(3), rig.Row("3", "", "z"), rig.Row("4")),
			rig.Delete(table, rig.Keyless(3), twin, rig.Row("2", "y", "z"), twin, rig.Row("4", "NULL", "z")),
			apply.Statement{Verb: apply.Insert, Table: table, Rows: make([]apply.Write, 2)},
		))
	})
	empty := rig.Row("NULL", "NULL", "NULL")
	same(t, s.All(table), []trail.Row{empty, empty, twin, twin})
}

func TestSQLOfDefinitions(t *testing.T) {
	db, ctx := newStandin(t), t.Context()
	s, name := db.open(), trail.Name{Table: "t"}
	define := func(action apply.DefineAction, columns ...trail.Column) {
		t.Helper()
		s.OK(s.Define(ctx, apply.Definition{Action: action, Table: name, Columns: columns}))
	}
	var ddl strings.Builder
	db.standin.Intercept(func(sql string, _ []driver.NamedValue) (bool, error) {
		if !strings.HasPrefix(sql, "SELECT") {
			ddl.WriteString(sql + "\n")
		}
		return false, nil
	})
	id := trail.Column{Name: "id", Kind: trail.KindInt, Size: 4, Key: true}
	define(apply.CreateTable, id,
		trail.Column{Name: "Name", Kind: trail.KindText, Size: 10, NotNull: true},
		trail.Column{Name: "price", Kind: trail.KindDecimal, Size: 6, Scale: 2},
		trail.Column{Name: "doc", Kind: trail.KindJSON}, trail.Column{Name: "data", Kind: trail.KindBytes},
		trail.Column{Name: "at", Kind: trail.KindTimestampTZ}, trail.Column{Name: "odd", Kind: trail.KindOther, Type: "x); DROP"})
	define(apply.CreateTable, id)
	db.exec("INSERT INTO t (id) VALUES (1)")
	define(apply.AddColumn, trail.Column{Name: "note", Kind: trail.KindText, Size: 9, Backfill: trail.Text("it's")})
	define(apply.WidenColumn, trail.Column{Name: "name", Kind: trail.KindText, Size: 20},
		trail.Column{Name: "price", Kind: trail.KindDecimal, Size: 6, Scale: 3}, trail.Column{Name: "id", Kind: trail.KindInt, Size: 2})
	same(t, ddl.String(), `CREATE TABLE "T" ("ID" NUMBER(10,0) NOT NULL, "Name" VARCHAR2(10 CHAR), "PRICE" NUMBER(6,2), `+
		`"DOC" CLOB, "DATA" BLOB, "AT" TIMESTAMP(9) WITH TIME ZONE, "ODD" CLOB, PRIMARY KEY ("ID"))
INSERT INTO t (id) VALUES (1)
ALTER TABLE "CAIRN"."T" ADD ("NOTE" VARCHAR2(9 CHAR) DEFAULT 'it''s')
ALTER TABLE "CAIRN"."T" MODIFY ("Name" VARCHAR2(20 CHAR))
ALTER TABLE "CAIRN"."T" MODIFY ("PRICE" NUMBER(7,3))
`)
	same(t, s.All(s.Table("t"))[0][7], trail.Text("it's"))
}

func TestSQLOfProcedures(t *testing.T) {
	db, ctx := newStandin(t), t.Context()
	s := db.open(`INSERT INTO all_procedures VALUES
		('CAIRN', 'SHOP', NULL, 'PACKAGE', 1, 0), ('CAIRN', 'SHOP', 'PRICE', 'PACKAGE', 1, 1),
		('CAIRN', 'NOTE', NULL, 'PROCEDURE', 2, 1),
		('CAIRN', 'SHOP', 'TWIN', 'PACKAGE', 1, 2), ('CAIRN', 'SHOP', 'TWIN', 'PACKAGE', 1, 3)`,
		`INSERT INTO all_arguments (object_id, subprogram_id, position, argument_name, data_type, in_out) VALUES
		(1, 1, 0, NULL, 'NUMBER', 'OUT'), (1, 1, 1, 'ITEM', 'VARCHAR2', 'IN/OUT'), (1, 1, 2, 'SINCE', 'DATE', 'OUT'),
		(2, 1, 1, 'AT', 'DATE', 'IN'), (2, 1, 2, 'URGENT', 'PL/SQL BOOLEAN', 'IN'), (2, 1, 3, 'UNSET', 'NUMBER', 'IN')`)
	db.standin.Intercept(func(block string, args []driver.NamedValue) (bool, error) {
		if strings.Contains(block, "PRICE") {
			for i, out := range []string{".5", "pen", "2027-01-02 10:00:00"} {
				*args[i].Value.(sql.Out).Dest.(*string) = out
			}
		}
		return strings.HasPrefix(block, "BEGIN"), nil
	})
	db.pin("procedures", func() {
		note := rig.Must(s.DescribeProcedure(ctx, trail.Name{Table: "note"}))
		call := rig.Insert(note, rig.Row("2027-01-02", "t"))
		call.Verb = apply.Call
		s.OK(s.Apply(call))
		got := rig.Must(s.Query(ctx, apply.Query{
			Procedure: trail.Name{Schema: "shop", Table: "price"}, Args: []apply.Argument{{Name: "item", Value: trail.Text("ink")}},
		}))
		same(t, got.Row, rig.Row("0.5", "pen", "2027-01-02 10:00:00"))
		same(t, got.Columns[0].Name, "RETURN_VALUE")
	})
	_, err := s.DescribeProcedure(ctx, trail.Name{Table: "shop"})
	s.Fails(err, errpolicy.ProcedureMissing)
	_, err = s.DescribeProcedure(ctx, trail.Name{Schema: "shop", Table: "twin"})
	same(t, apply.ClassOf(err), errpolicy.ClassSetup)
}
