// Package apply applies a trail to a database exactly once.
//
// Serial apply, one operation at a time, defines the result. The fast path
// runs the same decisions against a cache of rows, sends their net effect as
// sets, and has each set prove what the cache assumed. Whatever goes wrong
// there is rolled back and narrowed down to serial apply, so a REPERROR rule
// never sees an error that only batching caused. Rows, discards and the
// checkpoint commit together, on a source commit, in source order.
//
// The package holds no SQL: each Target speaks its own dialect.
package apply

import (
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Config is all that Run needs.
type Config struct {
	Target Target
	Trail  trail.Opener
	Mapper Mapper
	// Ledger has acquired the group, and From is the checkpoint that it found.
	Ledger   *Ledger
	From     Checkpoint
	Observer Observer
	// Journal may be nil, for no discard file.
	Journal Journal
	Tuning  Tuning
	Start   Start
	// Policy decides a commit error in a transaction that no route explains.
	Policy errpolicy.Policy

	// Stop, once closed, ends Run at the next source commit, or at once if it is
	// waiting. Cancelling Run's context instead rolls back what is open.
	Stop <-chan struct{}
	// Once ends Run at the end of the trail, or on reaching Limit if that is set.
	Once  bool
	Limit trail.Position
	// End, if set, ends Run before the first transaction committed after it.
	End time.Time
	// Defer holds each transaction until it is this old.
	Defer time.Duration
	// MaxDiscards, if set, is how many discards one Run may make before it abends.
	MaxDiscards int64
}

// Tuning sets how work is cut up. Only MaxTransOps can change the result.
// Zero values choose the defaults.
type Tuning struct {
	// Serial gives each operation a statement of its own (NOBATCHSQL). With
	// GroupOps 1, it also waits for each before it sends the next.
	Serial bool
	// GroupOps closes a target transaction at the first source commit with this many operations.
	GroupOps int
	// GroupBytes does the same by size, and bounds the pieces of a large transaction.
	GroupBytes int
	// StatementRows limits the rows of one statement.
	StatementRows int
	// MaxTransOps commits inside a source transaction after this many operations.
	MaxTransOps int
	// Parallelism is how many target transactions may be open at once.
	Parallelism int
}

// Start holds the options of one start. A caller that runs again after
// something was committed must clear SkipTransaction.
type Start struct {
	// SkipTransaction turns the first transaction into discards.
	SkipTransaction bool
	// AtCSN and AfterCSN pass over the transactions before, or up to, a CSN.
	AtCSN, AfterCSN trail.CSN
	// NoFilterDuplicates applies again what an ALTER moved the position back over.
	NoFilterDuplicates bool
}

// Checkpoint is a group's place, as stored in the target.
type Checkpoint struct {
	Trail    trail.ID
	Position trail.Position
	// Epoch rises each time that a process takes the group over.
	Epoch int64
	// CSN is the highest applied, and XIDs are the transactions applied with it.
	CSN  trail.CSN
	XIDs []string
	// Rewound says that ALTER has moved the position, so that transactions up
	// to CSN are duplicates. It ends with the first transaction past them.
	Rewound bool
	// Time is the commit time of the last transaction or heartbeat passed.
	Time time.Time
	// Heartbeat says that the trail is known to carry heartbeats.
	Heartbeat bool
	// LastDiscard is the ID of the group's newest discard.
	LastDiscard int64
}
