package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// survey is what the source's catalog said at one moment.
type survey struct {
	// at is the source's clock, and flushed the end of its WAL, as the survey began.
	at      time.Time
	flushed lsn
	took    time.Duration
	// nodes has every user table and partition; tables the wanted ones among the topmost.
	nodes       map[uint32]*node
	tables      map[uint32]*table
	publication publication
}

// node is a table or a partition.
type node struct {
	oid, parent uint32
	name        trail.Name
	// sql is the name as a statement needs it.
	sql  string
	kind byte
	root *node
	// link changes whenever the node or an ancestor is detached and attached again.
	link string

	// The rest is known only within a wanted table.

	identity byte
	// key is the columns of the replica identity's index; under FULL, of the primary key.
	key []string
	// sharedKey says that the index is part of one on the parent, so that it is unique across partitions.
	sharedKey bool
	// born says that the node was made as a partition, so it never had rows outside its table.
	born            bool
	unlogged        bool
	owned, readable bool
	file            uint32
}

// Values of pg_class.relkind and relreplident.
const (
	kindPartitioned = 'p'
	kindForeign     = 'f'
	identityFull    = 'f'
)

// table is a topmost table.
type table struct {
	*node
	shape
	// leaves hold the rows. A plain table is its own.
	leaves []*node
	// unsent is the generated columns that pgoutput leaves out.
	unsent []string
}

func (t *table) partitioned() bool { return t.kind == kindPartitioned }

// ownTables are the tables that a Replicat keeps in its target.
var ownTables = []string{"cairn_checkpoint", "cairn_discards", "cairn_state", "cairn_trace"}

// scope says which topmost tables a survey describes.
type scope func(oid uint32, name trail.Name) bool

// survey reads the catalog in a transaction of its own.
func (db *database) survey(ctx context.Context, publication string, wanted scope) (*survey, error) {
	if err := db.do(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return nil, fmt.Errorf("read the source's catalog: %w", err)
	}
	v, err := db.surveyWithin(ctx, publication, wanted)
	return v, cmp.Or(err, db.do(ctx, "ROLLBACK"))
}

// surveyWithin reads the catalog as the open transaction sees it.
func (db *database) surveyWithin(ctx context.Context, publication string, wanted scope) (*survey, error) {
	began := time.Now()
	v := &survey{nodes: map[uint32]*node{}, tables: map[uint32]*table{}}
	for _, step := range []func() error{
		func() error {
			return db.get(ctx, "SELECT now(), pg_current_wal_flush_lsn()::text", nil, &v.at, &v.flushed)
		},
		func() error { return v.readNodes(ctx, db) },
		func() error { return v.readDetails(ctx, db, v.choose(wanted)) },
		func() error { return v.readColumns(ctx, db) },
		func() error { return v.publication.read(ctx, db, publication) },
	} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("read the source's catalog: %w", err)
		}
	}
	v.took = time.Since(began)
	return v, nil
}

const nodesQuery = `
SELECT c.oid, coalesce(h.inhparent, 0), n.nspname, c.relname, format('%I.%I', n.nspname, c.relname), c.relkind,
       coalesce(h.xmin::text, '')
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_inherits h ON c.relispartition AND h.inhrelid = c.oid
WHERE (c.relkind IN ('r', 'p') OR c.relkind = 'f' AND c.relispartition) AND c.relpersistence <> 't'
  AND n.nspname NOT IN ('pg_catalog', 'information_schema')`

func (v *survey) readNodes(ctx context.Context, db *database) error {
	var n node
	return db.each(ctx, nodesQuery, nil, []any{&n.oid, &n.parent, &n.name.Schema, &n.name.Table, &n.sql, &n.kind, &n.link}, func() {
		found := n
		v.nodes[n.oid] = &found
	})
}

// choose finds each node's root and the wanted tables, and returns the nodes within those.
func (v *survey) choose(wanted scope) (oids []uint32) {
	for _, oid := range slices.Sorted(maps.Keys(v.nodes)) {
		n := v.nodes[oid]
		root := v.rootOf(n)
		t := v.tables[root.oid]
		if t == nil {
			if slices.Contains(ownTables, root.name.Table) || !wanted(root.oid, root.name) {
				continue
			}
			t = &table{node: root}
			v.tables[root.oid] = t
		}
		if n.kind != kindPartitioned {
			t.leaves = append(t.leaves, n)
		}
		oids = append(oids, oid)
	}
	return oids
}

