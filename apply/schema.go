package apply

import "github.com/cairn-cdc/cairn/trail"

// Table is a target table as its database describes it. It never changes once
// Describe has returned it, and any connection of the same Target can use it.
type Table struct {
	Name    trail.Name
	Columns []Column
	// Uniques has the primary key first, then the others by name.
	Uniques []Unique
	Checks  []Check
	// References are the table's foreign keys; Referrers those that point at it.
	References, Referrers []ForeignKey
	// Ancestors are the tables of which this one is a partition.
	Ancestors   []trail.Name
	Partitioned bool
	// View marks a view or a foreign table, whose rows have no address.
	View bool
	// Reactive says that a write may do more than it says: a trigger, rule or
	// cascade fires, or the table is a view. Its changes keep their place
	// among all others, and are neither folded nor sent as sets.
	Reactive bool
	// Procedure marks a procedure, whose Columns are its arguments.
	Procedure bool
	// Denied lists the privileges among SELECT, INSERT, UPDATE, DELETE and
	// TRUNCATE that the user is known to lack.
	Denied []string
	// Stamp is the target's own note of the version that it described.
	Stamp string
	// Indexed lists the columns that lead some index.
	Indexed []int
}

// Column is a column of a target table.
type Column struct {
	Name string
	// Kind is KindOther unless the column takes every well-formed value of a
	// kind that is within Size and Scale, and, where Exact is set, compares
	// values as that kind does.
	Kind trail.Kind
	// Type is the database's spelling, such as "numeric(10,2)".
	Type string
	// Base is Type without limits or domain: what values are bound as.
	Base string
	// Size is the most characters of a text, digits of a decimal, or bytes of
	// an integer or float; 0 means no limit.
	Size int
	// Scale is the digits kept after the point, by a decimal with a Size or by a time's seconds.
	Scale   int
	NotNull bool
	// Exact says that values are equal only as their Kind defines it: there
	// is no collation, affinity or other rule that cairn cannot mimic.
	Exact bool
	// Incomparable says that a WHERE clause cannot test the column, as with a LOB.
	Incomparable bool
	// Rounds marks a column of KindOther that rounds the numbers in a value to Scale, as money does.
	Rounds bool
	// RejectsNUL says that the column cannot hold the byte 0.
	RejectsNUL bool
	// EmptyIsNull says that the database stores an empty value as NULL.
	EmptyIsNull bool
	// Approximate says that a decimal column stores whatever is not an integer as an 8-byte float.
	Approximate bool
	// Element is set for an array: KindJSON if its elements are documents, otherwise KindOther.
	Element trail.Kind
	// Untyped says that the column has no declared type, and so stores a boolean as 1 or 0.
	Untyped bool
	Default Default
}

// Default says what a column gets when an insert leaves it out.
type Default uint8

// The kinds of default.
const (
	NoDefault       Default = iota // NULL
	SomeDefault                    // an expression
	SequenceDefault                // the next number, so the order of inserts shows
	IdentityAlways                 // the same, and an update may not set the column
	Generated                      // computed from other columns, and never written
)

// Unique is a constraint or index that lets one row keep another out: a
// primary key, a unique key or an exclusion constraint.
type Unique struct {
	Name    string
	Primary bool
	// Columns are all those that the constraint depends on.
	Columns []int
	// Plain says that the constraint is equality on exactly Columns, for all rows.
	Plain bool
	// Deferrable constraints may be broken inside a transaction, so they identify no row.
	Deferrable bool
	// Audit is set if the database does not enforce the constraint in cairn's
	// sessions. It is the target's own text for testing it.
	Audit string
	// Violation is the error that the database raises for it.
	Violation *Error
}

// Check is anything that can reject a row for its values alone: a CHECK
// constraint, a generated column, an index expression or a partition bound.
type Check struct {
	Name string
	// Columns are all those that it depends on.
	Columns []int
	// Test is the target's own text for a Screener, or empty if only a write can tell.
	Test string
	// Violation is exactly the error that a write raises for it, or nil if that is not known.
	Violation *Error
	// Passing, if set, has numbers that are sure to pass in its one column. NULL then passes too.
	Passing *Range
}

// Range is the numbers from Least to Most, fractions included.
type Range struct{ Least, Most int64 }

// ForeignKey ties a child table to a parent.
type ForeignKey struct {
	Name          string
	Child, Parent KeySide
	// Audited says that the database does not enforce the key in cairn's
	// sessions, so cairn does, through an Auditor, before each commit.
	Audited bool
	// MatchFull forbids a key that is NULL in only some of its columns.
	MatchFull bool
}

// KeySide is one end of a foreign key.
type KeySide struct {
	Table       trail.Name
	Partitioned bool
	Columns     []Column
	// Indexed says that an index leads with one of the columns.
	Indexed bool
}

// Column returns the index of the column with exactly this name, or -1.
func (t *Table) Column(name string) int {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

// Identifies reports whether the constraint can tell one row of t from all others at any moment.
func (u *Unique) Identifies(t *Table) bool {
	for _, c := range u.Columns {
		if !t.Columns[c].NotNull && !u.Primary {
			return false
		}
	}
	return u.Plain && !u.Deferrable
}
