package errpolicy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
)

func mapsOf(t *testing.T, text string) []*param.Map {
	t.Helper()
	f, err := param.Parse("", "r.prm", text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return append(f.Replicat.Maps, f.Replicat.Procedures...)
}

func decide(t *testing.T, m *param.Map, spec string) errpolicy.Rule {
	t.Helper()
	code, err := errpolicy.ParseCode(spec)
	if err != nil {
		t.Fatal(err)
	}
	return m.Policy.Decide(errpolicy.Case{
		Code: code, Call: m.Source.Table.Is("call"), HasExceptions: m.Exceptions != nil, ResolvesConflicts: m.Resolves != nil,
	})
}

const (
	a = "\nMAP s.a, TARGET t.a"
	b = "\nMAP s.b, TARGET t.b"
)

// Each case gives, for each MAP in turn, the actions for its errors. The first
// nine have the shapes of the examples in GoldenGate's REPERROR reference.
var decisions = []struct {
	name, text, errors string
	want               []string
}{
	{"ignore only duplicates", "REPERROR (DEFAULT, ABEND)\nREPERROR (-1, IGNORE)" + a + ";",
		"1 1403", []string{"IGNORE ABEND"}},
	{"DEFAULT2 serves the MAP without an exceptions map",
		"REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, ABEND)" + a + ";" + b + ";\nINSERTALLRECORDS\n" +
			"MAP s.b, TARGET t.x,\nEXCEPTIONSONLY,\nCOLMAP (id = id,\nerr = @GETENV ('lasterr', 'dberrnum'));",
		"1", []string{"ABEND", "EXCEPTION"}},
	{"RESET restores the default", "REPERROR (-1, IGNORE)" + a + ";\nREPERROR RESET" + b + ";",
		"1", []string{"IGNORE", "ABEND"}},
	{"TRANSDISCARD without punctuation", "REPERROR DEFAULT ABEND\nREPERROR 1403 TRANSDISCARD" + a + ";",
		"1403 1", []string{"TRANSDISCARD ABEND"}},
	{"TRANSEXCEPTION with MAPEXCEPTION",
		"REPERROR DEFAULT ABEND\nREPERROR 1403 TRANSEXCEPTION\nMAP a, TARGET b, &\n" +
			"MAPEXCEPTION (TARGET x, INSERTALLRECORDS, COLMAP (USEDEFAULTS) );",
		"1403 1", []string{"TRANSEXCEPTION ABEND"}},
	{"a MAP overrides the root for itself only",
		"REPERROR (1 , IGNORE)" + a + ", REPERROR (1, DISCARD);" + b + ", REPERROR (1403, RETRYOP);",
		"1 1403", []string{"DISCARD ABEND", "IGNORE RETRYOP"}},
	{"rules for different errors add up",
		"REPERROR (1 , IGNORE)" + a + ", REPERROR (1403, DISCARD),\nREPERROR (2290, TRANSABORT);",
		"1 1403 2290", []string{"IGNORE DISCARD TRANSABORT"}},
	{"a later root rule serves the MAPs below it",
		"REPERROR (1 , IGNORE)" + a + ", REPERROR (1, DISCARD);" + b + ", REPERROR (1403, RETRYOP);\n" +
			"REPERROR (1 , TRANSDISCARD)" + b + ", REPERROR (2290, RETRYOP);",
		"1", []string{"DISCARD", "IGNORE", "TRANSDISCARD"}},
	{"a full stop, and an error that DEFAULT does not cover",
		"REPERROR DEFAULT ABEND\nREPERROR 1403 TRANSDISCARD.\nMAP a, TARGET b, REPERROR(600 TRANSDISCARD);",
		"600 1403 1", []string{"TRANSDISCARD TRANSDISCARD ABEND"}},

	{"no rules", a + ";", "1 60 8177", []string{"ABEND TRANSABORT TRANSABORT"}},
	{"DEFAULT covers only what is wrong with a record", "REPERROR (DEFAULT, DISCARD)" + a + ";",
		"942 904 1031 60 54 1653 3113 1017 600",
		[]string{"DISCARD DISCARD STOP TRANSABORT SUSPEND SUSPEND SUSPEND STOP ABEND"}},
	{"a rule that names a passing fault is obeyed, unless the connection is lost",
		"REPERROR 60 ABEND\nREPERROR 54 DISCARD\nREPERROR 1653 RETRYOP\nREPERROR 3113 IGNORE" + a + ";",
		"60 54 1653 3113", []string{"ABEND DISCARD RETRYOP SUSPEND"}},
	{"a named error beats a MAP's DEFAULT", "REPERROR (ROW_MISSING, IGNORE)" + a + ", REPERROR (DEFAULT, DISCARD);",
		"1403 1", []string{"IGNORE DISCARD"}},
	{"a MAP's SQLSTATE beats the root's number", "REPERROR (1, IGNORE)" + a + ", REPERROR (SQLSTATE '23505', DISCARD);",
		"1", []string{"DISCARD"}},
	{"EXCEPTION falls back", "REPERROR 1 EXCEPTION" + a + ";\nREPERROR DEFAULT2, DISCARD" + b + ";",
		"1 1403", []string{"ABEND ABEND", "DISCARD ABEND"}},
	{"conflict resolution makes errors exceptions",
		"REPERROR 1 IGNORE" + a + ", RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, IGNORE)), MAPEXCEPTION (TARGET x);",
		"1 2290", []string{"IGNORE EXCEPTION"}},
	{"PROCEDURE is for calls", "REPERROR (DEFAULT, IGNORE, PROCEDURE, DISCARD)" + a + ";\nMAP PROCEDURE call, TARGET p;",
		"20000", []string{"IGNORE", "DISCARD"}},
	{"DEFAULT is not for calls", "REPERROR DEFAULT IGNORE\nMAP PROCEDURE call, TARGET p;", "20000", []string{"ABEND"}},
	{"the two transaction rules may serve different errors or MAPs",
		"REPERROR 1 TRANSDISCARD\nREPERROR 1403 TRANSEXCEPTION" + a + ";" + b + ", REPERROR 1 TRANSEXCEPTION;",
		"1 1403", []string{"TRANSDISCARD TRANSEXCEPTION", "TRANSEXCEPTION TRANSEXCEPTION"}},
}

func TestDecide(t *testing.T) {
	for _, c := range decisions {
		var got []string
		for _, m := range mapsOf(t, c.text) {
			var actions []string
			for spec := range strings.FieldsSeq(c.errors) {
				actions = append(actions, decide(t, m, spec).Action.String())
			}
			got = append(got, strings.Join(actions, " "))
		}
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRetries(t *testing.T) {
	const never = 1000
	for _, c := range []struct {
		text  string
		delay time.Duration
		most  int
	}{
		{"REPERROR (1, RETRYOP)", time.Minute, never},
		{"REPERROR (1, RETRYOP MAXRETRIES 3)\nRETRYDELAY 2", 2 * time.Second, 3},
		{"RETRYDELAY 0\nREPERROR 1 RETRYOP, MAXRETRIES 0", 0, 0},
		{"RETRYDELAY 2\nREPERROR (1, TRANSABORT)", time.Minute, never},
		{"REPERROR (1, TRANSABORT, MAXRETRIES 2, DELAYSECS 5)", 5 * time.Second, 2},
		{"REPERROR 1 TRANSABORT DELAYCSECS 5 MAXRETRIES 1", 50 * time.Millisecond, 1},
	} {
		rule := decide(t, mapsOf(t, c.text+a+";")[0], "1")
		delay, last := rule.Wait(c.most)
		_, beyond := rule.Wait(c.most + 1)
		if delay != c.delay || !last || beyond != (c.most == never) || !strings.HasPrefix(rule.Origin, "r.prm:") {
			t.Errorf("%s: got %+v", c.text, rule)
		}
	}
}

func TestDeadlocksBackOffWithoutEnd(t *testing.T) {
	rule := errpolicy.Policy{}.Decide(errpolicy.Case{Code: errpolicy.DeadlockDetected.Code()})
	for retry, want := range map[int]time.Duration{
		1: 100 * time.Millisecond, 2: 200 * time.Millisecond, 11: time.Minute, 1e6: time.Minute,
	} {
		if got, ok := rule.Wait(retry); got != want || !ok {
			t.Errorf("retry %d: got %v, %v; want %v", retry, got, ok, want)
		}
	}
}

func TestEverySpellingOfAnError(t *testing.T) {
	for number, specs := range map[string][]string{
		"1":    {"1", "-1", "+1", "0001", "ORA-00001", "ora-1", "duplicate_key", "SQLSTATE '23505'", "sqlstate 23505"},
		"1403": {"1403", "-1403", "100", "ORA-01403", "ROW_MISSING", `SQLSTATE "02000"`},
		"942":  {"42p01", "SQLSTATE'42P01'"},
	} {
		for _, spec := range specs {
			m := mapsOf(t, "REPERROR ("+spec+", IGNORE)"+a+";")[0]
			if decide(t, m, number).Action != errpolicy.Ignore || decide(t, m, spec).Action != errpolicy.Ignore ||
				decide(t, m, "2290").Action != errpolicy.Abend {
				t.Errorf("%s does not name %s alone", spec, number)
			}
		}
	}
	for _, bad := range []string{"", "0", "00000", "1.5", "ORA-", "ABEND", "SQLSTATE '235'", "99999999999999999999"} {
		if rule, err := errpolicy.ParseSpec(bad); err == nil {
			t.Errorf("%q was taken for %+v", bad, rule)
		}
	}
}

func TestEachKnownErrorHasItsOwnNameAndNumber(t *testing.T) {
	for _, e := range errpolicy.Known {
		code, err := errpolicy.ParseCode(e.Name)
		if err != nil || code != (errpolicy.Code{Number: e.Number, SQLState: e.SQLState, Class: e.Class}) || e.Number.Name() != e.Name {
			t.Errorf("%s: got %v, %v", e.Name, code, err)
		}
	}
}
