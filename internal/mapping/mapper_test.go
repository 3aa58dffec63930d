package mapping_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	plainMap = "MAP s.t, TARGET d.t;"
	pairs    = "id int key, v text"
	sited    = "site text key, " + pairs
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ text, source, want string }{
		{"MAP S.T, TARGET D.T;", "s.t", "d.t"},
		{"MAP s.*, TARGET d.*;", "S.T", "d.t"},
		{"MAP s.t*, TARGET d.t_*;", "s.t", "d.t_t"},
		{"MAP s.?, TARGET d.u; MAP s.t, TARGET d.t;", "s.t", "d.u d.t"},
		{"MAP s.t, TARGET d.t; MAP s.*, TARGET D.*;", "s.t", "d.t"},
		{"ALLOWDUPTARGETMAP\nMAP s.t, TARGET d.t; MAP s.*, TARGET d.*;", "s.t", "d.t d.t"},
		{"MAP s.*, TARGET d.*;\nMAPEXCLUDE s.t;", "s.t", ""},
		{"MAPEXCLUDE s.t;\nMAP s.t, TARGET d.t;", "s.t", "d.t"},
		{"MAP s.*, TARGET d.*;", "s.cairn_checkpoint", ""},
		{`MAP s."T", TARGET d.t;`, "s.t", ""},
		{`MAP s.t, TARGET d."T";`, "s.t", "d.T"},
	} {
		var got []string
		for _, r := range bind(t, c.text, c.source+":"+pairs, "d.t:"+pairs, "d.u:"+pairs, "d.t_t:"+pairs) {
			got = append(got, r.TargetName.String())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s sends %s to %v, want %s", c.text, c.source, got, c.want)
		}
	}
}

func TestKey(t *testing.T) {
	for _, c := range []struct{ name, options, source, target, want string }{
		{"primary", "", pairs, pairs, "[0]"},
		{"KEYCOLS", "KEYCOLS (V)", pairs, pairs, "[1]"},
		{"the source's, as the target's is not logged", "", pairs, "id int, v text key", "[0]"},
		{"the target's, with whole rows", "", "full " + pairs, "id int, v text key", "[1]"},
		{"a unique key that is logged", "", pairs, "n int key serial, id int unique, v text", "[1]"},
		{"the source's, on a keyless target", "", pairs, "v text, id int", "[1]"},
		{"none", "", "full id int, v text", "id int, v text", "[]"},
		{"deferrable, with whole rows", "", "full " + pairs, "id int key deferrable, v text", "[]"},
		{"deferrable, with keys only", "", pairs, "id int key deferrable, v text", "[0]"},
		{"no definition", "", "v, id", pairs, "[0]"},
		{"no definition, and the key not yet seen", "", "v", "id int key, v text unique", "[0]"},
		{"no definition and no key", "", "id, v", "id int, v text", "[]"},
		{"computed", "COLMAP (v = @STRCAT('k', id))", pairs, "id int, v text key", "[1]"},
		{"with a constant", "COLMAP (USEDEFAULTS, site = 1)", pairs, "site int key, id int key, v text", "[0 1]"},
		{"with the table's name", "COLMAP (USEDEFAULTS, site = @GETENV('GGHEADER', 'TABLENAME'))", pairs, sited, "[0 1]"},
		{"with the group's name", "COLMAP (USEDEFAULTS, site = @GETENV('GGENVIRONMENT', 'GROUPNAME'))", pairs, sited, "[0 1]"},
		{"with a token", "COLMAP (USEDEFAULTS, site = @TOKEN('site'))", pairs, sited, "[0 1]"},
		{"not a sequence's value", "SQLEXEC (ID s, QUERY 'next'), COLMAP (USEDEFAULTS, n = s.n)", pairs,
			"n int key, id int, v text", "[1]"},
		{"not with the time", "COLMAP (USEDEFAULTS, site = @DATENOW())", pairs, sited, "[1]"},
		{"keyless, with a constant", "COLMAP (USEDEFAULTS, site = 1)", pairs, "site int, id int, v text", "[1]"},
		{"keyless and shared", "COLMAP (USEDEFAULTS, site = 1); MAP s.u, TARGET d.t", pairs, "site int, id int, v text", "[1 0]"},
	} {
		full, columns := "", c.source
		if rest, ok := strings.CutPrefix(c.source, "full "); ok {
			full, columns = "full ", rest
		}
		r := bind(t, "MAP s.t, TARGET d.t "+c.options+";", full+"s.t:"+columns, "d.t:"+c.target)[0]
		if got := fmt.Sprint(r.Key); got != c.want {
			t.Errorf("%s: the key is %s, want %s", c.name, got, c.want)
		}
	}
}

