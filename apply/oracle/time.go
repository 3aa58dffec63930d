//go:build cgo

package oracle

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Times are bound as text. A time.Time would lose its index against a DATE,
// and one past the year 9999 would panic where nothing can recover.

var timePattern = regexp.MustCompile(`^(\d{4,9})-(\d\d)-(\d\d)` +
	`(?:[ T:](\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(?:Z|([-+])(\d\d)(?::?(\d\d))?(?::(\d\d))?)?( BC)?$`)

// In Go, the year 0 is 1 BC.
const firstYear, lastYear = -4711, 9999

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // a part that is left out is zero
	return n
}

// nanoseconds reads a fraction with its point.
func nanoseconds(fraction string) int {
	return atoi((strings.TrimPrefix(fraction, ".") + "000000000")[:9])
}

// parseTime returns the time in UTC, in which one without a zone is taken to be.
func parseTime(c *apply.Column, text string) (time.Time, error) {
	m := timePattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		if strings.HasSuffix(text, "infinity") {
			return time.Time{}, refuse(errpolicy.DateOutOfRange, c, text, "Oracle has no infinite dates")
		}
		return time.Time{}, refuse(errpolicy.InvalidDate, c, text, "it is not spelled YYYY-MM-DD HH:MI:SS")
	}
	year, month, day, hour, minute, second := atoi(m[1]), time.Month(atoi(m[2])), atoi(m[3]), atoi(m[4]), atoi(m[5]), atoi(m[6])
	if m[12] != "" {
		year = 1 - year
	}
	t := time.Date(year, month, day, hour, minute, second, nanoseconds(m[7]), time.UTC)
	if atoi(m[1]) == 0 || t.Month() != month || t.Day() != day || t.Minute() != minute || t.Second() != second {
		return t, refuse(errpolicy.DateOutOfRange, c, text, "there is no such date or time")
	}
	offset := time.Duration(atoi(m[9])*3600+atoi(m[10])*60+atoi(m[11])) * time.Second
	if m[8] == "-" {
		offset = -offset
	}
	return t.Add(-offset), nil
}

// encodeTime rounds to the column's precision, so that a key finds what was stored.
func encodeTime(c *apply.Column, text string) (string, error) {
	t, err := parseTime(c, text)
	if err != nil {
		return "", err
	}
	t = t.Round(time.Duration(math.Pow10(9 - c.Scale)))
	year := t.Year()
	switch {
	case year < firstYear || year > lastYear:
		return "", refuse(errpolicy.DateOutOfRange, c, text, "Oracle's years run from 4712 BC to 9999")
	case year == 1582 && t.Month() == time.October && 4 < t.Day() && t.Day() < 15:
		return "", refuse(errpolicy.DateOutOfRange, c, text, "Oracle's calendar skips that day")
	}
	out := fmt.Sprintf("%04d", year)
	if year < 1 {
		out = fmt.Sprintf("-%04d", 1-year)
	}
	switch c.Base {
	case baseDate:
		return out + t.Format("-01-02 15:04:05"), nil
	case baseTimestamp:
		return out + t.Format("-01-02 15:04:05.000000000"), nil
	}
	return out + t.Format("-01-02 15:04:05.000000000 -07:00"), nil
}

// spellTime spells a fetched time. godror leaves Oracle's number on a year BC, so -1 is 1 BC.
func spellTime(t time.Time, kind trail.Kind) string {
	era := ""
	if t.Year() < 0 {
		t, era = t.AddDate(1, 0, 0), " BC"
	}
	layout := "-01-02 15:04:05.999999999"
	if kind == trail.KindTimestampTZ {
		t, layout = t.UTC(), layout+"-07"
	}
	year := t.Year()
	if year < 1 {
		year = 1 - year
	}
	return fmt.Sprintf("%04d", year) + t.Format(layout) + era
}

var (
	// postgresInterval matches "1 year 2 mons -3 days +04:05:06.5".
	postgresInterval = regexp.MustCompile(`^(?:([-+]?\d{1,9}) years? ?)?(?:([-+]?\d{1,9}) mons? ?)?(?:([-+]?\d{1,9}) days? ?)?` +
		`(?:([-+]?)(\d{1,6}):(\d\d):(\d\d)(\.\d+)?)?$`)
	// oracleInterval matches "+01-02" and "-03 04:05:06.500000".
	oracleInterval = regexp.MustCompile(`^([-+]?)(\d+)(?:-(\d+)| (\d+):(\d+):(\d+)(\.\d+)?)$`)
)

const day = 24 * time.Hour

// encodeInterval translates PostgreSQL's spelling, and leaves any other for Oracle to judge.
func encodeInterval(c *apply.Column, text string) (string, error) {
	m := postgresInterval.FindStringSubmatch(text)
	if m == nil {
		return text, nil
	}
	months, days := 12*int64(atoi(m[1]))+int64(atoi(m[2])), atoi(m[3])
	clock := time.Duration(atoi(m[5]))*time.Hour + time.Duration(atoi(m[6])*60+atoi(m[7]))*time.Second +
		time.Duration(nanoseconds(m[8]))
	if m[4] == "-" {
		clock = -clock
	}
	if c.Base == baseMonths && (days != 0 || clock != 0) || c.Base == baseDays && months != 0 {
		return "", refuse(errpolicy.InvalidValue, c, text, "Oracle keeps months and days in different types")
	}
	if c.Base == baseMonths {
		if months < 0 {
			return fmt.Sprintf("-%d-%d", -months/12, -months%12), nil
		}
		return fmt.Sprintf("+%d-%d", months/12, months%12), nil
	}
	days, clock = days+int(clock/day), clock.Round(time.Duration(math.Pow10(9-c.Scale)))-clock/day*day
	sign := "+"
	if days < 0 || days == 0 && clock < 0 {
		sign, days, clock = "-", -days, -clock
	}
	if clock < 0 {
		days, clock = days-1, clock+day
	}
	return fmt.Sprintf("%s%d %s", sign, days+int(clock/day), time.Time{}.Add(clock).Format("15:04:05.999999999")), nil
}

// spellInterval turns Oracle's spelling into PostgreSQL's.
func spellInterval(text string) string {
	m := oracleInterval.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	sign := strings.TrimPrefix(m[1], "+")
	var parts []string
	count := func(digits, unit string) {
		switch n := atoi(sign + digits); n {
		case 0:
		case 1:
			parts = append(parts, "1 "+unit)
		default:
			parts = append(parts, fmt.Sprintf("%d %ss", n, unit))
		}
	}
	if m[3] != "" {
		count(m[2], "year")
		count(m[3], "mon")
	} else {
		count(m[2], "day")
	}
	const midnight = "00:00:00"
	fraction := strings.TrimRight(strings.TrimRight(m[7], "0"), ".")
	clock := fmt.Sprintf("%02d:%02d:%02d%s", atoi(m[4]), atoi(m[5]), atoi(m[6]), fraction)
	if clock != midnight {
		parts = append(parts, sign+clock)
	}
	if len(parts) == 0 {
		return midnight
	}
	return strings.Join(parts, " ")
}
