package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/applytest"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/sqlite"
)

func TestSuite(t *testing.T) {
	applytest.Run(t, applytest.Subject{
		New: newDatabase, Text: "TEXT", Bytes: "BLOB", BigInt: "BIGINT",
		Generated: "GENERATED ALWAYS AS (a*2) STORED", DeferrableKeys: true, HoldsNUL: true, IgnoresLengths: true,
	})
}

func newDatabase(t testing.TB) applytest.Database {
	path := filepath.Join(t.TempDir(), "target.db")
	other := rig.Must(sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)"))
	t.Cleanup(func() { other.Close() })
	if err := other.Ping(); err != nil {
		t.Fatal(err)
	}
	return applytest.Database{
		Schema: "main",
		Target: func(group string) apply.Target {
			return rig.Must(sqlite.New(apply.TargetOptions{URL: "sqlite:" + path, Group: group}))
		},
		Exec: func(sql string) error {
			_, err := other.Exec(sql)
			return err
		},
	}
}
