// Package isotime reads times in the one spelling that every database reads alike.
package isotime

import "time"

// maxOffset is the widest zone that PostgreSQL and Oracle both read.
const maxOffset = 15 * time.Hour

// Parse reads YYYY-MM-DD, then perhaps HH:MI:SS after a space or T, a fraction, and Z, +HH or +HH:MI.
// It returns the instant in UTC, where a time with no zone is taken to be, and the offset that was written.
func Parse(text string) (t time.Time, offset time.Duration, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return time.Time{}, 0, false
	}
	century, year, month, day := pair(text, 0), pair(text, 2), pair(text, 5), pair(text, 8)
	var hour, minute, second, nanos int
	if len(text) > len(time.DateOnly) {
		if len(text) < len(time.DateTime) || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
			return time.Time{}, 0, false
		}
		hour, minute, second = pair(text, 11), pair(text, 14), pair(text, 17)
		var rest string
		nanos, rest = fraction(text[len(time.DateTime):])
		if offset, ok = zone(rest); !ok {
			return time.Time{}, 0, false
		}
	}
	t = time.Date(century*100+year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	ok = max(century, year) < notDigits && century+year > 0 && 1 <= month && month <= 12 &&
		hour < 24 && minute < 60 && second < 60 && day >= 1 && (day <= 28 || t.Day() == day)
	if offset != 0 {
		t = t.Add(-offset)
	}
	return t, offset, ok
}

const notDigits = 100

// pair returns the number that two digits make, or notDigits.
func pair(text string, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return notDigits
	}
	return int(tens)*10 + int(ones)
}

// fraction takes a point and up to nine digits, if text starts with them.
func fraction(text string) (nanos int, rest string) {
	if len(text) < 2 || text[0] != '.' || text[1]-'0' > 9 {
		return 0, text
	}
	rest = text[1:]
	for range 9 {
		if nanos *= 10; rest != "" && rest[0]-'0' <= 9 {
			nanos, rest = nanos+int(rest[0]-'0'), rest[1:]
		}
	}
	return nanos, rest
}

func zone(text string) (offset time.Duration, ok bool) {
	switch {
	case text == "" || text == "Z":
		return 0, true
	case len(text) == len("+00:00") && text[3] == ':' && pair(text, 4) < 60:
		offset = time.Duration(pair(text, 4)) * time.Minute
	case len(text) != len("+00"):
		return 0, false
	}
	if offset += time.Duration(pair(text, 1)) * time.Hour; text[0] == '-' {
		return -offset, offset <= maxOffset
	}
	return offset, text[0] == '+' && offset <= maxOffset
}
