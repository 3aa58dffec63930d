package rowsql

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// OldImages returns the images by which rows are found.
func OldImages(rows []apply.Write) []trail.Row {
	images := make([]trail.Row, len(rows))
	for i := range rows {
		images[i] = rows[i].Old
	}
	return images
}

// Expect judges an ExpectPresent or ExpectAbsent statement by looking its rows up.
func Expect(s *apply.Statement, fetch func(apply.Lookup) ([]trail.Row, error)) error {
	found, err := fetch(apply.Lookup{Table: s.Table, Where: s.Where, Keys: OldImages(s.Rows)})
	if err != nil {
		return err
	}
	for _, row := range found {
		if (row != nil) != (s.Verb == apply.ExpectPresent) {
			return apply.ErrMismatch
		}
	}
	return nil
}

// ChildrenFirst orders tables so that deleting all rows of each in turn
// breaks no foreign key among them, unless the keys form a cycle.
func ChildrenFirst(tables []*apply.Table) []*apply.Table {
	waiting := make(map[trail.Name]*apply.Table, len(tables))
	for _, t := range tables {
		waiting[t.Name] = t
	}
	order := make([]*apply.Table, 0, len(tables))
	var visit func(trail.Name)
	visit = func(name trail.Name) {
		t := waiting[name]
		if t == nil {
			return
		}
		delete(waiting, name)
		for _, key := range t.Referrers {
			visit(key.Child.Table)
		}
		order = append(order, t)
	}
	for _, t := range tables {
		visit(t.Name)
	}
	return order
}

// TableBody returns the parenthesised part of a CREATE TABLE.
func TableBody(d Dialect, columns []trail.Column, typeOf func(trail.Column) string) string {
	b := On(d, nil).Add(" (")
	for i, c := range columns {
		if i > 0 {
			b.Add(", ")
		}
		b.Add(d.Quote(c.Name), " ", typeOf(c))
		if c.NotNull || c.Key {
			b.Add(" NOT NULL")
		}
	}
	separator := ", PRIMARY KEY ("
	for _, c := range columns {
		if c.Key {
			b.Add(separator, d.Quote(c.Name))
			separator = ", "
		}
	}
	if slices.ContainsFunc(columns, func(c trail.Column) bool { return c.Key }) {
		b.Add(")")
	}
	return b.Add(")").String()
}
