package timetext

import "time"

// maxOffset is the widest zone that PostgreSQL and Oracle both read.
const maxOffset = 15 * time.Hour

// ParseISO reads only the spelling that every database reads alike:
// YYYY-MM-DD, then perhaps HH:MI:SS after a space or T, a fraction, and Z, +HH or +HH:MI.
// It returns the instant in UTC, where a time with no zone is taken to be, and the offset that was written.
func ParseISO(text string) (t time.Time, offset time.Duration, ok bool) {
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
		s := scanner{rest: text[len(time.DateTime):]}
		if s.rest != "" && s.rest[0] == '.' {
			nanos = s.fraction()
		}
		if offset, ok = isoZone(s.rest); !ok || s.bad {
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

func isoZone(text string) (offset time.Duration, ok bool) {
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
