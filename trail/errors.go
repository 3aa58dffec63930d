package trail

import (
	"errors"
	"fmt"
)

// ErrLocked says that the trail already has a writer.
var ErrLocked = errors.New("another process is writing this trail")

// MissingFileError says that a trail lacks a file that is needed.
type MissingFileError struct {
	File  string
	Seqno int64
	// First is the first file after the missing one, or else the trail's
	// newest. Its Path is empty if the trail has no files.
	First File
}

func (e *MissingFileError) Error() string {
	if e.First.Path == "" {
		return fmt.Sprintf("trail file %s is missing, and there is no other", e.File)
	}
	if e.First.Seqno < e.Seqno {
		return fmt.Sprintf("trail file %s is missing; the newest is %s (seqno %d)", e.File, e.First.Path, e.First.Seqno)
	}
	return fmt.Sprintf("trail file %s is missing; the first one available is %s (seqno %d)", e.File, e.First.Path, e.First.Seqno)
}

// DamageError says that committed data cannot be read.
type DamageError struct {
	File   string
	Pos    Position
	Reason string
	// Bytes are the first few at Pos. They may be row data, so Error leaves them out.
	Bytes []byte
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("trail file %s is damaged at %s: %s", e.File, e.Pos, e.Reason)
}

// VersionError says that a newer cairn wrote a file, which is sound as far as this one can tell.
type VersionError struct {
	File    string
	Version int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("trail file %s has format version %d, and this cairn reads up to %d: use a newer cairn",
		e.File, e.Version, formatVersion)
}

// PositionError says that no record starts at a position.
type PositionError struct {
	File   string
	Pos    Position
	Reason string
	// Cut says that the file has lost its end, and Pos with it.
	Cut bool
	// Sequel is the seqno in which a Writer has gone on after the cut, or 0.
	// From then on, a copy of the whole file no longer fits into the trail.
	Sequel int64
}

func (e *PositionError) Error() string {
	return fmt.Sprintf("trail file %s has no record at %s: %s", e.File, e.Pos, e.Reason)
}
