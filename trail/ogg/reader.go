package ogg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// Reader is the trail.Cursor over GoldenGate's files. It is not safe for concurrent use.
type Reader struct {
	in walker
	// scout runs ahead of in, to the end of the transaction that in is about to read.
	scout walker
	whole trail.Position
	pos   trail.Position
	watch trail.Watcher
	err   error

	// txn is the open transaction. Without one, between says that this is
	// certain, as it is not at the start of a file.
	txn     *trail.Txn
	between bool
	// commit is the record to be returned next, if its Txn is set.
	commit trail.Record

	// The definitions of file tablesOf by their index, and all by their bytes.
	tablesOf int64
	tables   map[int]*table
	known    map[string]*table
}

// ID implements trail.Cursor. It cannot tell a trail that the same Extract has made anew.
func (r *Reader) ID() trail.ID { return r.in.id }

// Position implements trail.Cursor.
func (r *Reader) Position() trail.Position { return r.pos }

// Wait implements trail.Cursor.
func (r *Reader) Wait(ctx context.Context) error { return r.watch.Wait(ctx) }

// Close implements trail.Cursor.
func (r *Reader) Close() error {
	r.in.close()
	r.scout.close()
	return r.watch.Close()
}

// seek walks to a position from the start of its file, since the definitions lie on the way.
func (r *Reader) seek(at trail.Position) error {
	if err := r.in.enter(at.Seqno); err != nil {
		return err
	}
	r.between = at.Seqno == 0 && !r.in.layout.Lone
	err := r.in.readHeader()
	var rec record
	for err == nil && r.in.at.RBA < at.RBA {
		if err = r.in.nextInFile(&rec); err == nil {
			err = r.passOver(&rec, at)
		}
	}
	refuse := func(format string, n int64) error {
		return &trail.PositionError{File: r.in.file.Name(), Pos: at, Reason: fmt.Sprintf(format, n)}
	}
	switch {
	case errors.Is(err, trail.ErrEnd) && at.RBA > 0:
		return refuse("that is past the end of the file's records, at rba %d", r.in.at.RBA)
	case err != nil && !errors.Is(err, trail.ErrEnd):
		return err
	case at.RBA != 0 && at != r.in.at && r.commit.Txn == nil:
		return refuse("that is inside the record at rba %d", rec.pos.RBA)
	}
	err = r.scout.enter(at.Seqno)
	r.scout.at = r.in.at
	return err
}

// passOver takes from a record before a position what later ones need. It
// refuses next to nothing, so that a group can be moved past what cairn cannot read.
func (r *Reader) passOver(rec *record, at trail.Position) error {
	switch {
	case rec.op() == opMetadata:
		_ = r.define(rec) // a row that needs it is refused
	case rec.ends() && rec.commitPos() == at:
		if rec.begins() {
			r.txn = nil
		}
		return r.place(rec, r.join(rec))
	case rec.ends():
		r.txn, r.between = nil, true
	case rec.begins():
		r.txn, _ = rec.txn() // as above
		r.between = true
	}
	return nil
}

// Next implements trail.Cursor.
func (r *Reader) Next(out *trail.Record) error {
	if r.commit.Txn != nil {
		*out, r.commit = r.commit, trail.Record{}
		r.pos = r.in.at
		return nil
	}
	var rec record
	for r.err == nil {
		if err := r.findCommit(); err != nil {
			return err
		}
		if err := r.in.next(&rec); errors.Is(err, trail.ErrEnd) {
			return r.in.damage("the rest of a committed transaction has disappeared")
		} else if err != nil {
			return err
		}
		if rec.op() == opMetadata {
			r.err = r.place(&rec, r.define(&rec))
		} else if r.err = r.place(&rec, r.change(&rec, out)); r.err == nil {
			return nil
		}
	}
	return r.err
}

// findCommit makes sure that the end of the next record's transaction has been written.
func (r *Reader) findCommit() error {
	var rec record
	for r.in.at.Compare(r.whole) >= 0 {
		if err := r.scout.next(&rec); err != nil {
			return err
		}
		// An unknown type may be the marker after which GoldenGate abandons the transaction.
		if err := rec.checkOp(); err != nil {
			r.err = r.place(&rec, err)
			return r.err
		}
		if rec.ends() {
			r.whole = rec.end()
		}
	}
	return nil
}

// place adds a record's position to an error that has none.
func (r *Reader) place(rec *record, err error) error {
	if _, bare := errors.AsType[unknown](err); bare {
		return r.in.place(rec.pos, err)
	}
	return err
}

func (r *Reader) define(rec *record) error {
	if r.tables == nil || r.tablesOf != rec.pos.Seqno {
		r.tables, r.tablesOf = map[int]*table{}, rec.pos.Seqno
	}
	switch kind := rec.header[atKind]; kind {
	case metaDatabase:
		return nil
	case metaTable:
	default:
		return unknownf("metadata of kind %d", kind)
	}
	name, index := rec.header[atTail:], rec.field(atOwnIndex, 2)
	delete(r.tables, index)
	text := name + rec.data
	if r.known[text] == nil {
		t, err := parseTable(strings.TrimSuffix(text[:len(name)], "\x00"), text[len(name):])
		if err != nil {
			return err
		}
		r.known[text] = t
	}
	r.tables[index] = r.known[text]
	return nil
}

func (r *Reader) change(rec *record, out *trail.Record) error {
	t := r.tables[int(bigEndian(rec.header[atTail:]))]
	if len(rec.header) != atTail+2 || t == nil || r.tablesOf != rec.pos.Seqno {
		return unknown("a change whose table has no readable definition in the file, as under NO_OBJECTDEFS")
	}
	*out = trail.Record{Pos: rec.pos, First: rec.begins(), Last: rec.ends()}
	if err := rec.change(t, out); err != nil {
		return err
	}
	if err := r.join(rec); err != nil {
		return err
	}
	if out.Txn, r.pos = r.txn, rec.end(); out.Last {
		out.Txn, r.pos = r.commit.Txn, r.commit.Pos
	}
	return nil
}

// join finds a change's transaction, and queues the commit after the last.
func (r *Reader) join(rec *record) (err error) {
	switch {
	case rec.begins() && r.txn != nil:
		return unknown("a transaction that starts before the last one has ended, as after a restart of Extract")
	case rec.begins():
		r.txn, err = rec.txn()
	case r.txn == nil && r.between:
		return unknown("a change that belongs to no transaction")
	case r.txn == nil:
		r.txn, err = r.earlierTxn(rec.pos.Seqno)
	}
	if err == nil && rec.ends() {
		r.commit = trail.Record{Op: trail.OpCommit, Pos: rec.commitPos(), Txn: r.txn}
		r.txn, r.between = nil, true
	}
	return err
}

// earlierTxn finds the transaction that is open at the start of a file. If its
// first record has been purged, it has no CSN and starts in a missing file.
func (r *Reader) earlierTxn(seqno int64) (*trail.Txn, error) {
	if r.in.layout.Lone {
		return nil, unknown("a lone file that starts inside a transaction")
	}
	for seqno--; seqno >= 0; seqno-- {
		edge, found, err := lastIn(r.in.layout, seqno, func(rec *record) bool { return rec.begins() || rec.ends() })
		if _, purged := errors.AsType[*trail.MissingFileError](err); purged {
			return &trail.Txn{Start: trail.Position{Seqno: seqno}}, nil
		}
		if err != nil {
			return nil, err
		}
		if found && !edge.ends() {
			return edge.txn()
		}
		if found {
			break
		}
	}
	return nil, unknown("a change that belongs to no transaction")
}
