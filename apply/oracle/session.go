//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/godror/godror"

	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
)

// cachedStatements stays well below OPEN_CURSORS, which is often 300, and of
// which the client library's own cache takes a share.
const cachedStatements = 150

// session is a connection at the level of database/sql/driver. database/sql
// would add a pool, retries on a lost connection and rollbacks of its own.
type session struct {
	raw        connection
	statements *rowsql.Cache[statement]
	closed     bool
}

type connection interface {
	driver.ConnPrepareContext
	driver.ConnBeginTx
	io.Closer
}

type statement interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	driver.NamedValueChecker
	io.Closer
}

// dial connects aside, because godror does not heed the context while it does.
func dial(ctx context.Context, connector driver.Connector) (*session, error) {
	type outcome struct {
		raw driver.Conn
		err error
	}
	done := make(chan outcome)
	go func() {
		raw, err := connector.Connect(ctx)
		select {
		case done <- outcome{raw, err}:
		case <-ctx.Done():
			if err == nil {
				raw.Close()
			}
		}
	}()
	select {
	case o := <-done:
		if o.err != nil {
			return nil, classify(o.err)
		}
		return &session{raw: o.raw.(connection), statements: rowsql.NewCache(cachedStatements, func(s statement) { s.Close() })}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *session) close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	s.statements.Clear()
	return classify(s.raw.Close())
}

func (s *session) prepare(ctx context.Context, sql string) (statement, error) {
	if s.closed {
		return nil, classify(driver.ErrBadConn)
	}
	prepared, err := s.raw.PrepareContext(ctx, sql)
	if err != nil {
		return nil, classify(err)
	}
	stmt := prepared.(statement)
	// This is how godror takes an option. Left to retry, it would run an array's first rows twice.
	_ = stmt.CheckNamedValue(&driver.NamedValue{Value: godror.NoRetry()})
	return stmt, nil
}

// prepared returns the cached statement of a shape.
func (s *session) prepared(ctx context.Context, shape rowsql.Shape, sql func() string) (statement, error) {
	return s.statements.Get(shape, func() (statement, error) { return s.prepare(ctx, sql()) })
}

func (s *session) preparedText(ctx context.Context, sql string) (statement, error) {
	return s.prepared(ctx, rowsql.ShapeOf(nil, sql), func() string { return sql })
}

// execOnce does not keep its statement. DDL must not be kept, as Oracle runs it only when it parses it.
func (s *session) execOnce(ctx context.Context, sql string, args ...driver.Value) error {
	stmt, err := s.prepare(ctx, sql)
	if err != nil {
		return err
	}
	defer stmt.Close()
	_, err = exec(ctx, stmt, args)
	return err
}

func positional(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, v := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: v}
	}
	return named
}

// withoutDeadline returns a context that ends with ctx but shows no deadline.
// godror would make one the connection's time-out, and leave it set for later calls.
func withoutDeadline(ctx context.Context) (context.Context, func()) {
	if _, ok := ctx.Deadline(); !ok || ctx.Err() != nil {
		return ctx, func() {}
	}
	inner, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	return inner, func() {
		stop()
		cancel()
	}
}

// exec returns the rows written, in all.
func exec(ctx context.Context, stmt statement, args []driver.Value) (int, error) {
	inner, release := withoutDeadline(ctx)
	defer release()
	result, err := stmt.ExecContext(inner, positional(args))
	switch {
	case err != nil && ctx.Err() != nil:
		return 0, ctx.Err()
	case err != nil:
		return 0, classify(err)
	case result == nil: // godror could not get the count, and dropped the error
		return 0, classify(driver.ErrBadConn)
	}
	n, err := result.RowsAffected()
	return int(n), classify(err)
}

// errEnough ends a query early, without failing it.
var errEnough = errors.New("no more rows are wanted")

// query calls visit on each row, whose slice it reuses, and returns the columns' names.
func query(ctx context.Context, stmt statement, args []driver.Value, visit func(fields) error) ([]string, error) {
	inner, release := withoutDeadline(ctx)
	defer release()
	rows, err := stmt.QueryContext(inner, positional(args))
	var names []string
	if err == nil {
		defer rows.Close()
		names = rows.Columns()
	}
	row := make(fields, len(names))
	for err == nil {
		if err = rows.Next(row); err != nil {
			break
		}
		if err := visit(row); errors.Is(err, errEnough) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == io.EOF: //nolint:errorlint // only a bare EOF is the end of the rows; a wrapped one is a broken connection
		return names, nil
	}
	return nil, classify(err)
}

// lookUp runs a query on the dictionary.
func (s *session) lookUp(ctx context.Context, sql string, visit func(fields), args ...driver.Value) error {
	stmt, err := s.preparedText(ctx, sql)
	if err != nil {
		return err
	}
	_, err = query(ctx, stmt, args, func(r fields) error {
		visit(r)
		return nil
	})
	return err
}
