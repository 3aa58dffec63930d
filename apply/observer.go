package apply

import (
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Observer hears what Run does. Its methods are called from several
// goroutines, and must return quickly.
type Observer interface {
	// Bound reports a route when it is first used.
	Bound(r *Route)
	// Committed reports each target commit, in order.
	Committed(c Commit)
	// Progress reports what Run is working on or waiting for, when that changes.
	Progress(p Progress)
	// FellBack reports that a batch was rolled back to be narrowed down.
	FellBack(cause error)
}

// Commit is what one target transaction did.
type Commit struct {
	Checkpoint Checkpoint
	// Transactions and Records count what was read from the source, mapped or not.
	Transactions, Records int64
	// Duplicates counts the transactions passed over as applied before, or by AtCSN and AfterCSN.
	Duplicates int64
	Tables     []TableCounts
	Errors     []ErrorCount
	// Took is the time from the first write to the end of the commit.
	Took time.Duration
}

// TableCounts are the counts for one pair of tables.
type TableCounts struct {
	Source, Target trail.Name
	Counts
}

// Counts say what became of records. A collision or a resolved conflict also
// counts as its operation; a discard, ignore or exception does not.
type Counts struct {
	Inserts          int64 `json:"inserts"`
	Updates          int64 `json:"updates"`
	Deletes          int64 `json:"deletes"`
	Truncates        int64 `json:"truncates"`
	Calls            int64 `json:"calls"`
	Discards         int64 `json:"discards"`
	Ignores          int64 `json:"ignores"`
	Exceptions       int64 `json:"exceptions"`
	Filtered         int64 `json:"filtered"`
	InsertCollisions int64 `json:"insert_collisions"`
	UpdateCollisions int64 `json:"update_collisions"`
	DeleteCollisions int64 `json:"delete_collisions"`
	// Conflicts counts those that RESOLVECONFLICT settled, by Conflict.
	Conflicts [conflictKinds]int64 `json:"conflicts"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Inserts += other.Inserts
	c.Updates += other.Updates
	c.Deletes += other.Deletes
	c.Truncates += other.Truncates
	c.Calls += other.Calls
	c.Discards += other.Discards
	c.Ignores += other.Ignores
	c.Exceptions += other.Exceptions
	c.Filtered += other.Filtered
	c.InsertCollisions += other.InsertCollisions
	c.UpdateCollisions += other.UpdateCollisions
	c.DeleteCollisions += other.DeleteCollisions
	for i, n := range other.Conflicts {
		c.Conflicts[i] += n
	}
}

// ErrorCount is how often a rule took one action on one error.
type ErrorCount struct {
	Target trail.Name
	Number errpolicy.Number
	Action errpolicy.Action
	Count  int64
}

// Progress is Run's state between commits.
type Progress struct {
	// Oldest is the commit time of the oldest transaction read and not yet
	// committed. It is zero when Run is idle.
	Oldest time.Time
	// Records counts those in the oldest open target transaction, so far.
	Records int64
	// Retry is the failure that Run is waiting to try again, for the Attempt'th time.
	Retry   *Failure
	Attempt int
	// Until is when a retry or a deferred transaction is due.
	Until time.Time
}
