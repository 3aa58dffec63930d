package applytest

import (
	"slices"
	"strconv"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// modelSchema is what the property test runs on, and shapes says the same to the model.
const modelSchema = `
CREATE TABLE parent (id INTEGER PRIMARY KEY, n INTEGER NOT NULL CHECK (n >= 0), v VARCHAR(4));
CREATE TABLE child (id INTEGER PRIMARY KEY, n INTEGER, pid INTEGER REFERENCES parent (id));
CREATE TABLE item (id {key} PRIMARY KEY, n INTEGER CHECK (n >= 0), u VARCHAR(8) UNIQUE);
CREATE TABLE pair (a INTEGER, b {key}, n INTEGER, hi INTEGER, PRIMARY KEY (a, b), CHECK (n <= hi));
CREATE TABLE word (k VARCHAR(8) PRIMARY KEY, n INTEGER NOT NULL, v VARCHAR(4));
CREATE TABLE twin (k VARCHAR(8) PRIMARY KEY, n INTEGER CHECK (n >= 0), v VARCHAR(4));
CREATE TABLE heap (n INTEGER CHECK (n >= 0), v VARCHAR(4));
CREATE TABLE stock (id {key} PRIMARY KEY, n INTEGER NOT NULL CHECK (n >= 0), v VARCHAR(4));
CREATE TABLE failed (csn INTEGER, origin VARCHAR(20), err INTEGER)`

// shape is a table of the model. Column n follows the key, and one more follows that.
type shape struct {
	name string
	// keys is how many columns the primary key has.
	keys    int
	notNull bool
	check   func(r trail.Row) bool
	last    role
}

// role is what a table's last column is for.
type role uint8

const (
	shortText role = iota
	uniqueText
	parentID
	upperBound
)

var (
	parent = &shape{"parent", 1, true, notNegative(1), shortText}
	child  = &shape{"child", 1, false, nil, parentID}
	item   = &shape{"item", 1, false, notNegative(1), uniqueText}
	pair   = &shape{"pair", 2, false, ordered, upperBound}
	word   = &shape{"word", 1, true, nil, shortText}
	twin   = &shape{"twin", 1, false, notNegative(1), shortText}
	heap   = &shape{"heap", 0, false, notNegative(0), shortText}
	stock  = &shape{"stock", 1, true, notNegative(1), shortText}
	failed = &shape{name: "failed"}
)

func notNegative(column int) func(trail.Row) bool {
	return func(r trail.Row) bool { return number(r[column]) >= 0 }
}

func ordered(r trail.Row) bool { return r[3].State == trail.Null || number(r[2]) <= number(r[3]) }

// number is 0 for NULL.
func number(v trail.Value) int {
	n, _ := strconv.Atoi(v.Text)
	return n
}

func integer(n int) trail.Value { return trail.Text(strconv.Itoa(n)) }

// key is the whole row for a keyless table.
func (s *shape) key(r trail.Row) string {
	if s.keys == 0 {
		return spell(r)
	}
	return spell(r[:s.keys])
}

// store is the model's database. Under each key it has one row, or the twins of a keyless table.
type store struct {
	rows           map[*shape]map[string][]trail.Row
	undo           []func()
	ignoresLengths bool
}

func (d *store) find(s *shape, image trail.Row) trail.Row {
	if rows := d.rows[s][s.key(image)]; len(rows) > 0 {
		return rows[0]
	}
	return nil
}

func (d *store) set(s *shape, key string, rows []trail.Row) {
	if d.rows[s] == nil {
		d.rows[s] = map[string][]trail.Row{}
	}
	table := d.rows[s]
	old := table[key]
	d.undo = append(d.undo, func() { table[key] = old })
	table[key] = rows
}

func (d *store) add(s *shape, r trail.Row) {
	d.set(s, s.key(r), append(slices.Clip(d.rows[s][s.key(r)]), r))
}

func (d *store) remove(s *shape, r trail.Row) { d.set(s, s.key(r), d.rows[s][s.key(r)][1:]) }

func (d *store) truncate(s *shape) {
	for key := range d.rows[s] {
		d.set(s, key, nil)
	}
}

// rollBack undoes all but the first so many changes.
func (d *store) rollBack(to int) {
	for _, undo := range slices.Backward(d.undo[to:]) {
		undo()
	}
	d.undo = d.undo[:to]
}

// has reports whether any row has a value, which is not NULL, in its last column.
func (d *store) has(s *shape, v trail.Value) bool {
	for _, rows := range d.rows[s] {
		if len(rows) > 0 && rows[0][s.keys+1] == v && v.State == trail.Present {
			return true
		}
	}
	return false
}

// write replaces one row by another, either of which may be nil. After an error the caller rolls back.
func (d *store) write(s *shape, old, r trail.Row) errpolicy.Number {
	if old != nil {
		d.remove(s, old)
	}
	if r != nil {
		if n := d.reject(s, r); n != 0 {
			return either(n == errpolicy.NullInserted && old != nil, errpolicy.UpdatedToNull, n)
		}
		d.add(s, r)
	}
	if s == parent && old != nil && d.find(s, old) == nil && d.has(child, old[0]) {
		return errpolicy.ChildrenExist
	}
	return 0
}

func (d *store) reject(s *shape, r trail.Row) errpolicy.Number {
	n, last := r[s.keys], r[s.keys+1]
	switch {
	case s.keys > 0 && d.find(s, r) != nil:
		return errpolicy.DuplicateKey
	case s.last == shortText && len(last.Text) > 4 && !d.ignoresLengths:
		return errpolicy.ValueTooLong
	case s.notNull && n.State == trail.Null:
		return errpolicy.NullInserted
	case s.check != nil && !s.check(r):
		return errpolicy.CheckViolated
	case s.last == uniqueText && d.has(s, last):
		return errpolicy.DuplicateKey
	case s.last == parentID && last.State == trail.Present && d.find(parent, trail.Row{last}) == nil:
		return errpolicy.ParentMissing
	}
	return 0
}

func (d *store) contents() contents {
	all := contents{}
	for s, table := range d.rows {
		for _, rows := range table {
			for _, r := range rows {
				all[s.name] = append(all[s.name], spell(r))
			}
		}
		slices.Sort(all[s.name])
	}
	return all
}

// overlay returns a row with the columns that an image has.
func overlay(row, image trail.Row) trail.Row {
	row = slices.Clone(row)
	for i, v := range image {
		if v.State != trail.Absent {
			row[i] = v
		}
	}
	return row
}

func complete(image trail.Row) bool { return !slices.Contains(image, trail.Value{}) }