func TestColumnsPairByName(t *testing.T) {
	r := bind(t, plainMap, "s.t: ID int key, g int, V text, extra text", "d.t: own text, v text, id int key, g int generated")[0]
	expect(t, r,
		"insert 1|2|a", "insert -|a|1|-",
		"update 1 > 2|-|NULL", "update -|-|1|- > -|NULL|2|-",
		"insert 1|2|a|NULL", "error 904",
		"delete 1", "delete -|-|1|-")
	if !slices.Equal(r.Collisions.Complete, []int{1, 2}) || slices.Contains(r.Passes, false) {
		t.Errorf("Complete is %v and Passes %v", r.Collisions.Complete, r.Passes)
	}
	expect(t, bind(t, plainMap, "s.t: a text, A text", "d.t: A text, a text")[0], "insert x|y", "insert y|x")
	expect(t, bind(t, plainMap, "s.t: id int key, g int", "d.t: id int key, g int generated")[0], "insert 1|2", "insert 1|-")
}

func TestWhatIsMissingFailsEachRecordThatPassesTheFilter(t *testing.T) {
	r := bind(t, "MAP s.t, TARGET d.none, WHERE (id > 1);", "s.t:"+pairs)[0]
	expect(t, r, "insert 1|a", "", "insert 2|a", "error 942", "truncate", "error 942")
	if slices.Contains(r.Passes, false) {
		t.Error("the discards of a missing table would lack columns")
	}
	for _, option := range []string{
		"KEYCOLS (nope)", "COLMAP (nope = v)", "COLMAP (v = nope)", "WHERE (nope = 1)", `COLMAP (v = "V")`,
	} {
		expect(t, bind(t, "MAP s.t, TARGET d.t, "+option+";", "s.t:"+pairs, "d.t:"+pairs)[0], "insert 1|a", "error 904")
	}
}

func TestSourceWithoutDefinition(t *testing.T) {
	r := bind(t, `MAP s.t, TARGET d.t, COLMAP (USEDEFAULTS, v = @STRUP(later), w = "w");`,
		"s.t: id", "d.t: id int key, v text, w text, x text")[0]
	expect(t, r, "insert 1", "insert 1|-|-|-")
	if !slices.Equal(r.Collisions.Complete, []int{0, 1, 2, 3}) {
		t.Errorf("an update could become an insert with only the columns %v", r.Collisions.Complete)
	}
}

func TestColMap(t *testing.T) {
	r := bind(t, `MAP s.t, TARGET d.t, COLMAP (k = @STRCAT(a, "-", b), total = price * 1.075, copy = secret,
		at = @GETENV('RECORD', 'FILERBA'));`,
		"s.t: a int key, b int key, price numeric, secret text, copy text",
		"d.t: k text key, total money, copy text, at int, price numeric")[0]
	expect(t, r,
		"insert 1|2|10.01|x|y", "insert 1-2|10.76|x|400|-",
		"insert 1|2|NULL|NULL", "insert 1-2|NULL|NULL|400|-",
		"update 1|2|-|-|- > 1|3", "update 1-2|-|-|-|- > 1-3|-|-|400|-",
		"update 1 > 5|3", "update 1-3|-|-|-|- > 5-3|-|-|400|-",
		"update 1|2 > -|-|2", "update 1-2|-|-|-|- > 1-2|2.15|-|400|-",
		"insert 1|2|ten", "error 1722",
		"delete 1|2|ten", "delete 1-2|-|-|-|-")
	if want := []bool{false, false, false, true, false}; !slices.Equal(r.Passes, want) {
		t.Errorf("Passes is %v", r.Passes)
	}
}

