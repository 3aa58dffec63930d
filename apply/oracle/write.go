//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// arrayRows is the most rows in one execution.
	arrayRows = 1000
	// arrayBytes caps its buffers, in which godror gives each row four times the room of the longest.
	arrayBytes = 32 << 20
)

func (c *conn) Write(ctx context.Context, statements []apply.Statement) (int, error) {
	if !c.tx.open {
		return 0, apply.Errorf(errpolicy.Internal, "a write needs a transaction")
	}
	if err := c.catchUp(ctx); err != nil {
		return 0, err
	}
	for i := range statements {
		if err := c.write(ctx, &statements[i]); err != nil {
			return i, err
		}
	}
	return 0, nil
}

func (c *conn) write(ctx context.Context, s *apply.Statement) error {
	switch s.Verb {
	case apply.Insert:
		return c.insert(ctx, s)
	case apply.Update, apply.Delete:
		return c.change(ctx, s)
	case apply.Truncate:
		// TRUNCATE would commit, and so part the table from the checkpoint.
		for _, t := range rowsql.ChildrenFirst(s.Tables) {
			if err := c.execOnce(ctx, rowsql.On(dialect{}, t).Table("DELETE FROM").String()); err != nil {
				return err
			}
		}
		return nil
	case apply.Call:
		return c.callEach(ctx, s)
	}
	return rowsql.Expect(s, func(l apply.Lookup) ([]trail.Row, error) { return c.Fetch(ctx, l) })
}

// array is the encoded values of some rows, each in the order of columns.
type array struct {
	columns []*apply.Column
	rows    []trail.Row
}

func columnsAt(t *apply.Table, lists ...[]int) []*apply.Column {
	var columns []*apply.Column
	for _, i := range slices.Concat(lists...) {
		columns = append(columns, &t.Columns[i])
	}
	return columns
}

// run executes a statement for all rows, and returns how many rows it wrote in all.
func (a array) run(ctx context.Context, stmt statement) (total int, err error) {
	for rows := a.rows; len(rows) > 0; {
		n := a.fitting(rows)
		args, values := make([]driver.Value, len(a.columns)), make([]trail.Value, n)
		for i, c := range a.columns {
			for r := range values {
				values[r] = rows[r][i]
			}
			args[i] = bindingFor(c, values...).all(values)
		}
		written, err := exec(ctx, stmt, args)
		if err != nil {
			return 0, err
		}
		total, rows = total+written, rows[n:]
	}
	return total, nil
}

// fitting returns how many of the first rows go into one execution: at least one.
func (a array) fitting(rows []trail.Row) int {
	if len(a.columns) == 0 {
		return 1 // with nothing to bind, a statement runs once
	}
	longest, width := make([]int, len(a.columns)), 0
	for n, row := range rows {
		alone := false
		for i, v := range row {
			width += max(len(v.Text)-longest[i], 0)
			longest[i] = max(len(v.Text), longest[i])
			alone = alone || needsLong(a.columns[i], v)
		}
		if alone || n == arrayRows || 4*width > arrayBytes/(n+1) {
			return max(n, 1)
		}
	}
	return len(rows)
}

// lobsLast orders the columns to set. Oracle refuses a long value that is bound after a LOB.
func lobsLast(t *apply.Table, set []int) []int {
	rank := func(i int) int {
		if t.Columns[i].Incomparable {
			return 1
		}
		return 0
	}
	set = slices.Clone(set)
	slices.SortStableFunc(set, func(a, b int) int { return rank(a) - rank(b) })
	return set
}

// newValues encodes what a write stores.
func (c *conn) newValues(s *apply.Statement, set []int, row trail.Row) (trail.Row, error) {
	values := make(trail.Row, len(set), len(set)+len(s.Match)+len(s.Guard)+1)
	for n, i := range set {
		col := &s.Table.Columns[i]
		var err error
		if values[n], err = c.codec.encode(col, row.At(i)); err != nil {
			return nil, err
		}
		// DEFAULT ON NULL would store another value without a word.
		if values[n].State == trail.Null && col.NotNull && col.Default != apply.NoDefault && !s.Table.Reactive {
			number := errpolicy.NullInserted
			if s.Verb == apply.Update {
				number = errpolicy.UpdatedToNull
			}
			return nil, apply.Errorf(number, "column %s of %s cannot be NULL", col.Name, s.Table.Name)
		}
	}
	return values, nil
}

