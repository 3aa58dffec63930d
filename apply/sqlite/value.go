package sqlite

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/number"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// A column's Base says how its values are stored. It follows the column's
// affinity, and within NUMERIC affinity what the declared type is meant for.
const (
	baseInteger = "integer"
	baseNumeric = "numeric"
	baseBoolean = "boolean"
	baseReal    = "real"
	baseText    = "text"
	baseBlob    = "blob"
	// baseWord is text under NUMERIC affinity, which rewrites what looks like a number.
	baseWord = "word"
	// baseJSON is the same, for documents, in which a number may be respelled.
	baseJSON = "json"
	// baseAny has no affinity, and no declared type to go by.
	baseAny = "any"
)

// bases is searched in order. Down to DOUB it is SQLite's own rule for affinity.
var bases = []struct {
	contains, base string
	kind           trail.Kind
}{
	{"INT", baseInteger, trail.KindInt},
	{"CHAR", baseText, trail.KindText},
	{"CLOB", baseText, trail.KindText},
	{"TEXT", baseText, trail.KindText},
	{"BLOB", baseBlob, trail.KindBytes},
	{"REAL", baseReal, trail.KindFloat},
	{"FLOA", baseReal, trail.KindFloat},
	{"DOUB", baseReal, trail.KindFloat},
	{"BOOL", baseBoolean, trail.KindBool},
	{"BYTEA", baseBlob, trail.KindBytes},
	{"BINARY", baseBlob, trail.KindBytes},
	{"RAW", baseBlob, trail.KindBytes},
	{"JSON", baseJSON, trail.KindJSON},
	{"NUM", baseNumeric, trail.KindDecimal},
	{"DEC", baseNumeric, trail.KindDecimal},
	{"MONEY", baseNumeric, trail.KindDecimal},
	{"SERIAL", baseInteger, trail.KindInt},
	{"", baseWord, trail.KindText},
}

// typed returns a column as far as its declared type describes it. SQLite
// ignores declared lengths and scales, so they set no Size.
func typed(declared string, of *entry) apply.Column {
	c := apply.Column{Type: declared, Base: baseAny, Kind: trail.KindOther}
	upper := strings.ToUpper(declared)
	if declared == "" || of.strict && upper == "ANY" {
		c.Untyped = true
		return c
	}
	for _, b := range bases {
		if strings.Contains(upper, b.contains) {
			c.Base, c.Kind = b.base, b.kind
			break
		}
	}
	switch {
	case c.Base == baseInteger && (strings.Contains(upper, "INTERVAL") || strings.Contains(upper, "POINT")):
		c.Base, c.Kind = baseWord, trail.KindText // these have INTEGER affinity by accident
	case c.Base == baseInteger, c.Base == baseReal:
		c.Size = 8
	}
	c.Exact, c.Approximate = c.Base != baseJSON, c.Base == baseNumeric
	return c
}

// mayRefuse reports whether encode can fail for a value that fits the column's Kind and Size.
func mayRefuse(c *apply.Column) bool {
	return c.Base == baseNumeric || c.Base == baseReal || c.Base == baseWord || c.Base == baseJSON
}

func integer(n int64) capi.Value { return capi.Value{Class: capi.Integer, Int: n} }
func float(f float64) capi.Value { return capi.Value{Class: capi.Real, Real: f} }
func text(s string) capi.Value   { return capi.Value{Class: capi.Text, Bytes: s} }

// encode returns a value as the column will store it, so that its affinity has nothing left to change.
func encode(c *apply.Column, v trail.Value) (capi.Value, error) {
	if v.State != trail.Present {
		return capi.Value{}, nil
	}
	switch c.Base {
	case baseText:
		return text(v.Text), nil
	case baseAny:
		return encodeAny(v.Text), nil
	case baseBlob:
		return encodeBlob(c, v.Text)
	case baseReal:
		return encodeReal(c, v.Text)
	case baseWord:
		stored, err := encodeNumeric(c, v.Text)
		if err == nil && stored.Class != capi.Text && decode(c, stored) != v {
			err = damaged(c, v.Text)
		}
		return stored, err
	case baseJSON:
		return encodeNumeric(c, v.Text)
	}
	if n, ok := number.Boolean(v.Text); ok {
		return integer(n), nil
	}
	return encodeNumeric(c, v.Text)
}

