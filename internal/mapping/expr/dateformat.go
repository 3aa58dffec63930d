package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/timetext"
)

// field is what a part of a date format stands for.
type field uint8

const (
	literal field = iota
	century
	shortYear
	year
	month
	monthName
	day
	dayOfYear
	weekday0
	weekday1
	weekdayName
	hour
	minute
	second
	fraction
	julianDay
	julianMicros
	localJulianMicros
	unixSeconds
	fieldCount
)

const (
	// unixJulianMicros and unixJulianDay are 1970-01-01 as a Julian timestamp and a Julian day.
	unixJulianMicros = 210866760000000000
	unixJulianDay    = 2440588
	// pivotYear is the first two-digit year that, without CC, lies in the 1900s.
	pivotYear = 50
)

// DateLetters is one element of @DATE's formats.
type DateLetters struct {
	Letters, Doc string
	field        field
}

// DateFormats lists the elements. Each comes before any that it starts with.
var DateFormats = []DateLetters{
	{"YYYY", "year", year},
	{"YY", "year in its century; without `CC`, 1950 to 2049", shortYear},
	{"CC", "century: 20 for 2027", century},
	{"MMM", "month, as `JAN`", monthName},
	{"MM", "month", month},
	{"DDD", "day of the year", dayOfYear},
	{"DD", "day of the month", day},
	{"DOW0", "day of the week, Sunday being 0", weekday0},
	{"DOW1", "day of the week, Sunday being 1", weekday1},
	{"DOWA", "day of the week, as `SUN`", weekdayName},
	{"HH24", "hour, 00 to 23", hour},
	{"HH", "the same", hour},
	{"MI", "minute", minute},
	{"SS", "second", second},
	{"FFFFFF", "fraction of a second, a digit for each `F`, from two to nine", fraction},
	{"JUL", "Julian day", julianDay},
	{"JTSLCT", "Julian timestamp in microseconds: a point in time, whose date and time are local", localJulianMicros},
	{"JTSGMT", "the same, with the date and time in UTC", julianMicros},
	{"JTS", "the same as `JTSGMT`", julianMicros},
	{"CDATE", "seconds since 1970, in UTC", unixSeconds},
}

// widths has the digits of the fields that have a fixed number of them.
var widths = [fieldCount]int{
	century: 2, shortYear: 2, year: 4, month: 2, day: 2, dayOfYear: 3, weekday0: 1, weekday1: 1, hour: 2, minute: 2, second: 2,
}

type formatPart struct {
	field field
	// text is the part as the format has it.
	text string
}

// format is a compiled format of @DATE.
type format struct {
	text  string
	parts []formatPart
	// width is the length of what it describes, if that is nothing but a fixed number of digits.
	width int
}

func parseFormat(text string) (format, error) {
	f := format{text: text}
	digitsOnly := true
	for rest := text; rest != ""; {
		part := nextPart(rest)
		if c := rest[0] &^ 0x20; part.field == literal && 'A' <= c && c <= 'Z' && c != 'T' && c != 'Z' {
			return f, fmt.Errorf("the date format '%s' has letters that cairn does not know, at '%s'", text, rest)
		}
		f.parts, rest = append(f.parts, part), rest[len(part.text):]
		f.width += widths[part.field]
		digitsOnly = digitsOnly && widths[part.field] > 0
	}
	if !digitsOnly {
		f.width = 0
	}
	return f, nil
}

func nextPart(text string) formatPart {
	if n := len(text) - len(strings.TrimLeft(text, "Ff")); n >= 2 {
		return formatPart{fraction, text[:min(n, 9)]}
	}
	for _, l := range DateFormats {
		if n := len(l.Letters); len(text) >= n && strings.EqualFold(text[:n], l.Letters) {
			return formatPart{l.field, text[:n]}
		}
	}
	return formatPart{literal, text[:1]}
}

func (f format) needsDate() bool {
	return slices.ContainsFunc(f.parts, func(p formatPart) bool {
		return p.field != literal && (p.field < hour || p.field > fraction)
	})
}

// grain returns the least time that the format shows. It is 0 unless the format
// shows a whole date, with no zone and nothing below a microsecond.
func (f format) grain() time.Duration {
	var has [fieldCount]bool
	grain := wholeDay
	for _, p := range f.parts {
		has[p.field] = true
		switch {
		case strings.EqualFold(p.text, "Z") || p.text == "+":
			return 0
		case p.field == fraction:
			grain = min(grain, time.Second/time.Duration(math.Pow10(len(p.text))))
		case grains[p.field] > 0:
			grain = min(grain, grains[p.field])
		}
	}
	whole := (has[year] || has[shortYear]) && (has[dayOfYear] || has[day] && (has[month] || has[monthName]))
	if whole && grain >= time.Microsecond {
		return grain
	}
	return 0
}

var grains = [fieldCount]time.Duration{hour: time.Hour, minute: time.Minute, second: time.Second}

func givesDate(given [fieldCount]bool) bool {
	return given[year] || given[shortYear] || slices.Contains(given[julianDay:], true)
}

// dateParts collects the fields that the inputs give.
type dateParts struct {
	values [fieldCount]int64
	given  [fieldCount]bool
	// zone is set if an input had one.
	zone *time.Location
}

func (d *dateParts) set(f field, n int64) { d.values[f], d.given[f] = n, true }

