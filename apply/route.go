package apply

import (
	"context"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Mapper says where a source table's records go.
type Mapper interface {
	// Bind returns a route for each MAP that matches, in file order. It is
	// called once for each definition, and again after the target's schema
	// changes. A missing table or column is no error here: the route's
	// Transform reports it for each record, so that REPERROR decides.
	Bind(ctx context.Context, source *trail.Table, target Dictionary) ([]*Route, error)
}

// Vetter is a Mapper that can find, before any record, a table that the target refuses.
type Vetter interface {
	Vet(ctx context.Context, target Dictionary) error
}

// Route is one MAP, resolved for one source table.
type Route struct {
	Source *trail.Table
	// Target is nil if the table is missing; TargetName is always set.
	Target     *Table
	TargetName trail.Name
	// Origin is the MAP's file and line.
	Origin string
	// Key lists the target columns that find a row. If it is empty, every
	// column of the before image does.
	Key       []int
	Transform Transform
	// Queries says that Transform runs SQL, so that it must be called in its
	// turn, on the applying connection.
	Queries bool
	// Passes says which source columns reach the target as they are. Only
	// those may be kept in the target's table of discards.
	Passes []bool

	Policy errpolicy.Policy
	// Exceptions is the exceptions map, if there is one.
	Exceptions *Route
	Collisions Collisions
	NoOps      NoOps
	// Conflicts is nil without COMPARECOLS and RESOLVECONFLICT.
	Conflicts *Conflicts
}

// Transform turns source records into changes to a route's target. It must
// be safe for concurrent use, and a record may be given to it more than once.
type Transform interface {
	// Map appends the record's changes to dst: none if it is filtered out. An
	// *Error goes to REPERROR, and any other error abends.
	Map(ctx context.Context, dst []Change, rec *trail.Record, env Env) ([]Change, error)
}

// Env is what a Transform may need besides the record.
type Env struct {
	// DB is set for a route that Queries. A failed query leaves the transaction usable.
	DB Querier
	// LastError is set for an exceptions map.
	LastError *Error
}

// Change is a record in the target's terms. Its images are in the target's
// column order, and may be the record's own. A key column that Before lacks
// is taken from After.
type Change struct {
	Op            trail.Op
	Before, After trail.Row
}

// Collisions are a route's ways around a duplicate or missing row.
type Collisions struct {
	// Handle is HANDLECOLLISIONS. If Until is set, it holds up to and including that CSN.
	Handle bool
	Until  trail.CSN
	// InsertMissing is INSERTMISSINGUPDATES, and OverrideDups is OVERRIDEDUPS.
	InsertMissing, OverrideDups bool
	// Complete lists the target columns that an update must have to become an insert.
	Complete []int
}

// NoOps says what becomes of an update that has nothing to set.
type NoOps uint8

// The ways to treat such an update.
const (
	CheckNoOps NoOps = iota // its row must exist
	SkipNoOps               // it succeeds, unless something is to be done about a missing row (ALLOWNOOPUPDATES)
	ApplyNoOps              // it sets the columns that find its row, so that triggers fire (APPLYNOOPUPDATES)
)

// Conflicts are a route's COMPARECOLS and RESOLVECONFLICT.
type Conflicts struct {
	OnUpdate, OnDelete Compare
	// Resolve has each conflict's resolutions; none leaves it to REPERROR.
	Resolve [conflictKinds][]Resolution
}

// Compare says which before values must match the target's row.
type Compare struct {
	Columns []int
	// Modified adds the columns that the update changes (KEYANDMOD).
	Modified bool
}

// Conflict is one of the five ways in which a change and a row can disagree.
type Conflict uint8

// The conflicts.
const (
	InsertRowExists Conflict = iota
	UpdateRowExists
	UpdateRowMissing
	DeleteRowExists
	DeleteRowMissing
	conflictKinds
)

// Resolution settles a conflict for some columns.
type Resolution struct {
	Method Method
	// Column is the one that UseMax, UseMin and their kin compare.
	Column int
	// Columns are those that it settles; nil, for DEFAULT, means all the rest.
	Columns []int
}

// Method is a way to settle a conflict.
type Method uint8

// The methods.
const (
	Overwrite Method = iota
	IgnoreConflict
	DiscardConflict
	UseMax
	UseMaxEq
	UseMin
	UseMinEq
	UseDelta
)
