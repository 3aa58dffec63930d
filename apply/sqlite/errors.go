package sqlite

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	lib "modernc.org/sqlite/lib"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// numbers maps extended result codes, and failing that primary ones, to error numbers.
var numbers = map[int]errpolicy.Number{
	lib.SQLITE_CONSTRAINT_PRIMARYKEY: errpolicy.DuplicateKey,
	lib.SQLITE_CONSTRAINT_UNIQUE:     errpolicy.DuplicateKey,
	lib.SQLITE_CONSTRAINT_ROWID:      errpolicy.DuplicateKey,
	lib.SQLITE_CONSTRAINT_NOTNULL:    errpolicy.NullInserted,
	lib.SQLITE_CONSTRAINT_FOREIGNKEY: errpolicy.ParentMissing,
	lib.SQLITE_CONSTRAINT_TRIGGER:    errpolicy.UserRaised,
	lib.SQLITE_CONSTRAINT_DATATYPE:   errpolicy.InvalidNumber,
	lib.SQLITE_CONSTRAINT:            errpolicy.CheckViolated,
	lib.SQLITE_MISMATCH:              errpolicy.InvalidNumber,
	lib.SQLITE_TOOBIG:                errpolicy.ValueTooLong,
	lib.SQLITE_BUSY_SNAPSHOT:         errpolicy.Serialization,
	lib.SQLITE_SCHEMA:                errpolicy.Serialization,
	lib.SQLITE_BUSY:                  errpolicy.LockTimeout,
	lib.SQLITE_LOCKED:                errpolicy.LockTimeout,
	lib.SQLITE_PROTOCOL:              errpolicy.LockTimeout,
	lib.SQLITE_INTERRUPT:             errpolicy.Cancelled,
	lib.SQLITE_NOMEM:                 errpolicy.OutOfMemory,
	lib.SQLITE_FULL:                  errpolicy.StorageFull,
	lib.SQLITE_IOERR:                 errpolicy.IOFailure,
	lib.SQLITE_CORRUPT:               errpolicy.Corruption,
	lib.SQLITE_READONLY_DBMOVED:      errpolicy.ConnectionLost,
	lib.SQLITE_READONLY:              errpolicy.NoPrivilege,
	lib.SQLITE_PERM:                  errpolicy.NoPrivilege,
	lib.SQLITE_AUTH:                  errpolicy.NoPrivilege,
	lib.SQLITE_CANTOPEN:              errpolicy.NoPrivilege,
}

// wordings tell apart the errors that share one result code.
var wordings = []struct {
	code   int
	words  string
	number errpolicy.Number
}{
	{lib.SQLITE_CONSTRAINT_TRIGGER, "FOREIGN KEY constraint failed", errpolicy.ChildrenExist}, // RESTRICT
	{lib.SQLITE_ERROR, "no such table", errpolicy.TableMissing},
	{lib.SQLITE_ERROR, "no such column", errpolicy.ColumnMissing},
	{lib.SQLITE_ERROR, "has no column named", errpolicy.ColumnMissing},
	{lib.SQLITE_ERROR, "generated column", errpolicy.GeneratedColumn},
	{lib.SQLITE_ERROR, "syntax error", errpolicy.Syntax},
	{lib.SQLITE_ERROR, "incomplete input", errpolicy.Syntax},
	{lib.SQLITE_ERROR, "unrecognized token", errpolicy.Syntax},
	{lib.SQLITE_ERROR, "integer overflow", errpolicy.NumericOverflow},
	{lib.SQLITE_ERROR, "malformed JSON", errpolicy.InvalidValue},
}

func primary(code int) int { return code & 0xff }

func busy(err error) bool {
	e, ok := errors.AsType[*capi.Error](err)
	return ok && primary(e.Code) == lib.SQLITE_BUSY
}

// nativeError gives a result code its number.
func nativeError(code int, message string) *apply.Error {
	n, ok := numbers[code]
	if !ok {
		if n, ok = numbers[primary(code)]; !ok {
			n = errpolicy.Internal
		}
	}
	for _, w := range wordings {
		if w.code == code && strings.Contains(message, w.words) {
			n = w.number
			break
		}
	}
	err := &apply.Error{Code: n.Code(), Message: message}
	err.Code.Native = strconv.Itoa(code)
	return err
}

// classify turns SQLite's errors into *apply.Error, and leaves others alone.
func (t *target) classify(err error) error {
	e, ok := errors.AsType[*capi.Error](err)
	if !ok {
		return err
	}
	out := nativeError(e.Code, e.Message)
	if e.Code == lib.SQLITE_NOTADB {
		out.Code.Class = errpolicy.ClassSetup
	}
	if class := out.Code.Class; class != errpolicy.ClassRecord && class != errpolicy.ClassOther {
		out.Message = t.path + ": " + out.Message
	}
	return out
}

// refine tells apart the numbers that depend on what the statement did.
func refine(err error, s *apply.Statement) error {
	e, ok := errors.AsType[*apply.Error](err)
	if !ok {
		return err
	}
	n := e.Code.Number
	switch {
	case n == errpolicy.NullInserted && s.Verb == apply.Update:
		n = errpolicy.UpdatedToNull
	case n == errpolicy.ParentMissing && s.Verb != apply.Insert && !setsForeignKey(s):
		n = errpolicy.ChildrenExist
	default:
		return err
	}
	code := n.Code()
	code.Native = e.Code.Native
	return &apply.Error{Code: code, Message: e.Message}
}

// setsForeignKey reports whether an update gives a foreign key's column a new value.
func setsForeignKey(s *apply.Statement) bool {
	if s.Verb != apply.Update {
		return false
	}
	for _, key := range s.Table.References {
		for _, c := range key.Child.Columns {
			i := s.Table.Column(c.Name)
			if slices.Contains(s.Set, i) && slices.ContainsFunc(s.Rows, func(w apply.Write) bool { return w.Old.At(i) != w.New.At(i) }) {
				return true
			}
		}
	}
	return false
}

func fileError(action string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return apply.Errorf(errpolicy.StorageFull, "%s: %v", action, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return apply.Setupf("%s: %v", action, err)
	}
	return apply.Errorf(errpolicy.IOFailure, "%s: %v", action, err)
}
