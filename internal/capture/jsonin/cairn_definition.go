package jsonin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// definition reads a "table" or "procedure" line, which holds for the lines that follow.
func (d *cairnDecoder) definition(table trail.Table, l *cairnLine) error {
	name, columns, catalog := cmp.Or(take(&l.table), take(&l.name)), take(&l.columns), take(&l.catalog)
	var traits int
	err := cmp.Or(setFlag(&table.FullBefore, take(&l.fullBefore)), setNumber(&traits, take(&l.traits)), l.leftOver())
	if err != nil {
		return err
	}
	table.Traits = trail.Traits(traits)
	shape, err := d.shape(shapeKey[JSON]{name, table.Procedure})
	if err != nil {
		return err
	}
	if table.Name, err = ParseName(name.Text()); err != nil {
		return err
	}
	table.Name.Catalog = cmp.Or(catalog.Text(), table.Name.Catalog)
	if !columns.IsArray() {
		return fmt.Errorf(`"columns" must be an array, found %s`, columns.brief())
	}
	for object := range columns.Elements() {
		column, err := parseColumn(object)
		if err != nil {
			return fmt.Errorf("column %d: %w", len(table.Columns)+1, err)
		}
		if table.Columns = append(table.Columns, column); len(table.Columns) > MaxColumns {
			break // NewShape refuses it
		}
	}
	defined, err := NewShape(table)
	if err == nil {
		*shape = *defined
		shape.declared = true
	}
	return err
}

func parseColumn(object JSON) (trail.Column, error) {
	var name, kind, typ, size, scale, notNull, key, backfill JSON
	unknown, err := object.Bind(Field{"name", &name}, Field{"kind", &kind}, Field{"type", &typ}, Field{"size", &size},
		Field{"scale", &scale}, Field{"not_null", &notNull}, Field{"key", &key}, Field{"backfill", &backfill})
	if unknown != "" {
		err = fmt.Errorf("unknown field %.60q", unknown)
	}
	c := trail.Column{Name: name.Text(), Type: typ.Text()}
	err = cmp.Or(err, setKind(&c.Kind, kind), setNumber(&c.Size, size), setNumber(&c.Scale, scale),
		setFlag(&c.NotNull, notNull), setFlag(&c.Key, key))
	if err == nil && backfill != "" {
		c.Backfill, err = Plain(&c, backfill)
	}
	return c, err
}

func setKind(kind *trail.Kind, value JSON) error {
	var names []string
	for k := trail.KindUnknown; k <= trail.KindOther; k++ {
		if value.IsNull() || strings.EqualFold(value.Text(), k.String()) {
			*kind = k
			return nil
		}
		names = append(names, k.String())
	}
	return fmt.Errorf("unknown kind %s; the kinds are %s", value.brief(), strings.Join(names, ", "))
}

func setNumber(n *int, value JSON) error {
	parsed, err := strconv.ParseInt(cmp.Or(value.Text(), "0"), 10, 32)
	if err != nil {
		return fmt.Errorf("expected a whole number, found %s", value.brief())
	}
	*n = int(parsed)
	return nil
}

func setFlag(flag *bool, value JSON) (err error) {
	if *flag, err = strconv.ParseBool(cmp.Or(value.Text(), "false")); err != nil {
		return fmt.Errorf("expected true or false, found %s", value.brief())
	}
	return nil
}
