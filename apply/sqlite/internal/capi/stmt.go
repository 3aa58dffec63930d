package capi

import (
	"math"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Class is a storage class.
type Class uint8

// The storage classes.
const (
	Null Class = iota
	Integer
	Real
	Text
	Blob
)

// Value is a value as SQLite stores it. Only its class's field is set.
type Value struct {
	Class Class
	Int   int64
	Real  float64
	// Bytes holds a Text or a Blob.
	Bytes string
}

// Stmt is a prepared statement.
type Stmt struct {
	db     *DB
	handle uintptr
	// room holds short bound texts until Reset, which saves an allocation for each.
	room uintptr
	used int
}

const roomSize = 16 << 10

// Prepare compiles the first statement of sql, which must have one.
func (db *DB) Prepare(sql string) (*Stmt, error) {
	text := db.push(sql)
	defer db.pop(sql)
	out := db.tls.Alloc(slot)
	defer db.tls.Free(slot)
	if err := db.check(lib.Xsqlite3_prepare_v2(db.tls, db.handle, text, -1, out, 0)); err != nil {
		return nil, err
	}
	if pointerAt(out) == 0 {
		return nil, &Error{Code: lib.SQLITE_ERROR, Message: "the statement is empty"}
	}
	return &Stmt{db: db, handle: pointerAt(out)}, nil
}

// Close frees the statement.
func (s *Stmt) Close() {
	lib.Xsqlite3_finalize(s.db.tls, s.handle)
	libc.Xfree(s.db.tls, s.room)
	s.handle, s.room = 0, 0
}

// Bind gives a value to placeholder n, counted from 1, until Reset.
func (s *Stmt) Bind(n int, v Value) error {
	tls, i := s.db.tls, int32(n)
	switch v.Class {
	case Null:
		return s.db.check(lib.Xsqlite3_bind_null(tls, s.handle, i))
	case Integer:
		return s.db.check(lib.Xsqlite3_bind_int64(tls, s.handle, i, v.Int))
	case Real:
		return s.db.check(lib.Xsqlite3_bind_double(tls, s.handle, i, v.Real))
	}
	size := len(v.Bytes)
	if size >= math.MaxInt32 {
		return &Error{Code: lib.SQLITE_TOOBIG, Message: "string or blob too big"}
	}
	if s.room == 0 {
		s.room = libc.Xmalloc(tls, roomSize)
	}
	p, lifetime := s.room+uintptr(s.used), uintptr(static)
	if s.room != 0 && size < roomSize-s.used {
		s.used += size
	} else {
		if p = lib.Xsqlite3_malloc(tls, int32(size+1)); p == 0 {
			return &Error{Code: lib.SQLITE_NOMEM, Message: "out of memory"}
		}
		defer lib.Xsqlite3_free(tls, p)
		lifetime = transient
	}
	copy(libc.GoBytes(p, size), v.Bytes)
	if v.Class == Blob {
		return s.db.check(lib.Xsqlite3_bind_blob(tls, s.handle, i, p, int32(size), lifetime))
	}
	return s.db.check(lib.Xsqlite3_bind_text(tls, s.handle, i, p, int32(size), lifetime))
}

// SQLITE_STATIC and SQLITE_TRANSIENT.
const (
	static    = 0
	transient = ^uintptr(0)
)

// Step runs the statement to its next row, and reports whether there is one.
func (s *Stmt) Step() (bool, error) {
	rc := lib.Xsqlite3_step(s.db.tls, s.handle)
	if rc == lib.SQLITE_ROW || rc == lib.SQLITE_DONE {
		return rc == lib.SQLITE_ROW, nil
	}
	return false, s.db.check(rc)
}

// Reset ends a run and forgets its values. It must follow every run.
func (s *Stmt) Reset() {
	lib.Xsqlite3_reset(s.db.tls, s.handle)
	lib.Xsqlite3_clear_bindings(s.db.tls, s.handle)
	s.used = 0
}

// Work returns the virtual machine's steps since the last call.
func (s *Stmt) Work() int {
	return int(lib.Xsqlite3_stmt_status(s.db.tls, s.handle, lib.SQLITE_STMTSTATUS_VM_STEP, 1))
}

// Columns returns the number of columns in the result.
func (s *Stmt) Columns() int { return int(lib.Xsqlite3_column_count(s.db.tls, s.handle)) }

// ColumnName returns the name of result column i, counted from 0.
func (s *Stmt) ColumnName(i int) string {
	return libc.GoString(lib.Xsqlite3_column_name(s.db.tls, s.handle, int32(i)))
}

// Column returns a value of the current row.
func (s *Stmt) Column(i int) Value {
	tls, n := s.db.tls, int32(i)
	var p uintptr
	class := Text
	switch lib.Xsqlite3_column_type(tls, s.handle, n) {
	case lib.SQLITE_NULL:
		return Value{}
	case lib.SQLITE_INTEGER:
		return Value{Class: Integer, Int: lib.Xsqlite3_column_int64(tls, s.handle, n)}
	case lib.SQLITE_FLOAT:
		return Value{Class: Real, Real: lib.Xsqlite3_column_double(tls, s.handle, n)}
	case lib.SQLITE_BLOB:
		p, class = lib.Xsqlite3_column_blob(tls, s.handle, n), Blob
	default:
		p = lib.Xsqlite3_column_text(tls, s.handle, n)
	}
	return Value{Class: class, Bytes: string(libc.GoBytes(p, int(lib.Xsqlite3_column_bytes(tls, s.handle, n))))}
}

// ReadOnly reports whether the statement writes nothing.
func (s *Stmt) ReadOnly() bool { return lib.Xsqlite3_stmt_readonly(s.db.tls, s.handle) != 0 }
