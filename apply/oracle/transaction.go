//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"strconv"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// transaction is what the caller has asked for, and how much of it Oracle has been told.
type transaction struct {
	open    bool
	started driver.Tx
	// savepoints are open, and the outermost sent of them have been set.
	savepoints, sent int
}

func (c *conn) Begin(context.Context) error {
	if c.tx.open {
		return apply.Errorf(errpolicy.Internal, "a transaction is already open")
	}
	c.tx.open = true
	return nil
}

// catchUp sends what Begin and Savepoint have put off. Until then godror would commit each statement.
func (c *conn) catchUp(ctx context.Context) error {
	if c.closed {
		return classify(driver.ErrBadConn)
	}
	if c.tx.open && c.tx.started == nil {
		inner, release := withoutDeadline(ctx)
		defer release()
		started, err := c.raw.BeginTx(inner, driver.TxOptions{})
		if err != nil {
			return classify(err)
		}
		c.tx.started = started
	}
	for ; c.tx.sent < c.tx.savepoints; c.tx.sent++ {
		if err := c.execOnce(ctx, "SAVEPOINT "+savepointName(c.tx.sent+1)); err != nil {
			return err
		}
	}
	return nil
}

// savepointName goes by depth. Oracle cannot release a savepoint, but using its name again moves it.
func savepointName(depth int) string { return "cairn_" + strconv.Itoa(depth) }

func (c *conn) Savepoint(context.Context) error {
	if !c.tx.open {
		return apply.Errorf(errpolicy.Internal, "a savepoint needs a transaction")
	}
	c.tx.savepoints++
	return nil
}

func (c *conn) Release(context.Context) error {
	if c.tx.savepoints == 0 {
		return apply.Errorf(errpolicy.Internal, "no savepoint is open")
	}
	c.tx.savepoints--
	c.tx.sent = min(c.tx.sent, c.tx.savepoints)
	return nil
}

func (c *conn) Undo(ctx context.Context) error {
	if c.tx.sent > 0 && c.tx.sent == c.tx.savepoints {
		if err := c.execOnce(ctx, "ROLLBACK TO SAVEPOINT "+savepointName(c.tx.sent)); err != nil {
			return err
		}
	}
	return c.Release(ctx)
}

func (c *conn) Commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		_ = c.Rollback(ctx) // the context's error is the one to report
		return err
	}
	started := c.tx.started
	c.tx = transaction{}
	if started == nil {
		return nil
	}
	err := classify(started.Commit())
	if err == nil || apply.ClassOf(err) == errpolicy.ClassConnection {
		return err
	}
	// Only a session that still answers shows that the commit failed, and not just its reply.
	if errRollback := started.Rollback(); errRollback != nil {
		return apply.Errorf(errpolicy.ConnectionLost, "the session ended during a commit: %v", err)
	}
	return err
}

func (c *conn) Rollback(context.Context) error {
	started := c.tx.started
	c.tx = transaction{}
	if started == nil {
		return nil
	}
	return classify(started.Rollback())
}
