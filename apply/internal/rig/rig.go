// Package rig writes rows and statements briefly, for the tests of single targets.
package rig

import (
	"errors"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Session is a connection that fails its test.
type Session struct {
	testing.TB
	apply.Conn
	Target apply.Target
}

// Open connects to a target until the test ends.
func Open(t testing.TB, target apply.Target) *Session {
	conn := Must(target.Connect(t.Context()))
	t.Cleanup(func() { conn.Close() })
	return &Session{t, conn, target}
}

// Another opens a second session.
func (s *Session) Another() *Session { return Open(s.TB, s.Target) }

// Must panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// OK stops the test on an error.
func (s *Session) OK(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Fails stops the test unless err has a number.
func (s *Session) Fails(err error, want errpolicy.Number) {
	s.Helper()
	if e, ok := errors.AsType[*apply.Error](err); !ok || e.Code.Number != want {
		s.Fatalf("got %v, want error %d", err, want)
	}
}

// Misses stops the test unless err is ErrMismatch.
func (s *Session) Misses(err error) {
	s.Helper()
	if !errors.Is(err, apply.ErrMismatch) {
		s.Fatalf("got %v, want a mismatch", err)
	}
}

// Table describes a table of the default schema.
func (s *Session) Table(name string) *apply.Table {
	return Must(s.Describe(s.Context(), trail.Name{Table: name}))
}

// Do writes in the open transaction.
func (s *Session) Do(statements ...apply.Statement) error {
	_, err := s.Write(s.Context(), statements)
	return err
}

// Apply writes in a transaction of its own.
func (s *Session) Apply(statements ...apply.Statement) error {
	s.Helper()
	s.OK(s.Begin(s.Context()))
	if err := s.Do(statements...); err != nil {
		s.OK(s.Rollback(s.Context()))
		return err
	}
	return s.Commit(s.Context())
}

// All returns a table's rows in the order of the first column.
func (s *Session) All(t *apply.Table) (rows []trail.Row) {
	s.Helper()
	s.OK(s.Scan(s.Context(), apply.Scan{Table: t, Columns: First(len(t.Columns)), OrderBy: First(1)}, func(r trail.Row) error {
		rows = append(rows, r)
		return nil
	}))
	return rows
}

// Row takes "NULL" for NULL.
func Row(values ...string) trail.Row {
	r := make(trail.Row, len(values))
	for i, v := range values {
		if r[i] = trail.Text(v); v == "NULL" {
			r[i] = trail.NullValue()
		}
	}
	return r
}

// First returns the first n columns.
func First(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// ByID finds a row by its first column.
var ByID = apply.Where{Match: First(1), Unique: true}

// Keyless finds a row by its first n columns, which may be NULL.
func Keyless(n int) apply.Where { return apply.Where{Guard: First(n)} }

// Insert sets the columns that the first row has.
func Insert(t *apply.Table, rows ...trail.Row) apply.Statement {
	s := apply.Statement{Verb: apply.Insert, Table: t, Set: First(len(rows[0]))}
	for _, r := range rows {
		s.Rows = append(s.Rows, apply.Write{New: r})
	}
	return s
}

// Delete deletes a row for each image.
func Delete(t *apply.Table, where apply.Where, images ...trail.Row) apply.Statement {
	s := apply.Statement{Verb: apply.Delete, Table: t, Where: where}
	for _, r := range images {
		s.Rows = append(s.Rows, apply.Write{Old: r})
	}
	return s
}

// Update takes an old and a new image for each row.
func Update(t *apply.Table, where apply.Where, images ...trail.Row) apply.Statement {
	s := apply.Statement{Verb: apply.Update, Table: t, Where: where, Set: First(len(images[1]))}
	for ; len(images) > 0; images = images[2:] {
		s.Rows = append(s.Rows, apply.Write{Old: images[0], New: images[1]})
	}
	return s
}
