package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// walMessage has the fields of both of wal2json's formats.
type walMessage struct {
	action, xid, time, next, schema, table JSON
	columns, identity, key                 JSON
	change, kind, names, types, values     JSON
	oldKeys                                JSON
}

// cell is one column of an image.
type cell struct{ name, typ, value JSON }

// walTable is a table as its changes have shown it.
type walTable struct {
	*Shape
	types []JSON
	key   JSON
	// keyless says that the primary key is not what identifies old rows.
	keyless bool
}

// walDecoder reads wal2json. Its transactions come in order, so the LSN alone tells a repeat.
type walDecoder struct {
	framer
	options  *Options
	tables   map[trail.Name]*walTable
	old, new []cell
	// stray says that the open changes have had no begin.
	stray bool
}

func newWalDecoder(sink *Sink, o *Options) Decoder {
	return &walDecoder{sieve: newSieve(sink, o), options: o, tables: map[trail.Name]*walTable{}}
}

func (d *walDecoder) Decode(message JSON) error {
	var m walMessage
	_, err := message.Bind(Field{"action", &m.action}, Field{"xid", &m.xid}, Field{"timestamp", &m.time}, Field{"schema", &m.schema},
		Field{"table", &m.table}, Field{"columns", &m.columns}, Field{"identity", &m.identity}, Field{"nextlsn", &m.next},
		Field{"pk", &m.key}, Field{"kind", &m.kind}, Field{"columnnames", &m.names}, Field{"columntypes", &m.types},
		Field{"columnvalues", &m.values}, Field{"oldkeys", &m.oldKeys}, Field{"change", &m.change})
	if err != nil {
		return err
	}
	if m.change.IsArray() {
		return d.whole(&m)
	}
	switch action := cmp.Or(m.action, m.kind); strings.ToUpper(action.Text()) {
	case "B":
		return d.begin(&m)
	case "C":
		return d.end(&m)
	case "I", "INSERT":
		return d.change(trail.OpInsert, &m)
	case "U", "UPDATE":
		return d.change(trail.OpUpdate, &m)
	case "D", "DELETE":
		return d.change(trail.OpDelete, &m)
	case "T", "TRUNCATE":
		return d.change(trail.OpTruncate, &m)
	case "M", "MESSAGE":
		return nil
	default:
		return fmt.Errorf(`expected wal2json's "change" array, or an "action" of B, C, I, U, D, T or M, found %s`, action.brief())
	}
}

// whole reads a transaction of the first format.
func (d *walDecoder) whole(m *walMessage) error {
	if err := d.begin(m); err != nil {
		return err
	}
	for change := range m.change.Elements() {
		if member(change, "kind") == "" || member(change, "change") != "" {
			return errors.New(`each element of "change" needs a "kind"`)
		}
		if err := d.Decode(change); err != nil {
			return err
		}
	}
	return d.end(m)
}

func (d *walDecoder) begin(m *walMessage) error {
	if d.open && !d.stray {
		d.sink.spool.Reset() // the sender has reconnected, and starts the unfinished transaction again
		d.open = false
	}
	err := d.commit(Before)
	d.txn, d.bond, d.open, d.stray = trail.Txn{XID: m.xid.Text()}, promised, true, false
	return err
}

func (d *walDecoder) end(m *walMessage) (err error) {
	var at position
	if lsn := m.next.Text(); lsn != "" {
		if d.txn.CSN, err = trail.ParseCSN(lsn); err != nil {
			return err
		}
		at[1] = whole(string(d.txn.CSN), 10)
	}
	d.txn.Time = d.commitTime(m.time)
	switch s := d.sink; {
	case s.Pending() == 0:
	case at != position{} && at.compare(s.high) <= 0:
		if err := d.checkRepeat(); err != nil {
			return err
		}
		s.Repeat()
	case d.stray:
		d.bond = promised
		return errors.New("this commit has no begin, so the first part of its transaction is missing")
	case at != position{}:
		s.high = at
	}
	return d.commit(Through)
}

// checkRepeat refuses input that starts behind the trail with something that the trail never had.
func (d *walDecoder) checkRepeat() error {
	s := d.sink
	if s.earlier == nil || d.stray || s.Repeats > 0 {
		return nil
	}
	if first, err := trail.Start(s.recall.trail); err != nil || first.Seqno > 0 {
		return err
	}
	found, err := s.earlier.has(d.txn, nil)
	if err == nil && !found {
		err = errors.New(
			"this transaction's LSN is behind the trail's, and the trail does not have it; import in order or into another trail")
	}
	return err
}

