package sqlite

import (
	"context"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/trail"
)

func (c *conn) Define(ctx context.Context, d apply.Definition) error {
	return c.writing(ctx, func() error {
		if err := c.refreshSchema(); err != nil {
			return err
		}
		e, err := c.entryOf(d.Table)
		switch {
		case d.Action == apply.CreateTable && catalog.Missing(err):
			return c.createTable(d)
		case err != nil || d.Action != apply.AddColumn:
			return err // SQLite enforces no lengths, so a column is always wide enough
		}
		for _, column := range d.Columns {
			if err := c.addColumn(e, column); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *conn) createTable(d apply.Definition) error {
	if schema := d.Table.Schema; schema != "" && fold(schema) != mainSchema {
		return apply.Setupf("cannot create %s: the schema of an SQLite file is called %s", d.Table, mainSchema)
	}
	return c.db.Exec("CREATE TABLE " + quote(d.Table.Table) + rowsql.TableBody(dialect{}, d.Columns, closestType))
}

func (c *conn) addColumn(e *entry, column trail.Column) error {
	if e.column(column.Name) >= 0 {
		return nil
	}
	declared := closestType(column)
	if strict, ok := strictTypes[declared]; ok && e.strict {
		declared = strict
	}
	sql := "ALTER TABLE " + quote(e.name) + " ADD COLUMN " + quote(column.Name) + " " + declared
	if column.Backfill.State != trail.Present {
		return c.db.Exec(sql)
	}
	added := typed(declared, e)
	added.Name = column.Name
	if _, err := encode(&added, column.Backfill); err != nil {
		return err
	}
	return c.db.Exec(sql + " DEFAULT " + literal(&added, column.Backfill.Text))
}

// strictTypes replaces the types that a STRICT table does not know.
var strictTypes = map[string]string{"BOOLEAN": "INTEGER", "NUMERIC": "TEXT", "": "ANY"}

// closestType chooses a type that keeps every value of a source column.
func closestType(c trail.Column) string {
	switch c.Kind {
	case trail.KindUnknown:
		return ""
	case trail.KindBool:
		return "BOOLEAN"
	case trail.KindInt:
		return "INTEGER"
	case trail.KindFloat:
		return "REAL"
	case trail.KindBytes:
		return "BLOB"
	case trail.KindDecimal:
		if c.Size > 0 && (c.Size <= 15 || c.Size <= 18 && c.Scale == 0) {
			return "NUMERIC"
		}
	}
	return "TEXT"
}
