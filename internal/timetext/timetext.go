// Package timetext reads times that are written year first, as parameter files,
// commands and change streams have them. It refuses any other order.
package timetext

import (
	"strings"
	"time"
)

// Parse reads a date, perhaps a time of day, and perhaps Z, UTC or an offset.
// A time with no zone is taken to be in local.
func Parse(text string, local *time.Location) (t time.Time, ok bool) {
	s := scanner{rest: strings.TrimSpace(text)}
	year := s.number(4, 4)
	s.need("-/")
	month := s.number(1, 2)
	s.need("-/")
	day := s.number(1, 2)
	var hour, minute, second, nanos int
	if s.rest != "" {
		s.need("Tt: \t")
		s.rest = strings.TrimLeft(s.rest, " \t")
		hour = s.number(1, 2)
		s.need(":")
		if minute = s.number(2, 2); s.take(":") {
			second, nanos = s.number(2, 2), s.fraction()
		}
	}
	offset, zoned := s.zone()
	if zoned {
		local = time.UTC
	}
	if s.bad || s.rest != "" || month < 1 || month > 12 || hour > 23 || minute > 59 || second > 59 ||
		day < 1 || day > 28 && time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day {
		return time.Time{}, false
	}
	return time.Date(year, time.Month(month), day, hour, minute, second, nanos, local).Add(-offset), true
}

type scanner struct {
	rest string
	bad  bool
}

func (s *scanner) take(oneOf string) bool {
	if s.rest == "" || strings.IndexByte(oneOf, s.rest[0]) < 0 {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) need(oneOf string) { s.bad = !s.take(oneOf) || s.bad }

func (s *scanner) number(least, most int) (n int) {
	i := 0
	for ; i < most && i < len(s.rest) && s.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(s.rest[i]-'0')
	}
	s.rest, s.bad = s.rest[i:], s.bad || i < least
	return n
}

func (s *scanner) fraction() (nanos int) {
	if !s.take(".,") {
		return 0
	}
	before := len(s.rest)
	nanos = s.number(1, 9)
	for range 9 - (before - len(s.rest)) {
		nanos *= 10
	}
	return nanos
}

func (s *scanner) zone() (offset time.Duration, given bool) {
	if s.take(" "); s.rest == "" {
		return 0, false
	}
	if strings.EqualFold(s.rest, "Z") || strings.EqualFold(s.rest, "UTC") || strings.EqualFold(s.rest, "GMT") {
		s.rest = ""
		return 0, true
	}
	west := s.rest[0] == '-'
	s.need("+-")
	hours, minutes := s.number(2, 2), 0
	if s.take(":") || s.rest != "" {
		minutes = s.number(2, 2)
	}
	s.bad = s.bad || hours > 23 || minutes > 59
	if offset = time.Duration(hours*60+minutes) * time.Minute; west {
		offset = -offset
	}
	return offset, true
}
