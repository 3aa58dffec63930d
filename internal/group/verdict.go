package group

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// setupError is a fault in a group's settings, or in what a command was given.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

func setup(err error) error { return setupError{err} }

// ownedError says that another process has an Extract's trail or slot.
type ownedError struct{ error }

func (e ownedError) Unwrap() error { return e.error }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// verdict returns the condition that an error puts a group in. The message
// says what the group waits for, or what to do next.
func verdict(g Group, err error) Condition {
	state, substate, advice := judge(g.Name, err)
	message := err.Error()
	if is[param.Problems](err) {
		message = strings.ReplaceAll(message, "\n", " | ")
	}
	if advice != "" {
		message += ". " + advice
	}
	return Condition{State: state, Substate: substate, Message: logging.Escape(message)}
}

func judge(name string, err error) (_ State, _ Substate, advice string) {
	const retrying = "The group tries again until this passes."
	restart := fmt.Sprintf("Mend that, then run 'cairn start %s'.", name)
	failure, decided := errors.AsType[*apply.Failure](err)
	missing, _ := errors.AsType[*trail.MissingFileError](err)
	damage, _ := errors.AsType[*trail.DamageError](err)
	misplaced, _ := errors.AsType[*trail.PositionError](err)
	class := apply.ClassOf(err)
	switch {
	case decided && failure.Rule.Action != errpolicy.Suspend && failure.Rule.Action != errpolicy.Stop:
		return Abended, "", abendAdvice(name, failure)
	case errors.Is(err, apply.ErrFenced), is[ownedError](err):
		return Standby, "", "This process takes over when the group is free."
	case class == errpolicy.ClassCredentials:
		return InError, PasswordRequired, restart
	case class == errpolicy.ClassSetup, is[setupError](err), is[*trail.VersionError](err):
		return InError, Misconfigured, ""
	case class == errpolicy.ClassStorage, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return Suspended, Storage, retrying
	case class == errpolicy.ClassConnection:
		return Suspended, Disconnected, retrying
	case class == errpolicy.ClassBusy, class == errpolicy.ClassDeadlock:
		return Suspended, Busy, retrying
	case missing != nil:
		return Suspended, Logger, gapAdvice(name, missing)
	case damage != nil:
		return Abended, "", fmt.Sprintf("Restore the file and run 'cairn start %s'. 'cairn trail verify' shows how far it is sound, "+
			"and %s gives up the rest of it.", name, alterTo(name, damage.Pos.Seqno+1))
	case misplaced != nil:
		return Abended, "", positionAdvice(name, misplaced)
	case errors.Is(err, fs.ErrPermission):
		return InError, Misconfigured, restart
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return Suspended, Logger, retrying
	}
	return Abended, "", restart
}

func abendAdvice(name string, f *apply.Failure) string {
	advice := fmt.Sprintf("Every earlier transaction is committed. Mend the target and run 'cairn start %s'", name)
	if f.Rule.Origin == "" && f.Why == "" {
		advice += fmt.Sprintf("; or first add a rule such as REPERROR (%d, DISCARD)", f.Err.Code.Number)
	}
	return advice + fmt.Sprintf("; or set this transaction aside with 'cairn start %s --skip-transaction'.", name)
}

func gapAdvice(name string, e *trail.MissingFileError) string {
	const resumes = "The group resumes if the file comes back."
	if e.First.Path == "" || e.First.Seqno < e.Seqno {
		return resumes
	}
	return fmt.Sprintf("%s To skip the gap, and lose its changes, stop the group and run %s "+
		"(ALTER REPLICAT %s, EXTSEQNO %d, EXTRBA 0).", resumes, alterTo(name, e.First.Seqno), strings.ToUpper(name), e.First.Seqno)
}

func positionAdvice(name string, e *trail.PositionError) string {
	switch {
	case e.Sequel > 0:
		return fmt.Sprintf("Its writer has gone on in a new file, so do not put a copy back. Run %s and 'cairn start %s'; "+
			"transactions that the group has applied are passed over.", alterTo(name, e.Sequel), name)
	case e.Cut:
		return fmt.Sprintf("Restore the file before its writer starts again, and run 'cairn start %s'. "+
			"With no copy, start the writer and then the group, which will name the position to move to.", name)
	}
	return fmt.Sprintf("If the file is an old copy, put the newest in its place. "+
		"Otherwise move the group with 'cairn alter %s'.", name)
}

func alterTo(name string, seqno int64) string {
	return fmt.Sprintf("'cairn alter %s --seqno %d --rba 0'", name, seqno)
}

// standingBy is the condition of a process that waits for another.
func standingBy(other apply.PublishedState) Condition {
	message := fmt.Sprintf("waiting for %s, which owns the group and is %s", other.Owner, other.Status)
	if silence := time.Since(other.Updated); silence > 3*apply.BeatInterval {
		message += fmt.Sprintf(", but has been silent for %s", silence.Truncate(time.Second))
	}
	return Condition{State: Standby, Message: logging.Escape(message)}
}

// NeedsSetup reports whether an error is of the kind that puts a group in ERROR.
func NeedsSetup(err error) bool {
	if end, ok := errors.AsType[*EndError](err); ok {
		return end.State == InError
	}
	state, _, _ := judge("", err)
	return state == InError
}
