package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// serverFaults says what keeps the server or the role from serving an Extract, and how to mend it.
func (db *database) serverFaults(ctx context.Context) (faults []string, err error) {
	var (
		level, role, name         string
		replication, create, room bool
	)
	err = db.get(ctx, `SELECT current_setting('wal_level'), quote_ident(rolname), quote_ident(current_database()),
		rolsuper OR rolreplication OR EXISTS (
			SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE')),
		has_database_privilege(current_database(), 'CREATE'),
		(SELECT count(*) FROM pg_replication_slots) < current_setting('max_replication_slots')::int
		FROM pg_roles WHERE rolname = current_user`, nil, &level, &role, &name, &replication, &create, &room)
	if err != nil {
		return nil, fmt.Errorf("read the source's settings: %w", err)
	}
	for _, check := range []struct {
		ok    bool
		fault string
	}{
		{db.version >= oldestVersion, fmt.Sprintf("the source is PostgreSQL %d; Extract needs %d or later", db.version, oldestVersion)},
		{!db.standby, "the source is a standby; Extract needs the primary"},
		{level == "logical", "the source has wal_level = " + level + "; run ALTER SYSTEM SET wal_level = logical; and restart it"},
		{replication, fmt.Sprintf("role %[1]s may not replicate; run ALTER ROLE %[1]s REPLICATION;", role)},
		{create, fmt.Sprintf("role %[1]s may not create a publication; run GRANT CREATE ON DATABASE %[2]s TO %[1]s;", role, name)},
		{room, "the source has no free replication slot; drop one that is unused, or raise max_replication_slots"},
	} {
		if !check.ok {
			faults = append(faults, check.fault)
		}
	}
	return faults, nil
}

// faults says what keeps a table from being published, and how to mend it.
func (t *table) faults(db *database) (faults []string) {
	for _, leaf := range t.leaves {
		if fault := t.leafFault(leaf, db.version); fault != "" {
			faults = append(faults, fault)
		}
	}
	if !t.owned || slices.ContainsFunc(t.entries(), func(n *node) bool { return !n.owned }) {
		faults = append(faults, fmt.Sprintf("only its owner may publish %[1]s; grant the owner's role to %[2]s, "+
			"or run ALTER TABLE %[1]s OWNER TO %[2]s;", t.sql, quote(db.Config().User)))
	}
	return faults
}

func (t *table) leafFault(leaf *node, version int) string {
	full := leaf.identity == identityFull
	mend := "run ALTER TABLE " + leaf.sql + " REPLICA IDENTITY FULL;"
	exclude := "leave it out with TABLEEXCLUDE " + t.sql + "; (in cairn init, --exclude)"
	switch {
	case leaf.kind == kindForeign:
		return fmt.Sprintf("%s has the foreign partition %s, whose changes are not in the WAL; %s", t.sql, leaf.sql, exclude)
	case leaf.unlogged:
		return fmt.Sprintf("%[1]s is unlogged, so its changes are not in the WAL; run ALTER TABLE %[1]s SET LOGGED; or %[2]s",
			leaf.sql, exclude)
	case full && version >= generatedVersion && len(t.unsent) > 0:
		return fmt.Sprintf("%s has REPLICA IDENTITY FULL and the virtual column %s, so publishing it would make its updates "+
			"and deletes fail; identify its rows by a key, or %s", leaf.sql, t.unsent[0], exclude)
	case full:
		return ""
	case len(leaf.key) == 0:
		return fmt.Sprintf("%s has no replica identity, so publishing it would make its updates and deletes fail; "+
			"give it a primary key that is not deferrable, or %s", leaf.sql, mend)
	case !t.sends(leaf.key):
		return fmt.Sprintf("the key of %s has a generated column, which this server does not publish; %s", leaf.sql, mend)
	case t.partitioned() && !leaf.sharedKey:
		return fmt.Sprintf("the key of partition %s is not a key of all %s; give that a primary key, or %s", leaf.sql, t.sql, mend)
	}
	return ""
}

// readFaults says which of a table's rows cannot be loaded.
func (t *table) readFaults(db *database) (faults []string) {
	for _, leaf := range t.leaves {
		if !leaf.readable {
			faults = append(faults, fmt.Sprintf("%[1]s cannot be loaded; run GRANT SELECT ON %[1]s TO %[2]s;",
				leaf.sql, quote(db.Config().User)))
		}
	}
	return faults
}

// selection is the TABLE and TABLEEXCLUDE lines, for one database.
type selection struct {
	*param.Extract
	database string
}

func (s selection) qualified(n trail.Name) trail.Name {
	n.Catalog = s.database
	return n
}

func (s selection) selects(n trail.Name) bool { return s.Captures(s.qualified(n)) }

func (s selection) scope(_ uint32, n trail.Name) bool { return s.selects(n) }

func (s selection) excludes(n trail.Name) bool {
	return slices.ContainsFunc(s.Excludes, func(p param.Pattern) bool { return p.Match(s.qualified(n)) })
}

// partitionFaults refuses lines that would take or leave a partition without the rest of its table.
func (s selection) partitionFaults(v *survey) (faults []string) {
	for _, n := range v.nodes {
		switch whole := s.selects(n.root.name); {
		case n.root == n:
		case whole && s.excludes(n.name):
			faults = append(faults, fmt.Sprintf("TABLEEXCLUDE names %s, but a partition goes with its table, %s; "+
				"exclude that, or filter its rows in the Replicat", n.sql, n.root.sql))
		case !whole && s.selects(n.name) && !s.excludes(n.root.name):
			faults = append(faults, fmt.Sprintf("TABLE names %s, but a partition goes with its table; "+
				"add TABLE %[2]s; or TABLEEXCLUDE %[2]s;", n.sql, n.root.sql))
		}
	}
	slices.Sort(faults)
	return faults
}

// unmatched returns the TABLE lines that name nothing.
func (s selection) unmatched(v *survey) []param.Pattern {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(p param.Pattern) bool {
		for _, n := range v.nodes {
			if p.Match(s.qualified(n.name)) {
				return true
			}
		}
		return false
	})
}

// startFaults returns the selected tables, and all that stands in the way of an Extract's first start.
func (s selection) startFaults(ctx context.Context, db *database) (tables []trail.Name, faults []string, err error) {
	faults, err = db.serverFaults(ctx)
	if err != nil || db.version < oldestVersion || db.standby {
		return nil, faults, err
	}
	v, err := db.survey(ctx, "", s.scope)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range s.unmatched(v) {
		if !p.Wild() {
			faults = append(faults, fmt.Sprintf("TABLE %s names no table in database %s", p, db.name))
		}
	}
	for _, t := range v.sorted() {
		tables, faults = append(tables, t.name), append(faults, t.faults(db)...)
		if s.InitialLoad.Value {
			faults = append(faults, t.readFaults(db)...)
		}
	}
	return tables, append(faults, s.partitionFaults(v)...), nil
}
