package apply

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/apply/internal/isotime"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// respell gives whole numbers their plain spelling, and makes empty values NULL where the target would.
func (r *route) respell(row trail.Row) trail.Row {
	copied := false
	for _, c := range r.tidy {
		if c >= len(row) {
			break
		}
		v, col := row[c], &r.Target.Columns[c]
		switch {
		case v.State != trail.Present:
			continue
		case col.EmptyIsNull && (v.Text == "" || col.Kind == trail.KindBytes && v.Text == `\x`):
			v = trail.NullValue()
		case col.Kind != trail.KindInt || isPlainInt(v.Text):
			continue
		default:
			plain, ok := plainNumber(v.Text)
			if !ok {
				continue
			}
			v = trail.Text(plain)
		}
		if !copied {
			row, copied = slices.Clone(row), true
		}
		row[c] = v
	}
	return row
}

// admit returns the error for the first value that its column must not take.
// It catches what a database would cut or round in silence, and it is asked
// before every write, so that it gives one answer however the write is sent.
func admit(t *Table, verb Verb, row trail.Row) *Error {
	for i := range row {
		col, v := &t.Columns[i], &row[i]
		switch {
		case v.State == trail.Present:
			if err := col.admit(v.Text); err != nil {
				return err
			}
		case v.State == trail.Null && col.NotNull && !t.Reactive:
			number := errpolicy.NullInserted
			if verb == Update {
				number = errpolicy.UpdatedToNull
			}
			return Errorf(number, "null value in column %q of relation %q violates not-null constraint", col.Name, t.Name.Table)
		}
	}
	return nil
}

func (c *Column) admit(text string) *Error {
	switch c.Kind {
	case trail.KindInt:
		if strings.IndexByte(text, '.') >= 0 && isPlainNumber(text) {
			return c.lostDigits()
		}
	case trail.KindDecimal:
		if c.Size > 0 {
			if plain, ok := plainNumber(text); ok && losesDigits(plain, c.Scale) {
				return c.lostDigits()
			}
		}
	case trail.KindText, trail.KindChar:
		if c.Size > 0 && len(text) > c.Size && utf8.RuneCountInString(c.unpadded(text)) > c.Size {
			return Errorf(errpolicy.ValueTooLong, "value too long for type %s in column %q", c.Type, c.Name)
		}
	case trail.KindDate, trail.KindTimestamp:
		return cmp.Or(c.admitYear(text), c.admitTime(text))
	case trail.KindTimestampTZ:
		return c.admitYear(text)
	case trail.KindOther:
		if c.Rounds && c.roundsSome(text) {
			return c.lostDigits()
		}
	}
	if c.RejectsNUL && strings.IndexByte(text, 0) >= 0 {
		return Errorf(errpolicy.BadCharacter,
			"column %q cannot hold the NUL byte 0x00 in its value; REPLACEBADCHAR replaces it", c.Name)
	}
	return nil
}

func (c *Column) lostDigits() *Error {
	return Errorf(errpolicy.PrecisionLost,
		"the number would lose digits in column %q of type %s; name the column in a COLMAP to round it", c.Name, c.Type)
}

// roundsSome reports whether an amount, or an array of numbers, has one with digits past the column's scale.
func (c *Column) roundsSome(text string) bool {
	for number := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(`{},"$ `, r) }) {
		if plain, ok := plainNumber(number); ok && losesDigits(plain, c.Scale) {
			return true
		}
	}
	return false
}

// shortYear matches a date such as 01/02/03 or 02-JAN-27, whose year could be at either end.
var shortYear = regexp.MustCompile(`^\s*\d\d?[-/. ](\d\d?|[A-Za-z]+)[-/. ]\d\d?(\D|$)`)

func (c *Column) admitYear(text string) *Error {
	if len(text) >= 4 && allDigits(text[:4]) || !shortYear.MatchString(text) {
		return nil
	}
	return Errorf(errpolicy.InvalidDate,
		"the date for column %q is ambiguous; write it as YYYY-MM-DD, or read it with @DATE", c.Name)
}

// admitTime refuses a time of day for a date, and a zone other than UTC for a column without one.
func (c *Column) admitTime(text string) *Error {
	if len(text) <= len(time.DateOnly) || c.Kind == trail.KindTimestamp && !strings.ContainsAny(text[len(time.DateOnly):], "+-") {
		return nil
	}
	clock, zoned := timeParts(text)
	if c.Kind == trail.KindTimestamp && zoned {
		return Errorf(errpolicy.InvalidDate, "the value would lose its time zone in column %q of type %s", c.Name, c.Type)
	}
	if c.Kind == trail.KindDate && clock {
		return Errorf(errpolicy.InvalidDate, "the value would lose its time of day in column %q of type %s", c.Name, c.Type)
	}
	return nil
}

