package param

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestEachFaultIsNamedOnceWithItsPlace(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"REPLICAT r\n  GROUPTRANSOP 5", "2:3: unknown parameter GROUPTRANSOP; did you mean GROUPTRANSOPS?"},
		{"MAPP a, TARGET b,\n COLMAP (x = y,\n z = 1);", "1:1: unknown parameter MAPP; did you mean MAP?"},
		{"# a comment", "1:1: # does not start a comment"},
		{"#nope()", "1:1: unknown macro #nope"},
		{"MAP é, TARGT b;", "1:8: unknown MAP option TARGT; did you mean TARGET?"},
		{"MAP a, TARGET b\nMAP c, TARGET d;", "1:16: missing semicolon"},
		{"MAP a, TARGET b MAP c, TARGET d;", "1:16: missing semicolon"},
		{"MAP a, TARGET b\nBATCHSQL", "1:16: missing semicolon"},
		{"MAP a;", "1:1: MAP a has no TARGET"},
		{"MAP a, TARGET b?;", "1:15: ? is a wildcard only in a source's name"},
		{"MAP a.b.c.d, TARGET b;", "1:10: a name has at most three parts"},
		{"MAP a, TARGET b, COLMAP (x = y\nMAP c, TARGET d;", `2:1: expected ")", found MAP; the "(" at line 1, column 25`},
		{"MAP a, TARGET b, COLMAP (x = 'y);\nMAP c, TARGET d;", "1:30: this quote is not closed"},
		{"MAP a, TARGET b, COLMAP (x = ‘y’);", "typographic quote"},
		{"MAP a, TARGET b, COLMAP (x = '\xe9');", "1:30: this text is not UTF-8"},
		{"MAP a, TARGET b, COLMAP (USEDEFAULT, x = y);", "did you mean USEDEFAULTS?"},
		{"MAP a, TARGET b, COLMAP (x = strcat(a, b));", "write @STRCAT"},
		{"MAP a, TARGET b, WHERE (x IS NULL);", "column = @NULL"},
		{"MAP a, TARGET b, WHERE (x = 1), WHERE (y = 2);", "1:33: a second WHERE"},
		{"MAP a, TARGET b, FILTER (x, RAISEERROR 0);", "RAISEERROR needs a number"},
		{"MAP a, TARGET b, SQLEXEC (QUERY 'select 1');", "needs an ID"},
		{"MAP a, TARGET b, EVENTACTIONS (STOP), KEYCOLS (k);", "EVENTACTIONS is not supported"},
		{"MAP a, TARGET b, RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, OVERWRITE));", "use IGNORE or DISCARD"},
		{"MAP a, TARGET b;\nMAP c, TARGET x, EXCEPTIONSONLY;", "2:1: this EXCEPTIONSONLY map follows no MAP for c"},
		{"REPERROR (1403, DISCRAD)", "1:17: expected ABEND, DISCARD"},
		{"REPERROR (ROW_MISING, IGNORE)", "did you mean ROW_MISSING?"},
		{"REPERROR (1403, DISCARD\nMAP a, TARGET b;", `2:1: expected ")"`},
		{"REPERROR (PROCEDURE, EXCEPTION)", "expected ABEND, DISCARD or IGNORE"},
		{"REPERROR (1, TRANSDISCARD, TRANSEXCEPTION)", "mutually exclusive"},
		{"REPERROR (1, TRANSDISCARD)\nREPERROR SQLSTATE '23505' TRANSEXCEPTION", "2:1: TRANSDISCARD and TRANSEXCEPTION are"},
		{"MAP a, TARGET b, REPERROR (DEFAULT, TRANSEXCEPTION), REPERROR (DEFAULT, TRANSDISCARD);", "mutually exclusive"},
		{"REPERROR (1, TRANSABORT, DELAYSECS 1, DELAYCSECS 5)", "a rule has one delay"},
		{"GROUPTRANSOPS 10,000", "no thousands separator"},
		{"GROUPTRANSOPS -1", "expected a whole number"},
		{"MAXTRANSOPS 99999999999999999999", "out of range"},
		{"DEFERAPPLYINTERVAL 8 DAYS", "at most 7 days"},
		{"END 01/02/2027", "with the year first"},
		{"END 2027-02-30", "no such time"},
		{"REPORT AT 25:00", "a time of day"},
		{"TARGETDB a\nTARGETDB b", "2:1: a second TARGETDB differs from the one at g.prm:1"},
		{"ASSUMETARGETDEFS HANDLECOLLISIONS", "1:18: expected the end of the line"},
		{"STATOPTIONS REPORTDETAIL IGNOREDELETES", "each parameter goes on a line of its own"},
		{"MAPEXCLUDE a.b IGNOREDELETES", "each parameter goes on a line of its own"},
		{"SOURCEDEFS x.def OVERRIDE", "OVERRIDE is not supported"},
		{"SOURCECHARSET GBK", "only for UTF-8"},
		{"EXTRACT e\nRMTHOST h, MGRPORT 7809", "run the Extract on the Replicat's host"},
		{"HANDLECOLLISIONS\nEXTRACT e", "1:1: HANDLECOLLISIONS is not a parameter of an Extract"},
		{"EXTRACT e\nTABLE a.b, COLSEXCEPT (c);", "filter and map in the Replicat"},
		{"SOURCEKAFKA h:1 FORMAT debezium", "names no topic"},
		{"AUTOSTART ER", "needs a group's name"},
		{"MACRO #m PARAMS (#a) BEGIN END;\n#m(1, 2)", "2:1: #m takes 1 arguments, not 2"},
		{"MACRO #m BEGIN BATCHSQLL END;\n#m()", "2:1: unknown parameter BATCHSQLL (in macro #m)"},
		{"MACRO #m BEGIN\nBATCHSQL\n", "1:1: macro #m has no END;"},
		{"R\x00E\x00P\x00", "UTF-16 without a byte order mark"},
	} {
		if ps := problemsOf(t, c.text); len(ps) != 1 || !strings.Contains(ps.Error(), c.want) {
			t.Errorf("%s\ngot  %v\nwant %s", c.text, ps, c.want)
		}
	}
}

