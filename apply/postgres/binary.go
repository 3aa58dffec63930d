package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/isotime"
	"github.com/cairn-cdc/cairn/trail"
)

// form is a type's binary form, which the server reads much faster than text.
type form struct {
	oid  uint32
	name string
	// encode appends a value. It takes only spellings whose meaning is beyond
	// doubt; for any other it reports false, and the server gets the text.
	encode func(dst []byte, text string) ([]byte, bool)
}

var (
	textForm   = &form{pgtype.TextOID, "text", appendText}
	paddedForm = &form{pgtype.TextOID, "text", appendUnpadded}
	jsonbForm  = &form{pgtype.JSONBOID, "jsonb", appendJSONB}
	bigintForm = &form{pgtype.Int8OID, "bigint", appendBigint}
	// kindForms has the kinds with one form, and sizedForms those with one for each size in bytes.
	kindForms = map[trail.Kind]*form{
		trail.KindText:        textForm,
		trail.KindChar:        textForm,
		trail.KindJSON:        textForm,
		trail.KindBool:        {pgtype.BoolOID, "boolean", appendBool},
		trail.KindBytes:       {pgtype.ByteaOID, "bytea", appendBytes},
		trail.KindUUID:        {pgtype.UUIDOID, "uuid", appendUUID},
		trail.KindDecimal:     {pgtype.NumericOID, "numeric", appendNumeric},
		trail.KindDate:        {pgtype.DateOID, "date", appendDate},
		trail.KindTimestamp:   {pgtype.TimestampOID, "timestamp", appendTimestamp},
		trail.KindTimestampTZ: {pgtype.TimestamptzOID, "timestamptz", appendTimestampTZ},
	}
	sizedForms = map[sizedKind]*form{
		{trail.KindInt, 2}:   {pgtype.Int2OID, "smallint", appendSmallint},
		{trail.KindInt, 4}:   {pgtype.Int4OID, "integer", appendInteger},
		{trail.KindInt, 8}:   bigintForm,
		{trail.KindFloat, 4}: {pgtype.Float4OID, "real", appendReal},
		{trail.KindFloat, 8}: {pgtype.Float8OID, "double precision", appendDouble},
	}
)

// formOf returns the form in which a column takes its values, or nil if it takes only text.
func formOf(c *apply.Column) *form {
	switch {
	case c.Kind == trail.KindChar && c.Size > 0:
		return paddedForm
	case c.Kind == trail.KindJSON && c.Base == jsonbForm.name:
		return jsonbForm
	case c.Kind == trail.KindInt || c.Kind == trail.KindFloat:
		return sizedForms[sizedKind{c.Kind, c.Size}]
	default:
		return kindForms[c.Kind]
	}
}

// appendField appends a value with its length.
func (f *form) appendField(dst []byte, v trail.Value) ([]byte, bool) {
	if v.State != trail.Present {
		return appendValue(dst, v), true
	}
	start := len(dst)
	dst, ok := f.encode(append(dst, 0, 0, 0, 0), v.Text)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, ok
}

func appendText(dst []byte, text string) ([]byte, bool) { return append(dst, text...), true }

// appendUnpadded leaves the padding of a char(n) to the server, which would otherwise count it a character at a time.
func appendUnpadded(dst []byte, text string) ([]byte, bool) {
	const run = "        "
	for strings.HasSuffix(text, run) {
		text = text[:len(text)-len(run)]
	}
	return append(dst, strings.TrimRight(text, " ")...), true
}

func appendJSONB(dst []byte, text string) ([]byte, bool) {
	const version = 1
	return append(append(dst, version), text...), true
}

func appendBool(dst []byte, text string) ([]byte, bool) {
	if text == "t" || text == "true" {
		return append(dst, 1), true
	}
	return append(dst, 0), text == "f" || text == "false"
}

func appendBytes(dst []byte, text string) ([]byte, bool) {
	digits, ok := strings.CutPrefix(text, `\x`)
	dst, err := hex.AppendDecode(dst, []byte(digits))
	return dst, ok && err == nil
}

