package jsonin

import (
	"fmt"

	"github.com/cairn-cdc/cairn/trail"
)

// pieceRows is the most rows of a snapshot that make one transaction.
const pieceRows = 10_000

// bond is how firmly a stream ties changes into a transaction.
type bond uint8

const (
	unbound  bond = iota // not at all: each change is a transaction
	snapshot             // rows of a load, taken in pieces
	adjacent             // neighbours have the same source transaction
	labelled             // the stream names transactions, but does not mark their ends
	promised             // it will mark this one's end
)

// framer finds the transactions of another tool's stream, and is the rest of its Decoder.
type framer struct {
	sieve
	txn  trail.Txn
	bond bond
	open bool
	// rows counts the open transaction's changes, and repeats those of them that the trail has.
	rows, repeats int
	before, after trail.Row
	// flush, if set, adds what the Decoder has held back.
	flush func() error
}

// join puts the next change into the transaction xid, and commits the open one if that is another.
// It says whether the transaction is new.
func (f *framer) join(xid string, b bond) (begun bool, err error) {
	if f.open && xid == f.txn.XID && (b == f.bond || f.bond == promised) && (b != snapshot || f.rows < pieceRows) {
		return false, nil
	}
	err = f.commit(Before)
	f.txn, f.bond, f.open = trail.Txn{XID: xid}, b, err == nil
	return true, err
}

// add appends a change that sift has judged. One that is unbound is committed.
func (f *framer) add(rec *trail.Record, fingerprints string, repeat bool) error {
	if f.rows++; repeat {
		f.repeats++
	} else {
		f.stamp(rec, fingerprints)
		if err := f.sink.Add(rec); err != nil {
			return err
		}
	}
	if f.bond == unbound {
		return f.commit(Through)
	}
	return nil
}

func (f *framer) commit(reach Reach) error {
	if f.flush != nil {
		if err := f.flush(); err != nil {
			return err
		}
	}
	repeats := f.repeats
	f.open, f.rows, f.repeats = false, 0, 0
	if f.sink.Pending() == 0 {
		if repeats > 0 {
			f.sink.Repeat()
		}
		return nil
	}
	if f.bond == unbound {
		f.sink.Unmarked++
	}
	if err := f.sink.commitRising(f.txn, reach); err != nil {
		f.open, f.bond = true, promised
		return err
	}
	return nil
}

func (f *framer) Open() bool { return f.open }

func (f *framer) End() error {
	if f.bond == promised {
		return nil
	}
	return f.commit(Through)
}

func (f *framer) Salvage() error {
	if f.bond > adjacent {
		return nil
	}
	return f.commit(Before)
}

// images reads a change whose images are objects, into rows that last until the next.
func (f *framer) images(op trail.Op, shape *Shape, before, after JSON, convert Convert) (rec trail.Record, err error) {
	rec.Op = op
	if op == trail.OpUpdate || op == trail.OpDelete {
		if rec.Before, err = shape.Row(before, &f.before, convert); err != nil {
			return rec, fmt.Errorf(`"before": %w`, err)
		}
	}
	if op == trail.OpUpdate || op == trail.OpInsert {
		if rec.After, err = shape.Row(after, &f.after, convert); err != nil {
			return rec, fmt.Errorf(`"after": %w`, err)
		}
	}
	return rec, finish(&rec, shape)
}

// finish checks that a change has its images, and gives it its table.
func finish(rec *trail.Record, shape *Shape) error {
	if len(rec.Before) == 0 {
		rec.Before = nil
	}
	switch rec.Table = shape.Table(); {
	case rec.After == nil && (rec.Op == trail.OpInsert || rec.Op == trail.OpUpdate):
		return fmt.Errorf("the %s of %.200q has no new values", rec.Op, rec.Table.Name)
	case rec.Before == nil && rec.Op == trail.OpDelete:
		return fmt.Errorf("the delete from %.200q has no old values; have the source log its key", rec.Table.Name)
	}
	return nil
}

// known is a table's Shape, with the part of a message from which it was made.
type known struct {
	*Shape
	from JSON
}

// member returns an object's member, or nothing.
func member(object JSON, name string) JSON {
	for n, value := range object.Members() {
		if n == name {
			return value
		}
	}
	return ""
}

// unwrap takes a message out of Kafka Connect's envelope, if it has one. A tombstone is null.
func unwrap(message JSON) (schema, payload JSON) {
	for name, value := range message.Members() {
		switch name {
		case "schema":
			schema = value
		case "payload":
			payload = value
		default:
			return "", message
		}
	}
	if payload == "" {
		return "", message
	}
	return schema, payload
}
