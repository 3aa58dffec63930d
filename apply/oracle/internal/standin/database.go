//go:build cgo

package standin

import (
	"context"
	"database/sql/driver"
	_ "embed" // for the dictionary's scripts
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
)

var (
	//go:embed setup.sql
	setupScript string
	//go:embed refresh.sql
	refreshScript string

	databases atomic.Int64
)

// Database is an empty database whose user is CAIRN. It is a driver.Connector.
type Database struct {
	engine *Engine
	url    string

	mu    sync.Mutex
	admin *link
	// locks are those of DBMS_LOCK, by their ids.
	locks    map[string]*conn
	sessions map[string]*conn
	log      io.Writer
	answer   Answer
}

// Answer can act in the database's place, given a statement or COMMIT. It
// reports false to leave the statement to the database.
type Answer func(sql string, args []driver.NamedValue) (bool, error)

// Create makes a database.
func (e *Engine) Create() (*Database, error) {
	url := fmt.Sprintf("jdbc:h2:mem:db%d;MODE=Oracle;NON_KEYWORDS=VALUE,KEY;LOCK_TIMEOUT=120000;QUERY_CACHE_SIZE=128",
		databases.Add(1))
	admin, err := e.dial(url)
	if err != nil {
		return nil, err
	}
	db := &Database{
		engine: e, url: url, admin: admin,
		locks: map[string]*conn{}, sessions: map[string]*conn{},
	}
	// H2 parses ahead within a script, so the schema is set apart from it.
	if _, err = admin.run("CREATE SCHEMA cairn; CREATE SCHEMA dict; SET SCHEMA dict"); err == nil {
		_, err = admin.run(setupScript)
	}
	return db, err
}

// Drop frees the database once its sessions have ended.
func (db *Database) Drop() error { return db.admin.Close() }

// Transcribe writes each statement and its values from now on, or with nil stops that.
func (db *Database) Transcribe(to io.Writer) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.log = to
}

// Intercept lets a test stand in for what H2 lacks, such as PL/SQL.
func (db *Database) Intercept(answer Answer) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.answer = answer
}

// Driver is part of driver.Connector. There is none, as a database has no name to open.
func (*Database) Driver() driver.Driver { return nil }

// Connect opens a session.
func (db *Database) Connect(context.Context) (driver.Conn, error) {
	l, err := db.engine.dial(db.url)
	if err != nil {
		return nil, err
	}
	if _, err := l.run("SET SCHEMA cairn; SET SCHEMA_SEARCH_PATH cairn, dict"); err != nil {
		return nil, err
	}
	reply, err := l.run("SELECT SESSION_ID()")
	if err != nil {
		return nil, err
	}
	c := &conn{db: db, link: l, sid: reply[2].text}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.sessions[c.sid] = c
	return c, nil
}

func (db *Database) administer(sql string, args ...field) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if _, err := db.admin.run(sql, args...); err != nil {
		return err
	}
	_, err := db.admin.run("COMMIT")
	return err
}

// end rolls a session back and frees its locks, even while it waits for another's.
func (db *Database) end(sid string) error {
	db.mu.Lock()
	c := db.sessions[sid]
	delete(db.sessions, sid)
	for id, holder := range db.locks {
		if holder == c {
			delete(db.locks, id)
		}
	}
	db.mu.Unlock()
	if c == nil {
		return &Error{30, "User session ID does not exist."}
	}
	c.link.Close()
	return db.administer("CALL ABORT_SESSION(?)", field{'D', sid})
}

// lock returns what DBMS_LOCK.REQUEST does.
func (db *Database) lock(id string, c *conn) int64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	switch db.locks[id] {
	case nil:
		db.locks[id] = c
		return 0
	case c:
		return 4
	}
	return 1
}

// note transcribes a statement, and asks the test whether it answers it.
func (db *Database) note(sql string, args []driver.NamedValue, rows [][]field) (bool, error) {
	db.mu.Lock()
	answer := db.answer
	if db.log != nil {
		fmt.Fprintln(db.log, sql)
		for _, row := range rows {
			if len(row) > 0 {
				fmt.Fprintln(db.log, "   ", describe(row))
			}
		}
	}
	db.mu.Unlock()
	if answer == nil {
		return false, nil
	}
	return answer(sql, args)
}

var tagNames = map[byte]string{'S': "text", 'D': "number", 'F': "double", 'B': "bytes", 'C': "clob", 'O': "out"}

func describe(row []field) string {
	parts := make([]string, len(row))
	for i, f := range row {
		switch {
		case f == null:
			parts[i] = "NULL"
		case len(f.text) > 60:
			parts[i] = fmt.Sprintf("%s of %d bytes", tagNames[f.tag], len(f.text))
		default:
			parts[i] = fmt.Sprintf("%s %q", tagNames[f.tag], f.text)
		}
	}
	return strings.Join(parts, ", ")
}
