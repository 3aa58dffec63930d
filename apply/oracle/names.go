//go:build cgo

package oracle

import (
	"context"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// object is a table or a view.
type object struct {
	name trail.Name
	// sort is OBJECT_TYPE.
	sort string
}

// Names are nearly always as given or in upper case, and only that look-up can use the dictionary's indexes.
var objectSQL = []string{
	`SELECT owner, object_name, object_type FROM all_objects
WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM') AND owner IN (:1, UPPER(:2)) AND object_name IN (:3, UPPER(:4))`,
	`SELECT owner, object_name, object_type FROM all_objects
WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM') AND (owner = :1 OR UPPER(owner) = UPPER(:2))
AND (object_name = :3 OR UPPER(object_name) = UPPER(:4))`,
}

// mostSynonyms ends a chain of synonyms that loops.
const mostSynonyms = 16

// resolve follows private synonyms to a table or view.
func (c *conn) resolve(ctx context.Context, name trail.Name) (object, error) {
	name = c.qualified(name)
	for range mostSynonyms {
		found, err := c.objectNamed(ctx, name)
		if err != nil || found.sort != "SYNONYM" {
			return found, err
		}
		var link string
		err = c.lookUp(ctx, "SELECT table_owner, table_name, db_link FROM all_synonyms WHERE owner = :1 AND synonym_name = :2",
			func(r fields) { name, link = trail.Name{Schema: r.text(0), Table: r.text(1)}, r.text(2) },
			found.name.Schema, found.name.Table)
		if err != nil {
			return found, err
		}
		if link != "" {
			return found, apply.Setupf("synonym %s leads to another database; name that one in TARGETDB", found.name)
		}
	}
	return object{}, apply.Setupf("the synonyms that lead to %s form a loop", name)
}

func (c *conn) objectNamed(ctx context.Context, name trail.Name) (object, error) {
	var names []trail.Name
	sorts := map[trail.Name]string{}
	for i := 0; i < len(objectSQL) && len(names) == 0; i++ {
		err := c.lookUp(ctx, objectSQL[i], func(r fields) {
			n := trail.Name{Schema: r.text(0), Table: r.text(1)}
			names, sorts[n] = append(names, n), r.text(2)
		}, name.Schema, name.Schema, name.Table, name.Table)
		if err != nil {
			return object{}, err
		}
	}
	found, err := catalog.Resolve(name, names)
	for _, owner := range []string{found.Schema, strings.ToUpper(found.Schema)} {
		if _, ok := c.owners[owner]; !ok {
			c.owners[owner] = ""
		}
	}
	if catalog.Missing(err) {
		err = apply.Errorf(errpolicy.TableMissing, "table %s does not exist in the target, or %s has no privilege on it", name, c.user)
	}
	return object{found, sorts[found]}, err
}

func (c *conn) Tables(ctx context.Context) (names []trail.Name, err error) {
	err = c.lookUp(ctx, `SELECT t.owner, t.table_name FROM all_tables t JOIN all_users u ON u.username = t.owner
WHERE u.oracle_maintained = 'N' AND t.nested = 'NO' AND t.secondary = 'N' AND t.dropped = 'NO' AND t.iot_name IS NULL
ORDER BY t.owner, t.table_name`, func(r fields) {
		names = append(names, trail.Name{Schema: r.text(0), Table: r.text(1)})
	})
	return names, err
}

// ddlMark changes with any DDL in a schema. The empty one is equal to no other.
type ddlMark string

// Stale describes the tables again only after DDL in one of their schemas.
func (c *conn) Stale(ctx context.Context) (bool, error) {
	marks, changed := map[string]ddlMark{}, false
	for owner, was := range c.owners {
		// The dictionary's clock counts seconds, so a mark is good only once its second is over.
		err := c.lookUp(ctx, `SELECT COUNT(*), MAX(last_ddl_time), SYSDATE FROM all_objects
WHERE owner = :1 AND object_type IN ('TABLE', 'VIEW', 'SYNONYM', 'INDEX', 'TRIGGER')`, func(r fields) {
			if r.text(1) != r.text(2) {
				marks[owner] = ddlMark(r.text(0) + " " + r.text(1))
			}
		}, owner)
		if err != nil {
			return false, err
		}
		changed = changed || was == "" || was != marks[owner]
	}
	if !changed {
		return false, nil
	}
	clear(c.routines)
	stale, err := c.watch.Changed(func(name trail.Name) (*apply.Table, error) { return c.describe(ctx, name) })
	if err == nil && !stale {
		for owner := range c.owners {
			c.owners[owner] = marks[owner]
		}
	}
	return stale, err
}
