//go:build cgo

package oracle

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const nameInUse = 955

// Define commits its change at once, as all of Oracle's DDL does.
func (c *conn) Define(ctx context.Context, d apply.Definition) error {
	if c.tx.started != nil {
		return apply.Errorf(errpolicy.Internal, "Oracle would commit the open transaction before it changed %s", d.Table)
	}
	found, err := c.resolve(ctx, d.Table)
	if d.Action == apply.CreateTable && catalog.Missing(err) {
		return c.createTable(ctx, d)
	}
	if err != nil || d.Action == apply.CreateTable {
		return err
	}
	existing, err := c.readColumns(ctx, found.name)
	alter := "ALTER TABLE " + rowsql.Name(dialect{}, found.name)
	for n := 0; err == nil && n < len(d.Columns); n++ {
		column := d.Columns[n]
		i := slices.IndexFunc(existing, func(c apply.Column) bool { return c.Name == column.Name })
		if i < 0 {
			i = slices.IndexFunc(existing, func(c apply.Column) bool { return strings.EqualFold(c.Name, column.Name) })
		}
		switch {
		case d.Action == apply.AddColumn && i < 0:
			err = c.addColumn(ctx, alter, column)
		case d.Action == apply.AddColumn:
		case i < 0:
			err = apply.Errorf(errpolicy.ColumnMissing, "table %s has no column %s", found.name, column.Name)
		default:
			if wider := widened(&existing[i], column); wider != "" {
				err = c.execOnce(ctx, alter+" MODIFY ("+dialect{}.Quote(existing[i].Name)+" "+wider+")")
			}
		}
	}
	return err
}

// folded puts a name in upper case if it is all in lower case, so that people need not quote it.
func folded(name string) string {
	if name == strings.ToLower(name) {
		return strings.ToUpper(name)
	}
	return name
}

func (c *conn) createTable(ctx context.Context, d apply.Definition) error {
	name := trail.Name{Schema: folded(d.Table.Schema), Table: folded(d.Table.Table)}
	columns := slices.Clone(d.Columns)
	for i := range columns {
		col := &columns[i]
		col.Name = folded(col.Name)
		// The source's NOT NULL allows an empty value, which Oracle would take for NULL.
		if kind := closestType(*col).column().Kind; kind == trail.KindText || kind == trail.KindChar || kind == trail.KindBytes {
			col.NotNull = false
		}
	}
	body := rowsql.TableBody(dialect{}, columns, func(col trail.Column) string { return closestType(col).column().Type })
	if err := c.execOnce(ctx, "CREATE TABLE "+rowsql.Name(dialect{}, name)+body); !is(err, nameInUse) {
		return err
	}
	_, err := c.resolve(ctx, d.Table) // another process may have been quicker
	return err
}

// addColumn fills the rows through a default, which takes effect together with
// the column. DDL takes no placeholders, so the value is a literal.
func (c *conn) addColumn(ctx context.Context, alter string, column trail.Column) error {
	added := closestType(column).column()
	added.Name = folded(column.Name)
	name := dialect{}.Quote(added.Name)
	v, err := c.codec.encode(&added, column.Backfill)
	if err != nil {
		return err
	}
	if v.State != trail.Present {
		return c.execOnce(ctx, alter+" ADD ("+name+" "+added.Type+")")
	}
	literal := wrap(families[added.Base].in, "'"+strings.ReplaceAll(v.Text, "'", "''")+"'")
	switch {
	case v.Text == "":
		literal = "EMPTY_" + added.Base + "()"
	case added.Kind == trail.KindBytes:
		literal = "HEXTORAW('" + hex.EncodeToString([]byte(v.Text)) + "')"
	case added.Kind == trail.KindDecimal:
		literal = v.Text
	}
	return c.execOnce(ctx, alter+" ADD ("+name+" "+added.Type+" DEFAULT "+literal+")")
}

// keySize is the size of a key column whose source has no limit. An index entry must fit a block.
const keySize = 1000

// closestType chooses a type that keeps every value of a source column, as far as Oracle has one.
func closestType(c trail.Column) declared {
	integerDigits := map[int]int{2: 5, 4: 10, 8: 19}
	switch c.Kind {
	case trail.KindBool:
		return declared{name: baseNumber, size: 1, hasScale: true}
	case trail.KindInt:
		return declared{name: baseNumber, size: integerDigits[c.Size], hasScale: true}
	case trail.KindDecimal:
		return declared{name: baseNumber, size: c.Size, scale: c.Scale, hasScale: c.Size > 0 && c.Size <= maxDigits}
	case trail.KindFloat:
		return declared{name: baseDouble}
	case trail.KindDate:
		return declared{name: baseDate}
	case trail.KindTimestamp:
		return declared{name: "TIMESTAMP(9)", scale: 9}
	case trail.KindTimestampTZ:
		if c.Key { // Oracle allows no other zoned type in a key
			return declared{name: "TIMESTAMP(9) WITH LOCAL TIME ZONE", scale: 9}
		}
		return declared{name: "TIMESTAMP(9) WITH TIME ZONE", scale: 9}
	case trail.KindTime, trail.KindUUID:
		return declared{name: baseVarchar, size: 36}
	case trail.KindBytes:
		if c.Key {
			return declared{name: baseRaw, size: keySize}
		}
		return declared{name: baseBlob}
	}
	// A larger VARCHAR2 could run out of bytes before it ran out of characters.
	sized := (c.Kind == trail.KindText || c.Kind == trail.KindChar) && c.Size > 0 && c.Size <= mostVarchar/4
	switch {
	case sized && c.Kind == trail.KindChar && c.Size <= mostVarchar/8:
		return declared{name: baseChar, size: c.Size}
	case sized:
		return declared{name: baseVarchar, size: c.Size}
	case c.Key:
		return declared{name: baseVarchar, size: keySize}
	}
	return declared{name: baseClob}
}

// widened returns the type that holds both what a column does and what a
// source's does, or "" if the column does already or cannot be made to.
func widened(old *apply.Column, source trail.Column) string {
	want := closestType(source).column()
	switch {
	case old.Size == 0:
	case old.Base == baseNumber && want.Base == baseNumber:
		scale := max(old.Scale, want.Scale)
		size := max(old.Size-old.Scale, want.Size-want.Scale) + scale
		if want.Size == 0 || size > maxDigits {
			return baseNumber
		}
		if size > old.Size {
			return fmt.Sprintf("NUMBER(%d,%d)", size, scale)
		}
	case (old.Base == baseVarchar || old.Base == baseChar) && (source.Kind == trail.KindText || source.Kind == trail.KindChar):
		name, _, _ := strings.Cut(old.Type, "(")
		most := mostVarchar
		if old.Base == baseChar {
			most /= 2
		}
		if national(old) {
			most /= 2
		}
		size := most
		if source.Size > 0 {
			size = min(source.Size, most)
		}
		if size > old.Size {
			return declared{name: name, size: size}.column().Type
		}
	}
	return ""
}
