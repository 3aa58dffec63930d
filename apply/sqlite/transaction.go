package sqlite

import (
	"context"
	"os"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// transaction is the state of the transaction that the caller believes to be open.
type transaction struct {
	open bool
	// lost is set once SQLite has rolled the transaction back by itself. All
	// work is then refused, since each statement would commit on its own.
	lost error
}

func (c *conn) Begin(ctx context.Context) error {
	return c.call(ctx, func() error { return c.begin(ctx) })
}

func (c *conn) begin(ctx context.Context) error {
	if c.tx.open {
		return apply.Errorf(errpolicy.Internal, "a transaction is already open")
	}
	if now, err := os.Stat(c.path); err != nil || !os.SameFile(now, c.file) {
		return apply.Errorf(errpolicy.ConnectionLost, "SQLite database %s has been moved, removed or replaced", c.path)
	}
	limit := time.NewTimer(busyTimeout)
	defer limit.Stop()
	select {
	case c.turn <- struct{}{}:
	case <-limit.C:
		return apply.Errorf(errpolicy.LockTimeout, "database is locked by another connection of this process")
	case <-ctx.Done():
		return ctx.Err()
	}
	// Nothing interrupts SQLite's own wait, so the waiting is done here.
	c.db.SetBusyTimeout(0)
	defer c.db.SetBusyTimeout(busyTimeout)
	for {
		err := c.lock()
		if err == nil {
			c.tx.open = true
			return nil
		}
		if busy(err) {
			select {
			case <-time.After(2 * time.Millisecond):
				continue
			case <-limit.C:
			case <-ctx.Done():
			}
		}
		<-c.turn
		return err
	}
}

// lock tries once to start a transaction that holds the write lock. The file
// moves to WAL mode only here, so that merely looking at it changes nothing.
func (c *conn) lock() error {
	if !c.durable {
		err := c.each("PRAGMA journal_mode = WAL", func(s *capi.Stmt) error {
			if mode := s.Column(0).Bytes; mode != "wal" {
				return apply.Setupf("SQLite database %s cannot use a write-ahead log; its journal mode stays %s", c.path, mode)
			}
			return nil
		})
		if err != nil {
			return err
		}
		c.durable = true
	}
	return c.each("BEGIN IMMEDIATE", nil)
}

// noteFailure notices an error that took the whole transaction with it.
func (c *conn) noteFailure(cause error) {
	if !c.tx.open || c.tx.lost != nil || c.db.InTransaction() {
		return
	}
	c.tx.lost = cause
	if apply.ClassOf(cause) == errpolicy.ClassRecord {
		c.tx.lost = apply.Errorf(errpolicy.Internal,
			"SQLite rolled the whole transaction back, so the record cannot be passed over; "+
				"use ABORT instead of ROLLBACK in triggers and queries: %v", cause)
	}
}

// within runs work in the caller's transaction, or without one if none is open.
func (c *conn) within(ctx context.Context, work func() error) error {
	if c.tx.lost != nil {
		return c.tx.lost
	}
	return c.call(ctx, work)
}

// writing runs work in the caller's transaction, or in one of its own.
func (c *conn) writing(ctx context.Context, work func() error) error {
	if c.tx.open {
		return c.within(ctx, work)
	}
	if err := c.Begin(ctx); err != nil {
		return err
	}
	defer c.rollback() //nolint:errcheck // the work's own error is the one to report
	if err := c.within(ctx, work); err != nil {
		return err
	}
	return c.Commit(ctx)
}

func (c *conn) control(ctx context.Context, sql string) error {
	if !c.tx.open {
		return apply.Errorf(errpolicy.Internal, "%s outside a transaction", sql)
	}
	return c.within(ctx, func() error { return c.each(sql, nil) })
}

// One name serves all savepoints, since SQLite takes it to mean the innermost.
func (c *conn) Savepoint(ctx context.Context) error { return c.control(ctx, "SAVEPOINT cairn") }

func (c *conn) Release(ctx context.Context) error { return c.control(ctx, "RELEASE cairn") }

func (c *conn) Undo(ctx context.Context) error {
	if err := c.control(ctx, "ROLLBACK TO cairn"); err != nil {
		return err
	}
	c.forgetUncommittedSchema()
	return c.Release(ctx)
}

func (c *conn) Commit(ctx context.Context) error {
	if err := c.control(ctx, "COMMIT"); err != nil {
		_ = c.rollback() // the commit's error is the one to report
		return err
	}
	c.endTransaction()
	return nil
}

// Rollback works even after the context has ended, so that the lock is let go.
func (c *conn) Rollback(context.Context) error { return c.classify(c.rollback()) }

func (c *conn) rollback() error {
	if !c.tx.open {
		return nil
	}
	if c.db.InTransaction() {
		if err := c.db.Exec("ROLLBACK"); err != nil {
			return err
		}
	}
	c.forgetUncommittedSchema()
	c.endTransaction()
	return nil
}

// forgetUncommittedSchema is needed because a later change to the schema would reuse its version.
func (c *conn) forgetUncommittedSchema() {
	if c.schema != nil && c.schema.uncommitted {
		c.schema, c.fresh = nil, 0
	}
}

func (c *conn) endTransaction() {
	if c.tx.open {
		<-c.turn
	}
	if c.schema != nil {
		c.schema.uncommitted = false
	}
	c.tx = transaction{}
}
