package param

import (
	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Map is one MAP statement, with all that the lines above it put in force.
type Map struct {
	Pos Pos
	// Source has SOURCECATALOG filled in.
	Source, Target Pattern
	Toggles
	// Policy is the root rules above the MAP, then its own.
	Policy errpolicy.Policy

	ColMatch ColMatch

	KeyCols []Ident
	// ColMap is nil if the MAP has none.
	ColMap *ColMap
	// Where is nil if the MAP has none.
	Where   Expr
	Filters []Filter
	SQL     []SQLExec

	// Exceptions is the MAPEXCEPTION clause, or the EXCEPTIONSONLY statement
	// that follows this MAP, as a Map of its own with the same Source.
	Exceptions *Map

	// OnUpdate and OnDelete are COMPARECOLS.
	OnUpdate, OnDelete Compare
	Resolves           []Resolve
}

// Toggles are the switches that hold for the MAPs below them. The zero value is the default.
type Toggles struct {
	HandleCollisions bool
	// Until is HANDLECOLLISIONS's UNTIL CSN, or empty.
	Until                trail.CSN
	InsertMissingUpdates bool
	OverrideDups         bool

	InsertAllRecords bool
	InsertUpdates    bool
	InsertDeletes    bool
	UpdateDeletes    bool
	UpdateInserts    bool

	IgnoreInserts      bool
	IgnoreUpdates      bool
	IgnoreDeletes      bool
	IgnoreTruncates    bool
	GetUpdateBefores   bool
	IgnoreUpdateAfters bool

	AllowNoOpUpdates  bool
	ApplyNoOpUpdates  bool
	AllowDupTargetMap bool

	NoTrimSpaces  bool
	TrimVarSpaces bool
}

// ColMap is a COLMAP clause.
type ColMap struct {
	Pos         Pos
	UseDefaults bool
	Columns     []Assignment
}

// Assignment is name = expression, in a COLMAP or in a SQLEXEC's PARAMS.
type Assignment struct {
	Name  Ident
	Value Expr
}

// Ops is a set of operations.
type Ops uint8

// RowOps is inserts, updates and deletes.
const RowOps Ops = 1<<trail.OpInsert | 1<<trail.OpUpdate | 1<<trail.OpDelete

// Has says whether an operation is in the set.
func (o Ops) Has(op trail.Op) bool { return o&(1<<op) != 0 }

// Filter is a FILTER clause.
type Filter struct {
	Pos Pos
	// Ops is what ON and IGNORE leave to be tested; other operations pass.
	Ops  Ops
	Test Expr
	// Raise is RAISEERROR's number, or 0.
	Raise errpolicy.Number
}

// SQLExec is a SQLEXEC clause of a MAP: a query, or else a procedure call.
type SQLExec struct {
	Pos Pos
	// ID qualifies the results in expressions. It is ID's name, else the last part of SPNAME's.
	ID        Ident
	Query     string
	Procedure Pattern
	Params    []Assignment
	// Ops is the operations that it runs for.
	Ops          Ops
	OnError      SQLError
	Exec         SQLFrequency
	BeforeFilter bool
	// ParamsRequired is ALLPARAMS REQUIRED: it does not run if a parameter is absent.
	ParamsRequired bool
	// DBOp says that what it writes commits with the transaction.
	DBOp bool
}

// SQLError is a SQLEXEC's ERROR option.
type SQLError uint8

// The responses to a failed SQLEXEC.
const (
	SQLUnstated SQLError = iota // SQLIgnore, but SQLFinal for SQL that can never run
	SQLIgnore                   // its results are missing
	SQLReport                   // the same, and the error is reported
	SQLRaise                    // to REPERROR, after the MAP's other calls
	SQLFinal                    // to REPERROR at once
	SQLFatal                    // abend
)

// SQLFrequency is a SQLEXEC's EXEC option.
type SQLFrequency uint8

// How often a SQLEXEC runs.
const (
	ExecMap SQLFrequency = iota
	ExecOnce
	ExecTransaction
	ExecSourceRow
)

// Compare is one half of COMPARECOLS.
type Compare struct {
	Mode CompareMode
	// Columns goes with CompareKeyIncluding and CompareAllExcluding.
	Columns []Ident
}

// CompareMode says which before values must match the target's row.
type CompareMode uint8

// The modes.
const (
	CompareNone CompareMode = iota // not given
	CompareAll
	CompareKey
	CompareKeyAndMod
	CompareKeyIncluding
	CompareAllExcluding
)

// Resolve is one RESOLVECONFLICT.
type Resolve struct {
	Pos         Pos
	Conflict    Conflict
	Resolutions []Resolution
}

// Conflict is a kind of conflict, which prints as its keyword.
type Conflict apply.Conflict

// The conflicts.
const (
	InsertRowExists  = Conflict(apply.InsertRowExists)
	UpdateRowExists  = Conflict(apply.UpdateRowExists)
	UpdateRowMissing = Conflict(apply.UpdateRowMissing)
	DeleteRowExists  = Conflict(apply.DeleteRowExists)
	DeleteRowMissing = Conflict(apply.DeleteRowMissing)
)

// Resolution settles a conflict for some columns.
type Resolution struct {
	// Name is DEFAULT or the user's own.
	Name   Ident
	Method apply.Method
	// Column is the target column that UseMax, UseMin and their kin compare.
	Column Ident
	// Columns is COLS; nil means all that no other resolution names.
	Columns []Ident
}
