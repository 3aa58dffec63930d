package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

var nameEscaper = strings.NewReplacer(`"`, `""`, "\x00", "")

func quote(name string) string { return `"` + nameEscaper.Replace(name) + `"` }

func qualified(n trail.Name) string {
	if n.Schema == "" {
		return quote(n.Table)
	}
	return quote(n.Schema) + "." + quote(n.Table)
}

// only names a table without the tables that inherit from it, which have changes of their own.
func only(n trail.Name, partitioned bool) string {
	if partitioned {
		return qualified(n)
	}
	return "ONLY " + qualified(n)
}

func names(t *apply.Table, prefix string, columns []int) []string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = prefix + quote(t.Columns[c].Name)
	}
	return list
}

func commas(list []string) string { return strings.Join(list, ", ") }

// soughtType is the type in which a value is compared with a column. It never
// has a length, since a cast would cut a long value where an assignment refuses it.
func soughtType(c *apply.Column) string {
	switch c.Kind {
	case trail.KindInt:
		return "bigint"
	case trail.KindTimestamp, trail.KindTimestampTZ, trail.KindTime:
		// The row holds the value as the column has rounded it.
		word, rest, _ := strings.Cut(c.Base, " ")
		return fmt.Sprintf("%s(%d) %s", word, c.Scale, rest)
	default:
		return c.Base
	}
}

// operands yields the expressions for a statement's values.
type operands interface {
	// old and new stand for a column's value in the image that finds the row, and in the one that is written.
	old(column int) string
	new(column int) string
	// nulls reports whether some, and whether all, old values of a column are NULL.
	nulls(column int) (some, all bool)
}

// conditions returns the tests by which alias t finds a row.
func conditions(t *apply.Table, w apply.Where, values operands) string {
	var tests []string
	for _, c := range w.Match {
		column, value := "t."+quote(t.Columns[c].Name), values.old(c)
		if !w.Unique {
			column, value = asCompared(&t.Columns[c], column, value)
		}
		tests = append(tests, column+" = "+value)
	}
	return strings.Join(append(tests, guards(t, w, values)...), " AND ")
}

// probes returns the same tests for an UPDATE or DELETE joined to many rows by a
// unique key. With plain equality, a planner that takes the table for empty would
// scan its whole index and compare each entry with every row. It considers that
// only for a test that a merge join could use, which these are not.
func probes(t *apply.Table, w apply.Where, values operands) string {
	var tests []string
	for _, c := range w.Match {
		column, value := "t."+quote(t.Columns[c].Name), values.old(c)
		switch {
		case len(w.Match) == 1 && !t.Partitioned:
			tests = append(tests, column+" BETWEEN "+value+" AND "+value)
		case slices.Contains(t.Indexed, c) && !strings.HasSuffix(t.Columns[c].Base, "]"):
			tests = append(tests, column+" = ANY (ARRAY["+value+"])")
		default:
			tests = append(tests, column+" = "+value)
		}
	}
	return strings.Join(append(tests, guards(t, w, values)...), " AND ")
}

func guards(t *apply.Table, w apply.Where, values operands) []string {
	var tests []string
	for _, c := range w.Guard {
		col := &t.Columns[c]
		column := "t." + quote(col.Name)
		some, all := values.nulls(c)
		if all {
			// IS NULL would also take a composite value whose fields are all NULL.
			if col.Kind == trail.KindOther {
				column += "::text"
			}
			tests = append(tests, column+" IS NULL")
			continue
		}
		column, value := asCompared(col, column, values.old(c))
		if some {
			// Unlike IS NOT DISTINCT FROM, this can be hashed.
			base := soughtType(col)
			if comparesAsText(col) {
				base = "text"
			}
			column, value = fmt.Sprintf("ARRAY[%s::%s]", column, base), fmt.Sprintf("ARRAY[%s::%s]", value, base)
		}
		test := column + " = " + value
		if w.Unique {
			// This keeps the planner from choosing an index on the column over the key's.
			test = "(" + test + ") IS TRUE"
		}
		tests = append(tests, test)
	}
	return tests
}

// comparesAsText reports whether a column's own equality is missing, or too loose to tell rows apart.
func comparesAsText(c *apply.Column) bool {
	return c.Kind == trail.KindOther || c.Kind == trail.KindJSON && c.Base == "json" || c.Kind == trail.KindText && !c.Exact
}

func asCompared(c *apply.Column, column, value string) (string, string) {
	if comparesAsText(c) {
		return column + `::text COLLATE "C"`, value + `::text COLLATE "C"`
	}
	return column, value
}

// likeness orders the rows that a before image finds, so that of 1.0 and 1.00 the one spelled alike is taken.
func likeness(t *apply.Table, w apply.Where, values operands) []string {
	var order []string
	for _, c := range slices.Concat(w.Match, w.Guard) {
		col := &t.Columns[c]
		loose := col.Kind == trail.KindDecimal && col.Size == 0 || col.Kind == trail.KindFloat || col.Base == "jsonb"
		if _, all := values.nulls(c); loose && !all {
			order = append(order, fmt.Sprintf("t.%s::text <> %s::text", quote(col.Name), values.old(c)))
		}
	}
	return order
}

// change returns an UPDATE or DELETE of alias t. from may be empty.
func change(s *apply.Statement, values operands, from, where string) string {
	t := s.Table
	table := only(t.Name, t.Partitioned || t.View) + " AS t"
	clause := func(word string) string {
		if from == "" {
			return " WHERE " + where
		}
		return " " + word + " " + from + " WHERE " + where
	}
	if s.Verb == apply.Delete {
		return "DELETE FROM " + table + clause("USING")
	}
	if setsIdentity(s) {
		return reinsert(s, values, "DELETE FROM "+table+clause("USING"))
	}
	sets := make([]string, len(s.Set))
	for i, c := range s.Set {
		sets[i] = quote(t.Columns[c].Name) + " = " + values.new(c)
	}
	return "UPDATE " + table + " SET " + commas(sets) + clause("FROM")
}

func setsIdentity(s *apply.Statement) bool {
	return !s.Table.Reactive &&
		slices.ContainsFunc(s.Set, func(c int) bool { return s.Table.Columns[c].Default == apply.IdentityAlways })
}

// reinsert updates rows by deleting and inserting them: nothing else can set a column that is GENERATED ALWAYS AS IDENTITY.
func reinsert(s *apply.Statement, values operands, deletion string) string {
	var columns []int
	var returned []string
	for c := range s.Table.Columns {
		switch col := &s.Table.Columns[c]; {
		case slices.Contains(s.Set, c):
			columns, returned = append(columns, c), append(returned, values.new(c))
		case col.Default != apply.Generated:
			columns, returned = append(columns, c), append(returned, "t."+quote(col.Name))
		}
	}
	return fmt.Sprintf("WITH gone AS (%s RETURNING %s) INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM gone",
		deletion, commas(returned), qualified(s.Table.Name), commas(names(s.Table, "", columns)))
}
