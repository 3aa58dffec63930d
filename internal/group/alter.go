package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

var errExtractMove = errors.New("an Extract goes on from where its source left off, and cannot be positioned; " +
	"to begin afresh, delete it and start it again")

// Point names a place in a trail. At most one field is set; none means the trail's very beginning.
type Point struct {
	At *trail.Position `json:"at,omitempty"`
	// Begin is the time from which transactions are wanted.
	Begin time.Time `json:"begin,omitzero"`
	// Now is the end of the trail.
	Now bool `json:"-"`
}

// timed turns Now into a time, for a trail that is not known yet.
func (p Point) timed() Point {
	if p.Now {
		return Point{Begin: time.Now()}
	}
	return p
}

// find returns the point's position, and refuses one that is not between transactions.
func (p Point) find(t trail.Trail) (trail.Position, error) {
	switch {
	case p.Now:
		return t.End()
	case !p.Begin.IsZero():
		return trail.Seek(t, p.Begin)
	case p.At == nil:
		return trail.Position{}, nil
	}
	at := *p.At
	before, after, err := trail.Around(t, at)
	switch {
	case is[*trail.PositionError](err):
		var errNear error
		if before, after, errNear = nearest(t, at); errNear != nil {
			return at, err
		}
	case err != nil, before == after:
		return at, err
	case at.RBA == 0: // the file begins inside a transaction, and its first whole one is meant
		return after, nil
	default:
		err = fmt.Errorf("%s is inside a transaction", at)
	}
	err = fmt.Errorf("%w; the nearest position between transactions is %s", err, before)
	if before != after {
		err = fmt.Errorf("%w, and the next is %s", err, after)
	}
	return at, err
}

// nearest returns the transaction boundaries around a position at which no record starts.
func nearest(t trail.Trail, at trail.Position) (before, after trail.Position, err error) {
	cursor, err := t.Open(trail.Position{Seqno: at.Seqno})
	if err != nil {
		return before, after, err
	}
	defer cursor.Close()
	before = cursor.Position()
	for rec := new(trail.Record); ; {
		if err := cursor.Next(rec); errors.Is(err, trail.ErrEnd) {
			return before, before, nil
		} else if err != nil {
			return before, after, err
		}
		if rec.Op != trail.OpCommit && rec.Op != trail.OpHeartbeat {
			continue
		}
		if after = cursor.Position(); after.Compare(at) > 0 {
			return rec.Txn.Start, after, nil
		}
		before = after
	}
}

// Change is what "cairn alter" asks for. Either part may be left out.
type Change struct {
	Trail string
	To    Point
	// Patience bounds the time spent counting what the move passes over.
	Patience time.Duration
}

// Alteration is what Alter did.
type Alteration struct {
	Group string `json:"group"`
	Trail string `json:"trail"`
	// Moved is false if only the group's definition changed.
	Moved bool           `json:"moved"`
	From  trail.Position `json:"from"`
	To    trail.Position `json:"to"`
	// Adopted says that the trail is another than the checkpoint was for.
	Adopted bool `json:"adopted"`
	// The rest describes what lies between the positions. Transactions and
	// Records leave out missing files, and are too low unless Exact is set.
	Bytes        int64 `json:"bytes"`
	MissingFiles int64 `json:"missing_files"`
	Transactions int64 `json:"transactions"`
	Records      int64 `json:"records"`
	Exact        bool  `json:"exact"`
}

// Alter moves a stopped group, or gives it a trail.
func (g Group) Alter(ctx context.Context, c Change) (a Alteration, err error) {
	err = g.amend(func(status *Status) error {
		defined, err := statefile.Read[definition](g.definitionPath())
		if err != nil {
			return err
		}
		defined.Trail = cmp.Or(c.Trail, defined.Trail)
		s, err := g.settingsWith(defined)
		a = Alteration{Group: g.Name, Trail: s.TrailPath}
		switch fileless := errors.Is(err, fs.ErrNotExist) && status.Checkpointed.IsZero(); {
		case s.Kind() == Extract && c.To != (Point{}):
			return setup(errExtractMove)
		case fileless && c.To != (Point{}):
			defined.First, err = c.To.fix(s)
		case fileless:
			err = nil
		case err != nil:
			return setup(err)
		case s.Kind() == Replicat:
			err = g.move(ctx, s, c, &a, status)
		}
		if err != nil || defined == s.defined && c.Trail == "" {
			return err
		}
		if s.File != nil && s.File.Trail.Given() {
			defined.Trail = "" // the file says the same, and may be edited later
		}
		return statefile.Write(g.definitionPath(), defined)
	})
	if errors.Is(err, ErrRunning) {
		err = fmt.Errorf("%s %w and cannot be altered; stop it first", g.Kind(), err)
	}
	return a, err
}

