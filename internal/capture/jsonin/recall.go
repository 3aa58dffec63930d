package jsonin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

const (
	// recallSize is the least number of recent changes that a Recall keeps.
	recallSize = 100_000
	// printToken names the token that has a change's fingerprints in hex.
	printToken = "fingerprint"
)

// Recall knows which changes a trail has, for the formats whose positions alone cannot
// tell: they are shared by many rows, or out of order between topics. A change is a
// repeat only if one with its fingerprint, a hash of position and content, is found.
type Recall struct {
	w     *trail.Writer
	trail trail.Native
	// recent and older are two generations of fingerprints.
	recent, older map[uint64]sighting
	runs          uint32

	// The cursor reads, when asked, the trail as it was at the start: from start to end.
	cursor     trail.Cursor
	start, end trail.Position
	done       bool
	// floor is the Mark of the first transaction of a trail that has been purged.
	floor string
}

// sighting counts the equal changes of one run, which is a series with the same position.
type sighting struct{ run, copies uint32 }

func newRecall(w *trail.Writer, prefix string) *Recall {
	return &Recall{
		w: w, trail: trail.Native{Layout: trail.Layout{Path: prefix}}, end: w.Position(),
		recent: map[uint64]sighting{}, older: map[uint64]sighting{},
	}
}

// NewRecall returns a Recall for lanes. It looks back no further than the trail's last two files.
func NewRecall(w *trail.Writer, prefix string) *Recall {
	r := newRecall(w, prefix)
	r.start.Seqno = r.end.Seqno - 1
	return r
}

func (r *Recall) get(fingerprint uint64) (sighting, bool) {
	s, ok := r.recent[fingerprint]
	if !ok {
		s, ok = r.older[fingerprint]
	}
	return s, ok
}

func (r *Recall) put(fingerprint uint64, s sighting) {
	if len(r.recent) >= recallSize {
		clear(r.older)
		r.recent, r.older = r.older, r.recent
	}
	r.recent[fingerprint] = s
}

// search reads on in the trail until it finds a fingerprint, and remembers those that it passes.
func (r *Recall) search(fingerprint uint64) (found bool, err error) {
	if r.cursor == nil && !r.done {
		err = r.open()
	}
	for rec := new(trail.Record); err == nil && !found && !r.done; {
		if err = r.cursor.Next(rec); errors.Is(err, trail.ErrEnd) || err == nil && rec.Pos.Compare(r.end) >= 0 {
			r.done = true
			return false, nil
		}
		if err == nil {
			found = r.learn(rec, fingerprint)
		}
	}
	if err != nil {
		return false, fmt.Errorf("look for repeats in the trail: %w", err)
	}
	return found, nil
}

func (r *Recall) learn(rec *trail.Record, wanted uint64) (found bool) {
	if r.floor == "" && r.start.Seqno > 0 {
		r.floor = strings.Clone(rec.Txn.Mark)
	}
	if n := len(rec.Tokens); n > 0 && rec.Tokens[n-1].Name == printToken {
		for text := range strings.FieldsSeq(rec.Tokens[n-1].Value) {
			fingerprint := whole(text, 16)
			if _, known := r.get(fingerprint); !known {
				r.put(fingerprint, sighting{})
			}
			found = found || fingerprint == wanted
		}
	}
	return found
}

func (r *Recall) open() error {
	first, err := trail.Start(r.trail)
	if err != nil {
		return err
	}
	r.start.Seqno = max(r.start.Seqno, first.Seqno)
	r.cursor, err = r.trail.Open(r.start)
	return err
}

// Close frees the Recall's files.
func (r *Recall) Close() {
	if r.cursor != nil {
		r.cursor.Close()
	}
	r.cursor, r.done = nil, true
}
