//go:build cgo

package oracle

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/number"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// codec puts values into the form in which they are bound. Values that an
// exact column takes as equal get the same form, and NULL is "", as in Oracle.
// Only a LOB can be present and empty.
type codec struct {
	charset string
	// unicode says that the database holds any text; otherwise single has its characters, or is nil for ASCII alone.
	unicode bool
	single  *charmap.Charmap
}

var charsets = map[string]*charmap.Charmap{
	"WE8ISO8859P1": charmap.ISO8859_1, "WE8ISO8859P9": charmap.ISO8859_9, "WE8ISO8859P15": charmap.ISO8859_15,
	"EE8ISO8859P2": charmap.ISO8859_2, "CL8ISO8859P5": charmap.ISO8859_5, "EL8ISO8859P7": charmap.ISO8859_7,
	"EE8MSWIN1250": charmap.Windows1250, "CL8MSWIN1251": charmap.Windows1251, "WE8MSWIN1252": charmap.Windows1252,
	"EL8MSWIN1253": charmap.Windows1253, "TR8MSWIN1254": charmap.Windows1254, "IW8MSWIN1255": charmap.Windows1255,
	"AR8MSWIN1256": charmap.Windows1256, "BLT8MSWIN1257": charmap.Windows1257,
}

func newCodec(charset string) codec {
	return codec{charset: charset, unicode: charset == "AL32UTF8" || charset == "UTF8", single: charsets[charset]}
}

func (k codec) encode(c *apply.Column, v trail.Value) (trail.Value, error) {
	if v.State != trail.Present || v.Text == "" && c.EmptyIsNull {
		return trail.NullValue(), nil
	}
	text, err := k.encodeText(c, v.Text)
	if text == "" && c.EmptyIsNull {
		return trail.NullValue(), err
	}
	return trail.Text(text), err
}

func (k codec) encodeText(c *apply.Column, text string) (string, error) {
	switch {
	case c.Kind == trail.KindDecimal || c.Kind == trail.KindBool:
		return encodeNumber(c, text)
	case c.Kind == trail.KindFloat:
		return encodeFloat(c, text)
	case c.Kind == trail.KindBytes:
		return encodeBytes(c, text)
	case c.Kind == trail.KindTimestamp || c.Kind == trail.KindTimestampTZ:
		return encodeTime(c, text)
	case c.Base == baseDays || c.Base == baseMonths:
		return encodeInterval(c, text)
	}
	return k.encodeString(c, text)
}

func refuse(n errpolicy.Number, c *apply.Column, text, why string) error {
	return apply.Errorf(n, "column %s, of type %s, cannot hold %.60q: %s", c.Name, c.Type, text, why)
}

// encodeString pads a CHAR, because godror binds a VARCHAR, which Oracle compares without padding.
func (k codec) encodeString(c *apply.Column, text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", refuse(errpolicy.BadCharacter, c, text, "it is not UTF-8")
	}
	if !k.unicode && strings.ContainsFunc(text, k.lacks) {
		return "", refuse(errpolicy.BadCharacter, c, text, "it has a character that cairn cannot carry into character set "+k.charset)
	}
	if c.Size == 0 {
		return text, nil
	}
	if c.Base == baseChar {
		text = strings.TrimRight(text, " ")
	}
	room := c.Size - k.length(c, text)
	if room < 0 {
		return "", refuse(errpolicy.ValueTooLong, c, text, "it is too long")
	}
	if c.Base == baseChar {
		text += strings.Repeat(" ", room)
	}
	return text, nil
}

// lacks reports whether Oracle would put a question mark in a character's place.
func (k codec) lacks(r rune) bool {
	if r < utf8.RuneSelf || k.single == nil {
		return r >= utf8.RuneSelf
	}
	_, ok := k.single.EncodeRune(r)
	return !ok
}

// length measures text in the unit of its column's size.
func (k codec) length(c *apply.Column, text string) (n int) {
	inBytes := k.unicode && sizedInBytes(c)
	// The national character sets, and the older UTF8, take a character beyond 16 bits for two.
	inPairs := national(c) || k.charset == "UTF8"
	for _, r := range text {
		switch pair := inPairs && utf16.RuneLen(r) == 2; {
		case inBytes && pair:
			n += 6
		case inBytes:
			n += utf8.RuneLen(r)
		case pair:
			n += 2
		default:
			n++
		}
	}
	return n
}

// A NUMBER has 20 digits in base 100, and lies between 1e-130 and 1e126.
const (
	numberPairs = 20
	leastPoint  = -129
	mostPoint   = 126
)

// encodeNumber gives a spelling that godror reads right: one that it cannot
// read fails the whole array, and one past 173 characters binds an older value.
func encodeNumber(c *apply.Column, text string) (string, error) {
	if n, ok := number.Boolean(text); ok {
		return strconv.FormatInt(n, 10), nil
	}
	d, ok := number.Parse(text)
	switch {
	case !ok, c.Kind == trail.KindBool && text != "0" && text != "1":
		return "", refuse(errpolicy.InvalidNumber, c, text, "it is not a number that the type has")
	case d.Digits == "":
		return "0", nil
	case d.Point > mostPoint:
		return "", refuse(errpolicy.NumericOverflow, c, text, "it is too large")
	case c.Size > 0 && d.Point > c.Size-c.Scale:
		return "", refuse(errpolicy.PrecisionLost, c, text, "it is too large")
	case d.Point < leastPoint, len(d.Digits)+d.Point&1 > 2*numberPairs,
		c.Size > 0 && d.Scale() > c.Scale, c.Base == baseFloat && len(d.Digits) > floatDigits(c):
		return "", refuse(errpolicy.PrecisionLost, c, text, "it would lose digits")
	}
	return d.String(), nil
}

// encodeFloat rounds to the column's precision, so that a key finds what was stored.
func encodeFloat(c *apply.Column, text string) (string, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 8*c.Size)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return "", refuse(errpolicy.NumericOverflow, c, text, "it is too large")
	case err != nil || strings.ContainsAny(text, "xX"):
		return "", refuse(errpolicy.InvalidNumber, c, text, "it is not a number")
	case math.IsNaN(f):
		return "NaN", nil
	case f == 0: // Oracle has no negative zero
		return "0", nil
	}
	return strconv.FormatFloat(f, 'g', -1, 64), nil
}

// encodeBytes returns the bytes themselves. Text that is not \x and hexadecimal stands for its own bytes.
func encodeBytes(c *apply.Column, text string) (string, error) {
	data := text
	digits, isHex := strings.CutPrefix(text, `\x`)
	if c.Size == 16 && len(text) == 36 && strings.Count(text, "-") == 4 {
		digits, isHex = strings.ReplaceAll(text, "-", ""), true // a UUID
	}
	if isHex {
		b, err := hex.DecodeString(digits)
		if err != nil {
			return "", refuse(errpolicy.InvalidValue, c, text, "it is not hexadecimal")
		}
		data = string(b)
	}
	if c.Size > 0 && len(data) > c.Size {
		return "", refuse(errpolicy.ValueTooLong, c, text, "it is too long")
	}
	return data, nil
}
