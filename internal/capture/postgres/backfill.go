package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// withBackfill returns a table's next shape with the Backfill of each column
// that was added, now or before. A renamed column has none: its rows keep their values.
func (db *database) withBackfill(ctx context.Context, was *captured, next shape) (shape, error) {
	next.Columns = slices.Clone(next.Columns)
	for i := range next.Columns {
		c := &next.Columns[i]
		old, had := was.column(c.Name)
		switch {
		case had && old.Num == c.Num:
			c.Backfill = old.Backfill
		case c.Num != 0 && !slices.ContainsFunc(was.Columns, func(o column) bool { return o.Num == c.Num }):
			var err error
			if c.Backfill, err = db.backfill(ctx, was, c.Name); err != nil {
				return next, fmt.Errorf("find what %s.%s holds in older rows: %w", was.Name, c.Name, err)
			}
		}
	}
	return next, nil
}

// backfill returns what a new column holds in the rows that are older than it.
func (db *database) backfill(ctx context.Context, t *captured, name string) (trail.Value, error) {
	const query = `SELECT c.oid, c.relfilenode, a.atthasmissing, coalesce(array_to_string(a.attmissingval, ''), '')
		FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = $2 WHERE c.oid = ANY ($1)`
	var (
		oid, file uint32
		stored    bool
		text      string
		value     trail.Value
		rewritten bool
	)
	err := db.each(ctx, query, []any{t.leafOIDs(), name}, []any{&oid, &file, &stored, &text}, func() {
		if stored {
			value = trail.Text(text)
		}
		rewritten = rewritten || file != t.Leaves[oid].File
	})
	switch {
	case err != nil || value.State == trail.Present:
		return value, err
	case !rewritten:
		return trail.NullValue(), nil
	}
	return db.backfillAfterRewrite(ctx, t.OID, name)
}

// defaultQuery finds a column's default, or its domain's, if that is NULL or a constant under built-in casts.
// Evaluating it therefore runs no code of the table's owner, for which a domain gives way to its base type.
const defaultQuery = `
SELECT a.attrelid::regclass::text, format('(%s)::%s', coalesce(pg_get_expr(chosen.tree, a.attrelid), 'NULL'),
                                          format_type(b.oid, facts.mod))
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
CROSS JOIN LATERAL (SELECT ` + typeFacts + `) facts (spelling, base, mod)
JOIN pg_type b ON b.oid = facts.base
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
CROSS JOIN LATERAL (SELECT coalesce(d.adbin, t.typdefaultbin)) chosen (tree)
WHERE a.attrelid = $1 AND a.attname = $2 AND a.attidentity = '' AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
  AND NOT row_security_active(a.attrelid)
  AND (b.oid < 10000 OR EXISTS (SELECT FROM pg_type e WHERE e.oid IN (b.oid, b.typelem) AND e.typtype = 'e'))
  AND coalesce(chosen.tree::text, '') !~
      ':funcformat [03]|:coercionformat [013]|:funcid \d{5}|\{(?!CONST|FUNCEXPR|RELABELTYPE|COERCETODOMAIN )'`

// backfillAfterRewrite serves when a rewrite of the table has made the catalog
// forget. It takes the column's default if the oldest row bears that out.
func (db *database) backfillAfterRewrite(ctx context.Context, oid uint32, name string) (trail.Value, error) {
	var table, constant string
	if err := db.get(ctx, defaultQuery, []any{oid, name}, &table, &constant); err != nil || table == "" {
		return trail.Value{}, err
	}
	// This scans the table, so it has no time limit.
	rows, err := db.PgConn().Exec(ctx, fmt.Sprintf(
		`SELECT %[1]s WHERE NOT EXISTS (
			SELECT FROM (SELECT %[2]s AS v FROM %[3]s ORDER BY age(xmin) DESC, ctid LIMIT 1) oldest
			WHERE (v IS NULL, concat(v)) <> (%[1]s IS NULL, concat(%[1]s)))`, constant, quote(name), table)).ReadAll()
	switch {
	case err != nil || len(rows[0].Rows) == 0:
		return trail.Value{}, err
	case rows[0].Rows[0][0] == nil:
		return trail.NullValue(), nil
	}
	return trail.Text(string(rows[0].Rows[0][0])), nil
}
