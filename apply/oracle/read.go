//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"strconv"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/trail"
)

// selectList gives a LOB a second field that says whether it is NULL, since godror fetches an empty one the same.
func selectList(t *apply.Table, columns []int) string {
	if len(columns) == 0 {
		return "1"
	}
	return rowsql.On(dialect{}, t).List(columns, func(c *apply.Column) string {
		name := dialect{}.Quote(c.Name)
		if !c.EmptyIsNull {
			return name + ", CASE WHEN " + name + " IS NULL THEN 0 ELSE 1 END"
		}
		return wrap(families[c.Base].out, name)
	}).String()
}

// readRow reads what selectList asks for.
func readRow(t *apply.Table, columns []int, from fields) (trail.Row, error) {
	row := make(trail.Row, len(t.Columns))
	for _, i := range columns {
		c := &t.Columns[i]
		v, _, err := spell(from[0], c.Kind)
		if err != nil {
			return nil, err
		}
		from = from[1:]
		switch {
		case !c.EmptyIsNull:
			if v.State == trail.Null && from.number(0) == 1 {
				if v = trail.Text(""); c.Kind == trail.KindBytes {
					v = trail.Text(`\x`)
				}
			}
			from = from[1:]
		case v.State == trail.Present && (c.Base == baseDays || c.Base == baseMonths):
			v.Text = spellInterval(v.Text)
		}
		row[i] = v
	}
	return row, nil
}

func (c *conn) Fetch(ctx context.Context, l apply.Lookup) ([]trail.Row, error) {
	if err := c.catchUp(ctx); err != nil {
		return nil, err
	}
	rows := make([]trail.Row, len(l.Keys))
	groups, _ := c.groupKeys(l.Table, l.Where, l.Keys)
	return rows, c.find(ctx, groups, search{
		table: l.Table, selected: selectList(l.Table, l.Columns),
		lock: l.Lock && c.tx.open, // otherwise the lock's commit would end the query
		found: func(index int, row fields) (_ bool, err error) {
			rows[index], err = readRow(l.Table, l.Columns, row)
			return true, err
		},
	})
}

func (c *conn) Scan(ctx context.Context, s apply.Scan, visit func(trail.Row) error) error {
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	b := rowsql.On(dialect{}, s.Table).Add("SELECT ", selectList(s.Table, s.Columns)).Scan(s)
	if s.Limit > 0 {
		b.Add(" FETCH FIRST ", strconv.Itoa(s.Limit), " ROWS ONLY")
	}
	var args []driver.Value
	for _, cond := range s.Conditions {
		column := &s.Table.Columns[cond.Column]
		v, err := c.codec.encode(column, trail.Text(cond.Value))
		if err != nil {
			return err
		}
		args = append(args, scalar(column, v))
	}
	stmt, err := c.preparedText(ctx, b.String())
	if err != nil {
		return err
	}
	_, err = query(ctx, stmt, args, func(from fields) error {
		row, err := readRow(s.Table, s.Columns, from)
		if err != nil {
			return err
		}
		return visit(row)
	})
	return err
}

// testStorage is the Test of a check that only asks whether a column can hold a value.
const testStorage = "storage"

// mostVarchar is the most bytes in a VARCHAR2, or twice those in a CHAR, unless the database has extended strings.
const mostVarchar = 4000

// Screen finds the values that a column's Kind and Size admit, and that it may refuse all the same.
func (c *conn) Screen(_ context.Context, t *apply.Table, check *apply.Check, rows []trail.Row) (broken []int, _ error) {
	for n, row := range rows {
		for _, i := range check.Columns {
			v, err := c.codec.encode(&t.Columns[i], row.At(i))
			if err != nil || t.Columns[i].Size > 0 && len(v.Text) > mostVarchar/2 {
				broken = append(broken, n)
				break
			}
		}
	}
	return broken, nil
}
