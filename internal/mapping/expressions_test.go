package mapping_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/timetext"
)

const (
	operands      = "s.t: n int, nothing int, gone int, yes bool, at timestamptz, day date, padded char, raw bytes, ten, nine, code"
	operandValues = `insert 7|NULL|-|t|2027-01-02 10:00:00.25+00|1949-12-31|ab  |\x00ff|10|9|007`
)

func computing(expression string) string {
	return "MAP s.t, TARGET d.t, COLMAP (r = " + expression + ");"
}

func evaluate(t *testing.T, expression, resultType string) string {
	t.Helper()
	r := bind(t, computing(expression), operands, "d.t: r "+resultType)[0]
	return strings.TrimPrefix(outcome(t, r, record(r.Source, operandValues), apply.Env{}), "insert ")
}

func TestDocumentedExamples(t *testing.T) {
	for _, f := range expr.Functions() {
		if f.Example == "" {
			continue
		}
		resultType := "text"
		if strings.HasPrefix(f.Result, `\x`) {
			resultType = "bytes"
		}
		if got := evaluate(t, f.Example, resultType); got != f.Result {
			t.Errorf("%s is %q, want %q", f.Example, got, f.Result)
		}
	}
}

var expressions = [][2]string{
	{`-n + 2 * 3 - 7 \ 4`, "-4"},
	{"n / 2", "3.5"},
	{"2 / 3", "0.66666666666666666666666666666666666667"},
	{"9007199254740993 * 9007199254740993 + 0.1", "81129638414606699710187514626049.1"},
	{"'1.50' + ten", "11.50"},
	{`'\u00e9\x41\101 \\x41 C:\users\'`, `éAA \x41 C:\users\`},
	{`@STRSUB('a\x00b', "\u0000", '')`, "ab"},
	{"1 / 0", "error 6502"},
	{"@GETVAL(@GETENV('TRANSACTION', 'XID'))", "7"},
	{"@GETENV('USERNAME')", "-"},
	{"@BASE64TOBIN('*')", "error 6502"},
	{"nothing + 1", "NULL"},
	{"gone + nothing", "-"},
	{"@STRCAT('a', nothing)", "NULL"},
	{"@STRCAT(nothing, gone)", "-"},
	{"@IF(nothing > 1, 1, 2)", "NULL"},
	{"@IF(yes, 1, 1 / 0)", "1"},
	{"@IF(@COLTEST(nothing, PRESENT), 1, 2)", "2"},
	{"@COLTEST(gone, NULL, MISSING)", "1"},
	{"@COLSTAT(MISSING)", "-"},
	{"@COLSTAT(INVALID)", "error 6502"},
	{"@CASE(n, 1, 'a')", "-"},
	{`@CASE(n, "7.0", "seven", "other")`, "seven"},
	{"@EVAL(n < 1, 'a', 'b')", "b"},
	{"@VALONEOF(n, nothing, 7)", "1"},
	{"gone = 1 OR n = 7", "1"},
	{"gone = 1 AND n = 7", "-"},
	{"nothing = 1 AND n = 8", "0"},
	{"ten > nine", "1"},
	{"'10' > '9'", "0"},
	{"code = 7", "1"},
	{"code = '7'", "0"},
	{"yes = 'true' AND yes = 1", "1"},
	{"at > '2027-01-02' AND at = '2027-01-02T12:00:00.25+02:00' AND day < at", "1"},
	{"at > 'soon'", "error 1858"},
	{"@STRCAT(padded, '.')", "ab."},
	{"padded = 'ab '", "1"},
	{"@STREXT('añb', 2, 99)", "ñb"},
	{"@STREXT('abc', 3, 1)", ""},
	{"@STREXT('abc', 1.5, 2)", "error 1722"},
	{"@STRFIND('ñañ', 'ñ', 2)", "3"},
	{"@STRSUB('ab', 'a', 'b', 'b', 'c', '', 'x')", "cc"},
	{"@STRCAT(@STRNUM(15, LEFTSPACE, 4), @STRNUM(15, RIGHT, 4), @STRNUM(123, RIGHTZERO, 2), @STRNUM(1, LEFT, 4))", "15    151231"},
	{"@BINTOHEX(raw)", "00FF"},
	{"@DATE('DOWA DD MMM CC YY DDD DOW0 DOW1 HH:MI:SS.FFF', 'YYYY-MM-DD:HH:MI:SS.FFFFFF', at)",
		"SAT 02 JAN 20 27 002 6 7 10:00:00.250"},
	{"@DATE('YYYYMMDD', 'YYMMDD', day)", "19491231"},
	{"@DATE('YYYY-MM-DD', 'YYMMDD', 50102)", "2005-01-02"},
	{"@DATE('YYYY-MM-DD', 'CC', @IF(n < 50, 20, 19), 'YY', n, 'MM', 3, 'DD', nine)", "2007-03-09"},
	{"@DATE('YYYY-MM-DD', 'MM/DD/YY', '3/9/68')", "1968-03-09"},
	{"@DATE('YYYY-MM-DD', 'YYYYDDD', '2024366')", "2024-12-31"},
	{"@DATE('YYYY-MM-DD', 'YYYYMMDD', '20270230')", "error 1847"},
	{"@DATE('YYYY-MM-DD', 'YYYYMMDD', 'tomorrow')", "error 1858"},
	{"@DATE('JTS', 'YYYY-MM-DD', '1970-01-01')", "210866760000000000"},
	{"@DATE('YYYY-MM-DD HH:MI:SS.FFFFFF', 'JTS', 210866760001000001)", "1970-01-01 00:00:01.000001"},
	{"@DATE('JUL', 'YYYY-MM-DD', '2000-01-01')", "2451545"},
	{"@DATE('YYYY-MM-DD', 'JUL', 2451545)", "2000-01-01"},
	{"@DATEDIFF('SS', at, '2027-01-02:09:59:00')", "60"},
	{"@DATEDIFF('DD', day, '1950-01-01 00:00:01')", "-1"},
	{"@DATEDIFF('SS', @DATENOW(), @DATENOW()) < 60", "1"},
	{"@DATE('JTS', 'YYYY-MM-DD HH:MI:SS.FFFFFF', @GETENV('GGHEADER', 'COMMITTIMESTAMP'))", "212665644000250000"},
	{"@STRCAT(@GETENV('TRANSACTION', 'CSN'), @GETENV('TRANSACTION', 'XID'), @GETENV('RECORD', 'FILESEQNO'))", "100173"},
	{"@STRCAT(@GETENV('GGENVIRONMENT', 'GROUPNAME'), @GETENV('GGHEADER', 'TRANSACTIONINDICATOR'))", "REP1BEGIN"},
	{"@BEFORE(n)", "-"},
	{"@BEFOREAFTER(n) + @AFTER(n)", "14"},
}

func TestExpressions(t *testing.T) {
	for _, c := range expressions {
		if got := evaluate(t, c[0], "text"); got != c[1] {
			t.Errorf("%s is %q, want %q", c[0], got, c[1])
		}
	}
}

func TestEveryFactCanBeRead(t *testing.T) {
	for _, fact := range expr.Facts {
		for _, key := range fact.Keys {
			if got := evaluate(t, "@GETENV('"+fact.Type+"', '"+key+"')", "text"); got == "" || strings.HasPrefix(got, "error") {
				t.Errorf("%s %s is %q", fact.Type, key, got)
			}
		}
	}
}

func TestFaultyExpressionsAreRefusedWithoutATable(t *testing.T) {
	for expression, want := range map[string]string{
		"@STRCATT(a)":                       "r.prm:1:34: unknown function @STRCATT; did you mean @STRCAT?",
		"@STREXT(a, 1)":                     "write @STREXT(text, from, to)",
		`'\uD83D'`:                          "surrogate",
		"@DDL(TEXT)":                        "not supported",
		"@HIGHVAL(0)":                       "needs a length",
		"@GETENV('GGHEADER', 'OPTIPE')":     "did you mean OPTYPE?",
		"@GETENV('STATS', 'DML')":           "not supported",
		"@COLTEST(a, EMPTY)":                "is not one of PRESENT",
		"@DATE('YYYY-MON', 'YYYY', a)":      "at 'MON'",
		"@DATE('YYYY-MM-DD', 'MMDD', a)":    "no input has a year",
		"@RANGE(3, 2)":                      "from 1 up to the second",
		"lookup.name":                       "no SQLEXEC named lookup",
		"@BEFORE(1)":                        "a column's name",
		"0." + strings.Repeat("1", 100_001): "out of range",
		"1), SQLEXEC (ID q, QUERY ':a :b', PARAMS (a = 1)": "no value for placeholder 2",
	} {
		_, err := mapping.New(settings(t, computing(expression)), mapping.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, c := range expressions {
		f.Add(c[0], "12.5")
	}
	f.Fuzz(func(t *testing.T, expression, text string) {
		file, err := param.Parse(home.At("."), "r.prm", computing(expression))
		if err != nil || file.Replicat == nil || strings.Count(strings.ToUpper(expression), "STRSUB") > 2 {
			return
		}
		m, err := mapping.New(file.Replicat, mapping.Options{})
		if err != nil {
			return
		}
		source := sourceTable(operands)
		for _, resultType := range []string{"text", "money", "timestamptz", "bool", "real"} {
			routes, err := m.Bind(t.Context(), source, targets("d.t: r "+resultType))
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range routes {
				outcome(t, r, record(source, operandValues), apply.Env{DB: &echo{}})
				outcome(t, r, record(source, "insert "+strings.Repeat(text+"|", len(source.Columns))), apply.Env{DB: &echo{}})
			}
		}
	})
}

func TestFormattedDatesSuitTheirColumn(t *testing.T) {
	for _, c := range []struct{ format, column, want string }{
		{"DD/MM/YYYY", "text", "02/01/2027"},
		{"DD/MM/YYYY", "date", "2027-01-02"},
		{"DD/MM/YYYY", "timestamp", "2027-01-02 00:00:00"},
		{"YYYYMMDD", "int", "20270102"},
		{"YYYYDDD HH", "timestamp", "2027-01-02 10:00:00"},
		{"YYYY-MM-DD:HH:MI:SS.FFF", "datetime", "2027-01-02 10:00:00.25"},
		{"YYYY-MM-DDTHH:MI:SSZ", "timestamptz", "2027-01-02 10:00:00+00"},
	} {
		if got := evaluate(t, "@DATE('"+c.format+"', 'YYYY-MM-DD HH:MI:SS.FFFFFF', at)", c.column); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSetEnvSetsTheZone(t *testing.T) {
	t.Setenv("TZ", "")
	defer timetext.SetLocal(time.Local)
	f, err := param.Parse(home.At(t.TempDir()), "r.prm", "SETENV (TZ = 'Asia/Tokyo')\nEND 2027-01-02 09:00")
	if err != nil || f.SetEnv() != nil {
		t.Fatal(err)
	}
	if got := evaluate(t, "@GETENV('RECORD', 'TIMESTAMP')", "timestamp"); got != "2027-01-02 19:00:00" {
		t.Errorf("the commit time is %s", got)
	}
	if end := f.Replicat.End.Value; !end.Equal(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("END is %s", end)
	}
}
