package mapping

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// fitting spells values for one target column. What it does not understand it
// leaves as it is, for the engine or the database to judge.
type fitting struct {
	column *apply.Column
	// named says that the COLMAP names the column, which permits rounding.
	named   bool
	badChar param.BadChar
	// bits says that the source is a string of bits.
	bits bool
	// keepPadding is NOTRIMSPACES and trimText is TRIMVARSPACES, which bear only on copies.
	keepPadding, trimText bool
}

// trims reports whether a value of this kind loses its trailing spaces.
func (f *fitting) trims(from trail.Kind) bool {
	to := f.column.Kind
	if from == trail.KindChar {
		return to == trail.KindText && !f.keepPadding
	}
	return f.trimText && (from == trail.KindText || from == trail.KindUnknown) && (to == trail.KindText || to == trail.KindChar)
}

func isText(k trail.Kind) bool {
	return k == trail.KindText || k == trail.KindChar || k == trail.KindJSON
}

// needed reports whether convert can change, or refuse, a value of this kind.
func (f *fitting) needed(from trail.Kind) bool {
	switch to := f.column.Kind; {
	case from == trail.KindUnknown && datedByName(f.column):
		return true
	case to == trail.KindBytes:
		return from != to && from != trail.KindUnknown
	case to == trail.KindDecimal:
		return from != to && from != trail.KindInt || f.named
	case f.column.Untyped && from == trail.KindBool, f.takesJSONArray(from):
		return true
	case value.IsNumeric(to) || to == trail.KindBool || to == trail.KindUUID || value.IsDated(to):
		return from != to
	case isText(to) && from == trail.KindBytes, f.trims(from):
		return true
	}
	return f.badChar.Replace && (isText(from) || from == trail.KindUnknown || from == trail.KindOther)
}

// store spells the present result of an expression.
func (f *fitting) store(v value.Value, a *value.Arena) (string, *apply.Error) {
	if v.IsFormatted() && datedByName(f.column) {
		text, _ := v.Spell(a, trail.KindTimestamp)
		return text, nil
	}
	if v.Kind() == trail.KindText && f.column.Kind == trail.KindText && !f.badChar.Replace {
		return v.String(a), nil
	}
	if scale, limited := f.scale(); limited && value.IsNumeric(v.Kind()) {
		if rounded := v.Round(scale); rounded.State() == value.Present {
			return rounded.String(a), nil
		}
	}
	text, kind := v.Spell(a, f.column.Kind)
	if !f.needed(kind) {
		return text, nil
	}
	return f.convert(text, kind)
}

// scale returns the digits that a numeric column keeps after the point, if there is a limit.
func (f *fitting) scale() (int, bool) {
	if f.column.Kind == trail.KindInt {
		return 0, true
	}
	return f.column.Scale, f.column.Kind == trail.KindDecimal && f.column.Size > 0
}

// convert respells a value of a kind for which it is needed.
func (f *fitting) convert(text string, from trail.Kind) (string, *apply.Error) {
	switch to := f.column.Kind; {
	case from == trail.KindUnknown && isGoldenGateTime(text) && datedByName(f.column):
		return strings.Replace(text, ":", " ", 1), nil
	case f.bits && (value.IsNumeric(to) || to == trail.KindBytes):
		return fromBits(text, to), nil
	case to == trail.KindBytes:
		return toBytes(text, from), nil
	case to == trail.KindFloat || f.named && f.column.Approximate:
		return f.toFloat(f.toNumber(text, from), from)
	case value.IsNumeric(to) || f.column.Untyped && from == trail.KindBool:
		return f.toNumber(text, from), nil
	case to == trail.KindBool:
		return toBool(text, from), nil
	case to == trail.KindUUID:
		return toUUID(text, from), nil
	case value.IsDated(to):
		return f.toDate(text)
	case f.takesJSONArray(from):
		text = toArray(text, f.column.Element)
	}
	return f.toText(text, from)
}

func toBytes(text string, from trail.Kind) string {
	if from == trail.KindUUID {
		return `\x` + strings.ReplaceAll(text, "-", "")
	}
	return value.EncodeBytes(text)
}

