package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

// dumpSQL lists every row of every table, as the server spells it, with the table that holds it.
const dumpSQL = `
CREATE FUNCTION pg_temp.dump() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE name regclass;
BEGIN
	FOR name IN SELECT oid FROM pg_class WHERE relkind = 'r' AND relname !~ '^cairn_'
		AND relnamespace::regnamespace::text !~ '^(pg_|information_schema)'
	LOOP
		RETURN QUERY EXECUTE format('SELECT %L || CASE WHEN length(x) > 3000 THEN md5(x) ELSE x END
			FROM (SELECT (whole.*)::text AS x FROM ONLY %s whole) r', name, name);
	END LOOP;
END $$;
SELECT * FROM pg_temp.dump() d ORDER BY d COLLATE "C"`

// TestShapes captures each file of testdata/shapes and applies it folded, as a
// set for each transaction, and a row at a time. A file is the schema, then
// transactions that each start with the line "--". Unless it says "-- falls back",
// no batch may fail, since serial apply would hide a fault in the sets.
func TestShapes(t *testing.T) {
	files, err := filepath.Glob("testdata/shapes/*.sql")
	if err != nil || len(files) == 0 {
		t.Fatalf("no shapes: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".sql"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			testShape(t, string(text))
		})
	}
}

func testShape(t *testing.T, text string) {
	parts := strings.Split(text, "\n--\n")
	home, source := t.TempDir(), pgtest.NewDatabase(t)
	source.Exec(parts[0])
	extract := "EXTRACT ext\nSOURCEDB '" + source.URL + "'\nEXTTRAIL dirdat/aa\nTABLE *.*;\n"
	runGroup(t, home, "ext", extract)
	for _, transaction := range parts[1:] {
		source.Exec(transaction)
	}
	runGroup(t, home, "ext", extract)
	want := source.Rows(dumpSQL)
	if len(want) == 0 {
		t.Fatal("the source ends empty")
	}
	for i, tuning := range []string{"", "GROUPTRANSOPS 1", "NOBATCHSQL\nGROUPTRANSOPS 1\nREPERROR (1403, DISCARD)"} {
		target, group := pgtest.NewDatabase(t), fmt.Sprint("rep", i)
		target.Exec(parts[0])
		target.Exec("ALTER DATABASE " + target.Name + " SET DateStyle = 'SQL, DMY'; ALTER DATABASE " + target.Name +
			" SET IntervalStyle = 'sql_standard'; ALTER DATABASE " + target.Name + " SET TimeZone = 'Asia/Kathmandu'")
		report := runGroup(t, home, group,
			fmt.Sprintf("REPLICAT %s\nTARGETDB '%s'\nEXTTRAIL dirdat/aa\n%s\nMAP *.*, TARGET *.*;\n", group, target.URL, tuning))
		target.Exec("ALTER DATABASE " + target.Name + " RESET ALL")
		if got := target.Rows(dumpSQL); !slices.Equal(got, want) {
			t.Errorf("with %q, the target alone has %q, and the source alone %q", tuning, without(got, want), without(want, got))
		}
		if _, line, found := strings.Cut(report, "Batch rolled back"); found && !strings.Contains(text, "-- falls back") {
			t.Errorf("with %q, a batch failed: %s", tuning, strings.SplitN(line, "\n", 2)[0])
		}
		if n := target.Rows("SELECT count(*) FROM cairn_discards")[0]; n != "0" {
			t.Errorf("with %q, there are %s discards", tuning, n)
		}
	}
}

// runGroup runs a group once with some parameters, and returns its report.
func runGroup(t *testing.T, home, group, params string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(home, "dirprm"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "dirprm", group+".prm"), []byte(params), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(binary, "--home", home, "run", group, "--once").CombinedOutput(); err != nil {
		t.Fatalf("%v with\n%s%s", err, params, out)
	}
	report, err := os.ReadFile(filepath.Join(home, "dirrpt", group+".rpt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(report)
}

// without returns the first few of some rows that others lack.
func without(rows, others []string) []string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
	return rows[:min(len(rows), 3)]
}
