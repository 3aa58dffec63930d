package jsonin

import (
	"cmp"
	"errors"
	"hash/maphash"

	"github.com/cairn-cdc/cairn/trail"
)

// history reads a trail alongside an input that may overlap it. A nil history has nothing.
type history struct {
	prefix string
	cursor trail.Cursor
}

// has says whether the rest of the trail has a transaction, and moves past it. With nil changes, any will do.
func (h *history) has(txn trail.Txn, changes *trail.Spool) (bool, error) {
	if h == nil {
		return false, nil
	}
	if err := h.open(); err != nil {
		return false, err
	}
	var want, sum digest
	for rec, err := range cmp.Or(changes, new(trail.Spool)).All() {
		if err != nil {
			return false, err
		}
		want.add(rec)
	}
	for rec := new(trail.Record); ; {
		err := h.cursor.Next(rec)
		switch {
		case errors.Is(err, trail.ErrEnd):
			return false, nil
		case err != nil:
			return false, err
		case rec.Txn.CSN.Compare(txn.CSN) > 0:
			return false, nil
		case rec.Txn.CSN != txn.CSN || rec.Txn.XID != txn.XID || rec.Op == trail.OpHeartbeat:
		case rec.Op != trail.OpCommit:
			sum.add(rec)
		case sum == want || changes == nil:
			return true, nil
		default:
			sum = 0
		}
	}
}

func (h *history) open() error {
	if h.cursor != nil {
		return nil
	}
	t := trail.Native{Path: h.prefix}
	start, err := trail.Start(t)
	if err == nil {
		h.cursor, err = t.Open(start)
	}
	return err
}

func (h *history) close() {
	if h != nil && h.cursor != nil {
		h.cursor.Close()
	}
}

// digest sums up changes. It ignores the order of columns, which depends on where an import began.
type digest uint64

var digestSeed = maphash.MakeSeed()

func (d *digest) add(rec *trail.Record) {
	type cell struct {
		column string
		value  trail.Value
	}
	type change struct {
		earlier digest
		op      trail.Op
		table   trail.Name
		images  [2]uint64
	}
	c := change{earlier: *d, op: rec.Op, table: rec.Table.Name}
	for image, row := range [...]trail.Row{rec.Before, rec.After} {
		for i, value := range row {
			if value.State != trail.Absent {
				c.images[image] += maphash.Comparable(digestSeed, cell{rec.Table.Columns[i].Name, value})
			}
		}
	}
	*d = digest(maphash.Comparable(digestSeed, c))
}