// move changes a Replicat's checkpoint.
func (g Group) move(ctx context.Context, s Settings, c Change, a *Alteration, status *Status) error {
	if err := s.complete(g); err != nil {
		return setup(err)
	}
	source := s.Trail()
	id, err := trailID(source)
	if err != nil {
		return err
	}
	if a.To, err = c.To.find(source); err != nil {
		return err
	}
	t, err := g.connect(ctx, s, apply.LedgerOptions{})
	if err != nil {
		return err
	}
	defer t.ledger.Close()
	old, err := t.ledger.Checkpoint(ctx)
	if err != nil && !errors.Is(err, apply.ErrNoCheckpoint) {
		return err
	}
	a.From, a.Adopted = old.Position, old.Trail != "" && old.Trail != id
	switch {
	case a.Adopted && id == "":
		return fmt.Errorf("the trail %s has no file yet; alter the group once it has one", s.TrailPath)
	case a.Adopted && c.Trail == "":
		return fmt.Errorf("%s is another trail than the checkpoint is for; add --trail %[1]s to adopt it", s.TrailPath)
	case !a.Adopted && c.To == (Point{}):
		a.To = a.From
		return nil
	}
	moved, err := t.ledger.Move(ctx, id, a.To)
	if err != nil {
		return err
	}
	if a.Moved = true; !a.Adopted {
		a.survey(source, c.Patience)
	}
	status.Place = placeOf(moved, time.Now())
	if status.State != Broken {
		status.Life = status.enter(Condition{State: Stopped, Message: "altered. " + a.String()}, time.Now())
	}
	// The move stands even if it cannot be traced.
	_ = t.ledger.Trace(ctx, apply.TraceEvent{Status: "ALTERED", Message: a.String(), Position: a.To})
	return nil
}

// survey measures the part of the trail between the two positions.
func (a *Alteration) survey(t trail.Trail, patience time.Duration) {
	PaceForScan()
	low, high := a.From, a.To
	if low.Compare(high) > 0 {
		low, high = high, low
	}
	files, _ := t.Files() // only what can be read is counted
	a.MissingFiles, a.Exact = high.Seqno-low.Seqno, true
	deadline, counted := time.Now().Add(patience), low
	for _, f := range files {
		if f.Seqno < low.Seqno || f.Seqno > high.Seqno {
			continue
		}
		from, size := trail.Position{Seqno: f.Seqno}, f.Size
		if f.Seqno == high.Seqno {
			size = high.RBA
		} else {
			a.MissingFiles--
		}
		if f.Seqno == low.Seqno {
			from, size = low, size-low.RBA
		}
		a.Bytes += max(size, 0)
		if from.Compare(counted) >= 0 && a.Exact { // a cursor goes on by itself, up to the next gap
			counted = a.count(t, from, high, deadline)
		}
	}
}

// count counts from one position towards another, and returns a position past the last file that it read.
func (a *Alteration) count(t trail.Trail, from, to trail.Position, deadline time.Time) trail.Position {
	cursor, err := t.Open(from)
	if err != nil {
		a.Exact = false
		return from
	}
	defer cursor.Close()
	var rec trail.Record
	for n := 1; cursor.Position().Compare(to) < 0; n++ {
		if err := cursor.Next(&rec); err != nil || rec.Pos.Compare(to) >= 0 || n%4096 == 0 && time.Now().After(deadline) {
			a.Exact = errors.Is(err, trail.ErrEnd) || is[*trail.MissingFileError](err) || err == nil && rec.Pos.Compare(to) >= 0
			break
		}
		switch rec.Op {
		case trail.OpCommit:
			a.Transactions++
		case trail.OpHeartbeat, trail.OpDefine:
		default:
			a.Records++
		}
	}
	return trail.Position{Seqno: cursor.Position().Seqno + 1}
}

// String says how far the group was moved, and over what.
func (a Alteration) String() string {
	switch {
	case !a.Moved:
		return "The position is unchanged."
	case a.Adopted:
		return fmt.Sprintf("Adopted the trail %s at %s. Nothing in it counts as applied.", a.Trail, a.To)
	}
	plural := func(n int64, noun string) string { return english.Plural(int(n), noun, "") }
	amount := fmt.Sprintf("%s (%s, %s)", plural(a.Transactions, "transaction"), plural(a.Records, "record"), plural(a.Bytes, "byte"))
	if !a.Exact {
		amount = "at least " + amount
	}
	if a.MissingFiles > 0 {
		amount += " and " + plural(a.MissingFiles, "missing trail file")
	}
	if a.To.Compare(a.From) < 0 {
		return fmt.Sprintf("Moved back from %s to %s, over %s.", a.From, a.To, amount)
	}
	return fmt.Sprintf("Moved from %s to %s, which skips %s.", a.From, a.To, amount)
}
