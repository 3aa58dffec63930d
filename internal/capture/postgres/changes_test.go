package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/pgtest"
	"github.com/cairn-cdc/cairn/trail"
)

const simple = "CREATE TABLE t (id int PRIMARY KEY, v text);"

func TestChangesArriveOnceFromTheFirstRunOn(t *testing.T) {
	r := started(t, allPublic, simple+"INSERT INTO t VALUES (0, 'before')")
	r.each("INSERT INTO t VALUES (1, 'a'), (2, NULL)", "BEGIN; INSERT INTO t VALUES (3, 'x'); ROLLBACK",
		"UPDATE t SET v = '' WHERE id = 2; UPDATE t SET id = 1001 WHERE id = 1", "DELETE FROM t WHERE id = 2")
	r.expect("insert t 1|a", "insert t 2|NULL", "commit", "update t 2|", "update t <1|_> 1001|a", "commit",
		"delete t <2|_>", "commit")
	r.expect()
	r.Exec("SET synchronous_commit = off; TRUNCATE t")
	r.expect("truncate t", "commit")
	if sum, counts := r.seen.total(); sum.Transactions != 4 ||
		counts != (capture.TableCounts{Inserts: 2, Updates: 2, Deletes: 1, Truncates: 1}) {
		t.Errorf("observed %+v, %+v", sum, counts)
	}
}

func TestRowIdentities(t *testing.T) {
	r := started(t, allPublic, `
		CREATE TABLE bag (a int, b text); ALTER TABLE bag REPLICA IDENTITY FULL;
		CREATE TABLE whole (id int PRIMARY KEY, b text); ALTER TABLE whole REPLICA IDENTITY FULL;
		CREATE TABLE late (id int PRIMARY KEY DEFERRABLE); ALTER TABLE late REPLICA IDENTITY FULL;
		CREATE TABLE other (id int PRIMARY KEY, u int NOT NULL, x int); CREATE UNIQUE INDEX u ON other (u) INCLUDE (x);
		ALTER TABLE other REPLICA IDENTITY USING INDEX u;
		CREATE TABLE "Odd ""name""" ("select" int PRIMARY KEY)`)
	r.Exec(`INSERT INTO bag VALUES (1, NULL); INSERT INTO whole VALUES (1, 'a'); INSERT INTO late VALUES (1);
		INSERT INTO other VALUES (1, 2, 3); INSERT INTO "Odd ""name""" VALUES (1)`)
	r.expectDefined("bag(a integer, b text)", "whole(id integer*, b text)", "late(id integer!)",
		"other(id integer!, u integer*, x integer)", `Odd "name"(select integer*)`)
	r.Exec("UPDATE bag SET a = 2; DELETE FROM whole; UPDATE other SET u = 5")
	r.expect("update bag <1|NULL> 2|NULL", "delete whole <1|a>", "update other <_|2|_> 1|5|3", "commit")
}

func TestUnchangedToastIsAbsent(t *testing.T) {
	r := started(t, allPublic, "CREATE TABLE t (id int PRIMARY KEY, n int, doc text)")
	r.Exec("INSERT INTO t SELECT 1, 1, string_agg(md5(i::text), '') FROM generate_series(1, 20000) i")
	r.expect("insert t "+r.Rows("TABLE t")[0], "commit")
	r.Exec("UPDATE t SET n = 2")
	r.expect("update t 1|2|_", "commit")
}

