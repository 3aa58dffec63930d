package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// oggFields are the usual names of a message's fields, in the order of oggMessage.
var oggFields = [...]string{"table", "op_type", "op_ts", "pos", "before", "after", "primary_keys", "tokens", "xid", "csn",
	"txind"}

type oggMessage struct{ table, op, time, pos, before, after, keys, tokens, xid, csn, part JSON }

// oggDecoder reads the JSON formatter of GoldenGate for Big Data.
type oggDecoder struct {
	framer
	options *Options
	tables  map[JSON]known
	m       oggMessage
	fields  []Field
}

func newOggDecoder(sink *Sink, o *Options) Decoder {
	d := &oggDecoder{sieve: newSieve(sink, o), options: o, tables: map[JSON]known{}}
	m := &d.m
	for i, value := range []*JSON{&m.table, &m.op, &m.time, &m.pos, &m.before, &m.after, &m.keys, &m.tokens, &m.xid, &m.csn,
		&m.part} {
		d.fields = append(d.fields, Field{cmp.Or(o.fields[oggFields[i]], oggFields[i]), value})
	}
	return d
}

func (d *oggDecoder) Decode(message JSON) error {
	if _, message = unwrap(message); message.IsNull() {
		return nil
	}
	d.m = oggMessage{}
	if _, err := message.Bind(d.fields...); err != nil {
		return err
	}
	rec, err := d.record()
	if err != nil {
		return err
	}
	last, err := d.frame(rec.Tokens)
	if err != nil {
		return err
	}
	var from origin
	if pos := d.m.pos.Text(); pos != "" && pos[0] != '-' { // a negative one is no place in a trail
		cut := max(0, len(pos)-18)
		from = origin{at: position{whole(pos[:cut], 10), whole(pos[cut:], 10)}, place: digestOf(0, JSON(pos), d.m.time)}
	}
	fingerprint, repeat, err := d.sift(from, d.m.table, d.m.op, d.m.before, d.m.after)
	if err == nil {
		err = d.add(&rec, fingerprint, repeat)
	}
	if err == nil && last {
		err = d.commit(Through)
	}
	return err
}

func (d *oggDecoder) record() (rec trail.Record, err error) {
	m := &d.m
	switch strings.ToUpper(m.op.Text()) {
	case "I", "INSERT":
		rec.Op = trail.OpInsert
	case "U", "UPDATE":
		rec.Op = trail.OpUpdate
	case "D", "DELETE":
		rec.Op = trail.OpDelete
	case "T", "TRUNCATE":
		rec.Op = trail.OpTruncate
	default:
		return rec, fmt.Errorf(`%q must be I, U, D or T, found %s; if the field has another name, give --field op_type=NAME`,
			d.fields[1].Name, m.op.brief())
	}
	if rec.Op != trail.OpTruncate && m.before == "" && m.after == "" {
		return rec, errors.New(`the change has neither "before" nor "after"; use GoldenGate's json formatter, not json_row`)
	}
	shape, err := d.shape()
	if err == nil {
		rec, err = d.images(rec.Op, shape, withoutMissing(m.before), withoutMissing(m.after), Plain)
	}
	if err == nil {
		rec.Tokens, err = Tokens(m.tokens)
	}
	return rec, err
}

func (d *oggDecoder) shape() (*Shape, error) {
	m := &d.m
	if t, ok := d.tables[m.table]; ok && (m.keys.IsNull() || m.keys == t.from) {
		return t.Shape, nil
	}
	name, err := nameIn(m.table, d.fields[0].Name)
	if err != nil {
		return nil, err
	}
	shape, err := d.options.newShape(name, trail.Partial|trail.Encoded)
	if err != nil {
		return nil, err
	}
	for key := range m.keys.Elements() {
		if _, err := shape.encoded(trail.Column{Name: key.Text(), Key: true}, nil); err != nil {
			return nil, err
		}
	}
	d.tables[m.table.clone()] = known{shape, m.keys.clone()}
	return shape, nil
}

// withoutMissing takes out the COLUMN_isMissing flags of older releases, and the nulls that they deny.
func withoutMissing(image JSON) JSON {
	const suffix = "_isMissing"
	if !image.IsObject() || !strings.Contains(string(image), suffix+`"`) {
		return image
	}
	drop := map[string]bool{}
	for name, value := range image.Members() {
		if column, ok := strings.CutSuffix(name, suffix); ok {
			missing, err := strconv.ParseBool(value.Text())
			drop[name], drop[column] = err == nil, missing
		}
	}
	b := []byte{'{'}
	for name, value := range image.Members() {
		if !drop[name] {
			b = append(append(append(appendString(b, name), ':'), value...), ',')
		}
	}
	return JSON(strings.TrimSuffix(string(b), ",") + "}")
}

// frame finds the message's transaction, and says whether the message ends it.
func (d *oggDecoder) frame(tokens []trail.Token) (last bool, err error) {
	xid, csn, part := d.m.xid.Text(), d.m.csn.Text(), strings.ToUpper(d.m.part.Text())
	for _, t := range tokens {
		switch strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(t.Name), "tkn-"), "tk-") {
		case "6", "txid", "xid":
			xid = cmp.Or(xid, t.Value)
		case "l", "csn", "scn":
			csn = cmp.Or(csn, t.Value)
		}
	}
	b, id := labelled, cmp.Or(xid, csn)
	switch {
	case part != "":
		if b, last = promised, strings.ContainsAny(part[:1], "23EW"); !strings.ContainsAny(part[:1], "0123BMEW") {
			return false, fmt.Errorf("the transaction indicator must be 0 to 3, or B, M, E or W, found %s", d.m.part.brief())
		}
	case id == "" && !d.open:
		b = unbound
	}
	if id == "" && d.open {
		id = d.txn.XID // a trail's own tokens are only on a transaction's first row
	}
	begun, err := d.join(id, b)
	if text := d.m.time.Text(); err == nil && begun && text != "" {
		d.txn.Time, err = ParseTime(text)
	}
	if err == nil && csn != "" && d.txn.CSN == "" && isCount(csn) {
		d.txn.CSN, err = trail.ParseCSN(csn)
	}
	return last, err
}
