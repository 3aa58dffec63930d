package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/cairn-cdc/cairn/trail"
)

// cairnDecoder reads cairn's own format, which Dumper writes.
type cairnDecoder struct {
	sink *Sink
	// The shapes by name, and by the spellings that lines have used.
	shapes        map[shapeKey[trail.Name]]*Shape
	spelled       map[shapeKey[JSON]]*Shape
	before, after trail.Row
}

// shapeKey keeps a procedure apart from a table of the same name.
type shapeKey[N comparable] struct {
	name      N
	procedure bool
}

func newCairnDecoder(sink *Sink, _ *Options) Decoder {
	return &cairnDecoder{sink: sink, shapes: map[shapeKey[trail.Name]]*Shape{}, spelled: map[shapeKey[JSON]]*Shape{}}
}

// cairnLine has the fields of every kind of line.
type cairnLine struct {
	op, table, before, after, tokens, partition JSON
	csn, xid, time                              JSON
	name, args                                  JSON
	columns, catalog, fullBefore, traits        JSON
	seqno, rba, bytes                           JSON
}

// bind reads a line. An unknown field is refused, as it may be a mistyped one that matters.
func (l *cairnLine) bind(message JSON) error {
	unknown, err := message.Bind(
		Field{"op", &l.op}, Field{"table", &l.table}, Field{"after", &l.after}, Field{"before", &l.before},
		Field{"seqno", &l.seqno}, Field{"rba", &l.rba}, Field{"csn", &l.csn}, Field{"xid", &l.xid}, Field{"time", &l.time},
		Field{"tokens", &l.tokens}, Field{"partition", &l.partition}, Field{"bytes", &l.bytes},
		Field{"name", &l.name}, Field{"procedure", &l.name}, Field{"args", &l.args}, Field{"arguments", &l.args},
		Field{"columns", &l.columns}, Field{"catalog", &l.catalog}, Field{"full_before", &l.fullBefore}, Field{"traits", &l.traits},
	)
	switch {
	case err != nil:
		return err
	case !l.op.IsString():
		return errors.New(`the line has no "op" such as "insert" or "commit"; if it is not in cairn's format, give --format`)
	case unknown != "":
		return fmt.Errorf("unknown field %.60q; if the line is not in cairn's format, give --format", unknown)
	}
	return nil
}

// take returns a field's value and clears it, so that leftOver can tell what was not used.
func take(field *JSON) JSON {
	value := *field
	*field = ""
	return value
}

// leftOver refuses a field that means nothing on this kind of line.
func (l *cairnLine) leftOver() error {
	for _, field := range [...]Field{
		{"table", &l.table}, {"after", &l.after}, {"before", &l.before}, {"csn", &l.csn}, {"xid", &l.xid}, {"time", &l.time},
		{"tokens", &l.tokens}, {"partition", &l.partition}, {"name", &l.name}, {"args", &l.args},
		{"columns", &l.columns}, {"catalog", &l.catalog}, {"full_before", &l.fullBefore}, {"traits", &l.traits},
	} {
		if !field.Value.IsNull() {
			return errors.New(`field "` + field.Name + `" does not belong on a line whose op is ` + l.op.brief())
		}
	}
	return nil
}

func (d *cairnDecoder) End() error { return nil }

func (d *cairnDecoder) Salvage() error { return nil }

func (d *cairnDecoder) Open() bool { return d.sink.Pending() > 0 }

func (d *cairnDecoder) Decode(message JSON) error {
	var l cairnLine
	if err := l.bind(message); err != nil {
		return err
	}
	if l.bytes == "true" {
		raw, err := narrow(message)
		if l = (cairnLine{}); err == nil {
			err = l.bind(raw)
		}
		if err != nil {
			return err
		}
	}
	switch op := strings.ToLower(strings.TrimSpace(l.op.Text())); op {
	case "insert":
		return d.change(trail.OpInsert, &l)
	case "update":
		return d.change(trail.OpUpdate, &l)
	case "delete":
		return d.change(trail.OpDelete, &l)
	case "truncate":
		return d.change(trail.OpTruncate, &l)
	case "define":
		return d.change(trail.OpDefine, &l)
	case "call":
		return d.change(trail.OpCall, &l)
	case "commit":
		return d.commit(&l)
	case "heartbeat":
		return d.heartbeat(&l)
	case "table", "procedure":
		return d.definition(trail.Table{Procedure: op == "procedure"}, &l)
	}
	return fmt.Errorf("unknown op %s; the ops are insert, update, delete, truncate, call, commit, "+
		"table, procedure, define and heartbeat", l.op.brief())
}

// narrow turns each character of a line that has "bytes":true into the byte that it stands for.
func narrow(message JSON) (JSON, error) {
	unescaped, err := Parse([]byte(message))
	if err != nil {
		return "", err
	}
	raw, err := charmap.ISO8859_1.NewEncoder().String(string(unescaped))
	if err != nil {
		return "", errors.New(`a line with "bytes":true has a character above U+00FF`)
	}
	return JSON(raw), nil
}