func TestKeylessTargetIsNotFoundByWhatChangesOrByConstantsAlone(t *testing.T) {
	r := bind(t, "MAP s.t, TARGET d.t, COLMAP (v = @STRUP(v), site = 'eu', at = @GETENV('TRANSACTION', 'CSN'));",
		"s.t:"+pairs, "d.t: v text, site text, at int")[0]
	expect(t, r, "delete 1|a", "delete A|eu|-", "delete 1", "delete")
}

func TestFilters(t *testing.T) {
	for option, cases := range map[string][]string{
		"WHERE (v = 'a' OR id > 5)": {
			"insert 1|a", "insert 1|a", "insert 1|b", "", "insert 1|NULL", "", "insert 6|NULL", "insert 6|NULL",
			"delete 6", "delete 6|-", "delete 1", "error 1007", "update 1|a > 1|-", "update 1|a > 1|-", "truncate", "truncate",
		},
		"WHERE (v = @PRESENT AND v <> @NULL)": {"delete 1", "", "insert 1|NULL", "", "insert 1|a", "insert 1|a"},
		"WHERE (v = @ABSENT OR v = 'a')":      {"delete 1", "delete 1|-", "insert 1|b", ""},
		"FILTER (ON INSERT, id > 1), FILTER (IGNORE DELETE, id < 3)": {
			"insert 1", "", "insert 2", "insert 2|-", "update 3", "", "delete 3", "delete 3|-",
		},
		"FILTER (v > 5)":                       {"insert 1|10", "insert 1|10", "insert 1|x", "error 1722"},
		"FILTER (id > 1, RAISEERROR 9999)":     {"insert 1", "error 9999", "insert 2", "insert 2|-"},
		"FILTER (ON UPDATE, @BEFORE(v) <> v)":  {"update 1|a > 1|a", "", "update 1 > 1|a", "error 1007"},
		"FILTER (@STREQ(@TOKEN('none'), 'x'))": {"insert 1|a", ""},
	} {
		t.Run(option, func(t *testing.T) {
			expect(t, bind(t, "MAP s.t, TARGET d.t, "+option+";", "s.t:"+pairs, "d.t:"+pairs)[0], cases...)
		})
	}
}

func TestUndecidedRecordIsDiscardedUnlessARuleNamesIt(t *testing.T) {
	for rules, want := range map[string]errpolicy.Action{
		"REPERROR (DEFAULT, IGNORE)": errpolicy.Discard, "REPERROR (COLUMN_ABSENT, ABEND)": errpolicy.Abend,
	} {
		r := bind(t, rules+"\nMAP s.t, TARGET d.t, WHERE (v = 'a');", "s.t:"+pairs, "d.t:"+pairs)[0]
		if got := r.Policy.Decide(errpolicy.Case{Code: errpolicy.ColumnAbsent.Code()}).Action; got != want {
			t.Errorf("under %s the action is %s", rules, got)
		}
	}
}

func TestRangePutsEachRowInOnePart(t *testing.T) {
	routes := bind(t, `MAP s.t, TARGET d.a, FILTER (@RANGE(1, 3)); MAP s.t, TARGET d.b, FILTER (@RANGE(2, 3, id));
		MAP s.t, TARGET d.c, FILTER (@RANGE(3, 3));`, "s.t:"+pairs, "d.a:"+pairs, "d.b:"+pairs, "d.c:"+pairs)
	var counts [3]int
	for id := range 3000 {
		for i, r := range routes {
			inserted := outcome(t, r, record(r.Source, fmt.Sprint("insert ", id, "|a")), apply.Env{}) != ""
			deleted := outcome(t, r, record(r.Source, fmt.Sprint("delete ", id)), apply.Env{}) != ""
			if inserted != deleted {
				t.Fatalf("row %d is inserted and deleted in different parts", id)
			}
			if inserted {
				counts[i]++
			}
		}
	}
	// Running groups rely on the hash, so these numbers must never change.
	if want := [3]int{986, 1005, 1009}; counts != want {
		t.Errorf("the parts have %v rows, want %v", counts, want)
	}
	expect(t, routes[0], "truncate", "error 14400")
}