func TestSpellingIgnoresTheSourcesSettings(t *testing.T) {
	const insert = `INSERT INTO t VALUES (%d, '2027-01-02', '2027-01-02 10:00:00.25+02', '-infinity', '-1 day +2 hours',
		0.1::float8 + 0.2, '\x00ff5c', 1234.5, 'public.t', e'é\t\\N\n\\', '{"a b",NULL}', true)`
	const row = `|2027-01-02|2027-01-02 08:00:00.25+00|-infinity|-1 days +02:00:00|0.30000000000000004|\x00ff5c|$1,234.50|` +
		"public.t|é\t\\N\n\\|{\"a b\",NULL}|t"
	r := newRig(t, withLoad, `CREATE TABLE t (id bigint PRIMARY KEY, d date, z timestamptz, ts timestamp, i interval,
		f float8, b bytea, m money, r regclass, s text, a text[], ok bool);`+fmt.Sprintf(insert, 9007199254740992))
	for _, setting := range []string{
		"DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'Asia/Tokyo'", "extra_float_digits = -3",
		"bytea_output = escape", "quote_all_identifiers = on", "statement_timeout = '1h'",
	} {
		r.Exec("ALTER DATABASE " + r.Name + " SET " + setting)
	}
	r.cfg.Source.RuntimeParams["TimeZone"] = "America/Lima"
	r.cfg.Source.RuntimeParams["options"] = "-c DateStyle=German -c client_encoding=LATIN1"
	r.expect("insert t 9007199254740992"+row, "commit")
	r.Exec(fmt.Sprintf(insert, 9007199254740993))
	r.expect("insert t 9007199254740993"+row, "commit")
}