func toUUID(text string, from trail.Kind) string {
	if from != trail.KindBytes {
		return text
	}
	data, ok := value.DecodeBytes(text)
	if !ok || len(data) != 16 {
		return text
	}
	h := hex.EncodeToString([]byte(data))
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func toBool(text string, from trail.Kind) string {
	if _, ok := value.ParseBool(text); ok {
		return text
	}
	switch n, whole := value.Of(trail.Text(text), from).Whole(); {
	case whole && n == 0:
		return "f"
	case whole && n == 1:
		return "t"
	}
	return text
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

func (f *fitting) toNumber(text string, from trail.Kind) string {
	if isDigits(text) {
		return text
	}
	scale, limited := f.scale()
	rounds := limited && (f.named || from == trail.KindFloat)
	// A boolean's spellings all end in a letter.
	if !rounds && f.column.Kind != trail.KindInt && text[len(text)-1]-'0' <= 9 {
		return text
	}
	n := value.Of(trail.Text(text), from).Number()
	if n.State() != value.Present {
		return text
	}
	if _, whole := n.Whole(); rounds || whole && f.column.Kind == trail.KindInt {
		n = n.Round(scale)
	}
	if n.State() != value.Present {
		return text
	}
	return n.String(nil)
}

// toFloat rounds a number that a float cannot hold digit for digit, if the
// COLMAP permits that. Otherwise an exact one is refused.
func (f *fitting) toFloat(text string, from trail.Kind) (string, *apply.Error) {
	bits, safeDigits := 64, 15
	if f.column.Size == 4 {
		bits, safeDigits = 32, 6
	}
	if len(text) <= safeDigits || !f.named && from != trail.KindInt && from != trail.KindDecimal {
		return text, nil
	}
	exact := value.Of(trail.Text(text), trail.KindDecimal)
	if _, whole := exact.Whole(); whole && f.column.Approximate {
		return text, nil
	}
	nearest, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return text, nil //nolint:nilerr // the database says what is wrong with it
	}
	rounded := strconv.FormatFloat(nearest, 'g', -1, bits)
	switch order, _ := value.Compare(exact, value.Of(trail.Text(rounded), trail.KindFloat)); {
	case order == 0:
		return text, nil
	case f.named:
		return rounded, nil
	}
	return "", recordError(errpolicy.PrecisionLost,
		"column %s is a float, and would turn %.60s into %s; name it in a COLMAP to allow that",
		f.column.Name, text, rounded)
}

// spelledAs reports whether a date has the layout of a kind, or a timestamp that layout and no zone.
func spelledAs(text string, kind trail.Kind) bool {
	const date, seconds = len("2027-01-02"), len("2027-01-02 10:00:00")
	if kind == trail.KindDate {
		return len(text) == date
	}
	return len(text) >= seconds && text[date] == ' ' && isDigits(strings.TrimPrefix(text[seconds:], "."))
}

func (f *fitting) toDate(text string) (string, *apply.Error) {
	to := f.column.Kind
	if spelledAs(text, to) || to == trail.KindTimestampTZ && spelledAs(strings.TrimSuffix(text, "+00"), to) {
		return text, nil
	}
	m, ok := value.ParseMoment(text)
	if !ok || m.Infinite != 0 {
		return text, nil
	}
	if to == trail.KindDate && !f.named && !m.Equal(m.Truncate(24*time.Hour)) {
		return "", recordError(errpolicy.InvalidDate,
			"column %s is a date, and would lose the time of %s; name it in a COLMAP to allow that",
			f.column.Name, text)
	}
	return m.Spell(to), nil
}

func (f *fitting) toText(text string, from trail.Kind) (string, *apply.Error) {
	switch {
	case f.trims(from):
		text = strings.TrimRight(text, " ")
	case from == trail.KindBytes:
		if data, ok := value.DecodeBytes(text); ok {
			text = data
		}
		if !f.badChar.Replace && !utf8.ValidString(text) {
			return "", recordError(errpolicy.BadCharacter,
				"column %s holds text, and the source's bytes are not UTF-8; use @BINTOHEX or REPLACEBADCHAR", f.column.Name)
		}
	}
	if !f.badChar.Replace || utf8.ValidString(text) && (!f.column.RejectsNUL || !strings.Contains(text, "\x00")) {
		return text, nil
	}
	return f.replaceBad(text), nil
}

// replaceBad obeys REPLACEBADCHAR for each byte that is not UTF-8, or is a NUL that the column cannot hold.
func (f *fitting) replaceBad(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch bad := r == utf8.RuneError && size == 1 || r == 0 && f.column.RejectsNUL; {
		case !bad:
			out.WriteString(text[:size])
		case f.badChar.Escape:
			fmt.Fprintf(&out, `\x%02X`, text[0])
		default:
			out.WriteString(f.badChar.With)
		}
		text = text[size:]
	}
	return out.String()
}
