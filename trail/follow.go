package trail

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// This file decides how far a Reader may read, and moves it from file to file.

// start opens the file of the Reader's position, and checks that a record starts there.
func (r *Reader) start() error {
	at := r.pos
	err := r.enter(at.Seqno)
	missing, ok := errors.AsType[*MissingFileError](err)
	if ok && at == (Position{}) && missing.First.Seqno == 0 && !r.layout.Lone {
		return ErrEnd
	}
	if err != nil || at.RBA == 0 || at.RBA == headerSize {
		return err
	}
	f := r.in.file
	refuse := func(format string, n int64) error {
		return &PositionError{File: f.Name(), Pos: at, Reason: fmt.Sprintf(format, n)}
	}
	if err := r.cutOff(at); err != nil {
		return err
	}
	if at.RBA > f.size {
		return refuse("that is past the end of the file, which has %d bytes", f.size)
	}
	if at.RBA < headerSize {
		return refuse("that is inside the header; the first record is at rba %d, or 0", headerSize)
	}
	for r.in.limit < at.RBA {
		r.in.rba = r.in.limit
		if more, err := r.extend(); err != nil && !errors.Is(err, ErrEnd) {
			return err
		} else if !more {
			return refuse("that is past the end of the file's committed records, at rba %d", r.in.limit)
		}
	}
	if r.in.rba = at.RBA; at.RBA == r.in.limit {
		return nil
	}
	if _, _, err := r.in.file.frameAt(at.RBA, r.in.limit); !isBadFrame(err) {
		return err
	}
	// Only a walk from the start tells a wrong position from a damaged record, which Next reports.
	walk := frames{file: r.in.file, rba: headerSize, limit: r.in.limit, chunk: chunkSize}
	for walk.rba < at.RBA {
		from := walk.rba
		if _, _, err := walk.next(); err != nil {
			return walk.explain(err)
		}
		if walk.rba > at.RBA {
			return refuse("that is inside the record at rba %d", from)
		}
	}
	return nil
}

// cutOff returns an error if a position lies in a part that the current file has lost.
func (r *Reader) cutOff(at Position) error {
	f := r.in.file
	if at.RBA <= f.size {
		return nil
	}
	cut := &PositionError{File: f.Name(), Pos: at, Reason: fmt.Sprintf("the file was cut, and has %d bytes left", f.size), Cut: true}
	if f.size == f.sealed && !r.layout.Lone {
		cut.Sequel = r.sequel(f.number)
	}
	if cut.Sequel == 0 && !f.short() {
		return nil
	}
	return cut
}

// sequel returns the seqno of the file that was made to step past a cut in this one, or 0.
func (r *Reader) sequel(seqno int64) int64 {
	for {
		seqno++
		f, err := r.open(seqno)
		if err != nil {
			return 0
		}
		f.Close()
		if f.flags&flagAfterCut != 0 {
			return seqno
		}
		if f.sealed != headerSize { // the step empties the files that held only a part of a transaction
			return 0
		}
	}
}

