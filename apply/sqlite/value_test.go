package sqlite_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func TestValuesArriveUnchanged(t *testing.T) {
	long := strings.Repeat("é", 20000)
	for _, c := range []struct{ column, value, stored, back string }{
		{"INTEGER)", "9007199254740993", "9007199254740993", ""},
		{"INT)", "9007199254740993.0", "9007199254740993", "9007199254740993"},
		{"INT) STRICT", "-9223372036854775808", "-9223372036854775808", ""},
		{"INT) STRICT", "true", "1", "1"},
		{"BOOLEAN)", "f", "0", ""},
		{"DECIMAL(10,2))", "12.50", "12.5", "12.5"},
		{"NUMERIC)", "NaN", "'NaN'", ""},
		{"REAL)", "0.10000000000000001", "0.1", "0.1"},
		{"REAL)", "NaN", "'NaN'", ""},
		{"REAL)", "-Infinity", "-9.0e+999", ""},
		{"TEXT)", "007", "'007'", ""},
		{"VARCHAR(2))", long, "'" + long + "'", ""},
		{"TEXT)", "", "''", ""},
		{"BLOB)", `\x00ff5c`, "X'00FF5C'", ""},
		{"BYTEA)", `\x`, "X''", ""},
		{"TIMESTAMP)", "2027-01-02 10:00:00.25+00", "'2027-01-02 10:00:00.25+00'", ""},
		{"JSON)", `{"a": 1.50}`, `'{"a": 1.50}'`, ""},
		{")", "9007199254740993", "9007199254740993", ""},
		{")", "007", "'007'", ""},
		{")", "1.10", "'1.10'", ""},
		{"ANY) STRICT", "99999999999999999999", "'99999999999999999999'", ""},
		{"ANY) STRICT", `\x00`, "X'00'", ""},
	} {
		f := open(t, "CREATE TABLE t(v "+c.column)
		table := f.Table("t")
		f.OK(f.Do(rig.Insert(table, rig.Row(c.value))))
		f.holds("quote(v)", "t", c.stored)
		if c.back == "" {
			c.back = c.value
		}
		if got := f.All(table)[0][0]; got != trail.Text(c.back) {
			t.Errorf("%s: %.40q came back as %.40v", c.column, c.value, got)
		}
		f.OK(f.Do(rig.Delete(table, rig.Keyless(1), rig.Row(c.value))))
	}
}

func TestValuesThatAffinityWouldDamage(t *testing.T) {
	f := open(t, "CREATE TABLE t(i INTEGER, n NUMERIC(38,10), r REAL, s STRING)")
	table := f.Table("t")
	for column, values := range [][]string{
		{"9223372036854775808", "1e30", "1\x00x"},
		{"12345678901234567890123", "0.12345678901234567891", "1e-400"},
		{"9007199254740993", "1e400"},
		{"007", "1.0", " 1", "12e3"},
	} {
		for _, value := range values {
			image := make(trail.Row, 4)
			image[column] = trail.Text(value)
			s := apply.Statement{Verb: apply.Insert, Table: table, Set: []int{column}, Rows: []apply.Write{{New: image}}}
			f.Fails(f.Do(s), errpolicy.PrecisionLost)
			f.Misses(f.Do(rig.Delete(table, apply.Where{Match: s.Set, Unique: true}, image)))
			if column > 0 && !slices.ContainsFunc(table.Checks, func(c apply.Check) bool {
				return c.Columns[0] == column && len(screen(f, table, c, image)) == 1
			}) {
				t.Errorf("no check foresees that %q is refused", value)
			}
		}
	}
}

func TestUntypedColumnFindsWhatOthersWrote(t *testing.T) {
	f := open(t, "CREATE TABLE t(id PRIMARY KEY); INSERT INTO t VALUES (1), ('2'), (2.5), ('x'), (3), ('3')")
	f.OK(f.Do(rig.Delete(f.Table("t"), rig.ByID, rig.Row("1"), rig.Row("2"), rig.Row("2.5"), rig.Row("3"))))
	f.holds("id", "t ORDER BY id || ''", "3 x")
}

func TestNullKeyIsNotReplaced(t *testing.T) {
	f := open(t, "CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT NOT NULL); INSERT INTO t VALUES (1, 'a')")
	table := f.Table("t")
	f.Fails(f.Do(rig.Insert(table, rig.Row("NULL", "b"))), errpolicy.NullInserted)
	f.Fails(f.Do(rig.Update(table, rig.ByID, rig.Row("1"), rig.Row("1", "NULL"))), errpolicy.UpdatedToNull)
}

func TestDefine(t *testing.T) {
	f, name := open(t, "CREATE TABLE s(id INTEGER) STRICT; INSERT INTO s VALUES (1)"), trail.Name{Table: "a`b"}
	for range 2 {
		f.OK(f.Define(t.Context(), apply.Definition{Action: apply.CreateTable, Table: name, Columns: []trail.Column{
			{Name: "id", Kind: trail.KindInt, Key: true}, {Name: "n", Kind: trail.KindDecimal},
			{Name: "odd", Kind: trail.KindOther, Type: "x); DROP TABLE s"},
		}}))
		f.OK(f.Define(t.Context(), apply.Definition{Action: apply.AddColumn, Table: trail.Name{Table: "S"}, Columns: []trail.Column{
			{Name: "ok", Kind: trail.KindBool, Backfill: trail.Text("t")},
		}}))
	}
	f.holds("name || ':' || type || pk", "pragma_table_info('a`b')", "id:INTEGER1 n:TEXT0 odd:TEXT0")
	f.holds("quote(ok)", "s", "1")
}
