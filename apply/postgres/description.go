package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// description is what describe.sql returns.
type description struct {
	Name              trail.Name
	Kind, Stamp, User string
	UTF8              bool
	Denied            []string
	Columns           []columnDescription
	Ancestors         []trail.Name
	PartitionKey      []string
	Indexes           []indexDescription
	Checks            []checkDescription
	Keys              []keyDescription
	// Reactions are triggers and rules. Mode is O (on an origin), R (on a replica), A (always) or D (disabled).
	Reactions []struct{ Name, Mode string }
}

type columnDescription struct {
	Name, Type, Base, Identity, Collation string
	// Tree is a generated column's expression, as the server stores it.
	Tree                                                        string
	OID                                                         uint32
	Number, Modifier                                            int
	NotNull, Constrained, Defaulted, Generated, Sequence, Loose bool
}

type indexDescription struct {
	Name                                                                   string
	Own, Primary, Valid, Unique, Exclusion, Deferrable, Computed, Standard bool
	Columns                                                                []string
	Clash                                                                  struct {
		Table, Predicate string
		NullsEqual       bool
		Terms, Operators []string
	}
}

type checkDescription struct {
	Name, Test string
	Columns    []string
}

type keyDescription struct {
	Name                string
	MatchFull, Cascades bool
	Child, Parent       sideDescription
}

type sideDescription struct {
	Table                      trail.Name
	Partitioned, Mine, Indexed bool
	Columns                    []columnDescription
}

// enforcement is how a session stands to triggers and foreign keys.
type enforcement uint8

const (
	suppressed enforcement = iota
	// wanted is NOSUPPRESSTRIGGERS, and unavoidable is the lack of the privilege to suppress them.
	wanted
	unavoidable
)

func (c *conn) enforcement() enforcement {
	switch {
	case c.suppressed:
		return suppressed
	case c.options.FireTriggers:
		return wanted
	default:
		return unavoidable
	}
}

// sizedKind is a kind, with its bytes if it is an integer or a float.
type sizedKind struct {
	kind  trail.Kind
	bytes int
}

// kinds has the built-in types that cairn knows.
var kinds = map[uint32]sizedKind{
	pgtype.BoolOID: {kind: trail.KindBool}, pgtype.ByteaOID: {kind: trail.KindBytes}, pgtype.UUIDOID: {kind: trail.KindUUID},
	pgtype.Int2OID: {trail.KindInt, 2}, pgtype.Int4OID: {trail.KindInt, 4}, pgtype.Int8OID: {trail.KindInt, 8},
	pgtype.Float4OID: {trail.KindFloat, 4}, pgtype.Float8OID: {trail.KindFloat, 8}, pgtype.NumericOID: {kind: trail.KindDecimal},
	pgtype.TextOID: {kind: trail.KindText}, pgtype.VarcharOID: {kind: trail.KindText}, pgtype.BPCharOID: {kind: trail.KindChar},
	pgtype.DateOID: {kind: trail.KindDate}, pgtype.TimeOID: {kind: trail.KindTime},
	pgtype.TimestampOID: {kind: trail.KindTimestamp}, pgtype.TimestamptzOID: {kind: trail.KindTimestampTZ},
	pgtype.JSONOID: {kind: trail.KindJSON}, pgtype.JSONBOID: {kind: trail.KindJSON},
}

func kindOf(oid uint32) trail.Kind {
	if known, ok := kinds[oid]; ok {
		return known.kind
	}
	return trail.KindOther
}

// modifierOffset is what the server adds to a length or precision in a type modifier.
const modifierOffset = 4

// scaleOf reads a numeric's scale, a signed number of eleven bits, from its modifier.
func scaleOf(modifier int) int { return (modifier&0x7ff ^ 0x400) - 0x400 }

