package group

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

func TestLife(t *testing.T) {
	var l Life
	now := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	for i, step := range []struct {
		state         State
		active, fault bool
		failures      int
	}{
		{Starting, true, false, 0},
		{Standby, true, false, 0},
		{Running, true, false, 0},
		{Suspended, true, true, 0},
		{Abended, false, true, 1},
		{Starting, true, false, 1},
		{InError, false, true, 1},
		{Starting, true, false, 1},
		{Aborted, false, true, 2},
		{Broken, false, true, 2},
		{Starting, true, false, 0},
		{Abended, false, true, 1},
		{Stopped, false, false, 0},
	} {
		now = now.Add(time.Minute)
		l = l.enter(Condition{State: step.state}, now)
		if l.Active != step.active || l.Error != step.fault || l.Failures != step.failures || !l.Since.Equal(now) {
			t.Errorf("step %d: got %+v", i, l)
		}
		if l.Started.Equal(now) != (step.state == Starting) {
			t.Errorf("step %d: started at %s", i, l.Started)
		}
		if gone := l.vanish(7, now); l.Active && (gone.State != Aborted || gone.Failures != l.Failures+1) || !l.Active && gone != l {
			t.Errorf("step %d: without its process it is %+v", i, gone)
		}
	}
}

func TestVerdict(t *testing.T) {
	failure := func(n errpolicy.Number, action errpolicy.Action) error {
		return &apply.Failure{Err: apply.Errorf(n, "words"), Rule: errpolicy.Rule{Action: action}, Txn: &trail.Txn{}}
	}
	for _, c := range []struct {
		err   error
		label string
	}{
		{apply.Errorf(errpolicy.NoListener, "refused"), "SUSPENDED/DISCONNECTED"},
		{apply.Errorf(errpolicy.LoginRejected, "no"), "ERROR/PASSWORD-REQUIRED"},
		{failure(errpolicy.NoPrivilege, errpolicy.Stop), "ERROR/MISCONFIGURED"},
		{failure(errpolicy.StorageFull, errpolicy.Suspend), "SUSPENDED/STORAGE"},
		{failure(errpolicy.StorageFull, errpolicy.Abend), "ABENDED"},
		{failure(errpolicy.LockTimeout, errpolicy.Suspend), "SUSPENDED/BUSY"},
		{failure(errpolicy.DeadlockDetected, errpolicy.TransAbort), "ABENDED"},
		{apply.ErrFenced, "STANDBY"},
		{&trail.MissingFileError{}, "SUSPENDED/LOGGER"},
		{&trail.DamageError{}, "ABENDED"},
		{&fs.PathError{Err: syscall.ENOSPC}, "SUSPENDED/STORAGE"},
		{&fs.PathError{Err: syscall.ESTALE}, "SUSPENDED/LOGGER"},
		{&fs.PathError{Err: syscall.EACCES}, "ERROR/MISCONFIGURED"},
	} {
		got := verdict(Group{Name: "rep1"}, fmt.Errorf("two\nlines: %w", c.err))
		if got.Label() != c.label || strings.Contains(got.Message, "\n") {
			t.Errorf("%v gives %+v, want %s", c.err, got, c.label)
		}
	}
}
