package value

import (
	"cmp"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Compare returns -1, 0 or 1 as a lies below, at or above b. Beside a number,
// a boolean or a time, the other value is read as one; text compares byte by
// byte. If there is no order, the second result is not present and says why.
func Compare(a, b Value) (int, Value) {
	switch {
	case a.State() != Present || b.State() != Present:
		return 0, Worse(a, b)
	case IsNumeric(a.Kind()) || IsNumeric(b.Kind()) || a.untypedNumber() && b.untypedNumber():
		return compareAsNumbers(a, b)
	case a.Kind() == trail.KindBool || b.Kind() == trail.KindBool:
		return compareAsNumbers(a.asBool(), b.asBool())
	case IsDated(a.Kind()) || IsDated(b.Kind()):
		return compareAsTimes(a, b)
	case a.Kind() == trail.KindChar || b.Kind() == trail.KindChar:
		return strings.Compare(strings.TrimRight(a.text, " "), strings.TrimRight(b.text, " ")), Value{}
	case a.Kind() == trail.KindUUID || b.Kind() == trail.KindUUID:
		return strings.Compare(strings.ToLower(a.text), strings.ToLower(b.text)), Value{}
	}
	return strings.Compare(a.text, b.text), Value{}
}

func (v Value) asBool() Value {
	return Value{text: v.String(nil), tag: tagOf(spelled, trail.KindBool, 0)}
}

func compareAsNumbers(a, b Value) (int, Value) {
	a, b = a.Number(), b.Number()
	if a.tag == b.tag && a.form() == small {
		return cmp.Compare(a.num, b.num), Value{}
	}
	if w := Worse(a, b); w.State() != Present {
		return 0, w
	}
	return compareNumbers(a, b), Value{}
}

// untypedNumber reports whether a value of unknown type is written as a number would be, which 007 is not.
func (v Value) untypedNumber() bool {
	if v.Kind() != trail.KindUnknown {
		return false
	}
	digits := strings.TrimPrefix(v.text, "-")
	if digits == "" || digits[0]-'0' > 9 || digits[0] == '0' && len(digits) > 1 && digits[1] != '.' {
		return false
	}
	return v.Number().State() == Present
}

func compareAsTimes(a, b Value) (int, Value) {
	x, okX := a.Moment()
	y, okY := b.Moment()
	if !okX {
		b = a
	}
	if !okX || !okY {
		return 0, Invalidf(errpolicy.InvalidDate, "%.40q is not a date", b.text)
	}
	return x.Compare(y), Value{}
}

// Truth reads a value as a condition: any number but zero is true. If it is
// neither true nor false, the second result is not present and says why.
func (v Value) Truth() (bool, Value) {
	v = v.Number()
	return v.State() == Present && !v.isZero(), v
}
