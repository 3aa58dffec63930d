package jsonin

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/timetext"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	secondsADay = 86400
	// The seconds from 1970 to 4713 BC and to the year 294,276, between which PostgreSQL counts.
	firstSecond, lastSecond = -210866803200, 9224318015999
	// Debezium's spellings of an infinite timestamp.
	plusInfinity, minusInfinity = "9223372036825200000", "-9223372036832400000"
)

func isCount(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return false
		}
	}
	return digits != ""
}

// split reads a count of units, which may exceed 64 bits. The two parts have the same sign.
func split(count string, unit time.Duration) (seconds, nanos int64, err error) {
	digits, negative := strings.CutPrefix(count, "-")
	for ; unit < time.Second && digits != ""; unit *= 10 {
		nanos, digits = nanos+int64(digits[len(digits)-1]-'0')*int64(unit), digits[:len(digits)-1]
	}
	if digits != "" {
		seconds, err = strconv.ParseInt(digits, 10, 64)
	}
	if negative {
		seconds, nanos = -seconds, -nanos
	}
	if err != nil || !isCount(count) || seconds < firstSecond || seconds > lastSecond {
		return 0, 0, fmt.Errorf("%.60q is not a time in range", count)
	}
	return seconds, nanos, nil
}

// epoch reads a count of units since 1970.
func epoch(count string, unit time.Duration) (time.Time, error) {
	seconds, nanos, err := split(count, unit)
	return time.Unix(seconds, nanos), err
}

// spellTime spells an instant in UTC as a date or either timestamp.
func spellTime(t time.Time, kind trail.Kind) string {
	t, era := t.UTC(), ""
	year := t.Year()
	if year < 1 {
		year, era = 1-year, " BC"
	}
	b := make([]byte, 0, 48)
	for limit := 1000; limit > year; limit /= 10 {
		b = append(b, '0')
	}
	b = strconv.AppendInt(b, int64(year), 10)
	switch kind {
	case trail.KindDate:
		b = t.AppendFormat(b, "-01-02")
	case trail.KindTimestampTZ:
		era = "+00" + era
		fallthrough
	default:
		b = t.AppendFormat(b, "-01-02 15:04:05.999999999")
	}
	return string(append(b, era...))
}

// spellWritten respells a time that is text already. What it cannot read is the target's to judge.
func spellWritten(text string, kind trail.Kind) string {
	if t, ok := timetext.Parse(text, time.UTC); ok {
		return spellTime(t, kind)
	}
	return strings.TrimPrefix(text, "+") // of a year past 9999
}

// moment is a timestamp as a count of units since 1970, or as text.
func moment(kind trail.Kind, unit time.Duration) *encoding {
	return &encoding{kind: kind, spell: func(v JSON) (string, error) {
		switch text := v.Text(); {
		case text == plusInfinity:
			return "infinity", nil
		case text == minusInfinity:
			return "-infinity", nil
		case v.IsString() && !isCount(text):
			return spellWritten(text, kind), nil
		default:
			t, err := epoch(text, unit)
			return spellTime(t, kind), err
		}
	}}
}

var asDays = &encoding{kind: trail.KindDate, spell: func(v JSON) (string, error) {
	text := v.Text()
	if v.IsString() && !isCount(text) {
		return strings.TrimSuffix(text, "Z"), nil
	}
	days, err := strconv.ParseInt(text, 10, 32)
	if err != nil || days*secondsADay < firstSecond {
		return "", fmt.Errorf("%s is not a number of days in range", v.brief())
	}
	return spellTime(time.Unix(days*secondsADay, 0), trail.KindDate), nil
}}

var asMonths = &encoding{trail.KindOther, "interval", func(v JSON) (string, error) {
	if !isCount(v.Text()) {
		return v.Text(), nil
	}
	return v.Text() + " mons", nil
}}

// spellClock spells a length of time as hours, minutes and seconds.
func spellClock(seconds, nanos int64) string {
	sign := ""
	if seconds < 0 || nanos < 0 {
		sign, seconds, nanos = "-", -seconds, -nanos
	}
	return fmt.Sprintf("%s%02d%s", sign, seconds/3600, time.Unix(seconds, nanos).UTC().Format(":04:05.999999999"))
}

// clock is a time of day as a count of units since midnight, or as text.
func clock(unit time.Duration) *encoding {
	return &encoding{kind: trail.KindTime, spell: func(v JSON) (string, error) {
		if v.IsString() && !isCount(v.Text()) {
			return strings.TrimSuffix(v.Text(), "Z"), nil
		}
		seconds, nanos, err := split(v.Text(), unit)
		return spellClock(seconds, nanos), err
	}}
}

// interval is a length of time as a count of units, or as text.
func interval(unit time.Duration) *encoding {
	return &encoding{trail.KindOther, "interval", func(v JSON) (string, error) {
		if v.IsString() && !isCount(v.Text()) {
			return v.Text(), nil
		}
		seconds, nanos, err := split(v.Text(), unit)
		if days := seconds / secondsADay; days != 0 {
			return fmt.Sprintf("%d days %s", days, spellClock(seconds%secondsADay, nanos)), err
		}
		return spellClock(seconds, nanos), err
	}}
}
