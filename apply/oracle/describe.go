//go:build cgo

package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func (c *conn) Describe(ctx context.Context, name trail.Name) (*apply.Table, error) {
	t, err := c.describe(ctx, name)
	c.watch.Note(name, t, err)
	return t, err
}

func (c *conn) describe(ctx context.Context, name trail.Name) (*apply.Table, error) {
	found, err := c.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &apply.Table{Name: found.name, Reactive: found.sort == "VIEW"}
	if t.Columns, err = c.readColumns(ctx, t.Name); err != nil {
		return nil, err
	}
	t.Checks = columnChecks(t)
	for _, read := range []func(context.Context, *apply.Table) error{
		c.readTriggers, c.readUniques, c.readIndexes, c.readChecks, c.readReferences, c.readReferrers,
	} {
		if err := read(ctx, t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

const columnsSQL = `SELECT c.column_name, c.data_type, c.data_length, c.char_length, c.char_used, c.data_precision, c.data_scale,
c.nullable, c.default_length, c.virtual_column, c.collation, i.generation_type
FROM all_tab_cols c LEFT JOIN all_tab_identity_cols i
ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name
WHERE c.owner = :1 AND c.table_name = :2 AND c.user_generated = 'YES' ORDER BY c.internal_column_id`

var exactCollations = []string{"", "BINARY", "USING_NLS_COMP", "USING_NLS_SORT"}

func (c *conn) readColumns(ctx context.Context, name trail.Name) (columns []apply.Column, err error) {
	err = c.lookUp(ctx, columnsSQL, func(r fields) {
		d := declared{name: r.text(1), size: r.number(5), inBytes: r.text(4) == "B", scale: r.number(6), hasScale: r.text(6) != ""}
		if d.name == baseRaw {
			d.size = r.number(2)
		} else if r.text(4) != "" {
			d.size = r.number(3)
		}
		col := d.column()
		col.Name, col.NotNull = r.text(0), r.text(7) == "N"
		col.Exact = col.Exact && slices.Contains(exactCollations, r.text(10))
		switch {
		case r.text(9) == "YES" && col.Base != baseXML: // an XMLTYPE shows as virtual, but can be written
			col.Default = apply.Generated
		case r.text(11) == "ALWAYS":
			col.Default = apply.IdentityAlways
		case r.text(11) != "" || r.number(8) > 0 && col.Base == baseNumber: // the default, a LONG, may be a NEXTVAL
			col.Default = apply.SequenceDefault
		case r.number(8) > 0:
			col.Default = apply.SomeDefault
		}
		columns = append(columns, col)
	}, name.Schema, name.Table)
	return columns, err
}

// written returns all columns that a write can set. They stand in for those of
// an expression, which the dictionary has only as a LONG.
func written(t *apply.Table) []int {
	var columns []int
	for i := range t.Columns {
		if t.Columns[i].Default != apply.Generated {
			columns = append(columns, i)
		}
	}
	return columns
}

// inputs returns the columns with these names, or if any is computed or hidden, all that are written.
func inputs(t *apply.Table, names []string) (columns []int, direct bool) {
	for _, name := range names {
		i := t.Column(name)
		if i < 0 || t.Columns[i].Default == apply.Generated {
			return written(t), false
		}
		columns = append(columns, i)
	}
	return columns, true
}

func columnChecks(t *apply.Table) []apply.Check {
	var checks []apply.Check
	for i, col := range t.Columns {
		switch {
		case col.Default == apply.Generated:
			checks = append(checks, apply.Check{Name: col.Name, Columns: written(t)})
		case col.Kind != trail.KindOther && col.Kind != trail.KindBytes && col.Kind != trail.KindBool:
			checks = append(checks, apply.Check{Name: col.Name, Columns: []int{i}, Test: testStorage})
		}
	}
	return checks
}

// react marks a table whose writes do more than they say, or refuses it.
func (c *conn) react(t *apply.Table, cause, remedy string) error {
	t.Reactive = true
	if c.FireTriggers {
		return nil
	}
	return apply.Setupf("%s would repeat on %s what the source has already done, and Oracle cannot suppress it for one session; "+
		"%s, or add DBOPTIONS NOSUPPRESSTRIGGERS to let it act", cause, t.Name, remedy)
}

func (c *conn) readTriggers(ctx context.Context, t *apply.Table) error {
	var trigger trail.Name
	err := c.lookUp(ctx, `SELECT owner, trigger_name FROM all_triggers
WHERE table_owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY trigger_name DESC`, func(r fields) {
		trigger = trail.Name{Schema: r.text(0), Table: r.text(1)}
	}, t.Name.Schema, t.Name.Table)
	if err != nil || trigger.Table == "" {
		return err
	}
	return c.react(t, "trigger "+trigger.String(), "run ALTER TRIGGER "+trigger.String()+" DISABLE")
}

// listed is something that has a list of columns.
type listed struct {
	// head is the first of its rows: its name, one column's name, and whatever else was asked for.
	head    fields
	columns []string
}

func (l listed) name() string { return l.head.text(0) }

// readLists runs a query on a table whose rows come in the order of the things that they list.
func (c *conn) readLists(ctx context.Context, t *apply.Table, sql string) (lists []listed, err error) {
	err = c.lookUp(ctx, sql, func(r fields) {
		if len(lists) == 0 || lists[len(lists)-1].name() != r.text(0) {
			lists = append(lists, listed{head: slices.Clone(r)})
		}
		last := &lists[len(lists)-1]
		last.columns = append(last.columns, r.text(1))
	}, t.Name.Schema, t.Name.Table)
	return lists, err
}

func newUnique(t *apply.Table, owner string, l listed) apply.Unique {
	u := apply.Unique{Name: l.name()}
	u.Columns, u.Plain = inputs(t, l.columns)
	// Keys that are NULL in only some of their columns clash in Oracle, though NULL equals nothing.
	if len(u.Columns) > 1 && slices.ContainsFunc(u.Columns, func(i int) bool { return !t.Columns[i].NotNull }) {
		u.Plain = false
	}
	u.Violation = serverError(errpolicy.DuplicateKey, fmt.Sprintf("ORA-00001: unique constraint (%s.%s) violated", owner, u.Name))
	return u
}

func (c *conn) readUniques(ctx context.Context, t *apply.Table) error {
	lists, err := c.readLists(ctx, t, `SELECT k.constraint_name, c.column_name, k.constraint_type, k.deferrable, k.validated
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
WHERE k.owner = :1 AND k.table_name = :2 AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED'
ORDER BY k.constraint_type, k.constraint_name, c.position`)
	for _, l := range lists {
		u := newUnique(t, t.Name.Schema, l)
		u.Primary, u.Deferrable = l.head.text(2) == "P", l.head.text(3) == "DEFERRABLE"
		u.Plain = u.Plain && l.head.text(4) == "VALIDATED" // otherwise older rows may be alike
		t.Uniques = append(t.Uniques, u)
	}
	return err
}

func (c *conn) readIndexes(ctx context.Context, t *apply.Table) error {
	lists, err := c.readLists(ctx, t, `SELECT x.index_name, c.column_name, x.owner, x.uniqueness,
(SELECT COUNT(*) FROM all_constraints k WHERE k.owner = x.table_owner AND k.table_name = x.table_name
AND k.index_name = x.index_name AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED')
FROM all_indexes x JOIN all_ind_columns c ON c.index_owner = x.owner AND c.index_name = x.index_name
WHERE x.table_owner = :1 AND x.table_name = :2 ORDER BY x.index_name, x.owner, c.column_position`)
	for _, l := range lists {
		if lead := t.Column(l.columns[0]); lead >= 0 && !slices.Contains(t.Indexed, lead) {
			t.Indexed = append(t.Indexed, lead)
		}
		if columns, direct := inputs(t, l.columns); !direct {
			t.Checks = append(t.Checks, apply.Check{Name: l.name(), Columns: columns})
		}
		if l.head.text(3) == "UNIQUE" && l.head.number(4) == 0 {
			t.Uniques = append(t.Uniques, newUnique(t, l.head.text(2), l))
		}
	}
	others := t.Uniques
	if len(others) > 0 && others[0].Primary {
		others = others[1:]
	}
	slices.SortStableFunc(others, func(a, b apply.Unique) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// checksSQL lists CHECKs, without those that stand for a column's NOT NULL, and the keys that choose a partition.
var checksSQL = []string{
	`SELECT k.constraint_name, c.column_name
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
WHERE k.owner = :1 AND k.table_name = :2 AND k.constraint_type = 'C' AND k.status = 'ENABLED'
AND NOT EXISTS (SELECT 1 FROM all_tab_cols n WHERE n.owner = k.owner AND n.table_name = k.table_name
AND n.column_name = c.column_name AND n.nullable = 'N' AND k.search_condition_vc = '"' || n.column_name || '" IS NOT NULL')
ORDER BY k.constraint_name, c.column_name`,
	`SELECT 'partition', column_name FROM all_part_key_columns
WHERE owner = :1 AND name = :2 AND object_type = 'TABLE' ORDER BY column_position`,
	`SELECT 'subpartition', column_name FROM all_subpart_key_columns
WHERE owner = :1 AND name = :2 AND object_type = 'TABLE' ORDER BY column_position`,
}

func (c *conn) readChecks(ctx context.Context, t *apply.Table) error {
	for _, sql := range checksSQL {
		lists, err := c.readLists(ctx, t, sql)
		if err != nil {
			return err
		}
		for _, l := range lists {
			columns, _ := inputs(t, l.columns)
			t.Checks = append(t.Checks, apply.Check{Name: l.name(), Columns: columns})
		}
	}
	return nil
}
