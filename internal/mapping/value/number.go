package value

import (
	"cmp"
	"math/bits"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// smallDigits and smallLimit bound the small form, so that a sum of two cannot overflow.
	smallDigits = 18
	smallLimit  = 1_000_000_000_000_000_000
	// QuotientDigits is the least precision of a quotient that does not end.
	QuotientDigits = 38
	// maxNumberLength bounds the text that is read as a number, as the time to read it is not linear.
	maxNumberLength = apd.MaxExponent
)

var pow10 = func() (p [smallDigits + 1]int64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1] * 10
	}
	return p
}()

func decimal(n int64, scale uint8) Value {
	return Value{num: n, tag: tagOf(small, trail.KindDecimal, scale)}
}

// IsNumeric reports whether a kind's values are numbers.
func IsNumeric(k trail.Kind) bool {
	return k == trail.KindInt || k == trail.KindDecimal || k == trail.KindFloat
}

// Number returns the value as a number. Text that holds one counts as one, and a boolean as 1 or 0.
func (v Value) Number() Value {
	if v.form() == small {
		return v
	}
	return v.readNumber()
}

func (v Value) readNumber() Value {
	if v.State() != Present {
		return v
	}
	if n, ok := parseSmall(v.text); ok {
		return n
	}
	return v.unusualNumber()
}

func (v Value) unusualNumber() Value {
	text := strings.TrimSpace(v.String(nil))
	if v.Kind() == trail.KindBool || v.Kind() == trail.KindUnknown && len(text) > 1 {
		if b, ok := ParseBool(text); ok {
			return Bool(b)
		}
	}
	var d apd.Decimal
	if len(text) <= maxNumberLength {
		if _, _, err := d.SetString(text); err == nil && (d.Form == apd.Finite || v.Kind() != trail.KindText) {
			return fromBig(&d)
		}
	}
	return Invalidf(errpolicy.InvalidNumber, "%.40q is not a number", text)
}

// ParseBool reads t, f, true or false, in any letter case.
func ParseBool(text string) (b, ok bool) {
	b = strings.EqualFold(text, "t") || strings.EqualFold(text, "true")
	return b, b || strings.EqualFold(text, "f") || strings.EqualFold(text, "false")
}

// parseSmall reads a plain decimal of up to smallDigits digits.
func parseSmall(text string) (Value, bool) {
	negative := text != "" && text[0] == '-'
	if negative {
		text = text[1:]
	}
	var n int64
	digits, point := 0, -1
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9 && digits < smallDigits:
			n = n*10 + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return Value{}, false
		}
	}
	if negative {
		n = -n
	}
	if point < 0 {
		point = digits
	}
	return decimal(n, uint8(digits-point)), digits > 0
}

// spellSmall writes n / 10^scale into the end of a buffer, and returns that part.
func spellSmall(buf []byte, n int64, scale int) []byte {
	i, rest := len(buf), uint64(max(n, -n))
	for place := -scale; rest > 0 || place <= 0; place++ {
		if place == 0 && scale > 0 {
			i--
			buf[i] = '.'
		}
		i--
		buf[i] = byte('0' + rest%10)
		rest /= 10
	}
	if n < 0 {
		i--
		buf[i] = '-'
	}
	return buf[i:]
}

// AppendDigits appends the last width digits of a number that is not negative.
func AppendDigits(dst []byte, n int64, width int) []byte {
	dst = append(dst, make([]byte, width)...)
	for i := len(dst) - 1; i >= len(dst)-width; i-- {
		dst[i] = byte('0' + n%10)
		n /= 10
	}
	return dst
}

// big sets d to a number that Number has returned.
func (v Value) big(d *apd.Decimal) *apd.Decimal {
	if v.form() == small {
		return d.SetFinite(v.num, -int32(v.scale()))
	}
	_, _, _ = d.SetString(v.text) // fromBig wrote it
	return d
}

func fromBig(d *apd.Decimal) Value {
	text := d.Text('f')
	if n, ok := parseSmall(text); ok {
		return n
	}
	if d.IsZero() {
		text = strings.TrimPrefix(text, "-")
	}
	if len(text) > maxNumberLength {
		return Invalidf(errpolicy.NumericOverflow, "a number has more than %d digits", maxNumberLength)
	}
	return Value{text: text, tag: tagOf(spelled, trail.KindDecimal, 0)}
}

// multiply returns a*b if that fits the small form.
func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low < smallLimit
}

// align brings two numbers to one scale, if both are small and stay so.
func align(a, b Value) (x, y int64, scale uint8, ok bool) {
	switch {
	case a.form() != small || b.form() != small:
		return 0, 0, 0, false
	case a.scale() < b.scale():
		x, ok = multiply(a.num, pow10[b.scale()-a.scale()])
		return x, b.num, b.scale(), ok
	}
	y, ok = multiply(b.num, pow10[a.scale()-b.scale()])
	return a.num, y, a.scale(), ok
}