func appendUUID(dst []byte, text string) ([]byte, bool) {
	const plainLength = 36
	id, err := uuid.Parse(text)
	return append(dst, id[:]...), err == nil && len(text) == plainLength
}

// parseInt reads an integer of up to 18 digits.
func parseInt(text string) (n int64, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	for i := range len(digits) {
		d := digits[i] - '0'
		if d > 9 {
			return 0, false
		}
		n = n*10 + int64(d)
	}
	if negative {
		n = -n
	}
	return n, digits != "" && len(digits) <= 18
}

func appendSmallint(dst []byte, text string) ([]byte, bool) {
	n, ok := parseInt(text)
	return binary.BigEndian.AppendUint16(dst, uint16(n)), ok && n == int64(int16(n))
}

func appendInteger(dst []byte, text string) ([]byte, bool) {
	n, ok := parseInt(text)
	return binary.BigEndian.AppendUint32(dst, uint32(n)), ok && n == int64(int32(n))
}

func appendBigint(dst []byte, text string) ([]byte, bool) {
	n, ok := parseInt(text)
	if !ok {
		var err error
		n, err = strconv.ParseInt(text, 10, 64)
		ok = err == nil
	}
	return binary.BigEndian.AppendUint64(dst, uint64(n)), ok
}

// parseFloat reads a finite number in decimal. The server refuses one that is too small to tell from zero.
func parseFloat(text string, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(text, bits)
	return f, err == nil && (f != 0 || text == "0") && strings.Trim(text, "0123456789.e+-") == ""
}

func appendReal(dst []byte, text string) ([]byte, bool) {
	f, ok := parseFloat(text, 32)
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), ok
}

func appendDouble(dst []byte, text string) ([]byte, bool) {
	f, ok := parseFloat(text, 64)
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), ok
}

// appendNumeric writes a number in groups of four digits, counted from its point.
func appendNumeric(dst []byte, text string) ([]byte, bool) {
	const maxLength, negativeSign = 1000, 0x4000
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if whole == "" || len(text) > maxLength {
		return dst, false
	}
	before, after, sign := (len(whole)+3)/4, (len(fraction)+3)/4, 0
	if negative {
		sign = negativeSign
	}
	// The count of groups, the power of the first, the sign and the scale.
	for _, word := range [...]int{before + after, before - 1, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	dst, wholeOK := appendGroups(dst, whole, len(whole)-4*before)
	dst, fractionOK := appendGroups(dst, fraction, 0)
	return dst, wholeOK && fractionOK
}

// appendGroups reads digits in fours from an index, with zeros past either end.
func appendGroups(dst []byte, digits string, from int) ([]byte, bool) {
	for ; from < len(digits); from += 4 {
		var group uint16
		for i := from; i < from+4; i++ {
			if group *= 10; i >= 0 && i < len(digits) {
				if digits[i]-'0' > 9 {
					return dst, false
				}
				group += uint16(digits[i] - '0')
			}
		}
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst, true
}

// serverEpoch is what the server counts microseconds and days from.
var serverEpoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

func parseMicros(text string) (micros int64, offset time.Duration, ok bool) {
	t, offset, ok := isotime.Parse(text)
	return t.UnixMicro() - serverEpoch, offset, ok && t.Nanosecond()%1000 == 0
}

func appendDate(dst []byte, text string) ([]byte, bool) {
	const day = int64(24 * time.Hour / time.Microsecond)
	micros, offset, ok := parseMicros(text)
	return binary.BigEndian.AppendUint32(dst, uint32(micros/day)), ok && offset == 0 && micros%day == 0
}

func appendTimestamp(dst []byte, text string) ([]byte, bool) {
	micros, offset, ok := parseMicros(text)
	return binary.BigEndian.AppendUint64(dst, uint64(micros)), ok && offset == 0
}

// appendTimestampTZ takes a time with no zone to be in UTC, as the session does.
func appendTimestampTZ(dst []byte, text string) ([]byte, bool) {
	micros, _, ok := parseMicros(text)
	return binary.BigEndian.AppendUint64(dst, uint64(micros)), ok
}