// open opens one of the trail's files.
func (r *Reader) open(seqno int64) (*file, error) {
	handle, err := r.layout.OpenFile(seqno)
	if err != nil {
		return nil, err
	}
	f := &file{File: handle, number: seqno}
	if err = f.load(); err == nil && (!r.layout.Lone || r.id != "" && r.id != f.identity()) {
		err = f.belongs(r.id)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	if r.id == "" && !f.headless() {
		r.id = f.identity()
	}
	return f, nil
}

// enter moves to the start of a file.
func (r *Reader) enter(seqno int64) error {
	f, err := r.open(seqno)
	if err != nil {
		return err
	}
	if r.in.file != nil {
		r.in.file.Close()
	}
	r.in = frames{file: f, rba: headerSize, limit: headerSize, chunk: chunkSize, loaded: r.in.loaded}
	clear(r.byRBA)
	clear(r.recent[:])
	return nil
}

// refresh opens the current file again. That sees through a network file
// system's cache, and notices a file that was replaced.
func (r *Reader) refresh() error {
	f, err := r.open(r.in.file.number)
	if _, missing := errors.AsType[*MissingFileError](err); missing {
		// A sealed file may be purged while it is being read.
		if r.in.file.load() == nil && r.in.file.sealed != 0 {
			return nil
		}
	}
	if err != nil {
		return err
	}
	r.in.file.Close()
	r.in.file = f
	return nil
}

// advance makes more frames readable, or returns ErrEnd.
func (r *Reader) advance() error {
	if r.in.file == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	for {
		more, err := r.extend()
		if errors.Is(err, ErrEnd) && r.txn != nil {
			return r.in.file.damage(r.in.rba, "the rest of a committed transaction has disappeared")
		}
		if more || err != nil {
			return err
		}
		if err := r.enter(r.in.file.number + 1); err != nil {
			return err
		}
	}
}

// extend raises the limit in the current file. With no more and no error, the file is finished.
func (r *Reader) extend() (more bool, err error) {
	if err := r.refresh(); err != nil {
		return false, err
	}
	f := r.in.file
	end, err := r.whole(f, r.in.rba)
	switch {
	case end > r.in.rba:
		r.in.limit = end
		return true, nil
	case err != nil:
		return false, err
	case r.layout.Lone && f.sealed > r.in.rba && !f.short():
		return false, &PositionError{File: f.Name(), Pos: f.position(f.sealed),
			Reason: "the last transaction goes on in the trail's next file, so read the trail by its prefix"}
	case r.layout.Lone:
		return false, ErrEnd
	}
	if f.number >= r.fixed {
		if err := r.findFixed(); err != nil {
			return false, err
		}
		if err := r.refresh(); err != nil {
			return false, err
		}
		f = r.in.file
	}
	if f.sealed == 0 || f.size < f.sealed || f.sealed < r.in.rba {
		if err := r.cutOff(f.position(r.in.rba)); err != nil && !f.short() {
			return false, err
		}
		return false, f.damage(r.in.rba, "the file is incomplete, and a later one has committed records")
	}
	r.in.limit = f.sealed
	return r.in.rba < r.in.limit, nil
}

// findFixed looks for a later file with a boundary, and returns ErrEnd if there is none.
func (r *Reader) findFixed() error {
	current := r.in.file
	if current.sealed == 0 {
		if _, err := os.Stat(r.layout.FilePath(current.number + 1)); errors.Is(err, os.ErrNotExist) {
			return ErrEnd
		}
	}
	// Nearly always it is the next one, and a listing for each file would make a long trail quadratic.
	if end, _ := r.wholeOf(current.number + 1); end > 0 { // the search below reports a fault
		r.fixed = current.number + 1
		return nil
	}
	files, err := r.layout.Files()
	if err != nil {
		return err
	}
	for _, later := range files {
		if later.Seqno <= current.number {
			continue
		}
		end, err := r.wholeOf(later.Seqno)
		if _, gone := errors.AsType[*MissingFileError](err); gone {
			continue // the writer is abandoning a transaction
		}
		if end > 0 {
			r.fixed = later.Seqno
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ErrEnd
}

// LostEnd returns a *MissingFileError if a Cursor has come to its end only because
// the trail's newest files are gone. A file is sealed once the next exists, so that is no torn tail.
func LostEnd(c Cursor) error {
	r, native := c.(*Reader)
	if !native || r.layout.Lone || r.in.file == nil {
		return nil
	}
	current := r.in.file
	for f := current; f.sealed != 0; {
		next, err := r.open(f.number + 1)
		if err != nil {
			// A writer that abandons a transaction unseals the file in which it began, and then removes the rest.
			_, missing := errors.AsType[*MissingFileError](err)
			if !missing || r.refresh() != nil || r.in.file.header != current.header {
				return nil //nolint:nilerr // any other fault is for Next to report
			}
			return err
		}
		next.Close()
		if f = next; f.settled > 0 { // it has come since Next looked
			break
		}
	}
	return nil
}

func (r *Reader) wholeOf(seqno int64) (int64, error) {
	f, err := r.open(seqno)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return r.whole(f, headerSize)
}

// tailScan remembers a scan, so that polling an unchanged file does not repeat it.
type tailScan struct {
	header  header
	size    int64
	changed time.Time
	from    int64
	end     int64
}

// whole returns the end of a file's last durable boundary. If that is not past
// from, a frame's start, it may return anything up to from.
func (r *Reader) whole(f *file, from int64) (int64, error) {
	settled := f.settled
	switch {
	case f.size < settled:
		settled = 0
	case f.size == settled, f.sealed != 0, settled > from && from > headerSize, hasWriter(r.layout.Path):
		return settled, nil
	default: // the writer has died, and the next one will keep what is whole
		from = max(from, settled)
	}
	if t := &r.tail; t.header == f.header && t.size == f.size && t.changed.Equal(f.changed) && t.from <= from {
		return t.end, nil
	}
	end, err := f.scan(from, nil)
	if end > f.settled {
		if err := f.Sync(); err != nil {
			return settled, fmt.Errorf("sync what the trail's last writer left: %w", err)
		}
	}
	if end = max(end, settled); err == nil {
		r.tail = tailScan{header: f.header, size: f.size, changed: f.changed, from: from, end: end}
	}
	return end, err
}

// skipBefore passes over the files in which every transaction is older than t.
func (r *Reader) skipBefore(t time.Time) error {
	for f := r.in.file; f != nil && !r.layout.Lone && f.sealed != 0 && f.latest < t.Unix(); f = r.in.file {
		if err := r.findFixed(); errors.Is(err, ErrEnd) {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.enter(f.number + 1); err != nil {
			return err
		}
		r.pos = f.position(f.sealed)
	}
	return nil
}
