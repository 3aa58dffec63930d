package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// testColumn stands in a Check's Test for the value of its nth column. No SQL from the server has a NUL.
func testColumn(n int) string { return fmt.Sprintf("\x00%d\x00", n) }

// testSource stands in a Check's Test for the rows to test.
const testSource = "\x00rows\x00"

func (c *conn) Screen(ctx context.Context, t *apply.Table, k *apply.Check, rows []trail.Row) ([]int, error) {
	u := unnested{count: len(rows)}
	var parts []string
	for n, column := range k.Columns {
		col := &t.Columns[column]
		parts = append(parts, testColumn(n), u.add(newArray(col, rows, column), col.Base))
	}
	u.number()
	var broken []int
	c.query(strings.NewReplacer(append(parts, testSource, u.item())...).Replace(k.Test), u.params,
		func(values [][]byte) { broken = append(broken, atoi(values[0])) })
	_, err := c.fly(ctx)
	return broken, err
}

// Audit takes two flights at most. The first finds and locks parents; only
// for values that have none does the second look for children.
func (c *conn) Audit(ctx context.Context, audits []apply.Audit) ([][]int, error) {
	results := make([][]int, len(audits))
	for i := range audits {
		collect := func(values [][]byte) { results[i] = append(results[i], atoi(values[0])) }
		if a := &audits[i]; byKey(a) {
			u, parent := joinValues(a.By, a.Values, a.Key.Parent.Columns, "p")
			u.number()
			c.query(fmt.Sprintf("SELECT %s FROM %s WHERE NOT EXISTS (SELECT FROM %s AS p WHERE %s FOR KEY SHARE)",
				ordinal, u.item(), side(&a.Key.Parent), parent), u.params, collect)
		} else {
			c.queueRowAudit(a, collect)
		}
	}
	if _, err := c.fly(ctx); err != nil {
		return nil, err
	}
	for i := range audits {
		if a, parentless := &audits[i], results[i]; byKey(a) && len(parentless) > 0 {
			results[i] = nil
			c.queueChildSearch(a, parentless, func(values [][]byte) { results[i] = append(results[i], parentless[atoi(values[0])]) })
		}
	}
	if len(c.steps) == 0 {
		return results, nil
	}
	_, err := c.fly(ctx)
	return results, err
}

// byKey reports whether an audit's values are those of its foreign key.
func byKey(a *apply.Audit) bool {
	return a.Key != nil && slices.EqualFunc(a.By, a.Key.Child.Columns, func(x, y apply.Column) bool { return x.Name == y.Name })
}

func side(s *apply.KeySide) string { return only(s.Table, s.Partitioned) }

// joinValues returns values, typed as the columns of by, and the test that joins them to some columns of an alias.
func joinValues(by []apply.Column, values []trail.Row, columns []apply.Column, alias string) (*unnested, string) {
	u := &unnested{count: len(values)}
	tests := make([]string, len(by))
	for i := range by {
		tests[i] = alias + "." + quote(columns[i].Name) + " = " + u.add(newArray(&by[i], values, i), soughtType(&by[i]))
	}
	return u, strings.Join(tests, " AND ")
}

func (c *conn) queueChildSearch(a *apply.Audit, which []int, collect func([][]byte)) {
	values := make([]trail.Row, len(which))
	for n, i := range which {
		values[n] = a.Values[i]
	}
	u, child := joinValues(a.By, values, a.By, "c")
	u.number()
	if a.Key.Child.Indexed {
		c.query(fmt.Sprintf("SELECT %s FROM %s WHERE EXISTS (SELECT FROM %s AS c WHERE %s OFFSET 0)",
			ordinal, u.item(), side(&a.Key.Child), child), u.params, collect)
		return
	}
	c.hashed(fmt.Sprintf("SELECT DISTINCT %s FROM %s JOIN %s AS c ON %s", ordinal, u.item(), side(&a.Key.Child), child),
		u.params, collect)
}

// queueRowAudit tests the rows that an audit's values find, or all rows, under the alias c.
func (c *conn) queueRowAudit(a *apply.Audit, collect func([][]byte)) {
	var table, broken string
	switch {
	case a.Key == nil:
		table, broken = only(a.Table.Name, a.Table.Partitioned), a.Unique.Audit
	case len(a.By) == 0:
		table, broken = side(&a.Key.Child), orphaned(a.Key, "")
	default:
		table, broken = side(&a.Key.Child), orphaned(a.Key, " FOR KEY SHARE")
	}
	if len(a.By) == 0 {
		c.plan(freely)
		c.once(fmt.Sprintf("SELECT 0 FROM (SELECT count(*) AS n FROM %s AS c WHERE %s) AS u WHERE n > 0", table, broken), nil, collect)
		c.plan(byIndex)
		return
	}
	u, found := joinValues(a.By, a.Values, a.By, "c")
	u.number()
	c.query(fmt.Sprintf("SELECT %s FROM %s WHERE EXISTS (SELECT FROM %s AS c WHERE %s AND %s OFFSET 0)",
		ordinal, u.item(), table, found, broken), u.params, collect)
}

// orphaned returns the test that row c breaks a foreign key.
func orphaned(k *apply.ForeignKey, lock string) string {
	var columns, tests []string
	for i := range k.Child.Columns {
		column := "c." + quote(k.Child.Columns[i].Name)
		columns, tests = append(columns, column), append(tests, "p."+quote(k.Parent.Columns[i].Name)+" = "+column)
	}
	applies := "num_nulls(" + commas(columns) + ") = 0"
	if k.MatchFull {
		applies = "num_nonnulls(" + commas(columns) + ") > 0"
	}
	return fmt.Sprintf("%s AND NOT EXISTS (SELECT FROM %s AS p WHERE %s%s)",
		applies, side(&k.Parent), strings.Join(tests, " AND "), lock)
}
