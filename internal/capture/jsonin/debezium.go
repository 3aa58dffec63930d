package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// maxAnnounced bounds the transactions whose BEGIN or END has come, and whose rows have not.
const maxAnnounced = 100_000

type debeziumMessage struct {
	before, after, source, op, transaction, time JSON
	status, id, count                            JSON
	micros, nanos                                JSON
}

// debeziumSource has the fields of "source" of all connectors.
type debeziumSource struct {
	db, schema, table, time, snapshot, txID JSON
	file, pos, row, gtid, lsn               JSON
	scn, commitSCN, rsID, ssn               JSON
	commitLSN, changeLSN, serial            JSON
}

// debeziumDecoder reads the values of Debezium's topics.
type debeziumDecoder struct {
	framer
	options     *Options
	unavailable *placeholder
	tables      map[trail.Name]known
	// openings are the starts of recent messages, up to the end of their schemas.
	openings []JSON
	// announced has the rows of each transaction whose END has come, and -1 after only its BEGIN.
	announced map[string]int
	// held is a delete that may turn out to be half of a change of key.
	held      trail.Record
	heldPlace uint64
	heldPrint string
}

func newDebeziumDecoder(sink *Sink, o *Options) Decoder {
	d := &debeziumDecoder{
		sieve: newSieve(sink, o), options: o, tables: map[trail.Name]known{}, announced: map[string]int{},
		unavailable: newPlaceholder(cmp.Or(o.unavailable, "__debezium_unavailable_value")),
	}
	d.flush = d.release
	return d
}

func (d *debeziumDecoder) Decode(message JSON) error {
	return d.decode(d.unwrap(message))
}

func (d *debeziumDecoder) decodeAbridged(message, schema JSON) error {
	if payload, ok := payloadAfter(message, len(emptyOpening)); ok {
		return d.decode(schema, payload)
	}
	return d.Decode(schemaStart + schema + message[len(emptyOpening):])
}

// payloadAfter returns the payload if it is the member that follows a message's opening.
func payloadAfter(message JSON, opening int) (payload JSON, ok bool) {
	at := message.skip(opening)
	if !strings.HasPrefix(string(message[at:]), `"payload"`) {
		return "", false
	}
	at = message.skip(at + len(`"payload"`))
	return message[at:message.valueEnd(at)], true
}

func (d *debeziumDecoder) decode(schema, payload JSON) error {
	if payload.IsNull() {
		return nil
	}
	var m debeziumMessage
	other, err := payload.Bind(Field{"before", &m.before}, Field{"after", &m.after}, Field{"source", &m.source}, Field{"op", &m.op},
		Field{"ts_ms", &m.time}, Field{"transaction", &m.transaction}, Field{"status", &m.status}, Field{"id", &m.id},
		Field{"event_count", &m.count}, Field{"ts_us", &m.micros}, Field{"ts_ns", &m.nanos})
	switch op := strings.ToLower(m.op.Text()); {
	case err != nil:
		return err
	case op == "c" || op == "r":
		return d.change(trail.OpInsert, &m, schema)
	case op == "u":
		return d.change(trail.OpUpdate, &m, schema)
	case op == "d":
		return d.change(trail.OpDelete, &m, schema)
	case op == "t":
		return d.change(trail.OpTruncate, &m, schema)
	case op == "" && m.id != "" && (m.status == `"BEGIN"` || m.status == `"END"`):
		return d.boundary(&m)
	case op == "m", op == "" && m.source != "" && member(payload, "ddl") != "":
		return nil
	case op == "" && m.time != "" && m.before+m.after+m.id+m.status == "" && other == "":
		return nil // a heartbeat
	}
	return fmt.Errorf(`"op" must be c, r, u, d, t or m, found %s; cairn needs Debezium's whole envelope, not a flattened row`,
		m.op.brief())
}