// read takes the format's fields from a value. A column of dates, or text that
// is spelled as one, supplies them even if the format has another layout.
func (f format) read(d *dateParts, v value.Value, a *value.Arena) bool {
	text := strings.TrimSpace(v.String(a))
	if _, whole := v.Whole(); whole && len(text) < f.width && (value.IsNumeric(v.Kind()) || len(text)%2 == 1) {
		text = strings.Repeat("0", f.width-len(text)) + text // a number has lost its leading zeros
	}
	if scanned := *d; !value.IsDated(v.Kind()) && f.scan(&scanned, text) {
		*d = scanned
		return true
	}
	m, ok := v.Moment()
	if !ok || m.Infinite != 0 {
		return false
	}
	for _, part := range f.parts {
		d.set(part.field, part.field.of(m.Time))
	}
	if d.given[shortYear] && !d.given[century] {
		d.set(century, century.of(m.Time))
	}
	if m.Zoned {
		d.zone = m.Location()
	}
	return true
}

func (f format) scan(d *dateParts, text string) bool {
	for _, part := range f.parts {
		n, size := part.scan(text)
		if size == 0 {
			return false
		}
		d.set(part.field, n)
		text = text[size:]
	}
	return text == ""
}

// scan reads the part from the start of a text, and returns its value and length, which is 0 if it is not there.
func (p formatPart) scan(text string) (n int64, size int) {
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	switch p.field {
	case literal:
		if text != "" && digits == 0 || strings.HasPrefix(text, p.text) {
			return 0, 1
		}
		return 0, 0
	case monthName, weekdayName:
		i := slices.IndexFunc(names[p.field], func(name string) bool { return strings.EqualFold(name, text[:min(3, len(text))]) })
		if i < 0 {
			return 0, 0
		}
		return int64(i), 3
	case fraction:
		size = min(digits, 9)
		n, _ = strconv.ParseInt((text[:size] + "000000000")[:9], 10, 64)
		return n, size
	}
	if size = digits; widths[p.field] > 0 {
		size = min(digits, widths[p.field])
	}
	n, err := strconv.ParseInt(text[:size], 10, 64)
	if err != nil || p.field == year && size < 4 {
		return 0, 0
	}
	return n, size
}

var names = map[field][]string{
	monthName:   {"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"},
	weekdayName: {"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"},
}

// base returns the date and time that the fields which stand for a whole date give.
func (d *dateParts) base() time.Time {
	switch v := &d.values; {
	case d.given[julianMicros]:
		return time.UnixMicro(v[julianMicros] - unixJulianMicros).UTC()
	case d.given[localJulianMicros]:
		return time.UnixMicro(v[localJulianMicros] - unixJulianMicros).In(timetext.Local())
	case d.given[unixSeconds]:
		return time.Unix(v[unixSeconds], 0).UTC()
	case d.given[julianDay]:
		return time.Unix((v[julianDay]-unixJulianDay)*secondsPerDay, 0).UTC()
	}
	return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// time puts the fields together, and reports whether such a date exists.
func (d *dateParts) time() (time.Time, bool) {
	base := d.base()
	get := func(f field) int {
		if d.given[f] {
			return int(d.values[f])
		}
		return int(f.of(base))
	}
	if d.given[shortYear] {
		if !d.given[century] {
			d.set(century, 20-d.values[shortYear]/pivotYear)
		}
		d.set(year, d.values[century]*100+d.values[shortYear])
	}
	if d.given[monthName] {
		d.set(month, d.values[monthName]+1)
	}
	m, dd := get(month), get(day)
	if d.given[dayOfYear] {
		m, dd = 1, get(dayOfYear)
	}
	zone := d.zone
	if zone == nil {
		zone = base.Location()
	}
	t := time.Date(get(year), time.Month(m), dd, get(hour), get(minute), get(second), get(fraction), zone)
	for _, f := range [...]field{year, month, day, dayOfYear, hour, minute, second} {
		if d.given[f] && f.of(t) != d.values[f] {
			return t, false
		}
	}
	return t, t.Year() >= 1 && t.Year() <= 9999
}

// of returns the field's value at a time. Names count from 0.
func (f field) of(t time.Time) int64 {
	switch f {
	case century:
		return int64(t.Year() / 100)
	case shortYear:
		return int64(t.Year() % 100)
	case year:
		return int64(t.Year())
	case month:
		return int64(t.Month())
	case monthName:
		return int64(t.Month() - 1)
	case day:
		return int64(t.Day())
	case dayOfYear:
		return int64(t.YearDay())
	case weekday0, weekdayName:
		return int64(t.Weekday())
	case weekday1:
		return int64(t.Weekday() + 1)
	case hour:
		return int64(t.Hour())
	case minute:
		return int64(t.Minute())
	case second:
		return int64(t.Second())
	case fraction:
		return int64(t.Nanosecond())
	case julianDay:
		return unixDay(value.MomentOf(t).Clock()) + unixJulianDay
	case julianMicros, localJulianMicros:
		return t.UnixMicro() + unixJulianMicros
	case unixSeconds:
		return t.Unix()
	}
	return 0
}

func (f format) write(dst []byte, t time.Time) []byte {
	for _, part := range f.parts {
		switch n := part.field.of(t); {
		case part.field == literal:
			dst = append(dst, part.text...)
		case widths[part.field] > 0:
			dst = value.AppendDigits(dst, n, widths[part.field])
		case part.field == fraction:
			dst = value.AppendDigits(dst, n, 9)[:len(dst)+len(part.text)]
		case part.field < julianDay:
			dst = append(dst, names[part.field][n]...)
		default:
			dst = strconv.AppendInt(dst, n, 10)
		}
	}
	return dst
}