func TestOneRunReportsEveryProblem(t *testing.T) {
	ps := problemsOf(t, `NOSUCH 1
		NOSUCH2
		BATCHSQL BAD 1, OPSPERBATCH 0
		MAP a, TARGET b,
		  KEYCOL (k),
		  WHERE (a = ),
		  COLMAP (x = 1);
		CUSEREXIT x.so
		MAP c, TARGET d`)
	var lines []int
	for _, p := range ps {
		lines = append(lines, p.Line)
	}
	same(t, ps.Error(), lines, []int{1, 2, 3, 3, 5, 6, 8, 9})
}

func TestNothingShowsAPassword(t *testing.T) {
	for _, text := range []string{
		"USERID u, PASSWORD hunter2, AES128, ENCRYPTKEY k",
		"USERID u PASSWORD 'a hunter2'",
		"USERID u PASSWORD 'a hunter2",
		"USERID u PASSWORD a hunter2",
		"USERID u, PASSWORD &\n hunter2",
		"USERID u, PASSWORD\nhunter2",
		"USERID u, PASWORD hunter2",
		"USERD u, PASSWORD a;hunter2",
		"USERID u/hunter2@tns",
		"USERID u/hunter2",
		"-- USERID old, password hunter2",
		"TARGETDB postgres://u:a@hunter2@h/d",
		"TARGETDB postgres://u:a hunter2@h/d",
		"TARGTDB postgres://u:a;hunter2@h/d",
		"TARGETDB oracle://u/hunter2@h/d",
		"TARGETDB 'postgres://h/d?sslpassword=hunter2&x=1'",
		"TARGETDB 'host=h password = hunter2'",
		"SETENV (PGPASSWORD = hunter2)",
		`SETENV ("API_TOKEN=hunter2")`,
		"MAP a, TARGET b\nUSERID u, PASSWORD hunter2",
		"PORT 1\nUSERID u, PASSWORD hunter2\nAUTOSTART *",
		"SOURCEKAFKA h:1 SASL PLAIN USERID u PASSWORD a hunter2",
		"MACRO #l PARAMS (#p) BEGIN\nUSERID u, PASSWORD #p\nEND;\n#l(hunter2)",
		"MACRO #l PARAMS (#p) BEGIN TARGETDB postgres://u:#p@h/d END;\n#l(hunter2)",
	} {
		f, err := Parse(noHome, "g.prm", text)
		encoded, jsonErr := json.Marshal(f)
		shown := fmt.Sprintf("%v %v %+v %#v %s", err, jsonErr, f, f.Login, encoded)
		if at := strings.Index(strings.ToLower(shown), "hunter2"); at >= 0 {
			t.Errorf("%s\nshows: %s", text, shown[max(0, at-80):at+7])
		}
	}
	const harmless = "TARGETDB postgres://app@db:5432/shop\nMAP a, TARGET b, COLMAP (part_key = passes, password_hash = h);\n"
	same(t, "a listing with no secrets", mustParse(t, harmless).Text, harmless)
}

