package mapping_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// expectFindings wants exactly one finding for each of wants, which is a level, a line and some of its words.
func expectFindings(t *testing.T, found mapping.Findings, wants ...string) {
	t.Helper()
	var got []string
	for _, p := range found.Problems {
		got = append(got, fmt.Sprintf("error %d: %s", p.Line, p.Message))
	}
	for _, p := range found.Warnings {
		got = append(got, fmt.Sprintf("warning %d: %s", p.Line, p.Message))
	}
	for _, want := range wants {
		place, words, _ := strings.Cut(want, ": ")
		i := slices.IndexFunc(got, func(s string) bool { return strings.HasPrefix(s, place+":") && strings.Contains(s, words) })
		if i < 0 {
			t.Errorf("nothing like %q was found", want)
			continue
		}
		got = slices.Delete(got, i, i+1)
	}
	if len(got) > 0 {
		t.Errorf("also found:\n%s", strings.Join(got, "\n"))
	}
}

func TestCheckOffline(t *testing.T) {
	expectFindings(t, mapping.NewChecker(settings(t, `REPERROR (1403, DISCARD)
		REPERROR (3113, IGNORE)
		REPERROR (DEFAULT2, DISCARD)
		REPERROR (1, DISCARD)
		MAP s.*, TARGET d.*, REPERROR (1403, IGNORE);
		MAP S.T, TARGET D.T, REPERROR (1403, EXCEPTION), REPERROR (DEFAULT2, ABEND), COLMAP (a = @NOPE(), b = @STRLEN());
		REPERROR RESET
		MAP s.u, TARGET e.u, MAPEXCEPTION (TARGET e.errors);
		MAP s.v, TARGET e.v, INSERTALLRECORDS, REPERROR (1403, EXCEPTION);
		REPERROR (DEFAULT, DISCARD)`)).Findings(),
		"warning 1: overrides it", "warning 2: always suspends", "warning 3: DEFAULT2", "warning 6: applied once",
		"error 6: @NOPE", "error 6: @STRLEN", "warning 8: exceptions map can never fire",
		"warning 9: neither update nor delete", "warning 9: those errors abend", "warning 10: there are none")
}

func resolved(t *testing.T, text string, d dictionary, sources ...string) mapping.Findings {
	t.Helper()
	var tables []*trail.Table
	for _, spec := range sources {
		tables = append(tables, sourceTable(spec))
	}
	c := mapping.NewChecker(settings(t, text))
	c.AnyNumber = false
	if err := c.Resolve(t.Context(), d, tables); err != nil {
		t.Fatal(err)
	}
	return c.Findings()
}

func TestCheckWithATarget(t *testing.T) {
	d := targets("d.t: id int key, v text5, needed int required", "d.u:"+pairs, "d.locked:"+pairs, "d.bare: id int")
	d[2].Denied = []string{"DELETE", "TRUNCATE"}
	expectFindings(t, resolved(t, `REPERROR (2291, DISCARD)
		REPERROR (777, DISCARD)
		MAP s.t, TARGET d.t;
		MAP s.t, TARGET d.u, KEYCOLS (v), COLMAP (USEDEFAULTS);
		MAP s.u, TARGET d.u, COLMAP (USEDEFAULTS, vv = 1);
		MAP o.*, TARGET d.*;
		REPERROR RESET
		MAP p.*, TARGET nowhere.*;
		MAP s.gone, TARGET d.gone;`, d, "s.t: id int key, v text, extra int"),
		"warning 1: has a foreign key", "warning 2: no error with that number",
		"error 3: no column extra", "error 3: nothing supplies column needed", "warning 3: longer values fail",
		"warning 4: has no index", "warning 4: may lack the old value", "error 5: no column vv",
		"error 6: privilege DELETE on d.locked", "warning 6: privilege TRUNCATE", "warning 6: d.bare has no key and no index",
		"error 8: no table of the target fits", "error 9: no table d.gone")
	expectFindings(t, resolved(t, plainMap, targets("d.t: n int key serial, v text"), "s.t: v"), "warning 1: has the key column n")
	expectFindings(t, resolved(t, "DDL INCLUDE MAPPED\nMAP s.*, TARGET d.*;", nil, "s.t:"+pairs), "warning 2: no table d.t")
}

func TestLossyPairs(t *testing.T) {
	for pair, lossy := range map[string]bool{
		"int bigint": false, "bigint int": true, "int numeric": false, "int money": true, "money numeric": false,
		"numeric money": true, "money bigint": true, "int float": false, "bigint float": true, "float real": true, "real float": false,
		"text5 text": false, "text text5": true, "text int": true, "bytes text": true, "bool int": false,
		"date timestamp": false, "timestamp date": true, "timestamptz timestamp": true, "timestamp timestamptz": false,
	} {
		from, to, _ := strings.Cut(pair, " ")
		found := resolved(t, plainMap, targets("d.t: id int key, v "+to), "s.t: id int key, v "+from)
		if len(found.Warnings) > 0 != lossy {
			t.Errorf("%s into %s: %v", from, to, found.Warnings)
		}
	}
}

func TestExplain(t *testing.T) {
	m, err := mapping.New(settings(t, `REPERROR (DEFAULT, EXCEPTION)
		REPERROR (1403, DISCARD)
		MAP s.t, TARGET d.copy, REPERROR (1403, IGNORE), FILTER (n > 0, RAISEERROR 9999), MAPEXCEPTION (TARGET d.errors);
		REPERROR (DEFAULT2, TRANSDISCARD)
		MAP s.*, TARGET e.*, HANDLECOLLISIONS;`), mapping.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		schema, table string
		number        errpolicy.Number
		want          string
	}{
		{"S", "T", 1403, "[d.copy IGNORE 3 0] [e.T DISCARD 2 1]"},
		{"s", "t", 9999, "[d.copy EXCEPTION 1 0] [e.t ABEND 0 0]"},
		{"", "u", 2290, "[e.u TRANSDISCARD 4 0]"},
		{"d", "copy", 60, "[d.copy TRANSABORT 0 0]"},
		{"e", "u", 1653, "[e.u SUSPEND 0 0]"},
		{"d", "copy", 1007, "[d.copy DISCARD 0 0]"},
		{"x", "t", 1, ""},
	} {
		table := param.Pattern{Schema: param.Ident{Name: c.schema}, Table: param.Ident{Name: c.table}}
		var got []string
		for _, v := range m.Explain(table, c.number.Code()) {
			got = append(got, fmt.Sprintf("[%s %s %d %d]", v.Target, v.Rule.Action, v.Line.Line, len(v.First)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
