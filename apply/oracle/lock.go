//go:build cgo

package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// action is the ACTION by which V$SESSION shows the group's sessions. Oracle keeps 32 bytes of it.
func (c *conn) action() string {
	name := strings.ToLower(c.Group)
	if len(name) <= 32 {
		return name
	}
	return fmt.Sprintf("%s~%08x", strings.ToValidUTF8(name[:23], ""), crc32.ChecksumIEEE([]byte(name)))
}

// The results of DBMS_LOCK.REQUEST that mean that the session has the lock.
const (
	lockGranted     = 0
	lockAlreadyOurs = 4
)

// Claim reports false if the user may not call DBMS_LOCK. Two groups whose
// names give one number only leave each other to wait for the lease.
func (c *conn) Claim(ctx context.Context) (bool, error) {
	id := int64(crc32.ChecksumIEEE([]byte("cairn "+strings.ToLower(c.Group))) % (1 << 30))
	result := int64(-1)
	err := c.execOnce(ctx, "BEGIN :1 := DBMS_LOCK.REQUEST(id => :2, lockmode => 6, timeout => 0, release_on_commit => FALSE); END;",
		sql.Out{Dest: &result}, id)
	if is(err, errpolicy.ProcedureMissing, errpolicy.NoPrivilege) {
		return false, nil
	}
	return err == nil && (result == lockGranted || result == lockAlreadyOurs), err
}

// Errors of KILL SESSION that mean that the session has ended, or soon will.
const (
	noSuchSession = 30
	markedForKill = 31
)

// Evict does nothing unless the user may read GV$SESSION and ALTER SYSTEM.
func (c *conn) Evict(ctx context.Context) error {
	var sessions []string
	err := c.lookUp(ctx, `SELECT sid, serial#, inst_id FROM gv$session
WHERE module = 'cairn' AND action = :1 AND username = USER
AND NOT (sid = SYS_CONTEXT('USERENV', 'SID') AND inst_id = SYS_CONTEXT('USERENV', 'INSTANCE'))`, func(r fields) {
		sessions = append(sessions, fmt.Sprintf("%d,%d,@%d", r.number(0), r.number(1), r.number(2)))
	}, c.action())
	for i := 0; err == nil && i < len(sessions); i++ {
		if err = c.execOnce(ctx, "ALTER SYSTEM KILL SESSION '"+sessions[i]+"' IMMEDIATE"); is(err, noSuchSession, markedForKill) {
			err = nil
		}
	}
	if is(err, errpolicy.TableMissing, errpolicy.NoPrivilege) {
		return nil
	}
	return err
}

// is reports whether err has one of some numbers.
func is(err error, numbers ...errpolicy.Number) bool {
	e, ok := errors.AsType[*apply.Error](err)
	return ok && slices.Contains(numbers, e.Code.Number)
}
