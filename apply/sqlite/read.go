package sqlite

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Fetch needs no locks: a transaction is the file's only writer.
func (c *conn) Fetch(ctx context.Context, l apply.Lookup) (rows []trail.Row, err error) {
	err = c.within(ctx, func() error {
		rows, err = c.fetch(ctx, l)
		return err
	})
	return rows, err
}

func (c *conn) fetch(ctx context.Context, l apply.Lookup) ([]trail.Row, error) {
	rows := make([]trail.Row, len(l.Keys))
	return rows, c.find(ctx, search{
		table: l.Table, where: l.Where, keys: l.Keys, selected: selectList(l.Table, l.Columns),
		found: func(i int, row *capi.Stmt) { rows[i] = readRow(l.Table, l.Columns, row) },
	})
}

func selectList(t *apply.Table, columns []int) string {
	if len(columns) == 0 {
		return "1"
	}
	return rowsql.On(dialect{}, t).Names(columns).String()
}

func readRow(t *apply.Table, columns []int, from *capi.Stmt) trail.Row {
	if len(columns) == 0 {
		return trail.Row{}
	}
	row := make(trail.Row, len(t.Columns))
	for n, i := range columns {
		row[i] = decode(&t.Columns[i], from.Column(n))
	}
	return row
}

func (c *conn) Scan(ctx context.Context, s apply.Scan, visit func(trail.Row) error) error {
	b := rowsql.On(dialect{}, s.Table).Add("SELECT ", selectList(s.Table, s.Columns)).Scan(s)
	if s.Limit > 0 {
		b.Add(" LIMIT ", strconv.Itoa(s.Limit))
	}
	args := make([]capi.Value, len(s.Conditions))
	for n, cond := range s.Conditions {
		var err error
		if args[n], err = encode(&s.Table.Columns[cond.Column], trail.Text(cond.Value)); err != nil {
			return err
		}
	}
	return c.within(ctx, func() error {
		return c.each(b.String(), func(row *capi.Stmt) error { return visit(readRow(s.Table, s.Columns, row)) }, args...)
	})
}

// kinds gives the kind of a query's result, which only its value can tell.
var kinds = [...]trail.Kind{
	capi.Null: trail.KindUnknown, capi.Integer: trail.KindInt, capi.Real: trail.KindFloat,
	capi.Text: trail.KindText, capi.Blob: trail.KindBytes,
}

func (c *conn) Query(ctx context.Context, q apply.Query) (result apply.Result, err error) {
	if q.Procedure != (trail.Name{}) {
		return result, noProcedure(q.Procedure)
	}
	sql := strings.Join(q.Parts, "?")
	if len(q.Args) > 0 && len(q.Parts) == len(q.Args) {
		sql += "?"
	}
	untyped := &apply.Column{Base: baseAny}
	args := make([]capi.Value, len(q.Args))
	for i, arg := range q.Args {
		if arg.Value.State == trail.Present {
			args[i] = encodeAny(arg.Value.Text)
		}
	}
	err = c.within(ctx, func() error {
		stmt, err := c.statements.Get(rowsql.ShapeOf(nil, "user "+sql), func() (*capi.Stmt, error) { return c.prepareUsers(sql) })
		if err != nil {
			return err
		}
		for i := range stmt.Columns() {
			result.Columns = append(result.Columns, trail.Column{Name: stmt.ColumnName(i)})
		}
		return run(stmt, args, func(row *capi.Stmt) error {
			if result.Row != nil {
				return nil
			}
			for i := range min(len(result.Columns), row.Columns()) {
				v := row.Column(i)
				result.Columns[i].Kind, result.Row = kinds[v.Class], append(result.Row, decode(untyped, v))
			}
			if row.ReadOnly() {
				return errEnough
			}
			return nil // only running to the end reports a failure to commit
		})
	})
	return result, err
}

// prepareUsers refuses what would part the rows from the checkpoint, or would be run only in part.
func (c *conn) prepareUsers(sql string) (*capi.Stmt, error) {
	words := tokenize(sql)
	for len(words) > 0 && words[len(words)-1].is(";") {
		words = words[:len(words)-1]
	}
	controls := []string{"BEGIN", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE"}
	switch {
	case len(words) > 0 && slices.ContainsFunc(controls, words[0].is):
		return nil, apply.Errorf(errpolicy.Syntax, "SQLEXEC cannot run %s: cairn controls the transaction", words[0].text)
	case words.index(";") >= 0:
		return nil, apply.Errorf(errpolicy.Syntax, "SQLEXEC runs one statement at a time")
	}
	return c.db.Prepare(sql)
}
