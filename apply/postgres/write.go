package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// The fewest rows for which a set beats a prepared statement for each row.
const (
	minCopyRows = 8
	minSetRows  = 3
)

func (c *conn) Write(ctx context.Context, statements []apply.Statement) (int, error) {
	if len(statements) == 0 {
		return 0, nil
	}
	for i := range statements {
		if s := &statements[i]; s.Verb == apply.Call {
			if _, err := c.routine(ctx, s.Table.Name); err != nil {
				return i, err
			}
		}
	}
	for i := range statements {
		first := len(c.steps)
		s := c.withoutIdentity(&statements[i])
		c.plan(planningOf(s))
		c.queueStatement(s)
		c.noteRounding(s)
		for j := first; j < len(c.steps); j++ {
			c.steps[j].owner, c.steps[j].verb = i, s.Verb
		}
	}
	return c.fly(ctx)
}

func planningOf(s *apply.Statement) planning {
	switch {
	case s.Verb == apply.Truncate:
		return byIndex
	case s.Table.Reactive || s.Verb == apply.Call:
		// Triggers and procedures are the user's code, and get the planner as the user has it.
		return freely
	case s.Table.Partitioned || !s.Unique && s.Verb != apply.Insert:
		// The values may choose the partition, or the index.
		return byIndex
	default:
		return byOnePlan
	}
}

// withoutIdentity turns the setting of a column that is GENERATED ALWAYS AS IDENTITY into
// a test that it is unchanged, where triggers or cascades would notice a reinserted row.
func (c *conn) withoutIdentity(s *apply.Statement) *apply.Statement {
	if s.Verb != apply.Update || !s.Table.Reactive && (c.suppressed || len(s.Table.Referrers) == 0) {
		return s
	}
	i := slices.IndexFunc(s.Set, func(column int) bool {
		return s.Table.Columns[column].Default == apply.IdentityAlways && !slices.Contains(s.Match, column)
	})
	if i < 0 {
		return s
	}
	column, guarded := s.Set[i], *s
	guarded.Set, guarded.Guard = slices.Delete(slices.Clone(s.Set), i, i+1), append(slices.Clone(s.Guard), column)
	if len(guarded.Set) == 0 {
		guarded.Verb = apply.ExpectPresent
	}
	guarded.Rows = slices.Clone(s.Rows)
	for n, w := range s.Rows {
		old := make(trail.Row, len(s.Table.Columns))
		copy(old, w.Old)
		old[column], guarded.Rows[n].Old = w.New[column], old
	}
	return c.withoutIdentity(&guarded)
}

func (c *conn) queueStatement(s *apply.Statement) {
	switch {
	case s.Verb == apply.Truncate:
		c.queueTruncate(s)
	case s.Verb == apply.Call:
		for i := range s.Rows {
			sql, params := c.routines[s.Table.Name].call(arguments(s, &s.Rows[i]))
			c.query(sql, params, nil)
		}
	case s.Verb == apply.Insert && len(s.Rows) >= minCopyRows && len(s.Set) > 0 && !s.Table.Reactive:
		c.queueCopy(s)
	case s.Verb != apply.Insert && asSet(s):
		c.queueSet(request{Statement: s}, nil).rows = expectedRows(s.Verb, len(s.Rows))
	default:
		var params []param
		for i := range s.Rows {
			t := c.template(request{Statement: s}, s.Rows[i].Old)
			params = t.params(params[:0], &s.Rows[i])
			c.query(t.sql, params, nil).rows = expectedRows(s.Verb, 1)
		}
	}
}

func asSet(s *apply.Statement) bool {
	if s.Unique {
		return len(s.Rows) >= minSetRows && !s.Table.Reactive
	}
	return len(s.Rows) > 1 && !s.Table.Reactive && !indexed(s.Table, s.Where)
}

func expectedRows(verb apply.Verb, n int) int {
	switch verb {
	case apply.Insert:
		// A trigger may send the row elsewhere.
		return anyRows
	case apply.ExpectAbsent:
		return 0
	default:
		return n
	}
}

func truncateSQL(s *apply.Statement) string {
	tables := make([]string, len(s.Tables))
	for i, t := range s.Tables {
		tables[i] = only(t.Name, t.Partitioned)
	}
	return "TRUNCATE " + commas(tables)
}

func (c *conn) queueTruncate(s *apply.Statement) {
	if c.suppressed {
		c.once(truncateSQL(s), nil, nil)
		return
	}
	// A table cannot be truncated while it has deferred checks pending.
	for _, sql := range []string{"SET CONSTRAINTS ALL IMMEDIATE", truncateSQL(s), "SET CONSTRAINTS ALL DEFERRED"} {
		c.once(sql, nil, nil)
	}
}

func (c *conn) Fetch(ctx context.Context, l apply.Lookup) ([]trail.Row, error) {
	s := &apply.Statement{Verb: apply.ExpectPresent, Table: l.Table, Where: l.Where, Rows: make([]apply.Write, len(l.Keys))}
	for i, key := range l.Keys {
		s.Rows[i].Old = key
	}
	r, width := request{Statement: s, selection: l.Columns, lock: l.Lock}, len(l.Table.Columns)
	found := make([]trail.Row, len(l.Keys))
	if asSet(s) {
		c.queueSet(r, func(values [][]byte) { found[atoi(values[0])] = decodeRow(values[1:], l.Columns, width) })
	} else {
		for i, key := range l.Keys {
			t := c.template(r, key)
			c.query(t.sql, t.params(nil, &s.Rows[i]), func(values [][]byte) { found[i] = decodeRow(values, l.Columns, width) })
		}
	}
	_, err := c.fly(ctx)
	return found, err
}

// atoi reads an ordinal that the server has sent.
func atoi(text []byte) int {
	n, _ := strconv.Atoi(string(text))
	return n
}

func (c *conn) Scan(ctx context.Context, s apply.Scan, visit func(trail.Row) error) error {
	t := s.Table
	sql := "SELECT " + commas(names(t, "", s.Columns)) + " FROM " + only(t.Name, t.Partitioned || t.View) + " WHERE true"
	var params []param
	for _, cond := range s.Conditions {
		col := &t.Columns[cond.Column]
		params = append(params, param{value: trail.Text(cond.Value)})
		sql += " AND " + quote(col.Name) + " " + string(cond.Is) + " $" + strconv.Itoa(len(params)) + "::" + soughtType(col)
	}
	if len(s.OrderBy) > 0 {
		sql += " ORDER BY " + commas(names(t, "", s.OrderBy))
	}
	if s.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(s.Limit)
	}
	var stopped error
	c.plan(freely)
	c.once(sql, params, func(values [][]byte) {
		if stopped == nil {
			stopped = visit(decodeRow(values, s.Columns, len(t.Columns)))
		}
	})
	if _, err := c.fly(ctx); err != nil {
		return err
	}
	return stopped
}
