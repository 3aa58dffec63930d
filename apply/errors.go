package apply

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Error is something that a target, or cairn on its behalf, holds against a
// record, a transaction or a session. Its code's class says which.
type Error struct {
	Code errpolicy.Code
	// Message is the database's words.
	Message string
	// Mapping says that the record failed before it reached the database.
	Mapping bool
	// Filter says that a WHERE or FILTER raised it, and so has not let the record pass.
	Filter bool
}

// Errorf returns an error of cairn's own with the given number.
func Errorf(n errpolicy.Number, format string, args ...any) *Error {
	return &Error{Code: n.Code(), Message: fmt.Sprintf(format, args...)}
}

// Setupf returns a fault in the settings. It has no number, so no rule can name it.
func Setupf(format string, args ...any) *Error {
	return &Error{Code: errpolicy.Code{Class: errpolicy.ClassSetup}, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Code.Number == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s (error %s)", e.Message, e.Code)
}

// ClassOf returns the class of the *Error in err's chain, or ClassOther.
func ClassOf(err error) errpolicy.Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code.Class
	}
	return errpolicy.ClassOther
}

// ErrFenced says that another process has taken the group over, or that the
// checkpoint is not where this one left it. Nothing was committed.
var ErrFenced = errors.New("the checkpoint has moved or has a new owner")

// Failure is an error together with its record and the rule that decided it.
// Run returns one when that rule's action is Abend, Suspend or Stop.
type Failure struct {
	Err  *Error
	Rule errpolicy.Rule
	// Txn is the source transaction. Record and Route are nil for an error at commit.
	Txn    *trail.Txn
	Record *trail.Record
	Route  *Route
	// Key shows the row's key, as in "id=7".
	Key string
	// Why explains an abend that the rule itself did not ask for.
	Why string

	// route is Route, or for an error at commit the one whose rule decided.
	route   *route
	changes []Change
}

func (f *Failure) Unwrap() error { return f.Err }

func (f *Failure) Error() string {
	var b strings.Builder
	if f.Record == nil {
		fmt.Fprintf(&b, "commit of the transaction at %s", f.Txn.Start)
	} else {
		fmt.Fprintf(&b, "%s on %s", f.Record.Op, f.Route.TargetName)
		if f.Key != "" {
			fmt.Fprintf(&b, " (%s)", f.Key)
		}
		fmt.Fprintf(&b, " at %s", f.Record.Pos)
	}
	fmt.Fprintf(&b, ", CSN %s: %s", f.Txn.CSN, f.Err)
	if f.Rule.Origin != "" {
		fmt.Fprintf(&b, "; rule at %s", f.Rule.Origin)
	} else if f.Rule.Action == errpolicy.Abend {
		b.WriteString("; no REPERROR rule covers it")
	}
	if f.Why != "" {
		b.WriteString("; " + f.Why)
	}
	return b.String()
}