func TestOtherEncodingsBecomeUTF8(t *testing.T) {
	r := newRig(t, withLoad, "SELECT")
	name := r.Name + "_latin"
	r.Exec("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
	t.Cleanup(func() { r.must(r.Cluster.DropDatabase(name)) })
	r.login(r.Cluster.URL(name))
	exec := func(sql string) {
		_, err := pgtest.Query(t.Context(), r.Cluster.URL(name), sql)
		r.must(err)
	}
	exec(`CREATE TABLE U&"caf\00e9" (v text PRIMARY KEY); INSERT INTO U&"caf\00e9" VALUES (chr(229))`)
	r.expect("insert café å", "commit")
	exec(`INSERT INTO U&"caf\00e9" VALUES (chr(252))`)
	r.expect("insert café ü", "commit")
}

func TestColumnKinds(t *testing.T) {
	r := newRig(t, withLoad, `CREATE DOMAIN code AS varchar(3); CREATE DOMAIN short AS code; CREATE TYPE mood AS ENUM ('ok');
		CREATE TABLE t (a int2 PRIMARY KEY, b numeric(10,2), c numeric, d short, e char(2), f float4, g mood, h int[], i jsonb)`)
	var got []string
	for _, c := range r.news()[0].Table.Columns {
		got = append(got, fmt.Sprint(c.Type, " ", c.Kind, c.Size, c.Scale))
	}
	line := func(name string, kind trail.Kind, size, scale int) string {
		return fmt.Sprint(name, " ", kind, size, scale)
	}
	r.equal(got, []string{
		line("smallint", trail.KindInt, 2, 0), line("numeric(10,2)", trail.KindDecimal, 10, 2),
		line("numeric", trail.KindDecimal, 0, 0),
		line("public.short", trail.KindText, 3, 0), line("character(2)", trail.KindChar, 2, 0), line("real", trail.KindFloat, 4, 0),
		line("public.mood", trail.KindOther, 0, 0), line("integer[]", trail.KindOther, 0, 0), line("jsonb", trail.KindJSON, 0, 0),
	})
}

func TestGeneratedColumnsAreTheSameInLoadAndStream(t *testing.T) {
	r := newRig(t, withLoad, `CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a int,
		b int GENERATED ALWAYS AS (a * 2) STORED); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t (a) VALUES (2)`)
	before, after := "1|2", "1|3"
	if r.version() >= generatedVersion {
		before, after = "1|2|4", "1|3|6"
	}
	r.expect("insert t "+before, "commit")
	r.Exec("UPDATE t SET a = 3")
	r.expect("update t <"+before+"> "+after, "commit")
}

func TestOnlySelectedTablesAreCaptured(t *testing.T) {
	r := started(t, allPublic+"\nTABLEEXCLUDE public.skip*;", simple+`CREATE TABLE skipped (x int);
		CREATE TABLE cairn_checkpoint (x int); CREATE SCHEMA s; CREATE TABLE s.child () INHERITS (t)`)
	r.each("INSERT INTO skipped VALUES (1); UPDATE skipped SET x = 2", "INSERT INTO s.child VALUES (1); DELETE FROM t",
		"INSERT INTO cairn_checkpoint VALUES (1); UPDATE cairn_checkpoint SET x = 2")
	for _, rec := range r.news() {
		if rec.Op != trail.OpHeartbeat {
			t.Errorf("the trail has a record of type %s", rec.Op)
		}
	}
	r.setParams("TABLE s.none*;")
	r.Exec("INSERT INTO t VALUES (1)")
	r.expect()
	r.equal(r.Rows("SELECT count(*) FROM pg_publication_rel"), []string{"0"})
	r.setParams("TABLE public.t;")
	r.expect("truncate t", "insert t 1|NULL", "commit")
}

func TestExcludedTags(t *testing.T) {
	r := started(t, "TRANLOGOPTIONS EXCLUDETAG 0a\n"+allPublic, simple)
	tagged := func(tag, sql string) string {
		return "SELECT pg_logical_emit_message(true, 'cairn.tag', '" + tag + "');" + sql
	}
	r.each(tagged("0a", "TRUNCATE t; INSERT INTO t VALUES (1)"), tagged("0b", "INSERT INTO t VALUES (2)"), tagged("0b", ""),
		"INSERT INTO t VALUES (3)")
	r.expect("insert t 2|NULL", "commit", "insert t 3|NULL", "commit")
	r.setParams("TRANLOGOPTIONS EXCLUDETAG +\n" + allPublic)
	r.Exec(tagged("0b", "INSERT INTO t VALUES (4)"))
	r.expect()
	if sum, _ := r.seen.total(); sum.Excluded != 2 || sum.Transactions != 2 {
		t.Errorf("observed %+v", sum)
	}
}

func TestDefinitionsFollowTheSource(t *testing.T) {
	r := started(t, allPublic, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
	columns := []string{"id integer*"}
	for _, step := range []struct{ sql, column string }{
		{"ALTER TABLE t ADD a int", "a integer=NULL"},
		{"ALTER TABLE t ADD b text NOT NULL DEFAULT 'x,\"y'; ALTER TABLE t ALTER b SET DEFAULT 'z'", `b text!=x,"y`},
		{"ALTER TABLE t ADD c int[] DEFAULT '{1,2}'; INSERT INTO t VALUES (3)", "c integer[]={1,2}"},
		{"ALTER TABLE t ADD d int; ALTER TABLE t ALTER d SET DEFAULT 5; UPDATE t SET d = 1", "d integer=NULL"},
		{"ALTER TABLE t ADD e float8 DEFAULT random()", "e double precision"},
		{"ALTER TABLE t ADD f float8 DEFAULT random(); ALTER TABLE t ALTER f DROP DEFAULT", "f double precision"},
		{"ALTER TABLE t ADD g bool DEFAULT true; INSERT INTO t (id, g) VALUES (4, false); CLUSTER t USING t_pkey", "g boolean=t"},
		{"ALTER TABLE t ADD h bigint DEFAULT 7, ALTER a TYPE int USING a + 0", "h bigint=7"},
		{"ALTER TABLE t ADD i int, ALTER a TYPE int USING a + 0", "i integer=NULL"},
	} {
		r.Exec(step.sql)
		columns = append(columns, step.column)
		r.expectDefined("t(" + strings.Join(columns, ", ") + ")")
	}
	r.Exec("INSERT INTO t VALUES (5)")
	r.expectDefined()
}

func TestDefinitionsInABacklogAreThoseOfTheirTime(t *testing.T) {
	r := started(t, allPublic, "CREATE TABLE t (id int PRIMARY KEY, v varchar(2) NOT NULL)")
	r.each("INSERT INTO t VALUES (1, 'a')", "ALTER TABLE t ALTER v TYPE text, ALTER v DROP NOT NULL", "INSERT INTO t VALUES (2)",
		"ALTER TABLE t RENAME v TO w", "INSERT INTO t VALUES (3)", "ALTER TABLE t DROP w")
	r.expectDefined("t(id integer*, v character varying(2))", "t(id integer*, v text)", "t(id integer*, w text)", "t(id integer*)")
	r.each("ALTER TABLE t ADD n int", "INSERT INTO t VALUES (4)", "UPDATE t SET n = 0", "ALTER TABLE t ALTER n SET NOT NULL")
	r.expectDefined("t(id integer*, n integer=NULL)", "t(id integer*, n integer!=NULL)")
}
