package pgtest

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// ForTests returns settings that give up safety from power cuts for speed and
// leave room for parallel tests, with the given ones on top.
func ForTests(settings Settings) Settings {
	all := Settings{
		"fsync": "off", "full_page_writes": "off", "shared_buffers": "64MB", "timezone": "UTC",
		"max_connections": "300", "max_replication_slots": "100", "max_wal_senders": "100",
	}
	maps.Copy(all, settings)
	return all
}

// Shared returns the cluster that the tests of a package share, starting it on first use.
var Shared = sync.OnceValues(func() (*Cluster, error) { return Launch(ForTests(nil)) })

// NewCluster starts a cluster for one test, which may stop or crash it.
func NewCluster(t testing.TB, settings Settings) *Cluster {
	t.Helper()
	c, err := Launch(ForTests(settings))
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// Database is a test's own database. Its methods fail the test on an error.
type Database struct {
	Name    string
	URL     string // connects as the superuser
	Cluster *Cluster
	t       testing.TB
}

// NewDatabase makes an empty database in the shared cluster. Roles and
// replication slots belong to the whole cluster: name them after the database.
func NewDatabase(t testing.TB) *Database {
	t.Helper()
	c, err := Shared()
	must(t, err)
	db := c.NewDatabase(t)
	t.Cleanup(func() { must(t, c.DropDatabase(db.Name)) })
	return db
}

var databases atomic.Int64

// UniqueName returns a database name that this process has not used.
func UniqueName() string { return fmt.Sprintf("test%d", databases.Add(1)) }

// NewDatabase makes an empty database that lasts as long as the cluster.
func (c *Cluster) NewDatabase(t testing.TB) *Database {
	t.Helper()
	name := UniqueName()
	url, err := c.CreateDatabase(context.Background(), name)
	must(t, err)
	return &Database{Name: name, URL: url, Cluster: c, t: t}
}

// DropDatabase ends a database's sessions and drops it, with its replication slots.
func (c *Cluster) DropDatabase(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// FORCE alone gives up on a slot that is in use.
	const endSenders = "SELECT pg_terminate_backend(active_pid, 30000) FROM pg_replication_slots WHERE database = $1 AND active"
	if _, err := conn.Exec(ctx, endSenders, name); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "DROP DATABASE IF EXISTS "+pgx.Identifier{name}.Sanitize()+" WITH (FORCE)")
	return err
}

// Connect opens a connection that is closed when the test ends.
func (db *Database) Connect() *pgx.Conn {
	db.t.Helper()
	conn, err := pgx.Connect(context.Background(), db.URL)
	must(db.t, err)
	db.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// Exec runs statements, as one transaction unless they say otherwise.
func (db *Database) Exec(sql string) {
	db.t.Helper()
	db.Rows(sql)
}

// Rows runs a query and returns its rows as Query does, such as "1|a|NULL".
func (db *Database) Rows(sql string) []string {
	db.t.Helper()
	rows, err := Query(context.Background(), db.URL, sql)
	if err != nil {
		db.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("PostgreSQL: %v", err)
	}
}
