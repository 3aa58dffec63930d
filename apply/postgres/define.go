package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func literal(text string) string {
	return "'" + strings.NewReplacer("'", "''", "\x00", "").Replace(text) + "'"
}

func (c *conn) Define(ctx context.Context, d apply.Definition) error {
	table := qualified(d.Table)
	types := make([]string, len(d.Columns))
	for i := range d.Columns {
		var err error
		if types[i], err = c.typeOf(ctx, &d.Columns[i]); err != nil {
			return err
		}
	}
	if d.Action == apply.CreateTable {
		return c.createTable(ctx, d, types)
	}
	for i, col := range d.Columns {
		name := quote(col.Name)
		switch {
		case d.Action == apply.WidenColumn:
			c.once(fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s", table, name, types[i]), nil, nil)
		case col.Backfill.State == trail.Present:
			c.once(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s DEFAULT %s", table, name, types[i], literal(col.Backfill.Text)), nil, nil)
			if isClockReading(&col) {
				c.once(fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP DEFAULT", table, name), nil, nil)
			}
		default:
			c.once(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", table, name, types[i]), nil, nil)
		}
	}
	_, err := c.fly(ctx)
	return err
}

// isClockReading reports whether a backfill may have come from a default such as now(), which new rows must not repeat.
func isClockReading(col *trail.Column) bool {
	timed := []trail.Kind{trail.KindDate, trail.KindTime, trail.KindTimestamp, trail.KindTimestampTZ}
	return slices.Contains(timed, col.Kind) && !strings.HasSuffix(col.Backfill.Text, "infinity")
}

func (c *conn) createTable(ctx context.Context, d apply.Definition, types []string) error {
	var body, key []string
	for i, col := range d.Columns {
		line := quote(col.Name) + " " + types[i]
		if col.NotNull {
			line += " NOT NULL"
		}
		body = append(body, line)
		if col.Key {
			key = append(key, quote(col.Name))
		}
	}
	if len(key) > 0 {
		body = append(body, "PRIMARY KEY ("+commas(key)+")")
	}
	if schema := d.Table.Schema; schema != "" {
		// CREATE SCHEMA IF NOT EXISTS wants the privilege even when there is nothing to do.
		exists, err := c.value(ctx, "SELECT true FROM pg_namespace WHERE nspname = $1::text", texts(schema))
		if err != nil {
			return err
		}
		if exists == "" {
			c.once("CREATE SCHEMA IF NOT EXISTS "+quote(schema), nil, nil)
		}
	}
	c.once("CREATE TABLE IF NOT EXISTS "+qualified(d.Table)+" ("+commas(body)+")", nil, nil)
	_, err := c.fly(ctx)
	return err
}

// plainType matches a type's spelling that holds nothing but words, one modifier and array brackets.
var plainType = regexp.MustCompile(`^[a-z_][a-z0-9_. ]*(\(\d+(,-?\d+)?\))?[a-z ]*(\[\])*$`)

// typeOf returns the source's own type if the server has it, and else the closest for the column's kind.
func (c *conn) typeOf(ctx context.Context, col *trail.Column) (string, error) {
	if col.Type != "" {
		var oid uint32
		var spelled string
		c.query("SELECT t::oid, format_type(t, -1) FROM to_regtype($1::text) AS t WHERE t IS NOT NULL", texts(col.Type),
			func(values [][]byte) { oid, spelled = uint32(atoi(values[0])), string(values[1]) })
		// Before version 16, a spelling that cannot be parsed is an error rather than NULL.
		if _, err := c.fly(ctx); apply.ClassOf(err) == errpolicy.ClassConnection {
			return "", err
		}
		if kind := kindOf(oid); oid != 0 && (kind == col.Kind || kind == trail.KindOther || col.Kind == trail.KindUnknown) {
			if plainType.MatchString(col.Type) {
				return col.Type, nil
			}
			return spelled, nil
		}
	}
	if col.Kind == trail.KindOther {
		return "", apply.Errorf(errpolicy.TypeMismatch, "the target has no type %q for column %q", col.Type, col.Name)
	}
	return closestType(col), nil
}

var typeOfKind = [...]string{
	trail.KindUnknown: "text", trail.KindText: "text", trail.KindChar: "text", trail.KindBool: "boolean", trail.KindInt: "bigint",
	trail.KindDecimal: "numeric", trail.KindFloat: "double precision", trail.KindBytes: "bytea", trail.KindDate: "date",
	trail.KindTime: "time", trail.KindTimestamp: "timestamp", trail.KindTimestampTZ: "timestamptz", trail.KindUUID: "uuid",
	trail.KindJSON: "json",
}

func closestType(col *trail.Column) string {
	switch sized := col.Size > 0; {
	case sized && col.Kind == trail.KindText:
		return fmt.Sprintf("varchar(%d)", col.Size)
	case sized && col.Kind == trail.KindChar:
		return fmt.Sprintf("char(%d)", col.Size)
	case sized && col.Kind == trail.KindDecimal:
		return fmt.Sprintf("numeric(%d,%d)", col.Size, col.Scale)
	case sized && col.Kind == trail.KindInt && col.Size <= 4:
		return "integer"
	default:
		return typeOfKind[col.Kind]
	}
}
