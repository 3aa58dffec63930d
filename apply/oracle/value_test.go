//go:build cgo

package oracle

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

var (
	anyNumber = declared{name: "NUMBER"}
	money     = declared{name: "NUMBER", size: 5, scale: 2, hasScale: true}
	date      = declared{name: "DATE"}
	zoned     = declared{name: "TIMESTAMP(3) WITH LOCAL TIME ZONE", scale: 3}
	days      = declared{name: "INTERVAL DAY(9) TO SECOND(6)", scale: 6}
	months    = declared{name: "INTERVAL YEAR(2) TO MONTH"}
)

// encoded returns a value's bound form, NULL, or its error's number.
func encoded(charset string, d declared, text string) string {
	c := d.column()
	v, err := newCodec(charset).encode(&c, trail.Text(text))
	if e, ok := errors.AsType[*apply.Error](err); ok {
		return fmt.Sprint("error ", e.Code.Number)
	}
	if v.State == trail.Null {
		return "NULL"
	}
	return v.Text
}

func TestEncode(t *testing.T) {
	forty := strings.Repeat("1", 40)
	for _, c := range []struct {
		declared
		text, want string
	}{
		{anyNumber, " +1.500e2 ", "150"},
		{anyNumber, "true", "1"},
		{anyNumber, "1." + strings.Repeat("0", 200), "1"},
		{anyNumber, forty, forty},
		{anyNumber, "1." + forty[1:], "error 1438"},
		{anyNumber, "1e126", "error 1426"},
		{anyNumber, "1e-131", "error 1438"},
		{anyNumber, "NaN", "error 1722"},
		{money, "-999.990", "-999.99"},
		{money, "1000", "error 1438"},
		{money, "0.001", "error 1438"},
		{declared{name: "NUMBER", size: 3, scale: -2, hasScale: true}, "1250", "error 1438"},
		{declared{name: "FLOAT", size: 10}, "1.2345", "error 1438"},
		{declared{name: "BINARY_FLOAT"}, "1e39", "error 1426"},
		{declared{name: "BINARY_DOUBLE"}, "-Infinity", "-Inf"},
		{date, "2027-12-31 23:59:59.5", "2028-01-01 00:00:00"},
		{date, "0044-03-15 BC", "-0044-03-15 00:00:00"},
		{date, "10000-01-01", "error 1847"},
		{date, "infinity", "error 1847"},
		{date, "2027-02-30", "error 1847"},
		{date, "1582-10-10", "error 1847"},
		{date, "02/01/2027", "error 1858"},
		{zoned, "2027-01-01T00:30:00.0006-0330", "2027-01-01 04:00:00.001000000 +00:00"},
		{days, "1 day -01:00:00.5", "+0 22:59:59.5"},
		{days, "-49:00:00", "-2 01:00:00"},
		{days, "1 mon", "error 6502"},
		{months, "-1 years -2 mons", "-1-2"},
		{declared{name: "VARCHAR2", size: 3, inBytes: true}, "éé", "error 12899"},
		{declared{name: "VARCHAR2", size: 3}, "ééé", "ééé"},
		{declared{name: "VARCHAR2", size: 3}, "", "NULL"},
		{declared{name: "VARCHAR2", size: 3}, "\xff", "error 29275"},
		{declared{name: "CHAR", size: 3}, "é    ", "é  "},
		{declared{name: "CHAR", size: 2}, " ", "  "},
		{declared{name: "NCHAR", size: 3}, "😀", "😀 "},
		{declared{name: "CLOB"}, "", ""},
		{declared{name: "RAW", size: 16}, "30303030-3030-3030-3030-303030303030", "0000000000000000"},
		{declared{name: "RAW", size: 1}, `\x0000`, "error 12899"},
		{declared{name: "RAW", size: 1}, `\x`, "NULL"},
	} {
		if got := encoded("AL32UTF8", c.declared, c.text); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestCharactersThatOracleWouldReplace(t *testing.T) {
	char := declared{name: "CHAR", size: 2, inBytes: true}
	same(t, encoded("WE8MSWIN1252", char, "€"), "€ ")
	same(t, encoded("WE8ISO8859P1", char, "€"), "error 29275")
	same(t, encoded("US7ASCII", char, "é"), "error 29275")
}

func TestSpelling(t *testing.T) {
	same(t, spellTime(time.Date(-44, 3, 15, 0, 0, 0, 0, time.UTC), trail.KindTimestamp), "0044-03-15 00:00:00 BC")
	for from, want := range map[string]string{
		"+01-02": "1 year 2 mons", "-03 04:05:06.500000": "-3 days -04:05:06.5", "+00 00:00:00.000000": "00:00:00",
	} {
		same(t, spellInterval(from), want)
	}
}

// Keys are matched by their bound form, so encoding one again must not change it.
func FuzzEncode(f *testing.F) {
	for _, seed := range []string{"-1.5e-100", "2027-01-02 10:00:00.25+01", "3 days 01:00:00", "1 year"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range []declared{anyNumber, money, date, zoned, days, months} {
			once := encoded("AL32UTF8", d, text)
			if once == "NULL" || strings.HasPrefix(once, "error") || strings.HasSuffix(text, "BC") || strings.HasPrefix(once, "-0001-") {
				continue
			}
			if twice := encoded("AL32UTF8", d, once); twice != once || d.name == "NUMBER" && len(once) > 172 {
				t.Errorf("%s: %q became %q, then %q", d.name, text, once, twice)
			}
		}
	})
}
