// Package capi is the part of SQLite's C interface that the target needs.
//
// The database/sql driver cannot switch triggers off, hides a column's
// collation, turns some text into times, and allocates for each value. This
// package calls the same library directly. A DB and its statements are for one
// goroutine at a time, except Interrupt.
package capi

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"time"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // initialises the library
	lib "modernc.org/sqlite/lib"
)

// Error is an extended result code, with SQLite's words.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// DB is a connection.
type DB struct {
	tls *libc.TLS
	// closing keeps Interrupt from a handle that Close is freeing.
	closing sync.Mutex
	handle  uintptr
}

// slot is the room for one pointer or variadic argument.
const slot = 8

func pointerAt(p uintptr) uintptr {
	if bits.UintSize == 32 {
		return uintptr(binary.NativeEndian.Uint32(libc.GoBytes(p, 4)))
	}
	return uintptr(binary.NativeEndian.Uint64(libc.GoBytes(p, 8)))
}

// Open opens a database that exists, or with ":memory:" a private one.
func Open(path string) (*DB, error) {
	db := &DB{tls: libc.NewTLS()}
	name, out := db.push(path), db.tls.Alloc(slot)
	flags := int32(lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_EXRESCODE)
	rc := lib.Xsqlite3_open_v2(db.tls, name, out, flags, 0)
	db.handle = pointerAt(out)
	db.tls.Free(slot)
	db.pop(path)
	if err := db.check(rc); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// push copies text to the library's stack, from which pop takes it.
func (db *DB) push(text string) uintptr {
	p := db.tls.Alloc(len(text) + 1)
	room := libc.GoBytes(p, len(text)+1)
	room[copy(room, text)] = 0
	return p
}

func (db *DB) pop(text string) { db.tls.Free(len(text) + 1) }

func (db *DB) check(rc int32) error {
	if rc == lib.SQLITE_OK {
		return nil
	}
	return &Error{Code: int(rc), Message: libc.GoString(lib.Xsqlite3_errmsg(db.tls, db.handle))}
}

// Close rolls back what is open. All statements must have been closed.
func (db *DB) Close() {
	db.closing.Lock()
	defer db.closing.Unlock()
	lib.Xsqlite3_close_v2(db.tls, db.handle)
	db.handle = 0
	db.tls.Close()
}

// Interrupt ends the running statement, if there is one.
func (db *DB) Interrupt() {
	db.closing.Lock()
	defer db.closing.Unlock()
	if db.handle != 0 {
		tls := libc.NewTLS()
		defer tls.Close()
		lib.Xsqlite3_interrupt(tls, db.handle)
	}
}

// Exec runs statements that have no placeholders.
func (db *DB) Exec(sql string) error {
	text := db.push(sql)
	defer db.pop(sql)
	return db.check(lib.Xsqlite3_exec(db.tls, db.handle, text, 0, 0, 0))
}

// SetBusyTimeout sets how long a statement waits for another connection's lock.
func (db *DB) SetBusyTimeout(d time.Duration) {
	lib.Xsqlite3_busy_timeout(db.tls, db.handle, int32(d.Milliseconds()))
}

// DisableTriggers keeps the database's triggers from firing on this connection.
func (db *DB) DisableTriggers() error {
	args := db.tls.Alloc(2 * slot)
	defer db.tls.Free(2 * slot)
	return db.check(lib.Xsqlite3_db_config(db.tls, db.handle, lib.SQLITE_DBCONFIG_ENABLE_TRIGGER,
		libc.VaList(args, int32(0), uintptr(0))))
}

// InTransaction reports whether a transaction is open. Some errors end one.
func (db *DB) InTransaction() bool { return lib.Xsqlite3_get_autocommit(db.tls, db.handle) == 0 }

// Changes returns the rows that the last insert, update or delete wrote itself.
func (db *DB) Changes() int { return int(lib.Xsqlite3_changes(db.tls, db.handle)) }

// Collation returns the name of the collation of a table's column.
func (db *DB) Collation(table, column string) (string, error) {
	tableName := db.push(table)
	defer db.pop(table)
	columnName := db.push(column)
	defer db.pop(column)
	out := db.tls.Alloc(slot)
	defer db.tls.Free(slot)
	rc := lib.Xsqlite3_table_column_metadata(db.tls, db.handle, 0, tableName, columnName, 0, out, 0, 0, 0)
	if err := db.check(rc); err != nil {
		return "", err
	}
	return libc.GoString(pointerAt(out)), nil
}
