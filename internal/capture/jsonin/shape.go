package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// MaxColumns is the most columns that a table can have, as in Oracle.
const MaxColumns = 4096

// Shape is a table's definition, which grows as messages name new columns.
type Shape struct {
	table *trail.Table
	// shared says that records use table, so that it must be copied to be changed.
	shared bool
	// declared says that the input has defined the table, which may then have no columns.
	declared bool
	index    map[string]int
	// next is where the next column is likely to be, as messages keep their order.
	next int
	// encodings has those of the columns that another tool has encoded, and options overrides them.
	encodings []*encoding
	options   *Options
	// unavailable has the spellings of a value that stands for an absent one.
	unavailable *placeholder
}

// NewShape starts from a definition, which may have no columns.
func NewShape(table trail.Table) (*Shape, error) {
	columns := table.Columns
	table.Columns = nil
	s := &Shape{table: &table, index: map[string]int{}}
	for i, column := range columns {
		if at, err := s.Column(column); err != nil {
			return nil, err
		} else if at != i {
			return nil, fmt.Errorf("column %.60q is defined twice", column.Name)
		}
	}
	return s, nil
}

// Table returns the definition for a record. Call it after the record's rows are filled.
func (s *Shape) Table() *trail.Table {
	s.shared = true
	return s.table
}

// Column returns the place of the column with c's name, and adds c if there is none.
func (s *Shape) Column(c trail.Column) (int, error) {
	if i, known := s.find(c.Name); known {
		return i, nil
	}
	switch {
	case c.Name == "":
		return 0, errors.New("a column's name is empty")
	case len(s.table.Columns) == MaxColumns:
		return 0, fmt.Errorf("table %.200q has more than %d columns", s.table.Name, MaxColumns)
	case s.shared:
		grown := *s.table
		s.table, s.shared = &grown, false // appending leaves the old definition's columns as they are
	}
	c.Name = strings.Clone(c.Name)
	s.index[c.Name] = len(s.table.Columns)
	s.table.Columns = append(s.table.Columns, c)
	return len(s.table.Columns) - 1, nil
}

// encoded is Column for one that has an encoding, or nil. The user's setting beats it.
func (s *Shape) encoded(c trail.Column, e *encoding) (int, error) {
	if set := s.options.encodingOf(s.table.Name, c.Name); set != nil {
		e, c.Size, c.Scale, c.Type = set, 0, 0, ""
	}
	if e != nil {
		c.Kind, c.Type = e.kind, cmp.Or(c.Type, e.typ)
	}
	i, err := s.Column(c)
	if err == nil && i == len(s.encodings) {
		s.encodings = append(s.encodings, e)
	}
	return i, err
}

// put decodes a value into a row, which grows to have the column.
func (s *Shape) put(row trail.Row, i int, value JSON, convert Convert) (_ trail.Row, err error) {
	for len(row) <= i {
		row = append(row, trail.Value{})
	}
	column := &s.table.Columns[i]
	switch {
	case row[i].State != trail.Absent:
		return nil, fmt.Errorf("column %.60q is given twice", column.Name)
	case s.unavailable.is(value):
	case i < len(s.encodings) && s.encodings[i] != nil && !value.IsNull():
		row[i].State = trail.Present
		row[i].Text, err = s.encodings[i].spell(value)
	default:
		row[i], err = convert(column, value)
	}
	if err != nil {
		return nil, fmt.Errorf("column %.60q: %w", column.Name, err)
	}
	return row, nil
}

func (s *Shape) find(name string) (i int, known bool) {
	if i, known = s.next, true; i >= len(s.table.Columns) || s.table.Columns[i].Name != name {
		i, known = s.index[name]
	}
	s.next = i + 1
	return i, known
}

// Convert spells a message's value as its column's Kind requires.
type Convert func(*trail.Column, JSON) (trail.Value, error)

// Row reads an object of columns into storage, adding unseen ones with
// KindUnknown. It returns nil for an image that is null or missing.
func (s *Shape) Row(image JSON, storage *trail.Row, convert Convert) (trail.Row, error) {
	if image.IsNull() {
		return nil, nil
	}
	if !image.IsObject() {
		return nil, fmt.Errorf("expected an object of columns, found %s", image.brief())
	}
	row := slices.Grow((*storage)[:0], 1)
	s.next = 0
	for name, value := range image.Members() {
		i, known := s.find(name)
		var err error
		if !known {
			if i, err = s.encoded(trail.Column{Name: name}, nil); err != nil {
				return nil, err
			}
		}
		if row, err = s.put(row, i, value, convert); err != nil {
			return nil, err
		}
	}
	*storage = row
	return row, nil
}

// Plain is the Convert that takes a value as it is written: a string's
// content, a number's digits, true or false, or an object's or array's JSON.
func Plain(column *trail.Column, value JSON) (trail.Value, error) {
	switch {
	case value.IsNull():
		return trail.NullValue(), nil
	case column.Kind == trail.KindBool && (value == "true" || value == "false"):
		return trail.Text(string(value[:1])), nil
	}
	return trail.Text(value.Text()), nil
}
