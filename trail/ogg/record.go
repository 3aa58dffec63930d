package ogg

import (
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// GoldenGate's operation types.
const (
	opDelete           = 3
	opInsert           = 5
	opCompressedUpdate = 15
	opTruncate         = 100
	opKeyUpdate        = 115
	opUnifiedUpdate    = 134
	opDDL              = 160
	opMetadata         = 170
)

// A record's place in its transaction.
const (
	placeFirst = iota
	placeMiddle
	placeLast
	placeOnly
)

// Offsets in the H token.
const (
	atUndo      = 2
	atImage     = 3
	atLength    = 4
	atOp        = 6
	atKind      = 7
	atTime      = 8
	atOwnIndex  = 26 // of a table definition
	atPlace     = 28
	atContinued = 30 // three bytes: system key, incomplete, continued
	atTail      = 34 // a change's table index, or a definition's table name
)

// julianEpoch is 1970 in GoldenGate's microseconds.
const julianEpoch = 210866760000000000

// record is a G token, taken apart.
type record struct {
	pos                  trail.Position
	size                 int
	header, data, tokens string
}

func (r *record) parse(body string) error {
	f := fields{rest: body}
	for id, payload := range f.tokens() {
		switch {
		case id == 'H' && r.header == "":
			r.header = payload
		case id == 'D' && r.data == "":
			r.data = payload
		case id == 'T' && r.tokens == "":
			r.tokens = payload
		default:
			return unknownf("a record with the part %q, which may be user tokens", id)
		}
	}
	if !f.done() || len(r.header) < atTail || r.header[0] != 'E' || r.field(atLength, 2) != len(r.data) {
		return unknown("a record whose parts do not add up")
	}
	if r.header[atUndo] != 0 || r.field(atContinued, 3) != 0 || r.header[atPlace] > placeOnly {
		return unknown("a record that is continued, incomplete or undone, as for a LOB")
	}
	return nil
}

func (r *record) field(at, size int) int { return int(bigEndian(r.header[at : at+size])) }

func (r *record) op() byte { return r.header[atOp] }

func (r *record) end() trail.Position {
	return trail.Position{Seqno: r.pos.Seqno, RBA: r.pos.RBA + int64(r.size)}
}

// commitPos is the position of the commit that follows a transaction's last change.
func (r *record) commitPos() trail.Position {
	return trail.Position{Seqno: r.pos.Seqno, RBA: r.end().RBA - tokenHead}
}

// Metadata can lie inside a transaction, and what it says of its place means nothing.
func (r *record) is(place byte) bool {
	return r.op() != opMetadata && (r.header[atPlace] == place || r.header[atPlace] == placeOnly)
}

func (r *record) begins() bool { return r.is(placeFirst) }

func (r *record) ends() bool { return r.is(placeLast) }

// txn reads what a transaction's first record says of it.
func (r *record) txn() (*trail.Txn, error) {
	txn := &trail.Txn{
		XID: find(r.tokens, '6'), Start: r.pos,
		Time: time.UnixMicro(int64(r.field(atTime, 8)) - julianEpoch).UTC(),
	}
	if text := find(r.tokens, 'L'); text != "" {
		var err error
		if txn.CSN, err = trail.ParseCSN(text); err != nil {
			return nil, unknownf("the commit position %.40q", text)
		}
	}
	return txn, nil
}

// systemTokens returns the tokens under the names that GoldenGate's JSON formatter gives them.
func (r *record) systemTokens() (tokens []trail.Token, err error) {
	f := fields{rest: r.tokens}
	for id, payload := range f.tokens() {
		if !strings.ContainsRune("RL6t", rune(id)) {
			return nil, unknownf("the system token %q", id)
		}
		if payload != "" {
			tokens = append(tokens, trail.Token{Name: string(rune(id)), Value: strings.TrimSuffix(payload, "\x00\x01")})
		}
	}
	if !f.done() {
		return nil, unknown("tokens that do not add up")
	}
	return tokens, nil
}

// change fills in a change's operation and images.
func (r *record) change(t *table, rec *trail.Record) (err error) {
	f := fields{rest: r.data}
	var before, after string
	image := byte('A')
	switch r.op() {
	case opInsert:
		rec.Op, after = trail.OpInsert, f.take(len(r.data))
	case opDelete:
		rec.Op, before, image = trail.OpDelete, f.take(len(r.data)), 'B'
	case opCompressedUpdate:
		rec.Op, after = trail.OpUpdate, f.take(len(r.data))
	case opKeyUpdate:
		rec.Op, before = trail.OpUpdate, f.sized()
		after = f.take(len(f.rest))
	case opUnifiedUpdate:
		rec.Op, before = trail.OpUpdate, f.take(f.number(4))
		after = f.take(len(f.rest))
	case opTruncate:
		rec.Op = trail.OpTruncate
	}
	switch {
	case r.header[atImage] != image:
		return unknownf("operation type %d with image %q", r.op(), r.header[atImage])
	case !f.done(), rec.Op == trail.OpDelete && before == "", after == "" && (rec.Op == trail.OpInsert || rec.Op == trail.OpUpdate):
		return unknown("a record whose images do not add up")
	}
	if rec.Before, err = t.row(before); err != nil {
		return err
	}
	if rec.After, err = t.row(after); err != nil {
		return err
	}
	rec.Table = &t.Table
	rec.Tokens, err = r.systemTokens()
	return err
}

// checkOp refuses an operation type whose layout is not known.
func (r *record) checkOp() error {
	switch r.op() {
	case opInsert, opDelete, opCompressedUpdate, opKeyUpdate, opUnifiedUpdate, opTruncate, opMetadata:
		return nil
	case opDDL:
		return unknown("a DDL record")
	}
	return unknownf("operation type %d", r.op())
}
