package jsonin

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// Counts say what a Sink has done.
type Counts struct {
	Transactions int64 `json:"transactions"`
	Changes      int64 `json:"changes"`
	// Repeats are the transactions left out because the trail already had them.
	Repeats int64 `json:"repeats"`
}

// Sink collects changes until their commit, and then appends them to a trail.
// The Writer's owner decides when to sync.
type Sink struct {
	Counts
	w     *trail.Writer
	spool *trail.Spool
	// earlier finds repeats. It is nil once something has been appended.
	earlier *history
}

// NewSink returns a Sink for the Writer of the trail with a prefix.
func NewSink(w *trail.Writer, prefix string) *Sink {
	return &Sink{w: w, spool: w.NewSpool(), earlier: &history{prefix: prefix}}
}

// Add copies a change into the open transaction, opening one if need be.
func (s *Sink) Add(rec *trail.Record) error { return s.spool.Add(rec) }

// Pending returns the number of changes that wait for a commit.
func (s *Sink) Pending() int { return s.spool.Len() }

// Last returns the trail's last transaction. A format with positions keeps
// them in its Mark, and calls Repeat for what does not lie past that.
func (s *Sink) Last() trail.Txn { return s.w.Last() }

// Repeat drops the open transaction as one that the trail already has.
func (s *Sink) Repeat() {
	s.spool.Reset()
	s.Repeats++
}

// Commit appends the open transaction, which may be empty. A missing CSN is
// the next, a missing time is now, and a missing Mark is the last one. CSNs
// may not fall, except that a stream may start with transactions that the
// trail already has, with the same CSN, XID and changes: those are repeats.
func (s *Sink) Commit(txn trail.Txn) error {
	last := s.w.Last()
	if txn.CSN == "" {
		txn.CSN = nextCSN(last.CSN)
	} else if txn.CSN.Compare(last.CSN) <= 0 {
		if repeat, err := s.earlier.has(txn, s.spool); err != nil {
			return fmt.Errorf("look for CSN %s in the trail: %w", txn.CSN, err)
		} else if repeat {
			s.Repeat()
			return nil
		}
		if txn.CSN != last.CSN {
			return fmt.Errorf("CSN %s is lower than the trail's last, %s, and this is no repeat of a transaction in it; "+
				"CSNs must rise, so import in order or into another trail", txn.CSN, last.CSN)
		}
	}
	if txn.Time.IsZero() {
		txn.Time = time.Now()
	}
	txn.Mark = cmp.Or(txn.Mark, last.Mark)
	if err := s.write(txn); err != nil {
		return cmp.Or(s.w.Abandon(), err)
	}
	s.Transactions++
	s.Changes += int64(s.spool.Len())
	s.Close()
	return nil
}

func (s *Sink) write(txn trail.Txn) error {
	if err := s.w.Begin(txn); err != nil {
		return err
	}
	for rec, err := range s.spool.All() {
		if err == nil {
			err = s.w.Append(rec)
		}
		if err != nil {
			return err
		}
	}
	return s.w.Commit()
}

// Heartbeat notes that the source had nothing more at a time, unless the trail has already got that far.
func (s *Sink) Heartbeat(txn trail.Txn) error {
	if !txn.Time.After(s.w.Last().Time) {
		return nil
	}
	return s.w.Heartbeat(txn)
}

// Close drops the open transaction and frees the Sink's files. It leaves the Writer open.
func (s *Sink) Close() {
	s.spool.Reset()
	s.earlier.close()
	s.earlier = nil
}

func nextCSN(last trail.CSN) trail.CSN {
	digits := cmp.Or(string(last), "0")
	if n, err := strconv.ParseUint(digits, 10, 63); err == nil {
		return trail.CSNOf(n + 1)
	}
	var n big.Int
	n.SetString(digits, 10)
	return trail.CSN(n.Add(&n, big.NewInt(1)).String())
}
