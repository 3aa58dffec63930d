package apply

import (
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Discard is a record that was set aside, as Run hands it to the ledger and the journal.
type Discard struct {
	// ID rises within a group. It is 0 on the diagnostic of an abend or of a definition.
	ID   int64
	Role Role
	Time time.Time
	// Record is in the source's terms. Route is nil for a commit record.
	Record *trail.Record
	Route  *Route
	// Changes are the record in the target's terms, if mapping got so far.
	Changes []Change
	// Err is nil for a transaction skipped on request.
	Err  *Error
	Rule errpolicy.Rule
	// Whole says that the record's transaction was discarded as one.
	Whole bool
	// Partial says that MAXTRANSOPS split that transaction, so that only this part of it was discarded.
	Partial bool

	place routePlace
	// mapErr is why the record has no Changes, which in a discarded transaction need not be Err.
	mapErr error
}

// Role says why a discard is written. Only Replayable ones enter the target's
// table; the others are for the discard file alone.
type Role uint8

// The roles.
const (
	Replayable Role = iota // a change that did not reach its target
	Context                // a filtered record, or the commit, of a discarded transaction
	Diagnostic             // the offending record under ABEND, TRANSDISCARD or TRANSEXCEPTION
)

// Journal is the readable copy of the discards. It is written ahead of the
// target's commit, and then told how that ended.
type Journal interface {
	// Append writes entries, which are provisional until Settle.
	Append(entries []Discard) error
	// Settle keeps the provisional entries with IDs up to last, and takes back
	// the rest. Run calls it after each commit or rollback that had discards,
	// and at its start, to settle what a crash left.
	Settle(last int64) error
}