// operation is a method of apd.Context.
type operation func(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

// exactly does an operation that the small form cannot.
func exactly(op operation, a, b Value) Value {
	if w := Worse(a, b); w.State() != Present {
		return w
	}
	var x, y, result apd.Decimal
	a.big(&x)
	b.big(&y)
	// No sum, product or remainder has more digits than its operands together.
	context := apd.BaseContext.WithPrecision(uint32(span(&x) + span(&y) + 1))
	context.Rounding = apd.RoundHalfUp
	if _, err := op(context, &result, &x, &y); err != nil {
		return Invalidf(errpolicy.InvalidValue, "cannot compute with %.40s and %.40s: %v", a.String(nil), b.String(nil), err)
	}
	return fromBig(&result)
}

// span is at least the number of digits that it takes to write d out.
func span(d *apd.Decimal) int64 { return d.NumDigits() + int64(max(d.Exponent, -d.Exponent)) }

// Add returns a + b.
func Add(a, b Value) Value {
	a, b = a.Number(), b.Number()
	if x, y, scale, ok := align(a, b); ok && max(x+y, -x-y) < smallLimit {
		return decimal(x+y, scale)
	}
	return exactly((*apd.Context).Add, a, b)
}

// Subtract returns a - b.
func Subtract(a, b Value) Value {
	a, b = a.Number(), b.Number()
	if x, y, scale, ok := align(a, b); ok && max(x-y, y-x) < smallLimit {
		return decimal(x-y, scale)
	}
	return exactly((*apd.Context).Sub, a, b)
}

// Multiply returns a * b.
func Multiply(a, b Value) Value {
	a, b = a.Number(), b.Number()
	if a.form() == small && b.form() == small && a.scale()+b.scale() <= smallDigits {
		if n, ok := multiply(a.num, b.num); ok {
			return decimal(n, a.scale()+b.scale())
		}
	}
	return exactly((*apd.Context).Mul, a, b)
}

// Divide returns a / b, with no zeros at the end of its fraction. A quotient
// that does not end is rounded, to QuotientDigits digits or more.
func Divide(a, b Value) Value {
	a, b = a.Number(), b.Number()
	if a.State() == Present && b.isZero() {
		return Invalidf(errpolicy.InvalidValue, "division by zero")
	}
	x, y, ok := a.num, b.num, a.form() == small && b.form() == small
	scale := a.scale()
	if ok {
		x, ok = multiply(x, pow10[b.scale()])
	}
	for ; ok && scale > 0 && x%10 == 0; scale-- {
		x /= 10
	}
	for ; ok && scale <= smallDigits; scale++ {
		if x%y == 0 {
			return decimal(x/y, scale)
		}
		x, ok = multiply(x, 10)
	}
	return exactly(quotient, a, b)
}

func quotient(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error) {
	c.Precision = max(c.Precision, QuotientDigits)
	condition, err := c.Quo(result, x, y)
	if result.Exponent < 0 {
		result.Reduce(result)
	}
	return condition, err
}

// Remainder returns what is left of a after taking out whole multiples of b. It has a's sign.
func Remainder(a, b Value) Value {
	a, b = a.Number(), b.Number()
	if a.State() == Present && b.isZero() {
		return Invalidf(errpolicy.InvalidValue, "division by zero")
	}
	if x, y, scale, ok := align(a, b); ok {
		return decimal(x%y, scale)
	}
	return exactly((*apd.Context).Rem, a, b)
}

// isZero reports whether a number that Number has returned is zero.
func (v Value) isZero() bool {
	if v.form() == small {
		return v.num == 0
	}
	return v.State() == Present && strings.Trim(v.text, "0.") == ""
}

// Round returns the number with at most scale digits after the point, a half going away from zero.
func (v Value) Round(scale int) Value {
	v = v.Number()
	switch {
	case v.State() != Present || v.form() == small && int(v.scale()) <= scale:
		return v
	case v.form() == small && scale >= 0:
		unit := pow10[int(v.scale())-scale]
		half := unit / 2 * int64(cmp.Compare(v.num, 0))
		return decimal((v.num+half)/unit, uint8(scale))
	}
	return exactly(func(c *apd.Context, result, x, _ *apd.Decimal) (apd.Condition, error) {
		if x.Form != apd.Finite || int(-x.Exponent) <= scale {
			result.Set(x)
			return 0, nil
		}
		return c.Quantize(result, x, int32(-scale))
	}, v, decimal(0, 0))
}

// Whole returns the value as an integer, if it is a whole number that fits one.
func (v Value) Whole() (int64, bool) {
	v = v.Number()
	if v.form() == small {
		return v.num / pow10[v.scale()], v.num%pow10[v.scale()] == 0
	}
	whole, fraction, _ := strings.Cut(v.text, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	return n, v.State() == Present && err == nil && strings.Trim(fraction, "0") == ""
}

// compareNumbers orders two present numbers. NaN equals itself and lies above all others, as in PostgreSQL.
func compareNumbers(a, b Value) int {
	if x, y, _, ok := align(a, b); ok {
		return cmp.Compare(x, y)
	}
	var x, y apd.Decimal
	if a.big(&x).Form >= apd.NaNSignaling || b.big(&y).Form >= apd.NaNSignaling {
		return cmp.Compare(x.Form, b.big(&y).Form)
	}
	return x.Cmp(&y)
}
