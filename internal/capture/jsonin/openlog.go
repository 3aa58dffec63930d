package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

type openLogMessage struct {
	scn, commitSCN, time, commitTime, checkpoint, index, xid, db, payload JSON
}

// openLogDecoder reads OpenLogReplicator's JSON.
type openLogDecoder struct {
	framer
	options *Options
	tables  map[trail.Name]known
	// unit is that of the messages' own times, or 0 if none has shown it.
	unit time.Duration
}

func newOpenLogDecoder(sink *Sink, o *Options) Decoder {
	return &openLogDecoder{sieve: newSieve(sink, o), options: o, tables: map[trail.Name]known{}}
}

func (d *openLogDecoder) Decode(message JSON) error {
	var m openLogMessage
	if !message.IsObject() {
		return fmt.Errorf("expected a JSON object, found %s", message.brief())
	}
	for name, value := range message.Members() {
		m.set(name, value)
	}
	if !m.payload.IsArray() {
		return fmt.Errorf(`"payload" must be an array, found %s`, m.payload.brief())
	}
	at, items := d.timeOf(cmp.Or(m.commitTime, m.time)), 0
	for item := range m.payload.Elements() {
		if err := d.item(&m, at, item, items); err != nil {
			return err
		}
		items++
	}
	if items > 1 && d.bond != promised {
		return d.commit(Through) // the message is a whole transaction
	}
	return nil
}

func (m *openLogMessage) set(name string, value JSON) {
	switch name {
	case "scn", "scns":
		m.scn = value
	case "e_scn", "e_scns", "cscn", "cscns":
		m.commitSCN = value
	case "tm", "tms":
		m.time = value
	case "e_tm", "e_tms", "ctm", "ctms":
		m.commitTime = value
	case "c_scn":
		m.checkpoint = value
	case "c_idx":
		m.index = value
	case "xid", "xidn":
		m.xid = value
	case "db":
		m.db = value
	case "payload":
		m.payload = value
	}
}

func scnIn(v JSON) uint64 {
	if digits, ok := strings.CutPrefix(v.Text(), "0x"); ok {
		return whole(digits, 16)
	}
	return whole(v.Text(), 10)
}

// timeOf reads a message's own time. That lies between 2001 and 2286, so its digits tell its unit.
func (d *openLogDecoder) timeOf(v JSON) (t time.Time) {
	text := v.Text()
	if !isCount(text) {
		if text != "" {
			t, _ = ParseTime(text) // the zero time stands for now
		}
		return t
	}
	for digits, unit := 10, time.Second; unit > 0; digits, unit = digits+3, unit/1000 {
		if len(text) == digits {
			d.unit = unit
			t, _ = epoch(text, unit)
		}
	}
	return t
}

func (d *openLogDecoder) item(m *openLogMessage, at time.Time, item JSON, index int) error {
	var op, schema, before, after JSON
	if _, err := item.Bind(Field{"op", &op}, Field{"schema", &schema}, Field{"after", &after}, Field{"before",
		&before}); err != nil {
		return err
	}
	var rec trail.Record
	switch strings.ToLower(op.Text()) {
	case "begin":
		return d.frame(m, at, promised)
	case "commit":
		d.note(m, at)
		return d.commit(Through)
	case "chkpt":
		return d.End()
	case "ddl":
		words := strings.Fields(strings.ToUpper(member(item, "sql").Text()))
		if len(words) < 2 || words[0] != "TRUNCATE" || words[1] != "TABLE" {
			return nil
		}
		rec.Op = trail.OpTruncate
	case "c":
		rec.Op = trail.OpInsert
	case "u":
		rec.Op = trail.OpUpdate
	case "d":
		rec.Op = trail.OpDelete
	default:
		return fmt.Errorf(`"op" must be begin, commit, c, u, d, ddl or chkpt, found %s`, op.brief())
	}
	shape, err := d.shape(m.db, schema)
	if err == nil {
		rec, err = d.images(rec.Op, shape, before, after, Plain)
	}
	if err == nil {
		err = d.frame(m, at, labelled)
	}
	if err != nil {
		return err
	}
	var from origin
	if !m.checkpoint.IsNull() {
		from = origin{at: position{scnIn(m.checkpoint), whole(m.index.Text(), 10)}, place: digestOf(uint64(index), m.checkpoint,
			m.index)}
	}
	fingerprint, repeat, err := d.sift(from, JSON(rec.Table.Name.Table), m.xid, op, before, after)
	if err != nil {
		return err
	}
	return d.add(&rec, fingerprint, repeat)
}

func (d *openLogDecoder) frame(m *openLogMessage, at time.Time, b bond) error {
	xid := m.xid.Text()
	switch {
	case d.open && d.bond == promised && xid != "" && xid != d.txn.XID:
		return fmt.Errorf("transaction %.60q starts before the commit of %.60q", xid, d.txn.XID)
	case xid == "" && d.open:
		xid = d.txn.XID
	case xid == "" && b != promised:
		b = unbound
	}
	_, err := d.join(xid, b)
	d.note(m, at)
	return err
}

