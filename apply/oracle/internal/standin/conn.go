//go:build cgo

package standin

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/godror/godror"
)

type conn struct {
	db   *Database
	link *link
	sid  string
	// inTransaction is set by BeginTx. Otherwise each statement commits.
	inTransaction bool
}

func (c *conn) Prepare(sql string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), sql)
}

func (c *conn) PrepareContext(ctx context.Context, sql string) (driver.Stmt, error) {
	return &stmt{conn: c, sql: sql}, ctx.Err()
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	if c.inTransaction {
		return nil, misuse("already in a transaction")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.inTransaction = true
	_, err := c.db.note("SET TRANSACTION READ WRITE", nil, nil)
	return c, err
}

func (c *conn) Commit() error   { return c.finish("COMMIT") }
func (c *conn) Rollback() error { return c.finish("ROLLBACK") }

func (c *conn) finish(how string) error {
	c.inTransaction = false
	answered, err := c.db.note(how, nil, nil)
	if !answered {
		_, err = c.link.run(how)
	}
	return withoutNumber(err)
}

// withoutNumber reports a lost connection as godror does everywhere but in Exec.
func withoutNumber(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && (e.Number == endOfFile || e.Number == sessionKilled) {
		return driver.ErrBadConn
	}
	return err
}

// Close commits, as logging off from Oracle does.
func (c *conn) Close() error {
	_, _ = c.link.run("COMMIT") // a session that has been killed has nothing to commit
	_ = c.db.end(c.sid)         // and has been ended already
	return nil
}

type stmt struct {
	*conn
	sql     string
	noRetry bool
	ran     bool
}

func (*stmt) Close() error  { return nil }
func (*stmt) NumInput() int { return -1 }

func (*stmt) Exec([]driver.Value) (driver.Result, error) { return nil, misuse("no context") }
func (*stmt) Query([]driver.Value) (driver.Rows, error)  { return nil, misuse("no context") }

func (s *stmt) CheckNamedValue(v *driver.NamedValue) error {
	option, ok := v.Value.(godror.Option)
	if !ok {
		return nil
	}
	// An option can be told only by the name of its closure.
	s.noRetry = s.noRetry || strings.Contains(runtime.FuncForPC(reflect.ValueOf(option).Pointer()).Name(), "NoRetry")
	return driver.ErrRemoveArgument
}

var (
	isDDL   = regexp.MustCompile(`(?i)^\s*(CREATE|DROP|ALTER TABLE|COMMENT|TRUNCATE)\b`)
	killing = regexp.MustCompile(`^ALTER SYSTEM KILL SESSION '(\d+),7,@1' IMMEDIATE$`)
	// toH2 respells what H2 has under another name.
	toH2 = strings.NewReplacer(
		"SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')", "CURRENT_SCHEMA",
		"SYS_CONTEXT('USERENV', 'SID')", "SESSION_ID()",
		"SYS_CONTEXT('USERENV', 'INSTANCE')", "1",
		"username = USER", "username = CURRENT_SCHEMA",
		"SELECT ROWID", "SELECT _ROWID_", "WHERE ROWID", "WHERE _ROWID_",
		"'SYYYY-", "'YYYY-", "WITH LOCAL TIME ZONE", "WITH TIME ZONE", "EMPTY_BLOB()", "X''",
	)
)

func (s *stmt) translated() string {
	return piece.ReplaceAllStringFunc(toH2.Replace(s.sql), func(p string) string {
		if p[0] == ':' {
			return "?"
		}
		return p
	})
}

// admit applies godror's and Oracle's rules to a call.
func (s *stmt) admit(ctx context.Context, args []driver.NamedValue) (rows [][]field, isArray bool, err error) {
	if _, ok := ctx.Deadline(); ok && ctx.Err() == nil {
		return nil, false, misuse("a deadline stays on the connection, as the time-out of later calls")
	}
	binds, err := checkSQL(s.sql)
	if err == nil && binds != len(args) {
		err = &Error{1008, "not all variables bound"}
	}
	if err = errors.Join(ctx.Err(), err); err != nil {
		return nil, false, err
	}
	if rows, isArray, err = spread(args); err == nil && isArray && !s.noRetry {
		err = misuse("without NoRetry, an array's first rows can be run twice")
	}
	return rows, isArray, err
}

// interruptible ends the session with the context.
func (s *stmt) interruptible(ctx context.Context, sql string, args []field) ([]field, error) {
	defer context.AfterFunc(ctx, func() { _ = s.db.end(s.sid) })()
	reply, err := s.link.run(sql, args...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return reply, err
}

// ExecContext runs an array's rows in turn. Those before an error stay applied, and only the total is told.
func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (_ driver.Result, err error) {
	rows, _, err := s.admit(ctx, args)
	if err != nil {
		return nil, err
	}
	if answered, err := s.db.note(s.sql, args, rows); answered {
		return driver.RowsAffected(0), err
	}
	if acted, err := s.actOut(args, rows[0]); acted {
		return driver.RowsAffected(0), err
	}
	if s.ran && isDDL.MatchString(s.sql) {
		return nil, misuse("DDL runs only when it is parsed")
	}
	s.ran = true
	total, sql := 0, s.translated()
	for _, row := range rows {
		reply, err := s.interruptible(ctx, sql, row)
		if err != nil {
			return nil, err
		}
		n, _ := strconv.Atoi(reply[0].text)
		total += n
	}
	if !s.inTransaction {
		_, err = s.link.run("COMMIT")
	}
	if err == nil && isDDL.MatchString(s.sql) {
		err = s.db.administer(refreshScript)
	}
	return driver.RowsAffected(total), err
}

// actOut does what H2 has nothing like.
func (s *stmt) actOut(args []driver.NamedValue, row []field) (bool, error) {
	switch kill := killing.FindStringSubmatch(s.sql); {
	case strings.HasPrefix(s.sql, "ALTER SESSION "):
		return true, nil
	case strings.HasPrefix(s.sql, "BEGIN DBMS_APPLICATION_INFO.SET_MODULE('cairn', :1)"):
		return true, s.db.administer("INSERT INTO modules VALUES (?, 'cairn', ?)", field{'D', s.sid}, row[0])
	case strings.HasPrefix(s.sql, "BEGIN :1 := DBMS_LOCK.REQUEST(id => :2,"):
		*args[0].Value.(sql.Out).Dest.(*int64) = s.db.lock(row[1].text, s.conn)
		return true, nil
	case kill != nil:
		return true, s.db.end(kill[1])
	case isBlock.MatchString(s.sql):
		return true, &Error{6550, "PLS-00201: identifier must be declared"}
	}
	return false, nil
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	binds, isArray, err := s.admit(ctx, args)
	switch {
	case err != nil:
		return nil, err
	case isArray:
		return nil, misuse("a query uses only an array's first row")
	case !s.inTransaction && strings.HasSuffix(s.sql, "FOR UPDATE"):
		return nil, &Error{1002, "fetch out of sequence"}
	}
	if answered, err := s.db.note(s.sql, args, binds); answered {
		return &rows{}, err
	}
	reply, err := s.interruptible(ctx, s.translated(), binds[0])
	if err != nil {
		return nil, withoutNumber(err)
	}
	if reply[0].tag != 'Q' {
		return nil, misuse("not a query")
	}
	width, _ := strconv.Atoi(reply[0].text)
	r := &rows{fields: reply[1+width:]}
	for _, name := range reply[1 : 1+width] {
		r.names = append(r.names, name.text)
	}
	return r, nil
}

type rows struct {
	names  []string
	fields []field
}

func (r *rows) Columns() []string { return r.names }
func (*rows) Close() error        { return nil }

func (r *rows) Next(dest []driver.Value) (err error) {
	if len(r.fields) == 0 {
		return io.EOF
	}
	for i := 0; err == nil && i < len(dest); i++ {
		dest[i], err = fetched(r.fields[i])
	}
	r.fields = r.fields[len(dest):]
	return err
}

// fetched gives godror's types. It cannot tell an empty LOB from NULL.
func fetched(f field) (driver.Value, error) {
	switch {
	case f.tag == 'S':
		return f.text, nil
	case f.text == "":
		return nil, nil
	}
	switch f.tag {
	case 'D':
		return godror.Number(f.text), nil
	case 'R':
		v, err := strconv.ParseFloat(f.text, 32)
		return float32(v), err
	case 'F':
		return strconv.ParseFloat(f.text, 64)
	case 'T':
		return time.Parse(time.RFC3339Nano, f.text)
	}
	return []byte(f.text), nil
}
