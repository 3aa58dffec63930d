//go:build cgo

package oracle

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/oracle/internal/standin"
	"github.com/cairn-cdc/cairn/trail"
)

var (
	h2Jar = os.Getenv("CAIRN_TEST_H2")
	// realURL names a user whose schema the tests may fill and empty.
	realURL = os.Getenv("CAIRN_TEST_ORACLE")

	running *standin.Engine
	engine  = sync.OnceValue(func() *standin.Engine {
		running = rig.Must(standin.Start(h2Jar))
		return running
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if running != nil {
		if err := running.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop H2:", err)
		}
	}
}

// database is an empty schema, on a real server or the stand-in.
type database struct {
	testing.TB
	// standin is nil on a real server.
	standin *standin.Database
	admin   *conn
}

func newStandin(t testing.TB) *database {
	if h2Jar == "" {
		t.Skip("CAIRN_TEST_H2 does not name H2's jar; make test-oracle sets it")
	}
	db := &database{TB: t, standin: rig.Must(engine().Create())}
	t.Cleanup(func() { _ = db.standin.Drop() })
	db.admin = rig.Open(t, db.target(apply.TargetOptions{})).Conn.(*conn)
	return db
}

// newDatabase prefers the real server. It refuses a schema that has tables, since it drops all afterwards.
func newDatabase(t testing.TB) *database {
	if realURL == "" {
		return newStandin(t)
	}
	db := &database{TB: t}
	db.admin = rig.Open(t, db.target(apply.TargetOptions{})).Conn.(*conn)
	if drops := db.drops(); len(drops) > 0 {
		t.Fatalf("the schema of CAIRN_TEST_ORACLE must be empty; it needs %q", drops)
	}
	t.Cleanup(func() { db.exec(db.drops()...) })
	return db
}

func (db *database) drops() (drops []string) {
	err := db.admin.lookUp(context.Background(), `SELECT object_type, object_name FROM user_objects
WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM', 'PROCEDURE', 'FUNCTION') AND object_name NOT LIKE 'BIN$%'`, func(r fields) {
		drop := "DROP " + r.text(0) + " " + rowsql.Name(dialect{}, trail.Name{Table: r.text(1)})
		if r.text(0) == "TABLE" {
			drop += " CASCADE CONSTRAINTS PURGE"
		}
		drops = append(drops, drop)
	})
	if err != nil {
		db.Fatal(err)
	}
	return drops
}

func (db *database) target(options apply.TargetOptions) apply.Target {
	if db.standin != nil {
		return &target{TargetOptions: options, connector: db.standin}
	}
	options.URL = realURL
	return rig.Must(New(options))
}

func (db *database) exec(statements ...string) {
	db.Helper()
	for _, sql := range statements {
		if err := db.admin.execOnce(context.Background(), sql); err != nil {
			db.Fatalf("%s: %v", sql, err)
		}
	}
}

// open runs statements, and connects as a group would.
func (db *database) open(statements ...string) *rig.Session {
	db.Helper()
	db.exec(statements...)
	return rig.Open(db.TB, db.target(apply.TargetOptions{Group: "rep1"}))
}