// note keeps the highest SCN and the latest time of a transaction's messages, as the commit's are.
func (d *openLogDecoder) note(m *openLogMessage, at time.Time) {
	if scn := max(scnIn(m.commitSCN), scnIn(m.scn)); scn > whole(string(d.txn.CSN), 10) {
		d.txn.CSN = trail.CSNOf(scn)
	}
	if at.After(d.txn.Time) {
		d.txn.Time = at
	}
}

// shape returns a table's definition. By default only a table's first message has the columns, if any does.
func (d *openLogDecoder) shape(db, schema JSON) (*Shape, error) {
	var owner, table, columns JSON
	if _, err := schema.Bind(Field{"owner", &owner}, Field{"table", &table}, Field{"columns", &columns}); err != nil {
		return nil, fmt.Errorf(`"schema": %w`, err)
	}
	name := trail.Name{Schema: owner.Text(), Table: table.Text()}
	if t, ok := d.tables[name]; ok && (columns.IsNull() || columns == t.from) {
		return t.Shape, nil
	}
	traits := trail.OmitsNulls
	if columns.IsNull() {
		traits |= trail.Partial | trail.Encoded
	}
	shape, err := d.options.newShape(trail.Name{Catalog: db.Text(), Schema: name.Schema, Table: name.Table}, traits)
	if err != nil {
		return nil, err
	}
	for column := range columns.Elements() {
		if _, err := shape.encoded(d.column(column)); err != nil {
			return nil, err
		}
	}
	d.tables[cloneName(name)] = known{shape, columns.clone()}
	return shape, nil
}

func (d *openLogDecoder) column(column JSON) (trail.Column, *encoding) {
	nullable := member(column, "nullable")
	c := trail.Column{Name: member(column, "name").Text(), NotNull: nullable == "0" || nullable == "false"}
	number := func(name string) int {
		n, _ := strconv.Atoi(member(column, name).Text()) // 0 if it is not given
		return n
	}
	switch strings.ToLower(member(column, "type").Text()) {
	case "number":
		if size, scale := number("precision"), number("scale"); size > 0 && scale >= 0 && scale <= size {
			c.Size, c.Scale = size, scale
		}
		return c, asDecimal
	case "binary_float", "binary_double":
		return c, asFloat
	case "varchar2", "nvarchar2", "clob", "nclob":
		c.Size = max(0, number("length"))
		return c, asWritten(trail.KindText, "")
	case "char", "nchar":
		c.Size = max(0, number("length"))
		return c, asWritten(trail.KindChar, "")
	case "raw", "blob", "long raw":
		return c, asHex
	case "boolean":
		return c, asBool
	case "date", "timestamp":
		return c, d.moment(trail.KindTimestamp)
	case "timestamp with time zone", "timestamp with local time zone":
		return c, d.moment(trail.KindTimestampTZ)
	case "interval day to second":
		return c, interval(cmp.Or(d.options.timeUnit, time.Nanosecond))
	case "interval year to month":
		return c, asMonths
	}
	return c, asWritten(trail.KindOther, "")
}

// moment is a time in the stream's unit. A zone after a comma is dropped, as the time before it is in UTC.
func (d *openLogDecoder) moment(kind trail.Kind) *encoding {
	return &encoding{kind: kind, spell: func(v JSON) (string, error) {
		text, _, _ := strings.Cut(v.Text(), ",")
		if text == "?" {
			return "", errors.New("OpenLogReplicator could not decode the value")
		}
		if !isCount(text) {
			return spellWritten(text, kind), nil
		}
		unit := cmp.Or(d.options.timeUnit, d.unitOf(text))
		if unit == 0 {
			return "", fmt.Errorf("the stream does not say in which unit %.40s counts; give --time-unit s, ms, us or ns", text)
		}
		t, err := epoch(text, unit)
		return spellTime(t, kind), err
	}}
}

// unitOf returns the unit of a count since 1970, or 0 if that is in doubt. It is the messages' own unit, unless
// that gives an odd time in the first weeks of 1970, as a count in a larger unit would. With none, it is
// nanoseconds if no other unit gives a year that Oracle has.
func (d *openLogDecoder) unitOf(count string) time.Duration {
	const year10000, weeks = 253402300800, 30 * secondsADay
	if count == "0" {
		return time.Second
	}
	if d.unit == 0 {
		if seconds, _, err := split(count, time.Microsecond); err != nil || max(seconds, -seconds) >= year10000 {
			return time.Nanosecond
		}
		return 0
	}
	seconds, nanos, err := split(count, d.unit)
	if err != nil || seconds >= year10000 || nanos != 0 && max(seconds, -seconds) < weeks {
		return 0
	}
	return d.unit
}
