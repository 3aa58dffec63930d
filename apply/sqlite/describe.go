package sqlite

import (
	"fmt"
	"slices"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/trail"
)

const binaryCollation = "BINARY"

// rowidNames are the names of the rowid, unless a column has taken them.
var rowidNames = []string{"rowid", "_rowid_", "oid"}

// readColumns completes an entry.
func (c *conn) readColumns(e *entry) error {
	if e.columns != nil {
		return nil
	}
	read := *e
	places := map[int]int64{}
	err := c.each(`SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?, 'main') WHERE hidden <> 1`,
		func(s *capi.Stmt) (err error) {
			col, collation := typed(s.Column(1).Bytes, e), binaryCollation
			col.Name, col.NotNull = s.Column(0).Bytes, s.Column(2).Int != 0
			if d := s.Column(3); d.Class != capi.Null && !strings.EqualFold(d.Bytes, "NULL") {
				col.Default = apply.SomeDefault
			}
			if s.Column(5).Int != 0 {
				col.Default = apply.Generated
			}
			if place := s.Column(4).Int; place != 0 {
				// SQLite lets a primary key hold NULL, by which no row could be found again.
				col.NotNull = true
				places[len(read.columns)] = place
				read.key = append(read.key, len(read.columns))
			}
			if e.sort != "view" {
				collation, err = c.db.Collation(e.name, col.Name)
				collation = strings.ToUpper(collation)
			}
			col.Exact = col.Exact && e.sort == "table" && collation == binaryCollation
			read.columns, read.collations = append(read.columns, col), append(read.collations, collation)
			return err
		}, text(e.name))
	if err != nil {
		return err
	}
	slices.SortFunc(read.key, func(a, b int) int { return int(places[a] - places[b]) })
	read.resolves = tokenize(e.sql).index("ON", "CONFLICT") >= 0
	read.locator = read.findLocator()
	*e = read
	return nil
}

func (e *entry) findLocator() (names []string) {
	if e.sort == "view" {
		return nil
	}
	for _, name := range rowidNames {
		if !e.withoutRowid && e.column(name) < 0 {
			return []string{name}
		}
	}
	for _, i := range e.key {
		names = append(names, e.columns[i].Name)
	}
	return names
}