func (d *cairnDecoder) change(op trail.Op, l *cairnLine) error {
	key := shapeKey[JSON]{name: take(&l.table), procedure: op == trail.OpCall}
	var before, after, partition JSON
	switch op {
	case trail.OpInsert:
		after = take(&l.after)
	case trail.OpUpdate:
		before, after = take(&l.before), take(&l.after)
	case trail.OpDelete:
		before = take(&l.before)
	case trail.OpTruncate:
		partition = take(&l.partition)
	case trail.OpCall:
		key.name, after = cmp.Or(take(&l.name), key.name), take(&l.args)
	}
	tokens := take(&l.tokens)
	if err := l.leftOver(); err != nil {
		return err
	}
	shape, err := d.shape(key)
	if err != nil {
		return err
	}
	rec := trail.Record{Op: op}
	if rec.Before, err = shape.Row(before, &d.before, Plain); err != nil {
		return fmt.Errorf(`"before": %w`, err)
	}
	if op == trail.OpCall {
		if rec.After, err = d.arguments(shape, after); err != nil {
			return fmt.Errorf(`"args": %w`, err)
		}
	} else if rec.After, err = shape.Row(after, &d.after, Plain); err != nil {
		return fmt.Errorf(`"after": %w`, err)
	}
	switch {
	case rec.After == nil && (op == trail.OpInsert || op == trail.OpUpdate):
		return fmt.Errorf(`an %s needs "after", with the new values`, op)
	case op == trail.OpDelete && (rec.Before == nil || len(rec.Before) == 0 && !shape.declared):
		return errors.New(`a delete needs "before", with at least the key`)
	}
	if rec.Tokens, err = Tokens(tokens); err != nil {
		return err
	}
	if rec.Table = shape.Table(); !partition.IsNull() {
		part := *rec.Table
		if part.Partition, err = nameIn(partition, "partition"); err != nil {
			return err
		}
		rec.Table = &part
	}
	return d.sink.Add(&rec)
}

// arguments reads a call's arguments: an object by name, or an array by place.
// Places that the procedure's definition does not name are called $1, $2 and so on.
func (d *cairnDecoder) arguments(shape *Shape, args JSON) (trail.Row, error) {
	if !args.IsArray() {
		return shape.Row(args, &d.after, Plain)
	}
	row := trail.Row{}
	for arg := range args.Elements() {
		if len(row) == len(shape.table.Columns) {
			if _, err := shape.Column(trail.Column{Name: fmt.Sprint("$", len(row)+1)}); err != nil {
				return nil, err
			}
		}
		if len(row) == len(shape.table.Columns) {
			return nil, fmt.Errorf("argument $%d is defined in another place", len(row)+1)
		}
		value, err := Plain(&shape.table.Columns[len(row)], arg)
		if err != nil {
			return nil, err
		}
		row = append(row, value)
	}
	return row, nil
}

// Tokens reads an object of tokens, which may be null or missing.
func Tokens(object JSON) ([]trail.Token, error) {
	if !object.IsNull() && !object.IsObject() {
		return nil, fmt.Errorf(`"tokens" must be an object, not %s`, object.brief())
	}
	var tokens []trail.Token
	for name, value := range object.Members() {
		tokens = append(tokens, trail.Token{Name: name, Value: value.Text()})
	}
	return tokens, nil
}

func (d *cairnDecoder) shape(key shapeKey[JSON]) (*Shape, error) {
	if shape := d.spelled[key]; shape != nil {
		return shape, nil
	}
	name, err := nameIn(key.name, nameField(key.procedure))
	if err != nil {
		return nil, err
	}
	named := shapeKey[trail.Name]{name, key.procedure}
	if d.shapes[named] == nil {
		if d.shapes[named], err = NewShape(trail.Table{Name: name, Procedure: key.procedure}); err != nil {
			return nil, err
		}
	}
	key.name = JSON(strings.Clone(string(key.name)))
	d.spelled[key] = d.shapes[named]
	return d.shapes[named], nil
}

func nameField(procedure bool) string {
	if procedure {
		return "name"
	}
	return "table"
}

func nameIn(value JSON, field string) (trail.Name, error) {
	if !value.IsString() {
		return trail.Name{}, fmt.Errorf(`%q must be a name such as "public.orders", found %s`, field, value.brief())
	}
	return ParseName(value.Text())
}

func (d *cairnDecoder) commit(l *cairnLine) error {
	csn, xid := take(&l.csn), take(&l.xid)
	txn, err := l.txn()
	if err != nil {
		return err
	}
	if xid.IsObject() || xid.IsArray() {
		return fmt.Errorf(`"xid" must be a string or a number, not %s`, xid.brief())
	}
	txn.XID = xid.Text()
	if text := strings.TrimSpace(csn.Text()); text != "" {
		if txn.CSN, err = trail.ParseCSN(text); err != nil {
			return err
		}
	}
	return d.sink.Commit(txn)
}

func (d *cairnDecoder) heartbeat(l *cairnLine) error {
	txn, err := l.txn()
	switch {
	case err != nil:
		return err
	case d.sink.Pending() > 0:
		return errors.New("a heartbeat cannot come inside a transaction")
	case txn.Time.IsZero():
		return errors.New(`a heartbeat needs "time"`)
	}
	return d.sink.Heartbeat(txn)
}

// txn reads the time, which is the last field to be taken from a commit or a heartbeat.
func (l *cairnLine) txn() (txn trail.Txn, err error) {
	if text := take(&l.time).Text(); text != "" {
		txn.Time, err = ParseTime(text)
	}
	return txn, cmp.Or(err, l.leftOver())
}
