package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/trail"
)

// Sequence is a sequence of a database.
type Sequence struct {
	Name trail.Name
	// Feeds are the columns that own it or take their default from it.
	Feeds []ColumnName
}

// ColumnName names a column of a topmost table.
type ColumnName struct {
	Table  trail.Name
	Column string
}

const sequencesQuery = `
SELECT sn.nspname, s.relname, coalesce(tn.nspname, ''), coalesce(t.relname, ''), coalesce(a.attname, '')
FROM pg_class s
JOIN pg_namespace sn ON sn.oid = s.relnamespace
LEFT JOIN (
    SELECT objid, refobjid, refobjsubid FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND refobjsubid > 0
    UNION
    SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON pg_attrdef.oid = objid
    WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
) feeds (sequence, relation, attnum) ON feeds.sequence = s.oid
LEFT JOIN pg_attribute a ON a.attrelid = feeds.relation AND a.attnum = feeds.attnum
LEFT JOIN pg_class t ON t.oid = coalesce(pg_partition_root(feeds.relation), feeds.relation)
LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace
WHERE s.relkind = 'S' AND s.relpersistence <> 't'
GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5`

// Sequences lists a database's sequences.
func Sequences(ctx context.Context, cfg *pgx.ConnConfig) ([]Sequence, error) {
	return using(ctx, cfg, func(db *database) (all []Sequence, err error) {
		var name trail.Name
		var fed ColumnName
		err = db.each(ctx, sequencesQuery, nil, []any{&name.Schema, &name.Table, &fed.Table.Schema, &fed.Table.Table, &fed.Column},
			func() {
				if len(all) == 0 || all[len(all)-1].Name != name {
					all = append(all, Sequence{Name: name})
				}
				if last := &all[len(all)-1]; fed.Column != "" {
					last.Feeds = append(last.Feeds, fed)
				}
			})
		return all, err
	})
}

// Reading is where a sequence stands.
type Reading struct {
	Sequence trail.Name
	// Value has been given out if Used is set; else it is the next.
	Value int64
	Used  bool
}

// ReadSequences says where some sequences stand.
func ReadSequences(ctx context.Context, cfg *pgx.ConnConfig, names []trail.Name) ([]Reading, error) {
	return using(ctx, cfg, func(db *database) ([]Reading, error) {
		readings := make([]Reading, len(names))
		for i, name := range names {
			r := &readings[i]
			r.Sequence = name
			if err := db.get(ctx, "SELECT last_value, is_called FROM "+quoteTable(name), nil, &r.Value, &r.Used); err != nil {
				return nil, fmt.Errorf("read sequence %s: %w", name, err)
			}
		}
		return readings, nil
	})
}

// AdvanceSequences moves sequences up to the readings, and never back. It says for each whether it moved.
func AdvanceSequences(ctx context.Context, cfg *pgx.ConnConfig, to []Reading) ([]bool, error) {
	return using(ctx, cfg, func(db *database) ([]bool, error) {
		moved := make([]bool, len(to))
		for i, r := range to {
			name := quoteTable(r.Sequence)
			err := db.get(ctx, `SELECT setval(seqrelid, $2, $3) IS NOT NULL FROM pg_sequence, `+name+`
				WHERE seqrelid = $1::text::regclass
				  AND (sign(seqincrement::numeric) * $2::bigint, $3::bool) > (sign(seqincrement::numeric) * last_value, is_called)`,
				[]any{name, r.Value, r.Used}, &moved[i])
			if err != nil {
				return nil, fmt.Errorf("advance sequence %s: %w", r.Sequence, err)
			}
		}
		return moved, nil
	})
}
