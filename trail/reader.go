package trail

import (
	"context"
	"errors"
	"strings"
)

const (
	valueSlab = 512
	txnSlab   = 64
	// slabSpan is how many bytes of chunks one slab may keep alive.
	slabSpan = 2 * chunkSize
)

// Reader is the Cursor over cairn's own files. It is not safe for concurrent use.
type Reader struct {
	layout Layout
	// in ends where whole, durable transactions do. Its file is nil until the trail has one.
	in    frames
	pos   Position
	id    ID
	watch Watcher
	// err is the error that stopped the Reader inside a chunk.
	err error

	// fixed is a seqno below which no file changes again.
	fixed int64
	tail  tailScan

	// txn is the open transaction, whose begin or resume frame lies at txnRBA.
	txn    *Txn
	txnRBA int64

	// Definitions by their rba in this file, with a small cache in front, and by their bytes.
	recent [64]tableAt
	byRBA  map[int64]*Table
	byText map[string]*Table

	values []Value
	txns   []Txn
}

type tableAt struct {
	rba   int64
	table *Table
}

// OpenReader opens a trail at a position. A trail with no file yet is empty.
func OpenReader(prefix string, at Position) (*Reader, error) {
	return openReader(Layout{Path: prefix}, at)
}

func openReader(layout Layout, at Position) (*Reader, error) {
	r := &Reader{
		layout: layout, pos: at, watch: Watcher{Prefix: layout.Path},
		byRBA: map[int64]*Table{}, byText: map[string]*Table{},
	}
	if err := r.start(); err != nil && !errors.Is(err, ErrEnd) {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Position implements Cursor.
func (r *Reader) Position() Position { return r.pos }

// ID implements Cursor.
func (r *Reader) ID() ID { return r.id }

// Wait implements Cursor.
func (r *Reader) Wait(ctx context.Context) error {
	if r.in.rba < r.in.limit {
		return ctx.Err()
	}
	if err := LostEnd(r); err != nil {
		return err
	}
	return r.watch.Wait(ctx)
}

// Close implements Cursor.
func (r *Reader) Close() error {
	if r.in.file != nil {
		r.in.file.Close()
	}
	return r.watch.Close()
}

// Next implements Cursor.
func (r *Reader) Next(rec *Record) error {
	for r.err == nil {
		if r.in.rba >= r.in.limit {
			if err := r.advance(); err != nil {
				return err
			}
		}
		if r.in.loaded > slabSpan {
			r.in.loaded, r.values, r.txns = 0, nil, nil
		}
		at := r.in.file.position(r.in.rba)
		kind, data, err := r.in.next()
		if err != nil {
			return r.in.explain(err)
		}
		p := payload{data: data}
		switch kind {
		case frameTable, framePrior:
			continue
		case frameBegin, frameResume:
			r.txn, r.txnRBA = r.readTxn(&p, kind, at), at.RBA
		case byte(OpHeartbeat):
			*rec = Record{Op: OpHeartbeat, Pos: at, Txn: r.readTxn(&p, kind, at)}
		default:
			r.err = r.readRecord(rec, &p, kind, at)
		}
		if r.err == nil && !p.done() {
			r.err = r.in.file.damage(at.RBA, "a record is malformed")
		}
		if r.err == nil && kind != frameBegin && kind != frameResume {
			r.pos = Position{Seqno: at.Seqno, RBA: r.in.rba}
			return nil
		}
	}
	return r.err
}

func (r *Reader) readTxn(p *payload, kind byte, at Position) *Txn {
	if len(r.txns) == 0 {
		r.txns = make([]Txn, txnSlab)
	}
	txn := &r.txns[0]
	r.txns = r.txns[1:]
	p.txn(txn, kind, at)
	return txn
}

// readRecord decodes a change or a commit.
func (r *Reader) readRecord(rec *Record, p *payload, kind byte, at Position) error {
	if begin := at.RBA - int64(p.number()); r.txn == nil || begin != r.txnRBA {
		if err := r.loadTxn(begin, at); err != nil {
			return err
		}
	}
	rec.Op, rec.Txn, rec.Pos, rec.Tokens = Op(kind&typeMask), r.txn, at, nil
	if rec.First = kind&flagFirst != 0; rec.First {
		rec.Pos = r.txn.Start
	}
	if !isChange(rec.Op) {
		p.bad = p.bad || rec.Op != OpCommit
		rec.Last, rec.Table, rec.Before, rec.After, r.txn = false, nil, nil, nil, nil
		return nil
	}
	rba := int64(p.number())
	cached := &r.recent[uint64(rba)*0x9e3779b97f4a7c15>>58]
	if cached.rba != rba || cached.table == nil {
		table, err := r.loadTable(rba, at)
		if err != nil {
			return err
		}
		*cached = tableAt{rba, table}
	}
	rec.Table = cached.table
	rec.Before = r.readRow(p, rec.Table)
	rec.After = r.readRow(p, rec.Table)
	if kind&flagTokens != 0 {
		rec.Tokens = p.tokens()
	}
	rec.Last = r.in.atCommit()
	return nil
}

func (r *Reader) readRow(p *payload, table *Table) Row {
	n := p.number()
	if n == 0 {
		return nil
	}
	if n--; n > uint64(len(table.Columns)) {
		p.bad = true
		return nil
	}
	if n >= uint64(len(r.values)) {
		r.values = make([]Value, max(n, valueSlab))
	}
	row := r.values[:n:n]
	r.values = r.values[n:]
	for i := range row {
		row[i] = p.value()
	}
	return row
}

// lookUp reads the earlier frame that the record at a position refers to.
func (r *Reader) lookUp(rba int64, from Position) (kind byte, data string, err error) {
	kind, data, err = r.in.file.frameAt(rba, from.RBA)
	if isBadFrame(err) {
		err = r.in.file.damage(rba, err.Error())
	}
	return kind, data, err
}

// loadTxn finds the transaction of a Reader that was opened inside it.
func (r *Reader) loadTxn(rba int64, from Position) error {
	kind, data, err := r.lookUp(rba, from)
	if err != nil {
		return err
	}
	p := payload{data: data}
	txn := r.readTxn(&p, kind, r.in.file.position(rba))
	if r.txn != nil || kind != frameBegin && kind != frameResume || !p.done() {
		return r.in.file.damage(from.RBA, "a record lies outside its transaction")
	}
	r.txn, r.txnRBA = txn, rba
	return nil
}

func (r *Reader) loadTable(rba int64, from Position) (*Table, error) {
	if table := r.byRBA[rba]; table != nil {
		return table, nil
	}
	kind, data, err := r.lookUp(rba, from)
	if err != nil {
		return nil, err
	}
	table := r.byText[data]
	if table == nil {
		p := payload{data: strings.Clone(data)}
		if table = p.table(); kind != frameTable || !p.done() {
			return nil, r.in.file.damage(from.RBA, "a record's table definition is malformed")
		}
		r.byText[p.data] = table
	}
	r.byRBA[rba] = table
	return table, nil
}
