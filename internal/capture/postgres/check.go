package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

const uncapturedQuery = `
SELECT format('Large objects are not copied, and the source has %s; copy them with pg_dump once the writes have stopped.',
              count(*))
FROM pg_largeobject_metadata HAVING count(*) > 0
UNION ALL (
    SELECT format('Rows of views are not copied; after the cut-over, run on the target: REFRESH MATERIALIZED VIEW %I.%I;',
                  nspname, relname)
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'm' AND relispopulated ORDER BY pg_class.oid)`

// Uncaptured names the data that a source holds outside its tables and sequences, with the way to copy it.
func Uncaptured(ctx context.Context, source *pgx.ConnConfig) ([]string, error) {
	return using(ctx, source, func(db *database) ([]string, error) {
		note, notes := "", []string{}
		err := db.each(ctx, uncapturedQuery, nil, []any{&note}, func() { notes = append(notes, note) })
		return notes, err
	})
}

// Check returns the tables that a new Extract would capture, and what stands
// in its way, each with the way to mend it. It changes nothing.
func Check(ctx context.Context, cfg Config) (tables []trail.Name, faults []string, err error) {
	faults, err = using(ctx, cfg.Source, func(db *database) (faults []string, err error) {
		tables, faults, err = selection{cfg.Params, db.name}.startFaults(ctx, db)
		return faults, err
	})
	return tables, faults, err
}

// CheckTarget returns what would keep a Replicat from writing the source's
// tables, under their own names, to another PostgreSQL database.
func CheckTarget(ctx context.Context, source, target *pgx.ConnConfig, tables []trail.Name) ([]string, error) {
	return using(ctx, source, func(from *database) ([]string, error) {
		// Advisory locks belong to a database, whichever address leads to it.
		key := rand.Text()
		if _, err := from.tryLock(ctx, key); err != nil {
			return nil, err
		}
		return using(ctx, target, func(to *database) ([]string, error) {
			if other, err := to.tryLock(ctx, key); err != nil || !other {
				return []string{"the source and the target are the same database"}, err
			}
			if faults, err := to.targetFaults(ctx, tables); err != nil || len(faults) > 0 {
				return faults, err
			}
			v, err := from.survey(ctx, "", func(_ uint32, n trail.Name) bool { return slices.Contains(tables, n) })
			if err != nil {
				return nil, err
			}
			return to.typeFaults(ctx, v.sorted())
		})
	})
}

// tryLock takes a lock that lasts as long as the connection, unless another has it.
func (db *database) tryLock(ctx context.Context, name string) (taken bool, err error) {
	if err := db.get(ctx, "SELECT pg_try_advisory_lock(hashtextextended($1, 0))", []any{name}, &taken); err != nil {
		return false, fmt.Errorf("take an advisory lock: %w", err)
	}
	return taken, nil
}

const grantsQuery = `
SELECT DISTINCT CASE
    WHEN n.oid IS NULL AND has_database_privilege(current_database(), 'CREATE') THEN ''
    WHEN n.oid IS NULL THEN format('CREATE SCHEMA %I AUTHORIZATION %I;', w.schema, current_user)
    WHEN c.oid IS NULL AND NOT has_schema_privilege(n.oid, 'CREATE') OR NOT has_schema_privilege(n.oid, 'USAGE')
        THEN format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', w.schema, current_user)
    WHEN EXISTS (SELECT FROM unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p WHERE NOT has_table_privilege(c.oid, p))
        THEN format('GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON %I.%I TO %I;', w.schema, w.name, current_user)
    ELSE '' END
FROM unnest($1::text[], $2::text[]) w (schema, name)
LEFT JOIN pg_namespace n ON n.nspname = w.schema
LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
ORDER BY 1`

func (db *database) targetFaults(ctx context.Context, tables []trail.Name) (faults []string, err error) {
	if db.standby {
		return []string{"the target is a standby, and takes no writes"}, nil
	}
	var schemas, names []string
	for _, t := range tables {
		schemas, names = append(schemas, t.Schema), append(names, t.Table)
	}
	var mend string
	err = db.each(ctx, grantsQuery, []any{schemas, names}, []any{&mend}, func() {
		if mend != "" {
			faults = append(faults, "the target's tables cannot be written; run on the target: "+mend)
		}
	})
	return faults, err
}

// typeFaults names the types that the target lacks, and needs for the tables that a Replicat would create.
func (db *database) typeFaults(ctx context.Context, tables []*table) (faults []string, err error) {
	var names, types []string
	for _, t := range tables {
		for _, c := range t.Columns {
			if c.Kind == trail.KindOther {
				names, types = append(names, t.sql), append(types, c.Type)
			}
		}
	}
	var missing string
	err = db.get(ctx, `SELECT coalesce(string_agg(DISTINCT type, ', '), '') FROM unnest($1::text[], $2::text[]) w (name, type)
		WHERE CASE WHEN to_regclass(name) IS NULL THEN to_regtype(type) IS NULL END`, []any{names, types}, &missing)
	if missing != "" {
		faults = []string{"the target lacks types that its tables need (" + missing + "); " +
			"create them, or copy the schema with pg_dump --schema-only --no-publications"}
	}
	return faults, err
}

// CheckLedger returns what would keep a Replicat from making its own tables in its role's default schema.
func CheckLedger(ctx context.Context, target *pgx.ConnConfig) ([]string, error) {
	conn, err := pgx.ConnectConfig(ctx, target) // with the role's own search_path
	if err != nil {
		return nil, classify(err)
	}
	db := &database{Conn: conn}
	defer db.close()
	var mend string
	err = db.get(ctx, `SELECT format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', coalesce(current_schema(), 'public'), current_user)
		WHERE has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE AND to_regclass('cairn_checkpoint') IS NULL`, nil, &mend)
	if err != nil || mend == "" {
		return nil, classify(err)
	}
	return []string{"cairn's own tables cannot be made; run on the target: " + mend}, nil
}

// LogFullRows gives REPLICA IDENTITY FULL to the matching tables and their
// partitions, each in a transaction of its own. It returns the tables done.
func LogFullRows(ctx context.Context, source *pgx.ConnConfig, patterns []param.Pattern) ([]trail.Name, error) {
	return using(ctx, source, func(db *database) (done []trail.Name, err error) {
		selected := selection{&param.Extract{Tables: patterns}, db.name}
		v, err := db.survey(ctx, "", selected.scope)
		if err != nil {
			return nil, err
		}
		if missing := selected.unmatched(v); len(missing) > 0 {
			return nil, fmt.Errorf("no table in database %s matches %s", db.name, missing[0])
		}
		if len(v.tables) == 0 {
			return nil, fmt.Errorf("%s names only partitions or cairn's own tables; name a partition's table", patterns[0])
		}
		for _, t := range v.sorted() {
			if err := db.logFullRows(ctx, t); err != nil {
				return done, fmt.Errorf("alter %s: %w", t.name, err)
			}
			done = append(done, t.name)
		}
		return done, nil
	})
}

func (db *database) logFullRows(ctx context.Context, t *table) error {
	if db.version >= generatedVersion && len(t.unsent) > 0 {
		return fmt.Errorf("with its virtual column %s, full rows would make its updates fail once it is published", t.unsent[0])
	}
	sql := ""
	for _, leaf := range slices.DeleteFunc(slices.Clone(t.leaves), func(n *node) bool { return n.identity == identityFull }) {
		sql += "ALTER TABLE ONLY " + leaf.sql + " REPLICA IDENTITY FULL;"
	}
	return db.do(ctx, sql)
}
