package postgres

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// template is the SQL for one row of a statement, and where its parameters come from.
type template struct {
	sql   string
	slots []slot
}

// slot is a column of the old image, or of the new one.
type slot struct {
	column int
	new    bool
}

// shape is all that a template depends on.
type shape struct {
	table *apply.Table
	rest  string
}

// rowOperands makes a parameter of each value of one row.
type rowOperands struct {
	table *apply.Table
	image trail.Row
	slots []slot
}

func (o *rowOperands) param(s slot, typ string) string {
	i := slices.Index(o.slots, s)
	if i < 0 {
		i, o.slots = len(o.slots), append(o.slots, s)
	}
	return fmt.Sprintf("$%d::%s", i+1, typ)
}

func (o *rowOperands) old(c int) string {
	return o.param(slot{c, false}, soughtType(&o.table.Columns[c]))
}
func (o *rowOperands) new(c int) string { return o.param(slot{c, true}, o.table.Columns[c].Base) }

func (o *rowOperands) nulls(c int) (some, all bool) {
	null := o.image.At(c).State != trail.Present
	return null, null
}

// request is a statement, or with a selection, a look-up.
type request struct {
	*apply.Statement
	selection []int
	lock      bool
}

// template returns the SQL for a request's row with some old image.
func (c *conn) template(r request, old trail.Row) *template {
	key := make([]byte, 0, 64)
	for _, list := range [...][]int{r.Set, r.Match, r.Guard, r.selection} {
		for _, column := range list {
			key = binary.AppendUvarint(key, uint64(column+1))
		}
		key = append(key, 0)
	}
	for _, column := range r.Guard {
		key = append(key, byte(old.At(column).State))
	}
	key = append(key, byte(r.Verb), flag(r.Unique), flag(r.lock))
	t := c.texts[shape{r.Table, string(key)}]
	if t == nil {
		if len(c.texts) >= maxPrepared {
			clear(c.texts)
		}
		t = newTemplate(r, old)
		c.texts[shape{r.Table, string(key)}] = t
	}
	return t
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func newTemplate(r request, old trail.Row) *template {
	values := &rowOperands{table: r.Table, image: old}
	sql := rowSQL(r, values)
	return &template{sql: sql, slots: values.slots}
}

func rowSQL(r request, values operands) string {
	t := r.Table
	if r.Verb == apply.Insert {
		if len(r.Set) == 0 {
			return "INSERT INTO " + qualified(t.Name) + " DEFAULT VALUES"
		}
		list := make([]string, len(r.Set))
		for i, c := range r.Set {
			list[i] = values.new(c)
		}
		return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES (%s)",
			qualified(t.Name), commas(names(t, "", r.Set)), commas(list))
	}
	where := conditions(t, r.Where, values)
	first := " FROM " + only(t.Name, t.Partitioned || t.View) + " AS t WHERE " + where
	if !r.Unique {
		if order := likeness(t, r.Where, values); len(order) > 0 {
			first += " ORDER BY " + commas(order)
		}
		first += " LIMIT 1"
	}
	switch {
	case r.Verb != apply.Update && r.Verb != apply.Delete:
		return "SELECT " + commas(names(t, "t.", r.selection)) + first + lockClause(r)
	case r.Unique || t.View:
		return change(r.Statement, values, "", where)
	default:
		return change(r.Statement, values, "", "(t.tableoid, t.ctid) = (SELECT t.tableoid, t.ctid"+first+")")
	}
}

func lockClause(r request) string {
	if r.lock && !r.Table.View {
		return " FOR NO KEY UPDATE OF t"
	}
	return ""
}

func (t *template) params(dst []param, w *apply.Write) []param {
	for _, s := range t.slots {
		image := w.Old
		if s.new {
			image = w.New
		}
		dst = append(dst, param{value: image.At(s.column)})
	}
	return dst
}
