package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	target "github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// The SQLSTATEs that Extract acts on.
const (
	stateLockTimeout  = "55P03"
	stateInUse        = "55006"
	statePrerequisite = "55000"
	stateNoSlotFree   = "53400"
	stateNoTable      = "42P01"
	stateNoObject     = "42704"
	stateDeadlock     = "40P01"
)

// classified is an error in its own words, with the class that apply.ClassOf finds.
type classified struct {
	error
	class errpolicy.Class
}

func (e *classified) Unwrap() []error {
	return []error{&apply.Error{Code: errpolicy.Code{Number: errpolicy.Internal, Class: e.class}, Message: e.Error()}, e.error}
}

// refuse returns an error that only a person can mend.
func refuse(format string, args ...any) error {
	return &classified{fmt.Errorf(format, args...), errpolicy.ClassSetup}
}

// busy returns an error that time may mend.
func busy(format string, args ...any) error {
	return &classified{fmt.Errorf(format, args...), errpolicy.ClassBusy}
}

// refuseAll returns one refusal for all faults, or nil if there are none.
func refuseAll(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return refuse("%s", strings.Join(faults, "\n"))
}

// classify gives an error its class, unless it has one.
func classify(err error) error {
	if _, done := errors.AsType[*classified](err); done || err == nil {
		return err
	}
	return &classified{err, classOf(err)}
}

func classOf(err error) errpolicy.Class {
	switch sqlState(err) {
	case "":
	case stateInUse, stateDeadlock:
		return errpolicy.ClassBusy
	case statePrerequisite, stateNoSlotFree:
		return errpolicy.ClassSetup
	default:
		return apply.ClassOf(target.Classify(err))
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return errpolicy.ClassStorage
	case network, connecting, errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF),
		errors.Is(err, context.DeadlineExceeded), errors.Is(err, pgconn.ErrConnClosed), errors.Is(err, errStreamEnded):
		return errpolicy.ClassConnection
	}
	return errpolicy.ClassOther
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// errOvertaken says that DDL came between a snapshot and the locks that protect it.
var errOvertaken = errors.New("a table was altered while its snapshot was being taken")

// contended says that a step lost to the application's own work, and may be tried again.
func contended(err error) bool {
	state := sqlState(err)
	return state == stateLockTimeout || state == stateNoTable || state == stateDeadlock || errors.Is(err, errOvertaken)
}