// looseClock matches a time of day, and an offset after it, however the date is spelled.
var looseClock = regexp.MustCompile(`[\sTt:](\d\d?:\d\d?[\d:.]*)\s*(?:[-+]([\d:]+))?`)

// timeParts reports whether a date has a time other than midnight, and an offset other than zero.
func timeParts(text string) (clock, zoned bool) {
	if t, offset, ok := isotime.Parse(text); ok {
		wall := t.Add(offset)
		return !wall.Truncate(24 * time.Hour).Equal(wall), offset != 0
	}
	m := looseClock.FindStringSubmatch(text)
	const nonZero = "123456789"
	return m != nil && strings.ContainsAny(m[1], nonZero), m != nil && strings.ContainsAny(m[2], nonZero)
}

func (c *Column) unpadded(text string) string {
	if c.Kind == trail.KindChar {
		return strings.TrimRight(text, " ")
	}
	return text
}

// parseTime reads an ISO date or timestamp, in UTC unless it has a zone.
func parseTime(text string) (time.Time, bool) {
	t, _, ok := isotime.Parse(text)
	return t, ok
}

// canonical returns a spelling that two values share just when the target
// takes them as equal. It reports false where that is in doubt.
func (c *Column) canonical(text string) (string, bool) {
	if !c.Exact {
		return "", false
	}
	switch c.Kind {
	case trail.KindInt:
		return text, isPlainInt(text)
	case trail.KindText, trail.KindChar:
		return c.unpadded(text), true
	case trail.KindDecimal:
		return plainNumber(text)
	case trail.KindBool:
		return canonicalBool(text)
	case trail.KindUUID:
		return strings.ToLower(text), isUUID(text)
	case trail.KindBytes:
		return strings.ToLower(text), isHexBytes(text)
	case trail.KindDate, trail.KindTimestamp, trail.KindTimestampTZ:
		t, offset, ok := isotime.Parse(text)
		unit := time.Duration(math.Pow10(9 - min(c.Scale, 6)))
		if c.Kind == trail.KindDate {
			unit = 24 * time.Hour
		}
		ok = ok && t.Truncate(unit).Equal(t) && (offset == 0 || c.Kind == trail.KindTimestampTZ)
		return strconv.FormatInt(t.UnixMicro(), 10), ok
	default:
		return "", false
	}
}

func canonicalBool(text string) (string, bool) {
	switch text {
	case "t", "true", "1":
		return "t", true
	case "f", "false", "0":
		return "f", true
	default:
		return "", false
	}
}

func isHex(b byte) bool { return b-'0' <= 9 || b|0x20-'a' <= 5 }

func isUUID(text string) bool {
	for i := range len(text) {
		if dash := i == 8 || i == 13 || i == 18 || i == 23; dash && text[i] != '-' || !dash && !isHex(text[i]) {
			return false
		}
	}
	return len(text) == 36
}

func isHexBytes(text string) bool {
	digits, ok := strings.CutPrefix(text, `\x`)
	for i := range len(digits) {
		ok = ok && isHex(digits[i])
	}
	return ok && len(digits)%2 == 0
}

// maxSureBytes keeps a value well within what any index entry can hold.
const maxSureBytes = 1000

// riskyJSON matches what a database may refuse in well-formed JSON: escapes and exponents.
var riskyJSON = regexp.MustCompile(`\\u|\d[eE][-+]?\d{4}`)

// surelyTakes reports whether writing an admitted value cannot fail for its type.
func (c *Column) surelyTakes(v trail.Value) bool {
	text := v.Text
	if v.State != trail.Present {
		return c.Kind != trail.KindOther
	}
	if len(text) > maxSureBytes {
		return false
	}
	switch c.Kind {
	case trail.KindInt:
		_, err := strconv.ParseInt(text, 10, 8*min(c.Size, 8))
		return err == nil
	case trail.KindText, trail.KindChar:
		return utf8.ValidString(text)
	case trail.KindDecimal:
		whole, _ := digitCounts(text)
		return isPlainNumber(text) && (c.Size == 0 || c.Scale <= c.Size && whole <= c.Size-c.Scale)
	case trail.KindFloat:
		f, err := strconv.ParseFloat(text, 64)
		return err == nil && !strings.ContainsAny(text, "xX_") && (text == "0" || math.Abs(f) > 1e-37 && math.Abs(f) < 1e38)
	case trail.KindBool:
		_, ok := canonicalBool(text)
		return ok
	case trail.KindUUID:
		return isUUID(text)
	case trail.KindBytes:
		return isHexBytes(text) && (c.Size == 0 || len(text)/2-1 <= c.Size)
	case trail.KindDate, trail.KindTimestamp, trail.KindTimestampTZ:
		_, ok := parseTime(text)
		return ok
	case trail.KindJSON:
		return utf8.ValidString(text) && json.Valid([]byte(text)) && !riskyJSON.MatchString(text)
	default:
		return false
	}
}
