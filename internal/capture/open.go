// Package capture holds what all that fills or opens a trail shares: the
// choice of reader, and the observer of an Extract.
package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cairn-cdc/cairn/trail"
	"github.com/cairn-cdc/cairn/trail/ogg"
)

// Open returns the trail with a prefix (EXTTRAIL), in cairn's format or GoldenGate's.
// It reads nothing yet, and the trail need not exist.
func Open(prefix string) trail.Trail { return eitherFormat{trail.Layout{Path: prefix}} }

// OpenFile returns one file (EXTFILE), in either format, as a trail whose only seqno is 0.
func OpenFile(path string) trail.Trail { return eitherFormat{trail.Layout{Path: path, Lone: true}} }

// eitherFormat is a trail whose files say what format it has.
type eitherFormat struct{ trail.Layout }

// format returns cairn's own format, and not certain, while no file has a first byte.
func (e eitherFormat) format() (t trail.Trail, certain bool, err error) {
	files, err := e.Files()
	if err == nil && len(files) == 0 {
		err = ogg.RefuseOldNames(e.Layout)
	}
	if err != nil {
		return nil, false, err
	}
	for _, f := range files {
		first, err := firstByte(f.Path)
		switch {
		case errors.Is(err, os.ErrNotExist), errors.Is(err, io.EOF): // just purged, or just begun
		case err != nil:
			return nil, false, fmt.Errorf("read the trail: %w", err)
		case first == ogg.FirstByte:
			return ogg.Trail{Layout: e.Layout}, true, nil
		default:
			return trail.Native{Layout: e.Layout}, true, nil
		}
	}
	return trail.Native{Layout: e.Layout}, false, nil
}

func firstByte(path string) (byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var b [1]byte
	_, err = f.Read(b[:])
	return b[0], err
}

func (e eitherFormat) End() (trail.Position, error) {
	t, _, err := e.format()
	if err != nil {
		return trail.Position{}, err
	}
	return t.End()
}

func (e eitherFormat) Open(at trail.Position) (trail.Cursor, error) {
	t, certain, err := e.format()
	if err != nil {
		return nil, err
	}
	c, err := t.Open(at)
	if err != nil || certain {
		return c, err
	}
	return &undecided{Cursor: c, of: e}, nil
}

// undecided is the cursor of a trail that is still empty. It opens the trail again once the format is known.
type undecided struct {
	trail.Cursor
	of      eitherFormat
	decided bool
}

func (u *undecided) Next(rec *trail.Record) error {
	if !u.decided {
		t, certain, err := u.of.format()
		if err != nil || !certain {
			return cmp.Or(err, trail.ErrEnd)
		}
		c, err := t.Open(u.Position())
		if err != nil {
			return err
		}
		u.Close()
		u.Cursor, u.decided = c, true
	}
	return u.Cursor.Next(rec)
}
