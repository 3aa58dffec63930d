// Package ogg reads Oracle GoldenGate's binary trails in place, with
// GoldenGate's own seqno and rba.
//
// Oracle publishes no layout. This package reads what public evidence shows:
// the big-endian format of release 12.2, from an Oracle source, with table
// definitions in the trail, and character, number and date columns. It refuses
// anything else with an *UnsupportedError, and never guesses a value.
//
// Everything in a file is a token: id u8, info u8, length u16, payload. A file
// is an F token, the header, and then G tokens, the records. Those two count
// themselves in their length, and end with a Z token that repeats it, which is
// the only check that the format has. A record holds the tokens H (its header),
// D (columns or metadata) and T (ROWID, CSN and XID).
//
// There are no commit records; a transaction's last change says that it is the
// last. The Reader adds the commit, and gives it the rba of that change's Z token.
package ogg

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// FirstByte is how a GoldenGate trail file starts.
const FirstByte = 'F'

// UnsupportedError says that a trail has something whose meaning is not known for certain.
type UnsupportedError struct {
	File string
	Pos  trail.Position
	What string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("GoldenGate trail file %s at %s: cairn cannot read %s. It reads the big-endian 12.2 format with "+
		"character, number and date columns; for anything else, have GoldenGate write JSON and use "+
		"'cairn trail import --format ogg-json'", e.File, e.Pos, e.What)
}

// unknown is what an UnsupportedError says, before its place is added.
type unknown string

func (u unknown) Error() string { return string(u) }

func unknownf(format string, args ...any) error { return unknown(fmt.Sprintf(format, args...)) }

// Trail is a trail.Trail in GoldenGate's format.
type Trail struct{ trail.Layout }

// Open implements trail.Trail.
func (t Trail) Open(at trail.Position) (trail.Cursor, error) {
	r := &Reader{
		in: walker{layout: t.Layout}, scout: walker{layout: t.Layout}, pos: at,
		watch: trail.Watcher{Prefix: t.Path}, known: map[string]*table{},
	}
	if err := r.seek(at); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// End implements trail.Trail. It walks the newest file, and stops at a record that it cannot frame.
func (t Trail) End() (trail.Position, error) {
	files, err := t.Files()
	if err != nil || len(files) == 0 {
		return trail.Position{}, err
	}
	for _, f := range slices.Backward(files) {
		last, found, err := lastIn(t.Layout, f.Seqno, (*record).ends)
		if _, unreadable := errors.AsType[*UnsupportedError](err); found || unreadable {
			return last.end(), nil
		}
		if err != nil {
			return trail.Position{}, err
		}
	}
	return trail.Position{Seqno: files[0].Seqno}, nil
}

// lastIn returns the last record of a file that is wanted, also with an error that comes after it.
func lastIn(layout trail.Layout, seqno int64, wanted func(*record) bool) (last record, found bool, err error) {
	w := walker{layout: layout}
	defer w.close()
	last.pos.Seqno = seqno
	var rec record
	for err = w.enter(seqno); err == nil; {
		if err = w.nextInFile(&rec); err == nil && wanted(&rec) {
			last, found = rec, true
		}
	}
	if errors.Is(err, trail.ErrEnd) {
		err = nil
	}
	return last, found, err
}

// RefuseOldNames returns an error if a trail has files with the six-digit names of releases before 12.2.
func RefuseOldNames(layout trail.Layout) error {
	const oldDigits = 6
	dir, base := filepath.Split(layout.Path)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // listing the trail's files reports what is wrong with the folder
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), base); ok && len(digits) == oldDigits && isDigits(digits) {
			return &UnsupportedError{File: dir + entry.Name(), What: "a trail with six-digit file names, from before release 12.2"}
		}
	}
	return nil
}
