package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// mainSchema is the only schema that a file has.
const mainSchema = "main"

// schema is one version of the file's list of tables.
type schema struct {
	version int64
	// uncommitted says that it was read inside the open transaction.
	uncommitted bool
	names       []trail.Name
	entries     map[string]*entry // by folded name
	// orphans has one table for each audit's subquery, so that its statements stay cached.
	orphans map[string]*apply.Table
}

// entry is a table or view.
type entry struct {
	name string
	// sort is "table", "view", "virtual" or "shadow".
	sort                 string
	sql                  string
	strict, withoutRowid bool
	triggered            bool
	// resolves says that a constraint has a conflict clause, which writes must override.
	resolves bool
	// links are the foreign keys at either end of which the table is.
	links []*link

	// The rest is read by readColumns.
	columns    []apply.Column
	collations []string
	key        []int
	// locator names the columns that tell one row from all others. A view has none.
	locator []string
}

// link is a foreign key as it is declared.
type link struct {
	child, parent string
	id            int64
	// to is empty if the parent's primary key is meant.
	from, to []string
	cascades bool
}

// fold lowers ASCII letters, which is all that SQLite does when it compares names.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func (e *entry) fullName() trail.Name { return trail.Name{Schema: mainSchema, Table: e.name} }

func (e *entry) column(name string) int {
	name = fold(name)
	return slices.IndexFunc(e.columns, func(c apply.Column) bool { return len(c.Name) == len(name) && fold(c.Name) == name })
}

// snapshot runs work against one state of the file, with c.schema up to date.
func (c *conn) snapshot(ctx context.Context, work func() error) error {
	return c.within(ctx, func() error {
		if !c.tx.open {
			if err := c.each("BEGIN", nil); err != nil {
				return err
			}
			defer c.db.Exec("ROLLBACK") //nolint:errcheck // it only read, and an error may have ended it
		}
		if err := c.refreshSchema(); err != nil {
			return err
		}
		return work()
	})
}

// refreshSchema brings c.schema up to date, inside a transaction.
func (c *conn) refreshSchema() error {
	// Reading a table makes the library notice a change; the pragma alone does not.
	if err := c.each("SELECT 1 FROM main.sqlite_schema LIMIT 1", nil); err != nil {
		return err
	}
	var version int64
	err := c.each("PRAGMA schema_version", func(s *capi.Stmt) error {
		version = s.Column(0).Int
		return nil
	})
	if err == nil && (c.schema == nil || c.schema.version != version) {
		c.statements.Clear() // their SQL was written for the old schema
		c.schema, err = c.readSchema(version)
	}
	return err
}

func (c *conn) readSchema(version int64) (*schema, error) {
	sc := &schema{version: version, uncommitted: c.tx.open, entries: map[string]*entry{}, orphans: map[string]*apply.Table{}}
	err := c.each(`SELECT name, type, wr, strict FROM pragma_table_list
		WHERE schema = 'main' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`, func(s *capi.Stmt) error {
		e := &entry{name: s.Column(0).Bytes, sort: s.Column(1).Bytes, withoutRowid: s.Column(2).Int != 0, strict: s.Column(3).Int != 0}
		sc.entries[fold(e.name)] = e
		sc.names = append(sc.names, e.fullName())
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = c.each("SELECT tbl_name, type, sql FROM main.sqlite_schema WHERE type <> 'index'", func(s *capi.Stmt) error {
		switch e := sc.entries[fold(s.Column(0).Bytes)]; {
		case e == nil:
		case s.Column(1).Bytes == "trigger":
			e.triggered = true
		default:
			e.sql = s.Column(2).Bytes
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sc, c.readLinks(sc)
}

func (c *conn) readLinks(sc *schema) error {
	l := &link{id: -1}
	return c.each(`SELECT t.name, k.id, k."table", k."from", k."to", k.on_update LIKE 'SET %' OR k.on_update = 'CASCADE'
			OR k.on_delete LIKE 'SET %' OR k.on_delete = 'CASCADE'
		FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k
		WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq`, func(s *capi.Stmt) error {
		if child, id := fold(s.Column(0).Bytes), s.Column(1).Int; child != l.child || id != l.id {
			l = &link{child: child, id: id, parent: fold(s.Column(2).Bytes), cascades: s.Column(5).Int != 0}
			for _, end := range slices.Compact([]string{l.child, l.parent}) {
				if e := sc.entries[end]; e != nil {
					e.links = append(e.links, l)
				}
			}
		}
		l.from = append(l.from, s.Column(3).Bytes)
		if to := s.Column(4); to.Class != capi.Null {
			l.to = append(l.to, to.Bytes)
		}
		return nil
	})
}

// entryOf returns the table that a name means, with its columns read.
func (c *conn) entryOf(name trail.Name) (*entry, error) {
	if name.Schema != "" && !strings.EqualFold(name.Schema, mainSchema) {
		return nil, apply.Errorf(errpolicy.TableMissing,
			"table %s does not exist in the target; the schema of an SQLite file is called %s", name, mainSchema)
	}
	e := c.schema.entries[fold(name.Table)]
	if e == nil {
		found, err := catalog.Resolve(trail.Name{Schema: mainSchema, Table: name.Table}, c.schema.names)
		if err != nil {
			return nil, err
		}
		e = c.schema.entries[fold(found.Table)]
	}
	return e, c.readColumns(e)
}

func (c *conn) Tables(ctx context.Context) (names []trail.Name, err error) {
	err = c.snapshot(ctx, func() error {
		for _, n := range c.schema.names {
			if sort := c.schema.entries[fold(n.Table)].sort; sort == "table" || sort == "virtual" {
				names = append(names, n)
			}
		}
		return nil
	})
	return names, err
}

func (c *conn) Describe(ctx context.Context, name trail.Name) (t *apply.Table, err error) {
	err = c.snapshot(ctx, func() error {
		t, err = c.describe(name)
		return err
	})
	c.watch.Note(name, t, err)
	return t, err
}

func (*conn) DescribeProcedure(_ context.Context, name trail.Name) (*apply.Table, error) {
	return nil, noProcedure(name)
}

func noProcedure(name trail.Name) error {
	return apply.Errorf(errpolicy.ProcedureMissing, "procedure %s cannot be called: SQLite has no procedures", name)
}

func (c *conn) Stale(ctx context.Context) (stale bool, err error) {
	err = c.snapshot(ctx, func() error {
		if c.fresh == c.schema.version {
			return nil
		}
		if stale, err = c.watch.Changed(c.describe); err == nil && !stale {
			c.fresh = c.schema.version
		}
		return err
	})
	return stale, err
}
