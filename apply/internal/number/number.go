// Package number reads decimal text exactly, so that a target can tell
// whether its database would store a number unchanged.
package number

import (
	"strconv"
	"strings"
)

// Decimal is ±0.Digits × 10^Point. Equal numbers compare equal with ==.
type Decimal struct {
	// Digits has no zero at either end, and is empty for zero.
	Digits   string
	Point    int
	Negative bool
}

// farthest caps exponents, far beyond what any column holds.
const farthest = 1 << 30

// Parse reads an optional sign, digits with an optional point, and an optional
// exponent, with any white space around them.
func Parse(text string) (Decimal, bool) {
	text, negative := cutSign(strings.Trim(text, " \t\n\v\f\r"))
	whole, rest := cutDigits(text)
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	exponent, ok := parseExponent(rest)
	if !ok || len(whole)+len(fraction) == 0 {
		return Decimal{}, false
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	point := len(digits) - len(fraction) + exponent
	if digits == "" {
		return Decimal{}, true
	}
	return Decimal{Digits: strings.TrimRight(digits, "0"), Point: point, Negative: negative}, true
}

func parseExponent(text string) (int, bool) {
	if text == "" {
		return 0, true
	}
	if text[0] != 'e' && text[0] != 'E' {
		return 0, false
	}
	text, negative := cutSign(text[1:])
	digits, rest := cutDigits(text)
	if digits == "" || rest != "" {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n > farthest {
		n = farthest
	}
	if negative {
		n = -n
	}
	return n, true
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}

// Scale returns the digits that the number needs after the point. It is
// negative for an integer that ends in zeros.
func (d Decimal) Scale() int { return len(d.Digits) - d.Point }

// String spells the number without an exponent, so the caller must have bounded Point.
func (d Decimal) String() string {
	var text string
	switch {
	case d.Digits == "":
		return "0"
	case d.Point <= 0:
		text = "0." + strings.Repeat("0", -d.Point) + d.Digits
	case d.Scale() <= 0:
		text = d.Digits + strings.Repeat("0", -d.Scale())
	default:
		text = d.Digits[:d.Point] + "." + d.Digits[d.Point:]
	}
	if d.Negative {
		return "-" + text
	}
	return text
}

// Int64 returns the number if it is an integer of that size.
func (d Decimal) Int64() (int64, bool) {
	if d.Scale() > 0 || d.Point > 19 {
		return 0, false
	}
	n, err := strconv.ParseInt(d.String(), 10, 64)
	return n, err == nil
}

// Float64 returns the nearest float, if that gives all of the number's digits back.
func (d Decimal) Float64() (float64, bool) {
	if d.Point < -330 || d.Point > 310 {
		return 0, false
	}
	f, err := strconv.ParseFloat(d.String(), 64)
	if err != nil {
		return 0, false
	}
	if len(d.Digits) <= 15 && d.Point > -300 {
		return f, true
	}
	// The shortest spelling is not always the correctly rounded one.
	for _, precision := range []int{-1, len(d.Digits) - 1} {
		if back, _ := Parse(strconv.FormatFloat(f, 'e', precision, 64)); back == d {
			return f, true
		}
	}
	return 0, false
}

// FormatFloat spells a float as trail.KindFloat does.
func FormatFloat(f float64) string {
	text := strconv.FormatFloat(f, 'e', -1, 64)
	switch text {
	case "+Inf":
		return "Infinity"
	case "-Inf":
		return "-Infinity"
	}
	if size := max(f, -f); size == 0 || 1e-4 <= size && size < 1e15 {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return text
}

// Boolean returns 1 or 0 for a value spelled as trail.KindBool.
func Boolean(text string) (int64, bool) {
	switch text {
	case "t", "true":
		return 1, true
	case "f", "false":
		return 0, true
	}
	return 0, false
}
