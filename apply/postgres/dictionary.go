package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// stampSQL changes when table r is altered, but not when it is truncated or vacuumed.
const stampSQL = `concat_ws(' ', ` + columnsStampSQL + `, r.relname, r.relnamespace,
	(SELECT sum(xmin::text::bigint) FROM pg_constraint WHERE conrelid = r.oid),
	(SELECT sum(indexrelid::bigint + indisready::int + indisvalid::int) FROM pg_index WHERE indrelid = r.oid),
	(SELECT sum(xmin::text::bigint) FROM pg_trigger WHERE tgrelid = r.oid),
	(SELECT sum(xmin::text::bigint) FROM pg_rewrite WHERE ev_class = r.oid),
	(SELECT sum(inhrelid::bigint) FROM pg_inherits WHERE inhparent = r.oid))`

// columnsStampSQL is the first word of a stamp, and changes with the table's columns.
const columnsStampSQL = `(SELECT r.oid || ':' || sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0)`

// noteRounding relies on a table to which a statement writes exact numbers: the server would round them to a new scale.
func (c *conn) noteRounding(s *apply.Statement) {
	if slices.ContainsFunc(s.Set, func(i int) bool { return s.Table.Columns[i].Kind == trail.KindDecimal }) && s.Table.Stamp != "" {
		c.relied[s.Table.Stamp] = struct{}{}
	}
}

// queueStampCheck makes the transaction fail if a table that it relied on has been altered since it was described.
func (c *conn) queueStampCheck() {
	if len(c.relied) > 0 {
		c.query(`SELECT 1 / bool_and(stamp = `+columnsStampSQL+`)::int
			FROM (SELECT stamp, split_part(stamp, ':', 1)::oid AS oid FROM unnest($1::text[]) stamp) r`,
			texts("{"+strings.Join(slices.Collect(maps.Keys(c.relied)), ",")+"}"), nil).owner = staleOwner
	}
}

//go:embed describe.sql
var describeTemplate string

var describeSQL = strings.Replace(describeTemplate, "{{stamp}}", stampSQL, 1)

// missingName is a table or procedure that was asked for and not found.
type missingName struct {
	name      trail.Name
	procedure bool
}

// candidates is a catalog that names are resolved in: SQL for OID, schema and name, given a test of the last two.
type candidates struct{ selection, schema, name string }

var (
	relations = candidates{`SELECT r.oid, n.nspname, r.relname FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
		WHERE r.relkind IN ('r', 'p', 'v', 'f')`, "n.nspname", "r.relname"}
	procedures = candidates{`SELECT p.oid, n.nspname, p.proname FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
		WHERE p.prokind IN ('f', 'p')`, "n.nspname", "p.proname"}
)

// resolve returns the OIDs of what a name means.
func (c *conn) resolve(ctx context.Context, in candidates, name trail.Name) ([]string, error) {
	const schema = "coalesce(nullif($1::text, ''), current_schema())"
	if strings.ContainsRune(name.Schema+name.Table, 0) {
		_, err := catalog.Resolve(name, nil)
		return nil, err
	}
	if name.Schema == "" {
		c.query("SELECT current_schema()", nil, func(values [][]byte) { name.Schema = string(values[0]) })
	}
	oids := map[trail.Name][]string{}
	for _, test := range []string{
		in.schema + " = " + schema + " AND " + in.name + " = $2::text",
		"lower(" + in.schema + ` COLLATE "default") = lower($1::text) AND lower(` + in.name + ` COLLATE "default") = lower($2::text)`,
	} {
		if len(oids) > 0 {
			break
		}
		c.query(in.selection+" AND "+test, texts(name.Schema, name.Table), func(values [][]byte) {
			found := trail.Name{Schema: string(values[1]), Table: string(values[2])}
			oids[found] = append(oids[found], string(values[0]))
		})
		if _, err := c.fly(ctx); err != nil {
			return nil, err
		}
	}
	found, err := catalog.Resolve(name, slices.Collect(maps.Keys(oids)))
	return oids[found], err
}

func (c *conn) Describe(ctx context.Context, name trail.Name) (*apply.Table, error) {
	oids, err := c.resolve(ctx, relations, name)
	var body string
	if err == nil {
		// Planning the query costs more than running it, so one plan serves all tables.
		c.plan(byOnePlan)
		body, err = c.value(ctx, describeSQL, texts(oids[0]))
	}
	if err == nil && body == "" {
		err = apply.Errorf(errpolicy.TableMissing, "table %s has just been dropped", name)
	}
	if catalog.Missing(err) {
		c.missing[missingName{name: name}] = struct{}{}
	}
	if err != nil {
		return nil, err
	}
	var d description
	if err := json.Unmarshal([]byte(body), &d); err != nil {
		return nil, apply.Errorf(errpolicy.Internal, "read the description of %s: %v", name, err)
	}
	if _, ok := c.watched[oids[0]]; !ok {
		c.watched[oids[0]] = d.Stamp
	}
	return d.table(c.enforcement())
}

func (c *conn) Stale(ctx context.Context) (bool, error) {
	for m := range c.missing {
		in := relations
		if m.procedure {
			in = procedures
		}
		if _, err := c.resolve(ctx, in, m.name); !catalog.Missing(err) {
			return err == nil, err
		}
	}
	if len(c.watched) == 0 {
		return false, nil
	}
	same := 0
	c.query("SELECT r.oid, "+stampSQL+" FROM pg_class r WHERE r.oid = ANY ($1::oid[])",
		texts("{"+strings.Join(slices.Collect(maps.Keys(c.watched)), ",")+"}"), func(values [][]byte) {
			if c.watched[string(values[0])] == string(values[1]) {
				same++
			}
		})
	_, err := c.fly(ctx)
	return err == nil && same < len(c.watched), err
}

func (c *conn) Tables(ctx context.Context) ([]trail.Name, error) {
	var tables []trail.Name
	c.query(`SELECT n.nspname, r.relname FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
		WHERE r.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2`, nil,
		func(values [][]byte) {
			tables = append(tables, trail.Name{Schema: string(values[0]), Table: string(values[1])})
		})
	_, err := c.fly(ctx)
	return tables, err
}
