package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Audit tests foreign keys. SQLite always enforces unique keys itself.
func (c *conn) Audit(ctx context.Context, audits []apply.Audit) ([][]int, error) {
	broken := make([][]int, len(audits))
	return broken, c.snapshot(ctx, func() (err error) {
		for i := 0; err == nil && i < len(audits); i++ {
			broken[i], err = c.audit(ctx, &audits[i])
		}
		return err
	})
}

// orphans returns the FROM and WHERE clauses that find, as c, the children without a parent.
// The plus sign leaves the comparison to the parent's affinity and collation, as SQLite's own check does.
func orphans(key *apply.ForeignKey) string {
	var present, joined []string
	for i, child := range key.Child.Columns {
		present = append(present, "c."+quote(child.Name)+" IS NOT NULL")
		joined = append(joined, "p."+quote(key.Parent.Columns[i].Name)+" = +c."+quote(child.Name))
	}
	return " FROM " + rowsql.Name(dialect{}, key.Child.Table) + " c WHERE " + strings.Join(present, " AND ") +
		" AND NOT EXISTS (SELECT 1 FROM " + rowsql.Name(dialect{}, key.Parent.Table) + " p WHERE " + strings.Join(joined, " AND ") + ")"
}

func (c *conn) audit(ctx context.Context, a *apply.Audit) (broken []int, err error) {
	if a.Key == nil {
		return nil, apply.Errorf(errpolicy.Internal, "SQLite has no unique constraint that needs an audit")
	}
	if len(a.By) == 0 {
		err := c.each("SELECT 1"+orphans(a.Key)+" LIMIT 1", func(*capi.Stmt) error {
			broken = []int{0}
			return nil
		})
		return broken, err
	}
	return c.auditValues(ctx, a)
}

// auditValues searches the orphans as if they were a table of the By columns.
func (c *conn) auditValues(ctx context.Context, a *apply.Audit) (broken []int, err error) {
	child, err := c.entryOf(a.Key.Child.Table)
	if err != nil {
		return nil, err
	}
	parent, err := c.entryOf(a.Key.Parent.Table)
	if err != nil {
		return nil, err
	}
	s := search{table: &apply.Table{Name: a.Key.Child.Table}, keys: slices.Clone(a.Values), selected: "1"}
	var list []string
	for n, by := range a.By {
		if i := child.column(by.Name); i >= 0 {
			by = child.columns[i]
		}
		expression := "c." + quote(by.Name)
		// A child that spells its parent's key otherwise is that parent's child too.
		if loose, ok := looseCollations[parent.collationFor(a.Key, by.Name)]; ok {
			expression, by.Base = fmt.Sprintf(loose.sql, expression), baseText
			for i, row := range s.keys {
				s.keys[i] = slices.Clone(row)
				s.keys[i][n].Text = loose.normal(row[n].Text)
			}
		}
		list = append(list, expression+" AS "+quote(by.Name))
		s.table.Columns, s.where.Match = append(s.table.Columns, by), append(s.where.Match, n)
	}
	s.from = "(SELECT " + strings.Join(list, ", ") + orphans(a.Key) + ")"
	if known, ok := c.schema.orphans[s.from]; ok {
		s.table = known
	}
	c.schema.orphans[s.from] = s.table
	s.found = func(i int, _ *capi.Stmt) {
		if !slices.Contains(a.Values[i], trail.NullValue()) {
			broken = append(broken, i)
		}
	}
	err = c.find(ctx, s)
	slices.Sort(broken)
	return broken, err
}

// looseCollations give, in SQL and in Go, the one spelling of all that a collation takes as equal.
var looseCollations = map[string]struct {
	sql    string
	normal func(string) string
}{
	"NOCASE": {"lower(%s)", fold},
	"RTRIM":  {"rtrim(%s, ' ')", func(s string) string { return strings.TrimRight(s, " ") }},
}

// collationFor returns the collation of the column to which a child's column refers, or "".
func (e *entry) collationFor(key *apply.ForeignKey, childColumn string) string {
	for n, c := range key.Child.Columns {
		if i := e.column(key.Parent.Columns[n].Name); c.Name == childColumn && i >= 0 {
			return e.collations[i]
		}
	}
	return ""
}
