package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// publication is an Extract's publication as a survey found it. It lists its
// tables one by one, so that none gets in before it has a replica identity.
type publication struct {
	name    string
	exists  bool
	comment string
	// stamp changes with every ALTER of the publication's own row, also one that is undone.
	stamp string
	// entries gives the OID of each table's entry, which is new if the table was taken out and put back.
	entries map[uint32]uint32
	// narrowed has the tables with a row filter or a column list.
	narrowed map[uint32]bool
}

func (p *publication) read(ctx context.Context, db *database, name string) error {
	*p = publication{name: name, entries: map[uint32]uint32{}, narrowed: map[uint32]bool{}}
	var oid, table, entry uint32
	var narrowed bool
	err := db.get(ctx, `SELECT true, oid, coalesce(obj_description(oid, 'pg_publication'), ''), oid || '/' || xmin::text
		FROM pg_publication WHERE pubname = $1`, []any{name}, &p.exists, &oid, &p.comment, &p.stamp)
	if err != nil {
		return err
	}
	// Version 14 has neither prqual nor prattrs.
	return db.each(ctx, `SELECT prrelid, oid, coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
		FROM pg_publication_rel r WHERE prpubid = $1`, []any{oid}, []any{&table, &entry, &narrowed}, func() {
		p.entries[table], p.narrowed[table] = entry, narrowed
	})
}

// createPublication makes an empty publication. Partitions are published under
// their own names, since truncating one would otherwise send nothing.
func (db *database) createPublication(ctx context.Context, name, comment string) error {
	options := "publish_via_partition_root = false"
	if db.version >= generatedVersion {
		options += ", publish_generated_columns = stored"
	}
	err := db.do(ctx, fmt.Sprintf("CREATE PUBLICATION %[1]s WITH (%[2]s); COMMENT ON PUBLICATION %[1]s IS %[3]s",
		quote(name), options, literal(comment)))
	if err != nil {
		return fmt.Errorf("create publication %s: %w", name, err)
	}
	return nil
}

// entries returns what to list in a publication for a table. Listing a parent
// takes in its future partitions, which is safe only if they inherit a key.
func (t *table) entries() []*node {
	if len(t.key) > 0 && t.identity != 'i' {
		return []*node{t.node}
	}
	return t.leaves
}

// covers says whether all changes of a table are published.
func (p *publication) covers(t *table) bool {
	return !p.narrows(t) && (p.entries[t.oid] != 0 ||
		!slices.ContainsFunc(t.leaves, func(l *node) bool { return p.entries[l.oid] == 0 }))
}

func (p *publication) narrows(t *table) bool {
	return p.narrowed[t.oid] || slices.ContainsFunc(t.leaves, func(l *node) bool { return p.narrowed[l.oid] })
}

// entriesOf returns the entries by which a table is published.
func (p *publication) entriesOf(t *table) map[uint32]uint32 {
	entries := map[uint32]uint32{}
	for _, n := range append([]*node{t.node}, t.leaves...) {
		if entry := p.entries[n.oid]; entry != 0 {
			entries[n.oid] = entry
		}
	}
	return entries
}

// publish makes the publication cover some tables.
func (p *publication) publish(ctx context.Context, db *database, tables []*table) error {
	var add, drop []*node
	for _, t := range tables {
		if p.covers(t) {
			continue
		}
		for _, n := range append([]*node{t.node}, t.leaves...) {
			if p.narrowed[n.oid] && !slices.Contains(drop, n) {
				drop = append(drop, n)
			}
		}
		for _, n := range t.entries() {
			if p.entries[n.oid] == 0 || p.narrowed[n.oid] {
				add = append(add, n)
			}
		}
	}
	if err := p.alter(ctx, db, "DROP", drop); err != nil {
		return err
	}
	return p.alter(ctx, db, "ADD", add)
}

// prune takes out the tables that the survey was not asked for.
func (v *survey) prune(ctx context.Context, db *database) error {
	var drop []*node
	for oid := range v.publication.entries {
		if n := v.nodes[oid]; n != nil && v.tables[n.root.oid] == nil {
			drop = append(drop, n)
		}
	}
	return v.publication.alter(ctx, db, "DROP", drop)
}

func (p *publication) alter(ctx context.Context, db *database, verb string, nodes []*node) error {
	const perStatement = 500 // each table takes a lock
	for chunk := range slices.Chunk(nodes, perStatement) {
		names := make([]string, len(chunk))
		for i, n := range chunk {
			names[i] = "ONLY " + n.sql
		}
		sql := fmt.Sprintf("ALTER PUBLICATION %s %s TABLE %s", quote(p.name), verb, strings.Join(names, ", "))
		if err := db.do(ctx, sql); err != nil {
			return fmt.Errorf("alter publication %s: %w", p.name, err)
		}
	}
	return nil
}
