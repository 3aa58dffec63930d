package trail

import (
	"context"
	"errors"
)

// ErrEnd says that a cursor has returned all that is committed for now.
var ErrEnd = errors.New("end of the trail")

// Cursor reads a trail in order. It starts a transaction only once that is
// whole and durable, so ErrEnd never falls inside one.
type Cursor interface {
	// Next fills rec with the next record. What rec points to stays valid and
	// unchanged for as long as the caller keeps it.
	Next(rec *Record) error
	// Position is just past the record that Next last returned. A cursor
	// opened there goes on with the next record, inside a transaction too.
	Position() Position
	// Wait returns when Next may have more, or with the context's error or that of LostEnd.
	Wait(ctx context.Context) error
	// ID is the trail's identity, or empty while it has no file.
	ID() ID
	Close() error
}

// Opener opens a cursor on one trail.
type Opener func(at Position) (Cursor, error)