// plainInteger reads an integer that is spelled just as it would be printed.
func plainInteger(s string) (int64, bool) {
	digits := strings.TrimPrefix(s, "-")
	if digits == "" || len(digits) > 19 || digits[0] == '0' {
		return 0, s == "0"
	}
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return 0, false
		}
	}
	n, err := strconv.ParseInt(s, 10, 64)
	return n, err == nil
}

// encodeAny chooses a class by the spelling, in a way that decode reverses exactly.
func encodeAny(s string) capi.Value {
	if n, ok := plainInteger(s); ok {
		return integer(n)
	}
	if digits, ok := strings.CutPrefix(s, `\x`); ok && !strings.ContainsAny(digits, "ABCDEF") {
		if b, err := hex.DecodeString(digits); err == nil {
			return capi.Value{Class: capi.Blob, Bytes: string(b)}
		}
	}
	return text(s)
}

// otherForm returns the second way in which a column without affinity may
// hold a value that some other program wrote.
func otherForm(v trail.Value, stored capi.Value) capi.Value {
	switch stored.Class {
	case capi.Null:
		return stored
	case capi.Text:
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil && !math.IsNaN(f) && number.FormatFloat(f) == v.Text {
			return float(f)
		}
	}
	return text(v.Text)
}

func encodeBlob(c *apply.Column, s string) (capi.Value, error) {
	if digits, ok := strings.CutPrefix(s, `\x`); ok {
		b, err := hex.DecodeString(digits)
		if err != nil {
			return capi.Value{}, apply.Errorf(errpolicy.InvalidValue, "the value for column %s is not hexadecimal after \\x", c.Name)
		}
		s = string(b)
	}
	return capi.Value{Class: capi.Blob, Bytes: s}, nil
}

// parseNumber reads what SQLite takes for a number, which may end at a zero byte.
func parseNumber(s string) (d number.Decimal, isNumber, whole bool) {
	before, _, cut := strings.Cut(s, "\x00")
	d, isNumber = number.Parse(before)
	return d, isNumber, !cut
}

func encodeNumeric(c *apply.Column, s string) (capi.Value, error) {
	if n, ok := plainInteger(s); ok {
		return integer(n), nil
	}
	d, isNumber, whole := parseNumber(s)
	if !isNumber {
		return text(s), nil
	}
	if n, ok := d.Int64(); ok && whole {
		return integer(n), nil
	}
	// An integer beyond 64 bits would become a float, which SQL prints and compares as another number.
	if f, ok := d.Float64(); ok && whole && (c.Base != baseInteger || d.Scale() > 0) {
		return float(f), nil
	}
	return capi.Value{}, damaged(c, s)
}

func encodeReal(c *apply.Column, s string) (capi.Value, error) {
	d, isNumber, whole := parseNumber(s)
	switch {
	case s == "Infinity":
		return float(math.Inf(1)), nil
	case s == "-Infinity":
		return float(math.Inf(-1)), nil
	case !isNumber:
		return text(s), nil // NaN too, which as a float would be stored as NULL
	}
	if f, ok := d.Float64(); ok && whole {
		return float(f), nil
	}
	return capi.Value{}, damaged(c, s)
}

func damaged(c *apply.Column, s string) error {
	return apply.Errorf(errpolicy.PrecisionLost,
		"column %s, of type %s, would not keep %.60q as it is; a TEXT column would", c.Name, c.Type, s)
}

// decode spells a stored value.
func decode(c *apply.Column, v capi.Value) trail.Value {
	switch v.Class {
	case capi.Null:
		return trail.NullValue()
	case capi.Integer:
		if c.Base == baseBoolean && (v.Int == 0 || v.Int == 1) {
			return trail.Text("ft"[v.Int : v.Int+1])
		}
		return trail.Text(strconv.FormatInt(v.Int, 10))
	case capi.Real:
		if c.Kind == trail.KindDecimal && !math.IsInf(v.Real, 0) {
			return trail.Text(strconv.FormatFloat(v.Real, 'f', -1, 64))
		}
		return trail.Text(number.FormatFloat(v.Real))
	case capi.Blob:
		return trail.Text(`\x` + hex.EncodeToString([]byte(v.Bytes)))
	}
	return trail.Text(v.Bytes)
}
