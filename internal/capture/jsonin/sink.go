package jsonin

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// Counts say what a Sink has done.
type Counts struct {
	Transactions int64 `json:"transactions"`
	Changes      int64 `json:"changes"`
	// Repeats are the transactions left out because the trail already had them.
	Repeats int64 `json:"repeats"`
	// Unmarked are the changes whose source transaction the stream did not give.
	Unmarked int64 `json:"unmarked"`
}

// Sink collects changes until their commit, and then appends them to a trail.
// The Writer's owner decides when to sync.
type Sink struct {
	Counts
	w     *trail.Writer
	spool *trail.Spool
	// earlier finds repeats. It is nil once something has been appended.
	earlier *history
	recall  *Recall
	// lane is nil unless the Sink is one of several that fill the trail.
	lane *Lane
	// high is the furthest position that the trail has of a format.
	format string
	high   position
	// straggler is the place of the last change, if that is below high and more changes can share it.
	straggler uint64
}

// NewSink returns a Sink for the Writer of the trail with a prefix.
func NewSink(w *trail.Writer, prefix string) *Sink {
	return &Sink{w: w, spool: w.NewSpool(), earlier: &history{prefix: prefix}, recall: newRecall(w, prefix)}
}

// Add copies a change into the open transaction, opening one if need be.
func (s *Sink) Add(rec *trail.Record) error {
	if s.lane != nil && !s.lane.Captures(rec.Table.Name) {
		return nil
	}
	return s.spool.Add(rec)
}

// Pending returns the number of changes that wait for a commit.
func (s *Sink) Pending() int { return s.spool.Len() }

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
	if s.lane != nil {
		return s.commitRising(txn, Through)
	}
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
	return s.append(txn, Through)
}

// commitRising is Commit for a source whose numbers need not be in commit order. One that falls
// becomes the next, and no two neighbours share CSN and XID, as a Replicat tells them apart by those.
func (s *Sink) commitRising(txn trail.Txn, reach Reach) error {
	last := s.w.Last()
	switch {
	case txn.CSN == "" || txn.CSN.Compare(last.CSN) < 0:
		txn.CSN = nextCSN(last.CSN)
	case txn.CSN == last.CSN && (txn.XID == "" || txn.XID == last.XID || strings.HasPrefix(last.XID, txn.XID+"@")):
		at := s.w.Position()
		txn.XID = fmt.Sprintf("%s@%d.%d", txn.XID, at.Seqno, at.RBA)
	}
	return s.append(txn, reach)
}

func (s *Sink) append(txn trail.Txn, reach Reach) error {
	if txn.Time.IsZero() {
		txn.Time = time.Now()
	}
	txn.Mark = s.mark(reach)
	if err := s.write(txn); err != nil {
		return cmp.Or(s.w.Abandon(), err)
	}
	s.Transactions++
	s.Changes += int64(s.spool.Len())
	s.forget()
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
		if s.lane != nil {
			s.lane.Wrote(rec)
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
	s.forget()
	s.recall.Close()
}

func (s *Sink) forget() {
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
