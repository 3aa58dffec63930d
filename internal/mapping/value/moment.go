package value

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/timetext"
	"github.com/cairn-cdc/cairn/trail"
)

// Moment is a date and a time of day.
type Moment struct {
	// Time has the zone that the text gave. Without one, it is in UTC.
	time.Time
	// Zoned says that the moment is a point in time, and not only a clock's reading.
	Zoned bool
	// Infinite is 1 for infinity and -1 for -infinity, which have no Time.
	Infinite int
}

// MomentOf returns a point in time.
func MomentOf(t time.Time) Moment { return Moment{Time: t, Zoned: true} }

// IsDated reports whether a kind's values have a date.
func IsDated(k trail.Kind) bool {
	return k == trail.KindDate || k == trail.KindTimestamp || k == trail.KindTimestampTZ
}

// Moment reads a present value as a date with an optional time.
func (v Value) Moment() (Moment, bool) {
	switch v.form() {
	case instant:
		return MomentOf(time.UnixMicro(v.num).In(timetext.Local())), true
	case formatted:
		return Moment{Time: time.UnixMicro(v.num).UTC()}, true
	default:
		return ParseMoment(v.text)
	}
}

// Clock returns what a clock in the moment's zone reads, as a time in UTC.
func (m Moment) Clock() time.Time {
	_, offset := m.Zone()
	return m.UTC().Add(time.Duration(offset) * time.Second)
}

// Comparable returns two moments as times that can be subtracted: points in
// time if both are, and otherwise the readings of their clocks.
func Comparable(a, b Moment) (time.Time, time.Time) {
	if a.Zoned && b.Zoned {
		return a.Time, b.Time
	}
	return a.Clock(), b.Clock()
}

// Compare orders two moments.
func (m Moment) Compare(other Moment) int {
	a, b := Comparable(m, other)
	return cmp.Or(cmp.Compare(m.Infinite, other.Infinite), a.Compare(b))
}

// Spell writes a finite moment as a trail spells a date or a timestamp.
func (m Moment) Spell(kind trail.Kind) string {
	m.Time = m.UTC()
	suffix := ""
	if year := m.Year(); year < 1 {
		suffix = " BC"
	}
	var buf [48]byte
	if kind == trail.KindDate {
		return string(m.appendDate(buf[:0])) + suffix
	}
	if kind == trail.KindTimestampTZ && m.Zoned {
		suffix = "+00" + suffix
	}
	digits := 9
	for digits > 0 && int64(m.Nanosecond())%pow10[10-digits] == 0 {
		digits--
	}
	return string(m.appendTimestamp(buf[:0], digits)) + suffix
}

func (m Moment) appendDate(dst []byte) []byte {
	year, month, day := m.Date()
	if year < 1 {
		year = 1 - year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = AppendDigits(dst, int64(year), 4)
	dst = AppendDigits(append(dst, '-'), int64(month), 2)
	return AppendDigits(append(dst, '-'), int64(day), 2)
}

func (m Moment) appendTimestamp(dst []byte, digits int) []byte {
	hour, minute, second := m.Time.Clock()
	dst = AppendDigits(append(m.appendDate(dst), ' '), int64(hour), 2)
	dst = AppendDigits(append(dst, ':'), int64(minute), 2)
	dst = AppendDigits(append(dst, ':'), int64(second), 2)
	if digits == 0 {
		return dst
	}
	return AppendDigits(append(dst, '.'), int64(m.Nanosecond())/pow10[9-digits], digits)
}

// ParseMoment reads YYYY-MM-DD, then optionally HH:MI[:SS[.F]] after a space,
// a T or GoldenGate's colon, then optionally a zone and BC. It reads infinity too.
func ParseMoment(text string) (Moment, bool) {
	switch text {
	case "infinity":
		return Moment{Infinite: 1}, true
	case "-infinity":
		return Moment{Infinite: -1}, true
	}
	text, bc := strings.CutSuffix(text, " BC")
	s := scanner{rest: text}
	year, month, day := s.number(4, 7), s.after("-", 12), s.after("-", 31)
	if bc {
		year = 1 - year
	}
	var hour, minute, second, nanos int
	if s.rest != "" {
		hour, minute = s.after(" T:", 23), s.after(":", 59)
		if s.peek(":") {
			second = s.after(":", 59)
			nanos = s.fraction()
		}
	}
	m := Moment{Zoned: s.rest != ""}
	zone := s.zone()
	m.Time = time.Date(year, time.Month(month), day, hour, minute, second, nanos, zone)
	return m, !s.failed && s.rest == "" && month > 0 && m.Day() == day
}

// scanner reads the fields of a moment, and remembers any failure.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) peek(set string) bool {
	return s.rest != "" && strings.IndexByte(set, s.rest[0]) >= 0
}

func (s *scanner) skip(set string) bool {
	found := s.peek(set)
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *scanner) number(minDigits, maxDigits int) int {
	n, i := 0, 0
	for ; i < min(maxDigits, len(s.rest)) && s.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(s.rest[i]-'0')
	}
	s.rest, s.failed = s.rest[i:], s.failed || i < minDigits
	return n
}

// after reads one of the separators, then two digits.
func (s *scanner) after(separators string, limit int) int {
	separated := s.skip(separators)
	n := s.number(2, 2)
	s.failed = s.failed || !separated || n > limit
	return n
}

func (s *scanner) fraction() int {
	if !s.skip(".") {
		return 0
	}
	before := len(s.rest)
	n := s.number(1, 9)
	return n * int(pow10[9-before+len(s.rest)])
}

func (s *scanner) zone() *time.Location {
	s.skip(" ")
	if s.rest == "" || s.skip("Z") {
		return time.UTC
	}
	west := s.peek("-")
	offset := s.after("+-", 23) * 3600
	for unit := 60; unit > 0 && s.rest != ""; unit /= 60 {
		s.skip(":")
		offset += s.number(2, 2) * unit
	}
	switch {
	case offset == 0:
		return time.UTC
	case west:
		offset = -offset
	}
	return time.FixedZone("", offset)
}