func (c *conn) describe(name trail.Name) (*apply.Table, error) {
	e, err := c.entryOf(name)
	if err != nil {
		return nil, err
	}
	if e.sort == "view" && !c.FireTriggers {
		return nil, apply.Setupf("%s is a view, which only its triggers can write to; "+
			"map to its tables, or add DBOPTIONS NOSUPPRESSTRIGGERS", e.fullName())
	}
	t := &apply.Table{Name: e.fullName(), Columns: slices.Clone(e.columns)}
	t.Reactive = e.sort != "table" || c.FireTriggers && e.triggered
	if e.sort != "table" {
		return t, nil
	}
	def := parseTable(e)
	t.Checks = def.checks()
	if err := c.readIndexes(t, def); err != nil {
		return nil, err
	}
	for _, l := range e.links {
		if err := c.addForeignKey(t, l); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// index is what the pragmas say of one index.
type index struct {
	name, sql                string
	unique, primary, partial bool
	// columns has a negative number for each expression.
	columns    []int
	collations []string
}

func (c *conn) readIndexes(t *apply.Table, def *definition) error {
	var indexes []*index
	err := c.each(`SELECT i.name, i."unique", i.origin = 'pk', i.partial, x.cid, upper(x.coll)
		FROM pragma_index_list(?, 'main') i, pragma_index_xinfo(i.name, 'main') x
		WHERE x.key ORDER BY 3 DESC, 1, x.seqno`, func(s *capi.Stmt) error {
		if name := s.Column(0).Bytes; len(indexes) == 0 || indexes[len(indexes)-1].name != name {
			indexes = append(indexes, &index{
				name: name, unique: s.Column(1).Int != 0, primary: s.Column(2).Int != 0, partial: s.Column(3).Int != 0,
			})
		}
		x := indexes[len(indexes)-1]
		x.columns, x.collations = append(x.columns, int(s.Column(4).Int)), append(x.collations, s.Column(5).Bytes)
		return nil
	}, text(def.name))
	if err != nil {
		return err
	}
	if len(def.key) == 1 && (len(indexes) == 0 || !indexes[0].primary) {
		// A key without an index is the rowid itself.
		t.Columns[def.key[0]].Default = apply.SequenceDefault
		rowid := &index{name: def.name + "_pkey", unique: true, primary: true, columns: def.key}
		rowid.collations = []string{def.collations[def.key[0]]}
		indexes = slices.Insert(indexes, 0, rowid)
	}
	for _, x := range indexes {
		if x.partial || slices.Min(x.columns) < 0 {
			err := c.each("SELECT sql FROM main.sqlite_schema WHERE type = 'index' AND name = ?", func(s *capi.Stmt) error {
				x.sql = s.Column(0).Bytes
				return nil
			}, text(x.name))
			if err != nil {
				return err
			}
		}
		def.addIndex(t, x)
	}
	return nil
}

func (def *definition) addIndex(t *apply.Table, x *index) {
	if lead := x.columns[0]; lead >= 0 && !x.partial && !slices.Contains(t.Indexed, lead) {
		t.Indexed = append(t.Indexed, lead)
	}
	u := apply.Unique{Name: x.name, Primary: x.primary, Columns: x.columns, Plain: x.sql == ""}
	var names []string
	for n, i := range x.columns {
		if i >= 0 {
			names = append(names, def.name+"."+def.columns[i].Name)
			u.Plain = u.Plain && x.collations[n] == def.collations[i] && def.columns[i].Default != apply.Generated
		}
	}
	if x.sql != "" {
		words := tokenize(x.sql)
		u.Columns = def.mentioned(words[slices.IndexFunc(words, func(t token) bool { return t.is("(") }):])
		t.Checks = append(t.Checks, apply.Check{Name: x.name, Columns: def.inputs(u.Columns)})
	}
	if !x.unique {
		return
	}
	if !u.Plain {
		u.Columns = def.inputs(u.Columns)
	}
	if len(names) < len(x.columns) {
		names = []string{"index '" + strings.ReplaceAll(x.name, "'", "''") + "'"}
	}
	code := lib.SQLITE_CONSTRAINT_UNIQUE
	if x.primary {
		code = lib.SQLITE_CONSTRAINT_PRIMARYKEY
	}
	u.Violation = nativeError(code, "UNIQUE constraint failed: "+strings.Join(names, ", "))
	t.Uniques = append(t.Uniques, u)
}

// addForeignKey leaves out a key whose parent or columns do not exist, which SQLite lets a schema declare.
func (c *conn) addForeignKey(t *apply.Table, l *link) error {
	child, parent := c.schema.entries[l.child], c.schema.entries[l.parent]
	if parent == nil {
		return nil
	}
	for _, e := range []*entry{child, parent} {
		if err := c.readColumns(e); err != nil {
			return err
		}
	}
	key := apply.ForeignKey{
		Name:    fmt.Sprintf("%s_%s_fkey", child.name, strings.Join(l.from, "_")),
		Child:   child.side(l.from),
		Parent:  parent.side(l.to),
		Audited: !c.FireTriggers,
	}
	if len(key.Child.Columns) != len(key.Parent.Columns) {
		return nil
	}
	if key.Child.Table == t.Name {
		t.References = append(t.References, key)
	}
	if key.Parent.Table == t.Name {
		t.Referrers = append(t.Referrers, key)
		t.Reactive = t.Reactive || c.FireTriggers && l.cascades
	}
	return nil
}

// side returns the named columns that exist, or with no names the primary key.
func (e *entry) side(names []string) apply.KeySide {
	side := apply.KeySide{Table: e.fullName()}
	if len(names) == 0 {
		for _, i := range e.key {
			side.Columns = append(side.Columns, e.columns[i])
		}
	}
	for _, name := range names {
		if i := e.column(name); i >= 0 {
			side.Columns = append(side.Columns, e.columns[i])
		}
	}
	return side
}
