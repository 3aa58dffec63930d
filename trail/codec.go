package trail

import (
	"encoding/binary"
	"time"
)

// The frame types beyond the Ops, and the flags that share their byte.
const (
	frameBegin  = 9
	frameResume = 10
	framePrior  = 11
	frameTable  = 12

	typeMask   = 0x0f
	flagFirst  = 0x10
	flagTokens = 0x20
)

func isBoundary(kind byte) bool {
	kind &= typeMask
	return kind == byte(OpCommit) || kind == byte(OpHeartbeat) || kind == framePrior
}

func isChange(op Op) bool { return op >= OpInsert && op <= OpCall || op == OpDefine }

func appendNumber[T int | int64](b []byte, n T) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendText(b []byte, s string) []byte { return append(appendNumber(b, len(s)), s...) }

func appendValue(b []byte, v Value) []byte {
	if v.State != Present {
		return append(b, byte(v.State))
	}
	return append(appendNumber(b, len(v.Text)+int(Present)), v.Text...)
}

func appendRow(b []byte, row Row) []byte {
	if row == nil {
		return append(b, 0)
	}
	b = appendNumber(b, len(row)+1)
	for _, v := range row {
		b = appendValue(b, v)
	}
	return b
}

// changeType returns a change's frame type, without flagFirst.
func changeType(rec *Record) byte {
	if len(rec.Tokens) > 0 {
		return byte(rec.Op) | flagTokens
	}
	return byte(rec.Op)
}

// appendImages adds the part of a change that does not depend on where it is stored.
func appendImages(b []byte, rec *Record) []byte {
	b = appendRow(appendRow(b, rec.Before), rec.After)
	if len(rec.Tokens) > 0 {
		b = appendNumber(b, len(rec.Tokens))
		for _, token := range rec.Tokens {
			b = appendText(appendText(b, token.Name), token.Value)
		}
	}
	return b
}

func appendTxn(b []byte, txn *Txn) []byte {
	b = appendText(appendText(appendText(b, string(txn.CSN)), txn.XID), txn.Mark)
	return appendNumber(binary.AppendVarint(b, txn.Time.Unix()), txn.Time.Nanosecond())
}

func appendName(b []byte, n Name) []byte {
	return appendText(appendText(appendText(b, n.Catalog), n.Schema), n.Table)
}

func appendFlags(b []byte, flags ...bool) []byte {
	bits := 0
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return appendNumber(b, bits)
}

// A table's traits share a byte with its two flags.
const traitShift, allTraits = 2, Partial | Encoded | OmitsNulls

func appendTable(b []byte, t *Table) []byte {
	b = appendName(appendName(b, t.Name), t.Partition)
	b = appendFlags(b, t.FullBefore, t.Procedure)
	b[len(b)-1] |= byte(t.Traits&allTraits) << traitShift
	b = appendNumber(b, len(t.Columns))
	for _, c := range t.Columns {
		b = appendText(appendNumber(appendText(b, c.Name), int(c.Kind)), c.Type)
		b = binary.AppendVarint(binary.AppendVarint(b, int64(c.Size)), int64(c.Scale))
		b = appendValue(appendFlags(b, c.NotNull, c.Key), c.Backfill)
	}
	return b
}

// payload takes a frame apart without copying. Reading past its end yields
// zeros and sets bad, so callers check once, with done.
type payload struct {
	data string
	at   int
	bad  bool
}

func (p *payload) done() bool { return !p.bad && p.at == len(p.data) }

func (p *payload) number() uint64 {
	var n uint64
	for shift := uint(0); p.at < len(p.data) && shift < 64; shift += 7 {
		c := p.data[p.at]
		p.at++
		n |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return n
		}
	}
	p.bad = true
	return 0
}

func (p *payload) signed() int64 {
	n := p.number()
	return int64(n>>1) ^ -int64(n&1)
}

// count reads the length of a list whose elements take at least a byte each.
func (p *payload) count() int {
	n := p.number()
	if n > uint64(len(p.data)-p.at) {
		p.bad = true
		return 0
	}
	return int(n)
}

func (p *payload) take(n uint64) string {
	if n > uint64(len(p.data)-p.at) {
		p.bad = true
		return ""
	}
	p.at += int(n)
	return p.data[p.at-int(n) : p.at]
}

func (p *payload) text() string { return p.take(p.number()) }

func (p *payload) value() Value {
	n := p.number()
	if n < uint64(Present) {
		return Value{State: State(n)}
	}
	return Text(p.take(n - uint64(Present)))
}

func (p *payload) flags(flags ...*bool) {
	bits := p.number()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (p *payload) tokens() []Token {
	tokens := make([]Token, p.count())
	for i := range tokens {
		tokens[i] = Token{Name: p.text(), Value: p.text()}
	}
	return tokens
}

// txn reads the payload of a begin, resume, beat or prior frame that lies at a position.
func (p *payload) txn(txn *Txn, kind byte, at Position) {
	txn.CSN, txn.XID, txn.Mark = CSN(p.text()), p.text(), p.text()
	txn.Time = time.Unix(p.signed(), int64(p.number())).UTC()
	txn.Start = at
	if kind == frameResume {
		txn.Start = Position{Seqno: int64(p.number()), RBA: int64(p.number())}
	}
}

func (p *payload) name() Name { return Name{Catalog: p.text(), Schema: p.text(), Table: p.text()} }

func (p *payload) table() *Table {
	t := &Table{Name: p.name(), Partition: p.name()}
	if p.at < len(p.data) {
		t.Traits = Traits(p.data[p.at]>>traitShift) & allTraits
	}
	p.flags(&t.FullBefore, &t.Procedure)
	for n := p.count(); n > 0 && !p.bad; n-- {
		c := Column{Name: p.text(), Kind: Kind(p.number()), Type: p.text(), Size: int(p.signed()), Scale: int(p.signed())}
		p.flags(&c.NotNull, &c.Key)
		c.Backfill = p.value()
		p.bad = p.bad || c.Kind > KindOther
		t.Columns = append(t.Columns, c)
	}
	return t
}