func (d *walDecoder) change(op trail.Op, m *walMessage) (err error) {
	var traits trail.Traits
	if m.kind != "" {
		traits = trail.OmitsNulls
		d.new, err = zip(d.new, m.names, m.types, m.values)
		var names, types, values JSON
		if err == nil && !m.oldKeys.IsNull() {
			_, err = m.oldKeys.Bind(Field{"keynames", &names}, Field{"keytypes", &types}, Field{"keyvalues", &values})
		}
		if err == nil {
			d.old, err = zip(d.old, names, types, values)
		}
	} else if d.new, err = cells(d.new, m.columns); err == nil {
		d.old, err = cells(d.old, m.identity)
	}
	if err != nil {
		return err
	}
	t, err := d.table(op, m, traits)
	if err != nil {
		return err
	}
	rec := trail.Record{Op: op}
	if rec.After, err = d.row(t, d.new, &d.after); err != nil {
		return err
	}
	if rec.Before, err = d.row(t, d.old, &d.before); err != nil {
		return err
	}
	if err := finish(&rec, t.Shape); err != nil {
		return err
	}
	if !d.open || d.stray {
		return d.addStray(&rec, m)
	}
	return d.add(&rec, "", false)
}

// addStray adds a change of a stream that has no begins, or that starts inside a transaction.
func (d *walDecoder) addStray(rec *trail.Record, m *walMessage) error {
	b := adjacent
	if m.xid.IsNull() {
		b = snapshot
		d.sink.Unmarked++
	}
	if _, err := d.join(m.xid.Text(), b); err != nil {
		return err
	}
	d.stray, d.txn.Time = true, d.commitTime(m.time)
	return d.add(rec, "", false)
}

// cells reads the second format's array of columns.
func cells(list []cell, image JSON) ([]cell, error) {
	list = list[:0]
	for object := range image.Elements() {
		var c cell
		for name, value := range object.Members() {
			switch name {
			case "name":
				c.name = value
			case "type":
				c.typ = value
			case "value":
				c.value = value
			}
		}
		if list = append(list, c); c.name == "" || c.value == "" {
			return nil, errors.New(`each column needs "name" and "value"`)
		}
	}
	return list, nil
}

// zip reads the first format's parallel arrays.
func zip(list []cell, names, types, values JSON) ([]cell, error) {
	list = list[:0]
	for name := range names.Elements() {
		list = append(list, cell{name: name})
	}
	var typed, valued int
	for typ := range types.Elements() {
		if typed++; typed <= len(list) {
			list[typed-1].typ = typ
		}
	}
	for value := range values.Elements() {
		if valued++; valued <= len(list) {
			list[valued-1].value = value
		}
	}
	if valued != len(list) || typed != 0 && typed != len(list) {
		return nil, fmt.Errorf("the change has %d names, %d types and %d values", len(list), typed, valued)
	}
	return list, nil
}

// table returns the definition for a change. Only an insert shows all the columns.
func (d *walDecoder) table(op trail.Op, m *walMessage, traits trail.Traits) (*walTable, error) {
	name := trail.Name{Schema: m.schema.Text(), Table: m.table.Text()}
	t := d.tables[name]
	if t != nil && t.fits(op, d.new) && t.fits(trail.OpDelete, d.old) && (m.key == "" || m.key == t.key) && t.identifies(d.old) {
		return t, nil
	}
	if op != trail.OpInsert {
		traits |= trail.Partial
	}
	shape, err := d.options.newShape(name, traits)
	if err != nil {
		return nil, err
	}
	next := &walTable{Shape: shape, key: m.key.clone()}
	next.keyless = t != nil && t.keyless || !next.identifies(d.old)
	d.tables[shape.table.Name] = next
	return next, nil
}

// fits says whether an image agrees with the definition, or may add to it.
func (t *walTable) fits(op trail.Op, image []cell) bool {
	partial := t.table.Traits&trail.Partial != 0
	if op == trail.OpInsert && (partial || len(image) != len(t.types)) {
		return false
	}
	t.next = 0
	for _, c := range image {
		if i, known := t.find(c.name.Text()); known && t.types[i] != c.typ || !known && !partial {
			return false
		}
	}
	return true
}

// keyNames lists the primary key, unless something else identifies the table's rows.
func (t *walTable) keyNames(yield func(JSON) bool) {
	if t.keyless {
		return
	}
	for key := range cmp.Or(member(t.key, "pknames"), t.key).Elements() {
		if !yield(cmp.Or(member(key, "name"), key)) {
			return
		}
	}
}

// identifies says whether an old image, if there is one, has the key.
func (t *walTable) identifies(old []cell) bool {
	for name := range t.keyNames {
		if len(old) > 0 && !slices.ContainsFunc(old, func(c cell) bool { return c.name == name }) {
			return false
		}
	}
	return true
}

func (d *walDecoder) row(t *walTable, image []cell, storage *trail.Row) (row trail.Row, err error) {
	if len(image) == 0 {
		return nil, nil
	}
	row, t.next = (*storage)[:0], 0
	for _, c := range image {
		i, known := t.find(c.name.Text())
		if !known {
			column, e := d.column(c)
			column.Key = slices.Contains(slices.Collect(t.keyNames), c.name)
			if i, err = t.encoded(column, e); err != nil {
				return nil, err
			}
			t.types = append(t.types, c.typ.clone())
		}
		if row, err = t.put(row, i, c.value, Plain); err != nil {
			return nil, err
		}
	}
	*storage = row
	return row, nil
}