// unwrap passes over a schema that it has lately seen without walking it, as that is most of a message.
func (d *debeziumDecoder) unwrap(message JSON) (schema, payload JSON) {
	for _, opening := range d.openings {
		if strings.HasPrefix(string(message), string(opening)) {
			if payload, ok := payloadAfter(message, len(opening)); ok {
				return opening[opening.skip(len(schemaStart)):], payload
			}
		}
	}
	if schema, payload = unwrap(message); schema.IsObject() && strings.HasPrefix(string(message), schemaStart) {
		opening := message[:message.skip(len(schemaStart))+len(schema)].clone()
		d.openings = append(d.openings[max(0, len(d.openings)-maxOpenings):], opening)
	}
	return schema, payload
}

// transactionID drops the LSN that PostgreSQL's ids end in, as it differs between a transaction's messages.
func transactionID(id JSON) string {
	text := id.Text()
	if txID, lsn, _ := strings.Cut(text, ":"); isCount(txID) && isCount(lsn) {
		return txID
	}
	return text
}

func (d *debeziumDecoder) boundary(m *debeziumMessage) error {
	id := transactionID(m.id)
	if len(d.announced) >= maxAnnounced {
		clear(d.announced)
	}
	if m.status == `"END"` {
		d.announced[strings.Clone(id)] = int(whole(m.count.Text(), 10))
	} else if _, ended := d.announced[id]; !ended {
		d.announced[strings.Clone(id)] = -1
	}
	return d.commitIfWhole()
}

func (d *debeziumDecoder) commitIfWhole() error {
	rows, ok := d.announced[d.txn.XID]
	if !ok || !d.open {
		return nil
	}
	if d.bond = promised; rows < 0 || d.rows < rows {
		return nil
	}
	delete(d.announced, d.txn.XID)
	return d.commit(Through)
}

func (s *debeziumSource) bind(source JSON) error {
	_, err := source.Bind(Field{"ts_ms", &s.time}, Field{"snapshot", &s.snapshot}, Field{"db", &s.db}, Field{"schema", &s.schema},
		Field{"table", &s.table}, Field{"txId", &s.txID}, Field{"lsn", &s.lsn}, Field{"gtid", &s.gtid}, Field{"file", &s.file},
		Field{"pos", &s.pos}, Field{"row", &s.row}, Field{"scn", &s.scn}, Field{"commit_scn", &s.commitSCN}, Field{"rs_id", &s.rsID},
		Field{"ssn", &s.ssn}, Field{"commit_lsn", &s.commitLSN}, Field{"change_lsn", &s.changeLSN}, Field{"event_serial_no", &s.serial})
	if err != nil {
		return fmt.Errorf(`"source": %w`, err)
	}
	return nil
}

func (s *debeziumSource) name() trail.Name {
	if s.schema.IsNull() {
		return trail.Name{Schema: s.db.Text(), Table: s.table.Text()}
	}
	return trail.Name{Catalog: s.db.Text(), Schema: s.schema.Text(), Table: s.table.Text()}
}

func (s *debeziumSource) origin() (o origin) {
	switch {
	case !s.pos.IsNull():
		file := s.file.Text()
		o.at = position{whole(file[strings.LastIndexByte(file, '.')+1:], 10), whole(s.pos.Text(), 10)}
		o.place = digestOf(0, s.time, s.file, s.pos, s.row, s.gtid)
	case !s.lsn.IsNull():
		o = origin{position{0, whole(s.lsn.Text(), 10)}, digestOf(0, s.time, s.lsn, s.txID), true}
	case !s.scn.IsNull():
		o = origin{position{0, whole(cmp.Or(s.commitSCN.Text(), s.scn.Text()), 10)}, digestOf(0, s.scn, s.txID, s.rsID, s.ssn), true}
	case !s.commitLSN.IsNull():
		file, rest, _ := strings.Cut(s.commitLSN.Text(), ":")
		o.at = position{whole(file, 16), whole(strings.ReplaceAll(rest, ":", ""), 16)}
		o.place = digestOf(0, s.commitLSN, s.changeLSN, s.serial)
	}
	return o
}

