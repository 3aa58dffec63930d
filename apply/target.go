package apply

import (
	"context"
	"errors"

	"github.com/cairn-cdc/cairn/trail"
)

// TargetOptions are the settings that every kind of target takes.
type TargetOptions struct {
	// URL is TARGETDB. It may hold a password, so it is never shown.
	URL string
	// User and Password, if set, replace those of the URL.
	User, Password string
	// Group names the sessions, and the lock that Claim takes.
	Group string
	// FireTriggers lets triggers and cascades fire (NOSUPPRESSTRIGGERS).
	FireTriggers bool
	// Tag marks what the sessions write, for an Extract to leave out (SETTAG).
	Tag string
}

// Target is a database that changes can be applied to.
type Target interface {
	Connect(ctx context.Context) (Conn, error)
	// Writers is the most transactions that can usefully be open at once.
	Writers() int
}

// Conn is one session, for one goroutine at a time. Whatever the database or
// the network reports comes back as an *Error. Values go in and come out
// spelled as trail.Kind describes. A call whose context ends is interrupted,
// after which the connection is good only for Close.
type Conn interface {
	Dictionary
	Writer
	Reader
	// Stale reports whether a table that this connection has described, or
	// found missing, has since been altered, dropped or created.
	Stale(ctx context.Context) (bool, error)
	// Define makes one change to the schema.
	Define(ctx context.Context, d Definition) error
	// Claim tries to take the group's lock, which lasts as long as the session.
	// Success proves that no earlier owner is still connected. A target that has
	// no such lock reports false, and the lease alone decides.
	Claim(ctx context.Context) (bool, error)
	// Evict ends the other sessions of the group, where the target can, so that
	// a paused owner lets go of its locks.
	Evict(ctx context.Context) error
	Close() error
}

// Dictionary describes a target's tables. A name is matched exactly, then
// ignoring case; an empty schema is the user's default one, and the catalog is
// ignored. A missing table is an *Error numbered TableMissing. A table on
// which a trigger or cascade would fire against the user's wish is an *Error
// of ClassSetup.
type Dictionary interface {
	Describe(ctx context.Context, name trail.Name) (*Table, error)
	DescribeProcedure(ctx context.Context, name trail.Name) (*Table, error)
	// Tables lists the user tables, for resolving wildcards ahead of any record.
	Tables(ctx context.Context) ([]trail.Name, error)
}

// ErrMismatch says that a statement did not find the rows that it expected.
var ErrMismatch = errors.New("the target's rows are not as expected")

// Writer changes rows inside a transaction. Begin, Savepoint and Release may
// be put off until the next call that needs the database.
type Writer interface {
	Begin(ctx context.Context) error
	// Write runs statements in order. If one fails or gives ErrMismatch, it
	// returns that one's index, and the caller must Undo or Rollback, since
	// others may have run.
	Write(ctx context.Context, statements []Statement) (failed int, err error)
	// Savepoint opens a savepoint inside any that are open. Release keeps the
	// work of the innermost and Undo takes it back; both close it.
	Savepoint(ctx context.Context) error
	Release(ctx context.Context) error
	Undo(ctx context.Context) error
	// Commit's outcome is unknown if it fails with ClassConnection. After any
	// other error the transaction has been rolled back.
	Commit(ctx context.Context) error
	// Rollback does nothing outside a transaction.
	Rollback(ctx context.Context) error
}

// Reader reads rows, inside the open transaction if there is one.
type Reader interface {
	// Fetch returns, for each of the lookup's rows, the row that it finds, or
	// nil. A found row is never nil; it has Columns at their places in the table.
	Fetch(ctx context.Context, l Lookup) ([]trail.Row, error)
	// Scan streams rows to visit, which must not use the connection, and may keep them.
	Scan(ctx context.Context, s Scan, visit func(trail.Row) error) error
	Querier
}

// Querier runs the user's own SQL.
type Querier interface {
	// Query returns the first row of the result, which may have none.
	Query(ctx context.Context, q Query) (Result, error)
}

// Suppressor is a Conn that may be able to switch triggers and cascades off. If
// it has, its tables need no vetting at start.
type Suppressor interface {
	Suppresses() bool
}

// Screener is a Conn that can test rows against a Check without writing them.
type Screener interface {
	// Screen returns the indexes of the rows that break the check. Each row has all its columns.
	Screen(ctx context.Context, t *Table, c *Check, rows []trail.Row) ([]int, error)
}

// Auditor is a Conn that can test the constraints that its sessions switch off.
type Auditor interface {
	// Audit returns, for each audit, the indexes of the Values that find a row
	// in violation; for an audit of a whole table, [0] if there is any such row.
	// It keeps others from removing the parents that it found.
	Audit(ctx context.Context, audits []Audit) ([][]int, error)
}
