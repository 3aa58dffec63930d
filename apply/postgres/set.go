package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// ordinal is the column of alias u that numbers its rows from 0.
const ordinal = "u._n"

// unnested is a FROM item, alias u, made of arrays of equal length.
type unnested struct {
	count   int
	columns []string
	params  []param
}

// add returns the expression for one more column. An integer column is sent as bigint, whatever typ says.
func (u *unnested) add(a *array, typ string) string {
	u.params = append(u.params, param{array: a})
	n := len(u.params)
	// As a subquery, the array's length is hidden from the planner, so that one plan serves every size.
	element := fmt.Sprintf("unnest((SELECT $%d::%s[]))", n, a.form.name)
	if a.form != bigintForm {
		element += "::" + typ
	}
	u.columns = append(u.columns, fmt.Sprintf("%s AS _%d", element, n))
	return fmt.Sprintf("u._%d", n)
}

// number adds the ordinal.
func (u *unnested) number() {
	u.params = append(u.params, param{value: trail.Text(strconv.Itoa(u.count))})
	u.columns = append(u.columns, fmt.Sprintf("generate_series(0, (SELECT $%d::int - 1)) AS _n", len(u.params)))
}

func (u *unnested) item() string { return "(SELECT " + commas(u.columns) + ") AS u" }

// setOperands makes an array of each column of many rows.
type setOperands struct {
	unnested
	table      *apply.Table
	olds, news []trail.Row
	arrays     map[slot]*array
	added      map[slot]string
}

func newSetOperands(s *apply.Statement) *setOperands {
	n := len(s.Rows)
	o := &setOperands{
		count: n, table: s.Table, olds: make([]trail.Row, n), news: make([]trail.Row, n),
		arrays: map[slot]*array{}, added: map[slot]string{},
	}
	for i := range s.Rows {
		o.olds[i], o.news[i] = s.Rows[i].Old, s.Rows[i].New
	}
	set := make([]*array, len(s.Set))
	for i, c := range s.Set {
		set[i] = emptyArray(&s.Table.Columns[c], o.news, c)
		o.arrays[slot{c, true}] = set[i]
	}
	fill(o.news, set...)
	return o
}

func (o *setOperands) array(s slot) *array {
	if o.arrays[s] == nil {
		rows := o.olds
		if s.new {
			rows = o.news
		}
		o.arrays[s] = newArray(&o.table.Columns[s.column], rows, s.column)
	}
	return o.arrays[s]
}

func (o *setOperands) operand(s slot, typ string) string {
	if o.added[s] == "" {
		o.added[s] = o.add(o.array(s), typ)
	}
	return o.added[s]
}

func (o *setOperands) old(c int) string {
	return o.operand(slot{c, false}, soughtType(&o.table.Columns[c]))
}
func (o *setOperands) new(c int) string { return o.operand(slot{c, true}, o.table.Columns[c].Base) }

func (o *setOperands) nulls(c int) (some, all bool) {
	n := o.array(slot{c, false}).nulls
	return n > 0, n == o.count
}

// queueSet queues a request for all its rows at once. A look-up returns each row's ordinal, then its selection.
func (c *conn) queueSet(r request, onRow func([][]byte)) *step {
	t, values := r.Table, newSetOperands(r.Statement)
	where := conditions(t, r.Where, values)
	for _, column := range r.Set {
		values.new(column)
	}
	table := only(t.Name, t.Partitioned) + " AS t"
	writes := r.Verb == apply.Update || r.Verb == apply.Delete
	selection := commas(append([]string{ordinal}, names(t, "t.", r.selection)...))
	if r.Unique {
		if writes {
			return c.query(change(r.Statement, values, values.item(), probes(t, r.Where, values)), values.params, onRow)
		}
		values.number()
		sql := fmt.Sprintf("SELECT %s FROM %s, LATERAL (SELECT %s FROM %s WHERE %s OFFSET 0%s) AS t",
			selection, values.item(), commas(names(t, "t.", r.selection)), table, where, lockClause(r))
		return c.query(sql, values.params, onRow)
	}
	// Without a unique key, one scan finds a row for each image.
	order := commas(append([]string{ordinal}, likeness(t, r.Where, values)...))
	values.number()
	if writes {
		selection = "t.tableoid AS _table, t.ctid AS _place, u.*"
	}
	sql := fmt.Sprintf("SELECT DISTINCT ON (%s) %s FROM %s JOIN %s ON %s ORDER BY %s",
		ordinal, selection, values.item(), table, where, order)
	if writes {
		sql = withFound(sql, change(r.Statement, values, "cairn_found AS u",
			"t.ctid = ANY (ARRAY(SELECT _place FROM cairn_found)) AND t.ctid = u._place AND t.tableoid = u._table"))
	}
	return c.hashed(sql, values.params, onRow)
}

// withFound puts the query that finds a statement's rows in its WITH clause.
func withFound(found, statement string) string {
	with := "WITH cairn_found AS MATERIALIZED (" + found + ")"
	if rest, ok := strings.CutPrefix(statement, "WITH "); ok {
		return with + ", " + rest
	}
	return with + " " + statement
}

// hashed queues a join that must scan its table once, and not once for each row.
func (c *conn) hashed(sql string, params []param, onRow func([][]byte)) *step {
	const nestLoop = "SELECT set_config('enable_nestloop', $1, true)"
	c.plan(freely)
	c.query(nestLoop, texts("off"), nil)
	at := len(c.steps)
	c.once(sql, params, onRow)
	c.query(nestLoop, texts("on"), nil)
	c.plan(byIndex)
	return &c.steps[at]
}

// indexed reports whether an index is likely to narrow the search for a row that has no unique key.
func indexed(t *apply.Table, w apply.Where) bool {
	return slices.ContainsFunc(t.Uniques, func(u apply.Unique) bool {
		return u.Plain && !slices.ContainsFunc(u.Columns, func(c int) bool { return !slices.Contains(w.Match, c) })
	}) || len(w.Match)+len(w.Guard) < len(t.Columns) && slices.ContainsFunc(t.Indexed, func(c int) bool {
		return slices.Contains(w.Match, c) || slices.Contains(w.Guard, c)
	})
}
