package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/cairn-cdc/cairn/internal/home"
)

// session is a shell that records the commands that it would run.
type session struct {
	Shell
	ran      []string
	out, err strings.Builder
}

func newSession(dir string) *session {
	s := &session{}
	s.Shell = Shell{Home: home.At(dir), Out: &s.out, Err: &s.err, Commands: []string{"discards", "jobs", "add"}}
	s.Run = func(_ context.Context, args []string) error {
		s.ran = append(s.ran, strings.Join(args, "|"))
		if slices.Contains(args, "failing") {
			return errors.New("it failed")
		}
		return nil
	}
	return s
}

var translations = map[string]string{
	"INFO ALL":                               "info|all",
	"GGSCI (db-1a) 18> info all;":            "info|all",
	"info all --json":                        "info|all|--json",
	"INFO REPLICAT rep1, DETAIL -- why":      "info|replicat|rep1|--detail",
	"INFO ER *, SHOWCH":                      "info|er|*|--detail",
	"INFO MGR":                               "manager|status",
	"STATUS REPLICAT r*":                     "status|replicat|r*",
	"LAG EXTRACT e#1 # why":                  "lag|extract|e#1",
	"SEND REPLICAT REP_I_01 STATS":           "send|replicat|REP_I_01|stats",
	"send REP_I_01 STATUS":                   "send|REP_I_01|status",
	"SEND rep1, STATS, DAILY":                "stats|rep1|--daily",
	"SEND rep1, REPORT":                      "send|rep1|report",
	"SEND rep1, REPORT HANDLECOLLISIONS a.b": "info|rep1",
	"SEND rep1, GETPARAMINFO":                "params|rep1",
	"SEND r NOHANDLECOLLISIONS OWNER.SGA":    "send|r|nohandlecollisions|OWNER.SGA",
	`SEND r HANDLECOLLISIONS "A b"."c,d"`:    `send|r|handlecollisions|"A b"."c,d"`,

	"ALTER REPLICAT REP_I_01 extseqno 243 extrba 0": "alter|replicat|REP_I_01|--seqno=243|--rba=0",
	"ALTER r, EXTRBA 457,712,054, EXTSEQNO 16":      "alter|r|--rba=457712054|--seqno=16",
	"ALTER REPLICAT r, BEGIN NOW":                   "alter|replicat|r|--begin=now",
	"ALTER r, BEGIN 2020-10-05 14:10:53":            "alter|r|--begin=2020-10-05 14:10:53",
	"alter r --seqno 2 --rba 0":                     "alter|r|--seqno|2|--rba|0",

	"START MANAGER": "manager|start",
	"START r ATCSN 0/16B3748, NOFILTERDUPTRANSACTIONS": "start|r|--at-csn=0/16B3748|--no-filter-dup-transactions",
	"START REPLICAT r SKIPTRANSACTION":                 "start|replicat|r|--skip-transaction",

	"STOP REPLICAT r!":     "stop|replicat|r|--force",
	"STOP MGR !":           "manager|stop",
	"KILL REP_I_01":        "kill|REP_I_01",
	"REFRESH EXTRACT e":    "refresh|extract|e",
	"DELETE REPLICAT r !":  "delete|replicat|r|--force",
	"VIEW REPORT r":        "report|r",
	"HELP DISCARDS":        "discards|--help",
	"VIEW GGSEVT":          "manager|report",
	"EDIT PARAMS mgr":      "params|--edit|mgr",
	"cairn jobs --json":    "jobs|--json",
	"DISCARDS list 'rep1'": "discards|list|rep1",

	"STATS r, LATEST, RESET, TOTALSONLY *.*, REPORTRATE SEC": "stats|r|--latest|--reset|--table=*.*|--totals-only|--rate=sec",
	"ADD REPLICAT r, COORDINATED MAXTHREADS 4, EXTTRAIL ./dirdat/aa, CHECKPOINTTABLE gg.ck, DESC 'it''s, ok!'": "add|replicat|r|" +
		"--trail=./dirdat/aa|--description=it's, ok!",
	"ADD EXTRACT e, INTEGRATED TRANLOG, BEGIN NOW": "add|extract|e",
	"ADD EXTTRAIL dirdat/aa, EXTRACT e":            "alter|extract|e|--trail=dirdat/aa",
	"ADD SCHEMATRANDATA MY_SCHEMA ALLCOLS":         "add|trandata|MY_SCHEMA.*",
}

func TestTranslations(t *testing.T) {
	for line, want := range translations {
		s := newSession(".")
		if err := s.Script(t.Context(), strings.NewReader(line)); err != nil || !slices.Equal(s.ran, []string{want}) {
			t.Errorf("%s\n ran %q, %v\nwant %q", line, s.ran, err, want)
		}
	}
}