func (c *conn) insert(ctx context.Context, s *apply.Statement) error {
	set := lobsLast(s.Table, s.Set)
	a := array{columns: columnsAt(s.Table, set), rows: make([]trail.Row, len(s.Rows))}
	for i := range s.Rows {
		var err error
		if a.rows[i], err = c.newValues(s, set, s.Rows[i].New); err != nil {
			return err
		}
	}
	stmt, err := c.prepared(ctx, rowsql.ShapeOf(s.Table, "insert", set), func() string {
		b := rowsql.On(dialect{}, s.Table).Table("INSERT INTO")
		if len(set) == 0 {
			return b.Add(" (").Names([]int{0}).Add(") VALUES (DEFAULT)").String()
		}
		return b.Values(set, 1).String()
	})
	if err == nil {
		_, err = a.run(ctx, stmt)
	}
	return err
}

// rowid stands for the pseudocolumn where a value is bound.
var rowid = &apply.Column{Name: "ROWID", Base: "ROWID", Kind: trail.KindOther}

// change runs an update or a delete. godror tells only the total of rows that
// an array wrote, which proves one for each since none can find two.
func (c *conn) change(ctx context.Context, s *apply.Statement) error {
	var set []int
	if s.Verb == apply.Update {
		set = lobsLast(s.Table, s.Set)
	}
	groups, impossible := c.groupKeys(s.Table, s.Where, rowsql.OldImages(s.Rows))
	if impossible > 0 {
		return apply.ErrMismatch
	}
	if !s.Unique && len(s.Rows) > 1 && !s.Table.Reactive {
		return c.changeLocated(ctx, s, set, groups)
	}
	for _, g := range groups {
		purpose, limit := "change", ""
		if !g.where.Unique {
			purpose, limit = "change one", "ROWNUM = 1"
		}
		stmt, err := c.prepared(ctx, rowsql.ShapeOf(s.Table, purpose, set, g.where.Match, g.where.Guard), func() string {
			b := changing(s, set).Where(g.where)
			if limit != "" {
				b.And(limit)
			}
			return b.String()
		})
		if err != nil {
			return err
		}
		if err := c.changeRows(ctx, stmt, s, set, columnsAt(s.Table, g.where.Match), g.keys); err != nil {
			return err
		}
	}
	return nil
}

func changing(s *apply.Statement, set []int) *rowsql.Builder {
	b := rowsql.On(dialect{}, s.Table)
	if s.Verb == apply.Delete {
		return b.Table("DELETE FROM")
	}
	return b.Table("UPDATE").Set(set)
}

// changeRows runs stmt for the rows that keys stand for, which find them by the columns by.
func (c *conn) changeRows(ctx context.Context, stmt statement, s *apply.Statement,
	set []int, by []*apply.Column, keys []key,
) error {
	a := array{columns: append(columnsAt(s.Table, set), by...), rows: make([]trail.Row, len(keys))}
	for n, k := range keys {
		values, err := c.newValues(s, set, s.Rows[k.index].New)
		if err != nil {
			return err
		}
		a.rows[n] = append(values, k.values...)
	}
	written, err := a.run(ctx, stmt)
	if err == nil && written != len(keys) {
		return apply.ErrMismatch
	}
	return err
}

// changeLocated first finds and locks all rows, so that a table without an
// index is not scanned for each, and no row is found by its new values.
func (c *conn) changeLocated(ctx context.Context, s *apply.Statement, set []int, groups []*keyGroup) error {
	located := make([]key, len(s.Rows))
	taken := make(map[string]bool, len(s.Rows))
	take := func(index int, row fields) (bool, error) {
		id := row.text(0)
		if taken[id] {
			return false, nil
		}
		taken[id], located[index] = true, key{index, trail.Row{trail.Text(id)}}
		return true, nil
	}
	if err := c.find(ctx, groups, search{table: s.Table, selected: "ROWID", lock: true, found: take}); err != nil {
		return err
	}
	if len(taken) < len(s.Rows) {
		return apply.ErrMismatch
	}
	stmt, err := c.prepared(ctx, rowsql.ShapeOf(s.Table, "change located", set), func() string {
		b := changing(s, set)
		return b.And("ROWID = " + dialect{}.Value(rowid, b.Next)).String()
	})
	if err != nil {
		return err
	}
	return c.changeRows(ctx, stmt, s, set, []*apply.Column{rowid}, located)
}
