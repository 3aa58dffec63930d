package errpolicy

import "strconv"

// Entry is one line of the table of known errors.
type Entry struct {
	Number   Number
	Name     string
	SQLState string
	Class    Class
}

// Known lists the errors that have a name.
var Known = []Entry{
	{DuplicateKey, "DUPLICATE_KEY", "23505", ClassRecord},
	{RowMissing, "ROW_MISSING", "02000", ClassRecord},
	{NullInserted, "NULL_INSERTED", "23502", ClassRecord},
	{UpdatedToNull, "UPDATED_TO_NULL", "23502", ClassRecord},
	{PrecisionLost, "PRECISION_EXCEEDED", "22003", ClassRecord},
	{NumericOverflow, "NUMERIC_OVERFLOW", "22003", ClassRecord},
	{ValueTooLong, "VALUE_TOO_LONG", "22001", ClassRecord},
	{InvalidNumber, "INVALID_NUMBER", "22P02", ClassRecord},
	{InvalidDate, "INVALID_DATE", "22007", ClassRecord},
	{DateOutOfRange, "DATE_OUT_OF_RANGE", "22008", ClassRecord},
	{InvalidValue, "INVALID_VALUE", "22000", ClassRecord},
	{BadCharacter, "BAD_CHARACTER", "22021", ClassRecord},
	{CheckViolated, "CHECK_VIOLATED", "23514", ClassRecord},
	{ParentMissing, "PARENT_MISSING", "23503", ClassRecord},
	{ChildrenExist, "CHILDREN_EXIST", "23503", ClassRecord},
	{NoPartition, "NO_PARTITION", "23514", ClassRecord},
	{UserRaised, "USER_RAISED", "P0001", ClassRecord},
	{TableMissing, "TABLE_MISSING", "42P01", ClassRecord},
	{ColumnMissing, "COLUMN_MISSING", "42703", ClassRecord},
	{ColumnAbsent, "COLUMN_ABSENT", "22002", ClassRecord},
	{ProcedureMissing, "PROCEDURE_MISSING", "42883", ClassRecord},
	{DeadlockDetected, "DEADLOCK", "40P01", ClassDeadlock},
	{Serialization, "SERIALIZATION_FAILURE", "40001", ClassDeadlock},
	{LockTimeout, "LOCK_TIMEOUT", "55P03", ClassBusy},
	{Cancelled, "CANCELLED", "57014", ClassBusy},
	{OutOfMemory, "OUT_OF_MEMORY", "53200", ClassBusy},
	{StorageFull, "STORAGE_FULL", "53100", ClassStorage},
	{IOFailure, "IO_FAILURE", "58030", ClassStorage},
	{ConnectionLost, "CONNECTION_LOST", "08006", ClassConnection},
	{SessionKilled, "SESSION_KILLED", "57P01", ClassConnection},
	{StartingUp, "STARTING_UP", "57P03", ClassConnection},
	{NoListener, "NO_LISTENER", "08001", ClassConnection},
	{TooManySessions, "TOO_MANY_SESSIONS", "53300", ClassConnection},
	{ReadOnly, "READ_ONLY", "25006", ClassConnection},
	{LoginRejected, "LOGIN_REJECTED", "28P01", ClassCredentials},
	{NoPrivilege, "NO_PRIVILEGE", "42501", ClassSetup},
	{Syntax, "SYNTAX", "42601", ClassOther},
	{TypeMismatch, "TYPE_MISMATCH", "42804", ClassOther},
	{GeneratedColumn, "GENERATED_COLUMN", "428C9", ClassOther},
	{TruncateParent, "TRUNCATE_PARENT", "0A000", ClassOther},
	{Corruption, "CORRUPTION", "XX001", ClassOther},
	{Internal, "INTERNAL", "XX000", ClassOther},
}

func (n Number) entry() Entry {
	for _, e := range Known {
		if e.Number == n {
			return e
		}
	}
	return Entry{Number: n}
}

// Code returns the code that goes with a number. One that Known lacks has ClassOther.
func (n Number) Code() Code {
	e := n.entry()
	return Code{Number: n, SQLState: e.SQLState, Class: e.Class}
}

// Name returns the name that a rule can use for the number, or "".
func (n Number) Name() string { return n.entry().Name }

// String gives all the ways to name the error, as in "1403 ROW_MISSING, SQLSTATE 02000".
func (c Code) String() string {
	text := strconv.Itoa(int(c.Number))
	if name := c.Number.Name(); name != "" {
		text += " " + name
	}
	if c.SQLState != "" {
		text += ", SQLSTATE " + c.SQLState
	}
	if c.Native != "" && c.Native != c.SQLState {
		text += ", native code " + c.Native
	}
	return text
}