func TestWhatIsNotUnderstoodRunsNothing(t *testing.T) {
	for line, want := range map[string]string{
		"INFOO ALL":                           "did you mean INFO?",
		"START r SKIPTRANSACTON":              "did you mean SKIPTRANSACTION?",
		"START r THREADS (1)":                 "starts as a whole",
		"STOP":                                "name is missing",
		"STOP REPLICAT":                       "name is missing",
		"STOP a b":                            `"B" is not understood`,
		"ALTER r EXTSEQNO":                    "a value is missing",
		"SEND r":                              "is no request",
		"SEND r NOHANDLECOLLISIONS a.b c.d":   `"C.D" is not understood`,
		"ADD RMTTRAIL x":                      "ADD EXTTRAIL prefix",
		"ADD EXTRACT p, EXTTRAILSOURCE aa":    "there is no pump",
		"ADD EXTRACT e, TRANLOG, BEGIN 2020-": "from its first run",
		"ADD REPLICAT r DESC 'open":           "quote is not closed",
		"INFO \xff":                           "not UTF-8",
		"\x1b[2J":                             `\x1b[2J`,
		"!":                                   "no such line",
	} {
		s := newSession(".")
		err := s.Script(t.Context(), strings.NewReader(line))
		if !Misused(err) || len(s.ran) > 0 || !strings.Contains(s.err.String(), want) {
			t.Errorf("%q ran %q and said %q, want %q", line, s.ran, &s.err, want)
		}
	}
}

func TestScriptAsPeopleSaveIt(t *testing.T) {
	const script = "-- a comment\r\n\r\n  stop failing\r\nInfo All\r\nEXIT\r\nKILL r\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(script)
	for _, text := range []string{script, "\ufeff" + script, utf16} {
		s := newSession(".")
		err := s.Script(t.Context(), strings.NewReader(text))
		if err == nil || Misused(err) || !slices.Equal(s.ran, []string{"stop|failing", "info|all"}) {
			t.Errorf("%q ran %q, %v", text, s.ran, err)
		}
	}
}

func TestLongLineEndsTheScript(t *testing.T) {
	s := newSession(".")
	err := s.Script(t.Context(), strings.NewReader("LAG a\nLAG "+strings.Repeat("x", maxLine)+"\nLAG b\n"))
	if err == nil || !strings.Contains(err.Error(), "longer than") || !slices.Equal(s.ran, []string{"lag|a"}) {
		t.Errorf("ran %q, %v", s.ran, err)
	}
}

func TestHistoryRecallsAndKeepsNoPassword(t *testing.T) {
	s := newSession(".")
	const script = "LAG a\nDBLOGIN USERID u, PASSWORD tiger\njobs postgres://u:tiger@h/d\nKILL b\n!\n!1\n! ki\n!-2\nHISTORY\n"
	if err := s.Script(t.Context(), strings.NewReader(script)); err != nil {
		t.Fatal(err)
	}
	if want := []string{"kill|b", "kill|b", "lag|a", "kill|b", "lag|a"}; !slices.Equal(s.ran[2:], want) {
		t.Errorf("ran %q, want %q", s.ran[2:], want)
	}
	if out := s.out.String(); !strings.Contains(out, "2: KILL b") || strings.Contains(out, "tiger") {
		t.Errorf("history:\n%s", out)
	}
}

func TestObey(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{"a": "LAG a\nOBEY b\nLAG c\n", "b": "LAG b\nOBEY ./a\n"}
	for i := range maxObeyDepth + 1 {
		files[fmt.Sprint(i)] = fmt.Sprintf("OBEY %d\n", i+1)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := newSession(dir)
	err := s.Script(t.Context(), strings.NewReader("OBEY a\nOBEY 0\n"))
	if !slices.Equal(s.ran, []string{"lag|a", "lag|b", "lag|c"}) {
		t.Errorf("ran %q", s.ran)
	}
	if want := "b:2: ./a obeys itself\n15:1: OBEY files nest more than 16 deep"; err == nil || err.Error() != want {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func FuzzLine(f *testing.F) {
	for line := range translations {
		f.Add(line)
	}
	f.Add("! -1\nHISTORY 2\nhelp add\nDBLOGIN x")
	f.Fuzz(func(t *testing.T, script string) {
		s := newSession(".")
		s.Out = io.Discard
		if strings.Contains(strings.ToUpper(strings.ReplaceAll(script, "\x00", "")), "OBEY") {
			return // it would open whatever file the fuzzer names
		}
		err := s.Script(t.Context(), strings.NewReader(script))
		if (err != nil) != (s.err.Len() > 0) {
			t.Errorf("error %v, but said %q", err, &s.err)
		}
		if len(s.ran) > strings.Count(script, "\n")+1 || strings.ContainsAny(s.err.String(), "\x1b\r") {
			t.Errorf("ran %q and said %q", s.ran, &s.err)
		}
	})
}
