package postgres

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// numbers maps SQLSTATEs, and then their two-character classes, to Oracle's numbers.
var numbers = map[string]errpolicy.Number{
	"23505": errpolicy.DuplicateKey, "23P01": errpolicy.DuplicateKey, "23502": errpolicy.NullInserted,
	"23503": errpolicy.ParentMissing, "23001": errpolicy.ChildrenExist, "23514": errpolicy.CheckViolated,
	"23": errpolicy.CheckViolated, "44": errpolicy.CheckViolated,
	"22001": errpolicy.ValueTooLong, "22003": errpolicy.PrecisionLost, "22P02": errpolicy.InvalidNumber,
	"22007": errpolicy.InvalidDate, "22008": errpolicy.DateOutOfRange, "22021": errpolicy.BadCharacter,
	"22P05": errpolicy.BadCharacter, "22": errpolicy.InvalidValue, "54000": errpolicy.InvalidValue,
	"P0002": errpolicy.RowMissing, "02": errpolicy.RowMissing, "P0": errpolicy.UserRaised,
	"42P01": errpolicy.TableMissing, "3F000": errpolicy.TableMissing, "42703": errpolicy.ColumnMissing,
	"42501": errpolicy.NoPrivilege, "42601": errpolicy.Syntax, "42804": errpolicy.TypeMismatch,
	"42883": errpolicy.TypeMismatch, "428C9": errpolicy.GeneratedColumn,
	"40P01": errpolicy.DeadlockDetected, "40001": errpolicy.Serialization,
	"55P03": errpolicy.LockTimeout, "57014": errpolicy.Cancelled, "53200": errpolicy.OutOfMemory,
	"53300": errpolicy.TooManySessions, "53": errpolicy.StorageFull, "58": errpolicy.IOFailure,
	"XX001": errpolicy.Corruption, "XX002": errpolicy.Corruption,
	"57P03": errpolicy.StartingUp, "57": errpolicy.SessionKilled, "25P03": errpolicy.SessionKilled,
	"25P04": errpolicy.SessionKilled, "08": errpolicy.ConnectionLost, "25006": errpolicy.ReadOnly,
	"28": errpolicy.LoginRejected,
}

// Classify turns an error of pgx into an *apply.Error. One that is not the server's counts as a lost connection.
func Classify(err error) error {
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		return classifyServer(cause, apply.Insert)
	}
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return apply.Errorf(errpolicy.NoListener, "%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return apply.Errorf(errpolicy.ConnectionLost, "the connection to PostgreSQL was lost: %v", err)
}

func classifyServer(cause *pgconn.PgError, verb apply.Verb) *apply.Error {
	err := serverError(numberOf(cause, verb), cause.Code, cause.Message)
	if cause.Code == "3D000" {
		err.Code.Class = errpolicy.ClassSetup
	}
	// The detail of these two is the whole row, which belongs in the discard file and not in a log.
	if cause.Detail != "" && cause.Code != "23514" && cause.Code != "23502" {
		err.Message += ": " + cause.Detail
	}
	return err
}

func serverError(number errpolicy.Number, state, message string) *apply.Error {
	code := number.Code()
	code.SQLState, code.Native = state, state
	return &apply.Error{Code: code, Message: message}
}

func numberOf(cause *pgconn.PgError, verb apply.Verb) errpolicy.Number {
	switch state := cause.Code; {
	case state == "23502" && verb == apply.Update:
		return errpolicy.UpdatedToNull
	case state == "23503" && (verb == apply.Delete || strings.HasPrefix(cause.Message, "update or delete")):
		return errpolicy.ChildrenExist
	case state == "23514" && cause.ConstraintName == "":
		return errpolicy.NoPartition
	case state == "0A000" && verb == apply.Truncate:
		return errpolicy.TruncateParent
	case state == "42883" && verb == apply.Call:
		return errpolicy.ProcedureMissing
	}
	if n, ok := numbers[cause.Code]; ok {
		return n
	}
	if n, ok := numbers[cause.Code[:min(2, len(cause.Code))]]; ok {
		return n
	}
	if cause.Routine == "exec_stmt_raise" {
		return errpolicy.UserRaised
	}
	return errpolicy.Internal
}