func (d *columnDescription) column() apply.Column {
	c := apply.Column{
		Name: d.Name, Kind: kindOf(d.OID), Type: d.Type, Base: d.Base, Size: kinds[d.OID].bytes, NotNull: d.NotNull, RejectsNUL: true,
	}
	c.Exact = !d.Loose && !slices.Contains([]trail.Kind{trail.KindOther, trail.KindJSON, trail.KindFloat, trail.KindTime}, c.Kind)
	if d.Base == "json[]" || d.Base == "jsonb[]" {
		c.Element = trail.KindJSON
	} else if strings.HasSuffix(d.Base, "[]") {
		c.Element = trail.KindOther
	}
	switch m := d.Modifier - modifierOffset; c.Kind {
	case trail.KindText, trail.KindChar:
		c.Size = max(m, 0)
	case trail.KindDecimal:
		if m >= 0 {
			c.Size, c.Scale = m>>16, scaleOf(m)
		}
	case trail.KindOther:
		if d.OID == pgtype.NumericArrayOID && m >= 0 {
			c.Rounds, c.Scale = true, scaleOf(m)
		} else if d.Base == "money" || d.Base == "money[]" {
			c.Rounds, c.Scale = true, 2
		}
	case trail.KindTime, trail.KindTimestamp, trail.KindTimestampTZ:
		if c.Scale = d.Modifier; c.Scale < 0 {
			c.Scale = 6
		}
	}
	switch {
	case d.Generated:
		c.Default = apply.Generated
	case d.Identity == "a":
		c.Default = apply.IdentityAlways
	case d.Identity != "" || d.Sequence:
		c.Default = apply.SequenceDefault
	case d.Defaulted:
		c.Default = apply.SomeDefault
	}
	return c
}

func (d *description) table(e enforcement) (*apply.Table, error) {
	t := &apply.Table{
		Name: d.Name, Ancestors: d.Ancestors, Partitioned: d.Kind == "p", View: d.Kind == "v" || d.Kind == "f", Denied: d.Denied,
	}
	t.Stamp, _, _ = strings.Cut(d.Stamp, " ")
	for i := range d.Columns {
		t.Columns = append(t.Columns, d.Columns[i].column())
	}
	for i := range d.Indexes {
		d.addIndex(t, &d.Indexes[i], e)
	}
	d.addChecks(t)
	for _, k := range d.Keys {
		key := apply.ForeignKey{
			Name: k.Name, Child: k.Child.side(), Parent: k.Parent.side(), Audited: e == suppressed, MatchFull: k.MatchFull,
		}
		if k.Child.Mine {
			t.References = append(t.References, key)
		}
		if k.Parent.Mine {
			t.Referrers = append(t.Referrers, key)
		}
	}
	return t, d.findReactions(t, e)
}

func (s *sideDescription) side() apply.KeySide {
	side := apply.KeySide{Table: s.Table, Partitioned: s.Partitioned, Indexed: s.Indexed}
	for i := range s.Columns {
		side.Columns = append(side.Columns, s.Columns[i].column())
	}
	return side
}

// findReactions sets Reactive, and refuses a table on which something would fire, or fail to, against the user's wish.
func (d *description) findReactions(t *apply.Table, e enforcement) error {
	var onOrigin []string
	t.Reactive = t.View
	for _, r := range d.Reactions {
		if r.Mode == "O" {
			onOrigin = append(onOrigin, r.Name)
		}
		t.Reactive = t.Reactive || r.Mode == "A" || r.Mode == "R" && e == suppressed
	}
	for _, k := range d.Keys {
		if k.Cascades && k.Parent.Mine {
			onOrigin = append(onOrigin, "the action of foreign key "+k.Name)
		}
	}
	switch {
	case len(onOrigin) == 0:
	case e == wanted:
		t.Reactive = true
	case e == unavoidable:
		return apply.Setupf("%s on %s would fire a second time, and this user may not suppress it; have a superuser run "+
			"`GRANT SET ON PARAMETER session_replication_role TO %s` (on PostgreSQL 14, apply as a superuser), "+
			"or let it fire with DBOPTIONS NOSUPPRESSTRIGGERS", onOrigin[0], t.Name, d.User)
	case d.Kind == "v":
		return apply.Setupf("view %s is written through %s, which is suppressed; add DBOPTIONS NOSUPPRESSTRIGGERS", t.Name, onOrigin[0])
	}
	return nil
}

// dependencies returns the indexes of some columns and of those that they are generated from, and whether there are any such.
func (d *description) dependencies(t *apply.Table, names []string) (columns []int, generated bool) {
	for _, name := range names {
		columns = append(columns, t.Column(name))
	}
	for _, c := range slices.Clone(columns) {
		generated = generated || d.Columns[c].Generated
		for i := range d.Columns {
			if strings.Contains(d.Columns[c].Tree, fmt.Sprintf(":varattno %d ", d.Columns[i].Number)) && !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		}
	}
	return columns, generated
}

