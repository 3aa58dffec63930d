// Package postgres is the Extract for PostgreSQL.
package postgres

import (
	"context"
	"errors"
)

// Run is one session of an Extract. It returns nil when ctx ends or Once is
// done. For any other end, apply.ClassOf(err) says what to do: try again after
// ClassConnection, ClassBusy (the trail or the slot has another owner) and
// ClassStorage; enter an ERROR state after ClassCredentials and ClassSetup (a
// lost slot, for one); else abend.
func Run(ctx context.Context, cfg Config) error { return errors.ErrUnsupported }

// Drop removes a stopped Extract's slot and publication, if it has them. The trail stays.
func Drop(ctx context.Context, cfg Config) error { return errors.ErrUnsupported }

// Slot is the state of an Extract's replication slot.
type Slot struct {
	Name string
	// Exists is false before the first run, and if the slot was dropped.
	Exists bool
	// Active says that an Extract is reading the slot.
	Active bool
	// Lost says that the server has invalidated the slot.
	Lost bool
	// Held is the bytes of WAL that the server keeps for the slot.
	Held int64
}

// Inspect asks the source about an Extract's slot, whether the Extract runs or not.
func Inspect(ctx context.Context, cfg Config) (Slot, error) { return Slot{}, errors.ErrUnsupported }