func (v *survey) rootOf(n *node) *node {
	if n.root == nil {
		n.root = n
		if parent := v.nodes[n.parent]; parent != nil {
			n.root = v.rootOf(parent)
			n.link += "," + parent.link
		}
	}
	return n.root
}

// detailsQuery tells a partition that was made as one from a table that was
// attached by this: ATTACH updates every column's row in pg_attribute, so none
// is left with the xmin and cmin of the system columns' rows.
const detailsQuery = `
SELECT c.oid, c.relreplident, c.relpersistence = 'u', c.relfilenode,
       pg_has_role(c.relowner, 'USAGE'), coalesce(has_table_privilege(c.oid, 'SELECT'), true),
       ARRAY(SELECT a.attname::text FROM pg_attribute a
             WHERE a.attrelid = c.oid AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])),
       coalesce((SELECT relispartition FROM pg_class WHERE oid = i.indexrelid), false),
       c.relispartition AND EXISTS (
           SELECT FROM pg_attribute a JOIN pg_attribute s ON s.attrelid = c.oid AND s.attnum = -1
           WHERE a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount > 0 AND a.xmin = s.xmin AND a.cmin = s.cmin)
FROM pg_class c
LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
      AND CASE c.relreplident WHEN 'i' THEN i.indisreplident WHEN 'n' THEN false ELSE i.indisprimary END
WHERE c.oid = ANY ($1)`

func (v *survey) readDetails(ctx context.Context, db *database, oids []uint32) error {
	var d node
	dest := []any{&d.oid, &d.identity, &d.unlogged, &d.file, &d.owned, &d.readable, &d.key, &d.sharedKey, &d.born}
	return db.each(ctx, detailsQuery, []any{oids}, dest, func() {
		n := v.nodes[d.oid]
		n.identity, n.key, n.sharedKey, n.born = d.identity, d.key, d.sharedKey, d.born
		n.unlogged, n.file, n.owned, n.readable = d.unlogged, d.file, d.owned, d.readable
	})
}

const columnsQuery = `
SELECT a.attrelid, a.attnum, a.attname, a.attnotnull, a.attgenerated::text, a.atttypid, a.atttypmod, ` + typeFacts + `
FROM pg_attribute a LEFT JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attrelid = ANY ($1) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attrelid, a.attnum`

func (v *survey) readColumns(ctx context.Context, db *database) error {
	var (
		oid       uint32
		c         column
		generated string
		base      baseType
	)
	dest := []any{&oid, &c.Num, &c.Name, &c.NotNull, &generated, &c.TypeOID, &c.TypeMod, &c.Type, &base.oid, &base.mod}
	err := db.each(ctx, columnsQuery, []any{slices.Collect(maps.Keys(v.tables))}, dest, func() {
		t := v.tables[oid]
		if generated != "" && (generated != "s" || db.version < generatedVersion) {
			t.unsent = append(t.unsent, c.Name)
			return
		}
		c.Kind, c.Size, c.Scale = base.describe()
		t.Columns = append(t.Columns, c)
	})
	for _, t := range v.tables {
		t.findKey()
	}
	return err
}

// findKey sets the key and FullBefore as the leaves' replica identities give them.
func (t *table) findKey() {
	key := t.key
	t.FullBefore = len(t.leaves) > 0
	if i := slices.IndexFunc(t.leaves, func(l *node) bool { return l.identity != identityFull }); i >= 0 {
		key, t.FullBefore = t.leaves[i].key, false
	}
	if t.sends(key) {
		t.setKey(key)
	}
}

// sends says whether pgoutput sends all of the columns.
func (t *table) sends(columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return slices.Contains(t.unsent, name) })
}

// sorted returns the wanted tables in order of name.
func (v *survey) sorted() []*table {
	return slices.SortedFunc(maps.Values(v.tables), func(a, b *table) int { return cmp.Compare(a.sql, b.sql) })
}

// streamedFromBirth says whether every row that a leaf ever had went through the publication.
func (v *survey) streamedFromBirth(leaf *node) bool {
	for n := leaf; n != leaf.root; n = v.nodes[n.parent] {
		if !n.born {
			return false
		}
	}
	return v.publication.entries[leaf.root.oid] != 0
}
