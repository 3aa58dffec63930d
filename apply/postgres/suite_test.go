package postgres_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/applytest"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/internal/pgtest"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	applytest.Run(t, subject(apply.TargetOptions{}))
}

func TestSuiteWithTriggersOn(t *testing.T) {
	t.Parallel()
	s := subject(apply.TargetOptions{FireTriggers: true})
	s.KeysAtOnce = true
	applytest.RunConstraints(t, s)
}

func TestSuiteUnprivileged(t *testing.T) {
	t.Parallel()
	s := subject(apply.TargetOptions{User: "plain", Password: "plain"})
	s.KeysAtOnce, s.RefusesCascades = true, true
	applytest.RunConstraints(t, s)
}

func subject(options apply.TargetOptions) applytest.Subject {
	return applytest.Subject{
		New:  func(t testing.TB) applytest.Database { return newSchema(t).database(options) },
		Text: "text", Bytes: "bytea", BigInt: "bigint",
		Generated: "GENERATED ALWAYS AS (a*2) STORED", Identity: "GENERATED ALWAYS AS IDENTITY",
		DeferrableUniques: true, DeferrableKeys: true,
	}
}

// suiteURL is the superuser's, for a database that also has the role plain.
var suiteURL = sync.OnceValue(func() string {
	url := rig.Must(rig.Must(pgtest.Shared()).CreateDatabase(context.Background(), "suite"))
	rig.Must(pgtest.Query(context.Background(), url, "CREATE ROLE plain LOGIN PASSWORD 'plain'"))
	return url
})

// schema stands for a database, as it is much quicker to make. The role plain owns its tables.
type schema struct {
	testing.TB
	name, url string
	owner     *pgconn.PgConn
}

func newSchema(t testing.TB) *schema {
	s := &schema{TB: t, name: pgtest.UniqueName()}
	s.url = suiteURL() + "&search_path=" + s.name
	s.owner = s.connect()
	s.query(s.owner, fmt.Sprintf("CREATE SCHEMA %s AUTHORIZATION plain; SET ROLE plain", s.name))
	return s
}

func (s *schema) connect() *pgconn.PgConn {
	conn := rig.Must(pgconn.Connect(s.Context(), s.url))
	s.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func (s *schema) query(conn *pgconn.PgConn, sql string) []string {
	s.Helper()
	rows, err := pgtest.QueryOn(s.Context(), conn, sql)
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (s *schema) database(options apply.TargetOptions) applytest.Database {
	return applytest.Database{
		Schema: s.name,
		Target: func(group string) apply.Target {
			options := options
			options.URL, options.Group = s.url, group
			return rig.Must(postgres.New(options))
		},
		Exec: func(sql string) error {
			_, err := pgtest.QueryOn(s.Context(), s.owner, sql)
			return err
		},
	}
}