func (d *debeziumDecoder) change(op trail.Op, m *debeziumMessage, schema JSON) error {
	var s debeziumSource
	if err := s.bind(m.source); err != nil {
		return err
	}
	shape, err := d.shape(s.name(), schema)
	if err != nil {
		return err
	}
	d.unavailable.seen = false
	rec, err := d.images(op, shape, m.before, m.after, selfDescribed)
	if err == nil {
		err = d.frame(m, &s)
	}
	if err != nil {
		return err
	}
	from := s.origin()
	from.shared = from.shared && (op == trail.OpInsert || s.lsn.IsNull()) && m.transaction.IsNull() || d.bond == snapshot
	order := member(m.transaction, "total_order")
	// A change that is sent again gets a new time, but a snapshot is never sent again, so its times tell its equal rows apart.
	var read JSON
	if d.bond == snapshot {
		read = cmp.Or(m.nanos, m.micros, m.time)
	}
	fingerprint, repeat, err := d.sift(from, s.db, s.schema, s.table, m.op, order, read, m.before, m.after)
	if err == nil {
		err = d.keep(&rec, from.place, fingerprint, repeat)
	}
	if err != nil {
		return err
	}
	if n := int(whole(order.Text(), 10)); n > 0 {
		d.rows = n
	}
	return d.commitIfWhole()
}

func (d *debeziumDecoder) frame(m *debeziumMessage, s *debeziumSource) (err error) {
	id, b := transactionID(member(m.transaction, "id")), labelled
	switch load := s.snapshot.Text(); {
	case id != "":
	case m.op == `"r"` || load != "" && load != "false":
		b = snapshot
	default:
		if id, b = cmp.Or(s.txID.Text(), s.gtid.Text(), s.commitLSN.Text()), adjacent; id == "" {
			b = unbound
		}
	}
	if b == unbound && (m.op == `"d"` || d.held.Table != nil && d.txn.XID == "" && m.op == `"c"` &&
		d.heldPlace == s.origin().place) {
		b = adjacent // the two halves of a change of key stay together
		if m.op == `"d"` {
			err = d.commit(Before)
			d.sink.Unmarked++
		}
	}
	begun := false
	if err == nil {
		begun, err = d.join(id, b)
	}
	if !begun || err != nil {
		return err
	}
	if ms := whole(s.time.Text(), 10); ms > 0 {
		d.txn.Time = time.UnixMilli(int64(ms))
	} else if ms = whole(m.time.Text(), 10); ms > 0 {
		d.txn.Time = time.UnixMilli(int64(ms))
	}
	if scn := cmp.Or(s.commitSCN.Text(), s.scn.Text()); scn != "" {
		d.txn.CSN, err = trail.ParseCSN(scn)
	}
	return err
}

// keep adds a change. An insert that lacks a value is the second half of a change of key,
// and only the old row has that value, so it and the delete before it become one update.
func (d *debeziumDecoder) keep(rec *trail.Record, place uint64, fingerprint string, repeat bool) error {
	if rec.Op == trail.OpInsert && d.unavailable.seen && !repeat {
		if d.held.Table == nil || d.held.Table.Name != rec.Table.Name {
			return errors.New("an insert has the placeholder for an unavailable value, and follows no delete whose row has that value; " +
				"give the table REPLICA IDENTITY FULL, or have Debezium reselect the column")
		}
		rec.Op, rec.Before, fingerprint = trail.OpUpdate, d.held.Before, d.heldPrint+" "+fingerprint
		d.held.Table = nil
	}
	if err := d.release(); err != nil {
		return err
	}
	if rec.Op != trail.OpDelete || repeat {
		return d.add(rec, fingerprint, repeat)
	}
	d.held = trail.Record{Op: rec.Op, Table: rec.Table, Before: append(slices.Grow(d.held.Before[:0], 1), rec.Before...)}
	d.heldPlace, d.heldPrint = place, fingerprint
	d.rows++
	return nil
}

// release adds the delete that has been held back.
func (d *debeziumDecoder) release() error {
	rec := d.held
	if d.held.Table = nil; rec.Table == nil {
		return nil
	}
	d.stamp(&rec, d.heldPrint)
	return d.sink.Add(&rec)
}