func TestOperationSwitches(t *testing.T) {
	const insert, update, remove = "insert 1|a|b", "update 1|a|b > 1|c|-", "delete 1|a|b"
	for switches, cases := range map[string][]string{
		"IGNOREINSERTS IGNOREUPDATES IGNOREDELETES IGNORETRUNCATES": {insert, "", update, "", remove, "", "truncate", ""},
		"INSERTALLRECORDS": {
			insert, "insert 1|a|b|AFTER", update, "insert 1|c|b|AFTER", remove, "insert 1|a|b|BEFORE",
			"update 1 > -|c", "insert 1|c|-|AFTER", "truncate", "",
		},
		"INSERTALLRECORDS GETUPDATEBEFORES": {
			update, "insert 1|a|b|BEFORE; insert 1|c|b|AFTER", "update 1|c|d", "insert 1|-|-|BEFORE; insert 1|c|d|AFTER",
		},
		"INSERTUPDATES GETUPDATEBEFORES IGNOREUPDATEAFTERS": {update, "insert 1|a|b|BEFORE", remove, "delete 1|a|b|-"},
		"INSERTDELETES": {update, "update 1|a|b|- > 1|c|-|AFTER", remove, "insert 1|a|b|BEFORE"},
		"UPDATEDELETES": {"delete 1", "update 1|-|-|- > 1|-|-|BEFORE", "truncate", "error 14400"},
		"UPDATEINSERTS": {insert, "update 1|a|b|AFTER"},
	} {
		t.Run(switches, func(t *testing.T) {
			text := strings.ReplaceAll(switches, " ", "\n") +
				"\nMAP s.t, TARGET d.t, COLMAP (USEDEFAULTS, side = @GETENV('GGHEADER', 'BEFOREAFTERINDICATOR'));"
			expect(t, bind(t, text, "s.t: id int key, v text, w text", "d.t: id int key, v text, w text, side text")[0], cases...)
		})
	}
}

func TestExceptionsMap(t *testing.T) {
	r := bind(t, `MAP s.*, TARGET d.*, MAPEXCEPTION (TARGET d.errors, INSERTALLRECORDS, COLMAP (USEDEFAULTS, other = elsewhere,
		what = @STRCAT(@GETENV('LASTERR', 'OPTYPE'), '/', @GETENV('lasterr', 'dberrnum'), '/', @GETENV('LASTERR', 'DBERRMSG'), '/',
		@GETENV('LASTERR', 'ERRTYPE'), '/', @GETENV('GGHEADER', 'TABLENAME'))));`,
		"s.t:"+pairs, "d.t:"+pairs, "d.errors: id int, other text, what text")[0]
	env := apply.Env{LastError: apply.Errorf(errpolicy.RowMissing, "gone")}
	for spec, want := range map[string]string{
		"update 1 > -|a": "insert 1|-|SQL COMPUPDATE/1403/gone/DB/s.t",
		"update 1 > 2|a": "insert 2|-|PK UPDATE/1403/gone/DB/s.t",
		"delete 1":       "insert 1|-|DELETE/1403/gone/DB/s.t",
		"truncate":       "insert -|-|TRUNCATE/1403/gone/DB/s.t",
	} {
		if got := outcome(t, r.Exceptions, record(r.Source, spec), env); got != want {
			t.Errorf("%s gave %q, want %q", spec, got, want)
		}
	}
}

func TestTruncateOfAPartitionNeverEmptiesTheTable(t *testing.T) {
	d := targets("d.t:"+pairs, "d.t_1:"+pairs, "d.t_2:"+pairs)
	d[1].Ancestors = []trail.Name{d[0].Name}
	for partition, want := range map[string]string{"t_1": "d.t_1 truncate", "t_2": "d.t error 14400", "t_3": "d.t error 14400"} {
		source := sourceTable("s.t:" + pairs)
		source.Partition = trail.Name{Schema: "s", Table: partition}
		r := bindWith(t, mapping.Options{}, plainMap, source, d)[0]
		if got := r.Target.Name.String() + " " + outcome(t, r, record(source, "truncate"), apply.Env{}); got != want {
			t.Errorf("%s: %q, want %q", partition, got, want)
		}
	}
}

