package trail

import (
	"errors"
	"os"
	"slices"
	"time"
)

// Trail is a stored trail of any format.
type Trail interface {
	// Files lists the files, oldest first.
	Files() ([]File, error)
	// Open is an Opener.
	Open(at Position) (Cursor, error)
	// End returns the position just past the last commit or heartbeat.
	End() (Position, error)
}

// Native is a Trail in cairn's own format.
type Native struct{ Layout }

// Open implements Trail.
func (n Native) Open(at Position) (Cursor, error) {
	r, err := openReader(n.Layout, at)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// End implements Trail. It reads only headers, unless there is a torn tail.
func (n Native) End() (Position, error) {
	seqnos, err := n.seqnos()
	if err != nil || len(seqnos) == 0 {
		return Position{}, err
	}
	r := Reader{layout: n.Layout}
	for _, seqno := range slices.Backward(seqnos) {
		end, err := r.lastRecordEnd(seqno)
		if _, gone := errors.AsType[*MissingFileError](err); !gone && (err != nil || end > 0) {
			return Position{Seqno: seqno, RBA: end}, err
		}
	}
	return Position{Seqno: seqnos[0]}, nil
}

// lastRecordEnd returns the end of a file's last commit or heartbeat, or 0.
func (r *Reader) lastRecordEnd(seqno int64) (int64, error) {
	f, err := r.open(seqno)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	end, err := r.whole(f, headerSize)
	if kind, data, err := f.frameAt(headerSize, end); err == nil && kind == framePrior &&
		end == headerSize+frameHead+int64(len(data)) {
		end = 0
	}
	return end, err
}

// End returns the position just past the last commit or heartbeat of a trail in cairn's format.
func End(prefix string) (Position, error) { return Native{Layout{Path: prefix}}.End() }

// Shortfall returns how many bytes a file in cairn's format has lost at its
// end, or has yet to be sent. It is 0 for any other file.
func Shortfall(path string) int64 {
	f, err := openFile(path, 0, os.O_RDONLY)
	if err != nil {
		return 0
	}
	defer f.Close()
	return max(0, f.promised()-f.size)
}

// Start returns the start of a trail's oldest file.
func Start(t Trail) (Position, error) {
	files, err := t.Files()
	if err != nil || len(files) == 0 {
		return Position{}, err
	}
	return Position{Seqno: files[0].Seqno}, nil
}

// Backlog returns how many bytes lie between a position and the trail's End.
func Backlog(t Trail, from Position) (int64, error) {
	end, err := t.End()
	if err != nil || from.Compare(end) >= 0 {
		return 0, err
	}
	files, err := t.Files()
	total := end.RBA
	for _, f := range files {
		if f.Seqno >= from.Seqno && f.Seqno < end.Seqno {
			total += f.Size
		}
		if f.Seqno == from.Seqno {
			total -= min(from.RBA, f.Size)
		}
	}
	return total, err
}

// Around returns the transaction boundaries on either side of a record's
// position. Both equal at if that is itself between transactions.
func Around(t Trail, at Position) (before, after Position, err error) {
	c, err := t.Open(at)
	if err != nil {
		return at, at, err
	}
	defer c.Close()
	var rec Record
	err = c.Next(&rec)
	if errors.Is(err, ErrEnd) || err == nil && (rec.First || rec.Op == OpHeartbeat) {
		return at, at, nil
	}
	for err == nil && rec.Op != OpCommit {
		err = c.Next(&rec)
	}
	if err != nil {
		return at, at, err
	}
	return rec.Txn.Start, c.Position(), nil
}

// Seek returns the start of the first transaction or heartbeat at or after a
// time, or the trail's end if there is none.
func Seek(t Trail, when time.Time) (Position, error) {
	start, err := Start(t)
	if err != nil {
		return start, err
	}
	c, err := t.Open(start)
	if err != nil {
		return start, err
	}
	defer c.Close()
	if r, native := c.(*Reader); native {
		err = r.skipBefore(when)
	}
	var rec Record
	for err == nil {
		if err = c.Next(&rec); err == nil && !rec.Txn.Time.Before(when) {
			return rec.Txn.Start, nil
		}
	}
	if errors.Is(err, ErrEnd) {
		err = nil
	}
	return c.Position(), err
}