func (d *description) addIndex(t *apply.Table, x *indexDescription, e enforcement) {
	columns, generated := d.dependencies(t, x.Columns)
	if x.Computed {
		t.Checks = append(t.Checks, apply.Check{Name: x.Name, Columns: columns})
	} else if x.Own && x.Valid && len(columns) > 0 && !slices.Contains(t.Indexed, columns[0]) {
		t.Indexed = append(t.Indexed, columns[0])
	}
	if !x.Unique {
		return
	}
	u := apply.Unique{
		Name: x.Name, Primary: x.Primary && x.Own, Columns: columns, Deferrable: x.Deferrable,
		Plain:     x.Own && x.Valid && x.Standard && !x.Computed && !x.Exclusion && !generated,
		Violation: serverError(errpolicy.DuplicateKey, "23505", `duplicate key value violates unique constraint "`+x.Name+`"`),
	}
	if x.Exclusion {
		u.Violation = serverError(errpolicy.DuplicateKey, "23P01", `conflicting key value violates exclusion constraint "`+x.Name+`"`)
	}
	if x.Deferrable && e == suppressed {
		u.Audit = x.clash(t)
	}
	t.Uniques = append(t.Uniques, u)
}

// clash returns the test that row c conflicts with another. Bare column names mean c's in the first subquery.
func (x *indexDescription) clash(t *apply.Table) string {
	var terms, tests []string
	for i, term := range x.Clash.Terms {
		operator := "="
		if i < len(x.Clash.Operators) {
			operator = x.Clash.Operators[i]
		} else if x.Clash.NullsEqual {
			operator = "IS NOT DISTINCT FROM"
		}
		terms = append(terms, fmt.Sprintf("%s AS _%d", term, i))
		tests = append(tests, fmt.Sprintf("other._%d %s mine._%d", i, operator, i))
	}
	table, predicate := only(t.Name, t.Partitioned), "true"
	if x.Clash.Predicate != "" {
		predicate = x.Clash.Predicate
	}
	inScope := predicate
	if !x.Own {
		table = x.Clash.Table
		inScope += " AND c.tableoid = " + literal(table) + "::regclass"
	}
	return fmt.Sprintf("EXISTS (SELECT FROM (SELECT %[1]s WHERE %[2]s) AS mine, "+
		"(SELECT tableoid AS _table, ctid AS _place, %[1]s FROM %[3]s WHERE %[4]s) AS other "+
		"WHERE %[5]s AND (other._place <> c.ctid OR other._table <> c.tableoid) OFFSET 0)",
		commas(terms), inScope, table, predicate, strings.Join(tests, " AND "))
}

// addChecks lists whatever can refuse a row for its values. Only a plain CHECK can be tested without a write.
func (d *description) addChecks(t *apply.Table) {
	opaque := func(name string, names ...string) {
		columns, _ := d.dependencies(t, names)
		t.Checks = append(t.Checks, apply.Check{Name: name, Columns: columns})
	}
	for _, k := range d.Checks {
		columns, generated := d.dependencies(t, k.Columns)
		if k.Test == "" || generated || len(columns) == 0 {
			opaque(k.Name, k.Columns...)
			continue
		}
		check := apply.Check{Name: k.Name, Columns: columns, Test: d.screen(k.Test, columns)}
		check.Passing = passingRange(&t.Columns[columns[0]], k.Test)
		if !t.Partitioned {
			check.Violation = serverError(errpolicy.CheckViolated, "23514",
				`new row for relation "`+t.Name.Table+`" violates check constraint "`+k.Name+`"`)
		}
		t.Checks = append(t.Checks, check)
	}
	if len(d.PartitionKey) > 0 {
		opaque("partition bound", d.PartitionKey...)
	}
	for i, c := range d.Columns {
		kind := t.Columns[i].Kind
		if c.Generated || c.Constrained || !d.UTF8 && (kind == trail.KindText || kind == trail.KindChar || kind == trail.KindJSON) {
			opaque(c.Name, c.Name)
		}
	}
}

// screen returns the query for the rows that break a CHECK, in the form that Screen fills in.
func (d *description) screen(test string, columns []int) string {
	list := []string{ordinal + ` AS "cairn ordinal"`}
	for n, c := range columns {
		col := &d.Columns[c]
		value := testColumn(n) + "::" + col.Type
		if col.Collation != "" {
			value += " COLLATE " + col.Collation
		}
		list = append(list, value+" AS "+quote(col.Name))
	}
	return fmt.Sprintf(`SELECT "cairn ordinal" FROM (SELECT %s FROM %s) AS t WHERE NOT (%s)`, commas(list), testSource, test)
}
