package applytest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/trail"
)

// Fixture is a database with tables. Its methods fail the test on an error.
type Fixture struct {
	*rig.Session
	db Database
	// tables are in the order of their creation, so parents come first.
	tables    []string
	described map[string]*apply.Table
}

var createTable = regexp.MustCompile(`^CREATE TABLE (\w+)`)

// Open makes a database, and runs statements separated by semicolons in it.
func (s Subject) Open(t testing.TB, schema string) *Fixture {
	t.Helper()
	db := s.New(t)
	f := &Fixture{Session: rig.Open(t, db.Target("fixture")), db: db}
	types := strings.NewReplacer("{text}", s.Text, "{bytes}", s.Bytes, "{bigint}", s.BigInt)
	for sql := range strings.SplitSeq(types.Replace(schema), ";") {
		f.Exec(strings.TrimSpace(sql))
	}
	return f
}

// Exec runs and commits one statement.
func (f *Fixture) Exec(sql string) {
	f.Helper()
	if err := f.db.Exec(sql); err != nil {
		f.Fatalf("%s: %v", sql, err)
	}
	if m := createTable.FindStringSubmatch(sql); m != nil {
		f.tables = append(f.tables, m[1])
	}
	if !strings.HasPrefix(sql, "DELETE") {
		f.described = map[string]*apply.Table{}
	}
}

func (f *Fixture) table(name string) *apply.Table {
	if f.described[name] == nil {
		f.described[name] = f.Table(name)
	}
	return f.described[name]
}

// Rows returns a table's rows, sorted, each as in "1|a|NULL".
func (f *Fixture) Rows(table string) []string {
	f.Helper()
	t := f.table(table)
	var rows []string
	f.OK(f.Scan(f.Context(), apply.Scan{Table: t, Columns: rig.First(len(t.Columns))}, func(r trail.Row) error {
		rows = append(rows, spell(r))
		return nil
	}))
	slices.Sort(rows)
	return rows
}

// contents are the rows of tables, by name.
type contents map[string][]string

// contents leaves out the tables that are empty.
func (f *Fixture) contents() contents {
	f.Helper()
	all := contents{}
	for _, table := range f.tables {
		if rows := f.Rows(table); len(rows) > 0 {
			all[table] = rows
		}
	}
	return all
}

// reset leaves the tables with just these rows.
func (f *Fixture) reset(to contents) {
	f.Helper()
	for _, table := range slices.Backward(f.tables) {
		f.Exec("DELETE FROM " + table)
	}
	var inserts []apply.Statement
	for _, table := range f.tables {
		var rows []trail.Row
		for _, text := range to[table] {
			rows = append(rows, parseRow(text))
		}
		if len(rows) > 0 {
			inserts = append(inserts, rig.Insert(f.table(table), rows...))
		}
	}
	if len(inserts) > 0 {
		f.OK(f.Apply(inserts...))
	}
}

// source returns the definition of a source table that has the shape of one in the database.
func (f *Fixture) source(name string) *trail.Table {
	like := f.table(name)
	source := &trail.Table{Name: trail.Name{Schema: "src", Table: name}, FullBefore: true}
	for _, c := range like.Columns {
		source.Columns = append(source.Columns, trail.Column{Name: strings.ToLower(c.Name), Kind: c.Kind, Type: c.Type})
	}
	if len(like.Uniques) > 0 && like.Uniques[0].Primary {
		for _, c := range like.Uniques[0].Columns {
			source.Columns[c].Key = !like.Uniques[0].Deferrable
		}
	}
	return source
}

// parseRow reads values separated by "|", of which "NULL" is NULL and "-" is absent.
func parseRow(text string) trail.Row {
	values := strings.Split(text, "|")
	row := rig.Row(values...)
	for i, v := range values {
		if v == "-" {
			row[i] = trail.Value{}
		}
	}
	return row
}

// spell is the inverse of parseRow.
func spell(row trail.Row) string {
	values := make([]string, len(row))
	for i, v := range row {
		values[i] = [...]string{trail.Absent: "-", trail.Null: "NULL", trail.Present: v.Text}[v.State]
	}
	return strings.Join(values, "|")
}
