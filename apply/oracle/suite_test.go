//go:build cgo

package oracle

import (
	"context"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/applytest"
)

func TestSuite(t *testing.T) {
	onOracle := realURL != "" // H2 cannot defer a constraint
	applytest.Run(t, applytest.Subject{
		New: suiteDatabase, Text: "CLOB", Bytes: "BLOB", BigInt: "NUMBER(19)", Generated: "GENERATED ALWAYS AS (a*2)",
		DeferrableUniques: onOracle, DeferrableKeys: onOracle,
		KeysAtOnce: true, RefusesCascades: true, HoldsNUL: true,
	})
}

func suiteDatabase(t testing.TB) applytest.Database {
	db := newDatabase(t)
	return applytest.Database{
		Schema: db.admin.user,
		Target: func(group string) apply.Target { return db.target(apply.TargetOptions{Group: group}) },
		Exec:   func(sql string) error { return db.admin.execOnce(context.Background(), sql) },
	}
}
