package sqlite

import (
	"context"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/trail"
)

// insertValues is about how many values one INSERT takes. More gains nothing.
const insertValues = 256

func (c *conn) Write(ctx context.Context, statements []apply.Statement) (failed int, err error) {
	err = c.writing(ctx, func() error {
		if err := c.refreshSchema(); err != nil {
			return err
		}
		for failed = range statements {
			s := &statements[failed]
			if err := c.write(ctx, s); err != nil {
				return refine(c.classify(err), s)
			}
		}
		failed = 0
		return nil
	})
	return failed, err
}

func (c *conn) write(ctx context.Context, s *apply.Statement) error {
	switch s.Verb {
	case apply.Truncate:
		for _, t := range rowsql.ChildrenFirst(s.Tables) {
			if err := c.each(rowsql.On(dialect{}, t).Table("DELETE FROM").String(), nil); err != nil {
				return err
			}
		}
		return nil
	case apply.Call:
		return noProcedure(s.Table.Name)
	case apply.ExpectPresent, apply.ExpectAbsent:
		return rowsql.Expect(s, func(l apply.Lookup) ([]trail.Row, error) { return c.fetch(ctx, l) })
	}
	e, err := c.entryOf(s.Table.Name)
	switch {
	case err != nil:
		return err
	case s.Verb == apply.Insert:
		return c.insert(ctx, e, s)
	case e.locator == nil:
		return c.changeView(ctx, e, s)
	case byKey(s.Table, s.Where):
		return c.changeByKey(ctx, e, s)
	}
	return c.changeLocated(ctx, e, s)
}

// overriding returns the words that make a broken constraint an error, whatever
// the schema says. They are used only where needed, as they also override the
// conflict clauses inside triggers.
func (e *entry) overriding() string {
	if e.resolves {
		return " OR ABORT"
	}
	return ""
}

func (c *conn) insert(ctx context.Context, e *entry, s *apply.Statement) error {
	most := 1
	if len(s.Set) > 0 && !s.Table.Reactive {
		most = max(insertValues/len(s.Set), 1)
	}
	var args []capi.Value
	for rows := s.Rows; len(rows) > 0; {
		n := most
		if len(rows) < n {
			n = 1
		}
		stmt, err := c.prepared(rowsql.ShapeOf(s.Table, "insert", s.Set, []int{n}), func() string {
			b := rowsql.On(dialect{}, s.Table).Add("INSERT", e.overriding()).Table(" INTO")
			if len(s.Set) == 0 {
				return b.Add(" DEFAULT VALUES").String()
			}
			return b.Values(s.Set, n).String()
		})
		for ; err == nil && len(rows) >= n; rows = rows[n:] {
			args = args[:0]
			for i := 0; err == nil && i < n; i++ {
				args, err = appendValues(args, s.Table, s.Set, rows[i].New)
			}
			if err == nil {
				err = execute(ctx, stmt, args)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func execute(ctx context.Context, stmt *capi.Stmt, args []capi.Value) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return run(stmt, args, nil)
}

// changing starts an UPDATE or a DELETE.
func (e *entry) changing(s *apply.Statement) *rowsql.Builder {
	b := rowsql.On(dialect{}, s.Table)
	if s.Verb == apply.Delete {
		return b.Table("DELETE FROM")
	}
	return b.Table("UPDATE" + e.overriding()).Set(s.Set)
}

// assigned returns the columns that a statement gives values to.
func assigned(s *apply.Statement) []int {
	if s.Verb == apply.Delete {
		return nil
	}
	return s.Set
}

func (c *conn) changeByKey(ctx context.Context, e *entry, s *apply.Statement) error {
	set := assigned(s)
	stmt, err := c.prepared(rowsql.ShapeOf(s.Table, "change", set, s.Match, s.Guard), func() string {
		return e.changing(s).Where(s.Where).String()
	})
	if err != nil {
		return err
	}
	var args []capi.Value
	for _, row := range s.Rows {
		if args, err = appendValues(args[:0], s.Table, set, row.New); err != nil {
			return err
		}
		var possible bool
		if args, possible = appendTests(args, s.Table, s.Where, row.Old); !possible {
			return apply.ErrMismatch
		}
		if err := execute(ctx, stmt, args); err != nil {
			return err
		}
		if e.locator != nil && c.db.Changes() != 1 {
			return apply.ErrMismatch
		}
	}
	return nil
}

// changeLocated finds all rows before it changes any, so that none is found by its new values.
func (c *conn) changeLocated(ctx context.Context, e *entry, s *apply.Statement) error {
	selected := quote(e.locator[0])
	for _, name := range e.locator[1:] {
		selected += ", " + quote(name)
	}
	width, missing := len(e.locator), len(s.Rows)
	places := make([]capi.Value, width*len(s.Rows))
	err := c.find(ctx, search{
		table: s.Table, where: s.Where, keys: rowsql.OldImages(s.Rows), selected: selected, distinct: true,
		found: func(i int, row *capi.Stmt) {
			for n := range width {
				places[i*width+n] = row.Column(n)
			}
			missing--
		},
	})
	if err != nil {
		return err
	}
	if missing > 0 {
		return apply.ErrMismatch
	}
	set := assigned(s)
	stmt, err := c.prepared(rowsql.ShapeOf(s.Table, "change located", set), func() string {
		b := e.changing(s)
		for _, name := range e.locator {
			b.And(quote(name) + " = ?")
		}
		return b.String()
	})
	var args []capi.Value
	for i := 0; err == nil && i < len(s.Rows); i++ {
		if args, err = appendValues(args[:0], s.Table, set, s.Rows[i].New); err == nil {
			args = append(args, places[i*width:(i+1)*width]...)
			err = execute(ctx, stmt, args)
		}
		if err == nil && c.db.Changes() != 1 {
			err = apply.ErrMismatch
		}
	}
	return err
}

// changeView counts rows itself, since SQLite counts none for a view, and cannot pick one of several.
func (c *conn) changeView(ctx context.Context, e *entry, s *apply.Statement) error {
	sql := rowsql.On(dialect{}, s.Table).Table("SELECT count(*) FROM").Where(s.Where).String()
	for i, row := range s.Rows {
		args, possible := appendTests(nil, s.Table, s.Where, row.Old)
		if !possible {
			return apply.ErrMismatch
		}
		err := c.each(sql, func(count *capi.Stmt) error {
			switch count.Column(0).Int {
			case 0:
				return apply.ErrMismatch
			case 1:
				return nil
			}
			return apply.Setupf("several rows of %s match one change, and cannot be told apart; give it KEYCOLS", s.Table.Name)
		}, args...)
		if err != nil {
			return err
		}
		one := *s
		one.Rows = s.Rows[i : i+1]
		if err := c.changeByKey(ctx, e, &one); err != nil {
			return err
		}
	}
	return nil
}
