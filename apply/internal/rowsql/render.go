package rowsql

import (
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// Spelling is what differs between databases in SQL that is written for people to read.
type Spelling struct {
	Quote func(name string) string
	// Literal spells a value that is not NULL.
	Literal func(c *apply.Column, text string) string
	// Truncate is the words that empty one table.
	Truncate string
	// Overriding is the words that let an insert set an identity column, if it needs any.
	Overriding string
}

// String returns a standard SQL string literal.
func String(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Render returns a statement for each row of s, with its values in place.
func (sp Spelling) Render(s apply.Statement) []string {
	var statements []string
	if s.Verb == apply.Truncate {
		for _, t := range ChildrenFirst(s.Tables) {
			statements = append(statements, sp.Truncate+" "+sp.name(t.Name)+";")
		}
		return statements
	}
	for _, w := range s.Rows {
		statements = append(statements, sp.row(&s, w))
	}
	return statements
}

func (sp Spelling) name(n trail.Name) string {
	if n.Schema == "" {
		return sp.Quote(n.Table)
	}
	return sp.Quote(n.Schema) + "." + sp.Quote(n.Table)
}

func (sp Spelling) row(s *apply.Statement, w apply.Write) string {
	t, table := s.Table, sp.name(s.Table.Name)
	list := func(columns []int, image trail.Row, separator string, spell func(name, value string) string) string {
		parts := make([]string, len(columns))
		for n, i := range columns {
			value := "NULL"
			if v := image.At(i); v.State == trail.Present {
				value = sp.Literal(&t.Columns[i], v.Text)
			}
			parts[n] = spell(sp.Quote(t.Columns[i].Name), value)
		}
		return strings.Join(parts, separator)
	}
	set := func(spell func(name, value string) string) string { return list(s.Set, w.New, ", ", spell) }
	where := " WHERE " + list(slices.Concat(s.Match, s.Guard), w.Old, " AND ", spellTest) + ";"
	if !s.Unique {
		where += " -- one row only"
	}
	switch s.Verb {
	case apply.Insert:
		if len(s.Set) == 0 {
			return "INSERT INTO " + table + " DEFAULT VALUES;"
		}
		overriding := ""
		if slices.ContainsFunc(s.Set, func(i int) bool { return t.Columns[i].Default == apply.IdentityAlways }) {
			overriding = sp.Overriding
		}
		return "INSERT INTO " + table + " (" + set(spellName) + ")" + overriding + " VALUES (" + set(spellValue) + ");"
	case apply.Update:
		return "UPDATE " + table + " SET " + set(func(name, value string) string { return name + " = " + value }) + where
	case apply.Delete:
		return "DELETE FROM " + table + where
	case apply.Call:
		return "CALL " + table + "(" + set(func(name, value string) string { return name + " => " + value }) + ");"
	default:
		return "SELECT 1 FROM " + table + where
	}
}

func spellName(name, _ string) string   { return name }
func spellValue(_, value string) string { return value }

func spellTest(name, value string) string {
	if value == "NULL" {
		return name + " IS NULL"
	}
	return name + " = " + value
}