func TestProcedure(t *testing.T) {
	source := sourceTable("s.p: $1, $2, B, a")
	source.Procedure = true
	d := targets("d.q: a int, b text")
	if routes := bindWith(t, mapping.Options{}, "MAP s.*, TARGET d.*;", source, d); routes != nil {
		t.Error("a MAP of tables took a procedure")
	}
	r := bindWith(t, mapping.Options{}, "MAP PROCEDURE s.p, TARGET d.q;", source, d)[0]
	expect(t, r, "call 1|x", "call 1|x", "call -|-|y|2", "call 2|y")
	expect(t, bindWith(t, mapping.Options{}, "MAP PROCEDURE s.p, TARGET d.none;", source, d)[0], "call 1", "error 6550")
}

func TestCollisionsAndOverrides(t *testing.T) {
	only := func(table string) param.Pattern { return param.Pattern{Table: param.Ident{Name: table}} }
	for want, overrides := range map[string][]mapping.Override{
		"true 50": {{Tables: only("other")}},
		"false ":  {{Handle: true}, {Tables: only("U")}},
		"true ":   {{Tables: only("t")}, {Handle: true}},
	} {
		c := bindWith(t, mapping.Options{Overrides: overrides}, "HANDLECOLLISIONS UNTIL CSN 50\nMAP s.t, TARGET d.u;",
			sourceTable("s.t:"+pairs), targets("d.u:"+pairs))[0].Collisions
		if got := fmt.Sprint(c.Handle, " ", c.Until); got != want {
			t.Errorf("%v gave %q, want %q", overrides, got, want)
		}
	}
}

func TestConflicts(t *testing.T) {
	const columns = "id int key, n int, at timestamp, v text"
	r := bind(t, `MAP s.t, TARGET d.t, COLMAP (USEDEFAULTS, v = @STRUP(v)),
		COMPARECOLS (ON UPDATE ALLEXCLUDING (n), ON DELETE KEYINCLUDING (AT)),
		RESOLVECONFLICT (UPDATEROWEXISTS, (sum, USEDELTA, COLS (n)), (DEFAULT, USEMAX (at)));`, "full s.t:"+columns, "d.t:"+columns)[0]
	want := apply.Conflicts{OnUpdate: apply.Compare{Columns: []int{2, 3}}, OnDelete: apply.Compare{Columns: []int{2}}}
	want.Resolve[apply.UpdateRowExists] = []apply.Resolution{
		{Method: apply.UseDelta, Columns: []int{1}}, {Method: apply.UseMax, Column: 2},
	}
	if fmt.Sprint(*r.Conflicts) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", *r.Conflicts, want)
	}
	expect(t, r, "update 1|5|-|a > 1|6|-|b", "update 1|5|-|A > 1|6|-|B")
}

func TestRowsOfMergedTablesAreToldApart(t *testing.T) {
	const text = "MAP s.*, TARGET d.t, COLMAP (USEDEFAULTS, site = @GETENV('GGHEADER', 'TABLENAME'));"
	for _, target := range []string{sited, "site text, id int, v text"} {
		for _, source := range []string{"s.u:" + pairs, "full s.u: id int, v text"} {
			r := bind(t, text, source, "d.t:"+target)[0]
			expect(t, r, "delete 1|a", "delete s.u|1|a")
			if len(r.Key) == 1 {
				t.Errorf("%s into (%s) has the key %v", source, target, r.Key)
			}
		}
	}
}

func TestADuplicateMapIsReported(t *testing.T) {
	var told []string
	options := mapping.Options{Report: func(message string) { told = append(told, message) }}
	const text = "MAP s.*, TARGET d.*;\nMAP s.t, TARGET d.t, COLMAP (USEDEFAULTS, v = 'x');"
	routes := bindWith(t, options, text, sourceTable("s.t:"+pairs), targets("d.t:"+pairs))
	if len(routes) != 1 || len(told) != 1 || !strings.HasSuffix(told[0], "r.prm:1 alone, and not by the one at r.prm:2") {
		t.Errorf("%d routes, and the report has %q", len(routes), told)
	}
}