func TestLimits(t *testing.T) {
	bomb := "MACRO #m0 BEGIN END;\n"
	for i := range 20 {
		bomb += fmt.Sprintf("MACRO #m%d BEGIN %s END;\n", i+1, strings.Repeat(fmt.Sprintf("#m%d() ", i), 10))
	}
	for want, text := range map[string]string{
		"limited to 16 MB":        strings.Repeat("\n", maxTextBytes+1),
		"expanded macros counted": bomb + "#m20()",
		"does #m call itself":     "MACRO #m BEGIN #m() END;\n#m()",
		"nested more than 200":    "MAP a, TARGET b, WHERE " + strings.Repeat("(", 1e5),
		"10000 operators":         "MAP a, TARGET b, WHERE (" + strings.Repeat("NOT ", 1e5),
		"1000 REPERROR rules":     strings.Repeat("REPERROR 1 IGNORE\n", maxRules+1),
		"after 1000 problems":     strings.Repeat("?\n", 1e5),
	} {
		if ps := problemsOf(t, text); !strings.Contains(ps[len(ps)-1].Error(), want) {
			t.Errorf("got %v, want %s", ps[len(ps)-1], want)
		}
	}
	many := strings.Repeat("MAP s.t, TARGET s.t, COLMAP (USEDEFAULTS, a = @IF (b > 1, 'x', c));\n", 5000)
	same(t, "maps", len(mustParse(t, many).Replicat.Maps), 5000)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"REPLICAT r\nTARGETDB x, USERID u@s PASSWORD 'p'\nSETENV (A = b)\nREPERROR (1, TRANSABORT, MAXRETRIES 2)\nEND 2027-01-02",
		"MAP a.*, TARGET b.*, COLMAP (USEDEFAULTS, x = @IF (a > -1, 'it''s', \"c\")), &\nFILTER (ON UPDATE, a, RAISEERROR 9);",
		"MAP a TARGET b SQLEXEC (ID q QUERY 's' PARAMS (p = 1)) RESOLVECONFLICT (INSERTROWEXISTS (DEFAULT USEMAX (t)));",
		"MAP a TARGET b MAPEXCEPTION (TARGET x) THREAD (1);\nDDL INCLUDE OBJNAME \"a.*\"\nDDLERROR 1 IGNORE\nCACHEMGR (a) b",
		"MACRO #m PARAMS (#a) BEGIN MAP #a, TARGET #a; END;\n#m({a})\nCOMMENT x",
		"EXTRACT e\nSOURCEKAFKA h:1, TOPICS (t), PARTITIONS 0-2, FORMAT cairn SASL PLAIN\nTABLE a.b;",
		"SETENV (A =",
		"AUTORESTART ER *, RETRIES 1\nSCHEDULE g EVERY 1 DAY\nPURGEOLDEXTRACTS d/*, MINKEEPDAYS 1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if upper := strings.ToUpper(text); strings.Contains(upper, "OBEY") || strings.Contains(upper, "INCLUDE") {
			text = strings.NewReplacer("/", "", "..", "").Replace(text) // to keep it from reading real files
		}
		file, err := Parse(noHome, string(noHome)+"/g.prm", text)
		if file.Replicat == nil && file.Extract == nil && file.Manager == nil {
			t.Fatal("the file is of no kind")
		}
		ps, _ := err.(Problems) //nolint:errorlint // Parse returns it unwrapped
		for _, p := range ps {
			if p.Line < 1 || p.Column < 1 || strings.Contains(p.Error(), "\n") {
				t.Errorf("a problem without a place, or of two lines: %q", p.Error())
			}
		}
	})
}
