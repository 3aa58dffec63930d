//go:build cgo

package oracle

import (
	"context"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// foreignKeysSQL takes the alias of the end that is asked about: f for the child, p for the parent.
const foreignKeysSQL = `SELECT f.constraint_name, f.delete_rule, f.owner, f.table_name, fc.column_name,
p.owner, p.table_name, pc.column_name
FROM all_constraints f
JOIN all_constraints p ON p.owner = f.r_owner AND p.constraint_name = f.r_constraint_name
JOIN all_cons_columns fc ON fc.owner = f.owner AND fc.constraint_name = f.constraint_name
JOIN all_cons_columns pc ON pc.owner = p.owner AND pc.constraint_name = p.constraint_name AND pc.position = fc.position
WHERE %[1]s.owner = :1 AND %[1]s.table_name = :2 AND f.constraint_type = 'R' AND f.status = 'ENABLED'
ORDER BY f.owner, f.constraint_name, fc.position`

// foreignKey is a key with its ON DELETE rule.
type foreignKey struct {
	apply.ForeignKey
	onDelete string
}

func (c *conn) readReferences(ctx context.Context, t *apply.Table) error {
	keys, err := c.readForeignKeys(ctx, t, "f")
	for _, k := range keys {
		t.References = append(t.References, k.ForeignKey)
	}
	return err
}

func (c *conn) readReferrers(ctx context.Context, t *apply.Table) error {
	keys, err := c.readForeignKeys(ctx, t, "p")
	for _, k := range keys {
		t.Referrers = append(t.Referrers, k.ForeignKey)
		if k.onDelete != "NO ACTION" && err == nil {
			err = c.react(t, fmt.Sprintf("ON DELETE %s of constraint %s", k.onDelete, k.Name),
				fmt.Sprintf("disable that constraint of %s or make it anew without the clause", k.Child.Table))
		}
	}
	return err
}

func (c *conn) readForeignKeys(ctx context.Context, t *apply.Table, end string) (keys []foreignKey, err error) {
	err = c.lookUp(ctx, fmt.Sprintf(foreignKeysSQL, end), func(r fields) {
		child := trail.Name{Schema: r.text(2), Table: r.text(3)}
		if n := len(keys); n == 0 || keys[n-1].Name != r.text(0) || keys[n-1].Child.Table != child {
			k := foreignKey{onDelete: r.text(1)}
			k.Name, k.Child.Table, k.Parent.Table = r.text(0), child, trail.Name{Schema: r.text(5), Table: r.text(6)}
			keys = append(keys, k)
		}
		k := &keys[len(keys)-1]
		k.Child.Columns = append(k.Child.Columns, apply.Column{Name: r.text(4), Kind: trail.KindOther})
		k.Parent.Columns = append(k.Parent.Columns, apply.Column{Name: r.text(7), Kind: trail.KindOther})
	}, t.Name.Schema, t.Name.Table)
	for i := 0; err == nil && i < len(keys); i++ {
		if err = c.completeSide(ctx, t, &keys[i].Child); err == nil {
			err = c.completeSide(ctx, t, &keys[i].Parent)
		}
	}
	return keys, err
}

// completeSide gives types to columns that have only their names.
func (c *conn) completeSide(ctx context.Context, t *apply.Table, side *apply.KeySide) (err error) {
	columns := t.Columns
	if side.Table != t.Name {
		if columns, err = c.readColumns(ctx, side.Table); err != nil {
			return err
		}
	}
	for n, named := range side.Columns {
		if i := slices.IndexFunc(columns, func(c apply.Column) bool { return c.Name == named.Name }); i >= 0 {
			side.Columns[n] = columns[i]
		}
	}
	return nil
}
