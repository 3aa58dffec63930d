// Package errpolicy names errors and finds the REPERROR rule that decides
// each one. It does no I/O.
//
// Its promise is that DEFAULT covers only what is wrong with a record, so that
// no catch-all rule throws good data away in an outage.
package errpolicy

// Number is an Oracle error number, which every error has on every target.
type Number int

// The numbers that cairn raises itself or maps other databases' errors to.
const (
	DuplicateKey     Number = 1
	TooManySessions  Number = 18
	SessionKilled    Number = 28
	LockTimeout      Number = 54
	DeadlockDetected Number = 60
	Internal         Number = 600 // also any error that has no closer number
	Syntax           Number = 900
	ColumnMissing    Number = 904
	TypeMismatch     Number = 932
	TableMissing     Number = 942
	ColumnAbsent     Number = 1007 // a WHERE or FILTER tests a column that the record leaves out
	Cancelled        Number = 1013
	LoginRejected    Number = 1017
	NoPrivilege      Number = 1031
	StartingUp       Number = 1033
	IOFailure        Number = 1114
	NullInserted     Number = 1400
	RowMissing       Number = 1403
	UpdatedToNull    Number = 1407
	NumericOverflow  Number = 1426
	PrecisionLost    Number = 1438
	Corruption       Number = 1578
	StorageFull      Number = 1653
	InvalidNumber    Number = 1722
	DateOutOfRange   Number = 1847
	InvalidDate      Number = 1858
	TruncateParent   Number = 2266
	CheckViolated    Number = 2290
	ParentMissing    Number = 2291
	ChildrenExist    Number = 2292
	ConnectionLost   Number = 3113
	OutOfMemory      Number = 4030
	InvalidValue     Number = 6502 // any other bad value, and a mapping that cannot be computed
	ProcedureMissing Number = 6550
	Serialization    Number = 8177
	NoListener       Number = 12541
	ValueTooLong     Number = 12899
	NoPartition      Number = 14400
	ReadOnly         Number = 16000
	UserRaised       Number = 20000
	BadCharacter     Number = 29275
	GeneratedColumn  Number = 54013
)

// Class says what an error is about, and so what happens when no rule names it.
type Class uint8

// The classes.
const (
	ClassOther       Class = iota // not understood: abend
	ClassRecord                   // wrong with one record: DEFAULT covers it
	ClassDeadlock                 // deadlock or serialization failure: retry the transaction
	ClassBusy                     // lock time-out, cancelled statement, no memory: suspend and retry
	ClassStorage                  // full disk: suspend and retry
	ClassConnection               // lost or refused connection: reconnect, whatever the rules say
	ClassCredentials              // rejected login: stop
	ClassSetup                    // missing privilege or wrong setting: stop
)

// Code identifies an error to the rules.
type Code struct {
	Number Number
	// SQLState is PostgreSQL's code, or on other targets the one that goes with Number.
	SQLState string
	// Native is the target's own code; empty if cairn raised the error.
	Native string
	Class  Class
}
